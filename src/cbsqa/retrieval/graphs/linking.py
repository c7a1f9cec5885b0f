"""Links a question's words to the entities and values of a graph."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process

from cbsqa.kg_builder.graphs.columns import Array
from cbsqa.kg_builder.graphs.facts import NODE, Facts
from cbsqa.retrieval.activation import LABEL_WEIGHT, NEIGHBOUR_WEIGHT, TYPE_WEIGHT, Fields, activations
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.graphs.label_index import LabelIndex, label_parts, main_words
from cbsqa.retrieval.graphs.words import Word, term_of

MENTIONS = 16
WHOLE = 0.99
"""The recall from which the question has all of a name."""
_PER_WORD = 14
_MOST_RIVALS = 10
_PER_PHRASE = 3
_HUB = 500
"""A node with more facts than this is not searched for neighbours."""
_RARE = 0.78
_SHORTEST_MISSPELT, _NEAR_SPELLINGS, _NEAR_SPELLING = 4, 4, 79
_SAME_MEANING = 0.72
_SAME_NAME = 0.82
"""A town is close to its country, and a small graph has no better candidate to outweigh that."""
_FAMOUS, _SAME_RARE_NAME = 400, 0.87
"""The encoder puts words that it does not know close together, and a large graph has many such names."""

_Places = dict[str, list[tuple[int, float]]]
"""Per term: the position of each word that may spell it, and how well it does."""
_Run = dict[str, tuple[int, float]]
"""The same for one occurrence of a name."""


class Evidence(NamedTuple):
    recall: float = 0
    """How much of the name the question has."""
    exact: bool = False
    """Word for word."""
    ending: bool = False
    """Whether the question has the name's last word, as with a surname."""
    rarity: float = 0
    spelling: float = 0
    meaning: float = 0
    qualified: float = 0
    """How much of the label's qualifier the question has; -1 for nothing of it, 0 where there is none."""
    marked: float = 0
    """The share of its words that are capitalised or quoted."""
    cut: bool = False
    """Whether the capitals or the quotation go on beside it."""
    degree: float = 0


@dataclass(frozen=True, eq=False)
class Mention:
    node: int
    label: int
    positions: tuple[int, ...]
    qualifiers: tuple[int, ...]
    evidence: Evidence
    activation: float = 0
    score: float = 0

    def overlaps(self, other: "Mention") -> bool:
        return self.positions[0] <= other.positions[-1] and other.positions[0] <= self.positions[-1]


def spellings(index: LabelIndex, word: Word) -> dict[str, float]:
    """The terms that a word may be: its own, its glosses, and near ones if it is unknown or rare."""
    own, known = word.term, index.term_id(word.term)
    found = dict.fromkeys(map(term_of, word.glosses), 0.98) | {own: 1.0}
    is_doubtful = known is None or (word.capital and index.rarity[known] > _RARE)
    if is_doubtful and (word.capital or not word.glosses) and len(own) >= _SHORTEST_MISSPELT and own.isalpha():
        alike = index.terms[bisect_left(index.terms, own[0]) : bisect_left(index.terms, chr(ord(own[0]) + 1))]
        near = process.extract(own, alike, scorer=fuzz.ratio, limit=_NEAR_SPELLINGS, score_cutoff=_NEAR_SPELLING)
        found = {term: 0.95 * score / 100 for term, score, _ in near} | found
    return found


