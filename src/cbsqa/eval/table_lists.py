"""Reads a list of table identifiers."""

import re
from pathlib import Path

from cbsqa.errors import InputError
from cbsqa.question_files import decode_text


def read_table_list(path: Path) -> list[str]:
    """One identifier a line. Empty lines and comments after # are skipped."""
    tables = []
    for number, line in enumerate(decode_text(path.read_bytes(), str(path)).splitlines(), 1):
        if table := line.partition("#")[0].strip():
            if not re.fullmatch(r"[\w-]+", table):
                raise InputError(f"{path}, line {number}: expected one table identifier, found {table[:40]!r}")
            tables.append(table)
    if not tables:
        raise InputError(f"{path} lists no tables")
    return tables
