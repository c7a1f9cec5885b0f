"""Parts of a year in words, such as 'eerste kwartaal' and '3 May', and the year that each belongs to."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import chain, pairwise
from typing import NamedTuple

from cbsqa.retrieval.period_digits import year_of
from cbsqa.retrieval.period_scanner import LISTED, THROUGH, UNITS, YEAR, PeriodSpan, Scanner
from cbsqa.sources.periods import MONTH_PATTERN, MONTHS, PARTS_IN_YEAR, Grain, Period
from cbsqa.text import Language

_ORDINALS = {
    **{word: n for n, word in enumerate(("eerste", "tweede", "derde", "vierde"), 1)},
    **{word: n for n, word in enumerate(("first", "second", "third", "fourth"), 1)},
}
_FINAL = "laatste|last|final"
_SUFFIX = "(?:e|ste|de|st|nd|rd|th)"
_ORDINAL = rf"(?:{'|'.join(_ORDINALS)}|[1-4] ?{_SUFFIX})"
_DAY = rf"[0-3]?[0-9]{_SUFFIX}?"
_LINK = rf"(?:{LISTED}| ?(?:{THROUGH})) *(?:het |de |the )?"
_OF = r"(?:(?:van|of|in) )?(?:het jaar |the year )?"
_YEAR_FOLLOWS = rf"(?=,? {_OF}(?:{YEAR}\b|(?:vorig|last|dit|this) (?:jaar|year)))"
_OF_THE_YEAR = r"(?= (?:van|of) (?:het|dat|the|that) (?:jaar|year))"
_FIRST_MONTH_OF_SEASON = {
    **dict.fromkeys(("lente", "voorjaar", "spring"), 3),
    **dict.fromkeys(("zomer", "summer"), 6),
    **dict.fromkeys(("herfst", "najaar", "autumn"), 9),
}
_NOT_A_COUNT = r"(?![0-9]|[.,][0-9]| ?(?:%|uur|hours?|dagen|days|keer|times|jaar|years?)\b)"


class Part(NamedTuple):
    """A part of a year that still needs its year. For days, the number is month * 100 + day."""

    start: int
    end: int
    grain: Grain
    first: int
    last: int
    approximate: bool = False

    @classmethod
    def one(cls, start: int, end: int, grain: Grain, number: int) -> "Part":
        return cls(start, end, grain, number, number)

    def in_year(self, year: int) -> tuple[Period, Period]:
        """Its first and last period. Raises ValueError if the calendar lacks one."""
        if self.grain == "day":
            return Period.day(year, *divmod(self.first, 100)), Period.day(year, *divmod(self.last, 100))
        return Period.part(year, self.grain, self.first), Period.part(year, self.grain, self.last)


def _items(match: re.Match[str], item: str) -> Iterator[tuple[int, int, str]]:
    """The items of a list that shares one noun. The outer two reach to the ends of the match."""
    found = list(re.finditer(item, match[0]))
    for own in found:
        start = match.start() + (own.start() if own is not found[0] else 0)
        yield start, match.end() if own is found[-1] else match.start() + own.end(), own[0]


def _ordinal_parts(scanner: Scanner) -> Iterator[Part]:
    """'Het eerste en tweede kwartaal'. Without a year after it, 'last quarter' counts from today."""
    nouns: dict[Grain, str] = {
        "quarter": r"(?:kwartaal|kwartalen|kwartl|kwart|kw|quarters?|qtr)\b",
        "half-year": rf"(?:half ?jaar|half[ -]year|semester|(?:helft|half){_OF_THE_YEAR}"
        rf"|(?:helft|half){_YEAR_FOLLOWS})",
    }
    for grain, noun in nouns.items():
        last_item = rf"(?:{_ORDINAL} ?{noun}|(?:{_FINAL}) {noun}{_YEAR_FOLLOWS})"
        for match in scanner.take(rf"\b(?:{_ORDINAL}{_LINK}){{0,3}}{last_item}"):
            for start, end, word in _items(match, rf"{_ORDINAL}|{_FINAL}"):
                number = int(word[0]) if word[0].isdecimal() else _ORDINALS.get(word, PARTS_IN_YEAR[grain])
                yield Part.one(start, end, grain, number)
    stretch = rf"\b(?:(eerste|first)|{_FINAL}) +([1-9]|1[01]) +(maanden|months|kwartalen|quarters){_YEAR_FOLLOWS}"
    for match in scanner.take(stretch):
        grain, count = UNITS[match[3]], int(match[2])
        first = 1 if match[1] else PARTS_IN_YEAR[grain] - count + 1
        yield Part(*match.span(), grain, first, first + count - 1)


def _numbered_parts(scanner: Scanner) -> Iterator[Part]:
    """'Q3', 'kwartaal 1 en 2', 'week 10 t/m 14'."""
    quarter, week = rf"[1-4]{_NOT_A_COUNT}", rf"\d\d?{_NOT_A_COUNT}"
    patterns: tuple[tuple[Grain, str], ...] = (
        ("quarter", rf"(?<!per )\b(?:kwartaal|kwartalen|quarters?) +{quarter}(?:{_LINK}{quarter}){{0,3}}"),
        ("quarter", rf"\b(?:q|kw\.? ?)[1-4](?![0-9])|\b[1-4]q\b|\bk[1-4]{_YEAR_FOLLOWS}"),
        ("half-year", rf"\bh[12]{_YEAR_FOLLOWS}|(?<=\d{{4}} )h[12]\b"),
        ("week", rf"(?<!per )\b(?:week|weken|weeks|wk\.?) *{week}(?:{_LINK}{week}){{0,9}}"),
        ("week", rf"\b\d\d?{_SUFFIX} week\b"),
    )
    for grain, pattern in patterns:
        for match in scanner.take(pattern):
            yield from (Part.one(start, end, grain, int(digits)) for start, end, digits in _items(match, r"\d+"))
    for match in scanner.take(rf"\b({'|'.join(_ORDINALS)}) week{_YEAR_FOLLOWS}"):
        yield Part.one(*match.span(), "week", _ORDINALS[match[1]])


def _days(scanner: Scanner, language: Language) -> Iterator[Part]:
    """'24 en 25 augustus', 'March 3rd'."""
    month = rf"(?P<month>{MONTH_PATTERN})\b\.?"
    day_first = rf"(?<![\w'])(?<!\d[.,]){_DAY}(?:{_LINK}{_DAY}){{0,6}} ?(?:of )?{month}"
    # Dutch has the day first, so its "mei 23" is a year.
    alone = rf"|{_SUFFIX}\b|\b{_NOT_A_COUNT}" if language == "en" else ""
    month_first = rf"\b{month} [0-3]?[0-9](?:{_SUFFIX}?\b(?=,? {YEAR}){alone})"
    for match in (*scanner.take(day_first), *scanner.take(month_first)):
        for start, end, digits in _items(match, r"\d+"):
            yield Part.one(start, end, "day", MONTHS[match["month"]] * 100 + int(digits))


def _is_month(scanner: Scanner, match: re.Match[str]) -> bool:
    """'May' is also a verb, and 'Jan' a name."""
    if match[1] not in ("may", "mar", "jan"):
        return True
    if scanner.after(match.end(), r" (?:be|have|not|i|we)\b"):
        return False
    leads = rf"(?:in|of|for|from|since|between|during|until|after|before|last|sinds|vanaf|\d{{4}}|{MONTH_PATTERN})"
    return bool(
        scanner.before(match.start(), rf"{leads}(?:{_LINK}| )")
        or scanner.after(match.end(), rf"[ -]?(?:of |van )?['\d]|(?:{_LINK}| )(?:{MONTH_PATTERN})\b")
    )


def _months(scanner: Scanner) -> Iterator[Part]:
    for match in scanner.take(rf"\b({MONTH_PATTERN})(?![a-z])\.?"):
        if _is_month(scanner, match):
            yield Part.one(*match.span(), "month", MONTHS[match[1]])
    for match in scanner.take(rf"\b({'|'.join(_FIRST_MONTH_OF_SEASON)})(?:maanden| months)?{_YEAR_FOLLOWS}"):
        first = _FIRST_MONTH_OF_SEASON[match[1]]
        yield Part(*match.span(), "month", first, first + 2)
    for match in scanner.take(rf"\b(?:(begin|start|beginning|early)|einde?|(?:year[ -])?end|ultimo){_YEAR_FOLLOWS}"):
        month = 1 if match[1] else 12
        yield Part(*match.span(), "month", month, month, approximate=True)


def find_parts(scanner: Scanner, language: Language) -> list[Part]:
    return sorted(chain(_ordinal_parts(scanner), _numbered_parts(scanner), _days(scanner, language), _months(scanner)))


def short_years(parts: Sequence[Part], scanner: Scanner, today: date) -> Iterator[PeriodSpan]:
    """The 23 of 'Q1 23', where the sentence ends with it."""
    for part in parts:
        if part.grain != "day" and (match := scanner.after(part.end, r"[ -](\d\d)(?= ?\?|\.?$)")):
            yield PeriodSpan.single(*match.span(1), Period.years(year_of(match[1], today)))


class _Dated(NamedTuple):
    """A part with its year, and the stretch of text that names both."""

    part: Part
    year: PeriodSpan | None
    start: int
    end: int

    @property
    def borrows_year(self) -> bool:
        return (self.start, self.end) == self.part[:2]


def _with_year(part: Part, years: Sequence[PeriodSpan], taken: set[PeriodSpan | None], text: str) -> _Dated:
    """The year beside the part, else the next one, else the one before."""
    following = next((year for year in years if year.start >= part.end), None)
    preceding = next((year for year in reversed(years) if year.end <= part.start), None)
    leads_to_year = following and re.fullmatch(rf"[ ,/-]*{_OF}", text[part.end : following.start])
    if preceding and preceding not in taken:
        gap = text[preceding.end : part.start]
        if re.fullmatch(r"[ ,-]*(?:in )?", gap) and not (leads_to_year and "," in gap):
            return _Dated(part, preceding, preceding.start, part.end)
    if following and leads_to_year:
        return _Dated(part, following, part.start, following.end)
    return _Dated(part, following or preceding, part.start, part.end)


def _repeated(dated: Sequence[_Dated], years: Sequence[PeriodSpan], text: str) -> Iterator[_Dated]:
    """In 'maart 2019, 2020 en 2021' each year is about March."""
    taken = {own.year for own in dated}
    ending_at = {own.end: own.part for own in dated if own.year and own.end == own.year.end}
    for earlier, year in pairwise(years):
        listed = re.fullmatch(rf"{LISTED} ?", text[earlier.end : year.start])
        if listed and year not in taken and (part := ending_at.get(earlier.end)):
            ending_at[year.end] = part
            yield _Dated(part, year, year.start, year.end)


def _span(dated: _Dated, years_off: int, today: date) -> PeriodSpan:
    year = (dated.year.first.start if dated.year and dated.year.first else today).year + years_off
    try:
        first, last = dated.part.in_year(year)
        if not dated.year and last.end >= today:
            first, last = dated.part.in_year(year - 1)
    except ValueError:
        return PeriodSpan.single(dated.start, dated.end, Period.years(year), ambiguous=True)
    return PeriodSpan(dated.start, dated.end, first, last, dated.part.approximate)


def _years_off(dated: Sequence[_Dated], text: str) -> dict[_Dated, int]:
    """'November to February 2020' starts a year earlier, and 'November 2019 to February' ends a year later."""
    found: dict[_Dated, int] = {}
    for first, last in pairwise(dated):
        link = rf"{THROUGH}|en|and" if text.endswith(("tussen ", "between "), 0, first.start) else THROUGH
        runs_back = first.part.grain == last.part.grain and first.part.first > last.part.first
        one_year = first.year and first.year == last.year
        if runs_back and one_year and re.fullmatch(rf" ?(?:{link}) ?", text[first.end : last.start]):
            found |= {first: -1} if first.borrows_year else {last: 1}
    return found


def with_years(parts: Sequence[Part], others: Sequence[PeriodSpan], text: str, today: date) -> list[PeriodSpan]:
    """Every part as a period, and those of `others` that gave no part its year."""
    years = [span for span in others if span.is_single and span.first and span.first.grain == "year"]
    years.sort(key=lambda span: span.start)
    dated: list[_Dated] = []
    for part in parts:
        dated.append(_with_year(part, years, {own.year for own in dated if not own.borrows_year}, text))
    # Without a year, "population on 1 January" names a measure.
    dated = [own for own in dated if own.year or own.part.grain != "day" or own.part.first not in (101, 1231)]
    dated += list(_repeated(dated, years, text))
    off = _years_off(dated, text)
    # In "eind 2023, in het vierde kwartaal" the quarter says what the end is.
    narrowed = {
        own.year for own in dated if own.borrows_year and not own.part.approximate and own.part.grain != "month"
    }
    spans = [_span(own, off.get(own, 0), today) for own in dated if not (own.part.approximate and own.year in narrowed)]
    taken = {own.year for own in dated}
    return [*spans, *(span for span in others if span not in taken)]
