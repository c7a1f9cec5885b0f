"""The relevancy score: a sheet for a person to judge, and the score from the judged sheet."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cbsqa.answers.export import csv_text
from cbsqa.errors import InputError
from cbsqa.eval.results import QuestionResult
from cbsqa.question_files import decode_text
from cbsqa.text import tidy

_COLUMNS = ("number", "question", "answer", "relevant", "kind", "reading", "gold")
_VERDICTS: dict[str, bool | None] = {
    **dict.fromkeys("yes y ja j 1 1.0 1,0 true waar".split(), True),
    **dict.fromkeys("no n nee 0 0.0 0,0 false onwaar".split(), False),
    "": None,
}
_SEPARATORS = ",;\t|"
_LONGEST_FIELD = 2000
"""An expression can list thousands of members, which is more than a spreadsheet's cell holds."""


class Judgement(NamedTuple):
    kind: str
    relevant: bool | None


def write_sheet(results: Sequence[QuestionResult], path: Path) -> None:
    """Right replies and failures are marked beforehand. Never replaces a file, which may hold someone's work."""
    rows: list[Sequence[object]] = [_COLUMNS]
    for number, result in enumerate(results, 1):
        verdict = {None: "yes", "failed": "no"}.get(result.miss, "")
        texts = (result.question, result.text, verdict, result.kind, result.reading, result.gold)
        rows.append([number, *(tidy(text)[:_LONGEST_FIELD] for text in texts)])
    # Without the byte-order mark, Excel misreads UTF-8.
    with path.open("x", encoding="utf-8-sig", newline="") as file:
        file.write(csv_text(rows))


def _records(text: str, path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows under the header, by line. The separator is the one that splits a line into the header's names."""
    lines = io.StringIO(text).readlines()
    for start, line in enumerate(lines):
        for separator in _SEPARATORS:
            header = [name.strip().strip('"').strip().casefold() for name in line.split(separator)]
            if header.count("question") == header.count("relevant") == 1:
                rows = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True, strict=True)
                try:
                    for row in rows:
                        yield start + 1 + rows.line_num, dict(zip(header, map(str.strip, row), strict=False))
                except csv.Error as error:
                    raise InputError(f"{path}, line {start + 1 + rows.line_num}: broken CSV ({error})") from error
                return
    raise InputError(f'{path} has no header with one column "question" and one "relevant"; save the sheet as CSV')


def read_sheet(path: Path) -> list[Judgement]:
    judgements = []
    for line, record in _records(decode_text(path.read_bytes(), str(path)), path):
        word = record.get("relevant", "")
        if word.casefold() == "relevant" or not (record.get("question") or record.get("answer") or word):
            continue
        if word.casefold() not in _VERDICTS:
            raise InputError(f'{path}, line {line}: {word[:40]!r} under "relevant" is no verdict; write yes or no')
        if not record.get("question") and not record.get("answer"):
            raise InputError(f"{path}, line {line}: a verdict without a question")
        judgements.append(Judgement(record.get("kind", ""), _VERDICTS[word.casefold()]))
    if not judgements:
        raise InputError(f"{path} has no rows to score")
    return judgements


def relevancy_report(judgements: Sequence[Judgement]) -> dict[str, Any]:
    """A row left open counts as not relevant: leaving it out would keep mostly the rows marked right beforehand."""

    def figures(part: Sequence[Judgement]) -> dict[str, Any]:
        verdicts = [judgement.relevant for judgement in part]
        return {
            "n": len(part),
            "unjudged": verdicts.count(None),
            "relevancy": round(verdicts.count(True) / len(part), 3),
        }

    kinds = sorted({judgement.kind for judgement in judgements} - {""})
    return figures(judgements) | {"by_kind": {k: figures([j for j in judgements if j.kind == k]) for k in kinds}}
