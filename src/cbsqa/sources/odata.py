"""CBS's two OData services: v4 for Dutch tables, v3 for English ones."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote, urlencode

from cbsqa.errors import NotFoundError
from cbsqa.sources.filters import Clause, literal
from cbsqa.sources.http import JsonClient, Row
from cbsqa.sources.periods import periods_of
from cbsqa.sources.regions import LEVELS, level_of
from cbsqa.sources.tables import Dimension, DimensionKind, Measure, Member, Observation, Table, TableInfo
from cbsqa.text import Language, tidy

_STOPPED = ("gediscontinueerd", "vervallen", "discontinued", "stopgezet")
_NO_FIGURE = ("Impossible", "Confidential", "NotAvailable")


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

    def __init__(self, root: str, client: JsonClient) -> None:
        self._root, self._client = root.rstrip("/"), client

    @abstractmethod
    def url(self, table: str, resource: str, options: Mapping[str, str] | None = None) -> str: ...

    @abstractmethod
    def catalogue(self) -> list[TableInfo]: ...

    @abstractmethod
    def table(self, info: TableInfo) -> Table: ...

    @abstractmethod
    def modified(self, table: str) -> str: ...

    @abstractmethod
    def columns(self, measures: Sequence[str], members: Mapping[str, Sequence[str]]) -> Mapping[str, Sequence[str]]:
        """The part of a selection that a filter can express."""

    @abstractmethod
    def condition(self, clause: Clause) -> str: ...

    @abstractmethod
    def cells_url(self, table: Table, measures: Sequence[str], clauses: Sequence[Clause]) -> str: ...

    @abstractmethod
    def observations(self, table: Table, measures: Sequence[str], rows: Sequence[Row]) -> Iterator[Observation]: ...

    def _optional(self, table: str, resource: str) -> list[Row]:
        try:
            return self._client.rows(self.url(table, resource))
        except NotFoundError:
            return []

    def _filter(self, clauses: Sequence[Clause]) -> dict[str, str]:
        return {"$filter": " and ".join(map(self.condition, clauses))} if clauses else {}

    def _info(self, row: Row, description: str | None, *statuses: str | None) -> TableInfo:
        code, title, _ = _node(row, "Identifier")
        stopped = any(tidy(status).lower() in _STOPPED for status in statuses)
        return TableInfo(code, title, self.language, self._date(row), stopped, tidy(description))

    @staticmethod
    def _date(row: Row) -> str:
        return max(row.get("ObservationsModified") or "", row.get("Modified") or "")


def encode(options: Mapping[str, str]) -> str:
    return urlencode(options, quote_via=quote, safe="$'(),")


class V4(Service):
    language: Language = "nl"

    def url(self, table: str, resource: str, options: Mapping[str, str] | None = None) -> str:
        path = f"{self._root}/odata/v1/CBS/{quote(table, safe='')}/{quote(resource, safe='')}"
        return f"{path}?{encode(options)}" if options else path

    def catalogue(self) -> list[TableInfo]:
        rows = self._client.rows(f"{self._root}/odata/v1/CBS/Datasets")
        return [self._info(row, row.get("Description"), row.get("Status")) for row in rows if row.get("Identifier")]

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

    def modified(self, table: str) -> str:
        return self._date(self._client.get(self.url(table, "Properties")))

    def columns(self, measures: Sequence[str], members: Mapping[str, Sequence[str]]) -> Mapping[str, Sequence[str]]:
        return {"Measure": measures, **members}

    def condition(self, clause: Clause) -> str:
        if not clause.codes:
            return f"startswith({clause.column},{literal(clause.prefix)})"
        if len(clause.codes) == 1:
            return f"{clause.column} eq {literal(clause.codes[0])}"
        return f"{clause.column} in ({','.join(map(literal, clause.codes))})"

    def cells_url(self, table: Table, measures: Sequence[str], clauses: Sequence[Clause]) -> str:
        return self.url(table.info.id, "Observations", self._filter(clauses))

    def observations(self, table: Table, measures: Sequence[str], rows: Sequence[Row]) -> Iterator[Observation]:
        for row in rows:
            value = _value(row.get("StringValue") if row["Value"] is None else row["Value"])
            if value is not None and row.get("ValueAttribute") not in _NO_FIGURE:
                yield Observation(row["Measure"], tuple(row[name].strip() for name in table.dimension), value)


class V3(Service):
    language: Language = "en"

    def url(self, table: str, resource: str, options: Mapping[str, str] | None = None) -> str:
        query = encode({"$format": "json", **(options or {})})
        return f"{self._root}/ODataFeed/odata/{quote(table, safe='')}/{quote(resource, safe='')}?{query}"

    def catalogue(self) -> list[TableInfo]:
        query = encode({"$format": "json", "$filter": "Language eq 'en'"})
        return [
            self._info(row, row.get("ShortDescription"), row.get("OutputStatus"), row.get("Frequency"))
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

    def modified(self, table: str) -> str:
        return max(map(self._date, self._client.rows(self.url(table, "TableInfos"))), default="")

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
        return self.url(table.info.id, "TypedDataSet", self._filter(clauses) | select)

    def observations(self, table: Table, measures: Sequence[str], rows: Sequence[Row]) -> Iterator[Observation]:
        for row in rows:
            members = tuple(row[name].strip() for name in table.dimension)
            for measure in measures:
                if (value := _value(row[measure])) is not None:
                    yield Observation(measure, members, value)
