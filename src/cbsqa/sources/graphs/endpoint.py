"""An RDF graph behind a SPARQL endpoint."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

import pyoxigraph as ox

from cbsqa.errors import SourceError, SourceUnavailableError
from cbsqa.sources.addresses import Credentials
from cbsqa.sources.graphs.endpoint_pages import Pages, Row
from cbsqa.sources.graphs.endpoint_samples import Sampler
from cbsqa.sources.graphs.rdf_terms import cell_of, fact_of, rows_of
from cbsqa.sources.graphs.store import MAX_ROWS, QUERY_DEADLINE, Cell, Fact, Statement
from cbsqa.sources.sparql_endpoint import RowLimitError, SparqlEndpoint

DBPEDIA = "https://dbpedia.org/sparql"
SMALL = 2_000_000
BUILD_DEADLINE = 120.0

_PROLOGUE = re.compile(r"(?:\s|PREFIX\s+[\w-]*:\s*<[^>]*>)*", re.IGNORECASE)


class EndpointStore:
    """A GraphStore that only ever sends SELECT and ASK queries."""

    language: Literal["sparql"] = "sparql"

    def __init__(self, url: str, deadline: float = QUERY_DEADLINE, credentials: Credentials | None = None) -> None:
        self._endpoint = SparqlEndpoint(url, deadline=deadline, credentials=credentials)
        self._quick = Pages(self._endpoint)
        self._patient = Pages(SparqlEndpoint(url, deadline=BUILD_DEADLINE, credentials=credentials), attempts=3)
        self.url = self._endpoint.url
        """Without a user and password."""

    def run(self, statement: Statement) -> list[tuple[Cell, ...]]:
        prologue = (_PROLOGUE.match(statement.text) or [""])[0]
        query = statement.text[len(prologue) :]
        try:
            result = self._endpoint.query(statement.text)
        except RowLimitError as error:
            self._quick.keep_under(error.limit)
            result = self._endpoint.query(f"{prologue}SELECT * {{ {{ {query}\n}} }} LIMIT 1")
        else:
            if isinstance(result, ox.QueryBoolean):
                return rows_of(result)
            rows = list(map(tuple, result))
            if not any(self._quick.may_be_rounded(term) for row in rows for term in row):
                return [tuple(map(cell_of, row)) for row in rows[: MAX_ROWS + 1]]
        assert isinstance(result, ox.QuerySolutions)
        columns = " ".join(map(str, result.variables))
        sort = "ORDER BY" not in query.rpartition("}")[2].upper()
        exact = self._quick.rows(columns, f"{{ {query}\n}}", MAX_ROWS + 1, values=columns, prologue=prologue, sort=sort)
        return [tuple(map(cell_of, row)) for row in exact]

    def is_small(self) -> bool:
        """Whether `facts` is reasonable. A server that cannot count its triples in time is taken to be large."""
        where = self._quick.own("?s ?p ?o")  # An unreachable server fails here.
        try:
            return self._quick.count(f"{{ SELECT ?s {{ {where} }} LIMIT {SMALL + 1} }}") <= SMALL
        except SourceError:
            return False

    def facts(self) -> Iterator[Fact]:
        """One relation at a time, checked against the server's count."""
        pages = self._patient
        relations = f"{{ SELECT DISTINCT ?p {{ {pages.own('?s ?p ?o')} }} }}"
        for (relation,) in pages.rows("?p", relations, SMALL):
            for subject, value in self._pairs(pages.own(f"?s {relation} ?o")):
                yield fact_of(subject, relation, value)

    def _pairs(self, pattern: str) -> list[Row]:
        distinct = f"{{ SELECT DISTINCT ?s ?o {{ {pattern} }} }}"
        total = self._patient.count(distinct)
        # Unsorted pages cost far less, but may overlap.
        rows = list(dict.fromkeys(self._patient.rows("?s ?o", pattern, total, values="?o", sort=False)))
        if len(rows) < total:
            rows = self._patient.rows("?s ?o", distinct, total, values="?o")
        if len(rows) < total:
            raise SourceUnavailableError(f"The SPARQL server sent {len(rows)} of {total} rows; try again")
        return rows

    def schema_facts(self) -> Iterator[Fact]:
        """Of a graph too large to copy: what it says about its classes and properties, and samples of their use."""
        return Sampler(self._patient).schema()

    def neighbourhood(self, phrases: Sequence[str]) -> Iterator[Fact]:
        """A sample of the graph around the entities and classes that the phrases name."""
        return Sampler(self._quick).around(phrases)
