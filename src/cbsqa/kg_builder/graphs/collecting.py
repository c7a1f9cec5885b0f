"""Turns a store's stream of facts into arrays, and tells the schema from the data."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from cbsqa.kg_builder.graphs.columns import Array, Lists
from cbsqa.kg_builder.graphs.facts import BLANK, KINDS, NO_RELATION, NODE, NUMBER, TEXT, Facts, Schema
from cbsqa.kg_builder.graphs.naming import (
    OTHER_NAME,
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
_DISTINCT_NAMES = 0.9
"""A property that only ends in "name" or "id" names its nodes if this share of its values differ."""
_SAMPLED_MEMBERS, _RARELY = 50, 0.1


class _Name(NamedTuple):
    text: str
    relation: int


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
        """The subjects and objects of a relation's facts between entities."""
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
            if rank < OTHER_NAME or len(np.unique(texts)) >= _DISTINCT_NAMES * len(texts):
                ranks[relation] = rank
    places = np.flatnonzero(np.isfinite(ranks)[stream.predicates] & (stream.kinds[stream.objects] != NODE))
    own = stream.predicates[places]
    places = places[np.lexsort((own, ranks[own], stream.foreign[places], stream.subjects[places]))]
    # An expression names such a node by one property; its other texts are values like any.
    return places[np.diff(stream.subjects[places], prepend=-1) != 0] if property_graph else places


def _typing(stream: _Stream, in_schema: Array) -> tuple[list[list[int]], Array, Array]:
    """Each class with the subclasses that it stands for, then pairs of a node and a class's place."""
    typed, classes = stream.pairs(TYPE)
    is_data = ~in_schema[typed]
    typed, classes = typed[is_data], classes[is_data]
    members = Lists.of_pairs(classes, typed, len(stream.texts))
    parents: dict[int, list[int]] = defaultdict(list)
    for child, parent in zip(*(column.tolist() for column in stream.pairs(_SUBCLASS)), strict=True):
        parents[child].append(parent)
    used = np.unique(classes).tolist()
    groups = {own: [own] for own in used}
    # A graph that gives its nodes their superclasses too needs no lists of subclasses.
    stated = [
        np.isin(members.row(own)[:_SAMPLED_MEMBERS], members.row(up)).any() for own in used for up in parents[own]
    ]
    if sum(stated) <= _RARELY * len(stated):
        for own in used:
            ancestors = [own]
            for ancestor in ancestors:
                ancestors += [up for up in parents[ancestor] if up not in ancestors]
            for ancestor in ancestors[1:]:
                groups.setdefault(ancestor, [ancestor]).append(own)
    # No expression can name an anonymous class, such as an OWL restriction.
    kept = [
        [own for own in group if not stream.texts[own].startswith(BLANK)]
        for head, group in groups.items()
        if not stream.texts[head].startswith((BLANK, *_META))
    ]
    kept = [group for group in kept if any(len(members.row(own)) for own in group)]
    nodes, places = members.gather(np.array([own for group in kept for own in group], np.int64))
    return kept, nodes, np.repeat(np.arange(len(kept)), list(map(len, kept)))[places]


def _labels_of(stream: _Stream, node: int, given: list[_Name], property_graph: bool) -> list[_Name]:
    """The one to show comes first."""
    text, names = stream.texts[node], given
    if stream.kinds[node] != NODE:
        names = [_Name(text, NO_RELATION)] if len(text) <= LONGEST_VALUE_LABEL else []
    elif not property_graph and not text.startswith(BLANK):
        # An IRI that spells out a label, as Wikipedia's do, is the fuller name; any other is a last resort.
        spelled = local_name(text)
        if not given or spelled.startswith(given[0].text[:4]):
            names = [_Name(spelled, NO_RELATION), *given]
    translated = [_Name(other, names[0].relation) for other in translations(names[0].text)] if names else []
    return list({name.text: name for name in (*names, *translated)}.values())


