"""The graph, read from its named graph in a SPARQL 1.1 store."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import BinaryIO, cast

import pyoxigraph as ox

from cbsqa.errors import InputError, NotFoundError
from cbsqa.kg_builder.graph import KnowledgeGraph, QueryResult
from cbsqa.kg_builder.servers import StoreAddress, credentials, graph_name, server_deadline
from cbsqa.kg_builder.vocabulary import PREFIXES
from cbsqa.sources.sparql_endpoint import SparqlEndpoint

PAGE = 4000
"""Stores cut results off, Virtuoso at 10,000 rows, and a list of neighbourhoods is longer."""
_DECLARATIONS = "".join(f"PREFIX {prefix}: <{iri}>\n" for prefix, iri in PREFIXES.items())
_LATERAL = re.compile(r"LATERAL \{ (OPTIONAL \{[^{}]*\}) \}")


class RemoteGraph(KnowledgeGraph):
    def __init__(
        self, address: StoreAddress, key: str, ids: Sequence[str], folder: Path, earlier: KnowledgeGraph | None
    ) -> None:
        """Asks the store nothing yet. `folder` is the builder's own copy, which only an export reads."""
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
        if not self._folder.exists():
            raise InputError(f"A replica has no graph to export; the store has it as the graph {self._name}")
        super().export_turtle(output)

    def _table_ids(self) -> Sequence[str]:
        return self._given_ids

    def _run(self, sparql: str) -> QueryResult:
        # On an empty store first, which refuses updates and tells the form of the query.
        form = ox.Store().query(sparql, prefixes=PREFIXES)
        self._check_present()
        if not isinstance(form, ox.QueryTriples):
            return self._endpoint.query(_DECLARATIONS + sparql, self._name)
        found = ox.Store()
        found.extend(ox.Quad(*triple) for triple in self._endpoint.construct(_DECLARATIONS + sparql, self._name))
        return found.query("CONSTRUCT WHERE { ?s ?p ?o }")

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
