"""Which members of a time dimension a period in the question means. Another period never stands in."""

import re
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from cbsqa.retrieval.period_spans import PeriodSpan
from cbsqa.sources.periods import GRAINS, Grain, Period
from cbsqa.sources.tables import Dimension, Table

_COARSE_TO_FINE: tuple[Grain, ...] = ("year", "half-year", "quarter", "month", "week", "day")


class PeriodMembers(NamedTuple):
    codes: tuple[str, ...] = ()
    whole: bool = False
    """False if the table covers only part of the period, or none."""
    grain: Grain | None = None


@lru_cache(maxsize=1024)
def counts_on_a_date(table: Table) -> bool:
    """Whether a year's figure can be a count on its first or last day, such as the population on 1 January."""
    texts = [table.info.title, table.info.description[:600], *(measure.full_title for measure in table.measures)]
    dated = (
        r"januar|december|\b(begin|eind|ultimo|start|end of|opening|closing)|bevolking|population|inwon|voorraad|stock"
    )
    return bool(re.search(dated, " ".join(texts).lower()))


def within(span: PeriodSpan, dimension: Dimension, grain: Grain, today: date) -> PeriodMembers:
    """The members of one grain inside the span."""
    periods = dimension.periods.get(grain, {})
    start, end = span.first.start if span.first else date.min, span.last.end if span.last else date.max
    # A school year belongs to the year in which it starts.
    inside = [p for p in periods if start <= p.start and (p.start if grain == "school-year" else p.end) <= end]
    if grain == "school-year" and span.last and span.last.grain == grain:
        inside = [period for period in inside if period.end <= end]
    if not span.last:
        inside = [period for period in inside if period.start <= today] or inside
    if not inside:
        return PeriodMembers()
    slack = timedelta(days=7 * (grain == "week"))
    reaches_back = not span.first or next(iter(periods)).start - slack <= start
    reaches_on = not span.last or next(reversed(periods)).end + slack >= end
    return PeriodMembers(tuple(dict.fromkeys(periods[period] for period in inside)), reaches_back and reaches_on, grain)


def meanings(span: PeriodSpan, table: Table, dimension: Dimension, today: date) -> list[PeriodMembers]:
    """What the span can mean in this table, the plainest first; empty if the table lacks it."""
    bound = span.first or span.last
    if bound is None or span.ambiguous:
        return []
    exact = [bound] if span.is_single else []
    if span.first and span.last and span.first.grain == span.last.grain == "year" and not span.is_single:
        exact = [Period.years(span.first.start.year, span.last.end.year)]
    if span.is_single and (span.approximate or (bound.grain == "day" and counts_on_a_date(table))):
        month, year = Period.part(bound.start.year, "month", bound.start.month), Period.years(bound.start.year)
        edges = (month, year) if not span.approximate or counts_on_a_date(table) else (month,)
        exact += [period for period in edges if bound.start == period.start or bound.end == period.end]
    if span.first and span.last and not span.approximate:
        exact.append(Period(span.first.start, span.last.end, "other"))  # Such as a moving year.
    found = [
        PeriodMembers((code,), True, period.grain)
        for period in exact
        if (code := dimension.periods.get(period.grain, {}).get(period))
    ]
    if span.is_single and found:
        return list(dict.fromkeys(found))
    asked = max((period.grain for period in (span.first, span.last) if period), key=GRAINS.index)
    grains: list[Grain] = [asked] if asked not in ("year", "school-year") else [asked, "school-year", "year"]
    # A table that has years, but not this one, does not have it in months either.
    has_own_grain = span.is_single and asked in dimension.periods and asked != "school-year"
    finer = _COARSE_TO_FINE[_COARSE_TO_FINE.index(asked) + 1 :] if asked in _COARSE_TO_FINE else ()
    for grain in (*grains, *finer):
        if (members := within(span, dimension, grain, today)).codes:
            return [*found, members._replace(whole=members.whole and not (has_own_grain and grain != asked))]
    return found
