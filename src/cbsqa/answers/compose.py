"""Turns a result into an answer with its justification."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from cbsqa.answers.answer import Answer, AnswerCell, Assumption, Justification, Number, Row, TableReference
from cbsqa.answers.wording import figure_label, member_text, sentence
from cbsqa.execution.mergers import mergers
from cbsqa.execution.result import Cell, Figure, Result
from cbsqa.execution.selection import Selection
from cbsqa.execution.soundness import collapsed_dimensions
from cbsqa.execution.unindexed import update_advice
from cbsqa.sexpr.tree import RANKINGS, Operation
from cbsqa.sources.tables import TableInfo
from cbsqa.sources.units import is_additive, is_stock
from cbsqa.text import Bilingual, GraphLanguage, Language, listing

LICENCE = "https://creativecommons.org/licenses/by/4.0/"
DEMO_MARK = Bilingual("Demo: verzonnen cijfers, geen CBS-cijfers.", "Demo: made-up figures, not CBS figures.")
_CREDIT = Bilingual("Bron: CBS, licentie CC BY 4.0", "Source: Statistics Netherlands (CBS), licence CC BY 4.0")
_CALCULATED = Bilingual("; berekening door cbsqa, niet door het CBS", "; calculated by cbsqa, not by CBS")


def table_reference(info: TableInfo, official: bool, modified: str = "") -> TableReference:
    url = f"https://opendata.cbs.nl/statline/#/CBS/{info.language}/dataset/{quote(info.id, safe='')}/table"
    # A StatLine export has no date, and an identifier made from its title, which StatLine does not know.
    is_listed = official and bool(info.modified or re.fullmatch(r"[0-9]{4,6}[a-zA-Z]\w*", info.id))
    return TableReference(info.id, info.title, modified or info.modified, url if is_listed else None, info.discontinued)


def interface_language(language: GraphLanguage) -> Language:
    """Of the headings around an answer, which exist in Dutch and English only."""
    return "nl" if language == "nl" else "en"


def is_from_graph(answer: Answer) -> bool:
    return bool(answer.columns or answer.records)


def is_from_files(answer: Answer) -> bool:
    """Whether its `requests` name saved files."""
    requests = answer.justification.requests
    return not (is_from_graph(answer) or any(own.startswith(("http://", "https://")) for own in requests))


def _plain(value: float | str) -> Number | str:
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def _cell(cell: Cell) -> AnswerCell:
    members = list(zip(cell.table.dimension, cell.members, strict=True))
    return AnswerCell(
        cell.table.info.id,
        cell.measure.code,
        {name: member.code for name, member in members},
        _plain(cell.value),
        cell.measure.unit or None,
        cell.provisional,
        cell.measure.full_title,
        {name: member.title for name, member in members},
    )


def _row(figure: Figure, result: Result, language: Language) -> Row:
    first, *others = figure.about
    members = dict(zip(first.table.dimension, first.members, strict=True))
    for cell in others:
        own = dict(zip(cell.table.dimension, cell.members, strict=True))
        members = {name: member for name, member in members.items() if own.get(name) is member}
    return Row(
        figure_label(figure, result, language),
        first.table.info.id,
        first.measure.code if all(cell.measure is first.measure for cell in others) else None,
        {name: member.code for name, member in members.items()},
        None if figure.value is None else _plain(figure.value),
        figure.unit or None,
        figure.value is not None and any(cell.provisional for cell in figure.cells),
        figure.formula or None,
    )


def assumption(selection: Selection, name: str, language: Language, why: Bilingual | None = None) -> Assumption:
    dimension = selection.table.dimension[name]
    member = dimension.by_code[selection.members[name][0]]
    if len(dimension.members) == 1:
        why = Bilingual("de enige in de tabel", "the only one in the table")
    elif dimension.kind == "time":
        why = why or Bilingual("de laatste met een cijfer", "the latest with a figure")
    why = why or Bilingual("niet genoemd in de vraag", "not named in the question")
    text = f"{dimension.title}: {member_text(dimension, member, language)} ({why.say(language)})"
    return Assumption(selection.table.info.id, name, member.code, text)


def _defaults(result: Result, language: Language) -> Iterator[Assumption]:
    outdated = Bilingual("de laatste met een cijfer in deze index", "the latest with a figure in this index")
    for selection in result.selections:
        for name in selection.assumed:
            in_time = selection.table.dimension[name].kind == "time"
            yield assumption(selection, name, language, outdated if in_time and result.unindexed else None)


def _gap_notes(result: Result) -> Iterator[Bilingual]:
    if count := result.missing:
        yield Bilingual(
            f"Gevraagde cellen zonder cijfer: {count}. Die tellen niet mee, ook niet als nul.",
            f"Cells asked for that have no figure: {count}. They are left out, not counted as zero.",
        )
    if count := result.absent:
        yield Bilingual(
            f"Regio's, perioden of categorieën die hier geen cijfer hebben en daarom ontbreken: {count}.",
            f"Regions, periods or members that have no figure here and are left out: {count}.",
        )
    if count := sum(figure.value is None for figure in result.figures if figure.formula):
        yield Bilingual(
            f"Berekeningen zonder uitkomst, omdat de basis nul of negatief is: {count}.",
            f"Calculations without a result, because their base is zero or negative: {count}.",
        )


def _cautions(operation: Operation, result: Result) -> Iterator[Bilingual]:
    measures = [selection.table.measure[code] for selection in result.selections for code in selection.measures]
    if operation.operator == "AVG" and not all(map(is_additive, measures)):
        yield Bilingual("Dit gemiddelde is ongewogen.", "This average is unweighted.")
    collapsed = collapsed_dimensions(operation, result.selections)
    over_time = any(dimension.kind == "time" and own.count(dimension.code) > 1 for own, dimension in collapsed)
    if operation.operator == "SUM" and over_time and any(map(is_stock, measures)):
        yield Bilingual(
            "Dit zijn standen op één moment: de som telt in elke periode opnieuw wat er al was.",
            "These are counts at one moment: their sum counts in each period again what was already there.",
        )
    last = result.figures[-1]
    if operation.operator in RANKINGS:
        shown = {id(figure.cells[0]) for figure in result.figures}
        if tied := sum(cell.value == last.value and id(cell) not in shown for cell in last.among):
            yield Bilingual(
                f"Met dezelfde waarde als de laatste, maar niet getoond: {tied}.",
                f"Tied with the last one, but not shown: {tied}.",
            )


def _age_notes(result: Result) -> Iterator[Bilingual]:
    for table in result.unconfirmed:
        day = result.modified[table][:10]
        yield Bilingual(
            f"Het CBS is onbereikbaar. Dit zijn bewaarde cijfers uit tabel {table} van {day}; ze kunnen herzien zijn.",
            f"CBS cannot be reached. These are saved figures from table {table} of {day}; they may have been revised.",
        )
    if result.unindexed:
        yield update_advice(result.unindexed)


def _notes(result: Result) -> Iterator[Bilingual]:
    yield from _age_notes(result)
    yield from _gap_notes(result)
    if merged := list(dict.fromkeys(f"{member.title} ({day})" for member, day in mergers(result))):
        yield Bilingual(
            f"Heringedeeld binnen deze periode, dus voor en na niet hetzelfde gebied: {listing(merged, 'nl')}.",
            f"Merged within this period, so not the same area before and after: {listing(merged, 'en')}.",
        )
    if isinstance(result.expression, Operation):
        yield from _cautions(result.expression, result)
    for info in dict.fromkeys(selection.table.info for selection in result.selections):
        if info.discontinued:
            yield Bilingual(f"Tabel {info.id} is stopgezet.", f"Table {info.id} is discontinued.")


def compose(result: Result, language: Language, official: bool) -> Answer:
    figures = result.figures
    cells = [cell for figure in figures if figure.value is not None for cell in figure.cells]
    computed = any(figure.formula for figure in figures)
    if isinstance(result.expression, Operation):
        is_list = result.expression.operator in RANKINGS
    else:
        is_list = sum(selection.size for selection in result.selections) > 1
    only = figures[0] if len(figures) == 1 else None
    units = {figure.unit for figure in figures if figure.value is not None}
    periods = {m.title for c in cells for d, m in zip(c.table.dimensions, c.members, strict=True) if d.kind == "time"}
    measures = {cell.measure for cell in cells}
    credit = _CREDIT.say(language) + (_CALCULATED.say(language) if computed else "")
    return Answer(
        status="answer",
        language=language,
        text=sentence(result, language),
        value=_plain(only.value) if only and only.value is not None else None,
        unit=(units.pop() or None) if len(units) == 1 else None,
        period=periods.pop() if len(periods) == 1 else None,
        provisional=any(cell.provisional for cell in cells),
        confidence=1,
        expression=str(result.expression),
        cells=list(map(_cell, cells)),
        rows=[_row(figure, result, language) for figure in figures] if is_list or not only else [],
        inputs=list(map(_cell, result.unused)),
        computed=computed,
        formula=(only.formula or None) if only else None,
        notes=[note.say(language) for note in _notes(result)],
        justification=Justification(
            tables=[
                table_reference(info, official, result.modified[info.id])
                for info in dict.fromkeys(selection.table.info for selection in result.selections)
            ],
            assumptions=list(_defaults(result, language)),
            requests=result.requests,
            definition=(measures.pop().description or None) if len(measures) == 1 else None,
            credit=credit if official else DEMO_MARK.say(language),
            licence=LICENCE if official else None,
        ),
    )
