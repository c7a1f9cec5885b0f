"""A question with everything in a graph that its words may stand for."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Prefix

from cbsqa.errors import InputError
from cbsqa.kg_builder.graphs.columns import Array
from cbsqa.kg_builder.graphs.facts import Facts
from cbsqa.kg_builder.graphs.finder import NodeFinder
from cbsqa.retrieval.activation import MAX_WORDS
from cbsqa.retrieval.encoder import Encoder, Floats
from cbsqa.retrieval.graphs.label_index import LabelIndex
from cbsqa.retrieval.graphs.linking import Linker, Mention
from cbsqa.retrieval.graphs.literals import Given, find_givens
from cbsqa.retrieval.graphs.reach import Reaches
from cbsqa.retrieval.graphs.words import Word, language_of, term_of, words_of
from cbsqa.retrieval.question import cleaned
from cbsqa.text import GraphLanguage

SPELLING, WORD_MEANING, LABEL_MEANING = range(3)
BY_WORD = slice(LABEL_MEANING)
"""The channels that compare a word of the question with single words of a label."""
SURE_NAME = 0.7
_SCHEMA_WORDS = 6
_STOP_WEIGHT = 0.3
_SPELLS_TYPE = 0.9


@dataclass(frozen=True, eq=False)
class Subgraph:
    """A graph as the decoder sees it: all of a local one, or one question's part of a large endpoint."""

    facts: Facts
    labels: LabelIndex
    finder: NodeFinder

    @cached_property
    def schema_rows(self) -> dict[str, int]:
        schema = self.facts.schema
        return {name: row for row, name in enumerate([*schema.relations, *(own[0] for own in schema.types)])}

    @cached_property
    def naming_by_type(self) -> dict[str, str]:
        """In a property graph: the property that names the nodes of each label."""
        facts = self.facts
        labels = (facts.first_label(int(facts.instances.row(own)[0])) for own in range(facts.instances.size))
        pairs = zip(facts.schema.types, labels, strict=True)
        return {
            own[0]: facts.schema.relations[facts.label_relations[label]] for own, label in pairs if label is not None
        }

    @cached_property
    def reaches(self) -> Reaches:
        return Reaches(self.facts)

    @cached_property
    def namespace_shares(self) -> list[float]:
        """Per relation: whether its namespace is the most used one, which tends to be the curated one."""
        spaces = [re.sub(r"[^/#]*$", "", name) for name in self.facts.schema.relations]
        uses = Counter[str]()
        for space, count in zip(spaces, self.facts.link_uses[::2].tolist(), strict=True):
            uses[space] += count
        return [float(uses[space] == max(uses.values())) for space in spaces]

    @cached_property
    def schema_terms(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for number, word in enumerate(self.labels.words):
            found.setdefault(term_of(word), []).append(number)
        return found

    @cached_property
    def schema_word_table(self) -> tuple[Array, Array]:
        """[place, relation or type] -> a word of its names, and whether that word counts as one of its label."""
        lists = self.labels.schema_words
        rows = [
            sorted(lists.row(row).tolist(), key=lambda entry: entry % 2)[:_SCHEMA_WORDS] for row in range(lists.size)
        ]
        entries = np.array([own + [own[0] | 1] * (_SCHEMA_WORDS - len(own)) for own in rows]).T
        return entries // 2, (entries % 2 == 0).astype(np.float32)


@dataclass(frozen=True, eq=False)
class GraphMatches:
    graph: Subgraph
    text: str
    language: GraphLanguage
    words: list[Word]
    givens: list[Given]
    mentions: list[Mention]
    names: Floats
    """[word] -> how surely it is part of a name"""
    vector: Floats
    """Of the question without its names, which say little about the relation that it asks for."""
    word_vectors: Floats
    hits: Floats
    """[relation or type, word, channel]"""
    precision: Floats
    """[relation or type] -> how much of its label the question spells, and how much it means"""
    similarity: Floats

    def quote(self, positions: tuple[int, ...]) -> str:
        return self.text[self.words[positions[0]].start : self.words[positions[-1]].end]


def read_words(question: str) -> tuple[str, GraphLanguage, list[Word]]:
    text = cleaned(question)
    words = words_of(text, language := language_of(text)) or [Word("?", "?", 0, len(text), True, False, False)]
    if len(words) > MAX_WORDS:
        raise InputError(f"The question has {len(words)} words; the limit for a graph is {MAX_WORDS}")
    return text, language, words


def _schema_hits(graph: Subgraph, words: list[Word], vectors: Floats) -> tuple[Floats, Floats]:
    """The `hits` and `precision` of GraphMatches."""
    labels, texts = graph.labels, [word.text for word in words]
    prefix = process.cdist(texts, labels.words, scorer=Prefix.similarity, score_cutoff=4, dtype=np.float32)
    ratio = process.cdist(texts, labels.words, scorer=fuzz.ratio, score_cutoff=80)
    # Both stay below 1, which is kept for the same stem.
    spelling = np.maximum(ratio / 110, prefix.clip(max=8) / 10)
    for position, word in enumerate(words):
        for term in (word.term, *map(term_of, word.glosses)):
            spelling[position, graph.schema_terms.get(term, [])] = 1
    per_word = np.stack([spelling, _meaning(vectors, labels.schema_word_vectors)])
    per_word *= np.array([_STOP_WEIGHT if word.stop else 1 for word in words], np.float32)[:, None]
    listed, in_label = graph.schema_word_table
    by_schema_word = np.ascontiguousarray(per_word.transpose(2, 1, 0))
    hits = np.empty((listed.shape[1], len(words), 3), np.float32)
    hits[..., BY_WORD] = by_schema_word[listed].max(axis=0)
    hits[..., LABEL_MEANING] = _meaning(vectors, labels.schema_vectors).T
    found = (per_word.max(axis=1)[:, listed] * in_label).sum(axis=1).T
    return hits, found / in_label.sum(axis=0)[:, None]


def _meaning(vectors: Floats, others: Floats) -> Floats:
    """Similarity from 0 to 1, where 0 is that of unrelated words."""
    return (((others @ vectors.T).T - 0.4) / 0.6).clip(0, 1)


def _names(mentions: list[Mention], words: int) -> Floats:
    found = np.zeros(words, np.float32)
    for own in mentions:
        sure = own.evidence.marked * max(own.evidence.recall, own.evidence.meaning - 0.2)
        found[list(own.positions)] = np.maximum(found[list(own.positions)], sure)
    return found


def _without_names(text: str, words: list[Word], names: Floats) -> str:
    """With an X for each name."""
    for position in np.flatnonzero(names > SURE_NAME).tolist()[::-1]:
        goes_on = position > 0 and names[position - 1] > SURE_NAME
        before = text[: words[position - 1].end] if goes_on else text[: words[position].start] + "X"
        text = before + text[words[position].end :]
    return text


def _phrase_vectors(
    encoder: Encoder, text: str, language: GraphLanguage, words: list[Word]
) -> tuple[Floats, dict[tuple[int, ...], Floats]]:
    """Of every word, and of the runs of words that may be a name."""
    main = [n for n, word in enumerate(words) if not word.stop and word.text.isalpha()]
    capitals = [n for n in main if words[n].capital]
    # "Estados Unidos" needs its vector; an English name of two words is found by its spelling.
    pairs = [(n, n + 1) for n in capitals if n + 1 in capitals and language != "en"]
    runs: list[tuple[int, ...]] = [*((n,) for n in range(len(words))), *pairs]
    texts = {run: text[words[run[0]].start : words[run[-1]].end] for run in runs}
    # The encoder knows an English word better than an inflected foreign one.
    texts |= {(n,): word.glosses[0] for n, word in enumerate(words) if word.glosses and n not in capitals}
    vectors = encoder.encode([own if run[0] in capitals else own.lower() for run, own in texts.items()])
    return vectors[: len(words)], {run: vector for run, vector in zip(runs, vectors, strict=True) if run[0] in main}


def match_question(graph: Subgraph, encoder: Encoder, question: str) -> GraphMatches:
    text, language, words = read_words(question)
    word_vectors, phrases = _phrase_vectors(encoder, text, language, words)
    hits, precision = _schema_hits(graph, words, word_vectors)
    spells_type = hits[len(graph.facts.schema.relations) :, :, SPELLING] > _SPELLS_TYPE
    type_masks = spells_type.astype(np.int64) @ (1 << np.arange(len(words)))
    mentions = Linker(graph.facts, graph.labels, words).mentions(phrases, type_masks)
    names, givens = _names(mentions, len(words)), find_givens(text, words, language)
    vector = encoder.encode([_without_names(text, words, names)])[0]
    similarity = graph.labels.schema_vectors @ vector
    return GraphMatches(
        graph, text, language, words, givens, mentions, names, vector, word_vectors, hits, precision, similarity
    )
