"""The rows of a graph query as an answer."""

from typing import Any

from cbsqa.answers.answer import Answer, GraphValue, Justification
from cbsqa.answers.graphs import phrases
from cbsqa.answers.graphs.describing import Description, number_text
from cbsqa.answers.graphs.names import Names
from cbsqa.execution.graphs.executor import GraphResult
from cbsqa.sexpr.graphs.tree import Aggregate, Entity, Query, walk
from cbsqa.sources.graphs.cypher_text import inlined
from cbsqa.sources.graphs.store import MAX_ROWS, Cell, Record
from cbsqa.text import GraphLanguage, tidy

_NAMED_ROWS = 5
_LONGEST_CELL = 200


def sentence_start(text: str) -> str:
    return text[:1].upper() + text[1:]


def _values(cell: Cell, names: Names) -> list[GraphValue]:
    if isinstance(cell, Entity | Record):
        return [cell.iri if isinstance(cell, Entity) else names.of_node(cell)]
    return [] if cell is None else list(cell) if isinstance(cell, list) else [cell]


def _stored(cell: Cell) -> Any:
    return cell.iri if isinstance(cell, Entity) else dict(cell.properties) if isinstance(cell, Record) else cell


def _text(cell: Cell, names: Names, language: GraphLanguage) -> str:
    if isinstance(cell, Entity | Record):
        return names.of_node(cell)
    if isinstance(cell, list):
        return ", ".join(_text(item, names, language) for item in cell)
    if isinstance(cell, bool) or cell is None:
        return "" if cell is None else str(cell).lower()
    return tidy(cell) if isinstance(cell, str) else number_text(cell, language)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"


def _listed(rows: list[list[str]], language: GraphLanguage) -> str:
    lines = [" – ".join(_shortened(cell) for cell in row if cell) for row in rows[: _NAMED_ROWS + 1]]
    if len(rows) > len(lines):
        lines[-1] = phrases.MORE.say(language, len(rows) - _NAMED_ROWS)
    separator = "; " if any("," in line for line in lines) else ", "
    return phrases.AND.say(language).join(filter(None, [separator.join(lines[:-1]), *lines[-1:]]))


def compose(query: Query, result: GraphResult, names: Names, language: GraphLanguage) -> Answer:
    description, rows = Description(query, names, language), result.rows
    shown = [[_text(cell, names, language) for cell in row] for row in rows]
    # With its type, since 1 and true are equal to Python.
    values = list({(type(own), own): own for row in rows for cell in row for own in _values(cell, names)}.values())
    if query.form == "ASK":
        text = (phrases.YES if values == [True] else phrases.NO).say(language, description.text)
    else:
        text = f"{sentence_start(description.text)}: {_listed(shown, language) or phrases.NONE.say(language)}"
    only = rows[0][0] if len(rows) == 1 and len(rows[0]) == 1 else None
    notes = [phrases.CUT.say(language, MAX_ROWS)] * result.cut + [phrases.TIED.say(language)] * result.tied
    return Answer(
        status="answer",
        language=language,
        text=" ".join([text.removesuffix(".") + ".", *notes]),
        value=only if isinstance(only, int | float | str) and not isinstance(only, bool) else None,
        confidence=1,
        expression=str(query),
        values=values,
        columns=description.columns,
        records=[list(map(_stored, row)) for row in rows],
        record_texts=shown,
        computed=any(isinstance(clause, Aggregate) for clause in walk(query.clauses)),
        notes=notes,
        justification=Justification(
            requests=[inlined(result.statement) if result.statement.parameters else result.statement.text]
        ),
    )
