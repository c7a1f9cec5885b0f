"""Finds a graph's entities for keywords, by conditional spread activation."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cbsqa.kg_builder.graphs.columns import Array, ranges
from cbsqa.kg_builder.graphs.facts import NODE
from cbsqa.retrieval.activation import Fields, activations
from cbsqa.retrieval.field_rarity import coverage, mean_rarity, summed_rarity
from cbsqa.retrieval.graphs.label_index import main_words
from cbsqa.retrieval.graphs.linking import spellings
from cbsqa.retrieval.graphs.matching import Subgraph, read_words
from cbsqa.retrieval.graphs.words import label_words, term_of

OWN, TYPE, NEIGHBOUR = range(3)
CANDIDATES = 1000
MOST_PER_SOURCE = 200_000
MOST_SPREAD = 500_000
"""How many entities one type or neighbour activates, and how many all types or all neighbours do together."""


class Weights(NamedTuple):
    """The defaults are those that benchmarks/entity_search.py chooses on the training folds."""

    own: float = 2
    type: float = 3
    neighbour: float = 1
    rarity: float = 2
    """The power of the mean rarity of a field's matching words, by which its weight is multiplied."""
    degree: float = 0.01
    """The power of an entity's number of facts, by which its activation is multiplied."""
    hub: float = 0.25
    """The power of that number by which its neighbours' weight is divided, as a hub has a neighbour for any word."""
    coverage: float = 3
    """The power of the share of the query's words, by rarity, that it has anywhere."""


class Hit(NamedTuple):
    id: str | None
    """The IRI. A node of a property graph has none."""
    label: str
    types: list[str]
    """The rarest first."""
    score: float


class _Labels(NamedTuple):
    """Labels that share a word with the query, each with its node or type."""

    sources: Array
    masks: Array
    lengths: Array

    def at(self, chosen: Array) -> "_Labels":
        return _Labels(*(column[chosen] for column in self))

    @property
    def fit(self) -> Array:
        return (np.bitwise_count(self.masks) / self.lengths) ** 2


class Activated(NamedTuple):
    """The candidates for a query, with their fields before weighting."""

    nodes: Array
    degrees: Array
    rarity: Array
    """Per word."""
    fields: Fields
    """Their weights hold the mean rarity of their words."""
    kinds: Array

    def scores(self, weights: Weights) -> Array:
        owners = self.fields.owners
        by_kind = np.array([weights.own, weights.type, weights.neighbour])[self.kinds]
        by_kind = with_prior(by_kind, self.degrees[owners] * (self.kinds == NEIGHBOUR), -weights.hub)
        fields = self.fields._replace(weights=by_kind * self.fields.weights**weights.rarity)
        found = activations(fields, len(self.nodes), len(self.rarity))
        found *= coverage(fields, len(self.nodes), self.rarity) ** weights.coverage
        return with_prior(found, self.degrees, weights.degree)


def with_prior(scores: Array, degrees: Array, power: float) -> Array:
    return scores * (1.0 + degrees) ** power


