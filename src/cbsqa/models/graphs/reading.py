"""A finished graph draft, with what it leaves out of the question and how likely it is."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cbsqa.kg_builder.graphs.columns import Array
from cbsqa.models.calibration import logit
from cbsqa.models.graphs.draft import IN_SPANS, GraphDraft
from cbsqa.models.graphs.grammar import GraphGrammar
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.graphs.reach import common
from cbsqa.sexpr.graphs.tree import Aggregate, Back, Clause, Not, Query, Show, Sort, walk

_LEFT_OUT = 0.65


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
    def dropped(self) -> list[str]:
        """The numbers, quotations, negations and names of the question that the expression has no place for."""
        matches, draft = self.grammar.matches, self.draft
        spanned = draft.coverage[:, IN_SPANS] > 0
        explained = spanned | (draft.coverage.max(axis=1) > 0.9)
        # A name that is linked in part may go on with a number.
        beside = {at for move in draft.moves if move.mention for at in (move.positions[0] - 1, move.positions[-1] + 1)}
        givens = (
            own
            for own in matches.givens
            if own.binding and (own.cue or draft.facts.regular or beside.isdisjoint(own.positions))
        )
        found = [own.positions for own in givens if not explained[list(own.positions)].any()]
        negated = any(isinstance(own, Not) for own in walk(self.expression.clauses)) or any(
            move.kind in ("flag", "compare") for move in draft.moves
        )
        found += [(n,) for n, word in enumerate(matches.words) if word.negates and not (negated or spanned[n])]
        # A large graph spells names in too many ways to insist on each word, once it has found one.
        if draft.facts.regular or draft.form == "ASK" or not beside:
            left = np.maximum(self.left_names, self.left_labels * (draft.form == "ASK"))
            taken = {at for positions in found for at in positions} | (set() if draft.facts.regular else beside)
            found += [(at,) for at in np.flatnonzero(left > _LEFT_OUT).tolist() if at not in taken]
        return list(map(matches.quote, found))

    @cached_property
    def unexplained(self) -> Floats:
        return self.grammar.evidence.weights * (1 - self.draft.coverage.max(axis=1))

    @cached_property
    def left_names(self) -> Floats:
        """[word] -> how surely it is a name that the expression lacks."""
        marked = [0.9 * (word.capital and not word.stop) for word in self.grammar.matches.words]
        return (
            np.maximum(self.grammar.evidence.names, marked) * (self.draft.coverage[:, IN_SPANS] == 0) * self.unexplained
        )

    @cached_property
    def left_labels(self) -> Floats:
        """The same for words without a capital that spell a whole label of a small graph, such as "cancelled"."""
        whole = {at for own in self.grammar.matches.mentions if own.evidence.recall > 0.99 for at in own.positions}
        return self.unexplained * [self.draft.facts.regular and at in whole for at in range(len(self.unexplained))]

    @cached_property
    def features(self) -> Floats:
        draft, left, regular = self.draft, self.unexplained, self.draft.facts.regular
        named = [move.mention.evidence for move in draft.moves if move.mention]
        links = [self.grammar.evidence.strengths[link // 2].max() for move in draft.moves for link in move.links[-1:]]
        chances = (
            logit(float(np.exp(self.log_probability))),
            self.log_probability,
            draft.scores[0],
            min(draft.scores[1:]),
        )
        left_out = -self.left_labels.max(), -self.left_names.max(), 1, left.max(), left.sum() / 3, bool(self.dropped)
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
    best = max(range(len(readings)), key=lambda n: totals[n] + 0.3 * chances[n])
    for number, reading in enumerate(readings):
        reading.confidence = totals[best] if number == best else min(chances[number], totals[best])
    return sorted(readings, key=lambda own: (own is not readings[best], -own.confidence))
