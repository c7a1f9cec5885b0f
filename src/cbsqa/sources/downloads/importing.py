"""Writes downloads into the store. Copies of a table are merged, and must agree."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from cbsqa.errors import IndexUnusableError, InputError
from cbsqa.sources.downloads.download import STATUS_BY_STARS, Download, WrittenCell
from cbsqa.sources.downloads.figures import FigureReader
from cbsqa.sources.downloads.store import key_columns, positions
from cbsqa.sources.tables import Dimension, Table


@dataclass
class _Stored:
    number: int
    table: Table
    edition: str
    files: list[str] = field(default_factory=list)


def write_store(path: Path, downloads: Iterable[Download]) -> None:
    tables: dict[str, _Stored] = {}
    try:
        with closing(sqlite3.connect(path)) as database, database:
            # A failed import is thrown away whole, so it needs no journal on disk.
            database.executescript(
                "PRAGMA journal_mode=MEMORY; PRAGMA cache_size=-65536; BEGIN;"
                "CREATE TABLE tables (number INTEGER PRIMARY KEY, id TEXT UNIQUE, info, files, metadata)"
            )
            for download in downloads:
                new = _Stored(len(tables), download.table, download.edition)
                _add(database, tables.setdefault(download.table.info.id.lower(), new), download)
            for own in tables.values():
                described = map(msgspec.json.encode, (own.table.info, own.files, own.table))
                database.execute("INSERT INTO tables VALUES (?,?,?,?,?)", (own.number, own.table.info.id, *described))
    except sqlite3.Error as error:
        raise IndexUnusableError(f"Cannot write {path} ({error})") from error


def _add(database: sqlite3.Connection, stored: _Stored, download: Download) -> None:
    _check_same_edition(stored, download)
    stored.table = _merged(stored.table, download.table)
    stored.files.append(download.file)
    name, columns = f"cells{stored.number}", key_columns(stored.table)
    key = ", ".join(columns)
    database.execute(
        f"CREATE TABLE IF NOT EXISTS {name} ({key}, value NOT NULL, file, PRIMARY KEY ({key})) WITHOUT ROWID"
    )
    rows = _Rows(stored, download)
    try:
        # A repeat is ignored, unless its value differs: the NULL then stops the import at that cell.
        database.executemany(
            f"INSERT INTO {name} VALUES ({'?, ' * len(columns)}?, ?) "
            "ON CONFLICT DO UPDATE SET value = NULL WHERE value != excluded.value",
            rows,
        )
    except sqlite3.IntegrityError as error:
        assert rows.last
        cell, (*place, _, _) = rows.last
        query = f"SELECT value, file FROM {name} WHERE ({key}) = ({', '.join('?' * len(columns))})"
        value, file = database.execute(query, place).fetchone()
        raise _conflict(download, cell, value, stored.files[file] if file < len(stored.files) - 1 else None) from error
    if not rows.last:
        raise InputError(f"{download.file} holds no figures")
    stored.table = _with_statuses(stored.table, rows.statuses)


class _Rows:
    """A download's cells as the store keeps them. Remembers the last one, and which members had asterisks."""

    def __init__(self, stored: _Stored, download: Download) -> None:
        self._stored, self._download = stored, download
        self.last: tuple[WrittenCell, list[float | str]] | None = None
        self.statuses: dict[tuple[str, str], str] = {}

    def __iter__(self) -> Iterator[list[float | str]]:
        table, own, reader = self._stored.table, self._download.table, FigureReader(self._download)
        order = [list(own.dimension).index(name) for name in table.dimension]
        measures, *members = positions(table)
        axes, file = list(zip(members, order, strict=True)), len(self._stored.files) - 1
        # CBS gives the status to the period, so a figure's asterisk marks that.
        marked = (own.of_kind("time") or own.dimensions)[-1:]
        for cell in self._download.cells():
            if (value := reader.read(cell)) is None:
                continue
            try:
                row = [measures[cell.measure], *[codes[cell.members[at]] for codes, at in axes], value, file]
            except KeyError as error:
                raise InputError(
                    f"{self._download.file}, line {cell.line}: the code {error.args[0][:40]!r} is not in the table's "
                    "metadata. A spreadsheet may have changed it; use the files as CBS gave them"
                ) from error
            if cell.value.endswith("*") and not isinstance(value, str):
                for dimension in marked:
                    code = cell.members[own.dimensions.index(dimension)]
                    self.statuses[dimension.code, code] = STATUS_BY_STARS[min(2, cell.value.count("*"))]
            self.last = cell, row
            yield row


def _conflict(download: Download, cell: WrittenCell, earlier: float | str, other_file: str | None) -> InputError:
    table = download.table
    labels = [
        table.measure[cell.measure].title if cell.measure in table.measure else cell.measure,
        *(
            own.by_code[code].title if code in own.by_code else code
            for own, code in zip(table.dimensions, cell.members, strict=True)
        ),
    ]
    shown = f"{earlier:.15g}" if isinstance(earlier, float) else earlier
    rival, advice = (
        (other_file, "keep one of the files") if other_file else ("the same file", "each cell must occur once")
    )
    return InputError(
        f"{download.file}, line {cell.line}: {', '.join(labels)} is {cell.value[:40]}, but {rival} also gives "
        f"{shown[:40]}; {advice}"
    )


def _check_same_edition(stored: _Stored, download: Download) -> None:
    if stored.edition != download.edition:
        difference = f"different editions ({stored.edition} and {download.edition})"
    elif stored.table.dimension.keys() != download.table.dimension.keys():
        difference = "different dimensions"
    else:
        return
    raise InputError(f"{stored.files[0]} and {download.file} hold {stored.table.info.id} in {difference}; keep one")


def _merged(table: Table, other: Table) -> Table:
    """New codes come last, so that stored cells keep their positions."""
    return replace(
        table,
        measures=tuple((table.measure | other.measure).values()),
        dimensions=tuple(_merged_dimension(own, other.dimension[own.code]) for own in table.dimensions),
    )


def _merged_dimension(dimension: Dimension, other: Dimension) -> Dimension:
    added = {own.code: own for own in other.members if own.provisional or own.code not in dimension.by_code}
    return replace(dimension, members=tuple((dimension.by_code | added).values()))


def _with_statuses(table: Table, statuses: Mapping[tuple[str, str], str]) -> Table:
    def marked(dimension: Dimension) -> Dimension:
        members = (
            own._replace(status=statuses.get((dimension.code, own.code), own.status)) for own in dimension.members
        )
        return replace(dimension, members=tuple(members))

    return replace(table, dimensions=tuple(map(marked, table.dimensions))) if statuses else table
