"""Checks a VALUE against its table, and writes out its rules and defaults as member codes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from cbsqa.errors import ExpressionError
from cbsqa.execution.hierarchy import levels_of
from cbsqa.execution.refusals import ChoiceNeededError
from cbsqa.sexpr.tree import Comparison, Dim, Rule, Value
from cbsqa.sources.defaults import default_member, is_plain_total
from cbsqa.sources.periods import GRAINS, Period, periods_of
from cbsqa.sources.regions import LEVELS
from cbsqa.sources.tables import Dimension, DimensionKind, Table

_GECKO_NAMES: dict[str, DimensionKind] = {"TC": "time", "GC": "region"}


@dataclass(frozen=True)
class Selection:
    table: Table
    measures: tuple[str, ...]
    members: Mapping[str, tuple[str, ...]]
    """For every dimension of the table, in its order."""
    comparison: Comparison | None = None
    assumed: tuple[str, ...] = ()
    unlisted: tuple[str, ...] = ()
    """Dimensions chosen by rule, in which a member without a value is simply not there."""
    latest: tuple[str, ...] = ()
    """Time dimensions whose members are still candidates, best first: the first with a value is meant."""

    def count(self, dimension: str) -> int:
        return 1 if dimension in self.latest else len(self.members[dimension])

    @property
    def size(self) -> int:
        return len(self.measures) * math.prod(map(self.count, self.members))

    @property
    def expression(self) -> Value:
        dims = tuple(
            Dim(name, rules=(Rule("LATEST"),)) if name in self.latest else Dim(name, codes)
            for name, codes in self.members.items()
        )
        return Value(self.table.info.id, self.measures, dims, self.comparison)

    def is_plain_total(self, name: str) -> bool:
        """'Totaal mannen en vrouwen' adds nothing to a sentence."""
        dimension, codes = self.table.dimension[name], self.members[name]
        return dimension.kind == "other" and len(codes) == 1 and is_plain_total(dimension, dimension.by_code[codes[0]])


def dimension_named(table: Table, name: str) -> Dimension:
    if name in table.dimension:
        return table.dimension[name]
    if name in _GECKO_NAMES and len(found := table.of_kind(_GECKO_NAMES[name])) == 1:
        return found[0]
    raise ExpressionError(f"Table {table.info.id} has no dimension {name[:40]!r}; it has {', '.join(table.dimension)}")


def join_dimensions(key: str, tables: Sequence[Table]) -> list[Dimension]:
    """Each table's dimension for a JOIN key, or none for a measure. 'Perioden' also joins with 'Periods'."""
    if any(key in table.measure for table in tables):
        return []
    kinds = [table.dimension[key].kind for table in tables if key in table.dimension]
    kind = _GECKO_NAMES.get(key) or next((own for own in kinds if own != "other"), None)
    found = [
        [table.dimension[key]] if key in table.dimension else table.of_kind(kind) if kind else [] for table in tables
    ]
    if any(len(own) != 1 for own in found):
        raise ExpressionError(f"The JOIN key {key[:40]!r} is no dimension or measure that its tables share")
    return [own[0] for own in found]


def select(value: Value, table: Table, today: date) -> Selection:
    for code in value.measures:
        if code not in table.measure:
            raise ExpressionError(f"Table {table.info.id} has no measure {code[:40]!r}")
    given = {dimension_named(table, dim.name).code: dim for dim in value.dims}
    if len(given) < len(value.dims):
        raise ExpressionError(f"A dimension of {table.info.id} occurs twice")
    members = {name: members_of(dim, table.dimension[name], table, today) for name, dim in given.items()}
    latest = [name for name, dim in given.items() if Rule("LATEST") in dim.rules]
    assumed = [name for name in table.dimension if name not in given]
    for dimension in map(table.dimension.__getitem__, assumed):
        if member := default_member(dimension):
            members[dimension.code] = (member.code,)
        elif candidates := _default_periods(dimension, today):
            members[dimension.code] = candidates
            latest.append(dimension.code)
        else:
            raise ChoiceNeededError(table, dimension)
    unlisted = tuple(name for name, dim in given.items() if not dim.codes)
    ordered = {name: members[name] for name in table.dimension}
    return Selection(table, value.measures, ordered, value.comparison, tuple(assumed), unlisted, tuple(latest))


def _default_periods(dimension: Dimension, today: date) -> tuple[str, ...]:
    begun = (
        code
        for codes in dimension.periods.values()
        for period, code in reversed(codes.items())
        if period.start <= today
    )
    # A year that is still running can have a code, with a title such as "2026 januari-juni".
    running = set(dimension.periods.get("other", {}).values())
    return tuple(sorted(dict.fromkeys(begun), key=running.__contains__))


def _period(dimension: Dimension, code: str) -> Period:
    member = dimension.by_code.get(code)
    if dimension.kind != "time" or not (found := periods_of(code, member.title if member else "")):
        raise ExpressionError(f"{code[:40]!r} in {dimension.code} is not a period, so it cannot bound a range")
    return found[0]


def members_of(dim: Dim, dimension: Dimension, table: Table, today: date) -> tuple[str, ...]:
    excluded = [code for rule in dim.rules if rule.name == "EXCEPT" for code in rule.arguments]
    for code in (*dim.codes, *excluded):
        if code not in dimension.by_code:
            raise ExpressionError(f"Dimension {dimension.code} of table {table.info.id} has no member {code[:40]!r}")
    left_out = set(excluded)
    codes = [code for code in dim.codes or dimension.by_code if code not in left_out]
    for rule in dim.rules:
        if rule.name == "LEVEL":
            if (level := rule.arguments[0]) not in (*LEVELS, *GRAINS, *dimension.by_level):
                raise ExpressionError(f"Unknown level {level[:40]!r}; use one of {', '.join((*LEVELS, *GRAINS))}")
            codes = [code for code in codes if levels_of(dimension)[code] == level]
        elif rule.name not in ("EXCEPT", "LATEST"):
            codes = _in_range(codes, rule, dimension, any(other.name == "LEVEL" for other in dim.rules))
    if Rule("LATEST") in dim.rules:
        if dimension.kind != "time":
            raise ExpressionError(f"LATEST needs a time dimension, which {dimension.code} is not")
        periods = {code: _period(dimension, code) for code in codes if dimension.levels[code]}
        begun = [code for code, period in periods.items() if period.start <= today]
        codes = sorted(begun, key=lambda code: (periods[code].start, -periods[code].end.toordinal()), reverse=True)
    return tuple(codes)


def _in_range(codes: list[str], rule: Rule, dimension: Dimension, any_grain: bool) -> list[str]:
    first, last = (_period(dimension, code) for code in (rule.arguments[0], rule.arguments[-1]))

    levels = levels_of(dimension)

    def admits(code: str) -> bool:
        period = _period(dimension, code)
        # School years overlap by their nominal dates, so periods of one type go by their starts.
        alike = period.grain == first.grain
        tests = {
            "RANGE": first.start <= period.start and period.end <= last.end,
            "SINCE": period.start >= first.start,
            "AFTER": period.start > (first.start if alike else first.end),
            "UNTIL": period.end <= first.end,
            "BEFORE": (period.start if alike else period.end) < first.start,
        }
        return tests[rule.name] and (any_grain or levels[code] == first.grain)

    return [code for code in codes if levels[code] and admits(code)]
