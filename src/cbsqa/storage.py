"""Where cbsqa keeps things on disk."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from cbsqa.errors import IndexUnusableError


def default_index() -> Path:
    return platformdirs.user_data_path("cbsqa") / "index"


def cache_folder() -> Path:
    """Holds only what can be made again: prepared encoders, label vectors and the demo index."""
    return Path(os.environ.get("CBSQA_CACHE") or platformdirs.user_cache_path("cbsqa"))


class KeyValueStore:
    """Bytes by key in one SQLite file, shared between threads and processes. Past `capacity` the oldest go."""

    def __init__(self, path: Path, capacity: int | None = None) -> None:
        self._path, self._capacity = path, capacity
        self._lock = threading.Lock()
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._guarded():
            self._database = sqlite3.connect(path, timeout=60, check_same_thread=False)
            self._database.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
                "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB NOT NULL)"
            )

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            raise IndexUnusableError(f"Cannot use the cache {self._path} ({error}); it is safe to delete") from error

    def get(self, key: str) -> bytes | None:
        with self._guarded():
            row = self._database.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def put(self, entries: Iterable[tuple[str, bytes]]) -> None:
        with self._guarded(), self._database:
            self._database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", entries)
            if self._capacity:
                self._database.execute(
                    "DELETE FROM entries WHERE rowid <= (SELECT max(rowid) FROM entries) - ?", (self._capacity,)
                )
