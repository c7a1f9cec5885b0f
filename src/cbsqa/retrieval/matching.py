"""How well each word of a question matches each label: by spelling, by thesaurus and by meaning."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process

from cbsqa.retrieval.encoder import Encoder, Floats
from cbsqa.retrieval.question import Question, Word, read_question
from cbsqa.retrieval.search_index import FIELDS, NO_TERM, Array, SearchIndex, ragged_positions
from cbsqa.retrieval.server_index import ServerIndex
from cbsqa.retrieval.words import AGE_WORDS, FILLER_WORDS, STOP_WORDS, stem
from cbsqa.sources.regions import LEVELS, NETHERLANDS
from cbsqa.text import LANGUAGES, Language

SPELLING, THESAURUS, MEANING = range(3)
CHANNELS = 3
_NEIGHBOURS = 24
_NEAREST_LABELS = 400
_UNRELATED = 0.55
"""The cosine similarity below which two words share nothing."""


def strength(hits: Floats) -> Floats:
    """One number for the channels on the last axis."""
    return np.maximum(np.maximum(hits[..., SPELLING], 0.9 * hits[..., THESAURUS]), 0.6 * hits[..., MEANING])


class _WordMatch(NamedTuple):
    terms: Array
    channels: Array
    scores: Floats
    vector: Floats


def _can_match(word: Word) -> bool:
    """A period's year can be in a label, as a year of construction; the 2 of "Q2" cannot."""
    return word.text not in STOP_WORDS and (word.role != "period" or len(word.text) >= 4)


def _as_match(found: dict[tuple[int, int], float], vector: Floats) -> _WordMatch:
    keys = np.array(list(found), np.int64).reshape(-1, 2)
    return _WordMatch(keys[:, 0], keys[:, 1], np.array(list(found.values()), np.float32), vector)


@dataclass(frozen=True, eq=False)
class Matches:
    """One question against the whole index. `terms`, `words`, `channels` and `scores` list the matches side by side."""

    index: SearchIndex
    question: Question
    vector: Floats
    word_vectors: Floats
    terms: Array
    words: Array
    channels: Array
    scores: Floats
    server: ServerIndex | None = None

    @cached_property
    def strengths(self) -> Floats:
        return self.scores * np.array([1, 0.9, 0.6], np.float32)[self.channels]

    @cached_property
    def rarity(self) -> Floats:
        """Per word, from 0 to 1: how few tables hold it or what it stands for."""
        rarity = np.ones(len(self.question.words), np.float32)
        clear = self.strengths >= 0.7
        np.minimum.at(rarity, self.words[clear], self.index.arrays.idf[self.terms[clear]])
        return rarity

    @cached_property
    def weights(self) -> Floats:
        """Per word: how much it says about the topic."""
        by_role = {"content": 1, "threshold": 0.3, "place": 0.4}
        weights = np.array([by_role.get(word.role, 0) * (word.text not in STOP_WORDS) for word in self.question.words])
        weights[self.question.positions(span for span in self.question.places if span.name == NETHERLANDS)] = 0
        return (weights * (0.15 + self.rarity)).astype(np.float32)

    @cached_property
    def demands(self) -> Floats:
        """Per word: its weight, if it is one that an expression has to account for."""
        question = self.question
        weights = self.weights * [word.role == "content" and word.whole not in FILLER_WORDS for word in question.words]
        weights[question.positions(cue for cue in question.cues if cue.name not in LEVELS)] = 0
        return weights

    def _spread(self, starts: Array, postings: Array, rows: int) -> Array:
        positions, lengths = ragged_positions(starts, self.terms)
        width = len(self.question.words) * CHANNELS
        hits = np.zeros(rows * width, np.uint8)
        cells = postings[positions].astype(np.int64) * width + np.repeat(self.words * CHANNELS + self.channels, lengths)
        np.maximum.at(hits, cells, np.repeat((self.scores * 255).astype(np.uint8), lengths))
        return hits.reshape(rows, -1, CHANNELS)

    @cached_property
    def _label_hits(self) -> Array:
        arrays = self.index.arrays
        return self._spread(arrays.term_label_starts, arrays.term_labels, len(arrays.label_starts) - 1)

    @cached_property
    def _field_hits(self) -> Array:
        arrays, tables = self.index.arrays, len(self.index.names.tables)
        hits = self._spread(arrays.term_field_starts, arrays.term_fields, tables * len(FIELDS))
        return hits.reshape(tables, len(FIELDS), -1, CHANNELS)

    def label_hits(self, labels: Array) -> Floats:
        """[label, word, channel]"""
        return self._label_hits[labels] * np.float32(1 / 255)

    def field_hits(self, tables: Array, words: list[int] | None = None) -> Floats:
        """[table, field, word, channel]"""
        return (self._field_hits if words is None else self._field_hits[:, :, words])[tables] * np.float32(1 / 255)

    @cached_property
    def _term_strengths(self) -> Floats:
        found = np.zeros(len(self.index.arrays.idf), np.float32)
        np.maximum.at(found, self.terms, self.strengths)
        return found

    def precision(self, labels: Array) -> Floats:
        """The share of each label's words that the question has, rare words weighing most."""
        arrays = self.index.arrays
        positions, lengths = ragged_positions(arrays.label_starts, labels)
        terms, starts = arrays.unit_terms[positions], np.cumsum(lengths) - lengths
        matched, weights = self._term_strengths[terms], arrays.idf[terms[:, 0]] + 0.1
        best = np.maximum(np.maximum(matched[:, 0], matched[:, 1]), matched[:, 2])
        return (np.add.reduceat(best * weights, starts) / np.add.reduceat(weights, starts)).astype(np.float32)

    @cached_property
    def nearest_labels(self) -> tuple[Array, Floats]:
        vectors = self.index.label_vectors
        count = min(_NEAREST_LABELS, vectors.ntotal)
        if self.server and self.server.has_vectors:
            # Each server scales its scores in its own way, so only its choice of labels is used.
            found = self.server.nearest_labels(self.vector, count)
            order = np.argsort(-(own := self.similarity(found)), kind="stable")
            return found[order], own[order]
        similarities, labels = vectors.search(self.vector[None], count)
        return labels[0], similarities[0]

    def similarity(self, labels: Array) -> Floats:
        return self.index.label_vectors.reconstruct_batch(labels) @ self.vector


