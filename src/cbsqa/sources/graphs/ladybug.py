"""A property graph in Ladybug, an embedded Cypher database."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import msgspec

from cbsqa.errors import IndexUnusableError, InputError, SourceError
from cbsqa.extras import needing
from cbsqa.sexpr.graphs.tree import NUMBER
from cbsqa.sources.graphs.cypher_text import escaped, first_line, literal, reading_only, too_slow
from cbsqa.sources.graphs.property_files import read_graph
from cbsqa.sources.graphs.property_graph import PropertyGraph, facts_of
from cbsqa.sources.graphs.schema import NODE_KEY, Node, Property, Relationship, Schema, schema_of
from cbsqa.sources.graphs.store import MAX_ROWS, QUERY_DEADLINE, Cell, Fact, Record, Statement

with needing("cypher"):
    import ladybug

BUFFER_POOL = 512 << 20

_DATABASE, _SCHEMA = "graph.lbug", "schema.json"
_MAX_SIZE = 1 << 36  # Reserved as address space; the default of 8 TB lets a process open only a few stores.
_INTERNAL = ("_ID", "_LABEL", "_SRC", "_DST", NODE_KEY)
_TYPES = {"text": "STRING", "integer": "INT64", "float": "DOUBLE", "flag": "BOOLEAN"}
# Neo4j's conversions, which Ladybug lacks. Its own cast fails on other text, huge numbers, a plus sign and leading
# zeros; its regexp_extract repeats an earlier result where nothing matches; and CASE in a macro breaks the database.
_SPELLED = rf"regexp_replace(CAST(x AS STRING), '(?s)^(?:({NUMBER})|.*)$', '\\1')"
_IN_RANGE = f"regexp_replace({_SPELLED}, '.*([eE][-+]?[0-9]{{3}}|[0-9]{{200}}).*', '')"
_TRIMMED = rf"regexp_replace({_IN_RANGE}, '^[+]?(-?)0*([0-9])', '\\1\\2')"
_MACROS = ("toString(x) AS CAST(x AS STRING)", f"toFloat(x) AS CAST(nullif({_TRIMMED}, '') AS DOUBLE)")


class LadybugStore:
    language: Literal["cypher"] = "cypher"

    def __init__(self, folder: Path, deadline: float = QUERY_DEADLINE) -> None:
        self._deadline = deadline
        try:
            self.schema = msgspec.json.decode(Path(folder, _SCHEMA).read_bytes(), type=Schema)
            self._database = _database(folder, read_only=True)
        except (OSError, RuntimeError, msgspec.DecodeError) as error:
            cause = f"Cannot open the graph in {folder} ({first_line(error)})"
            raise IndexUnusableError(f"{cause}; if it is damaged, run `cbsqa build` to make it again") from error

    @classmethod
    def load(cls, paths: Iterable[Path], folder: Path) -> "LadybugStore":
        """Makes a new store in `folder` from JSON or CSV files."""
        graph = read_graph(paths)
        schema = schema_of(*graph, "ladybug")
        if dotted := [name for name in (*schema.labels, *schema.relationships) if "." in name]:
            raise InputError(f"Ladybug cannot hold a label or relationship type with a dot: {dotted[0]!r}")
        Path(folder).mkdir(parents=True, exist_ok=True)
        if Path(folder, _DATABASE).exists():
            raise InputError(f"{folder} already holds a graph")
        try:
            with _database(folder, read_only=False) as database, ladybug.Connection(database) as connection:
                _fill(connection, graph, schema)
        except RuntimeError as error:
            for part in Path(folder).glob(f"{_DATABASE}*"):
                part.unlink()
            raise InputError(f"Ladybug cannot hold this graph: {first_line(error)}") from error
        Path(folder, _SCHEMA).write_bytes(msgspec.json.encode(schema))
        return cls(folder)

    def close(self) -> None:
        self._database.close()

    def facts(self) -> Iterator[Fact]:
        return facts_of(PropertyGraph(self._nodes(), self._relationships()), self.schema)

    def run(self, statement: Statement) -> list[tuple[Cell, ...]]:
        with self._result(reading_only(statement.text), statement.parameters, self._deadline) as result:
            return [tuple(map(_cell, row)) for row in result.get_n(MAX_ROWS + 1)]

    def _nodes(self) -> Iterator[Node]:
        for label in self.schema.labels:
            with self._result(f"MATCH (n:{escaped(label)}) RETURN n", {}) as result:
                yield from (Node(str(node[NODE_KEY]), (label,), _record(node).properties) for (node,) in result)

    def _relationships(self) -> Iterator[Relationship]:
        for name in self.schema.relationships:
            with self._result(f"MATCH (a)-[r:{escaped(name)}]->(b) RETURN a.{NODE_KEY}, r, b.{NODE_KEY}", {}) as result:
                yield from (Relationship(str(a), name, str(b), _record(link).properties) for a, link, b in result)

    @contextmanager
    def _result(self, text: str, parameters: Mapping[str, Any], deadline: float | None = None) -> Iterator[Any]:
        try:
            with ladybug.Connection(self._database) as connection:
                if deadline is not None:
                    connection.set_query_timeout(max(1, round(deadline * 1000)))
                yield connection.execute(text, dict(parameters))
        except RuntimeError as error:
            if str(error).startswith("Interrupted"):
                raise too_slow(deadline or 0) from error
            raise SourceError(f"Ladybug refused the query: {first_line(error)}") from error


def _database(folder: Path, *, read_only: bool) -> ladybug.Database:
    # One thread a query keeps the order of rows, and so the rows under a LIMIT, the same in every run.
    return ladybug.Database(
        Path(folder, _DATABASE),
        read_only=read_only,
        buffer_pool_size=BUFFER_POOL if read_only else 4 * BUFFER_POOL,
        max_num_threads=1,
        max_db_size=_MAX_SIZE,
    )


def _fill(connection: ladybug.Connection, graph: PropertyGraph, schema: Schema) -> None:
    place = {node.key: (number, node.labels[0]) for number, node in enumerate(graph.nodes)}
    rows: dict[tuple[str, ...], list[Any]] = defaultdict(list)
    for node in graph.nodes:
        rows[node.labels].append(([place[node.key][0]], node.properties))
    for link in graph.relationships:
        (start, start_label), (end, end_label) = place[link.start], place[link.end]
        rows[link.type, start_label, end_label].append(([start, end], link.properties))
    for label, properties in schema.labels.items():
        columns = ", ".join([f"{NODE_KEY} INT64 PRIMARY KEY", *_columns(properties)])
        connection.execute(f"CREATE NODE TABLE {escaped(label)}({columns})")
        _copy(connection, label, properties, rows[label,])
    for name, described in schema.relationships.items():
        ends = [f"FROM {escaped(start)} TO {escaped(end)}" for start, end in described.ends]
        connection.execute(f"CREATE REL TABLE {escaped(name)}({', '.join([*ends, *_columns(described.properties)])})")
        for a, b in described.ends:
            _copy(connection, name, described.properties, rows[name, a, b], f"(from={literal(a)}, to={literal(b)})")
    for macro in _MACROS:
        connection.execute(f"CREATE MACRO {macro}")


def _type(described: Property) -> str:
    return _TYPES[described.kind] + "[]" * described.is_list


def _columns(properties: Mapping[str, Property]) -> list[str]:
    return [f"{escaped(name)} {_type(described)}" for name, described in properties.items()]


def _copy(
    connection: ladybug.Connection,
    table: str,
    properties: Mapping[str, Property],
    rows: Sequence[tuple[list[int], Mapping[str, Any]]],
    options: str = "",
) -> None:
    columns = [list(column) for column in zip(*(keys for keys, _ in rows), strict=True)]
    columns += [[_stored(values.get(name), own) for _, values in rows] for name, own in properties.items()]
    # Ladybug takes a parameter's type from its values, so a column without any is left out.
    filled = {f"c{number}": column for number, column in enumerate(columns) if any(own is not None for own in column)}
    fields = [f"row.c{number}" if f"c{number}" in filled else "NULL" for number in range(len(columns))]
    records = [dict(zip(filled, row, strict=True)) for row in zip(*filled.values(), strict=True)]
    source = f"UNWIND $rows AS row RETURN {', '.join(f'{field} AS c{number}' for number, field in enumerate(fields))}"
    connection.execute(f"COPY {escaped(table)} FROM ({source}) {options}", {"rows": records})


def _stored(value: Any, described: Property) -> Any:
    items = described.stored(value)
    return None if not items else items if described.is_list else items[0]


def _record(fields: Mapping[str, Any]) -> Record:
    own = {name: _cell(value) for name, value in fields.items() if value is not None and name not in _INTERNAL}
    return Record(fields["_LABEL"], own)


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        if "_LABEL" in value:
            return _record(value) if value["_LABEL"] else None
        return {name: _cell(own) for name, own in value.items()}
    if isinstance(value, list):
        return list(map(_cell, value))
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    if value is None or isinstance(value, str | int | float):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
