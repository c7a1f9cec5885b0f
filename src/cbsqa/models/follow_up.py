"""Follow-up questions: "en in Utrecht?" changes one part of the previous expression and keeps the rest."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from cbsqa.models.draft import IN_CHOICES, IN_TITLE, Draft, Side
from cbsqa.models.gaps import Gap
from cbsqa.models.grammar import FIRST_SLOTS, Grammar
from cbsqa.models.greedy import GreedyPolicy
from cbsqa.models.menu import Slot
from cbsqa.models.operator_menus import ranking_sizes
from cbsqa.models.reading import Reading
from cbsqa.retrieval.matching import CHANNELS, strength
from cbsqa.retrieval.period_members import shifted_member
from cbsqa.retrieval.period_relative import Shift, find_shift
from cbsqa.sexpr.tree import PAIRWISE, Dim, Expression, Join, Operation, Value, values_of, with_values
from cbsqa.sources.tables import Table

_CONTINUES = re.compile(r"\W*(en|and|maar|but|ook|also|(what|how) about|hoe zit (het|dat)|wat als|same|hetzelfde)\b")
_RANKING_CUES = frozenset({"MAX", "MIN", "TOP"})
_NAMED = 0.6
_SURE, _DOUBTFUL = 0.95, 0.2
"""Fixed confidences: follow-ups are read by rule, not by the calibrated decoder."""


class FollowUp(Reading):
    """A reading whose draft has only the choices that the follow-up makes."""

    _applied: Sequence[str] = ()
    """Words that changed the expression without a choice in the draft."""
    _lacking: Sequence[Gap] = ()

    @property
    def gaps(self) -> list[Gap]:
        return [*self._lacking, *(gap for gap in super().gaps if gap.words not in self._applied)]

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
        if self.grammar.question.cue_names & _RANKING_CUES and not others:
            self._rank(value)

    def _rank(self, value: Value) -> None:
        """For "en de laagste?", if one dimension has several members to choose from."""
        question = self.grammar.question
        if len(axes := [dim.name for dim in value.dims if len(dim.codes) != 1]) == 1:
            count = question.rank.place if question.rank else next(iter(ranking_sizes(question)), 0)
            if "MIN" in question.cue_names:
                self.expression = Operation("BOTTOM" if count else "MIN", axes[0], value, count=count)
            else:
                self.expression = Operation("TOP" if count else "MAX", axes[0], value, count=count)
            self._applied = [*map(question.quote, question.cues), *map(question.quote, question.numbers[: bool(count)])]

    def shift(self, previous: Expression, shift: Shift) -> None:
        """For "en een jaar eerder?": every period moves, or none does."""
        words, values = self.grammar.question.quote(shift), []
        self.expression, self._applied = previous, [gap.words for gap in self.gaps]
        moved: dict[str, str | None] = {}
        for value in values_of(previous):
            times = {time.code: time for time in self.grammar.graph.table(value.table).of_kind("time")}
            dims = [dim for dim in value.dims if dim.name in times]
            moved |= {code: shifted_member(times[dim.name], code, shift) for dim in dims for code in dim.codes}
            if not dims or any(dim.rules for dim in dims) or not moved or None in moved.values():
                self._lacking = [Gap("period", words)]
                return
            new = {dim: Dim(dim.name, tuple(moved[code] or code for code in dim.codes)) for dim in dims}
            values.append(replace(value, dims=tuple(new.get(dim, dim) for dim in value.dims)))
        self.expression = with_values(previous, tuple(values))
        if isinstance(self.expression, Operation):
            self.expression = replace(self.expression, part=tuple(moved.get(c) or c for c in self.expression.part))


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
    table = grammar.graph.table(values_of(previous)[0].table)
    if (shift := find_shift(question.plain)) and all(
        word.role == "stop" or shift.start <= word.start < shift.end for word in question.words
    ):
        reading = FollowUp(grammar, replace(_opened(grammar, table), slot="verdict"), _SURE, fit=_SURE)
        reading.shift(previous, shift)
        return reading
    draft = _changes(grammar, table)
    left_out = demands * (draft.explained < _NAMED) > 0
    ranks = question.cue_names & _RANKING_CUES
    if continues(question.plain):
        # "En de inflatie?" names another table's topic; "en vrouwen?" a group that this table lacks.
        in_titles = strength(grammar.candidates.hits[:, :, :CHANNELS]).max(axis=0)
        if (left_out & (in_titles > 0.8)).any():
            return None
    elif ranks or left_out.any() or draft.sides[0].measures or (demands * draft.coverage[:, IN_TITLE] > 0.1).any():
        return None
    if not (left_out.any() or len(draft.picks) > 1 or question.places or question.periods or ranks):
        return None
    confidence = _DOUBTFUL if left_out.any() else _SURE
    reading = FollowUp(grammar, draft, confidence, fit=confidence)
    reading.amend(previous)
    return reading


def continues(text: str) -> bool:
    return bool(_CONTINUES.match(text.lower()))


def _opened(grammar: Grammar, table: Table) -> Draft:
    start = grammar.step(grammar.start())
    return grammar.advance(start, [choice.value for choice in start.menu.choices].index(table.info.id))


def _changes(grammar: Grammar, table: Table) -> Draft:
    """A draft with only those choices that explain a word of the question."""
    policy, draft = GreedyPolicy(grammar), _opened(grammar, table)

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
