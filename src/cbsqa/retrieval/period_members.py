"""Which members of a time dimension a period in the question means. Another period never stands in."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from cbsqa.retrieval.period_relative import Shift
from cbsqa.retrieval.period_spans import PeriodSpan
from cbsqa.sources.periods import GRAINS, PARTS_IN_YEAR, Grain, Period, periods_of
from cbsqa.sources.tables import Dimension, Table

_COARSE_TO_FINE: tuple[Grain, ...] = ("year", "half-year", "quarter", "month", "week", "day")
_AT_START = r"januar|\b(?:begin|start|opening)"
_AT_END = r"december|\b(?:eind|ultimo|end of|year-end|closing)"
_STOCKS = (
    r"bevolking|population|inwon|voorraad|stock|balans|balance sheet|schuld|debt|activa|assets|bezit|vermogen|dakloz"
)


class PeriodMembers(NamedTuple):
    codes: tuple[str, ...] = ()
    whole: bool = False
    """False if the table covers only part of the period, or none."""
    grain: Grain | None = None


@lru_cache(maxsize=1024)
def _counting_days(table: Table) -> tuple[bool, bool]:
    """Whether a period's figure can be a count on its first day, and whether on its last."""
    texts = [table.info.title, table.info.description[:600], *(measure.full_title for measure in table.measures)]
    text = " ".join(texts).lower()
    at_start, at_end, stock = (bool(re.search(words, text)) for words in (_AT_START, _AT_END, _STOCKS))
    if at_start or at_end:
        return at_start, at_end or (stock and "januar" not in " ".join([texts[0], *texts[2:]]).lower())
    return stock, stock


def within(span: PeriodSpan, dimension: Dimension, grain: Grain, today: date) -> PeriodMembers:
    """The members of one grain inside the span."""
    periods = dimension.periods.get(grain, {})
    start, end = span.first.start if span.first else date.min, span.last.end if span.last else date.max
    # A school year belongs to the calendar year in which it starts.
    by_start = grain == "school-year" and not (span.last and span.last.grain == grain)
    inside = [p for p in periods if start <= p.start and (p.start if by_start else p.end) <= end]
    if not span.last:
        inside = [period for period in inside if period.start <= today] or inside
    if not inside:
        return PeriodMembers()
    # A table may skip periods inside a range, but not a stated end. Tables of days skip weekends.
    ends_stated = span.first and span.last and span.first.grain == span.last.grain == grain != "day"
    reach = inside if ends_stated else list(periods)
    slack = timedelta(days=7 * (grain == "week"))
    reaches_back = not span.first or reach[0].start - slack <= start
    reaches_on = not span.last or reach[-1].end + slack >= end
    return PeriodMembers(tuple(dict.fromkeys(periods[period] for period in inside)), reaches_back and reaches_on, grain)


def _as_one_member(span: PeriodSpan, dimension: Dimension) -> Iterator[PeriodMembers]:
    """The period itself, or a range that the table lists as one member, such as a moving year."""
    if not span.first or not span.last:
        return
    periods = [span.first] if span.is_single else []
    if span.first.grain == span.last.grain == "year" and not span.is_single:
        periods.append(Period.years(span.first.start.year, span.last.end.year))
    if not span.approximate:
        periods.append(Period(span.first.start, span.last.end, "other"))
    for period in periods:
        if code := dimension.periods.get(period.grain, {}).get(period):
            yield PeriodMembers((code,), True, period.grain)


def _widened(bound: Period, grain: Grain, approximate: bool, table: Table) -> Period | None:
    """The period that '1 January' or 'eind 2020' opens or closes, if its figure can stand for that moment."""
    if bound.grain != "day" and not (approximate and bound.grain == "month"):
        return bound if GRAINS.index(bound.grain) <= GRAINS.index(grain) else None
    wider = Period.containing(bound.start, grain)
    at_start, at_end = (True, True) if approximate and grain != "year" else _counting_days(table)
    return wider if (at_start and wider.start == bound.start) or (at_end and wider.end == bound.end) else None


def _by_edges(span: PeriodSpan, table: Table, dimension: Dimension, today: date) -> Iterator[PeriodMembers]:
    bounds = [bound for bound in (span.first, span.last) if bound]
    if not span.approximate and not any(bound.grain == "day" for bound in bounds):
        return
    for grain in ("month", "quarter", "half-year", "year"):
        wider = {bound: _widened(bound, grain, span.approximate, table) for bound in bounds}
        if all(wider.values()):
            first, last = (wider[bound] if bound else None for bound in (span.first, span.last))
            if (members := within(replace(span, first=first, last=last), dimension, grain, today)).codes:
                yield members


def _by_parts(span: PeriodSpan, dimension: Dimension, today: date) -> Iterator[PeriodMembers]:
    """The members inside the span, of the coarsest grain that has any."""
    asked = max((bound.grain for bound in (span.first, span.last) if bound), key=GRAINS.index)
    grains: list[Grain] = [asked, "school-year", "year"] if asked in ("year", "school-year") else [asked]
    finer = _COARSE_TO_FINE[_COARSE_TO_FINE.index(asked) + 1 :] if asked in _COARSE_TO_FINE else ()
    # A table that has years, but not this one, does not have it in months either.
    lacks_it = span.is_single and asked in dimension.periods
    for grain in (*grains, *finer):
        if (members := within(span, dimension, grain, today)).codes:
            yield members._replace(whole=members.whole and not lacks_it)
            return


def _by_same_dates(span: PeriodSpan, dimension: Dimension) -> Iterator[PeriodMembers]:
    """January to March is the first quarter."""
    if span.first and span.last:
        for grain in ("quarter", "half-year", "year"):
            if code := dimension.periods.get(grain, {}).get(Period(span.first.start, span.last.end, grain)):
                yield PeriodMembers((code,), True, grain)


def meanings(span: PeriodSpan, table: Table, dimension: Dimension, today: date) -> list[PeriodMembers]:
    """What the span can mean in this table, the plainest first; empty if the table lacks it."""
    if span.is_latest or span.ambiguous:
        return []
    named, edges = list(_as_one_member(span, dimension)), list(_by_edges(span, table, dimension, today))
    if span.is_single and (named or edges):
        return list(dict.fromkeys((*named, *edges)))
    found = list(dict.fromkeys((*named, *_by_parts(span, dimension, today), *edges)))
    return found or list(_by_same_dates(span, dimension))


def shifted_member(dimension: Dimension, code: str, shift: Shift) -> str | None:
    """The member of the same grain that lies that much earlier or later, if the table lists it."""
    in_year: dict[Grain, int] = {"year": 1, "school-year": 1, **PARTS_IN_YEAR}
    for period in periods_of(code, dimension.by_code[code].title):
        steps, rest = shift.steps, int(period.grain != shift.grain)
        if period.grain in in_year and shift.grain in in_year:
            steps, rest = divmod(shift.steps * in_year[period.grain], in_year[shift.grain])
        if not rest:
            return dimension.periods[period.grain].get(period.shifted(steps)._replace(grain=period.grain))
    return None
