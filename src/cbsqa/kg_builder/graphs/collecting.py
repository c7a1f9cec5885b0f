"""Turns a store's stream of facts into arrays, and tells the schema from the data."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from cbsqa.kg_builder.graphs.columns import Array, Lists
from cbsqa.kg_builder.graphs.facts import KINDS, NO_RELATION, NODE, NUMBER, TEXT, Facts, Schema
from cbsqa.kg_builder.graphs.naming import (
    IDENTIFIER,
    local_name,
    naming_rank,
    schema_words,
    translations,
    without_auxiliary,
)
from cbsqa.sexpr.graphs.tree import PREFIXES
from cbsqa.sources.graphs.store import TYPE, Fact
from cbsqa.text import GRAPH_LANGUAGES

LONGEST_TEXT = 300
LONGEST_VALUE_LABEL = 80
_KIND_IDS = {kind: number for number, kind in enumerate(KINDS)}
_SUBCLASS = PREFIXES["rdfs"] + "subClassOf"
_META = ("http://www.w3.org/2002/07/owl#", PREFIXES["rdfs"], PREFIXES["rdf"])
_ANYTHING = ("Thing", "NamedIndividual", "Resource")


class _Stream:
    """The facts with a number for each node and relation."""

    def __init__(self, facts: Iterable[Fact]) -> None:
        self.nodes: dict[str | tuple[str, str], int] = {}
        self.relations: dict[str, int] = {TYPE: 0, _SUBCLASS: 1}
        nodes, relations, columns = self.nodes, self.relations, array("i")
        for subject, relation, text, kind, language in facts:
            if language[:2] in GRAPH_LANGUAGES or not language:
                columns.append(nodes.setdefault(subject, len(nodes)))
                columns.append(relations.setdefault(relation, len(relations)))
                columns.append(nodes.setdefault(text if kind == "node" else (kind, text[:LONGEST_TEXT]), len(nodes)))
                columns.append(language[:2] not in ("", "en"))
        self.subjects, self.predicates, self.objects, self.foreign = np.array(columns, np.int32).reshape(-1, 4).T
        self.texts = [key if isinstance(key, str) else key[1] for key in nodes]
        self.kinds = np.array([NODE if isinstance(key, str) else _KIND_IDS[key[0]] for key in nodes], np.uint8)

    def pairs(self, relation: str) -> tuple[Array, Array]:
        chosen = (self.predicates == self.relations[relation]) & (self.kinds[self.objects] == NODE)
        return self.subjects[chosen], self.objects[chosen]

    def in_schema(self) -> Array:
        """Per node: whether it is a class or a property rather than something that the graph is about."""
        found = np.zeros(len(self.texts), bool)
        typed, classes = self.pairs(TYPE)
        meta = [own for own in np.unique(classes) if self.texts[own].startswith(_META)]
        meta = [own for own in meta if not self.texts[own].endswith(_ANYTHING)]
        found[np.concatenate([classes, *self.pairs(_SUBCLASS), typed[np.isin(classes, meta)]])] = True
        found[[self.nodes[name] for name in self.relations if name in self.nodes]] = True
        # A stray fact may use an entity as a class. It stays an entity if the data also refers to it otherwise.
        found[self.objects[~found[self.subjects] & (self.predicates != self.relations[TYPE])]] = False
        return found


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _names(stream: _Stream, property_graph: bool) -> Array:
    """The places of the facts that name their subject, by subject and with its best name first."""
    ranks = np.full(len(stream.relations), np.inf)
    for name, relation in stream.relations.items():
        if (rank := naming_rank(name, property_graph)) is not None:
            texts = stream.objects[stream.predicates == relation]
            if rank < IDENTIFIER - 1 or len(np.unique(texts)) >= 0.9 * len(texts):
                ranks[relation] = rank
    places = np.flatnonzero(np.isfinite(ranks)[stream.predicates] & (stream.kinds[stream.objects] != NODE))
    own = stream.predicates[places]
    places = places[np.lexsort((own, ranks[own], stream.foreign[places], stream.subjects[places]))]
    # An expression names such a node by one property; its other texts are values like any.
    return places[np.diff(stream.subjects[places], prepend=-1) != 0] if property_graph else places


def _typing(stream: _Stream, in_schema: Array) -> tuple[list[list[int]], Array, Array]:
    """Each class with the subclasses that it stands for, then pairs of a node and a class's place."""
    typed, classes = (column[~in_schema[stream.pairs(TYPE)[0]]] for column in stream.pairs(TYPE))
    members = Lists.of_pairs(classes, typed, len(stream.texts))
    parents: dict[int, list[int]] = defaultdict(list)
    for child, parent in zip(*(column.tolist() for column in stream.pairs(_SUBCLASS)), strict=True):
        parents[child].append(parent)
    used = np.unique(classes).tolist()
    groups = {own: [own] for own in used}
    stated = [np.isin(members.row(own)[:50], members.row(up)).any() for own in used for up in parents[own]]
    if sum(stated) <= 0.1 * len(stated):
        for own in used:
            ancestors = [own]
            for ancestor in ancestors:
                ancestors += [up for up in parents[ancestor] if up not in ancestors]
            for ancestor in ancestors[1:]:
                groups.setdefault(ancestor, [ancestor]).append(own)
    kept = [group for own, group in groups.items() if not stream.texts[own].startswith(_META)]
    nodes, places = members.gather(np.array([own for group in kept for own in group], np.int64))
    return kept, nodes, np.repeat(np.arange(len(kept)), list(map(len, kept)))[places]


