"""Thresholds, arithmetic, rankings and joins over fetched cells."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from cbsqa.execution.refusals import NoFigureError, UnsoundError
from cbsqa.execution.result import Cell, Figure
from cbsqa.execution.selection import Selection, dimension_named
from cbsqa.sexpr.tree import PAIRWISE, RANKINGS, Comparator, Comparison, Operation
from cbsqa.sources.units import read_unit

PERCENTAGE_POINTS = "%-point"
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


def joined(keys: Sequence[str], sides: Sequence[Sequence[Cell]]) -> list[Figure]:
    """A full outer join in long form: the cells of each key together, with an empty figure where a side has none."""
    groups: dict[tuple[str, ...], list[list[Cell]]] = defaultdict(lambda: [[] for _ in sides])
    for side, cells in enumerate(sides):
        for cell in cells:
            codes = dict(zip(cell.table.dimension, (member.code for member in cell.members), strict=True))
            groups[tuple(codes[key] for key in keys if key in codes)][side].append(cell)
    figures: list[Figure] = []
    for group in groups.values():
        for own, side_cells in zip(group, sides, strict=True):
            figures += map(as_figure, own)
            if not own and side_cells and len(groups) > 1:
                figures.append(_gap(side_cells[0], next(filter(None, group))[0], keys))
    return figures


def _gap(like: Cell, beside: Cell, keys: Sequence[str]) -> Figure:
    shared = dict(zip(beside.table.dimension, beside.members, strict=True))
    members = (
        shared.get(name, own) if name in keys else own
        for name, own in zip(like.table.dimension, like.members, strict=True)
    )
    return Figure(None, like.measure.unit, (like._replace(members=tuple(members)),))


def apply(operation: Operation, selections: Sequence[Selection], sides: Sequence[Sequence[Cell]]) -> list[Figure]:
    """One result per combination of whatever the operator does not work over."""
    groups: dict[Hashable, list[Cell]] = {}
    for side, (selection, cells) in enumerate(zip(selections, sides, strict=True)):
        axis = (
            selection.table.dimensions.index(dimension_named(selection.table, operation.axis))
            if operation.axis
            else None
        )
        over_measures = len(selections) == 1 and len(selection.measures) > 1
        for cell in cells:
            if axis is None:
                key: Hashable = cell.members if over_measures else ()
            else:
                key = (side, cell.measure.code, cell.members[:axis], cell.members[axis + 1 :])
            group = groups.setdefault(key, [])
            if passes(cell, selection.comparison):
                group.append(cell)
    return [figure for cells in groups.values() for figure in _reduce(operation, cells)]


def _written(number: float) -> str:
    return f"{number:.12g}"


def _sum_formula(numbers: Sequence[float]) -> str:
    terms = list(map(_written, numbers))
    return " + ".join(terms if len(terms) <= _TERMS_IN_FORMULA else [*terms[:3], "…", terms[-1]])


def _computed(value: float, unit: str, cells: Sequence[Cell], formula: str) -> Figure:
    # Twelve digits drop the binary noise of 0.1 + 0.2 and keep everything that CBS publishes.
    return Figure(value if value.is_integer() else float(_written(value)), unit, tuple(cells), formula)


def _reduce(operation: Operation, cells: list[Cell]) -> Iterator[Figure]:
    name = operation.operator
    if name == "COUNT":
        yield Figure(float(len(cells)), "", tuple(cells), "count")
        return
    if not cells:
        return
    unit = cells[0].measure.unit
    numbers = [number_of(cell, unit) for cell in cells]
    if name in ("MIN", "MAX", *RANKINGS):
        ranked = sorted(zip(numbers, cells, strict=True), key=lambda pair: pair[0], reverse=name in ("MAX", "TOP"))
        if name in RANKINGS:
            yield from (as_figure(cell) for _, cell in ranked[: operation.count])
        else:
            winners = tuple(cell for number, cell in ranked if number == ranked[0][0])
            yield as_figure(winners[0])._replace(cells=winners)
    elif name == "SUM":
        yield _computed(math.fsum(numbers), unit, cells, _sum_formula(numbers))
    elif name == "AVG":
        yield _computed(math.fsum(numbers) / len(numbers), unit, cells, f"({_sum_formula(numbers)}) / {len(numbers)}")
    elif name == "PROP":
        axis = cells[0].table.dimensions.index(dimension_named(cells[0].table, operation.axis or ""))
        part = [
            number for number, cell in zip(numbers, cells, strict=True) if cell.members[axis].code in operation.part
        ]
        if part:
            formula = f"100 × ({_sum_formula(part)}) / ({_sum_formula(numbers)})"
            yield _computed(100 * math.fsum(part) / _divisor(math.fsum(numbers)), "%", cells, formula)
    elif name in PAIRWISE and len(cells) == 2:
        yield _compare(name, *numbers, unit=unit, cells=cells)


def _divisor(number: float) -> float:
    if number == 0:
        raise NoFigureError(
            "De noemer is nul, dus de uitkomst bestaat niet.", "The divisor is zero, so there is no result."
        )
    return number


def _compare(name: str, first: float, second: float, *, unit: str, cells: Sequence[Cell]) -> Figure:
    a, b = _written(first), _written(second)
    if name == "DIFF":
        return _computed(round(second - first, 9), PERCENTAGE_POINTS if unit == "%" else unit, cells, f"{b} − {a}")
    if name == "RATIO":
        return _computed(first / _divisor(second), "", cells, f"{a} / {b}")
    if name == "SHARE":
        return _computed(100 * first / _divisor(second), "%", cells, f"100 × {a} / {b}")
    if first < 0:
        raise UnsoundError(
            "Een procentuele verandering vanaf een negatief getal zegt niets; vraag het verschil.",
            "A percentage change from a negative figure means nothing; ask for the difference.",
        )
    return _computed(100 * (second - first) / _divisor(first), "%", cells, f"100 × ({b} − {a}) / {a}")
