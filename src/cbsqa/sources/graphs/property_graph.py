"""The nodes and relationships of a property graph, and the facts that they state."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from cbsqa.sources.graphs.schema import Node, Property, Relationship, Schema, items_of, spells_number
from cbsqa.sources.graphs.store import TYPE, VIA, Fact

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NOT_QUANTITIES = set("id ids key code phone telephone mobile fax zip zipcode postal postcode isbn ean sku".split())


class PropertyGraph(NamedTuple):
    nodes: Iterable[Node]
    relationships: Iterable[Relationship]


def facts_of(graph: PropertyGraph, schema: Schema) -> Iterator[Fact]:
    for node in graph.nodes:
        yield from (Fact(node.key, TYPE, label) for label in node.labels)
        yield from _values(node.key, "", node.properties, schema.labels.get(next(iter(node.labels), ""), {}))
    for link in graph.relationships:
        yield Fact(link.start, link.type, link.end)
        known = schema.relationships[link.type].properties if link.type in schema.relationships else {}
        for key in dict.fromkeys((link.start, link.end)):
            yield from _values(key, link.type + VIA, link.properties, known)


def _values(subject: str, prefix: str, values: Mapping[str, Any], known: Mapping[str, Property]) -> Iterator[Fact]:
    for name, value in values.items():
        for item in items_of(value):
            fact = Fact(subject, prefix + name, str(item), "text")
            if isinstance(item, bool):
                yield fact._replace(object=fact.object.lower(), kind="flag")
            elif isinstance(item, int | float) or (spells_number(fact.object) and _is_quantity(name, known.get(name))):
                yield fact._replace(kind="number")
            else:
                yield fact._replace(kind="date") if _is_date(fact.object) else fact


def _is_quantity(name: str, known: Property | None) -> bool:
    return bool(known and known.numeric) and _NOT_QUANTITIES.isdisjoint(map(str.lower, _WORD.findall(name)))


def _is_date(text: str) -> bool:
    try:
        return bool(re.match(r"\d{4}-\d\d-\d\d($|[T ])", text) and datetime.fromisoformat(text))
    except ValueError:
        return False
