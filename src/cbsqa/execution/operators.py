"""Thresholds, arithmetic, rankings and joins over fetched cells."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from cbsqa.execution.refusals import NoFigureError, RefusalError, UnsoundError
from cbsqa.execution.result import Cell, Figure
from cbsqa.execution.selection import Selection, dimension_named, join_dimensions
from cbsqa.sexpr.tree import RANKINGS, Comparator, Comparison, Operation
from cbsqa.sources.units import read_unit

PERCENTAGE_POINTS = "%-point"
INDEX_POINTS = "index-point"
_TESTS: dict[Comparator, Callable[[float, float], bool]] = {
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
_TERMS_IN_FORMULA = 12


def number_of(cell: Cell, unit: str = "") -> float:
    """The cell's value, expressed in `unit` if that has another multiplier."""
    if isinstance(cell.value, str):
        raise UnsoundError(
            f"‘{cell.measure.title}’ is tekst; daarmee valt niet te rekenen.",
            f"‘{cell.measure.title}’ is text, which cannot be computed with.",
        )
    if not unit or not cell.measure.unit or unit == cell.measure.unit:
        return cell.value
    return cell.value * read_unit(cell.measure.unit).multiplier / read_unit(unit).multiplier


def passes(cell: Cell, comparison: Comparison | None) -> bool:
    return comparison is None or _TESTS[comparison.comparator](number_of(cell), comparison.number)


def as_figure(cell: Cell) -> Figure:
    return Figure(cell.value, cell.measure.unit, (cell,))


def joined(keys: Sequence[str], selections: Sequence[Selection], sides: Sequence[Sequence[Cell]]) -> list[Figure]:
    """A full outer join in long form: the cells of each key together, with an empty figure where a side has none."""
    tables = [selection.table for selection in selections]
    shared = [found for key in keys if (found := join_dimensions(key, tables))]
    axes = [[table.dimensions.index(found[side]) for found in shared] for side, table in enumerate(tables)]
    groups: dict[tuple[str, ...], tuple[list[Cell], list[Cell]]] = defaultdict(lambda: ([], []))
    for side, cells in enumerate(sides):
        for cell in cells:
            groups[tuple(cell.members[axis].code for axis in axes[side])][side].append(cell)
    figures: list[Figure] = []
    for group in groups.values():
        for side, other in ((0, 1), (1, 0)):
            figures += map(as_figure, group[side])
            if sides[side] and not group[side]:
                like, members = sides[side][0], list(sides[side][0].members)
                for own_axis, other_axis in zip(axes[side], axes[other], strict=True):
                    members[own_axis] = group[other][0].members[other_axis]
                figures.append(Figure(None, like.measure.unit, (like._replace(members=tuple(members)),)))
    return figures


def apply(operation: Operation, selections: Sequence[Selection], sides: Sequence[Sequence[Cell]]) -> list[Figure]:
    """One result per combination of whatever the operator does not work over."""
    groups: dict[Hashable, tuple[list[Cell], list[Cell]]] = defaultdict(lambda: ([], []))
    for side, (selection, cells) in enumerate(zip(selections, sides, strict=True)):
        key_of = _grouping(operation, selections, side)
        for cell in cells:
            among, passing = groups[key_of(cell)]
            among.append(cell)
            if passes(cell, selection.comparison):
                passing.append(cell)
    figures, refusals = [], []
    for among, passing in groups.values():
        try:
            found = _reduce(operation, passing)
        except _UndefinedError as error:  # One zero among hundreds of regions leaves a gap, and the rest stands.
            refusals.append(error)
            found = [Figure(None, "", tuple(passing), error.formula)]
        frozen = tuple(among)
        figures += [figure._replace(among=frozen) for figure in found]
    if refusals and len(refusals) == len(figures):
        raise refusals[0].refusal
    return figures


class _UndefinedError(Exception):
    def __init__(self, formula: str, refusal: RefusalError) -> None:
        self.formula, self.refusal = formula, refusal


def _grouping(operation: Operation, selections: Sequence[Selection], side: int) -> Callable[[Cell], Hashable]:
    table = selections[side].table
    if operation.axis:
        axis = table.dimensions.index(dimension_named(table, operation.axis))
        return lambda cell: (side, cell.measure.code, cell.members[:axis], cell.members[axis + 1 :])
    if len(selections) == 1 and len(selections[0].measures) > 1:
        return lambda cell: cell.members
    return lambda _: ()


