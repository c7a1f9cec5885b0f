"""Which figures go into a card's chart and table: the answer's own, or those around it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from cbsqa.answers.answer import Answer, AnswerCell, Row
from cbsqa.answers.compose import interface_language
from cbsqa.answers.wording import figure_text, member_text, number_text, unit_text
from cbsqa.execution.selection import Selection
from cbsqa.sexpr.tree import RANKINGS, Expression, Operation
from cbsqa.sources.tables import Dimension
from cbsqa.sources.units import read_unit
from cbsqa.text import Language

_PERIODS_SHOWN = {"year": 30, "quarter": 40}
_OTHER_PERIODS_SHOWN = 60


class Moment(NamedTuple):
    start: date
    title: str
    position: int
    """Among the table's periods of this type; a jump is a gap."""


class Point(NamedTuple):
    label: str
    value: float | None
    """None for what cannot be drawn: a gap, a text or a code."""
    text: str
    unit: str
    provisional: bool
    marked: bool
    series: str = ""
    moment: Moment | None = None


def _moments(time: Dimension, codes: Collection[str]) -> dict[str, Moment]:
    """All periods of the type that `codes` share; none if they have no such type."""
    grains = {time.levels.get(code) for code in codes}
    periods = next((own for grain, own in time.periods.items() if grains == {grain}), {})
    # A running year, such as '2026 januari-april', would plunge beside the whole years.
    running = set(time.periods.get("other", {}).values()) - set(codes) if grains == {"year"} else set()
    periods = {period: code for period, code in periods.items() if code not in running}
    moments = {code: Moment(own.start, time.by_code[code].title, n) for n, (own, code) in enumerate(periods.items())}
    return moments if moments.keys() >= set(codes) else {}


def _point(figure: Row | AnswerCell, label: str, marked: bool, language: Language) -> Point:
    value, unit = figure.value, figure.unit or ""
    if isinstance(value, int | float) and not read_unit(unit).is_label:
        text = number_text(value, language, 2 if isinstance(figure, Row) and figure.formula else 6)
    else:
        value, text = None, figure_text(value, unit, language)
    return Point(label, value, text, unit_text(unit, language), figure.provisional, marked)


def _row_points(answer: Answer, time: Dimension | None, marked: Collection[str] = ()) -> list[Point]:
    codes = [row.members.get(time.code, "") if time else "" for row in answer.rows]
    moments = _moments(time, set(codes)) if time else {}
    points, language = [], interface_language(answer.language)
    for row, code in zip(answer.rows, codes, strict=True):
        point = _point(row, row.label, code in marked, language)
        if moment := moments.get(code):
            point = point._replace(moment=moment, series=row.label.replace(moment.title, "", 1).strip(", "))
        points.append(point)
    return points


def _cell_points(answer: Answer, selections: Sequence[Selection]) -> list[Point]:
    """The cells behind one result: a sum's terms, or a winner among its rivals."""
    cells, tables = [*answer.cells, *answer.inputs], {own.table.info.id: own.table for own in selections}
    language = interface_language(answer.language)

    def parts(cell: AnswerCell) -> list[str]:
        dimensions = tables[cell.table].dimensions
        members = [member_text(own, own.by_code[cell.members[own.code]], language) for own in dimensions]
        return [cell.measure_title, *members]

    described = list(map(parts, cells))
    shared = set(described[0]).intersection(*described) if cells else set()
    points = [
        _point(cell, ", ".join(part for part in own if part not in shared), n < len(answer.cells), language)
        for n, (cell, own) in enumerate(zip(cells, described, strict=True))
    ]
    if answer.inputs:
        values = [point.value or 0 for point in points]
        lowest_first = bool(answer.cells) and min(values[: len(answer.cells)]) < max(values[len(answer.cells) :])
        points.sort(key=lambda point: point.value or 0, reverse=not lowest_first)
    return points


def _series(selection: Selection, time: Dimension) -> Expression | None:
    """The same cell in the periods around the asked ones."""
    asked = selection.members[time.code]
    if selection.size != len(asked) or not (moments := _moments(time, asked)):
        return None
    positions = [moments[code].position for code in asked]
    length = _PERIODS_SHOWN.get(time.levels[asked[0]] or "", _OTHER_PERIODS_SHOWN)
    end = min(len(moments), max(length, max(positions) + 1 + length // 3))
    codes = tuple(moments)[max(0, min(end - length, *positions)) : end]
    return replace(selection, members={**selection.members, time.code: codes}, comparison=None).expression


def points_of(
    answer: Answer,
    expression: Expression,
    selections: Sequence[Selection],
    try_running: Callable[[Expression], Answer | None],
) -> list[Point]:
    """`try_running` gives None where the figures around the answer cannot be had in time."""
    time = next(reversed(selections[0].table.of_kind("time")), None)
    if answer.rows:
        ranked = isinstance(expression, Operation) and expression.operator in RANKINGS
        return _row_points(answer, None if ranked or any(own.comparison for own in selections) else time)
    if time and len(selections) == 1 and (series := _series(selections[0], time)):
        around = try_running(series)
        if around and len(around.rows) > 1:
            return _row_points(around, time, {cell.members[time.code] for cell in answer.cells})
    return points if len(points := _cell_points(answer, selections)) > 1 else []
