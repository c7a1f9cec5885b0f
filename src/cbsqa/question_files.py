"""Reads files of questions: JSON Lines, a JSON array, CSV or plain lines, gzipped or not."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from cbsqa.errors import InputError

MAX_UNPACKED_BYTES = 100_000_000
_QUESTION_COLUMNS = ("question", "questions", "vraag", "vragen")
_JSON_COLUMNS = ("also", "defaults")
_SEPARATORS = ";\t,|"
_MAX_TITLE_ROWS = 10

Record = dict[str, Any]
_Rows = list[tuple[int, list[str]]]


def decode_text(content: bytes, name: str) -> str:
    """A file's text, however an editor or spreadsheet saved it, with plain line ends."""
    try:
        decoded: object = content.decode("utf-8-sig")  # Detection takes some valid UTF-8 for Windows text.
    except UnicodeDecodeError:
        decoded = from_bytes(content, cp_isolation=["utf_16", "cp1252"], threshold=1).best()
    if decoded is None:
        raise InputError(f"{name} is not a text file")
    return io.StringIO(str(decoded), newline=None).read()


def parse_records(content: bytes, name: str) -> Iterator[Record]:
    """Each question as an object, with its text under "question". Empty lines are skipped."""
    if content.startswith(b"PK\x03\x04"):
        raise InputError(f"{name} is a spreadsheet or a zip; save the questions as CSV")
    text = re.sub(r"(?m)^```\w*$", "", decode_text(unpacked(content, name), name))
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if re.match(r'\s*\[\s*[{"\]]', text):
        return _json_array(text, name)
    if suffix in (".json", ".jsonl", ".ndjson") or re.search(r'(?m)^[ \t]*\{[ \t]*(["\']|$)', text):
        return _json_lines(text, name)
    if "\0" in text:
        raise InputError(f"{name} is not a text file: it holds a NUL character")
    return _table_or_lines(text, name, separators=_SEPARATORS if suffix == ".csv" else ";\t")


def read_records(path: Path) -> list[Record]:
    return list(parse_records(path.read_bytes(), str(path)))


def unpacked(content: bytes, name: str) -> bytes:
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_UNPACKED_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error})") from error
    if len(content) > MAX_UNPACKED_BYTES:
        raise InputError(f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB")
    return content


def _parsed(text: str, place: str, advice: str = "") -> Any:
    try:
        # Through UTF-8 once more, since JSON can hold half a surrogate pair, which no output can.
        return json.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: not JSON ({error}){advice}") from error


def _checked(record: Any, place: str) -> Record:
    if not isinstance(record, dict) or not isinstance(record.get("question"), str):
        raise InputError(f'{place}: expected an object with a "question" text')
    return record


def _json_lines(text: str, name: str) -> Iterator[Record]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            place = f"{name}, line {number}"
            yield _checked(_parsed(line, place, "; write one object a line"), place)


def _json_array(text: str, name: str) -> Iterator[Record]:
    for number, item in enumerate(_parsed(text, name), 1):
        yield {"question": item} if isinstance(item, str) else _checked(item, f"{name}, item {number}")


def _table_or_lines(text: str, name: str, separators: str) -> Iterator[Record]:
    """Only a header makes a table, so commas in a plain question stay. `separators` are those that betray one."""
    tables = {separator: _rows(text, separator, strict=False) for separator in _SEPARATORS}
    headed = {separator: start for separator, rows in tables.items() if (start := _header(rows)) is not None}
    if wide := [separator for separator, start in headed.items() if len(tables[separator][start][1]) > 1]:
        try:
            return _table(_rows(text, wide[0], strict=True)[headed[wide[0]] :], name, wide[0])
        except csv.Error as error:
            raise InputError(f"{name} is not valid CSV ({error}); check its quotes") from error
    for rows in (tables[separator] for separator in separators if not headed):
        if len(rows) > 1 and 2 * sum(len(row) == len(rows[-1][1]) > 1 for _, row in rows) > len(rows):
            raise InputError(f'{name} has several columns; name the one with the questions "question" or "vraag"')
    try:
        lines = _rows(text, "\0", strict=True)  # One column, which a spreadsheet quotes where it has to.
    except csv.Error:
        lines = [(number, [line.strip()]) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    start = _header(lines)
    return ({"question": row[0]} for _, row in lines[0 if start is None else start + 1 :])


def _rows(text: str, separator: str, strict: bool) -> _Rows:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        return [(reader.line_num, fields) for row in reader if any(fields := [field.strip() for field in row])]
    except csv.Error:
        if strict:
            raise
        return []


def _header(rows: _Rows) -> int | None:
    """The position of the row that names the question column. What lies above it is a title."""
    for position, (_, row) in enumerate(rows[:_MAX_TITLE_ROWS]):
        if any(field.endswith("?") for field in row):
            return None
        if any(field.lower() in _QUESTION_COLUMNS for field in row):
            # In 'aanbod, vraag, prijs' the word is part of a question, as the rows below it show.
            below = rows[position + 1 :]
            if len(row) == 1 or not below or any(len(own) >= len(row) for _, own in below):
                return position
    return None


def _table(rows: _Rows, name: str, separator: str) -> Iterator[Record]:
    header = [field.lower() for field in rows[0][1]]
    question = min((own for own in header if own in _QUESTION_COLUMNS), key=_QUESTION_COLUMNS.index)
    for number, row in rows[1:]:
        place = f"{name}, line {number}"
        if any(row[len(header) :]):
            raise InputError(f"{place}: more fields than the header has; put a text with separators in quotes")
        fields = dict(zip(header, row, strict=False))
        record: Record = {column: field for column, field in fields.items() if column and field}
        for column in record.keys() & _JSON_COLUMNS:
            record[column] = _parsed(record[column], f'{place}, column "{column}"')
        if "value" in record:
            record["value"] = _with_decimal_point(record["value"], separator, place)
        if "expression" in header and record.get("expression", "null") == "null":
            record["expression"] = None
        yield record | {"question": fields.get(question, "")}


def _with_decimal_point(value: str, separator: str, place: str) -> str:
    """Only between commas is a point sure to be a decimal point."""
    if re.fullmatch(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}", value) and (separator != "," or "," in value):
        raise InputError(f"{place}: the value {value} is ambiguous; leave out a thousands separator, or add a decimal")
    return value.replace(",", ".") if re.fullmatch(r"-?[0-9]+,[0-9]+", value) else value
