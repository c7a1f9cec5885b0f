"""The numeric class that a label or question names, such as '15 tot 25 jaar' or '65-plussers'."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from cbsqa.text import fold

_N = r"([0-9]{1,3}(?:[ .,]000)+|[0-9]+)(?![0-9]|[.,][0-9])"
_NOUN = r"(?: ?[a-z%]+){0,2}?"
_CLASSES = re.compile(
    rf"(?<![0-9.,])(?:(?:tussen|between) +(?:de +)?{_N} +(?:en|and) +(?:de +)?{_N}"
    rf"|{_N}-? *(?:jaar |years? )?(tot en met|t/m|tot|to|until|-) *{_N}"
    rf"|{_N}(?: ?\+|[- ]?plus|{_NOUN} (?:of|en|or|and) (?:meer|ouder|hoger|langer|more|older|over|above|up))"
    rf"|(?:vanaf|ouder dan|meer dan|boven(?: de)?|minstens|minimaal|over|older than|more than|above|at least) +{_N}"
    rf"|(?:tot|jonger dan|minder dan|korter dan|onder(?: de)?|under|"
    rf"younger than|less than|fewer than|below|up to) +{_N}"
    rf"|{_N}[- ]*(?:jaar|jarige|year))"
)


class Interval(NamedTuple):
    low: float
    high: float
    """Not included, as in CBS's 'tot'."""

    def overlaps(self, other: "Interval") -> bool:
        return self.low < other.high and other.low < self.high

    def contains(self, other: "Interval") -> bool:
        return self.low <= other.low and other.high <= self.high


@lru_cache(maxsize=65536)
def intervals_in(text: str) -> tuple[Interval, ...]:
    found = []
    for match in _CLASSES.finditer(fold(text)):
        after, before, low, link, high, plus, above, below, single = (
            float(re.sub(r"\D", "", group)) if group and group[0].isdecimal() else group for group in match.groups()
        )
        if isinstance(after, float) and isinstance(before, float):
            found.append(Interval(after, before))
        elif isinstance(low, float) and isinstance(high, float):
            found.append(Interval(low, high + (link in ("tot en met", "t/m"))))
        elif isinstance(least := plus if plus is not None else above, float):
            found.append(Interval(least, math.inf))
        elif isinstance(below, float):
            found.append(Interval(0, below))
        elif isinstance(single, float):
            found.append(Interval(single, single + 1))
    return tuple(found)