class Linker:
    def __init__(self, facts: Facts, index: LabelIndex, words: Sequence[Word]) -> None:
        self._facts, self._index, self._words = facts, index, words
        self._spellings = [{word.term: 1.0} if word.stop else spellings(index, word) for word in words]
        self._marked = [word.quoted or word.capital or word.text.isdecimal() for word in words]

    def mentions(self, phrases: dict[tuple[int, ...], Floats], type_masks: Array) -> list[Mention]:
        """Best first. `phrases` has vectors for short runs of words, `type_masks` the words that spell each type."""
        found = [*self._by_spelling(), *self._by_meaning(phrases)]
        if not found:
            return []
        active = self._activations(found, type_masks)
        scored = [
            replace(own, activation=value, score=_score(own, value)) for own, value in zip(found, active, strict=True)
        ]
        distinct = {own.node: own for own in sorted(scored, key=lambda own: own.score)}
        ranked = sorted(distinct.values(), key=lambda own: -own.score)[: 5 * MENTIONS]

        def standing(mention: Mention) -> float:
            """Every part of the question gets its best candidates before one name gets all its namesakes."""
            rivals = [other for other in ranked if other.score > mention.score and other.overlaps(mention)]
            lead = rivals[0].score - mention.score if rivals else 0
            return mention.score - 0.7 * lead - 0.15 * len(rivals) - 9 * (len(rivals) >= _MOST_RIVALS)

        return sorted(sorted(ranked, key=standing, reverse=True)[:MENTIONS], key=lambda own: -own.score)

    def _rarity(self, term: str) -> float:
        known = self._index.term_id(term)
        return 1.0 if known is None else float(self._index.rarity[known])

    def _shortlist(self) -> set[int]:
        """For each word, the labels with that word of which the question has most."""
        index, terms = self._index, dict[int, float]()
        for word, own, marked in zip(self._words, self._spellings, self._marked, strict=True):
            known = ((index.term_id(term), strength) for term, strength in own.items())
            terms |= {term: strength for term, strength in known if term is not None and (not word.stop or marked)}
        if not terms:
            return set()
        ids = np.array(list(terms))
        entries, places = index.postings.gather(ids)
        labels, rows = np.unique(entries // 2, return_inverse=True)
        weights = (index.rarity[ids] * list(terms.values()))[places]
        in_name, in_qualifier = (np.bincount(rows, weights * (entries % 2 == part)) for part in (0, 1))
        scores = (in_name + 0.5 * in_qualifier) * np.minimum(1, in_name / index.label_weights[labels].clip(0.01))
        chosen: set[int] = set()
        for of_term in np.split(rows, np.flatnonzero(np.diff(places)) + 1):
            best = of_term[np.argsort(-scores[of_term], kind="stable")[: 20 * _PER_WORD]]
            fame = 1 + 0.3 * np.log1p(self._facts.degrees(self._facts.label_owners[labels[best]]))
            chosen.update(labels[best[np.argsort(-scores[best] * fame, kind="stable")[:_PER_WORD]]].tolist())
        return chosen

    def _by_spelling(self) -> Iterator[Mention]:
        places: _Places = {}
        for position, own in enumerate(self._spellings):
            for term, strength in own.items():
                places.setdefault(term, []).append((position, strength))
        return filter(None, (self._spelled(label, places) for label in sorted(self._shortlist())))

    def _spelled(self, label: int, places: _Places) -> Mention | None:
        name, qualifier = label_parts(self._facts.label_texts.text(label))
        weights = {term: self._rarity(term) for term in map(term_of, main_words(name))}
        if not (run := max(_runs(name, places), key=partial(_run_weight, weights), default=None)):
            return None
        positions, rarity = tuple(at for at, _ in run.values()), sum(weights.get(term, 0) for term in run)
        if not rarity or all(self._words[at].stop and not self._marked[at] for at in positions):
            return None
        qualifier = main_words(qualifier)
        qualifying = {at for word in qualifier for at, _ in places.get(term_of(word), ()) if at not in positions}
        evidence = Evidence(
            recall=rarity / sum(weights.values()),
            exact=[word.text for word in self._words[positions[0] : positions[-1] + 1]] == name,
            ending=term_of(name[-1]) in run,
            rarity=rarity,
            spelling=min(fit for _, fit in run.values()),
            qualified=(min(1, len(qualifying) / len(qualifier)) ** 2 or -1) if qualifier else 0,
        )
        return self._mention(label, positions, tuple(sorted(qualifying)), evidence)

    def _by_meaning(self, phrases: dict[tuple[int, ...], Floats]) -> Iterator[Mention]:
        labels = self._index.encoded_labels
        if not phrases or not len(labels):
            return
        similarities = (self._index.label_vectors @ np.stack(list(phrases.values()), axis=1)).T
        for positions, own in zip(phrases, similarities, strict=True):
            least = _SAME_NAME if self._facts.regular and self._marked[positions[0]] else _SAME_MEANING
            near = np.flatnonzero(own > least)
            if not self._facts.regular:
                near = near[(near < _FAMOUS) | (own[near] > _SAME_RARE_NAME)]
            # The labels are in order of fame, which decides between "America" and "United States".
            for row in near[np.argsort(0.025 * np.log1p(near) - own[near])[:_PER_PHRASE]].tolist():
                evidence = Evidence(rarity=0.6 * len(positions), meaning=float(own[row]))
                yield self._mention(labels[row], positions, (), evidence)

    def _mention(self, label: int, positions: tuple[int, ...], qualifiers: tuple[int, ...], found: Evidence) -> Mention:
        node, main = int(self._facts.label_owners[label]), [at for at in positions if not self._words[at].stop]
        beside = [at for at in (positions[0] - 1, positions[-1] + 1) if 0 <= at < len(self._words)]
        evidence = found._replace(
            marked=sum(self._marked[at] for at in main) / max(len(main), 1),
            cut=any(self._marked[at] and at not in qualifiers and not self._words[at].stop for at in beside),
            degree=float(np.log1p(self._facts.degrees(np.array([node]))[0])),
        )
        return Mention(node, int(label), positions, qualifiers, evidence)

    def _activations(self, found: Sequence[Mention], type_masks: Array) -> list[float]:
        """From each candidate's own label, its types, and the other candidates that are its neighbours."""
        facts, nodes = self._facts, np.array([own.node for own in found])
        masks = np.array([sum(1 << at for at in own.positions if not self._words[at].stop) for own in found], np.int64)
        lengths = np.where([own.evidence.recall > WHOLE for own in found], 1, 1 + np.bitwise_count(masks))
        types, typed = facts.node_types.gather(nodes)
        owners, neighbours = _adjacent(facts, nodes)
        fields = Fields(
            np.concatenate([np.arange(len(found)), typed, owners]),
            np.concatenate([masks, type_masks[types] & ~masks[typed], masks[neighbours] & ~masks[owners]]),
            np.concatenate([lengths, np.ones(len(types), np.int64), lengths[neighbours]]),
            np.repeat([LABEL_WEIGHT, TYPE_WEIGHT, NEIGHBOUR_WEIGHT], [len(found), len(types), len(owners)]),
        )
        is_entity = facts.kinds[nodes] == NODE
        return (np.log1p(activations(fields, len(found), len(self._words))) - 0.4 * ~is_entity).tolist()


def _adjacent(facts: Facts, nodes: Array) -> Array:
    """[2, pair] -> the places of two of `nodes` that a fact joins, in both orders."""
    small = np.flatnonzero(facts.degrees(nodes) <= _HUB)
    starts, ends = (facts.targets.starts[bounds] for bounds in facts.key_bounds(nodes[small]))
    pairs = []
    for own, start, end in zip(small.tolist(), starts, ends, strict=True):
        near = np.flatnonzero((nodes[:, None] == facts.targets.items[start:end]).any(axis=1))
        pairs += [pair for other in near.tolist() for pair in ((own, other), (other, own))]
    return np.array(pairs, np.int64).reshape(-1, 2).T


def _runs(name: list[str], places: _Places) -> Iterator[_Run]:
    """The runs of a name's words in the question, with at most one other word between two of them."""
    hits = sorted((at, term, fit) for term in set(map(term_of, name)) for at, fit in places.get(term, ()))
    for first, (last, first_term, first_fit) in enumerate(hits):
        run = {first_term: (last, first_fit)}
        for at, term, fit in hits[first + 1 :]:
            if 0 < at - last <= 2 and term not in run:
                run[term], last = (at, fit), at
        yield run


def _run_weight(weights: dict[str, float], run: _Run) -> float:
    positions = [at for at, _ in run.values()]
    gaps = positions[-1] - positions[0] + 1 - len(positions)
    return sum(weights.get(term, 0.02) * fit for term, (_, fit) in run.items()) - 0.1 * gaps


def _score(mention: Mention, activation: float) -> float:
    """A rough ranking, which only decides what the decoder gets to see. A surname counts as most of a name."""
    own = mention.evidence
    recall = max(own.recall, own.ending * own.marked * (0.65 if own.cut else 0.8))
    fit = recall * own.spelling**3 + 0.9 * max(0, (own.meaning - 0.5) / 0.5)
    named = (0.6 + min(own.rarity, 3)) * (0.25 + 0.75 * fit) * (0.7 + 0.5 * own.marked - 0.2 * own.cut)
    return named + 0.25 * own.exact + 0.2 * own.qualified + 0.25 * min(activation, 4) + 0.13 * min(own.degree, 7) * fit
