"""Counts how many gold expressions parse, round-trip, execute and give their gold value, and why the others do not.

    python benchmarks/gold_expressions.py --index DIR FILE... [--details PATH]

Prints one JSON object per file. An expression under `also` counts like the main one.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import click
import msgspec

from cbsqa import CbsqaError, Engine
from cbsqa.errors import ExpressionError
from cbsqa.eval.gold import Gold
from cbsqa.question_files import read_records
from cbsqa.sexpr.parser import parse

# The executor's refusals by a phrase of their message. Any other is counted under its class.
CAUSES = {
    "not in this index": "table not indexed",
    "has no (measure|member|dimension)": "code not in the table",
    "JOIN key": "JOIN key that the tables do not share",
    "has no total for it": "dimension left out, without a default",
    "has no figure|has nothing in": "no figure in the selected cells",
    "is missing or does not meet the condition": "no cell passes the threshold, or the part is empty",
    "is a rate, index": "adds rates, indices or averages",
    "cannot be averaged": "averages codes or unlike rates",
    "needs that DIM": "operator over a dimension that is left out",
    "already includes": "a total with its parts",
    "overlap": "overlapping members",
    "cannot be mixed": "mixed region levels or period types",
    "units or base years|unit of": "different units",
    "the limit is": "too many cells",
    "PROP ": "PROP without a part and a larger whole",
    "divisor is zero": "division by zero",
    "is text": "computes with text",
}


class Outcome(NamedTuple):
    question: str
    expression: str
    parses: bool = False
    round_trips: bool = False
    cause: str | None = None
    """Why it does not execute."""
    message: str | None = None
    value_right: bool | None = None
    """None without a gold value."""


def outcome(engine: Engine, gold: Gold, text: str, today: date) -> Outcome:
    found = Outcome(gold.question, text, value_right=None if gold.value is None else False)
    try:
        tree = parse(text)
    except ExpressionError as error:
        return found._replace(cause="does not parse", message=str(error))
    found = found._replace(parses=True, round_trips=parse(str(tree)) == tree)
    try:
        values = [figure.value for figure in engine.executor.run(tree, today).figures]
    except CbsqaError as error:
        named = (cause for phrase, cause in CAUSES.items() if re.search(phrase, str(error)))
        return found._replace(cause=next(named, type(error).__name__), message=str(error))
    if gold.value is None:
        return found
    right = len(values) == 1 and gold.has_value(values[0])
    return found._replace(value_right=right, message=None if right else f"Gives {values[:5]}, not {gold.value}")


def outcomes(engine: Engine, path: Path) -> Iterator[Outcome]:
    for gold in msgspec.convert(read_records(path), list[Gold]):
        for text in filter(None, [gold.expression, *(gold.also or [])]):
            yield outcome(engine, gold, text, date.today())


def counts(found: Sequence[Outcome]) -> dict[str, Any]:
    return {
        "expressions": len(found),
        "parse": sum(own.parses for own in found),
        "round_trip": sum(own.round_trips for own in found),
        "execute": sum(own.cause is None for own in found),
        "with_value": sum(own.value_right is not None for own in found),
        "value_right": sum(own.value_right is True for own in found),
        "not_executed": dict(Counter(own.cause for own in found if own.cause).most_common()),
    }


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--index", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--details", type=click.File("w", encoding="utf-8"), help="Save each miss as a line of JSON.")
def main(files: tuple[Path, ...], index: Path, details: TextIO | None) -> None:
    try:
        engine = Engine.open(index)
        for path in files:
            found = list(outcomes(engine, path))
            click.echo(json.dumps({"file": path.name, **counts(found)}))
            if details:
                misses = (own for own in found if own.message or not own.round_trips)
                details.writelines(json.dumps(own._asdict(), ensure_ascii=False) + "\n" for own in misses)
    except (CbsqaError, msgspec.ValidationError) as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
