"""The graph, read from its named graph in a SPARQL 1.1 store."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import BinaryIO, cast

import pyoxigraph as ox

from cbsqa.errors import InputError, NotFoundError
from cbsqa.kg_builder.graph import KnowledgeGraph
from cbsqa.kg_builder.servers import StoreAddress, graph_name, server_deadline
from cbsqa.kg_builder.stored_graph import QueryResult
from cbsqa.kg_builder.vocabulary import PREFIXES
from cbsqa.sources.addresses import credentials
from cbsqa.sources.sparql_endpoint import SparqlEndpoint

PAGE = 4000
"""Stores cut results off, Virtuoso at 10,000 rows, and a list of neighbourhoods is longer."""
_DECLARATIONS = "".join(f"PREFIX {prefix}: <{iri}>\n" for prefix, iri in PREFIXES.items())
_LATERAL = re.compile(r"LATERAL \{ (OPTIONAL \{[^{}]*\}) \}")


class RemoteGraph(KnowledgeGraph):
    def __init__(
        self, address: StoreAddress, key: str, ids: Sequence[str], folder: Path, earlier: KnowledgeGraph | None
    ) -> None:
        """Asks the store nothing yet. `folder` is the builder's own copy, which no question reads."""
        self._name, self._given_ids = graph_name(key), ids
        # Readers of a public site see its errors, so they give no address.
        self._endpoint = SparqlEndpoint(
            address.query_url,
            deadline=server_deadline(writing=False),
            credentials=credentials("SPARQL"),
            name="The graph server",
        )
        super().__init__(folder, earlier)

    def export_turtle(self, output: BinaryIO) -> None:
        self._need_copy()
        super().export_turtle(output)

    def _need_copy(self) -> None:
        """Virtuoso cuts a result of triples off without saying so, so those never come from the store."""
        if not self._folder.exists():
            raise InputError(f"A replica runs only SELECT and ASK; the store has the whole graph as {self._name}")

    def _table_ids(self) -> Sequence[str]:
        return self._given_ids

    def _run(self, sparql: str) -> QueryResult:
        # On an empty store first, which refuses updates and tells the form of the query.
        if isinstance(ox.Store().query(sparql, prefixes=PREFIXES), ox.QueryTriples):
            self._need_copy()
            return super()._run(sparql)
        self._check_present()
        return self._endpoint.query(_DECLARATIONS + sparql, self._name)

    def _solutions(self, query: str) -> ox.QuerySolutions:
        standard = _DECLARATIONS + _LATERAL.sub(r"\1", query)
        return cast(ox.QuerySolutions, self._endpoint.query(standard, self._name))

    def _rows(self, query: str, **nodes: ox.NamedNode) -> list[list[str]]:
        if not (rows := super()._rows(query, **nodes)):
            self._check_present()
        return rows

    def _list(self, query: str, **nodes: ox.NamedNode) -> list[list[str]]:
        rows: list[list[str]] = []
        for start in count(0, PAGE):
            within = f"FILTER (?order >= {start} && ?order < {start + PAGE}) }} ORDER BY"
            rows += (page := self._rows(query.replace("} ORDER BY", within), **nodes))
            # Positions have no gaps, except that the measures are numbered after a few dimensions.
            if len(page) < PAGE // 2:
                break
        return rows

    def _check_present(self) -> None:
        """To a store, a graph that it lacks is just empty."""
        if not self._endpoint.query("ASK { ?s ?p ?o }", self._name):
            raise NotFoundError("The graph server does not hold this version of the index; run `cbsqa build` again")
