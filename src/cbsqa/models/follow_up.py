"""Follow-up questions: "en in Utrecht?" changes one part of the previous expression and keeps the rest."""

import re
from dataclasses import replace

import numpy as np

from cbsqa.models.draft import IN_CHOICES, Draft, Side, Step
from cbsqa.models.gaps import unexplained_weights
from cbsqa.models.grammar import FIRST_SLOTS, Grammar
from cbsqa.models.greedy import GreedyPolicy
from cbsqa.models.reading import Reading
from cbsqa.sexpr.tree import PAIRWISE, Dim, Expression, Operation, Value, values_of, with_values

_CONTINUES = re.compile(r"\W*(en|and|maar|but|ook|also|(what|how) about|hoe zit (het|dat)|wat als|same|hetzelfde)\b")
_MAX_UNEXPLAINED = 0.45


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
    question, policy = grammar.question, GreedyPolicy(grammar)
    table = grammar.graph.table(values_of(previous)[0].table)
    start = grammar.step(grammar.start())
    draft = grammar.advance(
        start, next(n for n, choice in enumerate(start.menu.choices) if choice.value == table.info.id)
    )
    topic = unexplained_weights(grammar, grammar.start())
    if topic.any() and not _CONTINUES.match(question.plain) and np.count_nonzero(topic) > 1:
        return None

    def greedy(draft: Draft) -> Draft:
        step: Step = grammar.step(draft)
        return grammar.advance(step, int(step.rows[policy([step])[0].argmax()]))

    def gained(before: Draft, after: Draft) -> bool:
        new = (after.coverage[:, IN_CHOICES] > 0.6) & (before.coverage[:, :2].max(axis=1) < 0.6) & (topic > 0)
        return bool(new.any()) or any(pick.choice.spans for pick in after.picks[len(before.picks) :])

    # Dimensions go first: "en vrouwen?" more often names a member than a measure.
    for position, dimension in enumerate(table.dimensions):
        side = Side(table, (), (*draft.sides[0].dims, *[None] * position)[:position])
        draft = replace(draft, sides=(side,), slot=FIRST_SLOTS[dimension.kind])
        tried = greedy(draft)
        while tried.slot.startswith("more"):
            tried = greedy(tried)
        draft = tried if gained(draft, tried) else draft
    dims: tuple[Dim | None, ...] = draft.sides[0].dims
    if gained(draft, tried := greedy(replace(draft, slot="measure"))):
        draft = tried
    draft = replace(
        draft,
        slot="verdict",
        sides=(draft.sides[0]._replace(dims=(*dims, *[None] * (len(table.dimensions) - len(dims)))),),
    )
    if unexplained_weights(grammar, draft).max() > _MAX_UNEXPLAINED or not (
        len(draft.picks) > 1 or question.places or question.periods
    ):
        return None
    reading = FollowUp(grammar, draft, confidence=0.95, fit=0.95)
    reading.amend(previous)
    return reading
