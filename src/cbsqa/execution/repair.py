"""Rewrites a generated calculation that is unsound as written but plain in its intent."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from cbsqa.execution.hierarchy import member_parts
from cbsqa.execution.selection import Selection
from cbsqa.sexpr.tree import PAIRWISE, Dim, Expression, Operation, Rule, Value
from cbsqa.sources.defaults import default_member, is_total
from cbsqa.sources.tables import Dimension
from cbsqa.sources.units import is_additive


def repaired(expression: Expression, selection: Selection) -> Expression:
    """`selection` is that of the expression's first VALUE."""
    if (
        not isinstance(expression, Operation)
        or not isinstance(value := expression.operand, Value)
        or not expression.axis
    ):
        return expression
    dimension = selection.table.dimension[expression.axis]
    codes, is_open = selection.members[dimension.code], dimension.code in selection.unlisted
    total = default_member(dimension)

    def with_dim(dim: Dim) -> Value:
        return replace(value, dims=tuple(dim if own.name == dim.name else own for own in value.dims))

    def over(members: Sequence[str]) -> Value:
        return with_dim(Dim(dimension.code, tuple(members)))

    if expression.operator in PAIRWISE:
        return replace(expression, operand=over(_pair(expression, dimension, codes)))
    if dimension.kind == "time":
        return expression
    parts = member_parts(dimension)
    wholes = [code for code in codes if parts.get(code, frozenset()).intersection(codes)]
    everything = is_open and not any(
        rule.name == "EXCEPT" for dim in value.dims for rule in dim.rules if dim.name == dimension.code
    )
    if expression.operator == "PROP" and len(expression.part) == 1:
        around = [code for code in wholes if expression.part[0] in parts[code]]
        if (
            whole := total.code
            if total and everything and total.code != expression.part[0]
            else next(iter(around), None)
        ):
            return Operation("SHARE", dimension.code, over([expression.part[0], whole]))
    if expression.operator == "SUM" and wholes and not value.comparison and (everything or not is_open):
        outer = [code for code in codes if not any(code in parts[whole] for whole in wholes)]
        return over(outer) if len(outer) == 1 else replace(expression, operand=over(outer or codes))
    averages = not any(is_additive(selection.table.measure[code]) for code in selection.measures)
    if expression.operator == "AVG" and is_open and dimension.kind == "region" and averages:
        return value  # "The average price of all municipalities" asks for each one's average.
    if is_open and (comparable := _comparable(dimension, codes, wholes)) != list(codes) and len(comparable) > 1:
        left_out = tuple(code for code in dimension.by_code if code not in set(comparable))
        return replace(expression, operand=with_dim(Dim(dimension.code, rules=(Rule("EXCEPT", left_out),))))
    if len(rest := [code for code in codes if code not in wholes]) > 1 and wholes and expression.operator != "PROP":
        return replace(expression, operand=over(rest))
    return expression


def _pair(operation: Operation, dimension: Dimension, codes: Sequence[str]) -> list[str]:
    """A change runs from the first period to the last; "how much more A than B" runs from B to A."""
    if dimension.kind != "time":
        return list(codes[::-1] if operation.operator in ("DIFF", "CHANGE") else codes)
    order = {code: period for periods in reversed(dimension.periods.values()) for period, code in periods.items()}
    ends = sorted(codes, key=order.__getitem__)
    return list(codes) if operation.operator == "RATIO" and len(codes) == 2 else [ends[0], ends[-1]]


def _comparable(dimension: Dimension, codes: Sequence[str], wholes: Sequence[str]) -> list[str]:
    """The members of an open dimension that can stand in one ranking."""
    excluded = set(wholes)
    members = [dimension.by_code[code] for code in codes if code not in excluded]
    kinds = {
        m.code: dimension.levels[m.code] if dimension.kind == "region" else m.path[:1]
        for m in members
        if not is_total(m)
    }
    if not kinds:
        return list(codes)
    commonest, count = Counter(kinds.values()).most_common(1)[0]
    return [
        code
        for code, kind in kinds.items()
        if kind == commonest or (dimension.kind == "other" and 2 * count <= len(kinds))
    ]
