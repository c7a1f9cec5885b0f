"""A finished graph draft, with what it leaves out of the question and how likely it is."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cbsqa.kg_builder.graphs.columns import Array
from cbsqa.models.calibration import logit
from cbsqa.models.graphs.draft import GraphDraft
from cbsqa.models.graphs.grammar import GraphGrammar
from cbsqa.models.graphs.omissions import Omissions
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.graphs.reach import common
from cbsqa.sexpr.graphs.tree import Aggregate, Back, Clause, Query, Show, Sort, walk

_OWN_CHANCE = 0.3
"""Decides between readings that find the same things and show other columns."""
_INCOMPLETE = 0.3
"""A reading that drops part of the question is never stated, so a less likely whole one goes first."""


@dataclass(eq=False)
class GraphReading:
    grammar: GraphGrammar
    draft: GraphDraft
    log_probability: float
    """Of this draft and of those that find the same."""
    confidence: float = 0
    """How much of what was asked it is expected to find."""

    @cached_property
    def expression(self) -> Query:
        return self.draft.expression

    @cached_property
    def omissions(self) -> Omissions:
        return Omissions(self.grammar, self.draft)

    @cached_property
    def dropped(self) -> list[str]:
        """What the question says and the expression has no place for."""
        return list(map(self.grammar.matches.quote, self.omissions.positions()))

    @cached_property
    def features(self) -> Floats:
        draft, left, regular = self.draft, self.omissions.unexplained, self.draft.facts.regular
        named = [move.mention.evidence for move in draft.moves if move.mention]
        links = [self.grammar.evidence.strengths[link // 2].max() for move in draft.moves for link in move.links[-1:]]
        chances = (
            logit(float(np.exp(self.log_probability))),
            self.log_probability,
            draft.scores[0],
            min(draft.scores[1:]),
        )
        left_out = (
            -self.omissions.labels.max(),
            -self.omissions.names.max(),
            1,
            left.max(),
            left.sum() / 3,
            bool(self.dropped),
        )
        shape = (
            draft.form == "ASK",
            draft.form == "COUNT",
            regular,
            not named,
            len(draft.moves) / 10,
            len(draft.columns) > 1,
        )
        fit = min((max(own.recall, own.meaning) for own in named), default=1), any(own.cut for own in named)
        found = min(links, default=1), not len(self._subject), draft.facts.schema.property_graph
        return np.array([*chances, *left_out, *shape, *fit, *found], np.float32)

    @cached_property
    def _subject(self) -> Array:
        """The nodes of the first column, or those that it names."""
        spots, focus = self.draft.pattern.spots, self.draft.pattern.spots[self.draft.focus]
        is_name = focus.link // 2 in self.draft.facts.schema.naming and self.draft.facts.schema.property_graph
        return (spots[focus.parent] if is_name else focus).reach.nodes

    @cached_property
    def _selection(self) -> tuple[object, ...]:
        """What picks from the subject, or computes from it, beyond what the pattern has matched."""
        draft = self.draft
        picking = frozenset(
            (spot.link // 2, getattr(clause, "function", None), use)
            for spot in draft.pattern.spots
            for clause in spot.clauses
            for use in (clause.clauses if isinstance(clause, Aggregate) else [clause])
            if _is_unmatched(use) or (use is not clause and not isinstance(use, Show))
        )
        return draft.form, draft.limit, draft.offset, picking

    def agreement(self, other: "GraphReading") -> float:
        """How far two readings find the same things, whatever other columns they show."""
        mine, theirs = self._subject, other._subject
        if self is other or self._selection != other._selection or self.draft.form == "ASK":
            return float(self is other)
        overlap = 2 * len(common(mine, theirs)) / max(len(mine) + len(theirs), 1)
        return overlap if self._selection == ("SHOW", None, 0, frozenset()) else float(overlap == 1)


def _is_unmatched(clause: Clause) -> bool:
    """Whether only the store can tell what the clause keeps."""
    return any(
        isinstance(own, Sort | Back) or isinstance(getattr(own, "operand", None), Query) for own in walk([clause])
    )


def outcome_key(draft: GraphDraft) -> Hashable:
    """Equal for drafts that are known to give the same result."""
    spots = draft.pattern.spots
    found = spots[draft.focus].reach.nodes
    clauses = list(walk(clause for spot in spots for clause in spot.clauses))
    calculations = sum(isinstance(own, Aggregate) for own in clauses) - (draft.form not in ("SHOW", "ASK"))
    if (
        any(map(_is_unmatched, clauses))
        or calculations
        or len(draft.columns) > 1
        or draft.form not in ("SHOW", "COUNT", "ASK")
    ):
        return draft.key
    return draft.form, draft.limit, (bool(len(found)), draft.used) if draft.form == "ASK" else found.tobytes()


def readings_of(grammar: GraphGrammar, drafts: Sequence[GraphDraft]) -> list[GraphReading]:
    """`drafts` come best first. Those with one result support each other."""
    found: dict[Hashable, GraphReading] = {}
    for draft in drafts:
        reading = found.setdefault(outcome_key(draft), GraphReading(grammar, draft, -np.inf))
        reading.log_probability = float(np.logaddexp(reading.log_probability, draft.log_probability))
    return sorted(found.values(), key=lambda own: -own.log_probability)


def supported(readings: Sequence[GraphReading], chances: Sequence[float]) -> list[GraphReading]:
    """Most confident first. The reading with the most expected overlap leads, and has that as its confidence."""
    totals = [
        sum(chance * own.agreement(other) for other, chance in zip(readings, chances, strict=True)) for own in readings
    ]

    def standing(number: int) -> float:
        return (totals[number] + _OWN_CHANCE * chances[number]) * (_INCOMPLETE if readings[number].dropped else 1)

    best = max(range(len(readings)), key=standing)
    for number, reading in enumerate(readings):
        reading.confidence = totals[best] if number == best else min(chances[number], totals[best])
    return sorted(readings, key=lambda own: (own is not readings[best], -own.confidence))
