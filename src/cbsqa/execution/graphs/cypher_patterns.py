"""The MATCH and WHERE parts of a Cypher query."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cbsqa.errors import ExpressionError
from cbsqa.execution.graphs.cypher_values import FALSE
from cbsqa.sources.graphs.cypher_text import escaped
from cbsqa.sources.graphs.schema import Dialect


@dataclass(eq=False)
class Element:
    """A node or a relationship in a pattern."""

    variable: str
    names: tuple[str, ...]
    properties: dict[str, str] = field(default_factory=dict)
    named: bool = True

    def __str__(self) -> str:
        names = ":" + "|".join(map(escaped, self.names)) if self.names else ""
        pairs = ", ".join(f"{escaped(name)}: {value}" for name, value in self.properties.items())
        return self.variable * self.named + names + (f" {{{pairs}}}" if pairs else "")


@dataclass(eq=False)
class Edge:
    start: str
    relationship: Element
    end: str


@dataclass
class _Path:
    nodes: list[str]
    edges: list[Edge]

    def reverse(self) -> None:
        self.nodes.reverse()
        self.edges.reverse()

    def take(self, edge: Edge) -> bool:
        # Within one pattern Neo4j uses no relationship twice, whereas two hops may.
        if any(own.relationship.names == edge.relationship.names for own in self.edges):
            return False
        if self.nodes[-1] not in (edge.start, edge.end):
            if self.nodes[0] not in (edge.start, edge.end):
                return False
            self.reverse()
        self.nodes.append(edge.end if self.nodes[-1] == edge.start else edge.start)
        self.edges.append(edge)
        return True

    def forward(self) -> list[bool]:
        return [edge.start == node for node, edge in zip(self.nodes, self.edges, strict=False)]


@dataclass
class Block:
    """One pattern with its conditions: the query's own, an optional one, or what NOT or a branch of OR holds."""

    dialect: Dialect
    nested: bool = False
    nodes: dict[str, Element] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    unwinds: list[str] = field(default_factory=list)
    item_conditions: list[str] = field(default_factory=list)
    nullable: bool = False
    """The conditions can give null, which NOT would leave null."""

    def require(self, condition: str) -> None:
        (self.item_conditions if self.unwinds else self.conditions).append(condition)

    def declares(self, element: Element) -> bool:
        return element in self.nodes.values() or any(edge.relationship is element for edge in self.edges)

    def match(self) -> list[str]:
        lines = [f"MATCH {path}" for path in self._paths()] + _where(self.conditions)
        return lines + self.unwinds + (["WITH *", *_where(self.item_conditions)] if self.item_conditions else [])

    def optional_match(self) -> list[str]:
        types = [edge.relationship.names for edge in self.edges]
        if self.dialect == "neo4j" and len(set(types)) < len(types):
            raise ExpressionError("On a Bolt server, an optional part cannot follow one relationship type twice")
        return [f"OPTIONAL MATCH {', '.join(self._paths())}", *_where(self.conditions)]

    def as_condition(self) -> str:
        if FALSE in self.conditions:
            return FALSE
        if paths := self._paths():
            # Ladybug takes one MATCH in a subquery, and lets a relationship repeat in it.
            pattern = (", " if self.dialect == "ladybug" else " MATCH ").join(paths)
            return " ".join(["EXISTS { MATCH", pattern, *_where(self.conditions), "}"])
        if len(self.conditions) > 1:
            return f"({' AND '.join(self.conditions)})"
        return next(iter(self.conditions), "true")

    def _paths(self) -> list[str]:
        paths: list[_Path] = []
        for edge in self.edges:
            if not any(path.take(edge) for path in paths):
                paths.append(_Path([edge.start, edge.end], [edge]))
        joined = {node for path in paths for node in path.nodes}
        paths += [_Path([node], []) for node in self.nodes if node not in joined]
        undeclared = dict(self.nodes)
        return [_written(path, undeclared) for path in paths]


def _written(path: _Path, undeclared: dict[str, Element]) -> str:
    if 2 * sum(path.forward()) < len(path.edges):
        path.reverse()
    text, *others = [f"({undeclared.pop(node, node)})" for node in path.nodes]
    for edge, forward, node in zip(path.edges, path.forward(), others, strict=True):
        text += f"-[{edge.relationship}]->{node}" if forward else f"<-[{edge.relationship}]-{node}"
    return text


def _where(conditions: Iterable[str]) -> list[str]:
    parts = list(dict.fromkeys(conditions))
    return [f"WHERE {FALSE if FALSE in parts else ' AND '.join(parts)}"] if parts else []
