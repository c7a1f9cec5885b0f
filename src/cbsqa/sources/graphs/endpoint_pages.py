"""Whole and exact results from a server that limits its rows, and that may be Virtuoso."""

import re
from functools import cached_property
from typing import Any

import pyoxigraph as ox
import tenacity

from cbsqa.errors import SourceError, SourceUnavailableError
from cbsqa.sources.graphs.rdf_terms import XSD
from cbsqa.sources.sparql_endpoint import RowLimitError, SparqlEndpoint

_VIRTUOSO = "http://www.openlinksw.com/schemas/virtrdf#"
_SYSTEM_GRAPHS = (
    _VIRTUOSO,
    "http://www.w3.org/ns/ldp#",
    "http://www.w3.org/2002/07/owl#",
    "http://localuriqaserver/sparql",
    "http://localhost:8890/sparql",
    "http://localhost:8890/DAV/",
    "urn:core:services:sparql",
    "urn:activitystreams-owl:map",
)
_FLOATS = (XSD + "double", XSD + "float")

Row = tuple[Any, ...]


class Pages:
    def __init__(self, endpoint: SparqlEndpoint, attempts: int = 1) -> None:
        self._size = 9_999  # Just under the usual limit, which Virtuoso also reports when a result only reaches it.
        self._query = tenacity.retry(
            retry=tenacity.retry_if_exception_type(SourceUnavailableError),
            stop=tenacity.stop_after_attempt(attempts),
            wait=tenacity.wait_exponential(multiplier=0.5),
            reraise=True,
        )(endpoint.query)

    @cached_property
    def _is_virtuoso(self) -> bool:
        return bool(self._query(f"ASK {{ GRAPH <{_VIRTUOSO}> {{ ?s ?p ?o }} }}"))

    def own(self, pattern: str) -> str:
        """The pattern, kept out of the graphs in which the server describes itself."""
        if not self._is_virtuoso:
            return pattern
        return f"GRAPH ?graph {{ {pattern} }} FILTER(?graph NOT IN (<{'>, <'.join(_SYSTEM_GRAPHS)}>))"

    def keep_under(self, limit: int) -> None:
        self._size = min(self._size, max(1, limit - 1))

    @staticmethod
    def may_be_rounded(term: Any) -> bool:
        """Virtuoso prints six digits of a float, unless it is asked for the text."""
        if not (isinstance(term, ox.Literal) and term.datatype.value in _FLOATS):
            return False
        return len(re.sub(r"\D", "", term.value.lower().partition("e")[0]).strip("0")) <= 6

    def count(self, where: str) -> int:
        return sum(int(total.value) for (total,) in self._select(f"SELECT (COUNT(*) AS ?total) {{ {where} }}"))

    def rows(
        self, columns: str, where: str, most: int, *, values: str = "", prologue: str = "", sort: bool = True
    ) -> list[Row]:
        """`values` are the columns that may hold numbers. Without `sort`, `where` has to keep the pages apart."""
        places = [columns.split().index(value) for value in values.split()]
        texts = "".join(f" (STR({value}) AS {value}__text)" for value in values.split())
        rows: list[Row] = []
        while len(rows) < most:
            size = min(self._size, most - len(rows))
            try:
                page = self._select(f"{prologue}SELECT {columns}{texts} {{ {where} }} LIMIT {size} OFFSET {len(rows)}")
            except RowLimitError as error:
                self.keep_under(error.limit)
                if self._size < size:
                    continue
                raise
            rows += [_exact(list(row), places) for row in page]
            # A server may also cut without saying so, and then does it at a round number.
            if len(page) < size and (not page or len(page) % 50):
                break
            if sort and len(rows) < most:
                # In a subquery, since Virtuoso sorts only 10,000 rows for an OFFSET of its own.
                rows, where, sort = [], f"{{ SELECT {columns} {{ {where} }} ORDER BY {columns} }}", False
        return rows

    def _select(self, query: str) -> list[Row]:
        if isinstance(result := self._query(query), ox.QueryBoolean):
            raise SourceError("The SPARQL server answered a SELECT query with yes or no")
        return list(map(tuple, result))


def _exact(terms: list[Any], places: list[int]) -> Row:
    width = len(terms) - len(places)
    for place, text in zip(places, terms[width:], strict=True):
        if Pages.may_be_rounded(terms[place]) and text is not None:
            terms[place] = ox.Literal(text.value, datatype=terms[place].datatype)
    return tuple(terms[:width])