def _reduce(operation: Operation, cells: list[Cell]) -> list[Figure]:
    name = operation.operator
    if name == "COUNT":
        return [Figure(float(len(cells)), "", tuple(cells), "count")]
    if not cells:
        return []
    unit = cells[0].measure.unit
    numbers = [number_of(cell, unit) for cell in cells]
    if name in ("MIN", "MAX", *RANKINGS):
        return _ranked(operation, numbers, cells)
    if name == "SUM":
        return [_computed(math.fsum(numbers), unit, cells, _sum_formula(numbers))]
    if name == "AVG":
        return [
            _computed(math.fsum(numbers) / len(numbers), unit, cells, f"({_sum_formula(numbers)}) / {len(numbers)}")
        ]
    if name == "PROP":
        part = [number_of(cell) for cell in part_of(operation, cells)]
        formula = f"100 × ({_sum_formula(part)}) / ({_sum_formula(numbers)})"
        return [_quotient(100 * math.fsum(part), math.fsum(numbers), "%", cells, formula)] if part else []
    return [_compare(name, numbers[0], numbers[1], cells)] if len(cells) == 2 else []


def part_of(operation: Operation, cells: Sequence[Cell]) -> list[Cell]:
    """The cells whose share PROP asks."""
    table, part = cells[0].table, set(operation.part)
    axis = table.dimensions.index(dimension_named(table, operation.axis or ""))
    return [cell for cell in cells if cell.members[axis].code in part]


def _ranked(operation: Operation, numbers: Sequence[float], cells: Sequence[Cell]) -> list[Figure]:
    descending = operation.operator in ("MAX", "TOP")
    ranked = sorted(zip(numbers, cells, strict=True), key=lambda pair: pair[0], reverse=descending)
    if operation.operator in RANKINGS:
        return [as_figure(cell) for _, cell in ranked[: operation.count]]
    winners = tuple(cell for number, cell in ranked if number == ranked[0][0])
    return [as_figure(winners[0])._replace(cells=winners)]


def _compare(name: str, first: float, second: float, cells: Sequence[Cell]) -> Figure:
    a, b, unit = _written(first), _written(second), cells[0].measure.unit
    if name == "DIFF":
        kind = read_unit(unit)
        unit = PERCENTAGE_POINTS if kind.is_percentage else INDEX_POINTS if kind.is_index else unit
        return _computed(round(second - first, 9), unit, cells, f"{b} − {a}")
    if name == "RATIO":
        return _quotient(first, second, "", cells, f"{a} / {b}")
    if name == "SHARE":
        return _quotient(100 * first, second, "%", cells, f"100 × {a} / {b}")
    formula = f"100 × ({b} − {a}) / {a}"
    if first < 0:
        nl = "Een procentuele verandering vanaf een negatief getal zegt niets; vraag het verschil."
        en = "A percentage change from a negative figure means nothing; ask for the difference."
        raise _UndefinedError(formula, UnsoundError(nl, en))
    return _quotient(100 * round(second - first, 9), first, "%", cells, formula)


def _quotient(dividend: float, divisor: float, unit: str, cells: Sequence[Cell], formula: str) -> Figure:
    if divisor == 0:
        nl, en = "De noemer is nul, dus de uitkomst bestaat niet.", "The divisor is zero, so there is no result."
        raise _UndefinedError(formula, NoFigureError(nl, en))
    return _computed(dividend / divisor, unit, cells, formula)


def _computed(value: float, unit: str, cells: Sequence[Cell], formula: str) -> Figure:
    # Twelve digits drop the binary noise of 0.1 + 0.2 and keep everything that CBS publishes. Adding 0 drops -0.
    return Figure((value if value.is_integer() else float(f"{value:.12g}")) + 0.0, unit, tuple(cells), formula)


def _written(number: float) -> str:
    return f"({number:.15g})" if number < 0 else f"{number:.15g}"


def _sum_formula(numbers: Sequence[float]) -> str:
    terms = list(map(_written, numbers))
    return " + ".join(terms if len(terms) <= _TERMS_IN_FORMULA else [*terms[:3], "…", terms[-1]])
