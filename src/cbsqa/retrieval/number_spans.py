"""Finds the numbers in a question, and the comparisons that they take part in."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from text_to_num import text2num

from cbsqa.sexpr.tree import Comparator
from cbsqa.text import LANGUAGES, Language

_LARGEST = 1e100  # Keeps a row of digits finite.
_MAGNITUDES = {
    **dict.fromkeys(("duizend", "thousand", "k"), 1e3),
    **dict.fromkeys(("miljoen", "million", "mln"), 1e6),
    **dict.fromkeys(("miljard", "billion", "mld", "bn"), 1e9),
}
_MULTIPLES = {
    **dict.fromkeys(("een half", "een halve", "half a", "half"), 0.5),
    **dict.fromkeys(("een kwart", "a quarter of a"), 0.25),
    **dict.fromkeys(("anderhalf", "anderhalve"), 1.5),
    **dict.fromkeys(("een", "a", "one"), 1.0),
}
_IN_DIGITS = re.compile(
    r"(?<![\w.,])(?P<sign>(?<![^ (<>=])-|min |minus )?"
    r"(?P<digits>[0-9]{1,3}(?: [0-9]{3})+(?:[.,][0-9]+)?(?![0-9])|[0-9]+(?:[.,][0-9]+)*)"
    rf"(?: ?(?P<magnitude>{'|'.join(_MAGNITUDES)}|ton)\b)?"
)
_IN_WORDS = re.compile(
    rf"\b(?:(?:(?P<multiple>{'|'.join(_MULTIPLES)}) )?(?P<magnitude>duizend|thousand|milj(?:oen|ard)|[mb]illion|ton)"
    r"|helft|half(?! (?:an?|jaar|uur)\b))\b"
)

_THAN = r"(?: \w+){0,2}? (?:dan|than)"
_MORE = rf"(?:meer|hoger|groter|duurder|langer|more|higher|greater|larger|bigger|longer){_THAN}"
_LESS = rf"(?:minder|lager|kleiner|goedkoper|korter|less|fewer|lower|smaller|cheaper|shorter){_THAN}"
_NOT = r"(?:niet|no|not|\w+n't)"
_EQUAL = r"(?:gelijk(?: \w+){0,2} aan|equal(?: to|s)?|precies|exactly)"
# The first that fits wins, so "niet meer dan" comes before "meer dan".
_WORDS_BEFORE: dict[Comparator, str] = {
    ">=": rf">=|≥|{_NOT} (?:{_LESS}|below|onder)|minstens|minimaal|ten ?minste|at least|a minimum of|at or above"
    r"|(?:groter|hoger|meer) (?:dan )?of gelijk aan|(?:greater|more|higher) than or equal to",
    "<=": rf"<=|≤|{_NOT} (?:{_MORE}|exceed\w*|above|over|boven)|hoogstens|maximaal|hooguit|ten hoogste|at most|up to"
    r"|at or below|a maximum of|(?:kleiner|lager|minder) (?:dan )?of gelijk aan|(?:less|lower) than or equal to",
    "!=": rf"!=|≠|{_NOT} {_EQUAL}|ongelijk aan|anders dan|other than|differ(?:s|ent|ed|ing)? from|verschil(?:t|de) van"
    rf"|(?:exclud\w+|except|behalve|exclusief)(?: \w+){{0,6}} {_EQUAL}"
    r"|(?:exclud\w+|except|behalve|exclusief)(?: \w+){0,3} (?:values?(?: of)?|waarden?(?: van)?)",
    ">": rf">|{_MORE}|boven|above|over|exceed\w*|surpass\w*|topp(?:ed|ing)|in excess of",
    "<": rf"<|{_LESS}|onder|beneden|below|under",
    "=": _EQUAL,
}
_WORDS_AFTER: dict[Comparator, str] = {
    ">=": r"(?:of|or) (?:meer|hoger|more|higher|above)",
    "<=": r"(?:of|or) (?:minder|lager|less|fewer|lower|below)",
}
_BEFORE = {
    sign: re.compile(rf"(?<![a-z])(?P<words>{words}) *(?:(?P<article>de|the) +|a +)?(?:(?:[€$]|eur) *)?$")
    for sign, words in _WORDS_BEFORE.items()
}
_AFTER = {sign: re.compile(rf" ?(?:[a-z%]+ )?{words}\b") for sign, words in _WORDS_AFTER.items()}
_LONGEST_CUE = 100
_AGE_AFTER = re.compile(r"(?:-? ?(?:tot|-) ?[0-9]+)?[ -]?(?:jarig|plus|\+|jaar oud|years?[ -]old)")
_MONEY = re.compile(r"prijs|prijz|\bkost|euro|waard|woz|duurder|goedkoper|(?:huis|huizen|woning(?:en)?)\b|inkom|vermog")


@dataclass(frozen=True)
class NumberSpan:
    start: int
    end: int
    written: float
    magnitude: float
    """1e6 in '2 miljoen'."""
    comparator: Comparator | None


@lru_cache(maxsize=20_000)
def _value_of(words: str, language: Language) -> str | None:
    # "Een" is an article, and a magnitude alone belongs to the number before it.
    if words not in ("een", "one", "o", *_MAGNITUDES):
        # A few keywords do not always show their language, but "ten" and "elf" are words in the other one.
        for tried in (language,) if words in ("ten", "elf", "twee") else LANGUAGES:
            with suppress(ValueError):
                return str(text2num(re.sub(r"(twee|drie)en", r"\1ën", words), tried))
    return None


def with_digits(text: str, language: Language) -> str:
    """Folded text with 'drie' as '3' and 'twenty-five' as '25', padded to the same length."""

    def digits(match: re.Match[str]) -> str:
        value = _value_of(match[0].replace("-", " "), language)
        return value.rjust(len(match[0])) if value and len(value) <= len(match[0]) else match[0]

    if language == "en":
        small = "(?:one|two|three|four|five|six|seven|eight|nine)"
        tens = rf"[a-z]{{3,5}}ty(?:[ -]{small})?"
        text = re.sub(rf"\b(?:{small} hundred(?: (?:and )?{tens})?|{tens})\b", digits, text)
    return re.sub(r"\b[a-z]{3,30}?(?=jarig|plus|\b)", digits, text)


def read_number(digits: str, language: Language) -> float:
    """Reads either language's separators; where both readings are possible, the question's language decides."""
    spaced, digits = " " in digits, digits.replace(" ", "")
    groups, marks = re.split(r"[.,]", digits), re.findall(r"[.,]", digits)
    if not marks:
        return float(digits)
    thousands_mark = "." if language == "nl" else ","
    could_be_thousands = len(groups[-1]) == 3 and len(groups[0]) <= 3 and groups[0] != "0" and len(set(marks)) == 1
    if could_be_thousands and not spaced and (len(marks) > 1 or marks[0] == thousands_mark or groups[-1] == "000"):
        return float("".join(groups))
    return float("".join(groups[:-1]) + "." + groups[-1])


def _magnitude(word: str | None, text: str, language: Language) -> float:
    if word == "ton":
        # A Dutch "ton" is 100,000 euro, unless the question weighs something.
        return 1e5 if language == "nl" and _MONEY.search(text) and not re.search(r"afval|gewicht|co2", text) else 1
    return _MAGNITUDES.get(word or "", 1)


def _compares(cue: re.Match[str], text: str, end: int, value: float, language: Language) -> bool:
    """'Onder 65-plussers' means among them, and 'over de vier kwartalen' across them."""
    if _AGE_AFTER.match(text, end):
        return False
    if cue["words"] == "over":
        return value >= 100 if language == "nl" else not cue["article"]
    return True


def _compared(number: NumberSpan, text: str, language: Language) -> NumberSpan:
    """The number with the words that compare a figure to it, if there are any."""
    start, end, written, magnitude = number.start, number.end, number.written, number.magnitude
    for sign, pattern in _BEFORE.items():
        if cue := pattern.search(text, max(0, start - _LONGEST_CUE), start):
            if _compares(cue, text, end, written * magnitude, language):
                return NumberSpan(cue.start(), end, written, magnitude, sign)
            break
    for sign, pattern in _AFTER.items():
        if cue := pattern.match(text, end):
            return NumberSpan(start, cue.end(), written, magnitude, sign)
    return number


def find_numbers(text: str, language: Language) -> list[NumberSpan]:
    """`text` is folded, with digits for number words and the periods blanked."""
    spans = []
    for match in _IN_DIGITS.finditer(text):
        written = min(read_number(match["digits"], language), _LARGEST) * (-1 if match["sign"] else 1)
        number = NumberSpan(*match.span(), written, _magnitude(match["magnitude"], text, language), None)
        spans.append(_compared(number, text, language))
    for match in _IN_WORDS.finditer(text):
        # "Per duizend inwoners" is a unit: without digits, only a comparison makes a number. Half is 50 percent.
        written = _MULTIPLES.get(match["multiple"], 1.0) if match["magnitude"] else 50.0
        number = NumberSpan(*match.span(), written, _magnitude(match["magnitude"], text, language), None)
        free = not any(span.start < match.end() and match.start() < span.end for span in spans)
        if free and (number := _compared(number, text, language)).comparator:
            spans.append(number)
    return sorted(spans, key=lambda span: span.start)
