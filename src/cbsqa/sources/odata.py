"""CBS's two OData services: v4 for Dutch tables, v3 for English ones."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from cbsqa.errors import NotFoundError, SourceError, SourceUnavailableError
from cbsqa.sources.filters import Clause, literal
from cbsqa.sources.http import JsonClient, Row
from cbsqa.sources.periods import periods_of
from cbsqa.sources.regions import LEVELS, level_of
from cbsqa.sources.tables import Dimension, DimensionKind, Measure, Member, Observation, Table, TableInfo
from cbsqa.text import Language, tidy

_STOPPED = ("gediscontinueerd", "vervallen", "discontinued", "stopgezet")
_NO_FIGURE = ("Impossible", "Confidential", "NotAvailable")


_Place = tuple[str, tuple[str, ...]]
"""A cell's measure and members."""


class Edition(NamedTuple):
    """What a table says about itself today."""

    modified: str
    discontinued: bool


@contextmanager
def expected_shape(what: str) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError, OverflowError) as error:
        raise SourceError(f"CBS sent {what} in an unexpected shape ({type(error).__name__}: {error})") from error


def _edition(row: Row) -> Edition:
    statuses = (tidy(row.get(field)).lower() for field in ("Status", "OutputStatus", "Frequency"))
    modified = max(tidy(row.get("ObservationsModified")), tidy(row.get("Modified")))
    return Edition(modified, any(status in _STOPPED for status in statuses))


def _group_paths(groups: Sequence[Row], id_field: str, parent_field: str) -> dict[Any, tuple[str, ...]]:
    by_id = {group[id_field]: group for group in groups}
    paths = {}
    for group_id in by_id:
        chain = [group_id]
        while (parent := by_id[chain[-1]].get(parent_field)) in by_id and parent not in chain:
            chain.append(parent)
        paths[group_id] = tuple(filter(None, (tidy(by_id[link].get("Title")) for link in reversed(chain))))
    return paths


def _node(row: Row, code_field: str) -> tuple[str, str, str]:
    code = row[code_field].strip()
    return code, tidy(row.get("Title")) or code, tidy(row.get("Description"))


