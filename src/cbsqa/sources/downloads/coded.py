"""Downloads with CBS's own codes: the v4 bulk files, the portal's pair, and cbsodata and cbsodataR folders."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from cbsqa.errors import InputError
from cbsqa.sources.downloads.download import Download, WrittenCell
from cbsqa.sources.downloads.files import MAX_BYTES, Line, SavedFile, below_header, filled_width, plain_name
from cbsqa.sources.downloads.metadata import Resources, csv_records, spelled, v3_table, v4_table
from cbsqa.sources.http import Row
from cbsqa.sources.tables import Table

_WITHHELD = ("Impossible", "Confidential", "NotAvailable")


def folder_resources(data: SavedFile, files: Iterable[SavedFile]) -> Resources:
    """One file for each resource, of the same type as `data`."""
    readers = {file.path.stem: partial(_file_records, file) for file in files if file.suffix == data.suffix}
    return Resources(f"the folder of {data}", readers)


def _file_records(file: SavedFile) -> list[Row]:
    if file.suffix == ".json":
        return list(map(spelled, file.json_rows()))
    lines = list(file.rows())
    return csv_records(file, lines) if lines else []


def portal_resources(file: SavedFile) -> Resources:
    """The portal writes all resources into one file, each as its name, a header and rows."""
    lines = list(file.rows())
    starts = [
        position
        for position, ((_, row), (_, following)) in enumerate(pairwise(lines))
        if filled_width(row) == 1 and "title" in map(str.lower, following)
    ]
    readers = {
        lines[start][1][0]: partial(csv_records, file, lines[start + 1 : end])
        for start, end in pairwise([*starts, len(lines)])
    }
    return Resources(str(file), readers)


def read_v4(data: SavedFile, resources: Resources) -> Download:
    table = v4_table(resources)
    measures = {row["Identifier"]: row for row in resources.rows("MeasureCodes")}
    return _download(data, table, "v4", measures, partial(_long_cells, data, table), decimal_mark=",")


def read_v3(data: SavedFile, resources: Resources) -> Download:
    table = v3_table(resources)
    lines = partial(data.rows, MAX_BYTES) if data.suffix != ".json" else partial(iter, _json_lines(data))
    header = set(below_header(data, lines(), table.dimension)[0])
    # A selection lists every measure, but has columns for the chosen ones only.
    table = replace(table, measures=tuple(own for own in table.measures if plain_name(own.code) in header))
    measures = {row["Key"].strip(): row for row in resources.rows("DataProperties") if row["Type"] == "Topic"}
    return _download(data, table, "v3", measures, partial(_wide_cells, data, table, lines), decimal_mark=".")


def _download(
    data: SavedFile,
    table: Table,
    service: str,
    measures: Mapping[str, Row],
    cells: Callable[[], Iterable[WrittenCell]],
    decimal_mark: str,
) -> Download:
    decimals = {code: str(row.get("Decimals")) for code, row in measures.items()}
    return Download(
        table,
        str(data),
        f"{service}, {table.info.modified[:10] or 'undated'}",
        cells,
        decimal_mark,
        frozenset(code for code, row in measures.items() if str(row.get("DataType")).lower() == "string"),
        {code: int(count) for code, count in decimals.items() if count.isdecimal() and len(count) < 3},
    )


def _columns(header: Sequence[str], names: Iterable[str], data: SavedFile) -> list[int]:
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(header):
        positions.setdefault(name, []).append(position)
    columns = []
    for name in names:
        column, *others = positions[plain_name(name)]
        if others:
            raise InputError(f"{data} has the column {name!r} twice")
        columns.append(column)
    return columns


def _long_cells(data: SavedFile, table: Table) -> Iterator[WrittenCell]:
    names = ["Measure", "Value", *table.dimension]
    header, rows = below_header(data, data.rows(MAX_BYTES), names)
    measure, value, *dimensions = _columns(header, names, data)
    text, attribute = (header.index(name) if name in header else None for name in ("stringvalue", "valueattribute"))
    for line, row in rows:
        if attribute is None or row[attribute] not in _WITHHELD:
            members = tuple([row[column] for column in dimensions])
            if row[value] or text is None:
                yield WrittenCell(line, row[measure], members, row[value])
            else:
                yield WrittenCell(line, row[measure], members, row[text], is_text=True)


def _wide_cells(data: SavedFile, table: Table, lines: Callable[[], Iterable[Line]]) -> Iterator[WrittenCell]:
    header, rows = below_header(data, lines(), table.dimension)
    dimensions, measures = _columns(header, table.dimension, data), _columns(header, table.measure, data)
    for line, row in rows:
        members = tuple([row[column] for column in dimensions])
        for measure, column in zip(table.measure, measures, strict=True):
            yield WrittenCell(line, measure, members, row[column])


def _json_lines(data: SavedFile) -> list[Line]:
    """The objects as CSV rows, numbered from 1."""
    records = data.json_rows()
    header = list(records[0]) if records else []
    lines = [(0, header)]
    for number, record in enumerate(records, 1):
        if record.keys() != records[0].keys():
            raise InputError(f"{data}: object {number} has other fields than the first")
        lines.append((number, [_json_field(record[name]) for name in header]))
    return lines


def _json_field(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.17e}"  # Exact, and unlike 1.234 it has one reading.
    return "" if value is None else str(value).strip()