class EntitySearch:
    """An entity's fields are its own labels, those of its types, and those of its neighbours and text values."""

    def __init__(self, graph: Subgraph) -> None:
        self._facts, self._index = graph.facts, graph.labels

    @cached_property
    def degrees(self) -> Array:
        return self._facts.degrees(np.arange(len(self._facts.kinds)))

    @cached_property
    def type_terms(self) -> list[tuple[int, frozenset[str]]]:
        """For each name of each type."""
        labels = self._facts.schema.labels[len(self._facts.schema.relations) :]
        named = ((own, main_words(label_words(name))) for own, names in enumerate(labels) for name in names)
        return list(dict.fromkeys((own, frozenset(map(term_of, words))) for own, words in named))

    def terms(self, query: str) -> list[str]:
        """Each once, without function words. One that the graph lacks becomes its nearest spelling."""
        words = read_words(query)[2]
        known = {term for _, terms in self.type_terms for term in terms}
        found = []
        for word in [word for word in words if not word.stop] or words:
            near = spellings(self._index, word) if word.term not in known else {}
            spelled = [term for term in sorted(near, key=near.__getitem__) if self._index.term_id(term) is not None]
            found.append(spelled[-1] if spelled else word.term)
        return list(dict.fromkeys(found))

    def search(self, query: str, limit: int = 10) -> list[Hit]:
        """Best first."""
        found = self.activated(query, max(CANDIDATES, limit))
        scores = found.scores(Weights())
        best = np.argsort(-scores, kind="stable")[:limit]
        return list(map(self._hit, found.nodes[best].tolist(), scores[best].tolist()))

    def _hit(self, node: int, score: float) -> Hit:
        facts, label = self._facts, self._facts.first_label(node)
        types = facts.node_types.row(node)
        types = types[np.argsort(facts.instances.lengths(types), kind="stable")] + len(facts.schema.relations)
        return Hit(
            None if facts.schema.property_graph else facts.texts.text(node),
            "" if label is None else facts.label_texts.text(label),
            list(dict.fromkeys(facts.schema.labels[row][0] for row in types)),
            round(score, 4),
        )

    def activated(self, query: str, candidates: int = CANDIDATES) -> Activated:
        facts, terms = self._facts, self.terms(query)
        ids = list(map(self._index.term_id, terms))
        rarity = np.array([1 if own is None else self._index.rarity[own] for own in ids], np.float32)
        (names, qualifiers), types = self._labels(ids), self._types(terms)
        first, last = (facts.targets.starts[bound] for bound in facts.key_bounds(names.sources))
        instances = facts.instances.starts[types.sources], facts.instances.lengths(types.sources)
        spread = [
            (OWN, names, names.sources, np.arange(len(names.sources))),
            (OWN, qualifiers, qualifiers.sources, np.arange(len(qualifiers.sources))),
            (TYPE, types, *_spread(types, rarity, facts.instances.items, *instances)),
            (NEIGHBOUR, names, *_spread(names, rarity, facts.targets.items, first, last - first)),
        ]

        # A rough score keeps the exact one, which sorts its fields several times, to the likeliest entities.
        rough = np.zeros(len(facts.kinds), np.float32)
        for bit, weight in enumerate(rarity):
            best = np.zeros_like(rough)
            for kind, labels, reached, places in spread:
                strengths = (labels.masks >> bit & 1) * (1 + labels.fit * (2 if kind == OWN else 1))
                if strengths.any():
                    np.maximum.at(best, reached, strengths.astype(np.float32)[places])
            rough += weight * best
        nodes = np.flatnonzero((rough > 0) & (facts.kinds == NODE))
        if len(nodes) > candidates:
            scores = with_prior(rough[nodes], self.degrees[nodes], 0.02)
            nodes = np.sort(nodes[np.argpartition(-scores, candidates)[:candidates]])

        rows = np.full(len(rough), -1, np.int32)
        rows[nodes] = np.arange(len(nodes))
        parts = []
        for kind, labels, reached, places in spread:
            kept = np.flatnonzero(rows[reached] >= 0)
            own = labels.at(places[kept])
            parts.append(np.stack([rows[reached[kept]], own.masks, own.lengths, np.full(len(kept), kind)]))
        owners, masks, lengths, kinds = np.concatenate(parts, axis=1)
        fields = Fields(owners, masks, lengths, mean_rarity(masks, rarity))
        return Activated(nodes, self.degrees[nodes], rarity, fields, kinds)

    def _labels(self, ids: Sequence[int | None]) -> tuple[_Labels, _Labels]:
        """The names, and the qualifiers such as "Texas" in "Paris, Texas", which are never a whole label."""
        bits = np.array([bit for bit, own in enumerate(ids) if own is not None], np.int64)
        entries, places = self._index.postings.gather(np.array([own for own in ids if own is not None], np.int64))
        entries, rows = np.unique(entries, return_inverse=True)
        masks = np.zeros(len(entries), np.int64)
        np.bitwise_or.at(masks, rows, 1 << bits[places])
        labels, qualifies = entries // 2, entries % 2 == 1
        lengths = self._index.label_lengths[labels].astype(np.int64) + qualifies * np.bitwise_count(masks)
        found = _Labels(self._facts.label_owners[labels], masks, lengths)
        return found.at(~qualifies), found.at(qualifies)

    def _types(self, terms: Sequence[str]) -> _Labels:
        found = [
            (own, sum(1 << bit for bit, term in enumerate(terms) if term in name), len(name))
            for own, name in self.type_terms
            if not name.isdisjoint(terms)
        ]
        return _Labels(*np.array(found, np.int64).reshape(-1, 3).T)


def _spread(labels: _Labels, rarity: Array, items: Array, starts: Array, counts: Array) -> tuple[Array, Array]:
    """The nodes that the labels activate, and for each the place of its label. The most telling labels go first."""
    order = np.argsort(-labels.fit * summed_rarity(labels.masks, rarity), kind="stable")
    counts = np.diff(np.cumsum(counts[order].clip(max=MOST_PER_SOURCE)).clip(max=MOST_SPREAD), prepend=0)
    return items[ranges(starts[order], counts)], np.repeat(order, counts)
