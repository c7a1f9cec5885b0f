"""What stretch of time a CBS period code or title stands for."""

import calendar
import re
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

from cbsqa.text import fold

Grain = Literal["year", "school-year", "years", "half-year", "quarter", "month", "week", "day", "other"]
GRAINS: tuple[Grain, ...] = ("year", "school-year", "half-year", "quarter", "month", "week", "day", "years", "other")
"""In the order in which they serve as a default: a year comes before its parts."""

_MONTH_NAMES = (
    "januari january jan",
    "februari february feb febr",
    "maart march mrt mar",
    "april apr",
    "mei may",
    "juni june jun",
    "juli july jul",
    "augustus august aug",
    "september sept sep",
    "oktober october okt oct",
    "november nov",
    "december dec",
)
MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
MONTH_PATTERN = "|".join(sorted(MONTHS, key=len, reverse=True))
YEAR_PATTERN = r"(?:18|19|20)[0-9]{2}"
PARTS_IN_YEAR: dict[Grain, int] = {"half-year": 2, "quarter": 4, "month": 12}
_CODE_TYPES: dict[str, Grain] = {"HJ": "half-year", "KW": "quarter", "MM": "month", "W1": "week"}


class Period(NamedTuple):
    """Weeks and school years have nominal dates: enough to compare and sort them."""

    start: date
    end: date
    grain: Grain

    @classmethod
    def years(cls, first: int, last: int | None = None) -> "Period":
        last = last or first
        grain: Grain = "year" if last == first else "school-year" if last == first + 1 else "years"
        return cls(date(first, 1, 1), date(last, 12, 31), grain)

    @classmethod
    def part(cls, year: int, grain: Grain, number: int) -> "Period":
        """The `number`th half-year, quarter, month or week. Raises ValueError if the year has none."""
        if grain == "week":
            if not 1 <= number <= 53:
                raise ValueError(f"no week {number}")
            start = date(year, 1, 1) + timedelta(weeks=number - 1)
            return cls(start, min(start + timedelta(days=6), date(year, 12, 31)), grain)
        months = 12 // PARTS_IN_YEAR[grain]
        last = number * months
        end = date(year, last, calendar.monthrange(year, last)[1])
        return cls(date(year, last - months + 1, 1), end, grain)

    @classmethod
    def day(cls, year: int, month: int, day: int) -> "Period":
        return cls(date(year, month, day), date(year, month, day), "day")

    @classmethod
    def containing(cls, day: date, grain: Grain) -> "Period":
        """The year, part of a year or day that `day` falls in."""
        if grain == "day":
            return cls(day, day, grain)
        if grain == "week":
            year, week, _ = day.isocalendar()
            return cls.part(year, grain, week)
        if grain in PARTS_IN_YEAR:
            return cls.part(day.year, grain, (day.month - 1) * PARTS_IN_YEAR[grain] // 12 + 1)
        return cls.years(day.year)

    def shifted(self, steps: int) -> "Period":
        """The period of the same grain that many places later."""
        if self.grain == "day":
            return self.containing(self.start + timedelta(days=steps), "day")
        if self.grain == "week":
            # The 4th of January always lies in week 1.
            return self.containing(self.start + timedelta(days=3, weeks=steps), "week")
        if self.grain in PARTS_IN_YEAR:
            months = self.start.year * 12 + self.start.month - 1 + steps * 12 // PARTS_IN_YEAR[self.grain]
            return self.containing(date(months // 12, months % 12 + 1, 1), self.grain)
        return self.years(self.start.year + steps, self.end.year + steps)


def full_year(digits: str, after: int) -> int:
    """The year that `digits` ends in, counting from `after`: '01' after 1996 is 2001."""
    return int(digits) if len(digits) == 4 else after + (int(digits) - after) % 100


@lru_cache(maxsize=65536)
def periods_of(code: str, title: str) -> tuple[Period, ...]:
    """The period by code, then the one by title where that is narrower: 2019JJ00 can be '2019 december'."""
    found = []
    for read, text in ((_from_code, code), (_from_title, fold(title))):
        with suppress(ValueError):
            found.append(read(text))
    by_code, by_title = [*found, None, None][:2]
    if by_code and by_title and by_code.grain == "year":
        return tuple(dict.fromkeys((by_code, by_title)))
    # Which years a multi-year code names is undocumented; its title says.
    if by_code and by_title and by_code.grain == "other" and by_title.grain in ("school-year", "years", "other"):
        return (by_title,)
    return tuple(filter(None, (by_code, by_title)))[:1]


def _unknown_part(year: int) -> Period:
    """Sorts within its year, and equals nothing that a question can name."""
    return Period(date(year, 1, 2), date(year, 12, 30), "other")


def _from_code(code: str) -> Period | None:
    if not (match := re.fullmatch(rf"({YEAR_PATTERN})(\w\w)([0-9]{{2}})", code)):
        return None
    year, kind, number = int(match[1]), match[2], int(match[3])
    if kind in ("JJ", "SJ"):
        return Period.years(year, year + (kind == "SJ"))
    if kind in _CODE_TYPES:
        return Period.part(year, _CODE_TYPES[kind], number)
    if kind.isdecimal():
        return Period.day(year, int(kind), number)
    return _unknown_part(year)


def _from_title(title: str) -> Period | None:
    if not (match := re.search(YEAR_PATTERN, title)):
        return None
    year, rest = int(match[0]), f"{title[: match.start()]} {title[match.end() :]}"
    months = re.findall(rf"\b({MONTH_PATTERN})\b", rest)
    if len(months) > 1:
        first, last_month = MONTHS[months[0]], MONTHS[months[-1]]
        last_year = max(map(int, re.findall(YEAR_PATTERN, title)))
        first_year = year - (last_year == year and first > last_month)
        return Period(date(first_year, first, 1), Period.part(last_year, "month", last_month).end, "other")
    if re.search(r"\d\w* ?- ?\d.*(kwart|quar)|week \d+ ?-", rest):
        return _unknown_part(year)
    if months:
        day = re.search(r"\b(\d\d?)(?:st|nd|rd|th)?\b", rest)
        month = MONTHS[months[0]]
        return Period.day(year, month, int(day[1])) if day else Period.part(year, "month", month)
    parts: dict[Grain, str] = {
        "week": r"week (\d+)",
        "quarter": r"(\d)\w* +(?:kwart|qua)",
        "half-year": r"(\d)\w* +(?:half|helft|semester)",
    }
    for grain, pattern in parts.items():
        if numbered := re.search(pattern, rest):
            return Period.part(year, grain, int(numbered[1]))
    if last := re.match(r"\s*(?:/|-|tot|t/m|to)\s*'?(\d{4}|\d\d)\b", rest):
        return Period.years(year, max(year, full_year(last[1], year)))
    if re.search(r"\d(?:e|st|nd|rd|th)\b|kwart|quarter|half|helft|zomer|summer|winter", rest):
        return _unknown_part(year)
    return Period.years(year)
