"""Reads files of questions: JSON Lines, one object a line."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from cbsqa.errors import InputError


def decode_text(content: bytes, name: str) -> str:
    """A file's text, however an editor or spreadsheet saved it, with plain line ends."""
    decoded = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None:
        raise InputError(f"{name} is not a text file")
    return io.StringIO(str(decoded), newline=None).read()


def parse_records(content: bytes, name: str) -> Iterator[dict[str, Any]]:
    """Each object, with its text under "question". Empty lines are skipped."""
    for number, line in enumerate(decode_text(content, name).split("\n"), 1):
        if not line.strip():
            continue
        try:
            # Through UTF-8 once more, since JSON can hold half a surrogate pair, which no output can.
            record = json.loads(json.dumps(json.loads(line), ensure_ascii=False).encode(errors="replace"))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name}, line {number}: not JSON ({error}); write one object a line") from error
        if not isinstance(record, dict) or not isinstance(record.get("question"), str):
            raise InputError(f'{name}, line {number}: expected an object with a "question" text')
        yield record


def read_records(path: Path) -> list[dict[str, Any]]:
    return list(parse_records(path.read_bytes(), str(path)))
