"""Finds the periods that a Dutch or English question names."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import NamedTuple

from cbsqa.sources.periods import MONTH_PATTERN, MONTHS, YEAR_PATTERN, Grain, Period, full_year
from cbsqa.text import Language


@dataclass(frozen=True)
class PeriodSpan:
    """One period, a range from `first` to `last` (either may be open), or with neither: the latest."""

    start: int
    end: int
    first: Period | None
    last: Period | None
    approximate: bool = False
    """'Begin 2020': January where there are months, else the year."""
    ambiguous: bool = False
    """A date such as 03/04/2020 in English, or one that the calendar lacks."""

    @property
    def is_latest(self) -> bool:
        return self.first is None and self.last is None

    @property
    def is_single(self) -> bool:
        return self.first is not None and self.first == self.last


class _Part(NamedTuple):
    """A part of a year that still needs its year. For days, the number is month * 100 + day."""

    start: int
    end: int
    grain: Grain
    first: int
    last: int
    approximate: bool = False


_ORDINALS = {
    **{word: n for n, word in enumerate(("eerste", "tweede", "derde", "vierde"), 1)},
    **{word: n for n, word in enumerate(("first", "second", "third", "fourth"), 1)},
    **dict.fromkeys(("laatste", "last", "final"), 4),
}
_ORDINAL = rf"(?:{'|'.join(_ORDINALS)}|[1-4] ?(?:e|ste|de|st|nd|rd|th))"
_SEASONS = {"lente": 3, "voorjaar": 3, "spring": 3, "zomer": 6, "summer": 6, "herfst": 9, "najaar": 9, "autumn": 9}
_UNITS: dict[str, Grain] = {"ja": "year", "ye": "year", "kw": "quarter", "qu": "quarter", "ma": "month", "mo": "month"}
_UNIT = r"jaar|jaren|years?|kwartaal|kwartalen|quarters?|maand(?:en)?|months?"
_DAY = r"([0-3]?[0-9])(?:e|ste|de|st|nd|rd|th)?"
_YEAR = rf"(?<![\w.,€$])(?:{YEAR_PATTERN}|'[0-9]{{2}})(?![0-9]|[.,][0-9]| ?= ?100)"
_AMOUNT_AFTER = re.compile(
    r" ?(?:euro|eur\b|€|%|kg|kilo|km\b|m2|m3|kwh|liter|ton\b|mln|miljoen|million|of meer|or more)"
)
_AMOUNT_BEFORE = re.compile(
    r"(?<!eerder )(?<!later )(?:\b(?:meer|minder|hoger|lager|groter|kleiner) dan"
    r"|\b(?:more|less|fewer|higher|lower|greater) than|[<>=€]"
    r"|\b(?:minstens|at least|exceed\w*|above|below|boven de|sbi|sic)) ?$"
)
_THROUGH = r"-|t/m|tm|t\.e\.m\.?|tot(?: en met| aan)?|naar|to|until|till|through|thru|up to(?: and including)?"
_ARTICLE = r"(?:(?:het|de|the|jaar|year) )*"
_COMPARED = r"(?:t\.?o\.?v\.?|opzichte van|vergeleken met|vergelijking met|dan|than|compared (?:to|with)|on|from|vs\.?)"
_OPEN_ENDS = {
    "since": r"sinds|vanaf|since|starting(?: in| from)?",
    "after": r"na|after|later dan|later than",
    "before": r"before|prior to|eerder dan|earlier than|vóór",
    "until": r"tot(?: en met)?|t/m|until|till|up to",
}


class _Scanner:
    """Hands out each stretch of the text once, to the first pattern that wants it."""

    def __init__(self, text: str) -> None:
        self.rest = text

    def find(self, pattern: str) -> list[re.Match[str]]:
        return list(re.finditer(pattern, self.rest))

    def take(self, pattern: str) -> list[re.Match[str]]:
        found = self.find(pattern)
        self.rest = re.sub(pattern, lambda match: "\0" * len(match[0]), self.rest)
        return found


def find_periods(text: str, original: str, language: Language, today: date) -> list[PeriodSpan]:
    """`text` is the folded question with number words as digits; `original` has the same offsets."""
    scanner = _Scanner(text)
    spans = [*_numeric_dates(scanner, language), *_year_pairs(scanner, today)]
    parts = list(_parts(scanner, text))
    years = [*_relative(scanner, text, today), *_years(scanner, text, today)]
    spans += _attach(parts, years, text, today)
    ranges = _join_ranges(sorted(spans, key=lambda span: span.start), text)
    found = [_open_end(span, text, original) for span in ranges]
    now = r"\b(nu|now|momenteel|currently|tegenwoordig|nowadays|op dit moment|at the moment|at present|huidige?"
    now += r"|actuele|latest|nieuwste|(?:most|meest) recente?|recentste|laatste cijfers?)\b"
    for match in scanner.take(now):
        if not found:
            found.append(PeriodSpan(*match.span(), None, None))
        elif re.fullmatch(rf" ?(?:{_THROUGH}|en|and) ?", text[found[-1].end : match.start()]):
            found[-1] = replace(found[-1], end=match.end(), last=None)
    return found


def _point(start: int, end: int, period: Period) -> PeriodSpan:
    return PeriodSpan(start, end, period, period)


def _numeric_dates(scanner: _Scanner, language: Language) -> Iterator[PeriodSpan]:
    def dated(match: re.Match[str], year: int, month: int, day: int, ambiguous: bool = False) -> PeriodSpan:
        try:
            return replace(_point(*match.span(), Period.day(year, month, day)), ambiguous=ambiguous)
        except ValueError:
            return replace(_point(*match.span(), Period.years(year)), ambiguous=True)

    for match in scanner.take(rf"\b({YEAR_PATTERN})[-/.](\d\d?)[-/.](\d\d?)\b"):
        yield dated(match, int(match[1]), int(match[2]), int(match[3]))
    for match in scanner.take(rf"\b(\d\d?)[-/.](\d\d?)[-/.]({YEAR_PATTERN})\b"):
        day, month = int(match[1]), int(match[2])
        unclear = language == "en" and day != month and max(day, month) <= 12
        yield dated(match, int(match[3]), *((day, month) if month > 12 else (month, day)), unclear)
    codes: dict[str, Grain] = {"kw": "quarter", "k": "quarter", "q": "quarter", "mm": "month", "m": "month"}
    for match in scanner.take(rf"\b({YEAR_PATTERN})-?(jj|kw|mm|[kqm])(\d\d?)\b"):
        year = int(match[1])
        with suppress(ValueError):
            period = Period.years(year) if match[2] == "jj" else Period.part(year, codes[match[2]], int(match[3]))
            yield _point(*match.span(), period)
    for match in scanner.take(rf"(?<![\w./-])(0?[1-9]|1[0-2])[-/]({YEAR_PATTERN})\b"):
        yield _point(*match.span(), Period.part(int(match[2]), "month", int(match[1])))


def _year_pairs(scanner: _Scanner, today: date) -> Iterator[PeriodSpan]:
    pair = rf"(?<![\w/])({YEAR_PATTERN}|'\d\d)(?: ?(/) ?({YEAR_PATTERN}|'?\d\d)|-('?\d\d))\b(?![-/.]\d)"
    for match in scanner.take(pair):
        year, tail = _year(match[1], today), match[3] or match[4]
        last = full_year(tail.lstrip("'"), year)
        if tail.isdecimal() and 1 <= int(tail) <= 12 and last != year + 1:
            yield _point(*match.span(), Period.part(year, "month", int(tail)))
        elif match[2] and last == year + 1:
            yield _point(*match.span(), Period.years(year, last))
        else:
            yield PeriodSpan(*match.span(), Period.years(min(year, last)), Period.years(max(year, last)))
    for match in scanner.take(r"\bjaren '?([1-9]0)\b|\b((?:19|20)\d0|(?<=the )[1-9]0)'?s\b"):
        digits = match[1] or match[2]
        year = int(digits) if len(digits) == 4 else _year(f"'{digits}", today)
        yield PeriodSpan(*match.span(), Period.years(year), Period.years(year + 9))


def _year(digits: str, today: date) -> int:
    return full_year(digits.lstrip("'"), today.year - 98)


def _ordinal(word: str) -> int:
    return _ORDINALS.get(word) or int(word[0])


def _parts(scanner: _Scanner, text: str) -> Iterator[_Part]:
    near_year = rf"(?= (?:(?:van|of|in) )?(?:{_YEAR}|vorig|last|dit|this))"
    # Without a year after it, "last quarter" is relative to today.
    fixed = rf"(?:(?!la|final){_ORDINAL}|{_ORDINAL}(?= \w+{near_year}))"
    grains: dict[Grain, str] = {"quarter": r"kwartaal|kwartalen|kw\b|quarters?", "half-year": r"half ?jaar|helft|half"}
    for grain, noun in grains.items():
        for match in scanner.take(
            rf"\b(?:{_ORDINAL}(?:,| en| and| of| or| t/m| tot| to)? (?:het |the )?){{0,3}}{fixed} ?(?:{noun})"
        ):
            words = list(re.finditer(_ORDINAL, match[0]))
            for word in words:
                number = min(_ordinal(word[0]), 4 if grain == "quarter" else 2)
                end = match.end() if word is words[-1] else match.start() + word.end()
                yield _Part(match.start() + word.start(), end, grain, number, number)
    for match in scanner.take(r"\b(?:q|kw\.? ?|k|kwartaal |quarter )([1-4])(?![0-9])|\b([1-4])q\b"):
        yield _Part(*match.span(), "quarter", int(match[1] or match[2]), int(match[1] or match[2]))
    for match in scanner.take(r"\bh([12])\b"):
        yield _Part(*match.span(), "half-year", int(match[1]), int(match[1]))
    for match in scanner.take(r"(?<!per )\b(?:week|wk) ?(\d\d?)\b|\b(\d\d?)(?:e|ste|de|st|nd|rd|th) week\b"):
        yield _Part(*match.span(), "week", int(match[1] or match[2]), int(match[1] or match[2]))
    for match in scanner.take(rf"\b(?:eerste|first) +([1-9]|1[01]) +(maanden|months|kwartalen|quarters){near_year}"):
        yield _Part(*match.span(), _UNITS[match[2][:2]], 1, int(match[1]))
    for match in scanner.take(rf"(?<![\w'])(?<!\d[.,]){_DAY} (?:of )?({MONTH_PATTERN})\b\.?"):
        yield _Part(*match.span(), "day", day := MONTHS[match[2]] * 100 + int(match[1]), day)
    for match in scanner.take(rf"\b({MONTH_PATTERN})\.? {_DAY}\b(?=,? {_YEAR})"):
        yield _Part(*match.span(), "day", day := MONTHS[match[1]] * 100 + int(match[2]), day)
    for match in scanner.take(rf"\b(?:{MONTH_PATTERN})(?![a-z])\.?"):
        name = match[0].rstrip(".")
        # "May", "march" and "Jan" are also ordinary words and names.
        around = text[max(0, match.start() - 8) : match.end() + 8]
        if name not in ("may", "march", "mar", "jan") or re.search(r"\d|\b(in|of|and|to|en|tot) [mj]a", around):
            yield _Part(*match.span(), "month", MONTHS[name], MONTHS[name])
    for match in scanner.take(rf"\b({'|'.join(_SEASONS)})(?:maanden| months)?{near_year}"):
        yield _Part(*match.span(), "month", _SEASONS[match[1]], _SEASONS[match[1]] + 2)
    for match in scanner.take(rf"\b(?:(begin|start|beginning|early)|eind|einde|end|ultimo){near_year}"):
        yield _Part(*match.span(), "month", month := 1 if match[1] else 12, month, approximate=True)


def _shifted(today: date, grain: Grain, steps: int) -> Period:
    if grain == "year":
        return Period.years(today.year + steps)
    if grain == "week":
        year, week, _ = (today + timedelta(weeks=steps)).isocalendar()
        return Period.part(year, grain, week)
    per_year = 4 if grain == "quarter" else 12
    year, number = divmod(today.year * per_year + (today.month - 1) * per_year // 12 + steps, per_year)
    return Period.part(year, grain, number + 1)


def _relative(scanner: _Scanner, text: str, today: date) -> Iterator[PeriodSpan]:
    for match in scanner.take(rf"\b(?:afgelopen|laatste|voorbije|last|past) +(\d\d?) +({_UNIT})\b"):
        grain = _UNITS[match[2][:2]]
        yield PeriodSpan(*match.span(), _shifted(today, grain, -max(1, int(match[1]))), _shifted(today, grain, -1))
    for match in scanner.take(rf"\b(\d\d?|een|a) +({_UNIT}) (?:geleden|ago)\b"):
        if not re.search(rf"{_COMPARED} $", text[: match.start()]):
            steps = int(match[1]) if match[1].isdecimal() else 1
            yield _point(*match.span(), _shifted(today, _UNITS[match[2][:2]], -steps))
    relative = scanner.take(rf"\b(?:(vorige?|afgelopen|verleden|last)|(volgende?|next)|dit|deze|this) ({_UNIT}|week)\b")
    for match in relative:
        before = text[: match.start()]
        # "Compared with last year" names a measure, and "in the last month" a survey question, not a period.
        names_measure = re.search(rf"\b{_COMPARED} (het |de |the )?$", before) and len(relative) == 1
        refers_back = re.search(YEAR_PATTERN, text) and (
            re.search(r"\b(het|de|the) $", before) or "afgelopen" in match[0]
        )
        if not names_measure and not refers_back and not match[3].endswith(("en", "s")):
            steps = -1 if match[1] else 1 if match[2] else 0
            yield _point(*match.span(), _shifted(today, _UNITS.get(match[3][:2], "week"), steps))
    for match in scanner.take(r"\b(?:(gisteren|yesterday)|(morgen|tomorrow)|vandaag)\b"):
        day = today + timedelta(days=-1 if match[1] else 1 if match[2] else 0)
        yield _point(*match.span(), Period(day, day, "day"))


def _years(scanner: _Scanner, text: str, today: date) -> Iterator[PeriodSpan]:
    for match in scanner.take(_YEAR.replace(r"\w.,€$", r"0-9€$") + r"(?<![0-9][.,]....)"):
        if not _AMOUNT_AFTER.match(text, match.end()) and not _AMOUNT_BEFORE.search(text[: match.start()]):
            yield _point(*match.span(), Period.years(_year(match[0], today)))


def _attach(parts: list[_Part], years: list[PeriodSpan], text: str, today: date) -> list[PeriodSpan]:
    """Gives each part the year beside it, else the next one, else the one before."""
    whole = sorted(
        (span for span in years if span.is_single and span.first and span.first.grain == "year"), key=lambda s: s.start
    )
    spans, used = [], set()
    for part in sorted(parts):
        following = next((year for year in whole if year.start >= part.end), None)
        preceding = next((year for year in reversed(whole) if year.end <= part.start), None)
        start, end, year = part.start, part.end, following or preceding
        year_first = preceding and preceding not in used and re.fullmatch(r"[ ,-]*(in )?", text[preceding.end : start])
        next_to = following and re.fullmatch(
            r"[ ,-]*((van|of|in) )?(het jaar |the year )?", text[end : following.start]
        )
        if preceding and year_first and not (next_to and "," in text[preceding.end : start]):
            start, year = preceding.start, preceding
        elif following and next_to:
            end = following.end
        if not year and part.grain == "day" and part.first in (101, 1231):
            continue  # "Population on 1 January" names a measure.
        used.add(year)
        number = year.first.start.year if year and year.first else today.year
        try:
            first, last = (_in_year(number, part.grain, bound) for bound in (part.first, part.last))
            if not year and last.end >= today:
                first, last = (_in_year(number - 1, part.grain, bound) for bound in (part.first, part.last))
            spans.append(PeriodSpan(start, end, first, last, part.approximate))
        except ValueError:
            spans.append(replace(_point(start, end, Period.years(number)), ambiguous=True))
    return [*spans, *(year for year in years if year not in used)]


def _in_year(year: int, grain: Grain, number: int) -> Period:
    return Period.day(year, *divmod(number, 100)) if grain == "day" else Period.part(year, grain, number)


def _join_ranges(spans: list[PeriodSpan], text: str) -> list[PeriodSpan]:
    joined: list[PeriodSpan] = []
    for span in spans:
        if joined and (earlier := joined[-1]).is_single and earlier.first and span.last:
            gap = text[earlier.end : span.start]
            between = re.search(rf"\b(tussen|between) {_ARTICLE}$", text[: earlier.start])
            linked = re.fullmatch(rf" ?(?:{_THROUGH}{'|en|and' if between else ''}) ?{_ARTICLE}", gap)
            if linked and earlier.first.start <= span.last.start:
                joined[-1] = replace(
                    earlier, end=span.end, last=span.last, ambiguous=earlier.ambiguous or span.ambiguous
                )
                continue
        joined.append(span)
    return joined


def _open_end(span: PeriodSpan, text: str, original: str) -> PeriodSpan:
    if not span.is_single or span.first is None:
        return span
    if onwards := re.match(r" (onwards?|en later|and later|and after)\b", text[span.end :]):
        return replace(span, end=span.end + onwards.end(), last=None)
    period, day = span.first, timedelta(days=1)
    for kind, words in _OPEN_ENDS.items():
        # Only its accents tell "vóór" (before) from "voor" (for).
        if match := re.search(rf"\b(?:{words}) {_ARTICLE}$", original[: span.start].lower()):
            first, last = {
                "since": (period, None),
                "after": (period._replace(start=period.end + day), None),
                "before": (None, period._replace(end=period.start - day)),
                "until": (None, period),
            }[kind]
            return replace(span, start=match.start(), first=first, last=last)
    return span
