"""An answer's figures or rows as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from cbsqa.answers.answer import Answer, Row
from cbsqa.text import tidy

_LEADING = ("table", "measure", "measure_title")
_TRAILING = ("value", "unit", "status", "source", "modified", "url")
# A Dutch spreadsheet also starts a new cell after a semicolon.
_FORMULA_START = re.compile(r'^(?=[\t\r])|(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@])')


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return _FORMULA_START.sub("'", text)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    output = io.StringIO()
    safe = ([spreadsheet_text(field) if isinstance(field, str) else field for field in row] for row in rows)
    csv.writer(output, lineterminator="\n").writerows(safe)
    return output.getvalue()


def _calculations(answer: Answer) -> Iterator[dict[str, object]]:
    tables = answer.justification.tables
    only = Row("", "", None, {}, answer.value, answer.unit, answer.provisional, answer.formula)
    for row in answer.rows or [only]:
        status = "calculated from provisional figures" if row.provisional else "calculated"
        yield {
            **row.members,
            "table": " ".join(table.id for table in tables),
            "measure": row.measure,
            "measure_title": row.label,
            "value": row.value,
            "unit": row.unit,
            "status": "no result" if row.value is None else status,
            "source": answer.justification.credit,
            "modified": max(table.modified[:10] for table in tables),
            "formula": row.formula,
        }


def _cells(answer: Answer) -> Iterator[dict[str, object]]:
    tables = {table.id: table for table in answer.justification.tables}
    # The cells are CBS's own, also where the answer is our calculation.
    source = (answer.justification.credit or "").partition(";")[0]
    for cell in answer.cells:
        members: dict[str, str] = {}
        for name, code in cell.members.items():
            members |= {name: code, f"{name}_title": cell.member_titles[name]}
        yield {
            **members,
            "table": cell.table,
            "measure": cell.measure,
            "measure_title": cell.measure_title,
            "value": cell.value,
            "unit": cell.unit,
            "status": "provisional" if cell.provisional else "published",
            "source": source,
            "modified": tables[cell.table].modified[:10],
            "url": tables[cell.table].url,
        }


def _graph_columns(answer: Answer) -> Iterator[list[object]]:
    for place, heading in enumerate(answer.columns or ["answer"]):
        cells = [(row[place], texts[place]) for row, texts in zip(answer.records, answer.record_texts, strict=True)]
        iris = [stored if isinstance(stored, str) and tidy(stored) != text else None for stored, text in cells]
        yield [heading, *(stored if type(stored) in (int, float) else text for stored, text in cells)]
        if any(iris):
            yield [f"{heading} IRI", *iris]


def records_as_csv(answer: Answer) -> str:
    """A graph's rows. A column of entities has their labels, and is followed by one with their IRIs."""
    return csv_text(zip(*_graph_columns(answer), strict=True)) if answer.status == "answer" else ""


def as_csv(answer: Answer) -> str:
    """The computed figures, if any, then the cells. Without a figure there is only the header."""
    calculations, cells = list(_calculations(answer)) if answer.computed else [], list(_cells(answer))
    trailing = (*_TRAILING, "formula") if answer.computed else _TRAILING
    names = dict.fromkeys(name for record in (*cells, *calculations) for name in record)
    columns = [*_LEADING, *(name for name in names if name not in (*_LEADING, *trailing)), *trailing]
    return csv_text([columns, *([record.get(name) for name in columns] for record in (*calculations, *cells))])
