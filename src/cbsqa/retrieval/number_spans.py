"""Finds the numbers in a question, and the comparisons that they take part in."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from text_to_num import text2num

from cbsqa.sexpr.tree import Comparator
from cbsqa.text import Language

_MAGNITUDES = {
    **dict.fromkeys(("duizend", "thousand", "k"), 1e3),
    **dict.fromkeys(("miljoen", "million", "mln"), 1e6),
    **dict.fromkeys(("miljard", "billion", "mld", "bn"), 1e9),
}
_NUMBER = re.compile(
    r"(?<![\w.,])(?P<sign>(?<![^ (<>=])-|min |minus )?"
    r"(?P<digits>[0-9]{1,3}(?: [0-9]{3})+(?![0-9])|[0-9]{1,15}(?:[.,][0-9]{1,15}){0,5})"
    rf"(?: *(?P<magnitude>{'|'.join(_MAGNITUDES)}|ton)\b)?"
)
_MORE = r"(?:meer|hoger|groter|duurder|more|higher|greater|larger|bigger|more expensive)(?: \w+){0,2}? (?:dan|than)"
_LESS = r"(?:minder|lager|kleiner|goedkoper|less|fewer|lower|smaller|cheaper)(?: \w+){0,2}? (?:dan|than)"
_NOT = r"(?:niet|no|not|n't)"
_BEFORE: tuple[tuple[Comparator, str], ...] = (
    (">=", rf">=|≥|{_NOT} (?:{_LESS}|below|onder)|minstens|minimaal|ten ?minste|at least|a minimum of|at or above"
     r"|(?:groter|hoger|meer) (?:dan )?of gelijk aan|greater than or equal to"),
    ("<=", rf"<=|≤|{_NOT} (?:{_MORE}|exceed\w*|above|boven)|hoogstens|maximaal|hooguit|ten hoogste|at most|up to"
     r"|at or below|a maximum of|(?:kleiner|lager|minder) (?:dan )?of gelijk aan|less than or equal to"),
    ("!=", rf"!=|{_NOT} (?:gelijk(?: \w+)? aan|equal(?: to)?|precies|exactly)|ongelijk aan|anders dan|other than"
     r"|(?:exclud\w+|except|behalve)(?: \w+){0,4} (?:equal to|exactly|of|van|precies)"),
    (">", rf">|{_MORE}|boven|above|(?<!verdeeld )over|exceed\w*|surpass\w*"),
    ("<", rf"<|{_LESS}|onder|beneden|below|under"),
    ("=", r"gelijk(?: \w+)? aan|equal to|equals|exactly|precies"),
)  # fmt: skip
_AFTER: tuple[tuple[Comparator, str], ...] = (
    (">=", r"(?:of|or) (?:meer|hoger|more|higher|above)"),
    ("<=", r"(?:of|or) (?:minder|lager|less|fewer|lower|below)"),
)


@dataclass(frozen=True)
class NumberSpan:
    start: int
    end: int
    written: float
    magnitude: float
    """1e6 in '2 miljoen'."""
    comparator: Comparator | None


@lru_cache(maxsize=20_000)
def _word_value(word: str, language: Language) -> str:
    # "Een" is an article, and a magnitude alone belongs to the number before it.
    if word not in ("een", "one", "o", *_MAGNITUDES):
        with suppress(ValueError):
            return str(text2num(word, language))
    return word


def with_digits(text: str, language: Language) -> str:
    """Folded text with 'drie' as '3', padded to the same length."""

    def digits(match: re.Match[str]) -> str:
        value = _word_value(match[0], language)
        return value.rjust(len(match[0])) if len(value) <= len(match[0]) else match[0]

    return re.sub(r"\b[a-z]{3,30}\b", digits, text)


def read_number(digits: str, language: Language) -> float:
    """Reads either language's separators; where both readings are possible, the question's language decides."""
    groups = re.split(r"[.,]", digits := digits.replace(" ", ""))
    marks = re.findall(r"[.,]", digits)
    if not marks:
        return float(digits)
    thousands_mark = "." if language == "nl" else ","
    could_be_thousands = len(groups[-1]) == 3 and len(groups[0]) <= 3 and groups[0] != "0" and len(set(marks)) == 1
    if could_be_thousands and (len(marks) > 1 or marks[0] == thousands_mark or groups[-1] == "000"):
        return float("".join(groups))
    return float("".join(groups[:-1]) + "." + groups[-1])


def find_numbers(text: str, language: Language) -> list[NumberSpan]:
    """`text` is folded, with digits for number words and the periods blanked."""
    spans = []
    for match in _NUMBER.finditer(text):
        (start, end), comparator = match.span(), None
        for sign, words in _BEFORE:
            if cue := re.search(rf"(?<![a-z])(?:{words}) *(?:de |the )? *(?:[€$]|eur )? *$", text[:start]):
                start, comparator = cue.start(), sign
                break
        for sign, words in _AFTER if comparator is None else ():
            if cue := re.match(rf" ?(?:[a-z%]+ )?{words}\b", text[end:]):
                end, comparator = end + cue.end(), sign
                break
        # A Dutch "ton" is 100,000 euro, unless the question weighs something.
        money = language == "nl" and re.search(r"prijs|prijz|kost|euro|waard|duur|huis|huiz|woning|inkom|vermog", text)
        magnitude = (1e5 if money else 1) if match["magnitude"] == "ton" else _MAGNITUDES.get(match["magnitude"], 1)
        written = read_number(match["digits"], language) * (-1 if match["sign"] else 1)
        spans.append(NumberSpan(start, end, written, magnitude, comparator))
    return spans
