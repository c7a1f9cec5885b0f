"""Other readings, offered beside or instead of an answer."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date

from cbsqa.answers.answer import Alternative
from cbsqa.answers.wording import describe
from cbsqa.execution.executor import Executor
from cbsqa.execution.refusals import ChoiceNeededError
from cbsqa.execution.selection import Selection
from cbsqa.sexpr.tree import Expression, Value, values_of, with_values
from cbsqa.text import Language

MAX_ALTERNATIVES = 4


def _written_out(selection: Selection) -> Value:
    """With rules and defaults as member codes. Only the cells tell the latest period, so that stays open."""
    value = selection.expression
    return replace(value, dims=tuple(dim for dim in value.dims if dim.codes))


def alternative(
    executor: Executor, expression: Expression, confidence: float, language: Language, today: date
) -> Alternative:
    try:
        selections = executor.selections(expression, today)
        text = describe(expression, selections, language)
        expression = with_values(expression, tuple(map(_written_out, selections)))
    except ChoiceNeededError as error:
        text = error.table.info.title
    return Alternative(
        str(expression), f"{text} [{', '.join(v.table for v in values_of(expression))}]", round(confidence, 3)
    )


def alternatives(
    executor: Executor, expressions: Iterable[tuple[Expression, float]], language: Language, today: date
) -> list[Alternative]:
    """The first few distinct ones."""
    found: dict[str, Alternative] = {}
    for expression, confidence in expressions:
        offered = alternative(executor, expression, confidence, language, today)
        found.setdefault(offered.expression, offered)
        if len(found) == MAX_ALTERNATIVES:
            break
    return list(found.values())
