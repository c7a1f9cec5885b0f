"""A gold expression as an undirected tree, with its names tied to what the question mentions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cbsqa.errors import InputError
from cbsqa.kg_builder.graphs.facts import NODE
from cbsqa.retrieval.graphs.linking import Mention
from cbsqa.retrieval.graphs.matching import GraphMatches
from cbsqa.retrieval.graphs.reach import Links
from cbsqa.sexpr.graphs.tree import (
    Aggregate,
    Back,
    Clause,
    Entity,
    Hop,
    Is,
    Maybe,
    Not,
    Or,
    Query,
    Show,
    Sort,
    Term,
    Type,
)
from cbsqa.sources.graphs.store import VIA


class UnreachableError(InputError):
    """The decoder's menus cannot lead to the gold expression."""


class EdgeValue(NamedTuple):
    """A property of the relationship between two nodes."""

    first: "Node"
    second: "Node"
    link: int
    value: "Node"


@dataclass(eq=False)
class Node:
    around: list[tuple[int, "Node"]] = field(default_factory=list)
    anchors: list[Mention] = field(default_factory=list)
    types: list[int] = field(default_factory=list)
    tests: dict[str | None, list[Clause]] = field(default_factory=dict)
    """By the function that they apply to."""
    shows: list[tuple[int, str | None]] = field(default_factory=list)
    sorts: list[tuple[bool, str | None]] = field(default_factory=list)
    absent: list[tuple[Links, Mention | None]] = field(default_factory=list)
    parallel: list[tuple[int, "Node", bool]] = field(default_factory=list)
    """A second link to a neighbour, and whether it must be there."""
    is_edge_value: bool = False

    def join(self, link: int, other: "Node") -> None:
        self.around.append((link, other))
        other.around.append((link ^ 1, self))

    def paths(self, source: "Node | None" = None) -> Iterator[list[tuple[int, "Node"]]]:
        """The way to each node, this one first."""
        yield []
        for link, other in self.around:
            if other is not source:
                yield from ([(link, other), *rest] for rest in other.paths(self))

    def path_to(self, end: "Node") -> list[tuple[int, "Node"]]:
        return next(path for path in self.paths() if (path[-1][1] if path else self) is end)


