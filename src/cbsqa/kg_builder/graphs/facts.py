"""A graph's facts as sorted arrays. They only make menus: every answer comes from the store itself."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from cbsqa.kg_builder.graphs.columns import Array, Lists, load_columns, save_columns

KINDS = ("node", "text", "number", "date", "flag")
NODE, TEXT, NUMBER, DATE, FLAG = range(len(KINDS))
NO_RELATION = -1
BLANK = "_:"
"""How the text of a node without an IRI starts."""

_REGULAR_RELATIONS = 300
_REGULAR_FACTS = 1_000_000


class Schema(msgspec.Struct):
    property_graph: bool
    relations: list[str]
    types: list[tuple[str, ...]]
    """Each class, followed by the subclasses whose instances the graph does not also give that class."""
    labels: list[list[str]]
    """For each relation and then each type: its label, then its other names."""
    naming: list[int]
    """The relations whose text names their subject."""
    partial: bool = False
    """Whether these are only some of the graph's facts."""


@dataclass(frozen=True, eq=False)
class Facts:
    """Entities and values are all nodes. A link is a relation in one direction: `2 * relation + is_inverse`."""

    schema: Schema
    texts: Lists
    """Per node: its IRI, or its value as text."""
    kinds: Array
    numbers: Array
    keys: Array
    """`node * link_count + link` for each link that a node has, ascending."""
    targets: Lists
    """Per key."""
    node_types: Lists
    instances: Lists
    link_uses: Array
    label_owners: Array
    """Ascending; a node's first label is the one to show."""
    label_texts: Lists
    label_relations: Array

    @cached_property
    def link_count(self) -> int:
        return 2 * len(self.schema.relations)

    @cached_property
    def regular(self) -> bool:
        """Whether the schema is small enough to offer whole paths, also ones that lead nowhere for one entity."""
        small = len(self.schema.relations) <= _REGULAR_RELATIONS and len(self.targets.items) <= 2 * _REGULAR_FACTS
        return small and not self.schema.partial

    def key_bounds(self, nodes: Array) -> tuple[Array, Array]:
        first = nodes.astype(np.int64) * self.link_count
        return np.searchsorted(self.keys, first), np.searchsorted(self.keys, first + self.link_count)

    def degrees(self, nodes: Array) -> Array:
        first, last = self.key_bounds(nodes)
        return self.targets.starts[last] - self.targets.starts[first]

    def edges(self, node: int) -> tuple[Array, Array]:
        """The link and the target of each of a node's facts."""
        first, last = (int(bound[0]) for bound in self.key_bounds(np.array([node])))
        starts = self.targets.starts[first : last + 1]
        links = np.repeat(self.keys[first:last] % self.link_count, np.diff(starts))
        return links, self.targets.items[starts[0] : starts[-1]]

    def follow(self, nodes: Array, link: int) -> Array:
        wanted = nodes.astype(np.int64) * self.link_count + link
        places = np.searchsorted(self.keys, wanted).clip(max=len(self.keys) - 1)
        places = places[self.keys[places] == wanted]
        return self.targets.row(places[0]) if len(places) == 1 else np.unique(self.targets.gather(places)[0])

    def has_iri(self, node: int) -> bool:
        is_rdf_entity = self.kinds[node] == NODE and not self.schema.property_graph
        return is_rdf_entity and not self.texts.text(node).startswith(BLANK)

    def first_label(self, node: int) -> int | None:
        place = int(np.searchsorted(self.label_owners, np.int32(node)))
        return place if place < len(self.label_owners) and self.label_owners[place] == node else None

    def save(self, folder: Path) -> None:
        save_columns(folder, {field.name: getattr(self, field.name) for field in fields(self)[1:]})
        (folder / "schema.json").write_bytes(msgspec.json.encode(self.schema))

    @classmethod
    def load(cls, folder: Path) -> "Facts":
        schema = msgspec.json.decode((folder / "schema.json").read_bytes(), type=Schema)
        return cls(schema, *load_columns(folder, [field.name for field in fields(cls)[1:]]))
