"""Finds the periods that a Dutch or English question names, and joins them into ranges."""

import re
from dataclasses import replace
from datetime import date

from cbsqa.retrieval import period_digits
from cbsqa.retrieval.period_parts import find_parts, short_years, with_years
from cbsqa.retrieval.period_relative import relative_periods
from cbsqa.retrieval.period_scanner import COMPARED, THROUGH, PeriodSpan, Scanner
from cbsqa.text import Language

__all__ = ["PeriodSpan", "find_periods"]

_ARTICLE = r"(?:(?:het|de|the|(?:school|studie)?ja(?:ar|ren)|(?:school )?years?|maand(?:en)?|months?) ){0,2}"
_SINCE = r"sinds|sedert|vanaf|since|starting(?: in| from)?"
_AFTER = r"na|after|later dan|later than"
_BEFORE = r"before|prior to|eerder dan|earlier than"
_UNTIL = r"(?<!zich )(?<!verhouding )(?<!vergelijking )(?<!betrekking )tot(?: en met)?|t/m|until|till|up to"
_NOW = (
    r"\b(?:nu|now|today|heden|to date|the present|momenteel|currently|tegenwoordig|nowadays|op (?:dit|het) moment"
    r"|vandaag(?: de dag)?|at the moment|at present|huidige?|actuele|latest|nieuwste|(?:most|meest) recente?"
    r"|recentste|laatste cijfers?|current(?! (?:account|price|asset|liabilit|expend|transfer|tax|cost|rev)))\b"
)


def find_periods(text: str, original: str, language: Language, today: date) -> list[PeriodSpan]:
    """`text` is the folded question with number words as digits; `original` has the same offsets."""
    # Each rule takes its text away from those after it, so the most specific go first.
    scanner = Scanner(text)
    spans = [
        *period_digits.dates(scanner, language, today),
        *period_digits.codes(scanner),
        *period_digits.year_pairs(scanner, today),
        *period_digits.decades(scanner, today),
    ]
    parts = find_parts(scanner, language)
    years = [
        *relative_periods(scanner, today),
        *period_digits.years(scanner, today),
        *short_years(parts, scanner, today),
    ]
    spans += with_years(parts, years, text, today)
    ranges = _closed_ranges(sorted(spans, key=lambda span: span.start), scanner)
    return _with_now(_open_ranges(ranges, scanner, original), scanner)


def _closed_ranges(spans: list[PeriodSpan], scanner: Scanner) -> list[PeriodSpan]:
    """'2015 tot 2020' and 'between 2015 and 2020'."""
    joined: list[PeriodSpan] = []
    for span in spans:
        if joined and (earlier := joined[-1]).is_single and earlier.first and span.last:
            between = scanner.before(earlier.start, rf"(?:tussen|between) {_ARTICLE}")
            link = rf"{THROUGH}|en|and" if between else THROUGH
            linked = re.fullmatch(rf" ?(?:{link}) *{_ARTICLE}", scanner.text[earlier.end : span.start])
            if linked and earlier.first.start <= span.last.start:
                approximate, ambiguous = earlier.approximate or span.approximate, earlier.ambiguous or span.ambiguous
                joined[-1] = PeriodSpan(earlier.start, span.end, earlier.first, span.last, approximate, ambiguous)
                continue
        joined.append(span)
    return joined


def _opened(span: PeriodSpan, scanner: Scanner, original: str, follows_open_range: bool) -> PeriodSpan:
    """The span with the word that makes it the start or the end of a range."""

    def led_by(words: str) -> re.Match[str] | None:
        return scanner.before(span.start, rf"(?:{words}) {_ARTICLE}")

    if not span.first:
        return span
    if word := led_by(_AFTER):
        if re.search(rf" (?:{_UNTIL}) ", scanner.text[span.start : span.end]):  # "Na 2015 tot 2020"
            first = span.first.shifted(1)
            empty = span.last is not None and span.last.end < first.start
            return replace(span, start=word.start(), first=first, ambiguous=span.ambiguous or empty)
        return replace(span, start=word.start(), first=(span.last or span.first).shifted(1), last=None)
    if not span.is_single:
        return span
    if word := scanner.after(
        span.end, r" (?:onwards?|on(?= ?[?.,]|$)|(?:en|of|and|or) (?:later|daarna|after))\b(?! ?\d)"
    ):
        return replace(span, end=word.end(), last=None)
    if word := scanner.after(span.end, r" (?:en|of|and|or) (?:eerder|daarvoor|earlier|before)\b(?! ?\d)"):
        return replace(span, end=word.end(), first=None)
    if word := led_by(_SINCE):
        return replace(span, start=word.start(), last=None)
    if word := led_by(_UNTIL):
        return replace(span, start=word.start(), first=None)
    # Only its accents, or "na 2015 en" before it, tell "vóór" (before) from "voor" (for).
    voor = led_by("voor")
    if voor and not follows_open_range and "ó" not in original[voor.start() : voor.end()].lower():
        voor = None
    if word := voor or led_by(_BEFORE):
        return replace(span, start=word.start(), first=None, last=span.first.shifted(-1))
    return span


def _open_ranges(spans: list[PeriodSpan], scanner: Scanner, original: str) -> list[PeriodSpan]:
    """'Sinds 2015' and 'before 2020'; one after the other, they close each other."""
    found: list[PeriodSpan] = []
    for span in spans:
        earlier = found[-1] if found and not found[-1].last else None
        span = _opened(span, scanner, original, earlier is not None)
        if earlier and earlier.first and not span.first and span.last and earlier.first.start <= span.last.start:
            found[-1] = replace(earlier, end=span.end, last=span.last, ambiguous=earlier.ambiguous or span.ambiguous)
        else:
            found.append(span)
    return found


def _with_now(spans: list[PeriodSpan], scanner: Scanner) -> list[PeriodSpan]:
    """'Now' alone is the latest period. Beside another period, it makes that one the start of a range."""
    for now in scanner.take(_NOW):
        if not spans:
            return [PeriodSpan(*now.span(), None, None)]
        last = spans[-1]
        if not last.first:
            continue
        if last.end <= now.start() and re.fullmatch(
            rf" ?(?:(?:{THROUGH}|en|and|{COMPARED}) ?)?", gap := scanner.text[last.end : now.start()]
        ):
            if gap.strip() or now[0] == "to date":
                return [*spans[:-1], replace(last, end=now.end(), last=None)]
        elif len(spans) == 1 and last.is_single and scanner.before(last.start, rf"{COMPARED} +(?:in )?"):
            return [replace(last, last=None)]
    return spans
