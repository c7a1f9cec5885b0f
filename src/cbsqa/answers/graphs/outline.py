"""A graph expression as nodes that can be walked in any direction, since a sentence starts at what is shown."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cbsqa.answers.graphs.names import Names
from cbsqa.sexpr.graphs.tree import Aggregate, Clause, Function, Hop, Is, Maybe, Show, Sort, Type


class Mark(NamedTuple):
    use: Clause
    function: Function | None
    node: "Node"


class Node:
    def __init__(self, clauses: Sequence[Clause], names: Names, edge: "Edge | None" = None) -> None:
        self.arrival = edge
        self.edges = [edge] if edge and not edge.is_via else []
        self.name: Is | None = None
        self.types: list[Type] = []
        self.tests: list[Clause] = []
        self.marks: list[Mark] = []
        """Its own and those of the nodes after it, in written order."""
        for clause in clauses:
            self._add(names.as_name(clause) if self.name is None else clause, names)

    def _add(self, clause: Clause, names: Names) -> None:
        match clause:
            case Hop() | Maybe():
                edge = Edge(self, clause, names)
                (self.arrival.properties if self.arrival and edge.is_via else self.edges).append(edge)
                self.marks += edge.end.marks
            case Show() | Sort():
                self.marks.append(Mark(clause, None, self))
            case Aggregate():
                self.marks += [Mark(use, clause.function, self) for use in clause.clauses]
            case Type():
                self.types.append(clause)
            case Is() if self.name is None:
                self.name = clause
            case _:
                self.tests.append(clause)

    @property
    def is_marked(self) -> bool:
        return any(mark.node is self for mark in self.marks)

    @property
    def is_restricted(self) -> bool:
        return bool(self.name or self.tests)

    @property
    def owning(self) -> "Edge | None":
        """The relation of which this is just the object, as a value is."""
        edge = self.arrival
        return edge if edge and edge.object is self and not self.types and self.edges in ([], [edge]) else None


class Edge:
    def __init__(self, start: Node, clause: Hop | Maybe, names: Names) -> None:
        hop = clause.hop if isinstance(clause, Maybe) else clause
        self.start, self.relation, self.is_via = start, hop.relation, hop.direction == "VIA"
        self.optional: bool = isinstance(clause, Maybe) or bool(start.arrival and start.arrival.optional)
        self.properties: list[Edge] = []
        self.end = Node(hop.clauses, names, self)
        self.subject, self.object = (self.end, start) if hop.direction == "IN" else (start, self.end)

    def other(self, node: Node) -> Node:
        return self.end if node is self.start else self.start

    def beyond(self, node: Node) -> Iterator[Node]:
        """Everything that this leads to from `node`."""
        yield from (own.end for own in self.properties)
        yield (other := self.other(node))
        for edge in other.edges:
            if edge is not self:
                yield from edge.beyond(other)
