"""The rows of a graph's answer as the page shows them."""

import re
from typing import Any, NamedTuple

from cbsqa.answers.answer import Answer

SHOWN_RECORDS = 200
_LONGEST_TEXT = 1000


class Shown(NamedTuple):
    text: str
    url: str | None
    is_number: bool


def _shown(stored: Any, text: str) -> Shown:
    is_url = isinstance(stored, str) and re.fullmatch(r"https?://[^\s<>\"\\]+", stored)
    cut = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"
    return Shown(cut, stored if is_url else None, type(stored) in (int, float))


def records_of(answer: Answer) -> list[list[Shown]]:
    """Nothing where the sentence has it all: a yes or no, or one short value."""
    pairs = zip(answer.records[:SHOWN_RECORDS], answer.record_texts, strict=False)
    rows = [list(map(_shown, stored, texts)) for stored, texts in pairs]
    cells = [cell for row in rows for cell in row]
    is_said = len(cells) == 1 and not cells[0].url and cells[0].text.removesuffix(".") in answer.text
    return [] if is_said or not answer.columns else rows
