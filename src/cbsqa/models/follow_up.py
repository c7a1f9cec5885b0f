"""Follow-up questions: "en in Utrecht?" changes one part of the previous expression and keeps the rest."""

import re
from dataclasses import replace

from cbsqa.models.draft import IN_CHOICES, IN_NOTES, IN_TITLE, Draft, Side
from cbsqa.models.grammar import FIRST_SLOTS, Grammar
from cbsqa.models.greedy import GreedyPolicy
from cbsqa.models.menu import Slot
from cbsqa.models.reading import Reading
from cbsqa.retrieval.matching import CHANNELS, strength
from cbsqa.sexpr.tree import PAIRWISE, Expression, Operation, Value, values_of, with_values
from cbsqa.sources.tables import Table

_CONTINUES = re.compile(r"\W*(en|and|maar|but|ook|also|(what|how) about|hoe zit (het|dat)|wat als|same|hetzelfde)\b")
_NAMED = 0.6
_SURE, _DOUBTFUL = 0.95, 0.2
"""Fixed confidences: follow-ups are read by rule, not by the calibrated decoder."""


class FollowUp(Reading):
    """A reading whose draft has only the choices that the follow-up makes."""

    def amend(self, previous: Expression) -> None:
        changed = self.draft.sides[0]
        names = {dim.name for dim in changed.dims if dim}
        first, *others = values_of(previous)
        dims = (*(dim for dim in first.dims if dim.name not in names), *filter(None, changed.dims))
        value = Value(
            first.table, changed.measures or first.measures, dims, None if changed.measures else first.comparison
        )
        # The other table of a join follows where it has the same members.
        shared = {dim.name: dim for dim in changed.dims if dim}
        for number, other in enumerate(others):
            known = self.grammar.graph.table(other.table).dimension
            fits = {n: d for n, d in shared.items() if n in known and set(d.codes) <= set(known[n].by_code)}
            others[number] = replace(other, dims=tuple(fits.get(dim.name, dim) for dim in other.dims))
        self.expression = with_values(previous, (value, *others))
        if isinstance(previous, Operation) and (axis := shared.get(previous.axis or "")):
            lost = len(axis.codes) == 1 or not set(previous.part) <= set(axis.codes)
            if lost or (previous.operator in PAIRWISE and len(axis.codes) != 2):
                self.expression = with_values(previous.operand, (value, *others))


def follow_up(grammar: Grammar, previous: Expression) -> Reading | None:
    """None if the question stands on its own. The grammar's candidates must hold the previous table."""
    question, demands = grammar.question, grammar.matches.demands
    draft = _changes(grammar, grammar.graph.table(values_of(previous)[0].table))
    left_out = demands * (draft.coverage[:, :IN_NOTES].max(axis=1) < _NAMED) > 0
    if _CONTINUES.match(question.plain):
        # "En de inflatie?" names another table's topic; "en vrouwen?" a group that this table lacks.
        in_titles = strength(grammar.candidates.hits[:, :, :CHANNELS]).max(axis=0)
        if (left_out & (in_titles > 0.8)).any():
            return None
    elif left_out.any() or draft.sides[0].measures or (demands * draft.coverage[:, IN_TITLE] > 0.1).any():
        return None
    if not (left_out.any() or len(draft.picks) > 1 or question.places or question.periods):
        return None
    confidence = _DOUBTFUL if left_out.any() else _SURE
    reading = FollowUp(grammar, draft, confidence, fit=confidence)
    reading.amend(previous)
    return reading


def _changes(grammar: Grammar, table: Table) -> Draft:
    """A draft with only those choices that explain a word of the question."""
    policy, start = GreedyPolicy(grammar), grammar.step(grammar.start())
    draft = grammar.advance(start, [choice.value for choice in start.menu.choices].index(table.info.id))

    def if_named(draft: Draft, slot: Slot) -> Draft:
        tried = policy.advance(replace(draft, slot=slot))
        while tried.slot in ("more members", "more places"):
            tried = policy.advance(tried)
        new = (tried.coverage[:, IN_CHOICES] >= _NAMED) & (draft.coverage[:, IN_CHOICES] < _NAMED)
        spans = any(pick.choice.spans for pick in tried.picks[len(draft.picks) :])
        return tried if spans or (new & (grammar.matches.demands > 0)).any() else draft

    # Dimensions go first: "en vrouwen?" more often names a member than a measure.
    for position, dimension in enumerate(table.dimensions):
        draft = if_named(draft, FIRST_SLOTS[dimension.kind])
        draft = replace(draft, sides=(Side(table, (), (*draft.sides[0].dims, None)[: position + 1]),))
    return replace(if_named(draft, "measure"), slot="verdict")
