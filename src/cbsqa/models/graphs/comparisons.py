"""A value from the question as clauses, and the nodes that pass them."""

import operator
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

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


def _period(given: Given, kind: int) -> tuple[Scalar, Scalar]:
    """Where a decade, year, month or day starts, and where the next one does."""
    if isinstance(given.value, str):
        try:
            first = date.fromisoformat(f"{given.value}-01"[:10])
            following = first + timedelta(1 if len(given.value) > 7 else 31)
        except ValueError:
            return given.value, f"{given.value}~"
        return given.value, following.isoformat()[: len(given.value)]
    first_year = int(given.value)
    years = first_year, first_year + (10 if given.kind == "decade" else 1)
    return (str(years[0]), str(years[1])) if kind == DATE else years


def comparison(sign: Any, operand: Given | Query | None, kind: int) -> tuple[Clause, ...]:
    """`kind` is what the tested node holds. No operand means zero."""
    if isinstance(operand, Query):
        return (Compare(sign, operand),)
    if operand and operand.kind != "text" and (kind == DATE or operand.kind == "decade"):
        first, following = _period(operand, kind)
        within = (
            (Compare(">=", first), Compare("<", following)) if operand.kind == "decade" else (Compare("STARTS", first),)
        )
        bounds: dict[str, tuple[Test, Scalar]] = {
            "<": ("<", first), "<=": ("<", following), ">": (">=", following), ">=": (">=", first),
        }  # fmt: skip
        return within if sign == "=" else (Not(within[0]),) if sign == "!=" else (Compare(*bounds[sign]),)
    value: Scalar = operand.value if operand else 0
    value = int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value
    return (Is((value,)),) if sign == "=" else (Not(Is((value,))),) if sign == "!=" else (Compare(sign, value),)


def passing(facts: Facts, reach: Reach, clause: Clause) -> Reach:
    """Where the arrays cannot tell, every node passes: the store decides in the end."""
    if isinstance(clause, Not):
        return reach if (hit := passing(facts, reach, clause.clause)) is reach else reach.without(hit.nodes)
    if not isinstance(clause, Is | Compare):
        return reach
    test, operand = ("=", clause.terms[0]) if isinstance(clause, Is) else (clause.test, clause.operand)
    if isinstance(operand, bool):
        operand = str(operand).lower()
    if isinstance(operand, int | float):
        return reach.within(
            reach.nodes[(facts.kinds[reach.nodes] == NUMBER) & _TESTS[test](facts.numbers[reach.nodes], operand)]
        )
    if not isinstance(operand, str) or len(reach) > _MOST_TEXTS:
        return reach
    passes = [_TESTS[test](facts.texts.text(node), operand) for node in reach.nodes.tolist()]
    return reach.within(reach.nodes[np.array(passes, bool)])
