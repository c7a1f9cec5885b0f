"""What the rules for periods share: their result, their common patterns and the text that is still unread."""

import re
from dataclasses import dataclass

from cbsqa.sources.periods import YEAR_PATTERN, Grain, Period

YEAR = rf"(?:{YEAR_PATTERN}|'[0-9]{{2}})"
THROUGH = r"-|t/m|tm|t\.e\.m\.?|tot(?: en met| aan)?|naar|to|until|till|through|thru|up to(?: and including)?"
LISTED = r"(?:,|,? (?:en|and|of|or|&))"
COMPARED = r"(?:t\.?o\.?v\.?|opzichte van|vergeleken met|vergelijking met|dan|than|compared (?:to|with)|versus|vs\.?)"
_UNIT_WORDS: dict[Grain, str] = {
    "year": "jaar jaren year years",
    "quarter": "kwartaal kwartalen quarter quarters",
    "month": "maand maanden month months",
    "week": "week weken weeks",
}
UNITS = {word: grain for grain, words in _UNIT_WORDS.items() for word in words.split()}
UNIT = "|".join(sorted(UNITS, key=len, reverse=True))


@dataclass(frozen=True)
class PeriodSpan:
    """One period, a range from `first` to `last` (either may be open), or with neither: the latest."""

    start: int
    end: int
    first: Period | None
    last: Period | None
    approximate: bool = False
    """'Begin 2020': January where there are months, else the first quarter or half."""
    ambiguous: bool = False
    """A date such as 03/04/2020 in English, or one that the calendar lacks."""

    @classmethod
    def single(cls, start: int, end: int, period: Period, ambiguous: bool = False) -> "PeriodSpan":
        return cls(start, end, period, period, ambiguous=ambiguous)

    @property
    def is_latest(self) -> bool:
        return self.first is None and self.last is None

    @property
    def is_single(self) -> bool:
        return self.first is not None and self.first == self.last


class Scanner:
    """Hands out each stretch of the text once, to the first pattern that wants it."""

    def __init__(self, text: str) -> None:
        self.text = self._unread = text

    def take(self, pattern: str) -> list[re.Match[str]]:
        found = list(re.finditer(pattern, self._unread))
        if found:
            self._unread = re.sub(pattern, lambda match: "\0" * len(match[0]), self._unread)
        return found

    def before(self, position: int, pattern: str) -> re.Match[str] | None:
        """The words of `pattern`, if they end at `position`."""
        return re.compile(rf"(?<![a-z])(?:{pattern})$").search(self.text, max(0, position - 60), position)

    def after(self, position: int, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern).match(self.text, position)
