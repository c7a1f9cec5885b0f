"""An answer as a person reads it in a terminal."""

from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cbsqa.answers.answer import Answer
from cbsqa.answers.wording import number_text
from cbsqa.text import Bilingual

_SHOWN_CELLS = 12
_SHOWN_LENGTH = 600


def _figures(answer: Answer) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("")
    table.add_column(Bilingual("Waarde", "Value").say(answer.language), justify="right")
    table.add_column(Bilingual("Eenheid", "Unit").say(answer.language))
    table.add_column("")
    for row in answer.rows:
        value = (
            number_text(row.value, answer.language, 3 if row.formula else 6)
            if isinstance(row.value, int | float)
            else row.value
        )
        mark = Bilingual("voorlopig", "provisional").say(answer.language) if row.provisional else ""
        table.add_row(*(Text(text) for text in (row.label, value or "–", row.unit or "", mark)))
    return table


def _details(answer: Answer) -> Iterator[tuple[Bilingual, list[str]]]:
    found, language = answer.justification, answer.language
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
    yield Bilingual("Waarde", "Value"), [] if answer.value is None else [f"{answer.value} {answer.unit or ''}"]
    yield Bilingual("Formule", "Formula"), [answer.formula or ""]
    cells = [f"{', '.join(cell.member_titles.values())}: {cell.value} {cell.unit or ''}" for cell in answer.cells]
    yield Bilingual("Cellen", "Cells"), cells if answer.computed and len(cells) <= _SHOWN_CELLS else []
    yield Bilingual("Let op", "Note"), answer.notes
    changed = Bilingual("gewijzigd", "modified").say(language)
    tables = [
        line
        for own in found.tables
        for line in (f"{own.id} {own.title} ({changed} {own.modified[:10]})", own.url or "")
    ]
    yield Bilingual("Tabel", "Table"), tables
    yield Bilingual("Gevonden", "Matched"), [f"‘{match.words}’ → {match.label}" for match in found.matches]
    yield Bilingual("Aangenomen", "Assumed"), [assumption.text for assumption in found.assumptions]
    yield Bilingual("Expressie", "Expression"), [answer.expression or ""]
    yield Bilingual("Verzoek", "Request"), found.requests
    yield Bilingual("Zekerheid", "Confidence"), [f"{answer.confidence:.0%}"] if answer.question else []
    yield Bilingual("", ""), [f"{found.credit} ({found.licence})" if found.licence else found.credit or ""]


def show(answer: Answer) -> None:
    # Labels go in as Text, so that brackets in them are never read as markup.
    console = Console(soft_wrap=True, highlight=False)
    console.print(Text(answer.text, style="bold"))
    console.print(_figures(answer) if len(answer.rows) > 1 else "", soft_wrap=False)
    for heading, lines in _details(answer):
        for number, line in enumerate(filter(None, lines)):
            cut = line if len(line) <= _SHOWN_LENGTH else f"{line[:_SHOWN_LENGTH]}… (--json)"
            console.print(Text.assemble((f"{'' if number else heading.say(answer.language):12}", "dim"), cut.rstrip()))