def _schema_labels(name: str, given: list[_Name], has_english: bool) -> list[str]:
    """An English label comes first; failing that, the words of the name itself."""
    labels = [without_auxiliary(own.text) for own in given if own.text.strip()]
    return list(dict.fromkeys([*(labels[:1] if has_english else ()), schema_words(name), *labels]))


def _adjacency(subjects: Array, relations: Array, objects: Array, link_count: int) -> tuple[Array, Lists]:
    """The keys and targets of `Facts`, with each fact in both directions."""
    starts, ends = np.concatenate([subjects, objects]).astype(np.int64), np.concatenate([objects, subjects])
    keys, places = np.unique(
        starts * link_count + np.concatenate([2 * relations, 2 * relations + 1]), return_inverse=True
    )
    return keys, Lists.of_pairs(places, ends, len(keys))


def _given_names(stream: _Stream, places: Array, renumbered: Array) -> Mapping[int, list[_Name]]:
    found: dict[int, list[_Name]] = defaultdict(list)
    nodes, texts, relations = stream.subjects[places], stream.objects[places], renumbered[stream.predicates[places]]
    for node, text, relation in zip(nodes.tolist(), texts.tolist(), relations.tolist(), strict=True):
        found[node].append(_Name(stream.texts[text], relation))
    return found


def collect(facts: Iterable[Fact], property_graph: bool, partial: bool = False) -> Facts:
    stream = _Stream(facts)
    in_schema = stream.in_schema()
    is_data = ~in_schema[stream.subjects] & (stream.predicates != stream.relations[TYPE])
    used = np.unique(stream.predicates[is_data])
    renumbered, link_count = np.full(len(stream.relations), NO_RELATION), 2 * len(used)
    renumbered[used] = np.arange(len(used))
    keys, targets = _adjacency(
        stream.subjects[is_data], renumbered[stream.predicates[is_data]], stream.objects[is_data], link_count
    )

    name_facts = _names(stream, property_graph)
    given = _given_names(stream, name_facts, renumbered)
    is_value = is_data & (stream.kinds[stream.objects] == TEXT)
    is_value[name_facts] = False
    labelled = np.union1d(np.flatnonzero((stream.kinds == NODE) & ~in_schema), stream.objects[is_value]).tolist()
    labels = [
        (node, name) for node in labelled for name in _labels_of(stream, node, given.get(node, []), property_graph)
    ]

    groups, typed, types = _typing(stream, in_schema)
    relations = np.array(list(stream.relations), object)[used].tolist()
    type_names = [tuple(stream.texts[own] for own in group) for group in groups]
    in_english = set(stream.subjects[name_facts[stream.foreign[name_facts] == 0]].tolist())
    described = [(name, stream.nodes.get(name, -1)) for name in (*relations, *(group[0] for group in type_names))]
    schema = Schema(
        property_graph=property_graph,
        relations=relations,
        types=type_names,
        labels=[_schema_labels(name, given.get(node, []), node in in_english) for name, node in described],
        naming=sorted(set(renumbered[stream.predicates[name_facts]].tolist()) - {NO_RELATION}),
        partial=partial,
    )
    numbers = [
        _number(text) if kind == NUMBER else math.nan for text, kind in zip(stream.texts, stream.kinds, strict=True)
    ]
    return Facts(
        schema=schema,
        texts=Lists.of_texts(stream.texts),
        kinds=stream.kinds,
        numbers=np.array(numbers),
        keys=keys,
        targets=targets,
        node_types=Lists.of_pairs(typed, types, len(stream.texts)),
        instances=Lists.of_pairs(types, typed, len(groups)),
        link_uses=np.bincount(keys % max(link_count, 1), minlength=link_count),
        label_owners=np.array([node for node, _ in labels], np.int32),
        label_texts=Lists.of_texts(name.text for _, name in labels),
        label_relations=np.array([name.relation for _, name in labels], np.int32),
    )