def _dimension(row: Row, code_field: str, declared: str, members: Sequence[Member]) -> Dimension:
    # CBS declares some period and region dimensions as plain ones, so their members decide too.
    code, title, _ = _node(row, code_field)
    sample = members[:: len(members) // 200 + 1]
    regions = sum(level_of(member.code, member.title) in LEVELS for member in sample)
    kind: DimensionKind = "other"
    if declared == "TimeDimension" or (
        code in ("Perioden", "Periods") and all(periods_of(member.code, member.title) for member in sample)
    ):
        kind = "time"
    elif declared.startswith("Geo") or regions > (0 if re.search(r"(?i)regio('?s|ns?)?\b", title) else len(sample) / 2):
        kind = "region"
    return Dimension(code, title, kind, tuple({member.code: member for member in members}.values()))


def _value(raw: object) -> float | str | None:
    if isinstance(raw, str):
        return text if (text := tidy(raw)) not in ("", ".") else None
    return float(raw) if isinstance(raw, int | float) else None


class Service(ABC):
    language: Language
    cells_resource: str

    def __init__(self, root: str, client: JsonClient) -> None:
        self._root, self._client = root.rstrip("/"), client

    @abstractmethod
    def url(self, table: str, resource: str, options: Mapping[str, str] | None = None) -> str: ...

    @abstractmethod
    def catalogue(self) -> list[TableInfo]: ...

    @abstractmethod
    def table(self, info: TableInfo) -> Table: ...

    @abstractmethod
    def edition(self, table: str, ends: float = math.inf) -> Edition: ...

    @abstractmethod
    def columns(self, measures: Sequence[str], members: Mapping[str, Sequence[str]]) -> Mapping[str, Sequence[str]]:
        """The part of a selection that a filter can express."""

    @abstractmethod
    def condition(self, clause: Clause) -> str: ...

    @abstractmethod
    def cells_url(self, table: Table, measures: Sequence[str], clauses: Sequence[Clause]) -> str: ...

    @abstractmethod
    def _values(self, row: Row, measures: Sequence[str]) -> Iterator[tuple[str, float | str | None]]:
        """Each measure in a row, with its value."""

    def condition_length(self, clause: Clause) -> int:
        return len(encode({"": self.condition(clause)})) + 8

    def observations(self, table: Table, measures: Sequence[str], rows: Sequence[Row]) -> list[Observation]:
        """The cells that hold a value. Equal repeats are merged; conflicting ones cannot be trusted."""
        cells: dict[_Place, float | str | None] = {}
        for row in rows:
            members = tuple(row[name].strip() for name in table.dimension)
            for measure, value in self._values(row, measures):
                if cells.setdefault((measure, members), value) != value:
                    raise SourceUnavailableError(f"CBS sent conflicting values for one cell of {table.info.id}")
        return [Observation(*place, value) for place, value in cells.items() if value is not None]

    def cells(
        self, table: Table, measures: Sequence[str], clauses: Sequence[Clause], ends: float = math.inf
    ) -> list[Observation]:
        def checked(rows: list[Row]) -> list[Observation]:
            for clause in clauses:
                if not all(map(clause.admits, {row[clause.column].strip() for row in rows})):
                    raise SourceUnavailableError(f"CBS ignored the filter on {clause.column} of {table.info.id}")
            return self.observations(table, measures, rows)

        with expected_shape(f"the cells of {table.info.id}"):
            # Each page is checked on arrival, so that it can be asked again; then all of them together.
            return checked(self._client.rows(self.cells_url(table, measures, clauses), checked, ends))

    def _optional(self, table: str, resource: str) -> list[Row]:
        try:
            return self._client.rows(self.url(table, resource))
        except NotFoundError:
            return []

    def _filter(self, clauses: Sequence[Clause]) -> dict[str, str]:
        return {"$filter": " and ".join(map(self.condition, clauses))} if clauses else {}

    def _info(self, row: Row, description: str | None) -> TableInfo:
        code, title, _ = _node(row, "Identifier")
        return TableInfo(code, title, self.language, *_edition(row), tidy(description))


def encode(options: Mapping[str, str]) -> str:
    return urlencode(options, quote_via=quote, safe="$'(),")


class V4(Service):
    language: Language = "nl"
    cells_resource = "Observations"

    def url(self, table: str, resource: str, options: Mapping[str, str] | None = None) -> str:
        path = f"{self._root}/odata/v1/CBS/{quote(table, safe='')}/{quote(resource, safe='')}"
        return f"{path}?{encode(options)}" if options else path

    def catalogue(self) -> list[TableInfo]:
        rows = self._client.rows(f"{self._root}/odata/v1/CBS/Datasets")
        return [self._info(row, row.get("Description")) for row in rows if row.get("Identifier")]

    def table(self, info: TableInfo) -> Table:
        paths = _group_paths(self._optional(info.id, "MeasureGroups"), "Id", "ParentId")
        measures = tuple(
            Measure(*_node(row, "Identifier"), paths.get(row.get("MeasureGroupId"), ()), tidy(row.get("Unit")))
            for row in self._client.rows(self.url(info.id, "MeasureCodes"))
        )
        rows = self._client.rows(self.url(info.id, "Dimensions"))
        return Table(info, measures, tuple(self._read_dimension(info.id, row) for row in rows))

    def _read_dimension(self, table: str, row: Row) -> Dimension:
        groups = self._optional(table, f"{row['Identifier']}Groups") if row.get("ContainsGroups") else []
        paths = _group_paths(groups, "Id", "ParentId")
        members = [
            Member(*_node(code, "Identifier"), paths.get(code.get("DimensionGroupId"), ()), tidy(code.get("Status")))
            for code in self._client.rows(self.url(table, f"{row['Identifier']}Codes"))
        ]
        return _dimension(row, "Identifier", row.get("Kind") or "", members)

    def edition(self, table: str, ends: float = math.inf) -> Edition:
        return _edition(self._client.get(self.url(table, "Properties"), ends=ends))

    def columns(self, measures: Sequence[str], members: Mapping[str, Sequence[str]]) -> Mapping[str, Sequence[str]]:
        return {"Measure": measures, **members}

    def condition(self, clause: Clause) -> str:
        if not clause.codes:
            return f"startswith({clause.column},{literal(clause.prefix)})"
        if len(clause.codes) == 1:
            return f"{clause.column} eq {literal(clause.codes[0])}"
        return f"{clause.column} in ({','.join(map(literal, clause.codes))})"

    def cells_url(self, table: Table, measures: Sequence[str], clauses: Sequence[Clause]) -> str:
        return self.url(table.info.id, self.cells_resource, self._filter(clauses))

    def _values(self, row: Row, measures: Sequence[str]) -> Iterator[tuple[str, float | str | None]]:
        raw = row.get("StringValue") if row["Value"] is None else row["Value"]
        yield row["Measure"], None if row.get("ValueAttribute") in _NO_FIGURE else _value(raw)


class V3(Service):
    language: Language = "en"
    cells_resource = "TypedDataSet"

    def url(self, table: str, resource: str, options: Mapping[str, str] | None = None) -> str:
        query = encode({"$format": "json", **(options or {})})
        return f"{self._root}/ODataFeed/odata/{quote(table, safe='')}/{quote(resource, safe='')}?{query}"

    def catalogue(self) -> list[TableInfo]:
        query = encode({"$format": "json", "$filter": "Language eq 'en'"})
        return [
            self._info(row, row.get("ShortDescription"))
            for row in self._client.rows(f"{self._root}/ODataCatalog/Tables?{query}")
            if row.get("Language") == "en" and row.get("Identifier")
        ]

    def table(self, info: TableInfo) -> Table:
        rows = self._client.rows(self.url(info.id, "DataProperties"))
        topics = _group_paths([row for row in rows if row["Type"] == "TopicGroup"], "ID", "ParentID")
        measures = tuple(
            Measure(*_node(row, "Key"), topics.get(row.get("ParentID"), ()), tidy(row.get("Unit")))
            for row in rows
            if row["Type"] == "Topic"
        )
        paths = _group_paths(self._optional(info.id, "CategoryGroups"), "ID", "ParentID")
        dimensions = []
        for row in rows:
            if not row["Type"].startswith("Topic"):
                members = [
                    Member(*_node(code, "Key"), paths.get(code.get("CategoryGroupID"), ()), tidy(code.get("Status")))
                    for code in self._client.rows(self.url(info.id, row["Key"]))
                ]
                dimensions.append(_dimension(row, "Key", row["Type"], members))
        return Table(info, measures, tuple(dimensions))

    def edition(self, table: str, ends: float = math.inf) -> Edition:
        return _edition(next(iter(self._client.rows(self.url(table, "TableInfos"), ends=ends)), {}))

    def columns(self, measures: Sequence[str], members: Mapping[str, Sequence[str]]) -> Mapping[str, Sequence[str]]:
        return members

    def condition(self, clause: Clause) -> str:
        if not clause.codes:
            return f"startswith({clause.column},{literal(clause.prefix)})"
        # v3 pads codes with spaces, and an unpadded `eq` silently matches nothing.
        return "(" + " or ".join(f"trim({clause.column}) eq {literal(code)}" for code in clause.codes) + ")"

    def cells_url(self, table: Table, measures: Sequence[str], clauses: Sequence[Clause]) -> str:
        columns = ",".join([*table.dimension, *measures])
        select = {"$select": columns} if len(columns) < 800 else {}
        return self.url(table.info.id, self.cells_resource, self._filter(clauses) | select)

    def _values(self, row: Row, measures: Sequence[str]) -> Iterator[tuple[str, float | str | None]]:
        return ((measure, _value(row[measure])) for measure in measures)
