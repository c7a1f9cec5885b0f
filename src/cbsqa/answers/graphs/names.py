"""What to call the parts of a graph in an answer."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from cbsqa.kg_builder.graphs.columns import Array
from cbsqa.kg_builder.graphs.facts import NODE, Facts
from cbsqa.kg_builder.graphs.naming import local_name, naming_rank, schema_words
from cbsqa.retrieval.graphs.matching import Subgraph
from cbsqa.retrieval.graphs.reach import common, contained
from cbsqa.sexpr.graphs.tree import Clause, Entity, Hop, Is, Type
from cbsqa.sources.graphs.store import Record


class Names:
    def __init__(self, graph: Subgraph | None) -> None:
        self._graph = graph
        self._holders_by_link: dict[int, Array] = {}

    def of_schema(self, name: str) -> str:
        row = self._graph.schema_rows.get(name) if self._graph else None
        return self._graph.facts.schema.labels[row][0] if self._graph and row is not None else schema_words(name)

    def of_types(self, clause: Type) -> list[str]:
        """Without the subclasses that the first one stands for."""
        families = self._graph.facts.schema.types if self._graph else []
        is_family = any(own[0] == clause.names[0] and set(own) == set(clause.names) for own in families)
        return list(dict.fromkeys(map(self.of_schema, clause.names[:1] if is_family else clause.names)))

    def of_node(self, node: Entity | Record) -> str:
        if isinstance(node, Record):
            ranks = {key: naming_rank(key, property_graph=True) for key in node.properties}
            named = [(rank, place, key) for place, (key, rank) in enumerate(ranks.items()) if rank is not None]
            known = self._graph.naming_by_type.get(node.label) if self._graph else None
            key = known if known in node.properties else min(named)[2] if named else None
            return str(node.properties[key]) if key else node.label
        if self._graph and (found := self._graph.finder.find(self._graph.facts, node.iri)) is not None:
            label = self._graph.facts.first_label(found)
            return (label is not None and self._graph.facts.label_texts.text(label).strip()) or node.iri
        return local_name(node.iri) or node.iri

    def is_naming(self, relation: str) -> bool:
        """Whether this is the property by which a property graph names its nodes."""
        if not (self._graph and self._graph.facts.schema.property_graph):
            return False
        return self._graph.reaches.relation_ids.get(relation) in self._graph.facts.schema.naming

    def as_name(self, clause: Clause) -> Clause:
        """A clause that picks a node by its name, as if the node were that name."""
        match clause:
            case Hop("OUT", relation, (Is() as name,)) if self.is_naming(relation):
                return name
        return clause

    def gives_values(self, relation: str) -> bool:
        if not self._graph or (number := self._graph.reaches.relation_ids.get(relation)) is None:
            return False
        facts = self._graph.facts
        return bool((facts.kinds[self._holders(facts, 2 * number + 1)] != NODE).mean() > 0.5)

    def shared_type(self, relations: Sequence[tuple[str, bool]]) -> str:
        """The rarest type that every node has which is the subject (or else the object) of all these relations."""
        if not (relations and self._graph and self._graph.facts.regular):
            return ""
        facts, ids = self._graph.facts, self._graph.reaches.relation_ids
        if any(relation not in ids for relation, _ in relations):
            return ""
        nodes = reduce(common, (self._holders(facts, 2 * ids[name] + (not subject)) for name, subject in relations))
        types = facts.node_types.row(int(nodes[0])).tolist() if len(nodes) else []
        shared = [own for own in types if contained(nodes, facts.instances.row(own)).all()]
        rarest = min(shared, key=lambda own: len(facts.instances.row(own)), default=None)
        return "" if rarest is None else self.of_schema(facts.schema.types[rarest][0])

    def _holders(self, facts: Facts, link: int) -> Array:
        if link not in self._holders_by_link:
            keys = facts.keys[facts.keys % facts.link_count == link]
            self._holders_by_link[link] = (keys // facts.link_count).astype(np.int32)
        return self._holders_by_link[link]
