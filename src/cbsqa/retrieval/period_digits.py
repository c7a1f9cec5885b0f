"""Periods written in digits: dates, CBS codes, pairs of years, decades and plain years."""

import re
from collections.abc import Iterator
from datetime import date

from cbsqa.retrieval.period_scanner import YEAR, PeriodSpan, Scanner
from cbsqa.sources.periods import YEAR_PATTERN, Grain, Period, full_year
from cbsqa.text import Language

_CODE_GRAINS: dict[str, Grain] = {
    **dict.fromkeys(("kw", "k", "q"), "quarter"),
    **dict.fromkeys(("mm", "m"), "month"),
    **dict.fromkeys(("hj", "h"), "half-year"),
    **dict.fromkeys(("w1", "w"), "week"),
}
_SCHOOL_YEAR = r"(?:school|studie|college|cursus)ja(?:ar|ren)|(?:school|academic) years?|seizoen|season"
_DECADES = "twenties thirties forties fifties sixties seventies eighties nineties".split()

_UNIT_AFTER = (
    r"(?: ?(?:-|tot|to|en|and) ?[0-9][0-9.,]{0,9})? ?"
    r"(?:[€%]|(?:euro'?s?|eur|dollars?|kg|kilo|kilogram|kilometers?|km|m2|m3|[kmg]wh|cc|liters?|litres?|ton|tonnes"
    r"|hectares?|mln|miljoen|million|of meer|or more|of minder|or less|or fewer)\b(?! per))"
)
_COMPARATIVE = (
    r"(?:meer|minder|hoger|lager|groter|kleiner) dan |(?:more|less|fewer|higher|lower|greater|larger|smaller) than "
)
_AMOUNT_BEFORE = (
    r"[<>=€$] ?|(?:minstens|minimaal|maximaal|hoogstens|at least|at most|exceed\w*|above|below|under|boven|onder"
    r"|beneden)(?: de)? |(?<![0-9.,])(?:[1-9][0-9]{2}|1[0-7][0-9]{2}) ?(?:-|tot|to|en|and) ?"
)
_LABEL_BEFORE = (
    r"(?:sbi|sic|isco|brc|es[ra]|postcode|postal code|basisjaar|base year|basis|prijsniveau|prijspeil|price level"
    r"|(?:in|tegen) (?:constante )?prijzen van)(?: van| of)? ?"
)


def year_of(digits: str, today: date) -> int:
    """Two digits name the past century, or next year."""
    return full_year(digits.lstrip("'"), today.year - 98)


def _day(match: re.Match[str], year: int, month: int, day: int, ambiguous: bool = False) -> PeriodSpan:
    try:
        return PeriodSpan.single(*match.span(), Period.day(year, month, day), ambiguous)
    except ValueError:
        return PeriodSpan.single(*match.span(), Period.years(year), ambiguous=True)


def dates(scanner: Scanner, language: Language, today: date) -> Iterator[PeriodSpan]:
    """2020-03-15, 15-3-2020 and 03/2020."""
    for match in scanner.take(rf"\b({YEAR_PATTERN})[-/.](\d\d?)[-/.](\d\d?)\b"):
        yield _day(match, int(match[1]), int(match[2]), int(match[3]))
    in_full = scanner.take(rf"\b(\d\d?)[-/.](\d\d?)[-/.]({YEAR})\b")
    for match in (*in_full, *scanner.take(r"(?<![\w/-])([0-3]?\d)[-/](0\d|1[0-2])[-/](\d\d)(?![\w/-])")):
        day, month = int(match[1]), int(match[2])
        either_order = language == "en" and day != month and max(day, month) <= 12
        if month > 12:
            day, month = month, day
        yield _day(match, year_of(match[3], today), month, day, either_order)
    for match in scanner.take(rf"(?<![\w./-])(0?[1-9]|1[0-2])[-/]({YEAR_PATTERN})\b"):
        yield PeriodSpan.single(*match.span(), Period.part(int(match[2]), "month", int(match[1])))


