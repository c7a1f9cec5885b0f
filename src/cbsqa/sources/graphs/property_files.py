"""Reads a property graph from JSON, or from CSV files with the headers of `neo4j-admin import`."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TextIO

import msgspec

from cbsqa.errors import InputError
from cbsqa.sources.graphs.property_graph import PropertyGraph
from cbsqa.sources.graphs.schema import Node, Relationship
from cbsqa.sources.packed_files import READ_ERRORS, opened, unpacked_name

FURTHER_LABELS = "labels"
"""The embedded store gives a node one label. The others become a property of this name."""

_Name = Annotated[str, msgspec.Meta(min_length=1)]
_Item = str | Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)] | float | bool | None
_Properties = dict[_Name, _Item | list[_Item]]


class _JsonNode(msgspec.Struct):
    id: str | int
    label: _Name
    properties: _Properties = {}


class _JsonRelationship(msgspec.Struct):
    start: str | int
    type: _Name
    end: str | int
    properties: _Properties = {}


class _JsonGraph(msgspec.Struct):
    nodes: list[_JsonNode] = []
    relationships: list[_JsonRelationship] = []


class _Column(NamedTuple):
    name: str
    type: str
    id_space: str
    is_list: bool


def read_graph(paths: Iterable[Path]) -> PropertyGraph:
    """In the order of the files' rows."""
    nodes: dict[str, Node] = {}
    relationships = []
    for path in paths:
        for part in _read(Path(path)):
            if isinstance(part, Relationship):
                relationships.append(part)
            elif nodes.setdefault(part.key, part) is not part:
                raise InputError(f"{path} repeats the node id {part.key!r}")
    if not nodes:
        raise InputError("The files hold no nodes")
    for link in relationships:
        for key in (link.start, link.end):
            if key not in nodes:
                raise InputError(f"A {link.type!r} relationship names the node {key!r}, which no file holds")
    return PropertyGraph(list(nodes.values()), relationships)


def _read(path: Path) -> Iterator[Node | Relationship]:
    plain = unpacked_name(path)
    if plain.suffix.lower() not in (".json", ".csv"):
        raise InputError(f"{path} is not a .json or .csv file, gzipped or not")
    try:
        with opened(path) as stream, io.TextIOWrapper(stream, "utf-8", newline="") as file:
            yield from _json(file) if plain.suffix.lower() == ".json" else _csv(file, plain.stem)
    except (ValueError, csv.Error, msgspec.DecodeError, *READ_ERRORS) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def _json(file: TextIO) -> Iterator[Node | Relationship]:
    graph = msgspec.json.decode(file.read(), type=_JsonGraph)
    if not graph.nodes and not graph.relationships:
        raise ValueError('it has no "nodes" or "relationships"')
    yield from (Node(str(node.id), (node.label,), node.properties) for node in graph.nodes)
    yield from (Relationship(str(own.start), own.type, str(own.end), own.properties) for own in graph.relationships)


def _csv(file: TextIO, default_name: str) -> Iterator[Node | Relationship]:
    rows = csv.reader(file, strict=True)
    columns = [_column(title) for title in next(rows, [])]
    types = {column.type for column in columns}
    if "id" not in types and not {"start_id", "end_id"} <= types:
        raise ValueError("its header needs :ID, or :START_ID and :END_ID")
    for row in filter(None, rows):
        try:
            if len(row) != len(columns):
                raise ValueError(f"{len(row)} fields under a header of {len(columns)}")
            yield _row(list(zip(columns, row, strict=True)), default_name)
        except ValueError as error:
            raise ValueError(f"line {rows.line_num}: {error}") from error


def _column(title: str) -> _Column:
    match = re.fullmatch(r"(.*?)(?::(\w+)(?:\((.*)\))?(\[\])?)?", title.strip(), re.DOTALL)
    assert match
    column = _Column(match[1], (match[2] or "string").lower(), match[3] or "", bool(match[4]))
    if column.type not in _ROLES and not (column.name and column.type in _READERS):
        raise ValueError(f"the column {title!r} needs a name and a known type")
    return column


def _row(fields: list[tuple[_Column, str]], default_name: str) -> Node | Relationship:
    roles, properties = {}, {}
    for column, text in fields:
        if column.type in _ROLES:
            if not text and column.type.endswith("id"):
                raise ValueError("an empty id")
            roles[column.type] = f"{column.id_space}:{text}" if column.id_space else text
        if text and column.name and (read := _READERS.get(column.type)):
            properties[column.name] = list(map(read, text.split(";"))) if column.is_list else read(text)
    if "id" not in roles:
        return Relationship(roles["start_id"], roles.get("type") or default_name, roles["end_id"], properties)
    label, *further = list(filter(None, roles.get("label", "").split(";"))) or [default_name]
    if further and properties.setdefault(FURTHER_LABELS, further) is not further:
        raise ValueError(f"several labels beside a property {FURTHER_LABELS!r}")
    return Node(roles["id"], (label,), properties)


def _integer(text: str) -> int:
    if not re.fullmatch(r"\s*[-+]?[0-9]+\s*", text) or not -(2**63) <= int(text) < 2**63:
        raise ValueError(f"{text!r} is not a whole number of at most 64 bits")
    return int(text)


def _float(text: str) -> float:
    if not math.isfinite(float(text)):
        raise ValueError(f"{text!r} is not a finite number")
    return float(text)


def _flag(text: str) -> bool:
    if text.strip().lower() not in ("true", "false"):
        raise ValueError(f"{text!r} is not true or false")
    return text.strip().lower() == "true"


_ROLES = ("id", "label", "start_id", "end_id", "type", "ignore")
_READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys("id string char date datetime localdatetime time localtime duration point".split(), str),
    **dict.fromkeys(("int", "long", "short", "byte"), _integer),
    **dict.fromkeys(("float", "double"), _float),
    "boolean": _flag,
}
