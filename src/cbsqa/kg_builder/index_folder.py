"""An index folder: a manifest that names one finished version, switched atomically."""

import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import filelock
import msgspec

from cbsqa.errors import IndexUnusableError

FORMAT = 1
_MANIFEST = "cbsqa-index.json"
_VERSION_PREFIX = "cbsqa-version-"


class Origin(msgspec.Struct, frozen=True):
    kind: Literal["cbs", "demo", "files", "rdf", "cypher"]
    base_url: str | None = None
    tables: str = "all"
    paths: tuple[str, ...] = ()
    """Absolute, so that an update finds them from any folder."""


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
    sizes: dict[str, int] = {}
    stamps: dict[str, tuple[int, int]] = {}
    """Each file's modification time and CRC-32. Only a file with another time is read to check it."""


def _checksum(path: Path) -> int:
    found = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            found = zlib.crc32(block, found)
    return found


class IndexFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def exists(self) -> bool:
        return (self.path / _MANIFEST).exists()

    def damaged(self, cause: object) -> IndexUnusableError:
        return IndexUnusableError(f"The index in {self.path} is damaged ({cause}); run `cbsqa build` to make it again")

    def manifest(self) -> Manifest:
        """The current version, after checking that its files are whole."""
        if not self.exists():
            raise IndexUnusableError(f"There is no index in {self.path}; make one with `cbsqa build cbs --index DIR`")
        try:
            content = (self.path / _MANIFEST).read_bytes()
            if (found := msgspec.json.decode(content, type=dict).get("format", FORMAT)) != FORMAT:
                raise IndexUnusableError(
                    f"The index in {self.path} has format {found}, and this cbsqa reads {FORMAT}; run `cbsqa build`"
                )
            manifest = msgspec.json.decode(content, type=Manifest)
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

    @contextmanager
    def new_version(self) -> Iterator[Path]:
        """A folder to build in, under a lock. It is removed unless `publish` makes it current."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / "build.lock").acquire(blocking=False)
        except filelock.Timeout as error:
            raise IndexUnusableError(f"Another build is writing the index in {self.path}") from error
        with lock:
            previous = self._current_version()
            draft = Path(tempfile.mkdtemp(prefix=_VERSION_PREFIX, dir=self.path))
            draft.chmod(0o755)
            try:
                yield draft
            finally:
                # The previous version stays, since a running process may still read it.
                for folder in self.path.glob(f"{_VERSION_PREFIX}*"):
                    if folder.name not in (previous, self._current_version()):
                        shutil.rmtree(folder, ignore_errors=True)

    def publish(self, manifest: Manifest) -> None:
        folder = self.path / manifest.version
        written = [path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("LOG")]
        named = {path.relative_to(folder).as_posix(): path for path in written}
        manifest.sizes = {name: path.stat().st_size for name, path in named.items()}
        manifest.stamps = {name: (path.stat().st_mtime_ns, _checksum(path)) for name, path in named.items()}
        draft = self.path / f"{_MANIFEST}.new"
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))
        for path in (*written, draft):
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        draft.replace(self.path / _MANIFEST)

    def _current_version(self) -> str | None:
        try:
            return msgspec.json.decode((self.path / _MANIFEST).read_bytes(), type=dict).get("version")
        except (OSError, ValueError, msgspec.DecodeError):
            return None
