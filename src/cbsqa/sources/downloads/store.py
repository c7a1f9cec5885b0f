"""Imported tables in one SQLite file: `tables` describes them, and `cells<number>` holds each one's cells."""

import json
import sqlite3
import threading
import weakref
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from cbsqa.errors import IndexUnusableError, NotFoundError
from cbsqa.sources.tables import Fetched, Observation, Table, TableInfo


def key_columns(table: Table) -> list[str]:
    return ["measure", *(f"member{number}" for number in range(len(table.dimensions)))]


def positions(table: Table) -> list[dict[str, int]]:
    """For each key column, the number under which a code is stored."""
    lists = [list(table.measure), *(list(dimension.by_code) for dimension in table.dimensions)]
    return [{code: position for position, code in enumerate(codes)} for codes in lists]


class _Entry(NamedTuple):
    number: int
    table: Table
    files: list[str]
    positions: list[dict[str, int]]
    codes: list[list[str]]


class DownloadSource:
    official = True

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        try:
            # Opened now, so that a running server keeps its cells when a later build removes this version.
            uri = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
            self._database = sqlite3.connect(uri, uri=True, check_same_thread=False)
        except sqlite3.Error as error:
            raise self._unusable(error) from error
        weakref.finalize(self, self._database.close)
        self._entry = lru_cache(maxsize=64)(self._read_entry)

    def catalogue(self) -> list[TableInfo]:
        rows = self._query("SELECT info FROM tables ORDER BY number")
        return [msgspec.json.decode(info, type=TableInfo) for (info,) in rows]

    def table(self, info: TableInfo) -> Table:
        return self._entry(info.id).table

    def fetch(self, table: Table, measures: Sequence[str], members: Mapping[str, Sequence[str]]) -> Fetched:
        """`requests` names the files that the cells came from."""
        entry = self._entry(table.info.id)
        columns, wanted = key_columns(entry.table), [measures, *(members[name] for name in entry.table.dimension)]
        condition = " AND ".join(f"{column} IN (SELECT value FROM json_each(?))" for column in columns)
        lists = [
            json.dumps([known[code] for code in codes if code in known])
            for known, codes in zip(entry.positions, wanted, strict=True)
        ]
        observations, files = [], set()
        for *key, value, file in self._query(f"SELECT * FROM cells{entry.number} WHERE {condition}", lists):
            measure, *codes = (listed[position] for listed, position in zip(entry.codes, key, strict=True))
            observations.append(Observation(measure, tuple(codes), value))
            files.add(entry.files[file])
        return Fetched(observations, sorted(files), entry.table.info.modified)

    def _read_entry(self, identifier: str) -> _Entry:
        for number, files, metadata in self._query(
            "SELECT number, files, metadata FROM tables WHERE id = ?", [identifier]
        ):
            table = msgspec.json.decode(metadata, type=Table)
            numbered = positions(table)
            return _Entry(number, table, json.loads(files), numbered, list(map(list, numbered)))
        raise NotFoundError(f"The downloads have no table {identifier}")

    def _query(self, query: str, parameters: Sequence[str] = ()) -> list[Any]:
        try:
            with self._lock:
                return self._database.execute(query, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._unusable(error) from error

    def _unusable(self, error: sqlite3.Error) -> IndexUnusableError:
        return IndexUnusableError(f"Cannot read {self._path} ({error}); run `cbsqa build files` again")
