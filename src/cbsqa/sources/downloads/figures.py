"""Reads a download's cells as numbers, without guessing what a point or a comma means."""

import math
import re
from functools import cached_property

from cbsqa.errors import InputError
from cbsqa.sources.downloads.download import Download, WrittenCell
from cbsqa.text import tidy

_NO_FIGURE = frozenset(("", ".", "x", "-", "–", "NA"))
"""StatLine's signs for impossible, unknown, secret and nil, and R's for a missing value."""
_OTHER_MARK = {",": ".", ".": ","}
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other} ][0-9]{{3}})+)(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]+)?"
    )
    for mark, other in _OTHER_MARK.items()
}


def _bare(text: str) -> str:
    return " ".join(text.rstrip("*").replace("−", "-").split())


def _readings(text: str) -> dict[str, float]:
    """The number that `text` is under each decimal mark that fits it."""
    return {
        mark: float(text.replace(_OTHER_MARK[mark], "").replace(" ", "").replace(mark, "."))
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(text)
    }


def is_text(written: str) -> bool:
    """Neither a number nor a sign for a missing one."""
    return (text := _bare(written)) not in _NO_FIGURE and not _readings(text)


class FigureReader:
    def __init__(self, download: Download) -> None:
        self._download = download

    def read(self, cell: WrittenCell) -> float | str | None:
        """None for a cell without a figure."""
        if self._holds_text(cell):
            return text if (text := tidy(cell.value)) not in ("", ".") else None
        value = self._number(cell, _bare(cell.value))
        if value is not None and not math.isfinite(value):
            raise self._error(cell, "is not a finite number")
        return value

    def _holds_text(self, cell: WrittenCell) -> bool:
        return cell.is_text or cell.measure in self._download.text_measures

    def _number(self, cell: WrittenCell, text: str) -> float | None:
        if text.isascii() and text.isdigit():
            return float(text)
        if text in _NO_FIGURE:
            return None
        if not (readings := _readings(text)):
            raise self._error(cell, "is not a number; write a dot or nothing for a missing figure")
        if readings.get(",") == readings.get("."):
            return readings[","]
        if not (example := self._example):
            return readings[self._declared_mark(cell)]
        mark, shown = example
        if mark not in readings:
            raise self._error(cell, f"has another decimal mark than {shown.value!r} on line {shown.line}")
        return readings[mark]

    @cached_property
    def _example(self) -> tuple[str, WrittenCell] | None:
        """The file's decimal mark, and the first number that shows it: 12,5 or 1.234.567, but not 1.234."""
        for cell in self._download.cells():
            if not self._holds_text(cell) and len(readings := _readings(_bare(cell.value))) == 1:
                return next(iter(readings)), cell
        return None

    def _declared_mark(self, cell: WrittenCell) -> str:
        """For a number like 1.234 that no other number in the file explains."""
        written = "," if "," in cell.value else "."
        decimals = self._download.decimals.get(cell.measure)
        if decimals == 0:
            return _OTHER_MARK[written]
        if decimals is not None and decimals >= 3 and written == self._download.decimal_mark:
            return written
        raise self._error(
            cell, "is ambiguous: it may have decimals or a thousands separator. Use the file as CBS gave it"
        )

    def _error(self, cell: WrittenCell, problem: str) -> InputError:
        return InputError(f"{self._download.file}, line {cell.line}: {cell.value[:40]!r} {problem}")
