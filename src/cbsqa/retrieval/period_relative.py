"""Periods that count from today: 'vorig jaar', 'the past three months', 'yesterday'."""

import re
from collections.abc import Iterator
from datetime import date

from cbsqa.retrieval.period_scanner import COMPARED, UNIT, UNITS, PeriodSpan, Scanner
from cbsqa.sources.periods import YEAR_PATTERN, Period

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
