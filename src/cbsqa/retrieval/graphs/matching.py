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
_SCHEMA_WORDS = 6
SURE_NAME = 0.7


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
    labels, texts = graph.labels, [word.text for word in words]
    shared = process.cdist(texts, labels.words, scorer=Prefix.similarity, score_cutoff=4, dtype=np.float32)
    spelling = np.maximum(
        process.cdist(texts, labels.words, scorer=fuzz.ratio, score_cutoff=80) / 110, shared.clip(max=8) / 10
    )
    for position, word in enumerate(words):
        spelling[position, graph.schema_terms.get(word.term, [])] = 1
    per_word = np.stack([spelling, _meaning(vectors, labels.schema_word_vectors)])
    per_word *= np.array([0.3 if word.stop else 1 for word in words], np.float32)[:, None]
    listed, in_label = graph.schema_word_table
    by_schema_word = np.ascontiguousarray(per_word.transpose(2, 1, 0))
    hits = np.empty((listed.shape[1], len(words), 3), np.float32)
    hits[..., :LABEL_MEANING] = by_schema_word[listed].max(axis=0)
    hits[..., LABEL_MEANING] = _meaning(vectors, labels.schema_vectors).T
    return hits, (per_word.max(axis=1)[:, listed] * in_label).sum(axis=1).T / in_label.sum(axis=0)[:, None]


def _meaning(vectors: Floats, others: Floats) -> Floats:
    return (((others @ vectors.T).T - 0.4) / 0.6).clip(0, 1)


def _names(mentions: list[Mention], words: int) -> Floats:
    found = np.zeros(words, np.float32)
    for own in mentions:
        sure = own.evidence.marked * max(own.evidence.recall, own.evidence.meaning - 0.2)
        found[list(own.positions)] = np.maximum(found[list(own.positions)], sure)
    return found


def match_question(graph: Subgraph, encoder: Encoder, question: str) -> GraphMatches:
    text, language, words = read_words(question)
    main = [n for n, word in enumerate(words) if not word.stop and word.text.isalpha()]
    # "Estados Unidos" needs its vector; an English name of two words is found by its spelling.
    pairs = [
        (n, n + 1) for n in main if n + 1 in main and words[n].capital and words[n + 1].capital and language != "en"
    ]
    runs = [*((n,) for n in range(len(words))), *pairs]
    quoted = [text[words[run[0]].start : words[run[-1]].end] for run in runs]
    vectors = encoder.encode(
        [
            own if words[run[0]].capital and run[0] in main else own.lower()
            for run, own in zip(runs, quoted, strict=True)
        ]
    )
    hits, precision = _schema_hits(graph, words, word_vectors := vectors[: len(words)])
    type_hits = hits[len(graph.facts.schema.relations) :, :, SPELLING]
    type_masks = (type_hits > 0.9).astype(np.int64) @ (1 << np.arange(len(words)))
    phrases = {run: vector for run, vector in zip(runs, vectors, strict=True) if run[0] in main}
    mentions = Linker(graph.facts, graph.labels, words).mentions(phrases, type_masks)
    names, givens, unnamed = _names(mentions, len(words)), find_givens(text, words, language), text
    for position in np.flatnonzero(names > SURE_NAME).tolist()[::-1]:
        joined = position > 0 and names[position - 1] > SURE_NAME
        start = words[position - 1].end if joined else words[position].start
        unnamed = unnamed[:start] + "X" * (not joined) + unnamed[words[position].end :]
    vector = encoder.encode([unnamed])[0]
    similarity = graph.labels.schema_vectors @ vector
    return GraphMatches(
        graph, text, language, words, givens, mentions, names, vector, word_vectors, hits, precision, similarity
    )
