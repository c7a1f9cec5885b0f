"""Periods that count from today: 'vorig jaar', 'the past three months', 'yesterday'."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from cbsqa.retrieval.period_scanner import COMPARED, UNIT, UNITS, PeriodSpan, Scanner
from cbsqa.sources.periods import YEAR_PATTERN, Grain, Period

_PAST = r"afgelopen|laatste|voorbije|last|past"
_STEPS = {
    **dict.fromkeys(("vorig", "vorige", "afgelopen", "verleden", "last"), -1),
    **dict.fromkeys(("dit", "deze", "this"), 0),
    **dict.fromkeys(("volgend", "volgende", "next"), 1),
}
_DAYS = {"eergisteren": -2, "gisteren": -1, "yesterday": -1, "vandaag": 0, "morgen": 1, "tomorrow": 1}
_LOOKS_AHEAD = r"\b(?:zal|zullen|zijn er|heeft|telt|wonen|verwacht\w*|prognose|will|expected|forecast)\b"
# "Compared with last year" names a measure, not a second period.
_MEASURED_AGAINST = rf"(?:{COMPARED}|on|from) +(?:het |de |the )?"
_LATER = r"later|erna|daarna|after"
_SHIFT = re.compile(
    rf"\b(?:(?:(?P<count>\d\d?)|een|a|one|de|het|the) +)?(?:(?P<unit>{UNIT}) "
    rf"(?:eerder|ervoor|daarvoor|geleden|earlier|before|ago|(?P<later>{_LATER}))"
    rf"|(?:vorige?|voorgaande?|previous|prior|last) (?P<named>{UNIT}))\b"
)


class Shift(NamedTuple):
    """A period that counts from another one: 'een jaar eerder'."""

    start: int
    end: int
    grain: Grain
    steps: int


YEAR_EARLIER = Shift(0, 0, "year", -1)


def find_shift(text: str) -> Shift | None:
    """`text` has its periods blanked, those that count from today included."""
    if not (match := _SHIFT.search(text)):
        return None
    steps = int(match["count"] or 1) * (1 if match["later"] else -1)
    return Shift(*match.span(), UNITS[match["unit"] or match["named"]], steps)


def compared_shift(text: str) -> Shift | None:
    """As in 'more than a year ago'."""
    shift = find_shift(text)
    return shift if shift and shift.steps < 0 and Scanner(text).before(shift.start, _MEASURED_AGAINST) else None


def _stretches(scanner: Scanner, today: date) -> Iterator[PeriodSpan]:
    for match in scanner.take(rf"\b(?:{_PAST}) +(?:(\d\d?) +({UNIT})|decennium|decade)\b"):
        # Beside a stated year, "the past 12 months" is the wording of a survey question.
        if not re.search(YEAR_PATTERN, scanner.text):
            now, count = Period.containing(today, UNITS.get(match[2], "year")), max(1, int(match[1] or 10))
            yield PeriodSpan(*match.span(), now.shifted(-count), now.shifted(-1))


def _ago(scanner: Scanner, today: date) -> Iterator[PeriodSpan]:
    for match in scanner.take(rf"\b(\d\d?|een|a|one) +({UNIT}) (?:geleden|ago)\b"):
        steps = int(match[1]) if match[1].isdecimal() else 1
        if steps > 1 or not scanner.before(match.start(), _MEASURED_AGAINST):
            yield PeriodSpan.single(*match.span(), Period.containing(today, UNITS[match[2]]).shifted(-steps))


def _ahead(scanner: Scanner, today: date) -> Iterator[PeriodSpan]:
    # In any other question, "over vijf jaar" is a length of time.
    if re.search(_LOOKS_AHEAD, scanner.text) and not re.search(YEAR_PATTERN, scanner.text):
        for match in scanner.take(r"\b(?:over +(\d\d?) jaar|in +(\d\d?) years(?:'? time)?)(?= ?[?.]|$)"):
            yield PeriodSpan.single(*match.span(), Period.years(today.year + int(match[1] or match[2])))


def _neighbours(scanner: Scanner, today: date) -> Iterator[PeriodSpan]:
    found = scanner.take(rf"\b({'|'.join(_STEPS)}) (jaar|year|kwartaal|quarter|maand|month|week)\b")
    states_year = re.search(YEAR_PATTERN, scanner.text)
    for match in found:
        names_measure = len(found) == 1 and _STEPS[match[1]] and scanner.before(match.start(), _MEASURED_AGAINST)
        counts_from_that_year = states_year and (
            match[1] == "afgelopen" or scanner.before(match.start(), "(?:het|de|the) ")
        )
        if not names_measure and not counts_from_that_year:
            period = Period.containing(today, UNITS[match[2]]).shifted(_STEPS[match[1]])
            yield PeriodSpan.single(*match.span(), period)


def relative_periods(scanner: Scanner, today: date) -> Iterator[PeriodSpan]:
    yield from _stretches(scanner, today)
    yield from _ago(scanner, today)
    yield from _ahead(scanner, today)
    yield from _neighbours(scanner, today)
    for match in scanner.take(rf"(?<!tot )\b(?:{'|'.join(_DAYS)})\b(?! de dag)"):
        yield PeriodSpan.single(*match.span(), Period.containing(today, "day").shifted(_DAYS[match[0]]))
