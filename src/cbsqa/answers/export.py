"""An answer's figures as CSV."""

import csv
import io
from collections.abc import Iterable

from cbsqa.answers.answer import Answer

_LEADING = ("table", "measure", "measure_title")
_TRAILING = ("value", "unit", "status", "source", "modified", "url")


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")) else text


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    output = io.StringIO()
    safe = ([spreadsheet_text(field) if isinstance(field, str) else field for field in row] for row in rows)
    csv.writer(output, lineterminator="\n").writerows(safe)
    return output.getvalue()


def as_csv(answer: Answer) -> str:
    """The computed figures, if any, then the cells. Without a figure there is only the header."""
    tables, credit = {table.id: table for table in answer.justification.tables}, answer.justification.credit or ""
    records: list[dict[str, object]] = []
    if answer.computed:
        results = [(row.label, row.value, row.unit, row.formula) for row in answer.rows]
        for label, value, unit, formula in results or [("", answer.value, answer.unit, answer.formula)]:
            status = "calculated" + " from provisional figures" * answer.provisional
            title = f"{label}: {formula}" if label else formula
            records.append(
                {
                    "table": " ".join(tables),
                    "measure_title": title,
                    "value": value,
                    "unit": unit,
                    "status": status,
                    "source": credit,
                }
            )
    for cell in answer.cells:
        members = {
            key: text
            for name in cell.members
            for key, text in ((name, cell.members[name]), (f"{name}_title", cell.member_titles[name]))
        }
        records.append(
            members
            | {
                "table": cell.table,
                "measure": cell.measure,
                "measure_title": cell.measure_title,
                "value": cell.value,
                "unit": cell.unit,
            }
            | {"status": "provisional" if cell.provisional else "published", "source": credit.partition(";")[0]}
            | {"modified": tables[cell.table].modified[:10], "url": tables[cell.table].url}
        )
    dimensions = dict.fromkeys(name for record in records for name in record if name not in (*_LEADING, *_TRAILING))
    columns = [*_LEADING, *dimensions, *_TRAILING]
    return csv_text([columns, *([record.get(name) for name in columns] for record in records)])
