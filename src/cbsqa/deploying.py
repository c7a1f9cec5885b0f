"""Publishes a finished version of an index on a search server and in a graph store."""

import hashlib
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec
import pyoxigraph as ox

from cbsqa.errors import InputError, SourceError
from cbsqa.kg_builder.graph_store import GraphStore
from cbsqa.kg_builder.index_folder import IndexFolder, Manifest
from cbsqa.kg_builder.servers import Deployment, Servers
from cbsqa.progress import Progress
from cbsqa.retrieval.replica import offer_replica
from cbsqa.retrieval.search_index import SearchIndex
from cbsqa.retrieval.search_server import SearchServer
from cbsqa.retrieval.server_index import write_server_index


class _Owner:
    """Marks what a folder puts on servers, so that it never deletes another's. A copy is another folder."""

    def __init__(self, folder: IndexFolder) -> None:
        self._file = folder.path / "owner"
        self._saved = self._file.read_bytes() if self._file.exists() else b""
        self._secret = self._saved or secrets.token_hex().encode()
        self.mark = hashlib.sha256(self._secret + bytes(folder.path.resolve())).hexdigest()[:8]

    def save(self) -> None:
        """Just before the first upload, so that a build that fails sooner leaves no file."""
        if not self._saved:
            self._file.write_bytes(self._secret)


class _Deployer:
    def __init__(self, folder: IndexFolder, servers: Servers) -> None:
        self._folder, self._servers, self._owner = folder, servers, _Owner(folder)
        self._prefix = f"{servers.name}-{self._owner.mark}-"
        self._search = SearchServer(servers.search, writing=True) if servers.search else None
        self._store = GraphStore(servers.store, self._prefix.removesuffix("-")) if servers.store else None
        self._live = None
        if self._search:
            self._live = self._search.target(servers.name)
            if self._live and not self._live.startswith(self._prefix):
                raise InputError(
                    f"{self._search.title} has the alias {servers.name} for {self._live}, which this folder did not "
                    "build; choose another --name, or remove the alias"
                )
        if self._store:
            self._store.versions()

    def publish(self, manifest: Manifest, progress: Progress) -> None:
        """Readers see the version only once both servers hold all of it."""
        self._owner.save()
        key = self._key(manifest.version)
        # The folder keeps the previous version and those that a process still reads; replicas read the alias's.
        kept = {self._live, *map(self._key, self._folder.versions())}
        try:
            manifest.deployment = self._upload(manifest, key, progress)
        except SourceError:
            with suppress(SourceError):
                self._keep_only(kept - {key})
            raise
        if self._search:
            self._search.switch(self._servers.name, self._live, key)
        self._folder.publish(manifest)
        try:
            self._keep_only(kept)
        except SourceError as error:
            raise SourceError(f"The new version is in use, but an old one could not be removed: {error}") from error

    def _key(self, version: str) -> str:
        return self._prefix + version.rpartition("-")[2]

    def _upload(self, manifest: Manifest, key: str, progress: Progress) -> Deployment:
        path, deployment = self._folder.path / manifest.version, Deployment(self._servers, manifest.version, key)
        if self._store:
            self._store.register(key)
            graph = ox.Store.read_only(str(path / "graph"))
            self._store.load(key, (quad.triple for quad in graph), len(graph), progress)
        if self._search:
            scale, vectors = write_server_index(self._search, key, SearchIndex.load(path / "search"), progress)
            deployment = msgspec.structs.replace(deployment, bm25_scale=scale, server_vectors=vectors)
            if self._store:
                offer_replica(self._search, key, path, msgspec.structs.replace(manifest, deployment=deployment))
        return deployment

    def _keep_only(self, keys: set[str | None]) -> None:
        if self._search:
            self._search.delete([index for index in self._search.indexes(self._prefix) if index not in keys])
        if self._store:
            self._store.drop([key for key in self._store.versions() if key not in keys])


def publisher(folder: IndexFolder, servers: Servers | None, progress: Progress) -> Callable[[Manifest], None]:
    """For use under the build lock. Fails now, not after a long build, if a server is unusable or the name taken."""
    return partial(_Deployer(folder, servers).publish, progress=progress) if servers else folder.publish