def _node_labels(
    stream: _Stream, named: dict[int, list[tuple[str, int]]], entities: Array, values: Array, property_graph: bool
) -> list[tuple[int, str, int]]:
    labels = []
    for node in np.union1d(entities, values).tolist():
        own, text = list(named.get(node, ())), stream.texts[node]
        if stream.kinds[node] != NODE:
            own = [(text, NO_RELATION)] if len(text) <= LONGEST_VALUE_LABEL else []
        elif not property_graph and not text.startswith("_:"):
            # An IRI that spells out a label, as Wikipedia's do, is the fuller name; any other is a last resort.
            spelled = local_name(text)
            if not own or spelled.startswith(own[0][0][:4]):
                own.insert(0, (spelled, NO_RELATION))
        own += [(other, own[0][1]) for other in translations(own[0][0])] if own else []
        labels += [(node, label, relation) for label, relation in dict(own).items()]
    return labels


def collect(facts: Iterable[Fact], property_graph: bool, partial: bool = False) -> Facts:
    stream = _Stream(facts)
    size, in_schema = len(stream.texts), stream.in_schema()
    is_data = ~in_schema[stream.subjects] & (stream.predicates != stream.relations[TYPE])
    used = np.unique(stream.predicates[is_data])
    renumbered = np.full(len(stream.relations), NO_RELATION)
    renumbered[used] = np.arange(len(used))

    names = _names(stream, property_graph)
    named: dict[int, list[tuple[str, int]]] = defaultdict(list)
    columns = stream.subjects[names], stream.objects[names], renumbered[stream.predicates[names]]
    for node, text, relation in zip(*(column.tolist() for column in columns), strict=True):
        named[node].append((stream.texts[text], relation))
    in_english = set(stream.subjects[names[stream.foreign[names] == 0]].tolist())

    def schema_labels(name: str) -> list[str]:
        node = stream.nodes.get(name, -1)
        given = [without_auxiliary(label) for label, _ in named.get(node, ()) if label.strip()]
        return list(dict.fromkeys([*given[: node in in_english], schema_words(name), *given]))

    groups, typed, types = _typing(stream, in_schema)
    relations = np.array(list(stream.relations), object)[used].tolist()
    type_names = [tuple(stream.texts[own] for own in group) for group in groups]
    schema = Schema(
        property_graph,
        relations,
        type_names,
        [schema_labels(name) for name in (*relations, *(group[0] for group in type_names))],
        sorted(set(columns[2].tolist()) - {NO_RELATION}),
        partial,
    )

    subjects, objects = stream.subjects[is_data].astype(np.int64), stream.objects[is_data].astype(np.int64)
    links, link_count = 2 * renumbered[stream.predicates[is_data]], 2 * len(used)
    keys, places = np.unique(
        np.concatenate([subjects * link_count + links, objects * link_count + links + 1]), return_inverse=True
    )
    is_data[names] = False
    values = stream.objects[is_data & (stream.kinds[stream.objects] == TEXT)]
    labels = _node_labels(stream, named, np.flatnonzero((stream.kinds == NODE) & ~in_schema), values, property_graph)
    return Facts(
        schema,
        Lists.of_texts(stream.texts),
        stream.kinds,
        np.array([_number(t) if k == NUMBER else math.nan for t, k in zip(stream.texts, stream.kinds, strict=True)]),
        keys,
        Lists.of_pairs(places, np.concatenate([objects, subjects]), len(keys)),
        Lists.of_pairs(typed, types, size),
        Lists.of_pairs(types, typed, len(groups)),
        np.bincount(keys % max(link_count, 1), minlength=link_count),
        np.array([node for node, _, _ in labels], np.int32),
        Lists.of_texts(label for _, label, _ in labels),
        np.array([relation for _, _, relation in labels], np.int32),
    )
