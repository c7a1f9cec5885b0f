"""Reads a file on disk or in a zip as rows, within limits."""

import csv
import io
import json
import re
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

from cbsqa.errors import InputError
from cbsqa.question_files import decode_text
from cbsqa.text import fold, tidy

MAX_BYTES = 2_000_000_000
"""For a CSV file of cells, which is read row by row, and for all that a zip holds."""
MAX_HELD_BYTES = 100_000_000
"""For a file that is held in memory: metadata, JSON and StatLine exports."""
MAX_PACKING_RATIO = 100
MAX_LINE = 1_000_000
HEAD_ROWS = 30
"""A header is looked for among this many rows."""
_SMALL = 10_000_000
_ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)

Line = tuple[int, list[str]]
"""A row's line number and fields."""


def plain_name(name: str) -> str:
    """What is left of a column or file name without case, accents, spaces and punctuation."""
    return re.sub(r"[\W_]", "", fold(name))


def is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX", "~$"))


def _check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{name} holds {size // 10**6:,} MB, and the limit is {limit // 10**6:,} MB; "
            "download a selection, or use `cbsqa build cbs`"
        )


@dataclass(frozen=True)
class SavedFile:
    path: PurePosixPath
    """From the folder or file that the user named, since answers show it."""
    size: int
    open: Callable[[], IO[bytes]]

    @classmethod
    def on_disk(cls, path: Path, shown: PurePosixPath) -> "SavedFile":
        return cls(shown, path.stat().st_size, lambda: path.open("rb"))

    def __str__(self) -> str:
        return tidy(str(self.path).encode(errors="replace").decode())

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def rows(self, limit: int = MAX_HELD_BYTES) -> Iterator[Line]:
        """The CSV rows that hold anything, with their fields trimmed."""
        _check_size(str(self), self.size, limit)
        with self._text() as text:
            lines = self._lines(text)
            head = list(islice(lines, HEAD_ROWS))
            separator = _separator(head)
            reader = csv.reader(chain(head, lines), delimiter=separator, skipinitialspace=True, strict=True)
            try:
                for row in reader:
                    if any(fields := list(map(str.strip, row))):
                        yield reader.line_num, fields
            except csv.Error as error:
                raise InputError(f"{self}, line {reader.line_num}: not CSV, or cut off ({error})") from error

    def json_rows(self) -> list[dict[str, Any]]:
        _check_size(str(self), self.size, MAX_HELD_BYTES)
        with self._text() as text:
            try:
                found = json.load(text)
            except (json.JSONDecodeError, RecursionError) as error:
                raise InputError(f"{self} is not JSON ({error})") from error
        rows = found.get("value") if isinstance(found, dict) else found
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise InputError(f"{self} should hold a list of objects")
        return rows

    @contextmanager
    def _text(self) -> Iterator[IO[str]]:
        try:
            with self.open() as content:
                if self.size <= _SMALL:
                    yield io.StringIO(unicodedata.normalize("NFC", decode_text(content.read(), str(self))))
                else:
                    yield io.TextIOWrapper(content, "utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"{self} is not UTF-8, which a file over {_SMALL // 10**6} MB must be") from error
        except _ZIP_DAMAGE as error:
            raise InputError(f"{self} is damaged ({error}); download it again") from error

    def _lines(self, text: IO[str]) -> Iterator[str]:
        while line := text.readline(MAX_LINE):
            if len(line) == MAX_LINE:
                raise InputError(f"{self} has a line past the limit of {MAX_LINE:,} characters")
            yield line


def _separator(lines: list[str]) -> str:
    """The one that gives most rows the same width. `csv.Sniffer` is misled by title rows and decimal commas."""
    unquoted = "".join("".join(lines).split('"')[::2]).split("\n")

    def regularity(separator: str) -> tuple[int, int]:
        widths = Counter(line.count(separator) for line in unquoted if separator in line)
        return max(((rows, width) for width, rows in widths.items()), default=(0, 0))

    return max(";\t,", key=regularity)


def below_header(file: SavedFile, lines: Iterable[Line], required: Collection[str]) -> tuple[list[str], Iterator[Line]]:
    """The plain column names and the rows under them. Title rows above the header are passed over."""
    rest, missing = iter(lines), list(required)
    for _, row in islice(rest, HEAD_ROWS):
        header = list(map(plain_name, row))
        if not (absent := [name for name in required if plain_name(name) not in header]):
            return header, of_width(file, rest, filled_width(row))
        missing = min(missing, absent, key=len)
    raise InputError(f"{file} has no column {missing[0]!r}")


def filled_width(row: list[str]) -> int:
    return max((number for number, field in enumerate(row, 1) if field), default=0)


def of_width(file: SavedFile, lines: Iterable[Line], width: int) -> Iterator[Line]:
    """A row of another length was cut off or split at the wrong place, and its figures would shift."""
    for number, row in lines:
        if len(row) < width or any(row[width:]):
            raise InputError(f"{file}, line {number}: {len(row)} fields where the header has {width}")
        yield number, row


@contextmanager
def zipped_files(archive: SavedFile) -> Iterator[list[SavedFile]]:
    """Nothing is unpacked to disk, and `zipfile` gives no more than the sizes that are checked here."""
    with archive.open() as content:
        try:
            packed = zipfile.ZipFile(content)
        except (*_ZIP_DAMAGE, ValueError) as error:
            raise InputError(f"{archive} is not a whole zip file; download it again") from error
        members = [member for member in packed.infolist() if not member.is_dir()]
        size = sum(member.file_size for member in members)
        _check_size(f"{archive}, unpacked,", size, MAX_BYTES)
        if size > max(_SMALL, MAX_PACKING_RATIO * archive.size):
            raise InputError(f"{archive} unpacks to over {MAX_PACKING_RATIO} times its size, which is the limit")
        if any(member.flag_bits & 1 or member.compress_type > zipfile.ZIP_DEFLATED for member in members):
            raise InputError(f"{archive} has a password or an unusual compression; unpack it first")
        paths = (PurePosixPath(member.filename.replace("\\", "/").lstrip("/")) for member in members)
        yield [
            SavedFile(archive.path / path, member.file_size, partial(packed.open, member))
            for path, member in zip(paths, members, strict=True)
            if not any(map(is_hidden, path.parts))
        ]
