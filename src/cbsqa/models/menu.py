"""The choices that a decoder has at one step, each with its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import numpy.typing as npt

from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.matching import CHANNELS, strength
from cbsqa.retrieval.question import Span
from cbsqa.retrieval.search_index import EMPTY_LABEL, Array
from cbsqa.sexpr.tree import OPERATORS

Slot = Literal[
    "table", "second table", "measure", "more measures", "member", "more members", "place", "more places",
    "period", "threshold", "operator", "part", "verdict",
]  # fmt: skip
SLOTS: tuple[Slot, ...] = get_args(Slot)

KINDS = (
    *("table", "no table", "measure", "member", "default", "all", "level", "stop"),
    *("latest", "newest", "every period", "periods", "some periods"),
    *("no threshold", "threshold", "end", "join", *OPERATORS, "part", "accept", "reject"),
)
"""The grammar's part of the vocabulary. Identifiers are the other part."""

LABEL_KINDS = ("measure", "member", "default")
"""The kinds of choice that name one node of the graph."""

FEATURES = (
    *("precision", "leaf_precision", "context_precision", "recall", "behind_best", "similarity", "less_similar"),
    *(
        "run",
        "length",
        "position",
        "first",
        "total",
        "twin",
        "same_class",
        "inside_class",
        "age_word",
        "around_class",
        "unasked_number",
    ),
    *("unasked_negation", "negation", "excluded", "relative", "index", "money", "count", "unit_known", "adjusted"),
    *("named_place", "place_part", "peer_level", "country", "province", "municipality", "local", "other_level"),
    *("cued", "lacking", "size", "other_grain", "yearly", "monthly", "quarterly", "range", "variant"),
    *("over_time", "over_regions", "over_measures", "over_join", "open_axis", "pair", "additive", "has_threshold"),
    *("scaled", "guessed", "gaps", "weakest"),
)
_COLUMNS = {name: number for number, name in enumerate(FEATURES)}

HIT_CHANNELS = 3 * CHANNELS + 2
"""Spelling, thesaurus and meaning in the label, its context and its note; a span that it uses; the slot's title."""
SPAN_CHANNEL, SLOT_CHANNEL = HIT_CHANNELS - 2, HIT_CHANNELS - 1


class Choice(NamedTuple):
    kind: str
    value: Any = None
    spans: tuple[Span, ...] = ()
    """The periods, places, numbers and cues of the question that it accounts for."""


@dataclass(frozen=True, eq=False)
class Menu:
    choices: list[Choice]
    hits: Floats
    """[choice, word, channel]"""
    features: Floats
    labels: Array
    title_label: int = EMPTY_LABEL

    @classmethod
    def blank(cls, choices: Sequence[Choice], words: int, title_label: int = EMPTY_LABEL) -> "Menu":
        hits = np.zeros((len(choices), words, HIT_CHANNELS), np.float32)
        features = np.zeros((len(choices), len(FEATURES)), np.float32)
        return cls(list(choices), hits, features, np.full(len(choices), EMPTY_LABEL), title_label)

    def mark(self, rows: int | slice | Sequence[int], **features: npt.ArrayLike) -> None:
        for name, value in features.items():
            self.features[rows, _COLUMNS[name]] = value

    def feature(self, name: str) -> Floats:
        return self.features[:, _COLUMNS[name]]

    def explained(self, rows: int | Array) -> Floats:
        """How far a choice accounts for each word."""
        return self._explained[rows]

    @cached_property
    def _explained(self) -> Floats:
        """Worked out on first use, so `hits` must be complete by then."""
        own, context = strength(self.hits[..., :CHANNELS]), strength(self.hits[..., CHANNELS : 2 * CHANNELS])
        return np.maximum(np.maximum(own, 0.9 * context), self.hits[..., SPAN_CHANNEL])

    def touched(self, row: int) -> Floats:
        """How far a choice's note or its slot's title has each word."""
        hits = self.hits[row]
        return np.maximum(strength(hits[..., 2 * CHANNELS : 3 * CHANNELS]), hits[..., SLOT_CHANNEL])