class GoldTree:
    def __init__(self, matches: GraphMatches, query: Query) -> None:
        self._matches, self._facts, self.query = matches, matches.graph.facts, query
        self.nodes = [Node()]
        self.edge_values: list[EdgeValue] = []
        self._fill(self.nodes[0], query.clauses, None, "")

    def _link(self, hop: Hop, relationship: str = "") -> int:
        name = f"{relationship}{VIA}{hop.relation}" if hop.direction == "VIA" else hop.relation
        if (relation := self._matches.graph.reaches.relation_ids.get(name)) is None:
            raise UnreachableError(f"The graph lacks the relation {hop.relation}")
        return 2 * relation + (hop.direction == "IN")

    def _mention(self, term: Term) -> Mention | None:
        facts, is_entity = self._facts, isinstance(term, Entity)
        text = term.iri if isinstance(term, Entity) else term
        for own in self._matches.mentions:
            if (facts.kinds[own.node] == NODE) == is_entity and facts.texts.text(own.node) == text:
                return own
        if is_entity:
            raise UnreachableError("Linking does not find an entity of the expression")
        return None

    def _named(self, name: Term, link: int) -> Mention | None:
        """The entity to which the link gives this name."""
        facts = self._facts
        names_any = not facts.schema.property_graph and link // 2 in facts.schema.naming
        for own in self._matches.mentions:
            if (label := facts.first_label(own.node)) is not None and facts.kinds[own.node] == NODE:
                names_it = names_any or link // 2 in facts.label_relations[[label, own.label]]
                if names_it and facts.label_texts.text(label) == str(name):
                    return own
        return None

    def _anchors(self, clause: Clause, named_by: int | None = None) -> list[Mention]:
        """The mentions for all the terms of an IS, or none."""
        terms = clause.terms if isinstance(clause, Is) else ()
        found = [self._mention(term) if named_by is None else self._named(term, named_by) for term in terms]
        return [own for own in found if own] if all(found) else []

    def _fill(self, node: Node, clauses: Sequence[Clause], before: Node | None, relationship: str) -> None:
        for clause in clauses:
            clause = _without_choice(clause)
            match clause:
                case Type():
                    types = [n for n, own in enumerate(self._facts.schema.types) if own[0] in clause.names]
                    node.types += sorted(types, key=lambda own: -len(self._facts.schema.types[own]))[:1]
                case Hop(clauses=(Back(),)) if before:
                    node.parallel.append((self._link(clause), before, True))
                case Not(Hop(clauses=(Back(),)) as hop) if before:
                    node.parallel.append((self._link(hop), before, False))
                case Hop():
                    self._add_hop(node, clause, before, relationship)
                case Show():
                    node.shows.append((clause.column, None))
                case Sort():
                    node.sorts.append((clause.descending, None))
                case Aggregate():
                    for use in clause.clauses:
                        if isinstance(use, Show):
                            node.shows.append((use.column, clause.function))
                        elif isinstance(use, Sort):
                            node.sorts.append((use.descending, clause.function))
                        else:
                            node.tests.setdefault(clause.function, []).append(use)
                case Not(Hop() | Is()) if absent := self._absent(clause.clause, relationship):
                    node.absent.append(absent)
                case _:
                    if anchors := self._anchors(clause):
                        node.anchors += anchors
                    else:
                        node.tests.setdefault(None, []).append(clause)

    def _add_hop(self, node: Node, hop: Hop, before: Node | None, relationship: str) -> None:
        link, clauses = self._link(hop, relationship), list(hop.clauses)
        for clause in hop.clauses:
            if anchors := self._anchors(clause, link):
                node.anchors += anchors
                clauses.remove(clause)
        if hop.clauses and not clauses:
            return
        # Two hops along one link that only test or show a value are about the same value.
        is_value = not any(isinstance(own, Hop | Type | Maybe | Is) for own in clauses)
        known = [*node.around, *((own.link, own.value) for own in self.edge_values if own.second is node)]
        same = (other for own, other in known if own == link and other is not before and len(other.around) <= 1)
        child = next(same, None) if is_value else None
        if child is None:
            self.nodes.append(child := Node(is_edge_value=hop.direction == "VIA"))
            if child.is_edge_value and before:
                self.edge_values.append(EdgeValue(before, node, link, child))
            else:
                node.join(link, child)
        self._fill(child, clauses, node, hop.relation)

    def _absent(self, clause: Clause, relationship: str) -> tuple[Links, Mention | None] | None:
        """What a NOT rules out, as a route and the name at its end. None if it is more than that."""
        if not isinstance(clause, Hop):
            return ((), anchors[0]) if (anchors := self._anchors(clause)) else None
        link, parts = self._link(clause, relationship), [own for own in clause.clauses if not isinstance(own, Type)]
        if not parts:
            return (link,), None
        if anchors := self._anchors(parts[0], link):
            return (), anchors[0]
        rest = self._absent(parts[0], clause.relation) if len(parts) == 1 else None
        return rest and ((link, *rest[0]), rest[1])

    def hang_edge_values(self, root: Node) -> None:
        """The decoder reaches a relationship's property from the end that is further from its start."""
        for first, second, link, value in self.edge_values:
            end = max((first, second), key=lambda own: len(root.path_to(own)))
            end.join(link, value)


def _without_choice(clause: Clause) -> Clause:
    """Two values of one relation become one IS. Of other alternatives, the first is learned."""
    if isinstance(clause, Maybe):
        return clause.hop
    if not isinstance(clause, Or):
        return clause
    first, *others = map(_without_choice, clause.clauses)
    for other in others:
        first = _joined(first, other) or first
    return first


def _joined(left: Clause, right: Clause) -> Clause | None:
    if isinstance(left, Is) and isinstance(right, Is):
        return Is(tuple(dict.fromkeys((*left.terms, *right.terms))))
    if not (isinstance(left, Hop) and isinstance(right, Hop) and left.relation == right.relation):
        return None
    inner = _joined(left.clauses[-1], right.clauses[-1]) if left.clauses and right.clauses else None
    return inner and Hop(left.direction, left.relation, (*left.clauses[:-1], inner))
