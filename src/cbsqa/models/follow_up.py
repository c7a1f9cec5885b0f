"""Follow-up questions: "en in Utrecht?" changes one part of the previous expression and keeps the rest."""

import re
from collections.abc import Mapping
from dataclasses import replace

from cbsqa.models.draft import IN_CHOICES, IN_TITLE, Draft, Side
from cbsqa.models.grammar import FIRST_SLOTS, Grammar
from cbsqa.models.greedy import GreedyPolicy
from cbsqa.models.menu import Slot
from cbsqa.models.reading import Reading
from cbsqa.retrieval.matching import CHANNELS, strength
from cbsqa.sexpr.tree import PAIRWISE, Dim, Expression, Join, Operation, Value, values_of
from cbsqa.sources.tables import Table

_CONTINUES = re.compile(r"\W*(en|and|maar|but|ook|also|(what|how) about|hoe zit (het|dat)|wat als|same|hetzelfde)\b")
_NAMED = 0.6
_SURE, _DOUBTFUL = 0.95, 0.2
"""Fixed confidences: follow-ups are read by rule, not by the calibrated decoder."""


class FollowUp(Reading):
    """A reading whose draft has only the choices that the follow-up makes."""

    def amend(self, previous: Expression) -> None:
        changed = self.draft.sides[0]
        shared = {dim.name: dim for dim in changed.dims if dim}
        if isinstance(previous, Operation) and previous.operator in PAIRWISE:
            # A change runs between the ends of a range.
            for time in changed.table.of_kind("time"):
                if time.code == previous.axis and len(codes := shared.get(time.code, Dim("")).codes) > 2:
                    shared[time.code] = Dim(time.code, (codes[0], codes[-1]))
        first, *others = values_of(previous)
        dims = (*(dim for dim in first.dims if dim.name not in shared), *shared.values())
        value = Value(
            first.table, changed.measures or first.measures, dims, None if changed.measures else first.comparison
        )
        # The other table of a join follows where it has the same members.
        for number, other in enumerate(others):
            known = self.grammar.graph.table(other.table).dimension
            fits = {n: d for n, d in shared.items() if n in known and set(d.codes) <= set(known[n].by_code)}
            others[number] = replace(other, dims=tuple(fits.get(dim.name, dim) for dim in other.dims))
        operand = previous.operand if isinstance(previous, Operation) else previous
        if isinstance(operand, Join):
            keys = tuple(key for key in operand.keys if key not in first.measures or key in value.measures)
            self.expression = Join(keys, value, *others)
        else:
            self.expression = value
        if isinstance(previous, Operation) and _still_applies(previous, shared, self.draft):
            self.expression = replace(previous, operand=self.expression)


def _still_applies(operation: Operation, changed: Mapping[str, Dim], draft: Draft) -> bool:
    """The highest of 2015 to 2020 is no longer asked after "and in 2021?"."""
    if operation.axis is None:
        one_table = isinstance(operation.operand, Value)
        return not (draft.selects_several or (one_table and draft.sides[0].measures))
    if (axis := changed.get(operation.axis)) is None:
        return True
    if operation.operator in PAIRWISE:
        return len(axis.codes) == 2
    return len(axis.codes) != 1 and set(operation.part) <= set(axis.codes)


def follow_up(grammar: Grammar, previous: Expression) -> Reading | None:
    """None if the question stands on its own. The grammar's candidates must hold the previous table."""
    question, demands = grammar.question, grammar.matches.demands
    draft = _changes(grammar, grammar.graph.table(values_of(previous)[0].table))
    left_out = demands * (draft.explained < _NAMED) > 0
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
