"""Makes a new graph from a stored one by replacing a few tables. The result is what a fresh build would write."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import cast

import pyoxigraph as ox

from cbsqa.kg_builder.stored_graph import writing_store
from cbsqa.kg_builder.thesaurus import Concept
from cbsqa.kg_builder.triples import GraphWriter
from cbsqa.kg_builder.vocabulary import QB, SKOS, resource
from cbsqa.sources.tables import Table

_TO_OWN_PART = {QB.structure, QB.component, QB.measure, QB.dimension}
_TO_SHARED_PART = {QB.codeList, SKOS.broader}


def _description(store: ox.Store, node: ox.NamedNode) -> Iterator[ox.Quad]:
    """All about a node and the parts that are only its own."""
    for quad in store.quads_for_pattern(node, None, None, ox.DefaultGraph()):
        yield quad
        if quad.predicate in _TO_OWN_PART:
            yield from _description(store, cast(ox.NamedNode, quad.object))


def _remove(store: ox.Store, quads: set[ox.Quad]) -> None:
    """Also removes the code lists and groups that nothing else uses."""
    for quad in quads:
        store.remove(quad)
    for link, part in {(quad.predicate, quad.object) for quad in quads if quad.predicate in _TO_SHARED_PART}:
        _remove_if_unused(store, link, cast(ox.NamedNode, part))


def _remove_if_unused(store: ox.Store, link: ox.NamedNode, part: ox.NamedNode) -> None:
    if any(store.quads_for_pattern(None, link, part, ox.DefaultGraph())):
        return
    # In SPARQL, since a code list can have 100,000 triples.
    members = f"?member {SKOS.inScheme} {part} LATERAL"
    in_groups = store.query(f"SELECT DISTINCT ?group {{ {members} {{ ?member {SKOS.broader} ?group }} }}")
    groups = [row[0] for row in cast(ox.QuerySolutions, in_groups)]
    store.update(f"DELETE {{ ?member ?p ?o }} WHERE {{ {members} {{ ?member ?p ?o }} }}")
    _remove(store, set(_description(store, part)))
    for group in groups:
        _remove_if_unused(store, SKOS.broader, group)


def patch_graph(
    source: Path, target: Path, tables: Sequence[Table], dropped: Iterable[str], concepts: Sequence[Concept]
) -> None:
    """`concepts` are those that `source` was written with. The two stores share their unchanged files."""
    ox.Store.read_only(str(source)).backup(target)
    with writing_store(target) as store:
        writer = GraphWriter(concepts, lambda node: any(store.quads_for_pattern(node, None, None, ox.DefaultGraph())))
        names = [*dropped, *(table.info.id for table in tables)]
        old = {quad for name in names for quad in _description(store, resource("table", name))}
        new = {quad for table in tables for quad in writer.table(table)}
        store.extend(new - old)
        _remove(store, old - new)
