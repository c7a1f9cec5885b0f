"""The files that a worker needs beside the two servers. They travel as an archive in the version's search index."""

import base64
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from cbsqa.errors import InputError, NotFoundError, SourceError
from cbsqa.kg_builder.index_folder import FORMAT, IndexFolder, Manifest
from cbsqa.kg_builder.servers import SearchAddress, Servers
from cbsqa.retrieval.search_server import Json, SearchServer

_PART_BYTES = 1_000_000


class _Offer(msgspec.Struct):
    manifest: Manifest
    parts: int


def offer_replica(server: SearchServer, index: str, version: Path, manifest: Manifest) -> None:
    def documents() -> Iterator[tuple[str, Json]]:
        with tempfile.TemporaryFile(dir=version.parent) as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for path in version.rglob("*"):
                    if (name := path.relative_to(version)).parts[0] != "graph":
                        archive.write(path, name)
            file.seek(0)
            parts = 0
            while part := file.read(_PART_BYTES):
                yield f"replica-{parts}", {"part": base64.b64encode(part).decode()}
                parts += 1
        yield "replica", {"offer": msgspec.json.encode(_Offer(manifest, parts)).decode()}

    server.add(index, documents())


class Replica:
    """An index folder that follows an alias."""

    def __init__(self, path: Path, address: SearchAddress, name: str) -> None:
        self._folder, self._wanted = IndexFolder(path), Servers(address, name=name)
        self._server = SearchServer(address, named=True)

    def fetch(self, held: str | None = None) -> Manifest | None:
        """Publishes the version that the alias names, unless that is the one with the key `held`."""
        if not (key := self._server.target(self._wanted.name)):
            raise InputError(f"{self._server.title} has no index named {self._wanted.name}")
        if key == held:
            return None
        with self._folder.new_version() as draft:
            try:
                manifest = self._download(key, draft)
            except (zipfile.BadZipFile, zlib.error, msgspec.DecodeError, KeyError, ValueError) as error:
                raise SourceError(f"{self._server.title} sent a damaged copy of the index ({error})") from error
            self._folder.publish(manifest)
        return manifest

    def _download(self, key: str, draft: Path) -> Manifest:
        try:
            offer = msgspec.json.decode(self._server.document(key, "replica")["offer"], type=_Offer)
        except NotFoundError as error:
            raise InputError(
                f"The index {self._wanted.name} has no replica, since it was built without --sparql"
            ) from error
        if offer.manifest.format != FORMAT or not (deployment := offer.manifest.deployment):
            raise InputError(f"The index {self._wanted.name} was built by a release of cbsqa that this one cannot read")
        with tempfile.TemporaryFile(dir=draft.parent) as file:
            for part in range(offer.parts):
                file.write(base64.b64decode(self._server.document(key, f"replica-{part}")["part"]))
            with zipfile.ZipFile(file) as archive:
                archive.extractall(draft)
        servers = msgspec.structs.replace(self._wanted, store=deployment.servers.store)
        deployment = msgspec.structs.replace(deployment, servers=servers, version=draft.name, replica=True)
        return msgspec.structs.replace(offer.manifest, version=draft.name, deployment=deployment)
