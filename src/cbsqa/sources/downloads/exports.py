"""StatLine's CSV exports, which have titles but no codes and no table identifier."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from cbsqa.errors import InputError
from cbsqa.sources.downloads.download import STATUS_BY_STARS, Download, WrittenCell
from cbsqa.sources.downloads.export_layouts import (
    REGION_TITLES,
    SAVED_AT,
    TIME_TITLES,
    TOPIC,
    UNIT,
    Grid,
    Labels,
    read_grid,
)
from cbsqa.sources.downloads.figures import is_text
from cbsqa.sources.downloads.files import SavedFile, plain_name
from cbsqa.sources.downloads.metadata import Resources, v3_table
from cbsqa.sources.http import Row
from cbsqa.sources.periods import PARTS_IN_YEAR, periods_of
from cbsqa.sources.regions import level_of
from cbsqa.sources.tables import Measure
from cbsqa.text import fold, tidy

_PERIOD_TYPES = {"half-year": "HJ", "quarter": "KW", "month": "MM"}
_TEXT_UNITS = ("code", "naam", "name", "omschrijving", "description")
_RATE = re.compile(r"[/%=]|\bper\b")
_PROVINCE = re.compile(r"fryslan|friesland|drenthe|overijssel|flevoland|gelderland|\w+holland|noordbrabant|limburg")
_NO_MUNICIPALITY = re.compile(r"(?i)tota(a)?l|overig|other|gemeenten|steden|nederland|in te delen|buitenland|onbekend")


def read_export(file: SavedFile) -> Download:
    grid = read_grid(file)
    title = grid.title or tidy(SAVED_AT.sub("", file.path.stem).replace("__", "; ").replace("_", " "))
    labels = _labels_by_dimension(file, grid)
    english = any(plain_name(name) in ("periods", "regions") for name in labels)
    members = {name: _members(name, own) for name, own in labels.items()}

    measures: dict[tuple[str, str], Measure] = {}
    cells = []
    for line, labelled, value in _labelled_values(grid):
        topic = labelled[TOPIC], labelled.get(UNIT, "")
        if topic not in measures:
            measures[topic] = _measure(*topic)
        codes = tuple([members[name][labelled[name]]["Key"] for name in labels])
        cells.append(WrittenCell(line, measures[topic].code, codes, value))

    about = {"Identifier": _slug(title) or "export", "Title": title, "Language": "en" if english else "nl"}
    resources = {_key(name): _distinct(own) for name, own in members.items()}
    if len(resources) != len(members) or "" in resources:
        raise InputError(f"{file}: each dimension needs a name of its own")
    resources |= {"TableInfos": [about], "DataProperties": list(map(_dimension, labels))}
    table = v3_table(Resources(str(file), {name: rows.copy for name, rows in resources.items()}))
    return Download(
        replace(table, measures=tuple(measures.values())),
        str(file),
        "StatLine export",
        partial(iter, cells),
        "." if english else ",",
        _text_measures(list(measures.values()), cells),
        {own.code: 3 for own in measures.values() if _RATE.search(own.unit)},
    )


def _labelled_values(grid: Grid) -> Iterator[tuple[int, Labels, str]]:
    for line, labels, values in grid.rows:
        for column, value in zip(grid.columns, values, strict=True):
            yield line, column | labels, value


def _labels_by_dimension(file: SavedFile, grid: Grid) -> dict[str, list[str]]:
    found: dict[str, dict[str, None]] = {}
    places = [*(("the header", own) for own in grid.columns), *((f"line {n}", own) for n, own, _ in grid.rows)]
    for place, labels in places:
        for name, label in labels.items():
            if not label.strip("*| ") and name != UNIT:
                raise InputError(f"{file}, {place}: a label of {'the topics' if name == TOPIC else name} is empty")
            if label not in found.setdefault(name, {}) and _is_broken_period(name, label):
                raise InputError(f"{file}, {place}: {label[:40]!r} is not a period; use the file as CBS gave it")
            found[name][label] = None
    return {name: list(own) for name, own in found.items() if name not in (TOPIC, UNIT)}


def _is_broken_period(dimension: str, label: str) -> bool:
    """Such as 'jan-19' or '2.019', which a spreadsheet makes of a period."""
    return plain_name(dimension) in TIME_TITLES and any(map(str.isdigit, label)) and not periods_of("", label)


def _slug(title: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", fold(title)))


def _key(title: str) -> str:
    """As CBS makes them: RegioS from Regio's."""
    return _slug(title).title().replace("-", "")


def _dimension(title: str) -> Row:
    name = plain_name(title)
    kind = "TimeDimension" if name in TIME_TITLES else "GeoDimension" if name in REGION_TITLES else "Dimension"
    return {"Key": _key(title), "Title": title, "Type": kind}


def _members(dimension: str, labels: Sequence[str]) -> dict[str, Row]:
    """A member's title is its code too, since a made-up code could pass for one of CBS's."""
    is_time = plain_name(dimension) in TIME_TITLES
    municipal = plain_name(dimension) in REGION_TITLES[:2] and _lists_municipalities(labels)
    members = {}
    for label in labels:
        title = code = label.rstrip("* ")
        status = STATUS_BY_STARS.get(label.count("*", len(title)))
        if is_time:
            code = _period_code(title)
        elif municipal and not level_of("", title) and not _NO_MUNICIPALITY.search(title):
            title += " (gemeente)"
        members[label] = {"Key": code, "Title": title, "Status": status}
    return members


def _distinct(members: dict[str, Row]) -> list[Row]:
    """One row for each code: the provisional one, if only some of its labels have an asterisk."""
    by_code: dict[str, Row] = {}
    for row in members.values():
        if row["Key"] not in by_code or row["Status"]:
            by_code[row["Key"]] = row
    return list(by_code.values())


def _lists_municipalities(labels: Sequence[str]) -> bool:
    """Among Regio's, StatLine writes the level behind every name but a municipality's. A bare province belies that."""
    return not any(_PROVINCE.fullmatch(plain_name(label)) for label in labels)


def _period_code(title: str) -> str:
    """CBS's own code where the title leaves no doubt, so that the table can be joined to others."""
    if re.fullmatch(r"[0-9]{4}", title):
        return f"{title}JJ00"
    period = next(iter(periods_of("", title)), None)
    if period and period.grain in _PERIOD_TYPES and re.fullmatch(r"[0-9]{4} ([0-9]\w+ )?\w+", title):
        number = period.end.month * PARTS_IN_YEAR[period.grain] // 12
        return f"{period.start.year}{_PERIOD_TYPES[period.grain]}{number:02}"
    return title


def _measure(topic: str, unit: str) -> Measure:
    *path, title = filter(None, map(str.strip, topic.split("|")))
    # The same in every export of the table, and apart from other measures with this title.
    mark = zlib.crc32("|".join([*path, title, unit]).casefold().encode())
    return Measure(f"{_slug(title)}-{mark:08x}", title, "", tuple(path), unit)


def _text_measures(measures: Sequence[Measure], cells: Sequence[WrittenCell]) -> frozenset[str]:
    """Those whose unit says so, and those without a unit that hold text."""
    unitless = {own.code for own in measures if not own.unit}
    named = {own.code for own in measures if own.unit.lower() in _TEXT_UNITS}
    return frozenset(named | {cell.measure for cell in cells if cell.measure in unitless and is_text(cell.value)})
