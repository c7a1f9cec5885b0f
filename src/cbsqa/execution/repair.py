"""Rewrites a generated calculation that is unsound as written but plain in its intent."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cbsqa.execution.hierarchy import divisions_of, member_parts
from cbsqa.execution.selection import Selection, dimension_named
from cbsqa.sexpr.tree import PAIRWISE, Dim, Expression, Operation, Rule, Value
from cbsqa.sources.defaults import default_member
from cbsqa.sources.periods import GRAINS, periods_of
from cbsqa.sources.tables import Dimension
from cbsqa.sources.units import is_additive


def repaired(expression: Expression, selection: Selection) -> Expression:
    """`selection` is that of the expression's first VALUE. What has no plain intent is left to be refused."""
    if not isinstance(expression, Operation) or not isinstance(expression.operand, Value) or not expression.axis:
        return expression
    dimension = dimension_named(selection.table, expression.axis)
    dim = next((own for own in expression.operand.dims if own.name == expression.axis), None)
    if dim is None or selection.count(dimension.code) < 2:
        return expression
    calculation = _Calculation(expression, expression.operand, dim, dimension, selection)
    if expression.operator in PAIRWISE:
        return calculation.over(_pair(expression, dimension, calculation.codes))
    return calculation.as_share() or (calculation.of_listed() if dim.codes else calculation.of_open())


@dataclass(frozen=True)
class _Calculation:
    operation: Operation
    value: Value
    dim: Dim
    dimension: Dimension
    selection: Selection

    @property
    def codes(self) -> tuple[str, ...]:
        return self.selection.members[self.dimension.code]

    @property
    def excluded(self) -> set[str]:
        return {code for rule in self.dim.rules if rule.name == "EXCEPT" for code in rule.arguments}

    @property
    def total(self) -> str | None:
        """The grand total, if it is the sum of what the dimension selects."""
        total = default_member(self.dimension)
        whole = not self.dim.codes and not self.excluded and not self.value.comparison
        return total.code if total and whole and total.code in member_parts(self.dimension) else None

    def narrowed(self, dim: Dim) -> Value:
        return replace(self.value, dims=tuple(dim if own is self.dim else own for own in self.value.dims))

    def listing(self, codes: Sequence[str]) -> Value:
        return self.narrowed(Dim(self.dim.name, tuple(codes)))

    def over(self, codes: Sequence[str]) -> Operation:
        return self.operation if tuple(codes) == self.codes else replace(self.operation, operand=self.listing(codes))

    def as_share(self) -> Operation | None:
        """A share in a set that holds its own total is the share in that total."""
        if self.operation.operator != "PROP" or len(self.operation.part) != 1 or self.value.comparison:
            return None
        (part,), parts = self.operation.part, member_parts(self.dimension, False)
        around = [code for code in self.codes if part in parts.get(code, ()) and not self.excluded]
        whole = self.total or next((code for code in around if parts[code] >= set(self.codes) - {code}), None)
        return Operation("SHARE", self.operation.axis, self.listing([part, whole])) if whole and whole != part else None

    def of_listed(self) -> Expression:
        """A grand total beside several members only sets the scene; a subtotal in a sum covers its own parts."""
        total, parts = default_member(self.dimension), member_parts(self.dimension, False)
        codes = [code for code in self.codes if not (total and code == total.code and self._holds_any(code, False))]
        if len(codes) < 2 or self.operation.operator == "PROP":
            return self.operation
        if self.operation.operator != "SUM":
            rest = [code for code in codes if not parts.get(code, frozenset()).intersection(codes)]
            return self.over(rest) if len(rest) > 1 else self.operation
        return self.operation if self.value.comparison else self._sum_of(self._outermost(codes))

    def of_open(self) -> Expression:
        if self.operation.operator == "SUM" and (total := self.total) and total in self.codes:
            return self.listing([total])
        if self.dimension.kind != "other":
            return self._of_one_level()
        parts = member_parts(self.dimension, False)
        # Leaving a member out also leaves out its parts, and the totals that hold it.
        gone = self.excluded.union(*(parts.get(code, ()) for code in self.excluded))
        codes = [code for code in self.codes if code not in gone and gone.isdisjoint(parts.get(code, ()))]
        if self.operation.operator == "PROP":
            kept = codes
        elif self.operation.operator == "SUM" and not self.value.comparison:
            kept = self._outermost(codes)
        else:
            kept = self._main_division([code for code in codes if not self._holds_any(code, True)])
        return self.over(kept) if len(kept) > 1 else self.operation

    def _of_one_level(self) -> Expression:
        """The level of what is excluded or singled out; else the commonest region level, or the widest period."""
        levels, value = divisions_of(self.dimension), self.value
        counts = Counter(levels[code] for code in self.codes if code in levels)
        named = {levels.get(code) for code in (*self.excluded, *self.operation.part)} & set(counts)
        if len(counts) > 1 and len(named) <= 1:
            widest = next((grain for grain in GRAINS if grain in counts), None)
            if counts[level := next(iter(named), None) or widest or counts.most_common(1)[0][0]] > 1:
                value = self.narrowed(replace(self.dim, rules=(Rule("LEVEL", (str(level),)), *self.dim.rules)))
        averages = not any(is_additive(self.selection.table.measure[code]) for code in self.selection.measures)
        if self.operation.operator == "AVG" and self.dimension.kind == "region" and averages:
            return value  # "The average price of all municipalities" asks for each one's average.
        return replace(self.operation, operand=value)

    def _holds_any(self, code: str, guess: bool) -> bool:
        parts = member_parts(self.dimension, guess).get(code)
        return parts is not None and not parts.isdisjoint(self.codes)

    def _outermost(self, codes: Sequence[str]) -> list[str]:
        parts = member_parts(self.dimension, False)
        inside = set[str]().union(*(parts.get(code, ()) for code in codes))
        return [code for code in codes if code not in inside]

    def _sum_of(self, codes: Sequence[str]) -> Expression:
        return self.listing(codes) if len(codes) == 1 else self.over(codes or self.codes)

    def _main_division(self, codes: Sequence[str]) -> list[str]:
        """The countries among countries and continents. Without such a majority, all of them."""
        divisions = divisions_of(self.dimension)
        for division, count in Counter(divisions[code] for code in codes if code in divisions).most_common(1):
            if 2 * count > len(codes):
                return [code for code in codes if divisions.get(code, division) == division]
        return list(codes)


def _pair(operation: Operation, dimension: Dimension, codes: Sequence[str]) -> Sequence[str]:
    """A change runs from the first period to the last; "how much more A than B" runs from B to A."""
    if operation.operator not in ("DIFF", "CHANGE") and len(codes) == 2:
        return codes
    if dimension.kind != "time":
        return codes[::-1] if len(codes) == 2 else codes
    ordered = sorted(codes, key=lambda code: periods_of(code, dimension.by_code[code].title))
    return ordered[0], ordered[-1]
