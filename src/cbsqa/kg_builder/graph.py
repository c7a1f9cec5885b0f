"""The graph of StatLine: SPARQL expansion of a table into its legal measures and members."""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import cast

import pyoxigraph as ox

from cbsqa.errors import ExpressionError
from cbsqa.kg_builder.code_lists import CodeLists
from cbsqa.kg_builder.stored_graph import StoredGraph, damaged_graph, writing_store
from cbsqa.kg_builder.thesaurus import Concept, Phrase
from cbsqa.kg_builder.triples import GraphWriter
from cbsqa.kg_builder.vocabulary import PREFIXES, SKOS, path_titles, resource
from cbsqa.sources.tables import Dimension, DimensionKind, Measure, Member, Table, TableInfo
from cbsqa.text import Language

CACHED_TABLES = 1024

# LATERAL makes the store look up each node's own triples instead of scanning a predicate.
_DETAILS = """
    ?node dct:identifier ?code ; dct:title ?title .
    LATERAL { OPTIONAL { ?node dct:description ?description } }
    LATERAL { OPTIONAL { ?node skos:broader ?group . ?group cbsqa:path ?path } }
"""
_TABLE_IDS = "SELECT ?id { ?table a qb:DataSet ; dct:identifier ?id }"
_INFO = """SELECT ?title ?language ?modified ?status ?description {
    %(table)s dct:title ?title ; dct:language ?language ; dct:modified ?modified ; cbsqa:status ?status .
    OPTIONAL { %(table)s dct:description ?description } }"""
_MEASURES = f"""SELECT ?code ?title ?description ?path ?unit {{
    %(structure)s qb:component ?component . ?component qb:measure ?node ; qb:order ?order . {_DETAILS}
    LATERAL {{ OPTIONAL {{ ?node cbsqa:unit ?unit }} }} }} ORDER BY ?order"""
_DIMENSIONS = """SELECT ?code ?title ?kind ?codes {
    %(structure)s qb:component ?component . ?component qb:dimension ?node ; qb:order ?order .
    ?node dct:identifier ?code ; dct:title ?title ; cbsqa:kind ?kind ; qb:codeList ?codes } ORDER BY ?order"""
_MEMBERS = f"""SELECT ?code ?title ?description ?path ?status {{
    ?node skos:inScheme %(codes)s ; cbsqa:position ?order . {_DETAILS}
    LATERAL {{ OPTIONAL {{ ?node cbsqa:status ?status }} }} }} ORDER BY ?order"""
_CONCEPT_LABELS = """SELECT ?node ?property ?text (LANG(?text) AS ?language) {
    VALUES ?property { skos:prefLabel skos:altLabel } ?node ?property ?text .
    FILTER STRSTARTS(STR(?node), "urn:cbsqa:concept:") } ORDER BY ?node ?text"""

csv.field_size_limit(2**31 - 1)  # A description can exceed the default.


def write_graph(folder: Path, tables: Iterable[Table], concepts: Sequence[Concept]) -> None:
    with writing_store(folder) as store:
        store.bulk_extend(GraphWriter(concepts).quads(tables))
        store.optimize()


class KnowledgeGraph(StoredGraph):
    def __init__(
        self, folder: Path, earlier: "KnowledgeGraph | None" = None, code_lists: CodeLists | None = None
    ) -> None:
        """The dimensions that `earlier` has read stay cached: a code list is named after its content."""
        super().__init__(folder, PREFIXES)
        self._code_lists = code_lists
        self._ids = {name.lower(): name for name in self._table_ids()}
        self._expand = lru_cache(CACHED_TABLES)(self._read_table)
        self._slot: Callable[..., list[Dimension]] = (
            earlier._slot if earlier else lru_cache(CACHED_TABLES)(lambda *_: [])
        )

    @property
    def table_ids(self) -> list[str]:
        return sorted(self._ids.values())

    def table(self, identifier: str) -> Table:
        if identifier.lower() not in self._ids:
            raise ExpressionError(f"Unknown table {identifier[:40]!r}: it is not in this index")
        return self._expand(self._ids[identifier.lower()])

    def concepts(self) -> list[Concept]:
        """The thesaurus entries that the graph was written with."""
        found: dict[str, tuple[list[Phrase], list[Phrase]]] = defaultdict(lambda: ([], []))
        for node, predicate, text, language in self._rows(_CONCEPT_LABELS):
            found[node][predicate == SKOS.altLabel.value].append(Phrase(text, cast(Language, language)))
        return [Concept(tuple(preferred), tuple(others)) for preferred, others in found.values()]

    def _table_ids(self) -> Sequence[str]:
        return [row[0] for row in self._rows(_TABLE_IDS)]

    def _solutions(self, query: str) -> ox.QuerySolutions:
        return cast(ox.QuerySolutions, self._run(query))

    def _list(self, query: str, **nodes: ox.NamedNode) -> list[list[str]]:
        """The rows of a query that is ordered by ?order, and may have very many."""
        return self._rows(query, **nodes)

    def _rows(self, query: str, **nodes: ox.NamedNode) -> list[list[str]]:
        try:
            solutions = self._solutions(query % nodes)
            # Through CSV, since building a Python object per term takes longer than the query.
            text = (solutions.serialize(format=ox.QueryResultsFormat.CSV) or b"").decode()
        except (OSError, RuntimeError) as error:
            raise damaged_graph(error) from error
        return list(csv.reader(io.StringIO(text)))[1:]

    def _read_table(self, identifier: str) -> Table:
        nodes = {"table": resource("table", identifier), "structure": resource("structure", identifier)}
        title, language, modified, status, description = self._rows(_INFO, **nodes)[0]
        measures = self._list(_MEASURES, **nodes)
        return Table(
            TableInfo(identifier, title, cast(Language, language), modified, status == "discontinued", description),
            tuple(Measure(c, t, d, path_titles(path), unit) for c, t, d, path, unit in measures),
            tuple(self._dimension(*row) for row in self._rows(_DIMENSIONS, **nodes)),
        )

    def _dimension(self, *row: str) -> Dimension:
        if not (slot := self._slot(*row)):
            slot.append(self._read_dimension(*row))
        return slot[0]

    def _read_dimension(self, code: str, title: str, kind: str, codes: str) -> Dimension:
        members = self._code_lists.members(codes, self._read_members) if self._code_lists else self._read_members(codes)
        return Dimension(code, title, cast(DimensionKind, kind), members)

    def _read_members(self, codes: str) -> tuple[Member, ...]:
        rows = self._list(_MEMBERS, codes=ox.NamedNode(codes))
        return tuple(Member(c, t, d, path_titles(path), status) for c, t, d, path, status in rows)
