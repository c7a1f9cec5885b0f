"""Keeps versions of the graph in a SPARQL 1.1 store, each as a named graph."""

from collections.abc import Iterable
from itertools import islice
from typing import cast

import pyoxigraph as ox

from cbsqa.errors import SourceError
from cbsqa.kg_builder.servers import StoreAddress, graph_name, server_deadline
from cbsqa.kg_builder.vocabulary import CBSQA, resource
from cbsqa.progress import Progress
from cbsqa.sources.addresses import credentials
from cbsqa.sources.sparql_endpoint import SparqlEndpoint

# Stores limit the length of an update far more tightly than that of an upload.
_TRIPLES_PER_UPDATE = 500
_TRIPLES_PER_UPLOAD = 50_000


class GraphStore:
    """Only ever writes to one register graph, and to the graphs that it has listed there."""

    def __init__(self, address: StoreAddress, owner: str) -> None:
        def endpoint(url: str) -> SparqlEndpoint:
            return SparqlEndpoint(url, deadline=server_deadline(writing=True), credentials=credentials("SPARQL"))

        self._queries, self._updates = endpoint(address.query_url), endpoint(address.update_url or address.query_url)
        self._uploads = endpoint(address.graph_store_url) if address.graph_store_url else None
        self._register = resource("versions", owner)

    def register(self, key: str) -> None:
        """Comes before loading, so that the next build finds what a killed one left."""
        self._updates.update(f"INSERT DATA {{ {self._entry(key)} }}")
        if key not in self.versions():
            raise SourceError(f"{self._queries.url} does not show what was written to {self._updates.url}")

    def load(self, key: str, triples: Iterable[ox.Triple], count: int, progress: Progress) -> None:
        graph, remaining = ox.NamedNode(graph_name(key)), iter(triples)
        size = _TRIPLES_PER_UPLOAD if self._uploads else _TRIPLES_PER_UPDATE
        starts = range(0, count, size)
        for _ in progress(starts, len(starts), "Loading the graph store"):
            lines = ox.serialize(islice(remaining, size), format=ox.RdfFormat.N_TRIPLES) or b""
            if self._uploads:
                self._uploads.add_to_graph(graph.value, lines)
            else:
                self._updates.update(f"INSERT DATA {{ GRAPH {graph} {{\n{lines.decode()}}} }}")
        [stored] = self._values(f"SELECT (COUNT(*) AS ?count) {{ GRAPH {graph} {{ ?s ?p ?o }} }}")
        if int(stored) != count:
            raise SourceError(f"The SPARQL server at {self._queries.url} holds {stored} of the {count} triples sent")

    def versions(self) -> list[str]:
        return self._values(f"SELECT ?key {{ GRAPH {self._register} {{ {self._register} {CBSQA.version} ?key }} }}")

    def drop(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._updates.update(f"DROP SILENT GRAPH {ox.NamedNode(graph_name(key))}")
            self._updates.update(f"DELETE DATA {{ {self._entry(key)} }}")

    def _entry(self, key: str) -> str:
        return f"GRAPH {self._register} {{ {self._register} {CBSQA.version} {ox.Literal(key)} }}"

    def _values(self, query: str) -> list[str]:
        return [row[0].value for row in cast(ox.QuerySolutions, self._queries.query(query))]
