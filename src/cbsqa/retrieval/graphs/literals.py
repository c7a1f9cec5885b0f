"""The numbers, dates and quoted texts in a question to a graph."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import MAXYEAR, date
from functools import cache
from typing import Literal, NamedTuple

from babel.dates import get_month_names
from text_to_num import text2num

from cbsqa.retrieval.graphs.words import Word, quotations
from cbsqa.retrieval.number_spans import find_numbers, read_number, with_digits
from cbsqa.text import GraphLanguage, Language, fold

_MAGNITUDES = {
    word: 10.0**power
    for words, power in (
        ("k thousand duizend mil bin", 3),
        ("million miljoen millon millones milyon", 6),
        ("billion miljard milyar", 9),
    )
    for word in words.split()
}
_TIMES = {"once": 1, "twice": 2}
_TURKISH = {
    word: number
    for words in (
        "bir iki uc dort bes altı yedi sekiz dokuz on",
        "birden ikiden ucten dortten besten altıdan yediden sekizden dokuzdan ondan",
    )
    for number, word in enumerate(words.split(), 1)
}
_ORDINALS = {
    word: number
    for words in (
        "second third fourth fifth",
        "tweede derde vierde vijfde",
        "segundo tercer cuarto quinto",
        "segunda tercera cuarta quinta",
        "ikinci ucuncu dorduncu besinci",
    )
    for number, word in enumerate(words.split(), 2)
}
_ARTICLES = ("one", "een", "un", "una", "uno", "bir", "o")
_AVERAGES = re.compile(r"average|mean|gemiddeld.*|media|promedio|ortalama.*")
_NUMBER = re.compile(
    r"(?<![\w.,])(?P<sign>(?<![\w)])-)?(?P<digits>[0-9]+(?:[.,][0-9]+)*)"
    r"(?:(?P<decade>(?<=0)'?(?:s\b|l[ae]r))|(?P<ordinal>(?:st|nd|rd|th|ste|de|e)\b)|"
    rf" ?(?P<magnitude>{'|'.join(_MAGNITUDES)})(?:\b|(?=[dt][ae]n\b)))?"
)
_DECADE_CUE = re.compile(r"(jaren|anos|decada de( los)?) '?$")
_LARGEST = 1e100

GivenKind = Literal["number", "ordinal", "decade", "date", "text", "average"]


class Given(NamedTuple):
    """A value that the question states."""

    kind: GivenKind
    value: float | str
    positions: tuple[int, ...]
    cue: str | None = None
    """The comparison that the words beside it spell out."""
    binding: bool = True
    """Whether a reading that leaves it out answers another question."""

    @property
    def is_whole(self) -> bool:
        return not isinstance(self.value, str) and float(self.value).is_integer()

    @property
    def is_year(self) -> bool:
        return self.kind == "number" and self.is_whole and 1000 <= float(self.value) <= 2100


@cache
def _months(language: GraphLanguage) -> dict[str, int]:
    return {fold(name): number for number, name in get_month_names("wide", locale=language).items()}


def _dates(folded: str, language: GraphLanguage) -> Iterator[tuple[re.Match[str], str]]:
    for match in re.finditer(r"\b[12][0-9]{3}-[01][0-9](?:-[0-3][0-9])?\b", folded):
        yield match, match[0]
    months, day = _months(language), r"([0-3]?[0-9])(?:st|nd|rd|th)?"
    worded = rf"\b(?:{day} (?:de |of )?)?({'|'.join(months)})(?: {day})?,? (?:de |of )?(\d{{4}})"
    for match in re.finditer(worded, folded):
        day_before, month, day_after, year = match.groups()
        with suppress(ValueError):
            full = date(int(year), months[month], int(day_before or day_after or 1)).isoformat()
            yield match, full if day_before or day_after else full.removesuffix("-01")


def _in_digits(match: re.Match[str], separators: Language) -> tuple[GivenKind, float]:
    number = min(read_number(match["digits"], separators), _LARGEST) * (-1 if match["sign"] else 1)
    is_round_year = number % 10 == 0 and abs(number) <= MAXYEAR
    if is_round_year and (match["decade"] or _DECADE_CUE.search(match.string[: match.start()])):
        return "decade", number + 1900 * (number < 100)
    return "ordinal" if match["ordinal"] else "number", number * _MAGNITUDES.get(match["magnitude"], 1)


def find_givens(text: str, words: Sequence[Word], language: GraphLanguage) -> list[Given]:
    folded, found = fold(text), list[Given]()
    separators: Language = "en" if language == "en" else "nl"
    cues = find_numbers(with_digits(folded, separators), separators) if language in ("en", "nl") else []

    def add(kind: GivenKind, value: float | str, start: int, end: int) -> None:
        positions = tuple(n for n, word in enumerate(words) if start <= word.start < end)
        taken = {n for given in found if given.kind != "text" for n in given.positions}
        if positions and taken.isdisjoint(positions):
            cue = next((own.comparator for own in cues if own.start < end and start < own.end), None)
            found.append(Given(kind, value, positions, cue, binding=words[positions[0]].text not in _ARTICLES))

    for start, end in quotations(text):
        add("text", text[start:end], start, end)
    for match, day in _dates(folded, language):
        add("date", day, *match.span())
    for match in _NUMBER.finditer(folded):
        add(*_in_digits(match, separators), *match.span())
    for position, (word, following) in enumerate(zip(words, [*words[1:], None], strict=False)):
        if word.text in _ORDINALS:
            add("ordinal", _ORDINALS[word.text], word.start, word.end)
        elif _AVERAGES.fullmatch(word.text):
            found.append(Given("average", 0, (position,), binding=False))
        elif (spelled := _spelled(word.text, language)) is not None:
            large = following if following and following.text in _MAGNITUDES else None
            add("number", spelled * (_MAGNITUDES[large.text] if large else 1), word.start, (large or word).end)
    return sorted(found, key=lambda given: given.positions)


def _spelled(word: str, language: GraphLanguage) -> float | None:
    if word in _TIMES and language in ("en", "nl"):
        return _TIMES[word]
    if word in _TURKISH and language == "tr":
        return _TURKISH[word]
    if word in _MAGNITUDES:
        return _MAGNITUDES[word] if len(word) > 3 else None
    with suppress(ValueError):
        return None if language == "tr" or word == "o" else float(text2num(word, language))
    return None
