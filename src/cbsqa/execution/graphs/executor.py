"""Runs a graph expression on an RDF or Cypher store."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple, cast

from cbsqa.execution.graphs.sparql import compile_sparql
from cbsqa.sexpr.graphs.tree import NUMBER, Aggregate, Clause, Hop, Query, Show, Sort, walk
from cbsqa.sources.graphs.store import MAX_ROWS, Cell, GraphStore, Statement

Row = tuple[Cell, ...]


class GraphResult(NamedTuple):
    statement: Statement
    rows: list[Row]
    cut: bool = False
    """There are more than MAX_ROWS rows."""
    tied: bool = False
    """LIMIT left out a row that sorts the same as the last one."""


class GraphExecutor:
    def __init__(self, store: GraphStore) -> None:
        self.store = store

    def statement(self, query: Query) -> Statement:
        if self.store.language == "sparql":
            return compile_sparql(query)
        from cbsqa.execution.graphs.cypher import compile_cypher

        return compile_cypher(query, cast(Any, self.store).schema)

    def run(self, query: Query) -> GraphResult:
        statement = self.statement(query)
        is_sorted = any(isinstance(clause, Sort) for clause in walk(query.clauses))
        if query.limit and is_sorted and (top := self._top(query, query.offset + query.limit)):
            return GraphResult(statement, top[0], tied=top[1])
        rows = self.store.run(statement)
        # RDF tells apart what a reader cannot, such as one name in two languages.
        shown = list({repr(row): row for row in rows}.values()) if self.store.language == "sparql" else rows
        return GraphResult(statement, shown[:MAX_ROWS], cut=len(rows) > MAX_ROWS)

    def _top(self, query: Query, end: int) -> tuple[list[Row], bool] | None:
        """The rows and whether they tie, from one query that also shows the keys and reads a little further."""
        width = sum(isinstance(clause, Show) for clause in walk(query.clauses))
        clauses = tuple(_showing_keys(query.clauses, count(width + 1)))
        # A row comes once for each of its keys, so a first look can fall short.
        for limit in (4 * end + 50, MAX_ROWS):
            if not end < limit <= MAX_ROWS:
                continue
            found = self.store.run(self.statement(Query("SELECT", clauses, limit)))
            first_places: dict[str, Row] = {}
            for row in found:
                first_places.setdefault(repr(row[:width]), row)
            rows = list(first_places.values())
            if len(rows) > end or len(found) < limit:
                tied = len(rows) > end and _keys(rows[end - 1][width:]) == _keys(rows[end][width:])
                return [row[:width] for row in rows[query.offset : end]], tied
        return None


def _showing_keys(clauses: tuple[Clause, ...], columns: Iterator[int]) -> Iterator[Any]:
    for clause in clauses:
        if isinstance(clause, Hop | Aggregate):
            yield replace(clause, clauses=tuple(_showing_keys(clause.clauses, columns)))
        else:
            yield clause
        if isinstance(clause, Sort):
            yield Show(next(columns))


def _keys(cells: Row) -> list[Cell]:
    return [float(cell) if isinstance(cell, str) and re.fullmatch(NUMBER, cell) else cell for cell in cells]
