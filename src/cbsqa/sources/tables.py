"""A statistical table's metadata and cells, whatever their source."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

from cbsqa.sources.periods import GRAINS, Grain, Period, periods_of
from cbsqa.sources.regions import level_of, place_name
from cbsqa.text import Language

DimensionKind = Literal["time", "region", "other"]


class Member(NamedTuple):
    code: str
    title: str
    description: str = ""
    path: tuple[str, ...] = ()
    """Titles of the groups above it, outermost first."""
    status: str = ""

    @property
    def provisional(self) -> bool:
        return any(word in self.status.lower() for word in ("voorlopig", "provisional"))


class Measure(NamedTuple):
    code: str
    title: str
    description: str = ""
    path: tuple[str, ...] = ()
    unit: str = ""

    @property
    def full_title(self) -> str:
        """Titles repeat within a table; the nearest groups tell them apart."""
        return ": ".join(dict.fromkeys((*self.path[-2:], self.title)))


@dataclass(frozen=True, eq=False)
class Dimension:
    code: str
    title: str
    kind: DimensionKind
    members: tuple[Member, ...]

    @cached_property
    def by_code(self) -> dict[str, Member]:
        return {member.code: member for member in self.members}

    @cached_property
    def periods(self) -> dict[Grain, dict[Period, str]]:
        """Codes by period, oldest first. Where a period is listed before and after a revision, the later wins."""
        found: dict[Grain, dict[Period, str]] = defaultdict(dict)
        for member in self.members if self.kind == "time" else ():
            for period in periods_of(member.code, member.title):
                found[period.grain][period] = member.code
        return {grain: dict(sorted(found[grain].items())) for grain in GRAINS if grain in found}

    @cached_property
    def levels(self) -> dict[str, str | None]:
        """Each member's region level or period type."""
        if self.kind == "time":
            return {m.code: next((p.grain for p in periods_of(m.code, m.title)), None) for m in self.members}
        return {m.code: level_of(m.code, m.title) if self.kind == "region" else None for m in self.members}

    @cached_property
    def by_level(self) -> dict[str | None, list[str]]:
        found = defaultdict(list)
        for code, level in self.levels.items():
            found[level].append(code)
        return dict(found)

    @cached_property
    def by_place(self) -> dict[str, list[Member]]:
        found = defaultdict(list)
        for member in self.members if self.kind == "region" else ():
            found[place_name(member.title)].append(member)
        return dict(found)


@dataclass(frozen=True)
class TableInfo:
    """A table as the catalogue lists it."""

    id: str
    title: str
    language: Language
    modified: str
    discontinued: bool = False
    description: str = ""


@dataclass(frozen=True, eq=False)
class Table:
    info: TableInfo
    measures: tuple[Measure, ...]
    dimensions: tuple[Dimension, ...]

    @cached_property
    def measure(self) -> dict[str, Measure]:
        return {measure.code: measure for measure in self.measures}

    @cached_property
    def dimension(self) -> dict[str, Dimension]:
        return {dimension.code: dimension for dimension in self.dimensions}

    def of_kind(self, kind: DimensionKind) -> list[Dimension]:
        return [dimension for dimension in self.dimensions if dimension.kind == kind]


class Observation(NamedTuple):
    measure: str
    members: tuple[str, ...]
    """One code for each of the table's dimensions, in their order."""
    value: float | str


class Revision(NamedTuple):
    table: Table
    """The indexed codes, with today's titles, units and statuses."""
    added: Mapping[str, Dimension]
    """By dimension code, the members that the index lacks."""


class Fetched(NamedTuple):
    observations: list[Observation]
    requests: list[str]
    modified: str
    revision: Revision | None = None
    """Set if the table has changed since it was indexed."""
    unconfirmed: bool = False
    """The cells come from the cache, and the source failed to say whether they still hold."""


class Source(Protocol):
    official: bool
    """False for made-up figures, which every answer must then mark."""

    def catalogue(self) -> list[TableInfo]: ...

    def table(self, info: TableInfo) -> Table: ...

    def fetch(self, table: Table, measures: Sequence[str], members: Mapping[str, Sequence[str]]) -> Fetched:
        """The selected cells that hold a value. `members` covers every dimension."""
