"""What the pipeline needs from an RDF or Cypher store."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, Protocol

from cbsqa.sexpr.graphs.tree import PREFIXES, Entity, Scalar

TYPE = PREFIXES["rdf"] + "type"
"""In a property graph, too, a node's label is a fact with this relation."""
VIA = "\x1f"
"""A relationship's property is a fact about both of its nodes, with the relation `type + VIA + property`."""

QUERY_DEADLINE = 10.0
MAX_ROWS = 10_000


class Fact(NamedTuple):
    subject: str
    relation: str
    object: str
    kind: Literal["node", "text", "number", "date", "flag"] = "node"
    """A date is written as in ISO 8601, a flag as true or false."""
    language: str = ""


class Record(NamedTuple):
    """A node of a property graph."""

    label: str
    properties: Mapping[str, Any]


Cell = Entity | Record | Scalar | list[Scalar] | None
"""A date is text, as in ISO 8601."""


class Statement(NamedTuple):
    text: str
    parameters: Mapping[str, Any] = {}


class GraphStore(Protocol):
    """Read-only, with a time limit on each statement. One store can serve several threads."""

    @property
    def language(self) -> Literal["sparql", "cypher"]: ...

    def facts(self) -> Iterator[Fact]:
        """The whole graph."""

    def run(self, statement: Statement) -> list[tuple[Cell, ...]]:
        """At most MAX_ROWS + 1 rows, so that a cut shows. A yes or no is one row with one flag."""
