"""A partly written expression, and what it has explained of the question so far."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from cbsqa.models.menu import Choice, Menu, Slot
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.search_index import Array
from cbsqa.sexpr.tree import Comparison, Dim, Expression, Join, Operation, Operator, Value
from cbsqa.sources.tables import Table

IN_TITLE, IN_CHOICES, IN_NOTES = range(3)


class Side(NamedTuple):
    """One VALUE."""

    table: Table
    measures: tuple[str, ...] = ()
    dims: tuple[Dim | None, ...] = ()
    """For the table's dimensions so far; None leaves one to its default."""
    comparison: Comparison | None = None

    @property
    def value(self) -> Value:
        return Value(self.table.info.id, self.measures, tuple(filter(None, self.dims)), self.comparison)


class Operate(NamedTuple):
    operator: Operator
    axis: str | None
    how_many: int = 0
    part: tuple[str, ...] = ()
    """For PROP the part; for SHARE the whole."""


class Pick(NamedTuple):
    """A choice that was made."""

    slot: Slot
    menu: Menu
    row: int
    side: int
    dimension: int
    log_probability: float

    @property
    def choice(self) -> Choice:
        return self.menu.choices[self.row]


@dataclass(frozen=True, eq=False)
class Draft:
    slot: Slot
    """What comes next; at "verdict" the expression is complete."""
    coverage: Floats
    """[word] -> how far the table's title, the choices and their notes have it"""
    sides: tuple[Side, ...] = ()
    operate: Operate | None = None
    picks: tuple[Pick, ...] = ()
    log_probability: float = 0

    def with_log_probability(self, value: float) -> "Draft":
        return replace(self, log_probability=value)

    @cached_property
    def key(self) -> Hashable:
        """Equal for drafts that listed the same members in another order."""
        return self.slot, frozenset((id(pick.menu), pick.row, pick.side) for pick in self.picks), self.operate

    @cached_property
    def explained(self) -> Floats:
        """Per word: how far the table's title or a choice has it. Notes do not count."""
        return self.coverage[:, :IN_NOTES].max(axis=1)

    @cached_property
    def selects_several(self) -> bool:
        """Whether any one table gives more than one cell."""
        return any(
            pick.choice.kind in ("all", "level")
            or (pick.slot.startswith("more") and pick.choice.kind != "stop")
            or (pick.slot == "period" and len(pick.choice.value.codes) > 1)
            for pick in self.picks
        )

    @property
    def expression(self) -> Expression:
        values = [side.value for side in self.sides]
        operand = Join(self._join_keys(), *values) if len(values) == 2 else values[0]
        if self.operate is None:
            return operand
        if self.operate.operator == "SHARE":
            # The question names the part; the whole is the dimension's total.
            dims = (
                replace(d, codes=(*d.codes, *self.operate.part)) if d.name == self.operate.axis else d
                for d in values[0].dims
            )
            return Operation("SHARE", self.operate.axis, replace(values[0], dims=tuple(dims)))
        return Operation(self.operate.operator, self.operate.axis, operand, self.operate.part, self.operate.how_many)

    def _join_keys(self) -> tuple[str, ...]:
        left, right = self.sides
        measures = [code for code in left.measures if code in right.measures]
        shared = [dimension for dimension in left.table.dimensions if dimension.code in right.table.dimension]
        dimensions = [dimension.code for dimension in sorted(shared, key=lambda found: found.kind != "time")]
        return tuple([*measures, *dimensions] if self.operate else [*dimensions, *measures])[:1]


class Step(NamedTuple):
    """A draft with the rows of a menu that may legally follow it."""

    draft: Draft
    menu: Menu
    rows: Array

    def gives_up(self, row: int) -> bool:
        return self.menu.choices[row].kind == "no table"
