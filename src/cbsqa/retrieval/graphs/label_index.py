"""The words of every label in a graph, and the encoder's vectors for its schema and its best-known nodes."""

import re
from array import array
from bisect import bisect_left
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np

from cbsqa.kg_builder.graphs.columns import Array, Lists, load_columns, save_columns
from cbsqa.kg_builder.graphs.facts import Facts
from cbsqa.progress import Progress, silent
from cbsqa.retrieval.encoder import Encoder, Floats
from cbsqa.retrieval.graphs.words import STOP_WORDS, label_words, term_of

ENCODED_NODES = 6000
"""Vectors find "Dutch" and "the US" for the nodes with most facts; spelling finds the rest."""
_MINOR_WORDS = frozenset("the of a an and in on at for to s".split())
_SCHEMA_STOP_WORDS = STOP_WORDS["en"] - {"name"}


def label_parts(label: str) -> tuple[list[str], list[str]]:
    """The words of the name itself, and those that tell it from its namesakes: "Paris" and "Texas"."""
    name, *rest = re.split(r" \(|, (?=[A-Z])| (?=(?:(?:[A-Z]\.){2,3}|FC|Inc\.?|Ltd\.?)$)", label, maxsplit=1)
    return label_words(name), label_words("".join(rest))


def main_words(words: list[str]) -> list[str]:
    return [word for word in words if word not in _MINOR_WORDS] or words


@dataclass(frozen=True, eq=False)
class LabelIndex:
    term_text: Array
    """The sorted terms, one a line."""
    postings: Lists
    """Per term: `2 * label`, plus 1 where only the label's qualifier has it."""
    label_weights: Array
    """The summed rarity of the terms of each label's name."""
    label_lengths: Array
    encoded_labels: Array
    label_vectors: Array
    schema_vectors: Array
    schema_word_text: Array
    schema_words: Lists
    """Per relation and type: `2 * word`, plus 1 where only another of its names has it."""
    schema_word_vectors: Array

    @cached_property
    def terms(self) -> list[str]:
        return self.term_text.tobytes().decode().split()

    @cached_property
    def words(self) -> list[str]:
        return self.schema_word_text.tobytes().decode().split()

    @cached_property
    def rarity(self) -> Floats:
        return _rarity(self.postings, len(self.label_lengths))

    def term_id(self, term: str) -> int | None:
        place = bisect_left(self.terms, term)
        return place if self.terms[place : place + 1] == [term] else None

    def save(self, folder: Path) -> None:
        save_columns(folder, {field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def load(cls, folder: Path) -> "LabelIndex":
        return cls(*load_columns(folder, [field.name for field in fields(cls)]))


def _rarity(postings: Lists, labels: int) -> Floats:
    """From near 0 for a term in every label to 1 for a term in one."""
    return (np.log((labels + 2) / (np.diff(postings.starts) + 1)) / np.log(labels / 2 + 2)).astype(np.float32)


def _lines(texts: list[str]) -> Array:
    return np.frombuffer("\n".join(texts).encode(), np.uint8)


def _label_terms(facts: Facts, progress: Progress) -> tuple[list[str], Array, Array]:
    """The sorted terms, then for each use of one: its place among them, and its entry for `postings`."""
    count, ids, pairs = facts.label_texts.size, dict[str, int](), array("i")
    for label in progress(range(count), count, "Indexing labels"):
        name, qualifier = label_parts(facts.label_texts.text(label))
        own = dict.fromkeys(map(term_of, qualifier), 1) | dict.fromkeys(map(term_of, main_words(name)), 0)
        for term, qualifies in own.items():
            pairs.extend((ids.setdefault(term, len(ids)), 2 * label + qualifies))
    terms = sorted(ids)
    found, entries = np.array(pairs, np.int64).reshape(-1, 2).T
    return terms, np.argsort([ids[term] for term in terms])[found] if terms else found, entries


def _best_known(facts: Facts, count: int) -> Array:
    """The labels of the nodes with most facts, if they are short and hold no digits."""
    firsts = np.flatnonzero(np.diff(facts.label_owners, prepend=-1))
    known = firsts[np.argsort(-facts.degrees(facts.label_owners[firsts]), kind="stable")[: 2 * count]]
    return np.array([own for own in known if re.fullmatch(r"\D{2,40}", facts.label_texts.text(own))][:count], np.int64)


def _schema_words(labels: list[list[str]]) -> tuple[list[str], Lists]:
    ids, rows, entries = dict[str, int](), [], []
    for row, names in enumerate(labels):
        spelled = [[word for word in own if word not in _SCHEMA_STOP_WORDS] or own for own in map(label_words, names)]
        listed = dict.fromkeys((word for name in spelled for word in name), 1) | dict.fromkeys(spelled[0] or ["?"], 0)
        rows += [row] * len(listed)
        entries += [2 * ids.setdefault(word, len(ids)) + is_other for word, is_other in listed.items()]
    return list(ids), Lists.of_pairs(rows, entries, len(labels))


def index_labels(
    facts: Facts, encoder: Encoder, progress: Progress = silent, encoded: int = ENCODED_NODES
) -> LabelIndex:
    count, schema_labels = facts.label_texts.size, [names[0] for names in facts.schema.labels]
    terms, term_ids, entries = _label_terms(facts, progress)
    postings = Lists.of_pairs(term_ids, entries, len(terms))
    in_name = entries % 2 == 0
    name_labels, name_rarities = entries[in_name] // 2, _rarity(postings, count)[term_ids[in_name]]
    known = _best_known(facts, encoded)
    words, schema_words = _schema_words(facts.schema.labels)
    texts = [*map(facts.label_texts.text, known), *schema_labels, *words]
    vectors = encoder.encode_labels(texts, progress, "Encoding labels")
    label_vectors, schema_vectors, word_vectors = np.split(vectors, [len(known), len(known) + len(schema_labels)])
    return LabelIndex(
        term_text=_lines(terms),
        postings=postings,
        label_weights=np.bincount(name_labels, name_rarities, count).astype(np.float32),
        label_lengths=np.bincount(name_labels, minlength=count).astype(np.int16),
        encoded_labels=known,
        label_vectors=label_vectors,
        schema_vectors=schema_vectors,
        schema_word_text=_lines(words),
        schema_words=schema_words,
        schema_word_vectors=word_vectors,
    )
