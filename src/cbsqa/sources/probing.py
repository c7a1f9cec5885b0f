"""Tries what cbsqa assumes about CBS on a running service, with a few small requests."""

from collections.abc import Callable, Container, Iterator
from typing import Literal, NamedTuple

from cbsqa.errors import NotFoundError, SourceError
from cbsqa.sources.catalogue import select_tables
from cbsqa.sources.cbs import services_at
from cbsqa.sources.filters import MAX_CODES, MAX_FILTER_CHARACTERS, Clause
from cbsqa.sources.http import JsonClient
from cbsqa.sources.odata import Service, expected_shape
from cbsqa.sources.tables import Observation, Table, TableInfo

_SAMPLE_ROWS = 200


class Finding(NamedTuple):
    status: Literal["ok", "FAIL", "skip"]
    service: str
    assumption: str
    detail: str


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise SourceError(problem)


class _Probe:
    """Each step says what it saw or raises SourceError. Later steps use the table and cell of earlier ones."""

    _info: TableInfo
    _table: Table
    _cell: Observation

    def __init__(self, service: Service, client: JsonClient) -> None:
        self._service, self._client = service, client

    def findings(self) -> Iterator[Finding]:
        steps: list[tuple[str, Callable[[], str]]] = [
            ("the catalogue lists tables with their dates", self._catalogue),
            ("an unknown table gives 404", self._unknown_table),
            ("a table gives the same date as the catalogue", self._date),
            ("a table lists its measures, dimensions and members", self._metadata),
            ("period codes can be read", self._periods),
            ("cells use the listed codes", self._sample),
            ("a filter selects one cell", self._one_cell),
            ("a filter can name a prefix", self._prefix),
            ("a filter can list many codes", self._long_filter),
        ]
        name, blocked = type(self._service).__name__.lower(), False
        for assumption, step in steps:
            if blocked:
                yield Finding("skip", name, assumption, "needs a step that failed")
                continue
            try:
                with expected_shape("a reply"):
                    yield Finding("ok", name, assumption, step())
            except SourceError as error:
                blocked = step in (self._catalogue, self._metadata, self._sample)
                yield Finding("FAIL", name, assumption, str(error))

    def _catalogue(self) -> str:
        listed = self._service.catalogue()
        dated = [info for info in listed if info.modified]
        _require(dated, f"{len(listed)} tables, none with a date")
        self._info = (select_tables(dated, "key-figures") or select_tables(dated, "maintained") or dated)[0]
        return f"{len(listed)} tables, {len(dated)} with a date"

    def _unknown_table(self) -> str:
        try:
            self._service.edition("00000none")
        except NotFoundError:
            return "so a withdrawal will be noticed"
        raise SourceError("status 200")

    def _date(self) -> str:
        own, listed = self._service.edition(self._info.id).modified, self._info.modified
        _require(own == listed, f"{self._info.id} says {own or 'nothing'}, the catalogue {listed}")
        return f"{self._info.id}, {own}"

    def _metadata(self) -> str:
        self._table = table = self._service.table(self._info)
        whole = table.measures and table.dimensions and all(own.members for own in table.dimensions)
        _require(whole, f"{table.info.id} has an empty list")
        return f"{table.info.id}, {len(table.measures)} measures, {len(table.dimensions)} dimensions"

    def _periods(self) -> str:
        grains = {code: grain for time in self._table.of_kind("time") for code, grain in time.levels.items()}
        unread = [code for code, grain in grains.items() if not grain]
        _require(not unread, f"not {', '.join(unread[:3])}")
        return f"{len(grains)} periods"

    def _sample(self) -> str:
        table, service = self._table, self._service
        rows = self._client.page(service.url(table.info.id, service.cells_resource, {"$top": str(_SAMPLE_ROWS)}))
        cells = service.observations(table, list(table.measure), rows["value"])
        _require(cells, f"the first rows of {table.info.id} hold no figure")
        lists: list[Container[str]] = [table.measure, *(own.by_code for own in table.dimensions)]
        for cell in cells:
            for code, listed in zip((cell.measure, *cell.members), lists, strict=True):
                _require(code in listed, f"{code} is not listed")
        self._cell = cells[-1]
        return f"{len(cells)} cells"

    def _clauses(self) -> list[Clause]:
        members = {name: [code] for name, code in zip(self._table.dimension, self._cell.members, strict=True)}
        columns = self._service.columns([self._cell.measure], members)
        return [Clause(column, tuple(codes)) for column, codes in columns.items()]

    def _selected(self, clauses: list[Clause]) -> list[Observation]:
        cells = self._service.cells(self._table, [self._cell.measure], clauses)
        _require(self._cell in cells, f"the reply lacks {self._cell.value}, which the unfiltered table has")
        return cells

    def _one_cell(self) -> str:
        (cell,) = self._selected(self._clauses())
        return f"{cell.measure}, {', '.join(cell.members)}: {cell.value}"

    def _prefix(self) -> str:
        *others, last = self._clauses()
        self._selected([*others, prefixed := Clause(last.column, prefix=last.codes[0])])
        return self._service.condition(prefixed)

    def _long_filter(self) -> str:
        """As large as a question's filter can be, filled up with codes that no table has."""
        *others, last = self._clauses()
        room = MAX_FILTER_CHARACTERS - sum(map(self._service.condition_length, others))
        for number in range(MAX_CODES - len(others) - 1):
            longer = last._replace(codes=(*last.codes, f"none{number:04}"))
            if self._service.condition_length(longer) > room:
                break
            last = longer
        self._selected([*others, last])
        return f"{len(last.codes) + len(others)} codes"


def probe(base_url: str | None, deadline: float) -> Iterator[Finding]:
    client = JsonClient(deadline)
    for service in services_at(base_url, client).values():
        yield from _Probe(service, client).findings()
