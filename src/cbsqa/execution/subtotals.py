"""Subtotals that only the figures betray, such as 'Single-family dwelling' before its four kinds."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from cbsqa.execution.result import Cell
from cbsqa.execution.selection import Selection
from cbsqa.sources.defaults import default_member

MEASURES = ""
"""The measures, where an axis is named."""
Breakdowns = Mapping[str, list[frozenset[str]]]
"""For each whole, one or more sets of codes that each add up to it."""


def with_neighbours(selection: Selection, axes: Sequence[str]) -> Selection:
    """The selection with everything along `axes`, and the country beside a single place, whose figures may be small."""
    table, members, measures = selection.table, dict(selection.members), selection.measures
    for dimension in table.dimensions if axes else ():
        if dimension.code in axes:
            members[dimension.code] = tuple(dimension.by_code)
        elif dimension.kind == "region" and len(members[dimension.code]) == 1 and (total := default_member(dimension)):
            members[dimension.code] = tuple(dict.fromkeys((*members[dimension.code], total.code)))
    if MEASURES in axes:
        units = {table.measure[code].unit for code in measures}
        measures = tuple(measure.code for measure in table.measures if measure.unit in units)
    return replace(selection, members=members, measures=measures)


def breakdowns_along(axis: str, cells: Sequence[Cell]) -> Breakdowns:
    """From the one fullest and largest row of `cells`: among many rows, some would add up by chance."""
    rows: dict[Hashable, dict[str, float]] = defaultdict(dict)
    for cell in cells:
        place = dict(zip(cell.table.dimension, (member.code for member in cell.members), strict=True))
        place[MEASURES] = cell.measure.code
        code = place.pop(axis)
        if not isinstance(cell.value, str):
            rows[tuple(place.values())][code] = cell.value
    return breakdowns(max(rows.values(), key=lambda row: (len(row), sum(row.values())), default={}))


def breakdowns(values: Mapping[str, float]) -> Breakdowns:
    """Each code whose value is the sum of two or more directly after it, and perhaps of the next ones again."""
    codes, figures = list(values), list(values.values())
    resolution = 10.0 ** -max((len(f"{figure:f}".rstrip("0").partition(".")[2]) for figure in figures), default=0)
    ends = list(range(1, len(codes) + 1))

    def end_of_run(start: int, whole: float) -> int | None:
        position, total, terms = start, 0.0, 0
        while position < len(codes) and 0 <= total < whole:
            total, terms, position = total + figures[position], terms + 1, ends[position]
            rounding = resolution * terms / 2
            # Small figures add up to each other by chance.
            if terms > 1 and abs(total - whole) <= rounding < whole / 500:
                return position
        return None

    found = defaultdict(list)
    for number in reversed(range(len(codes))):
        while end := end_of_run(ends[number], figures[number]):
            found[codes[number]].append(frozenset(codes[ends[number] : end]))
            ends[number] = end
    return dict(found)
