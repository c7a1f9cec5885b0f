"""Walks the grammar along a gold expression, and says at each step which choices are right."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cbsqa.execution.selection import dimension_named, members_of
from cbsqa.models.draft import Draft, Step
from cbsqa.models.grammar import MAX_LISTED, Grammar
from cbsqa.sexpr.tree import PAIRWISE, Comparison, Dim, Expression, Operation, Value, values_of
from cbsqa.sources.defaults import default_member
from cbsqa.sources.tables import Dimension, Table

_LONG_LIST = 6
"""A gold list of this many members may be a whole level or dimension, written out."""


class Lesson(NamedTuple):
    step: Step
    right: list[int]
    """Rows of the step's menu; none where the gold cannot be expressed or says nothing."""
    taken: int


def _overlap(first: Collection[str], second: Collection[str]) -> float:
    return 2 * len(set(first) & set(second)) / max(len(first) + len(second), 1)


def required_codes(gold: Expression) -> dict[str, set[str]]:
    """The gold's identifiers per table, which must be on the menus."""
    return {
        value.table: {
            *value.measures,
            *(code for dim in value.dims if len(dim.codes) <= MAX_LISTED for code in dim.codes),
        }
        for value in values_of(gold)
    }


def _as_asked(gold: Expression, grammar: Grammar) -> Expression:
    """A share of the total is written by naming the part alone."""
    if not isinstance(gold, Operation) or gold.operator not in ("PROP", "SHARE") or not isinstance(gold.operand, Value):
        return gold
    total = default_member(dimension_named(grammar.graph.table(gold.operand.table), gold.axis or ""))
    dim = next((own for own in gold.operand.dims if own.name == gold.axis), None)
    part = gold.part or (dim.codes[:1] if dim else ())
    if not dim or not total or (0 < len(dim.codes) <= MAX_LISTED and set(dim.codes) != {*part, total.code}):
        return gold
    dims = tuple(Dim(own.name, part) if own is dim else own for own in gold.operand.dims)
    return Operation("SHARE", gold.axis, replace(gold.operand, dims=dims))