class Matcher:
    def __init__(self, index: SearchIndex, encoder: Encoder, server: ServerIndex | None = None) -> None:
        self.index, self.encoder, self._lexicon = index, encoder, index.names.lexicon
        self._server = server
        # A typo seldom hits the first letter, which cuts the search twentyfold.
        words = sorted({word for counts in self._lexicon.counts.values() for word in counts if word.isalpha()})
        self._spellings = {letter: list(group) for letter, group in groupby(words, key=lambda word: word[0])}
        self._word = lru_cache(maxsize=30_000)(self._match_word)

    def match(self, text: str, today: date | None = None) -> Matches:
        question = read_question(text, self._lexicon, today)
        language = question.language
        own = [self._word(word.text, language) for word in question.words]
        found = [(n, match) for n, match in enumerate(own) if _can_match(question.words[n])]
        for position, word in enumerate(question.words):
            if word.whole != word.text:
                found.append((position, self._word(word.whole, language)))
        found += self._phrase_matches(question)
        found = found or [(0, _as_match({}, own[0].vector))]
        return Matches(
            self.index,
            question,
            self.encoder.encode([question.topic])[0],
            np.stack([match.vector for match in own]),
            np.concatenate([match.terms for _, match in found]),
            np.concatenate([np.full(len(match.terms), position) for position, match in found]),
            np.concatenate([match.channels for _, match in found]),
            np.concatenate([match.scores for _, match in found]),
            self._server,
        )

    def _phrase_matches(self, question: Question) -> Iterator[tuple[int, _WordMatch]]:
        wholes: dict[tuple[int, str], list[int]] = {}
        for position, word in enumerate(question.words):
            if word.whole not in STOP_WORDS and word.role != "period":
                wholes.setdefault((word.start, word.whole), []).append(position)
        words, positions = [whole for _, whole in wholes], list(wholes.values())
        terms = {pair for language in LANGUAGES for pair in self._lexicon.phrases(words, language)}
        # People write compounds apart: "huizen prijzen".
        joined = ((range(n, n + 2), words[n] + words[n + 1]) for n in range(len(words) - 1))
        terms |= {
            (run, stem(word, "nl")) for run, word in joined if word in self._lexicon.counts["nl"] and word.isalpha()
        }
        for run, term in sorted(terms, key=lambda pair: (pair[0].start, pair[1])):
            match = _as_match(self._through({term: 1.0}), np.zeros(0, np.float32))
            yield from ((position, match) for number in run for position in positions[number])

    def _through(self, terms: dict[str, float]) -> dict[tuple[int, int], float]:
        """The terms themselves and their synonyms, where labels have them."""
        found: dict[tuple[int, int], float] = {}
        for term, score in terms.items():
            synonyms = self._lexicon.synonyms.get(term, {}) if score >= 0.75 else {}
            for other, channel, weight in ((term, SPELLING, 1), *((t, THESAURUS, w) for t, w in synonyms.items())):
                if number := self.index.term_ids.get(other, NO_TERM):
                    found[number, channel] = max(found.get((number, channel), 0), score * weight)
        return found

    def _match_word(self, word: str, language: Language) -> _WordMatch:
        counts, terms = self._lexicon.counts, dict[str, float]()
        known = self._lexicon.knows(word) or stem(word, language) in self.index.term_ids
        if len(word) >= 5 and word.isalpha() and word not in self._lexicon.countries:
            # An unknown word that is nearly a known one is a typo; a known one, at most a cognate.
            for other, ratio, _ in process.extract(
                word, self._spellings.get(word[0], ()), scorer=fuzz.ratio, score_cutoff=80, limit=6
            ):
                score = (ratio - 60) / 40 * 0.7 if known else min(0.9, (ratio - 55) / 40)
                for own in (own for own in LANGUAGES if other in counts[own]):
                    terms[stem(other, own)] = max(terms.get(stem(other, own), 0), score)
        terms |= {stem(word, own): 0.95 for own in LANGUAGES if word in counts[own]}
        terms[stem(word, language)] = 1.0
        found = self._through(terms)
        if word in AGE_WORDS:  # A table with an age dimension can have them.
            ages = filter(None, map(self.index.term_ids.get, (stem("leeftijd", "nl"), "age")))
            found |= {(term, THESAURUS): 0.6 for term in ages}
        vector: Array = np.zeros((1, self.index.term_vectors.d), np.float32)
        if word.isalpha() and word not in STOP_WORDS:
            own_term = self.index.term_ids.get(stem(word, language)) if word in counts[language] else None
            vector = (
                self.index.term_vectors.reconstruct_batch(np.array([own_term]))
                if own_term
                else self.encoder.encode([word])
            )
            similarities, neighbours = self.index.term_vectors.search(vector, _NEIGHBOURS)
            for term, similarity in zip(neighbours[0].tolist(), similarities[0].tolist(), strict=True):
                if term > NO_TERM and similarity > _UNRELATED:
                    found[term, MEANING] = min(1, (similarity - _UNRELATED) / (1 - _UNRELATED))
        return _as_match(found, vector[0])
