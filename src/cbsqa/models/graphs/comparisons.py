"""A value from the question as clauses, and the nodes that pass them."""

import operator
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any, cast

import numpy as np

from cbsqa.kg_builder.graphs.facts import DATE, NUMBER, Facts
from cbsqa.retrieval.graphs.literals import Given
from cbsqa.retrieval.graphs.reach import Reach
from cbsqa.sexpr.graphs.tree import Clause, Compare, Is, Not, Query, Scalar, Test

_TESTS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "=": operator.eq,
    "CONTAINS": lambda text, part: part.lower() in text.lower(),
    "STARTS": lambda text, part: text.lower().startswith(part.lower()),
    "ENDS": lambda text, part: text.lower().endswith(part.lower()),
}
_MOST_TEXTS = 20_000
_EXACT_INTEGERS = 1e15


def _period(given: Given, kind: int) -> tuple[Scalar, Scalar]:
    """Where a decade, year, month or day starts, and where the next one does."""
    if isinstance(given.value, str):
        try:
            first = date.fromisoformat(f"{given.value}-01"[:10])
            following = first + timedelta(1 if len(given.value) > len("2000-01") else 31)
        except (ValueError, OverflowError):
            return given.value, f"{given.value}~"
        return given.value, following.isoformat()[: len(given.value)]
    first_year = int(given.value)
    years = first_year, first_year + (10 if given.kind == "decade" else 1)
    return (str(years[0]), str(years[1])) if kind == DATE else years


def _in_time(sign: str, period: Given, kind: int) -> tuple[Clause, ...]:
    first, following = _period(period, kind)
    is_decade = period.kind == "decade"
    within = (Compare(">=", first), Compare("<", following)) if is_decade else (Compare("STARTS", first),)
    by_sign: dict[str, tuple[Clause, ...]] = {
        "=": within,
        "!=": (Not(within[0]),),
        "<": (Compare("<", first),),
        "<=": (Compare("<", following),),
        ">": (Compare(">=", following),),
        ">=": (Compare(">=", first),),
    }
    return by_sign[sign]


def comparison(sign: str, operand: Given | Query | None, kind: int) -> tuple[Clause, ...]:
    """`kind` is what the tested node holds. No operand means zero."""
    if isinstance(operand, Query):
        return (Compare(cast(Test, sign), operand),)
    if operand and operand.kind != "text" and (kind == DATE or operand.kind == "decade"):
        return _in_time(sign, operand, kind)
    value: Scalar = operand.value if operand else 0
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_INTEGERS:
        value = int(value)
    if sign in ("=", "!="):
        return (Is((value,)),) if sign == "=" else (Not(Is((value,))),)
    return (Compare(cast(Test, sign), value),)


def passing(facts: Facts, reach: Reach, clause: Clause) -> Reach:
    """Where the arrays cannot tell, every node passes: the store decides in the end."""
    if isinstance(clause, Not):
        hit = passing(facts, reach, clause.clause)
        return reach if hit is reach else reach.without(hit.nodes)
    if not isinstance(clause, Is | Compare):
        return reach
    test, operand = ("=", clause.terms[0]) if isinstance(clause, Is) else (clause.test, clause.operand)
    if isinstance(operand, bool):
        operand = str(operand).lower()
    if isinstance(operand, int | float):
        is_number = facts.kinds[reach.nodes] == NUMBER
        return reach.within(reach.nodes[is_number & _TESTS[test](facts.numbers[reach.nodes], operand)])
    if not isinstance(operand, str) or len(reach) > _MOST_TEXTS:
        return reach
    passes = [_TESTS[test](facts.texts.text(node), operand) for node in reach.nodes.tolist()]
    return reach.within(reach.nodes[np.array(passes, bool)])