class Teacher:
    def __init__(self, grammar: Grammar, gold: Expression) -> None:
        gold = _as_asked(gold, grammar)
        self._grammar, self._values = grammar, values_of(gold)
        self._operation = gold if isinstance(gold, Operation) else None
        self.finished = grammar.start()

    def lessons(self) -> Iterator[Lesson]:
        """Afterwards, `finished` is the draft that comes closest to the gold."""
        draft = self._grammar.start()
        while draft.slot != "verdict":
            step = self._grammar.step(draft)
            right = self._right(step)
            fallback = [
                row for row in step.rows.tolist() if step.menu.choices[row].kind in ("stop", "periods", "default")
            ]
            taken = (right or fallback or step.rows.tolist())[0]
            yield Lesson(step, right, taken)
            draft = self._grammar.advance(step, taken)
        self.finished = draft

    def _rows(self, step: Step, *kinds: str, among: Collection[object] | None = None) -> list[int]:
        choices = step.menu.choices
        return [
            r for r in step.rows.tolist() if choices[r].kind in kinds and (among is None or choices[r].value in among)
        ]

    def _right(self, step: Step) -> list[int]:
        draft = step.draft
        if "table" in draft.slot:
            return [
                row
                for value in self._values[len(draft.sides) :]
                for row in self._rows(step, "table", among=[value.table])
            ]
        value, side = self._values[len(draft.sides) - 1], draft.sides[-1]
        if "measure" in draft.slot:
            return self._listing(step, value.measures, side.measures)
        if draft.slot == "threshold":
            return self._threshold(step, value.comparison)
        if draft.slot == "operator":
            return self._operator(step, side.table)
        if draft.slot == "part":
            return self._rows(step, "part", among=self._operation.part if self._operation else ())
        further = draft.slot.startswith("more")
        dimension = side.table.dimensions[len(side.dims) - further]
        dim = next((own for own in value.dims if dimension_named(side.table, own.name) is dimension), None)
        if dim is None:
            return self._rows(step, "stop") if further else self._rows(step, "default", "latest", "newest")
        codes = members_of(dim, dimension, side.table, self._grammar.question.today)
        if dimension.kind == "time":
            return self._periods(step, dim, codes)
        if (
            not further
            and (not dim.codes or len(codes) >= _LONG_LIST)
            and (whole := self._whole(step, dimension, codes, bool(dim.codes)))
        ):
            return whole
        return self._listing(step, codes, (side.dims[-1] or Dim("")).codes if further else ())

    def _listing(self, step: Step, wanted: Collection[str], listed: Collection[str]) -> list[int]:
        """Any member still wanted is right; the one that the question names first is taken."""
        menu, rest = step.menu, set(wanted) - set(listed)
        if not rest:
            return self._rows(step, "stop")
        rows = self._rows(step, "measure", "member", "default", among=rest)
        rows.sort(key=lambda row: int((menu.explained(row) > 0.6).argmax()) if menu.explained(row).max() > 0.6 else 999)
        # Nothing tells apart two nodes with one label and one unit, so the twin is as good.
        twins = [
            row
            for row in self._rows(step, "measure", "member")
            if row not in rows and any(_twins(step, row, other) for other in rows)
        ]
        return [*rows, *twins]

    def _whole(self, step: Step, dimension: Dimension, codes: Collection[str], listed: bool) -> list[int]:
        table, today = step.draft.sides[-1].table, self._grammar.question.today
        rows = self._rows(step, "level", "all")
        found = {row: members_of(step.menu.choices[row].value, dimension, table, today) for row in rows}
        overlaps = {row: _overlap(own, codes) for row, own in found.items()}
        best = max(overlaps, key=overlaps.__getitem__)
        enough = 0 if not listed else 0.9 if len(codes) <= MAX_LISTED else 0.55
        return [best] if overlaps[best] >= enough else []

    def _periods(self, step: Step, dim: Dim, codes: Collection[str]) -> list[int]:
        if not dim.codes and not dim.rules:
            return self._rows(step, "every period")
        offered = {row: step.menu.choices[row].value.codes for row in step.rows.tolist()}
        if self._operation and self._operation.operator in PAIRWISE and len(codes) == 2:
            offered = {row: own[:1] + own[-1:] for row, own in offered.items()}  # A change takes a range's ends.
        overlaps = {row: _overlap(own, codes) for row, own in offered.items()}
        best = max(overlaps.values())
        return [row for row, overlap in overlaps.items() if overlap == best >= 0.6]

    def _threshold(self, step: Step, comparison: Comparison | None) -> list[int]:
        if comparison is None:
            return self._rows(step, "no threshold")
        offered = self._rows(step, "threshold")
        return [row for row in offered if np.isclose(step.menu.choices[row].value.number, comparison.number, rtol=0.01)]

    def _operator(self, step: Step, table: Table) -> list[int]:
        operation = self._operation
        if len(step.draft.sides) < len(self._values):
            return self._rows(step, "join")
        if operation is None:
            return self._rows(step, "end")
        axis = dimension_named(table, operation.axis).code if operation.axis and len(self._values) == 1 else None
        rows = self._rows(step, operation.operator)
        return [
            row
            for row in rows
            if (own := step.menu.choices[row].value).axis == axis and own.how_many == operation.count
        ]


def _twins(step: Step, first: int, second: int) -> bool:
    menu = step.menu
    stems = {re.sub(r"_\d+$", "", menu.choices[row].value) for row in (first, second)}
    return len(stems) == 1 and menu.labels[first] == menu.labels[second] and not menu.feature("unit_known")[first]


def same_reading(first: Draft, second: Draft) -> bool:
    """Whether two drafts ask for the same figures, twins aside."""

    def essence(draft: Draft) -> object:
        def plain(table: Table, code: str) -> object:
            measure = table.measure[code]
            return (measure.full_title, measure.unit, measure.description) if not measure.unit else code

        def side(table: Table, value: Value) -> object:
            dims = frozenset((dim.name, frozenset(dim.codes), dim.rules) for dim in value.dims)
            return value.table, frozenset(plain(table, code) for code in value.measures), dims, value.comparison

        return frozenset(side(own.table, own.value) for own in draft.sides), draft.operate

    return essence(first) == essence(second)
