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


def index_labels(
    facts: Facts, encoder: Encoder, progress: Progress = silent, encoded: int = ENCODED_NODES
) -> LabelIndex:
    count, ids, pairs = facts.label_texts.size, dict[str, int](), array("i")
    for label in progress(range(count), count, "Indexing labels"):
        name, qualifier = label_parts(facts.label_texts.text(label))
        own = dict.fromkeys(map(term_of, qualifier), 1) | dict.fromkeys(map(term_of, main_words(name)), 0)
        for term, qualifies in own.items():
            pairs.extend((ids.setdefault(term, len(ids)), 2 * label + qualifies))
    terms = sorted(ids)
    found, entries = np.array(pairs, np.int64).reshape(-1, 2).T
    found = np.argsort([ids[term] for term in terms])[found] if terms else found
    postings = Lists.of_pairs(found, entries, len(terms))
    in_name = entries % 2 == 0

    firsts = np.flatnonzero(np.diff(facts.label_owners, prepend=-1))
    known = firsts[np.argsort(-facts.degrees(facts.label_owners[firsts]), kind="stable")[: 2 * encoded]]
    known = np.array(
        [own for own in known if re.fullmatch(r"\D{2,40}", facts.label_texts.text(own))][:encoded], np.int64
    )

    words, word_pairs = dict[str, int](), []
    for row, names in enumerate(facts.schema.labels):
        spelled = [
            [w for w in label_words(name) if w not in STOP_WORDS["en"] - {"name"}] or label_words(name)
            for name in names
        ]
        listed = dict.fromkeys((word for name in spelled for word in name), 1) | dict.fromkeys(spelled[0] or ["?"], 0)
        word_pairs += [(row, 2 * words.setdefault(word, len(words)) + other) for word, other in listed.items()]

    texts = [*map(facts.label_texts.text, known), *(names[0] for names in facts.schema.labels), *words]
    vectors = np.split(
        encoder.encode_labels(texts, progress, "Encoding labels"), np.cumsum([len(known), len(facts.schema.labels)])
    )
    return LabelIndex(
        _lines(terms),
        postings,
        np.bincount(entries[in_name] // 2, _rarity(postings, count)[found[in_name]], count).astype(np.float32),
        np.bincount(entries[in_name] // 2, minlength=count).astype(np.int16),
        known,
        vectors[0],
        vectors[1],
        _lines(list(words)),
        Lists.of_pairs(*zip(*word_pairs, strict=True), len(facts.schema.labels)),
        vectors[2],
    )
