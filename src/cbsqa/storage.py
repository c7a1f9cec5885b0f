"""Where cbsqa keeps things on disk."""

import os
import shutil
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs

from cbsqa.errors import IndexUnusableError

IN_MEMORY = Path(":memory:")
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_Result = TypeVar("_Result")


def default_index() -> Path:
    return platformdirs.user_data_path("cbsqa") / "index"


def cache_folder() -> Path:
    """Holds only what can be made again: prepared encoders, label vectors and the demo index."""
    return Path(os.environ.get("CBSQA_CACHE") or platformdirs.user_cache_path("cbsqa"))


def link_or_copy(source: str | Path, target: str | Path) -> None:
    """For a file that is never written again. To change the target, delete it first."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def remove_database(path: Path) -> None:
    """With the files that SQLite keeps beside it."""
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


class KeyValueStore:
    """A cache in one SQLite file, shared between threads and processes.

    Past `capacity` the oldest entries go. A damaged file starts again, empty.
    """

    def __init__(self, path: Path, capacity: int | None = None) -> None:
        self._path, self._capacity, self._optional = path, capacity, False
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None
        path.parent.mkdir(parents=True, exist_ok=True)
        self.get("")  # An unusable path fails here, where the caller can still choose another.

    @classmethod
    def dispensable(cls, path: Path, capacity: int) -> "KeyValueStore":
        """One that never fails. In a read-only folder it lives in memory, and on a full disk it keeps nothing."""
        try:
            store = cls(path, capacity)
        except IndexUnusableError:
            store = cls(IN_MEMORY, capacity)
        store._optional = True
        return store

    def get(self, key: str) -> bytes | None:
        query = "SELECT value FROM entries WHERE key = ?"
        row = self._use(lambda database: database.execute(query, (key,)).fetchone())
        return row[0] if row else None

    def is_empty(self) -> bool:
        return not self._use(lambda database: database.execute("SELECT 1 FROM entries LIMIT 1").fetchone())

    def put(self, entries: Iterable[tuple[str, bytes]]) -> None:
        rows = list(entries)

        def write(database: sqlite3.Connection) -> None:
            with database:
                database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)
                if self._capacity:
                    database.execute(
                        "DELETE FROM entries WHERE rowid <= (SELECT max(rowid) FROM entries) - ?", (self._capacity,)
                    )

        self._use(write)

    def load(self, key: str, kind: type[_Result]) -> _Result | None:
        """What `save` stored. An entry that fails zlib's checksum, or has another shape, counts as absent."""
        try:
            return msgspec.json.decode(zlib.decompress(self.get(key) or b""), type=kind)
        except (zlib.error, msgspec.DecodeError, TypeError):
            return None

    def save(self, key: str, value: object) -> None:
        self.put([(key, zlib.compress(msgspec.json.encode(value), 1))])

    def _use(self, action: Callable[[sqlite3.Connection], _Result]) -> _Result | None:
        with self._lock:
            try:
                try:
                    return action(self._connection())
                except sqlite3.DatabaseError as error:
                    if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _DAMAGE:
                        raise
                    self._discard()
                    return action(self._connection())
            except sqlite3.Error as error:
                if self._optional:
                    return None
                raise IndexUnusableError(f"Cannot use the cache {self._path} ({error})") from error

    def _connection(self) -> sqlite3.Connection:
        if self._database is None:
            database = sqlite3.connect(self._path, timeout=60, check_same_thread=False)
            try:
                database.executescript(
                    "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
                    "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB NOT NULL)"
                )
            except sqlite3.Error:
                database.close()
                raise
            self._database = database
        return self._database

    def _discard(self) -> None:
        if self._database:
            self._database.close()
        self._database = None
        remove_database(self._path)
