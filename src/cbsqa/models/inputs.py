"""Questions and steps as the arrays that the network reads."""

import math
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, get_args

import numpy as np

from cbsqa.models.draft import Draft, Step
from cbsqa.models.gaps import find_gaps, unexplained_weights
from cbsqa.models.grammar import NAMED, Grammar
from cbsqa.models.menu import FEATURES, HIT_CHANNELS, KINDS, SLOTS, Choice, Menu
from cbsqa.models.protocols import Shape
from cbsqa.retrieval.cues import CUE_NAMES
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.question import Role
from cbsqa.retrieval.retriever import TABLE_CHANNELS, TABLE_FEATURES
from cbsqa.retrieval.search_index import EMPTY_LABEL, NO_TERM, Array, SearchIndex
from cbsqa.retrieval.words import FILLER_WORDS, stem

BUCKETS = 2**15
"""Terms share this many learned vectors by hash, so that any index fits one checkpoint."""
LABEL_TERMS = 10
_ROLES = get_args(Role)
TABLES = Shape(
    word_features=len(_ROLES) + 10,
    question_features=len(CUE_NAMES) + 6,
    states=6,
    kinds=len(KINDS),
    slots=len(SLOTS),
    evidence=(HIT_CHANNELS, len(FEATURES)),
    table_evidence=(TABLE_CHANNELS, len(TABLE_FEATURES)),
)
_KIND_IDS = {kind: number for number, kind in enumerate(KINDS)}


def bucket(term: str) -> int:
    return zlib.crc32(term.encode()) % (BUCKETS - 1) + 1


class QuestionInput(NamedTuple):
    vector: Array
    features: Array
    word_vectors: Array
    word_buckets: Array
    word_features: Array
    active: Array
    """The words that can match a label. Function words only give context."""


class StepInput(NamedTuple):
    slot: int
    state: Array
    context_labels: Array
    """The table's title, the slot's title and the previous choice."""
    coverage: Array
    kinds: Array
    labels: Array
    features: Array
    hits: Array
    """In 255ths."""


class LabelBank:
    """An identifier's embedding is computed from its label: the encoder's vector and the label's terms."""

    def __init__(self, index: SearchIndex) -> None:
        self._index, self.size = index, index.label_vectors.ntotal
        self._term_buckets = np.array([bucket(term) for term in index.names.terms])
        self._term_buckets[NO_TERM] = 0

    def vectors(self, labels: Array) -> Floats:
        return self._index.label_vectors.reconstruct_batch(labels) * (labels != EMPTY_LABEL)[:, None]

    def buckets(self, labels: Array) -> Array:
        arrays = self._index.arrays
        positions = arrays.label_starts[labels, None] + np.arange(LABEL_TERMS)
        inside = positions < arrays.label_starts[labels + 1, None]
        return self._term_buckets[arrays.unit_terms[positions * inside, 0]] * inside


label_bank = lru_cache(maxsize=4)(LabelBank)


def question_input(grammar: Grammar) -> QuestionInput:
    matches, question = grammar.matches, grammar.question
    in_cue = set(question.positions(question.cues))
    known = np.zeros(len(question.words), np.float32)
    np.maximum.at(known, matches.words, matches.strengths)
    buckets, features = [], []
    for position, word in enumerate(question.words):
        # Which year or town it is says nothing about the table.
        masked = word.role == "place" or (word.text[0].isdecimal() and word.role != "content")
        texts = (f"<{word.role}>",) * 2 if masked else (word.text, word.whole)
        buckets.append([bucket(stem(text, question.language)) for text in texts])
        features.append(
            [
                *(word.role == role for role in _ROLES),
                matches.weights[position],
                known[position],
                word.text != word.whole,
                word.text[0].isdecimal(),
                word.whole in FILLER_WORDS,
                position in in_cue,
                word.start in question.exclusion,
                word.start > 0 and question.text[word.start].isupper(),
                "," in question.text[word.end : word.end + 1],
                min(len(word.text), 12) / 12,
            ]
        )
    whole = [
        *(name in question.cue_names for name in CUE_NAMES),
        question.language == "en",
        *(min(len(spans), 3) / 2 for spans in (question.periods, question.places, question.thresholds)),
        any(not span.is_single for span in question.periods),
        np.log(len(question.words)) / 3,
    ]
    unmasked = np.array([word.role != "place" for word in question.words])[:, None]
    active = np.flatnonzero([word.role != "stop" for word in question.words])
    return QuestionInput(
        matches.vector.astype(np.float16),
        np.array(whole, np.float16),
        (matches.word_vectors * unmasked).astype(np.float16),
        np.array(buckets, np.int32),
        np.array(features, np.float16),
        active if len(active) else np.zeros(1, np.int64),
    )


