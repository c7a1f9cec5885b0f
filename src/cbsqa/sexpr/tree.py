"""The nodes of an expression. `str(node)` prints the LOCuST form."""

import re
from dataclasses import dataclass, replace
from typing import Literal, get_args

Comparator = Literal["<", ">", "<=", ">=", "=", "!="]
Operator = Literal["SUM", "AVG", "MIN", "MAX", "COUNT", "TOP", "BOTTOM", "DIFF", "RATIO", "CHANGE", "SHARE", "PROP"]
RuleName = Literal["LEVEL", "RANGE", "SINCE", "AFTER", "UNTIL", "BEFORE", "EXCEPT", "LATEST"]

COMPARATORS: tuple[Comparator, ...] = get_args(Comparator)
OPERATORS: tuple[Operator, ...] = get_args(Operator)
RANKINGS = ("TOP", "BOTTOM")
PAIRWISE = ("DIFF", "RATIO", "CHANGE", "SHARE")


def _atom(code: str) -> str:
    plain = re.fullmatch(r'[^\s()"]+', code) and code not in (*COMPARATORS, "OR")
    return code if plain else '"' + code.replace('"', '""') + '"'


def _atoms(codes: tuple[str, ...]) -> str:
    return " ".join(map(_atom, codes))


@dataclass(frozen=True)
class Comparison:
    comparator: Comparator
    number: float

    def __str__(self) -> str:
        return f"{self.comparator} {repr(float(self.number)).removesuffix('.0')}"


@dataclass(frozen=True)
class Rule:
    """Picks members without listing them, such as `(LEVEL province)`."""

    name: RuleName
    arguments: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"({_atoms((self.name, *self.arguments))})"


@dataclass(frozen=True)
class Dim:
    """The listed members, or all when none is listed, narrowed by each rule."""

    name: str
    codes: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()

    def __str__(self) -> str:
        return f"(DIM {_atom(self.name)} ({' '.join([*map(_atom, self.codes), *map(str, self.rules)])}))"


@dataclass(frozen=True)
class Value:
    table: str
    measures: tuple[str, ...]
    dims: tuple[Dim, ...] = ()
    comparison: Comparison | None = None

    def __str__(self) -> str:
        measures = _atoms(self.measures) + (f" {self.comparison}" if self.comparison else "")
        return f"(VALUE {_atom(self.table)} (MSR ({measures})){''.join(f' {dim}' for dim in self.dims)})"


@dataclass(frozen=True)
class Join:
    """Two tables side by side. A key is a dimension or a measure that they share."""

    keys: tuple[str, ...]
    left: Value
    right: Value

    def __str__(self) -> str:
        return f"(JOIN ({_atoms(self.keys)}) {self.left} {self.right})"


@dataclass(frozen=True)
class Operation:
    """`axis` is the dimension that the operator works over; None means the measures, or all cells of a join."""

    operator: Operator
    axis: str | None
    operand: Value | Join
    part: tuple[str, ...] = ()
    """PROP: the members whose share is asked."""
    count: int = 0
    """TOP and BOTTOM: how many."""

    def __str__(self) -> str:
        axis = _atom(self.axis) if self.axis else ""
        selector = Dim(self.axis or "", self.part) if self.operator == "PROP" else f"({axis})"
        count = f" {self.count}" if self.operator in RANKINGS else ""
        return f"({self.operator} {selector}{count} {self.operand})"


Expression = Value | Join | Operation


def values_of(expression: Expression) -> tuple[Value, ...]:
    if isinstance(expression, Operation):
        return values_of(expression.operand)
    return (expression.left, expression.right) if isinstance(expression, Join) else (expression,)


def with_values(expression: Expression, values: tuple[Value, ...]) -> Expression:
    """The same operators around other VALUE nodes."""
    inner = expression.operand if isinstance(expression, Operation) else expression
    operand = Join(inner.keys, *values) if isinstance(inner, Join) else values[0]
    return replace(expression, operand=operand) if isinstance(expression, Operation) else operand
