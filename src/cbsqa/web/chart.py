"""The geometry of a chart. Positions are percentages, so that it fits any width with text of one size."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from cbsqa.answers.wording import number_text
from cbsqa.text import Language
from cbsqa.web.figures import Moment, Point

MOST_LINES = 5
MOST_BARS = 12
_MOST_DOTS = 1000
_MOST_LABELLED = 2
_ROOM_FOR_LABELS = 75


class Tick(NamedTuple):
    at: float
    text: str


class Dot(NamedTuple):
    x: float
    y: float
    point: Point
    label_row: int
    """Where its figure is written above the chart, from 1; 0 if that shows only under the pointer."""


class Line(NamedTuple):
    name: str
    path: str
    dots: list[Dot]


class LineChart(NamedTuple):
    lines: list[Line]
    levels: list[Tick]
    periods: list[Tick]


class Bar(NamedTuple):
    start: float
    width: float
    point: Point


def _numbers(points: Sequence[Point]) -> list[tuple[Point, float]]:
    """Nothing, unless the figures can share an axis."""
    found = [(point, point.value) for point in points if point.value is not None]
    drawable = len(found) > 1 and all(math.isfinite(value) for _, value in found)
    return found if drawable and len({point.unit for point, _ in found}) == 1 else []


def round_levels(low: float, high: float) -> list[float]:
    """A few round numbers that enclose the range; from zero, unless that would flatten the line."""
    if 0 < low <= high / 2 or low == high:
        low, high = min(low, 0), max(high, 0)
    rough = max(high - low, abs(high) * 1e-6) / 5 or 0.25
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
    first = math.floor(low / step)
    return [n * step for n in range(first, max(first + 1, math.ceil(high / step)) + 1)]


def line_chart(points: Sequence[Point], language: Language) -> LineChart | None:
    series: dict[str, list[tuple[Moment, float, Point]]] = defaultdict(list)
    for point, value in (numbers := _numbers(points)):
        if point.moment is None:
            return None
        series[point.series].append((point.moment, value, point))
    moments = sorted({moment for own in series.values() for moment, _, _ in own})
    if len(moments) < 3 or len(series) > MOST_LINES or len(numbers) > _MOST_DOTS:
        return None
    levels = round_levels(min(value for _, value in numbers), max(value for _, value in numbers))

    def across(moment: Moment) -> float:
        return round(
            100 * (moment.start - moments[0].start).days / ((moments[-1].start - moments[0].start).days or 1), 2
        )

    def down(value: float) -> float:
        return round(100 * (levels[-1] - value) / (levels[-1] - levels[0]), 2)

    marked = sorted(moment for own in series.values() for moment, _, point in own if point.marked)
    label_rows = dict.fromkeys(marked, 1) if len(marked) <= _MOST_LABELLED else {}
    if len(label_rows) > 1 and across(marked[-1]) - across(marked[0]) < _ROOM_FOR_LABELS:
        label_rows[marked[0]] = 2
    lines = []
    for name, own in series.items():
        path, dots, previous = "", [], None
        for moment, value, point in sorted(own, key=lambda entry: entry[0]):
            dots.append(dot := Dot(across(moment), down(value), point, label_rows.get(moment, 0)))
            path += f"L{dot.x} {dot.y}" if previous == moment.position - 1 else f"M{dot.x} {dot.y}h0"
            previous = moment.position
        lines.append(Line(name, path, dots))
    middle = min(moments, key=lambda moment: abs(across(moment) - 50))
    named = [moments[0], middle, moments[-1]] if abs(across(middle) - 50) < 15 else [moments[0], moments[-1]]
    return LineChart(
        lines,
        [Tick(down(level), number_text(level, language)) for level in levels],
        [Tick(across(moment), moment.title) for moment in named],
    )


def bar_chart(points: Sequence[Point]) -> list[Bar]:
    if not (numbers := _numbers(points)[:MOST_BARS]):
        return []
    low, high = min(0, *(value for _, value in numbers)), max(0, *(value for _, value in numbers))
    scale = 100 / (high - low or 1)
    return [
        Bar(round((min(value, 0) - low) * scale, 2), round(abs(value) * scale, 2), point) for point, value in numbers
    ]