def step_input(step: Step, active: Array) -> StepInput:
    draft, menu, rows = step
    labels = (pick.menu.labels[pick.row] for pick in reversed(draft.picks))
    previous = next((label for label in labels if label != EMPTY_LABEL), EMPTY_LABEL)
    title = next(
        (pick.menu.labels[pick.row] for pick in reversed(draft.picks) if pick.choice.kind == "table"), EMPTY_LABEL
    )
    listed = next((n for n, pick in enumerate(reversed(draft.picks)) if not pick.slot.startswith("more")), 0)
    side = draft.sides[-1] if draft.sides else None
    state = [
        len(draft.sides) == 2,
        min(listed, 4) / 2,
        bool(side and len(side.measures) > 1),
        bool(side and any(dim and len(dim.codes) != 1 for dim in side.dims)),
        min(len(side.table.dimensions) - len(side.dims), 4) / 3 if side else 0,
        math.log(len(menu.choices)) / 3,
    ]
    return StepInput(
        SLOTS.index(draft.slot),
        np.array(state, np.float16),
        np.array([title, menu.title_label, previous]),
        draft.coverage[active].astype(np.float16),
        np.array([_KIND_IDS[menu.choices[row].kind] for row in rows.tolist()], np.int16),
        menu.labels[rows],
        menu.features.take(rows, 0).astype(np.float16),
        (menu.hits.take(rows, 0).take(active, 1) * 255).astype(np.uint8),
    )


def verdict_step(grammar: Grammar, draft: Draft) -> Step:
    """The last step: accept the finished draft as a reading of the question, or reject it."""
    menu = Menu.blank([Choice("accept"), Choice("reject")], len(grammar.question.words))

    def values(kinds: Sequence[str], feature: str) -> list[float]:
        return [pick.menu.feature(feature)[pick.row] for pick in draft.picks if pick.choice.kind in kinds]

    members = [pick for pick in draft.picks if pick.choice.kind == "member" and not pick.choice.spans]
    left, title = unexplained_weights(grammar, draft), int(draft.picks[0].menu.labels[draft.picks[0].row])
    matches, titles = grammar.matches, np.array([title])
    precision, similarity = grammar.cached(
        ("title", title), lambda: (matches.precision(titles)[0], matches.similarity(titles)[0])
    )
    menu.mark(
        slice(None),
        precision=min(values(["measure"], "precision")),
        similarity=min(values(["measure"], "similarity")),
        first=min(values(["measure"], "first")),
        total=min(values(["measure"], "total")),
        relative=max(values(["measure"], "relative")),
        leaf_precision=min((pick.menu.feature("leaf_precision")[pick.row] for pick in members), default=1),
        context_precision=precision,
        less_similar=2 * similarity,
        unasked_number=max(values(["measure", "member"], "unasked_number")),
        unasked_negation=max(values(["measure", "member"], "unasked_negation")),
        guessed=sum(pick.menu.explained(pick.row).max() < NAMED for pick in members) / 2,
        # A period that the table lacks is no fault of the reading.
        gaps=min(2, sum(gap.kind != "period" for gap in find_gaps(grammar, draft))),
        weakest=left.max(),
        recall=min(3, left.sum()) / 2,
    )
    return Step(draft, menu, np.arange(2))