def codes(scanner: Scanner) -> Iterator[PeriodSpan]:
    """2020KW01, 2020Q1 and 2020-W12."""
    for match in scanner.take(rf"\b({YEAR_PATTERN})-?(jj|sj|kw|mm|hj|w1(?=\d\d)|[kqmhw])(\d\d?)\b"):
        year, kind = int(match[1]), match[2]
        try:
            if kind in _CODE_GRAINS:
                yield PeriodSpan.single(*match.span(), Period.part(year, _CODE_GRAINS[kind], int(match[3])))
            else:
                yield PeriodSpan.single(*match.span(), Period.years(year, year + (kind == "sj")))
        except ValueError:
            yield PeriodSpan.single(*match.span(), Period.years(year), ambiguous=True)


def year_pairs(scanner: Scanner, today: date) -> Iterator[PeriodSpan]:
    """The school year 2020/'21, the range 2015-20 and the month 2020-03."""
    about_school_years = re.search(_SCHOOL_YEAR, scanner.text)
    tail = rf"(?:{YEAR_PATTERN}|'?\d\d)"
    pairs = scanner.take(rf"(?<![\w/])({YEAR})( ?/ ?|-)({tail})\b(?![/.]\d|-\d\d?\b|{_UNIT_AFTER})")
    if about_school_years:
        pairs += scanner.take(rf"(?:(?<=jaar )|(?<=year ))(\d\d)([/-])({tail})\b")
    for match in pairs:
        year, slash = year_of(match[1], today), "/" in match[2]
        last = full_year(match[3].lstrip("'"), year)
        if last == year + 1 and (slash or about_school_years):
            yield PeriodSpan.single(*match.span(), Period.years(year, last))
        elif last != year + 1 and match[3].isdecimal() and 1 <= int(match[3]) <= 12:
            yield PeriodSpan.single(*match.span(), Period.part(year, "month", int(match[3])))
        else:
            yield PeriodSpan(*match.span(), Period.years(min(year, last)), Period.years(max(year, last)))


def decades(scanner: Scanner, today: date) -> Iterator[PeriodSpan]:
    """'De jaren zestig', 'the 1990s' and 'the nineties'."""
    in_digits = r"\bjaren +'?([1-9]0)\b|\b((?:18|19|20)\d0)s\b|(?<=the )'?([1-9]0)'?s\b"
    found = [(match, match[match.lastindex or 0]) for match in scanner.take(in_digits)]
    for match in scanner.take(rf"(?<=the )(?:{'|'.join(_DECADES)})\b"):
        found.append((match, f"{_DECADES.index(match[0]) + 2}0"))
    for match, digits in found:
        year = year_of(digits, today)
        yield PeriodSpan(*match.span(), Period.years(year), Period.years(year + 9))


def _is_amount(scanner: Scanner, match: re.Match[str], other_years: list[int]) -> bool:
    if scanner.after(match.end(), _UNIT_AFTER) or scanner.before(match.start(), _AMOUNT_BEFORE):
        return True
    if not scanner.before(match.start(), _COMPARATIVE) or match[0].startswith("'"):
        return False
    # "Was 2020 hoger dan 2019?" compares two years.
    near_another = any(abs(int(match[0]) - year) <= 10 for year in other_years)
    return not (near_another and scanner.after(match.end(), r" ?(?:[?.]|$)"))


def _is_label(scanner: Scanner, match: re.Match[str]) -> bool:
    """A base year, or the edition of a classification."""
    at_fixed_prices = scanner.before(match.start(), "(?:in|at|constant) ") and scanner.after(match.end(), r" prices\b")
    return bool(
        at_fixed_prices or scanner.after(match.end(), r" ?= ?100") or scanner.before(match.start(), _LABEL_BEFORE)
    )


def years(scanner: Scanner, today: date) -> Iterator[PeriodSpan]:
    # Not the digits of a longer number; but "2019,2020" is a list.
    starts = rf"(?<![0-9])(?:(?<![0-9][.,])|(?<={YEAR_PATTERN},))"
    ends = rf"(?![0-9]|\.[0-9]|,(?!{YEAR_PATTERN})[0-9])"
    found = {match: year_of(match[0], today) for match in scanner.take(starts + YEAR + ends)}
    for match, year in found.items():
        others = [other for other in found.values() if other != year]
        if not _is_amount(scanner, match, others) and not _is_label(scanner, match):
            yield PeriodSpan.single(*match.span(), Period.years(year))
