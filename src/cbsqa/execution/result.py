"""What running an expression gives."""

from dataclasses import dataclass
from typing import NamedTuple

from cbsqa.execution.selection import Selection
from cbsqa.sexpr.tree import Expression
from cbsqa.sources.tables import Measure, Member, Table


class Cell(NamedTuple):
    table: Table
    measure: Measure
    members: tuple[Member, ...]
    """One for each of the table's dimensions."""
    value: float | str

    @property
    def provisional(self) -> bool:
        return any(member.provisional for member in self.members if member.status)


class Figure(NamedTuple):
    """One number of a result: a cell, or a computation over `cells`."""

    value: float | str | None
    """None for a gap in a join, and for a calculation that has no result."""
    unit: str
    cells: tuple[Cell, ...]
    formula: str = ""
    among: tuple[Cell, ...] = ()
    """All the cells that the operator worked over, whether they passed or won or not."""

    @property
    def about(self) -> tuple[Cell, ...]:
        """The cells whose common measure and members name this figure."""
        return self.among if self.formula else self.cells[:1]


@dataclass(frozen=True)
class Result:
    expression: Expression
    """Resolved: it gives the same cells when run again."""
    selections: tuple[Selection, ...]
    figures: list[Figure]
    unused: list[Cell]
    """Fetched, but not shown or computed with."""
    missing: int
    """Listed cells without a value."""
    absent: int
    """Members chosen by rule that have no value, such as abolished municipalities."""
    requests: list[str]
    modified: dict[str, str]
    unconfirmed: tuple[str, ...] = ()
    """Tables whose cells come from the cache while the source is down."""
    unindexed: tuple[Member, ...] = ()
    """Members that a rule or default would have reached, had the source not added them after the index was built."""
