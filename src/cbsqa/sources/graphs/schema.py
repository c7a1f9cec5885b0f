"""What a property graph holds: its labels, relationship types and properties."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from cbsqa.sexpr.graphs.tree import NUMBER

Dialect = Literal["ladybug", "neo4j"]
Kind = Literal["text", "integer", "float", "flag", "other"]

NODE_KEY = "_key"
"""The embedded store's own property that numbers the nodes."""

_PLACEHOLDERS = ("", "NULL", "null", "N/A")
_KINDS: dict[type, Kind] = {str: "text", int: "integer", float: "float", bool: "flag"}
_CONVERSIONS: dict[Kind, Callable[[Any], Any]] = {
    "text": lambda value: str(value).lower() if isinstance(value, bool) else str(value),
    "integer": int,
    "float": float,
    "flag": bool,
}


class Node(NamedTuple):
    key: str
    labels: tuple[str, ...]
    properties: Mapping[str, Any]


class Relationship(NamedTuple):
    start: str
    type: str
    end: str
    properties: Mapping[str, Any]


@dataclass(frozen=True)
class Property:
    kind: Kind
    """Of the value, or of a list's items. `other` is a mixture or a server's own type, and is read as text."""
    is_list: bool = False
    spelled: Literal["all", "filled", "some", "none"] = "some"
    """Which texts spell a number. `filled` is all but placeholders such as "NULL"."""
    always: bool = False
    """Every node or relationship of its kind has a value."""
    unique: bool = False

    @property
    def numeric(self) -> bool:
        return self.kind in ("integer", "float") or (self.kind == "text" and self.spelled in ("all", "filled"))

    def stored(self, value: Any) -> list[Any]:
        """The items of `value` in this property's type."""
        return list(map(_CONVERSIONS[self.kind], items_of(value)))


@dataclass(frozen=True)
class RelationshipType:
    ends: tuple[tuple[str, str], ...]
    """The labels of start and end."""
    properties: dict[str, Property]
    one_per_start: bool = False
    one_per_end: bool = False
    one_per_pair: bool = False


@dataclass(frozen=True)
class Schema:
    dialect: Dialect
    labels: dict[str, dict[str, Property]]
    """Nodes without a label come under the empty name."""
    relationships: dict[str, RelationshipType]


def items_of(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def spells_number(text: str) -> bool:
    return bool(re.fullmatch(NUMBER, text))


def common_kind(kinds: Collection[Kind]) -> Kind:
    if set(kinds) == {"integer", "float"}:
        return "float"
    return next(iter(kinds)) if len(set(kinds)) == 1 else "other"


def schema_of(nodes: Iterable[Node], relationships: Iterable[Relationship], dialect: Dialect) -> Schema:
    # What is complete or unique today stays so only in the embedded store, which nobody writes to.
    fixed = dialect == "ladybug"
    labels_of: dict[str, tuple[str, ...]] = {}
    by_label: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
    by_type: dict[str, list[Relationship]] = defaultdict(list)
    for node in nodes:
        labels_of[node.key] = node.labels or ("",)
        for label in labels_of[node.key]:
            by_label[label].append(node.properties)
    for link in relationships:
        by_type[link.type].append(link)

    def described(links: list[Relationship]) -> RelationshipType:
        pairs = [(link.start, link.end) for link in links]
        ends = ((a, b) for start, end in pairs for a in labels_of.get(start, ()) for b in labels_of.get(end, ()))
        return RelationshipType(
            tuple(dict.fromkeys(ends)),
            _properties([link.properties for link in links], fixed),
            one_per_start=fixed and len({start for start, _ in pairs}) == len(pairs),
            one_per_end=fixed and len({end for _, end in pairs}) == len(pairs),
            one_per_pair=fixed and len(set(pairs)) == len(pairs),
        )

    return Schema(
        dialect,
        {label: _properties(holders, fixed) for label, holders in by_label.items()},
        {name: described(links) for name, links in by_type.items()},
    )


def _properties(holders: list[Mapping[str, Any]], fixed: bool) -> dict[str, Property]:
    columns = defaultdict(list)
    for holder in holders:
        for name, value in holder.items():
            if value is not None:
                columns[name].append(value)
    return {name: _property(values, len(holders), fixed) for name, values in columns.items()}


def _property(values: list[Any], holders: int, fixed: bool) -> Property:
    items = [item for value in values for item in items_of(value)]
    kind = common_kind({_KINDS.get(type(item), "other") for item in items} or {"text"})
    lists = {isinstance(value, list) for value in values}
    if fixed and kind == "other":
        kind = "text"  # An embedded column has one type, so loading turns a mixture into text, or into lists.
    elif not fixed and len(lists) > 1:
        return Property("other")
    texts = set(map(_CONVERSIONS["text"], items))
    words = {text for text in texts if not spells_number(text)}
    return Property(
        kind,
        is_list=True in lists,
        spelled="none" if words == texts else "some" if words - {*_PLACEHOLDERS} else "filled" if words else "all",
        always=fixed and sum(bool(items_of(value)) for value in values) == holders,
        unique=fixed and lists == {False} and len(values) == len(texts) == len(set(items)),
    )
