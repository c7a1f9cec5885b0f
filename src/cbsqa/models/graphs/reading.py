"""A finished graph draft, with what it leaves out of the question and how likely it is."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cbsqa.models.calibration import logit
from cbsqa.models.graphs.draft import IN_SPANS, GraphDraft
from cbsqa.models.graphs.grammar import GraphGrammar
from cbsqa.retrieval.encoder import Floats
from cbsqa.sexpr.graphs.tree import Aggregate, Back, Compare, Not, Query, Sort, walk


@dataclass(eq=False)
class GraphReading:
    grammar: GraphGrammar
    draft: GraphDraft
    log_probability: float
    """Of this draft and of those that find the same."""
    confidence: float = 0
    """The chance that this is what was asked."""

    @cached_property
    def expression(self) -> Query:
        return self.draft.expression

    @cached_property
    def dropped(self) -> list[str]:
        """The numbers, quotations and negations of the question that the expression has no place for."""
        matches, draft = self.grammar.matches, self.draft
        spanned = draft.coverage[:, IN_SPANS] > 0
        explained = spanned | (draft.coverage.max(axis=1) > 0.9)
        found = [own.positions for own in matches.givens if own.binding and not explained[list(own.positions)].any()]
        negated = any(isinstance(own, Not) for own in walk(self.expression.clauses)) or any(
            move.kind in ("flag", "compare") for move in draft.moves
        )
        found += [(n,) for n, word in enumerate(matches.words) if word.negates and not (negated or spanned[n])]
        return list(map(matches.quote, found))

    @cached_property
    def unexplained(self) -> Floats:
        return self.grammar.evidence.weights * (1 - self.draft.coverage.max(axis=1))

    @cached_property
    def left_names(self) -> Floats:
        """[word] -> how surely it is a name that the expression lacks."""
        words, coverage = self.grammar.matches.words, self.draft.coverage
        marked = [0.8 * (word.capital and not word.stop and n > 0) for n, word in enumerate(words)]
        return np.maximum(self.grammar.evidence.names, marked) * (coverage[:, IN_SPANS] == 0) * self.unexplained

    @cached_property
    def features(self) -> Floats:
        draft, left = self.draft, self.unexplained
        named = [move.mention.evidence for move in draft.moves if move.mention]
        links = [self.grammar.evidence.strengths[link // 2].max() for move in draft.moves for link in move.links[-1:]]
        return np.array(
            [
                *(
                    logit(float(np.exp(self.log_probability))),
                    self.log_probability,
                    draft.scores[0],
                    min(draft.scores[1:]),
                ),
                *(0, 0, 1, left.max(), left.sum() / 3, left.sum() / self.grammar.evidence.weights.sum()),
                *(self.left_names.max(), bool(self.dropped), not len(draft.pattern.spots[draft.focus].reach)),
                *(draft.form == "ASK", draft.facts.regular, not named, len(draft.moves) / 10),
                min((max(own.recall, own.meaning) for own in named), default=1),
                *(any(own.cut for own in named), min(links, default=1), len(draft.columns) > 1),
            ],
            np.float32,
        )


def outcome_key(draft: GraphDraft) -> Hashable:
    """Equal for drafts that are known to give the same result."""
    spots = draft.pattern.spots
    found = spots[draft.focus].reach.nodes
    clauses = list(walk(clause for spot in spots for clause in spot.clauses))
    calculations = sum(isinstance(own, Aggregate) for own in clauses) - (draft.form not in ("SHOW", "ASK"))
    unknown = any(
        isinstance(own, Sort | Back) or (isinstance(own, Compare) and isinstance(own.operand, Query)) for own in clauses
    )
    if unknown or calculations or len(draft.columns) > 1 or draft.form not in ("SHOW", "COUNT", "ASK"):
        return draft.key
    return draft.form, draft.limit, (bool(len(found)), draft.used) if draft.form == "ASK" else found.tobytes()


def readings_of(grammar: GraphGrammar, drafts: Sequence[GraphDraft]) -> list[GraphReading]:
    """`drafts` come best first. Those with one result support each other."""
    found: dict[Hashable, GraphReading] = {}
    for draft in drafts:
        reading = found.setdefault(outcome_key(draft), GraphReading(grammar, draft, -np.inf))
        reading.log_probability = float(np.logaddexp(reading.log_probability, draft.log_probability))
    return sorted(found.values(), key=lambda own: -own.log_probability)
