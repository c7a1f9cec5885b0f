"""An answer as a person reads it in a terminal."""

import re
from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cbsqa.answers.answer import Answer
from cbsqa.answers.compose import interface_language, is_from_files, is_from_graph
from cbsqa.answers.wording import number_text, unit_text
from cbsqa.text import Bilingual, Language

_SHOWN_CELLS = 12
_SHOWN_ROWS = 500
_SHOWN_LENGTH = 600


def _text(text: str, style: str = "") -> Text:
    """Brackets in a label are never read as markup, nor control characters as commands to the terminal."""
    return Text(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text), style=style)


def _table(rows: int, language: Language) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    if (rest := rows - _SHOWN_ROWS) > 0:
        more = Bilingual(f"Nog {rest} rijen: gebruik --format csv", f"{rest} more rows: use --format csv")
        table.caption, table.caption_justify = more.say(language), "left"
    return table


def _cut(line: str) -> str:
    return line if len(line) <= _SHOWN_LENGTH else f"{line[:_SHOWN_LENGTH]}… (--json)"


def _records(answer: Answer) -> Table:
    table = _table(len(answer.records), interface_language(answer.language))
    for heading, first in zip(answer.columns, answer.records[0], strict=True):
        table.add_column(_text(heading), justify="right" if type(first) in (int, float) else "left", overflow="fold")
    for row in answer.record_texts[:_SHOWN_ROWS]:
        table.add_row(*(_text(_cut(cell)) for cell in row))
    return table


def _figures(answer: Answer) -> Table:
    language = interface_language(answer.language)
    table = _table(len(answer.rows), language)
    # A narrow terminal folds a text; it never cuts digits off.
    table.add_column("", overflow="fold")
    table.add_column(Bilingual("Waarde", "Value").say(answer.language), justify="right", overflow="fold")
    table.add_column(Bilingual("Eenheid", "Unit").say(answer.language), overflow="fold")
    table.add_column("", overflow="fold")
    for row in answer.rows[:_SHOWN_ROWS]:
        value = (
            number_text(row.value, language, 3 if row.formula else 6)
            if isinstance(row.value, int | float)
            else row.value
        )
        mark = Bilingual("voorlopig", "provisional").say(answer.language) if row.provisional else ""
        table.add_row(*map(_text, (row.label, value or "–", unit_text(row.unit or "", language), mark)))
    return table


def _cells(answer: Answer) -> list[str]:
    several_measures = len({(cell.table, cell.measure) for cell in answer.cells}) > 1
    lines = []
    for cell in answer.cells[:_SHOWN_CELLS]:
        titles = [cell.measure_title] * several_measures + list(cell.member_titles.values())
        lines.append(f"{', '.join(titles)}: {cell.value} {cell.unit or ''}")
    rest = len(answer.cells) - _SHOWN_CELLS
    return [*lines, f"… +{rest} (--format csv)"] if rest > 0 else lines


def _figure_details(answer: Answer, language: Language) -> Iterator[tuple[Bilingual, list[str]]]:
    unit = unit_text(answer.unit or "", language)
    yield Bilingual("Waarde", "Value"), [] if answer.value is None else [f"{answer.value} {unit}"]
    yield Bilingual("Formule", "Formula"), [answer.formula or ""]
    yield Bilingual("Cellen", "Cells"), _cells(answer) if answer.computed else []
    yield Bilingual("Let op", "Note"), answer.notes
    changed, lines = Bilingual("gewijzigd", "modified").say(language), []
    for own in answer.justification.tables:
        lines += [f"{own.id} {own.title}" + f" ({changed} {own.modified[:10]})" * bool(own.modified), own.url or ""]
    yield Bilingual("Tabel", "Table"), lines


def _details(answer: Answer) -> Iterator[tuple[Bilingual, list[str]]]:
    found, language = answer.justification, interface_language(answer.language)
    if answer.status != "answer":
        readings = [
            line
            for n, other in enumerate(answer.alternatives, 1)
            for line in (f"{n}. {other.text}", f"   {other.expression}")
        ]
        yield (
            Bilingual("Lezingen", "Readings") if answer.status == "clarify" else Bilingual("Dichtstbij", "Closest"),
            readings,
        )
        return
    if not is_from_graph(answer):
        yield from _figure_details(answer, language)
    yield Bilingual("Gevonden", "Matched"), [f"‘{match.words}’ → {match.label}" for match in found.matches]
    yield Bilingual("Aangenomen", "Assumed"), [assumption.text for assumption in found.assumptions]
    yield Bilingual("Expressie", "Expression"), [answer.expression or ""]
    if is_from_graph(answer):
        yield Bilingual("Query", "Query"), [line for query in found.requests for line in query.split("\n")]
    else:
        yield Bilingual("Bestand", "File") if is_from_files(answer) else Bilingual("Verzoek", "Request"), found.requests
    yield Bilingual("Zekerheid", "Confidence"), [f"{answer.confidence:.0%}"] if answer.question else []
    yield Bilingual("", ""), [f"{found.credit} ({found.licence})" if found.licence else found.credit or ""]


def show(answer: Answer) -> None:
    console = Console(soft_wrap=True, highlight=False)
    console.print(_text(answer.text, "bold"))
    if sum(map(len, answer.records)) > 1:
        console.print(_records(answer), soft_wrap=False)
    else:
        console.print(_figures(answer) if len(answer.rows) > 1 else "", soft_wrap=False)
    for heading, lines in _details(answer):
        for number, line in enumerate(filter(None, lines)):
            name = "" if number else heading.say(answer.language)
            console.print(Text.assemble((f"{name:12}", "dim"), _text(_cut(line).rstrip())))
