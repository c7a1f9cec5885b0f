"""An index folder: a manifest that names one finished version, switched atomically."""

import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import filelock
import msgspec

from cbsqa.errors import IndexUnusableError
from cbsqa.kg_builder.leases import Lease, remove_unless_leased
from cbsqa.kg_builder.servers import Deployment
from cbsqa.storage import KeyValueStore, remove_database
from cbsqa.text import tidy

FORMAT = 1
_MANIFEST = "cbsqa-index.json"
_VERSION_PREFIX = "cbsqa-version-"
_LOCK = "build.lock"
CODE_LISTS, KEPT_METADATA = "code-lists.sqlite", "metadata.sqlite"


class Origin(msgspec.Struct, frozen=True):
    kind: Literal["cbs", "demo", "files", "rdf", "cypher"]
    base_url: str | None = None
    tables: str = "all"
    paths: tuple[str, ...] = ()
    """Absolute, so that an update finds them from any folder."""

    @property
    def is_graph(self) -> bool:
        return self.kind in ("rdf", "cypher")


class Manifest(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    version: str
    origin: Origin
    listed_at: float
    encoder: str
    tables: int
    skipped: dict[str, str]
    counts: dict[str, int] = {}
    """What the index holds besides tables, such as entities and facts."""
    thesauri: tuple[str, ...] = ()
    """The names of the user's files. The version holds what was in them."""
    built_by: str = ""
    """The release of cbsqa that wrote the version. Another may describe tables differently, so does not patch it."""
    deployment: Deployment | None = None
    sizes: dict[str, int] = {}
    stamps: dict[str, tuple[int, int]] = {}
    """Each file's modification time and CRC-32. Only a file with another time is read to check it."""

    @property
    def deployed(self) -> Deployment | None:
        """Where servers hold this very version. One made from it, such as with another encoder, is embedded."""
        return self.deployment if self.deployment and self.deployment.version == self.version else None


class _Pointer(msgspec.Struct):
    version: str


def _checksum(path: Path) -> int:
    found = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            found = zlib.crc32(block, found)
    return found


def _sync_folder(path: Path) -> None:
    with suppress(OSError):  # Not every system can.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class IndexFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def exists(self) -> bool:
        return (self.path / _MANIFEST).exists()

    def damaged(self, cause: object) -> IndexUnusableError:
        return IndexUnusableError(f"The index in {self.path} is damaged ({cause}); run `cbsqa build` to make it again")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Around the loading of a version's files, for damage that left their sizes and times as they were."""
        try:
            yield
        except (OSError, ValueError, RuntimeError, EOFError, KeyError, TypeError, msgspec.DecodeError) as error:
            raise self.damaged(tidy(str(error))[:120]) from error

    def unchecked_manifest(self) -> Manifest:
        if not self.exists():
            raise IndexUnusableError(f"There is no index in {self.path}; make one with `cbsqa build cbs --index DIR`")
        try:
            content = (self.path / _MANIFEST).read_bytes()
            if (found := msgspec.json.decode(content, type=dict).get("format", FORMAT)) != FORMAT:
                raise IndexUnusableError(
                    f"The index in {self.path} has format {found}, and this cbsqa reads {FORMAT}; run `cbsqa build`"
                )
            return msgspec.json.decode(content, type=Manifest)
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise self.damaged(error) from error

    def manifest(self) -> Manifest:
        """The current version, after checking that its files are whole. In a copied index that reads them all."""
        manifest = self.unchecked_manifest()
        try:
            for name, size in manifest.sizes.items():
                if (self.path / manifest.version / name).stat().st_size != size:
                    raise self.damaged(f"{name} has the wrong size")
            for name, (written_at, checksum) in manifest.stamps.items():
                path = self.path / manifest.version / name
                if path.stat().st_mtime_ns != written_at and _checksum(path) != checksum:
                    raise self.damaged(f"{name} was changed")
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise self.damaged(error) from error
        return manifest

    def versions(self) -> list[str]:
        return [folder.name for folder in self.path.glob(f"{_VERSION_PREFIX}*")]

    def edition(self) -> tuple[int, int] | None:
        """Changes with every `publish`, and is cheap enough to ask on each request."""
        try:
            status = (self.path / _MANIFEST).stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def leased(self) -> tuple[Manifest, Lease]:
        """The current version, which no build deletes while the lease lives."""
        while True:
            version = self._current_version()
            lease = Lease(self.path / (version or _VERSION_PREFIX))
            if (manifest := self.manifest()).version == (version or manifest.version):
                return manifest, lease

    @contextmanager
    def new_version(self) -> Iterator[Path]:
        """A folder to build in, under a lock. It is removed unless `publish` makes it current."""
        with self._building():
            previous, draft = self._current_version(), None
            self._remove_old_versions()  # What a killed build left may be what fills the disk.
            try:
                draft = Path(tempfile.mkdtemp(prefix=_VERSION_PREFIX, dir=self.path))
                draft.chmod(0o755)
                yield draft
            except OSError as error:
                raise OSError(f"The build stopped, and the index in {self.path} is unchanged: {error}") from error
            finally:
                # The previous version stays, for readers on a system without leases.
                self._remove_old_versions(previous)

    def publish(self, manifest: Manifest) -> None:
        folder = self.path / manifest.version
        written = [path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("LOG")]
        published = self._published_stamps()
        manifest.sizes, manifest.stamps = {}, {}
        for path in written:
            name, status = path.relative_to(folder).as_posix(), path.stat()
            checksum = published.get((name, status.st_ino, status.st_mtime_ns))
            if checksum is None:
                checksum = _checksum(path)
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            manifest.sizes[name], manifest.stamps[name] = status.st_size, (status.st_mtime_ns, checksum)
        for parent in {folder, self.path, *(path.parent for path in written)}:
            _sync_folder(parent)
        draft = self.path / f"{_MANIFEST}.new"
        with draft.open("wb") as output:
            output.write(msgspec.json.format(msgspec.json.encode(manifest)))
            output.flush()
            os.fsync(output.fileno())
        draft.replace(self.path / _MANIFEST)
        _sync_folder(self.path)

    @contextmanager
    def _building(self) -> Iterator[None]:
        """Holds the lock. A build that leaves no index takes back what it made, but not what the next resumes from."""
        whole = self.path.resolve()
        new_folders = [folder for folder in (whole, *whole.parents) if not folder.exists()]
        names = (CODE_LISTS, KEPT_METADATA, f"{_MANIFEST}.new", _LOCK)
        new_names = [name for name in names if not (self.path / name).exists()]
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / _LOCK).acquire(blocking=False)
        except filelock.Timeout as error:
            raise IndexUnusableError(f"Another build is writing the index in {self.path}") from error
        try:
            with lock:
                try:
                    yield
                finally:
                    if not self.exists():
                        self._remove_files(new_names)
        finally:
            with suppress(OSError):  # Only empty folders go.
                for folder in new_folders:
                    folder.rmdir()

    def _remove_files(self, names: list[str]) -> None:
        for name in names:
            with suppress(OSError, IndexUnusableError):  # The build's own error is the one to report.
                path = self.path / name
                if name != KEPT_METADATA or (path.exists() and KeyValueStore(path).is_empty()):
                    remove_database(path)

    def _published_stamps(self) -> dict[tuple[str, int, int], int]:
        """The current files' checksums by name, inode and time, so that a file shared with them is not read again."""
        try:
            current = msgspec.json.decode((self.path / _MANIFEST).read_bytes(), type=Manifest)
            return {
                (name, (self.path / current.version / name).stat().st_ino, written_at): checksum
                for name, (written_at, checksum) in current.stamps.items()
            }
        except (OSError, ValueError, msgspec.DecodeError):
            return {}

    def _remove_old_versions(self, spared: str | None = None) -> None:
        current = self._current_version()
        if current or not self.exists():  # An unreadable manifest may name any of them.
            for version in self.versions():
                if version not in (current, spared):
                    remove_unless_leased(self.path / version)

    def _current_version(self) -> str | None:
        try:
            return msgspec.json.decode((self.path / _MANIFEST).read_bytes(), type=_Pointer).version
        except (OSError, ValueError, msgspec.DecodeError):
            return None
