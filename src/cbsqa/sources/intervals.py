"""The numeric class that a label or question names, such as '15 tot 25 jaar' or '65-plussers'."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from cbsqa.text import fold

_N = r"(?:[0-9]{1,3}(?:[ .,][0-9]{3})+|[0-9]+)(?![0-9]|[.,][0-9])"
_NOUN = r"(?: ?[a-z%]+){0,2}?"
_AGE_GROUP = r"(?: de)? +[0-9]+(?:-? *(?:tot en met|t/m|tot|-) *[0-9]+)?[ -]?(?:jarig|plus|\+)"
"""After 'onder', which then means among: 'onder 65-plussers'."""
_CLASSES = re.compile(
    r"(?<![0-9.,])(?:"
    rf"(?:tussen|between) +(?:de +)?(?P<after>{_N}) +(?:en|and) +(?:de +)?(?P<before>{_N})"
    rf"|(?P<low>{_N})-? *(?:jaar |years? )?(?:(?P<through>tot en met|t/m)|tot|to|until|-) *(?P<high>{_N})"
    rf"|(?P<least>{_N})(?: ?\+(?![0-9])|[- ]?plus"
    rf"|{_NOUN} (?:of|en|or|and) (?:meer|ouder|hoger|langer|more|older|longer|over|above|up))"
    r"|\b(?:vanaf|ouder dan|meer dan|boven(?: de)?|minstens|minimaal|over|older than|more than|above|at least)"
    rf" +(?P<above>{_N})(?:(?: [a-z]+)? (?:tot|to) (?P<until>{_N}))?"
    rf"|\b(?:tot en met|t/m|up to and including) +(?P<most>{_N})"
    rf"|\b(?:tot|jonger dan|minder dan|korter dan|onder(?!{_AGE_GROUP})(?: de)?"
    rf"|under|younger than|less than|fewer than|below|up to|^to) +(?P<below>{_N})"
    rf"|(?P<single>{_N})[- ]*(?:jaar|jarige|year))"
)
_SCALE = re.compile(
    r"jaar|jarige|year|maand|month|wee?k|dag|day|uur|uren|hour|mil[jl]|mln|euro|dollar|kg|%|inwoner|perso"
)


class Interval(NamedTuple):
    low: float
    high: float
    """Not included, as in CBS's 'tot'."""

    def overlaps(self, other: "Interval") -> bool:
        return self.low < other.high and other.low < self.high

    def contains(self, other: "Interval") -> bool:
        return self.low <= other.low and other.high <= self.high


def _interval(match: re.Match[str]) -> Interval:
    groups = match.groupdict().items()
    number = {name: float(re.sub(r"\D", "", text)) for name, text in groups if text and name != "through"}
    if "after" in number:
        return Interval(number["after"], number["before"])
    if "low" in number:
        return Interval(number["low"], number["high"] + bool(match["through"]))
    if "until" in number:
        return Interval(number["above"], number["until"])
    ((name, bound),) = number.items()
    if name in ("least", "above"):
        return Interval(bound, math.inf)
    return Interval(bound, bound + 1) if name == "single" else Interval(0, bound + (name == "most"))


@lru_cache(maxsize=65536)
def intervals_in(text: str) -> tuple[Interval, ...]:
    return tuple(map(_interval, _CLASSES.finditer(fold(text))))


def class_subject(title: str) -> tuple[str, str]:
    """What a label's class is a class of, and on which scale: ('vrachtauto', 'kg') for 'Vrachtauto tot 7 000 kg'."""
    folded = fold(title)
    start = match.start() if (match := _CLASSES.search(folded)) else len(folded)
    return folded[:start].strip(), scale[0] if (scale := _SCALE.search(folded, start)) else ""
