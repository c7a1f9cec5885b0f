"""What to call the parts of a graph in an answer."""

from cbsqa.kg_builder.graphs.naming import local_name, naming_rank, schema_words
from cbsqa.retrieval.graphs.matching import Subgraph
from cbsqa.sexpr.graphs.tree import Entity
from cbsqa.sources.graphs.store import Record


class Names:
    def __init__(self, graph: Subgraph | None) -> None:
        self._graph = graph

    def of_schema(self, name: str) -> str:
        row = self._graph.schema_rows.get(name) if self._graph else None
        return self._graph.facts.schema.labels[row][0] if self._graph and row is not None else schema_words(name)

    def of_node(self, node: Entity | Record) -> str:
        if isinstance(node, Record):
            ranks = {key: naming_rank(key, property_graph=True) for key in node.properties}
            named = [(rank, place, key) for place, (key, rank) in enumerate(ranks.items()) if rank is not None]
            known = self._graph.naming_by_type.get(node.label) if self._graph else None
            key = known if known in node.properties else min(named)[2] if named else None
            return str(node.properties[key]) if key else node.label
        if self._graph and (found := self._graph.finder.find(self._graph.facts, node.iri)) is not None:
            label = self._graph.facts.first_label(found)
            return node.iri if label is None else self._graph.facts.label_texts.text(label)
        return local_name(node.iri)

    def is_naming(self, relation: str) -> bool:
        return bool(self._graph) and self._graph.reaches.relation_ids.get(relation) in self._graph.facts.schema.naming  # type: ignore[union-attr]
