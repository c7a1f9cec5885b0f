"""Where the labels and figures are in the two layouts of StatLine's CSV export."""

import re
from collections.abc import Sequence
from itertools import dropwhile, islice, takewhile
from typing import NamedTuple

from cbsqa.errors import InputError
from cbsqa.sources.downloads.figures import is_text
from cbsqa.sources.downloads.files import HEAD_ROWS, MAX_BYTES, Line, SavedFile, filled_width, of_width, plain_name
from cbsqa.text import tidy

TOPIC, UNIT = "<topic>", "<unit>"
"""Stand among the dimensions' titles in a cell's labels."""
TIME_TITLES = ("perioden", "periods")
REGION_TITLES = ("regios", "regions", "wijkenenbuurten")
SAVED_AT = re.compile(r"_[0-9]{8}_[0-9]{6}.*")
_TOPIC_TITLES = ("onderwerp", "topic", "topics", "subject")
_FIXED = re.compile(r"([^:;]+): (.+)")
_WITH_UNIT = re.compile(r"(.+) \(((?:[^()]|\([^()]*\))*+)\)")
_MAX_HEADING = 2000
# A slash before a lower-case letter or between digits belongs to a title, as in 'Leerlingen/studenten'.
_GROUP_SLASH = re.compile(r"(?<![0-9])/(?![a-z])|/(?=[A-Z])")

Labels = dict[str, str]


class Grid(NamedTuple):
    """A figure's labels are those of its row and those of its column. A topic's groups end in '|'."""

    title: str
    columns: list[Labels]
    rows: list[tuple[int, Labels, list[str]]]


def is_export(file: SavedFile) -> bool:
    head = list(islice(file.rows(MAX_BYTES), HEAD_ROWS))
    return _is_cross_table(head) or _flat_header(file, head) is not None


def read_grid(file: SavedFile) -> Grid:
    lines = [(number, list(map(tidy, row))) for number, row in file.rows()]
    while lines and filled_width(lines[-1][1]) <= 1:  # The source and the footnotes.
        lines.pop()
    if _is_cross_table(lines[:HEAD_ROWS]):
        return _cross_table(file, lines)
    if (start := _flat_header(file, lines[:HEAD_ROWS])) is None:
        raise _unreadable(file, "it has no figures")
    return _flat_table(file, lines[start][1], lines[start + 1 :])


def _unreadable(file: SavedFile, cause: str) -> InputError:
    return InputError(f"{file} is not laid out as a StatLine export: {cause}. Use the file as CBS gave it")


def _axis(title: str) -> str:
    return TOPIC if plain_name(title) in _TOPIC_TITLES else title or UNIT


def _is_cross_table(head: Sequence[Line]) -> bool:
    """It names the topics as one of its axes, and has an empty corner."""
    names_topics = any(_axis(field.partition(":")[0]) == TOPIC for _, row in head for field in row)
    return names_topics and any(not row[0] for _, row in takewhile(lambda line: _is_heading(line[1]), head))


def _is_heading(row: list[str]) -> bool:
    return not row[0] or filled_width(row) <= 2


def _cross_table(file: SavedFile, lines: list[Line]) -> Grid:
    """Title rows; a name and a row of labels for each axis along the top; the names of the axes down the side."""
    above = [row for _, row in takewhile(lambda line: line[1][0], lines)]
    top = [row for _, row in takewhile(lambda line: not line[1][0], lines[len(above) :])]
    if len(lines) <= len(above) + len(top):
        raise _unreadable(file, "no row names the columns of labels")
    (_, corner), *body = lines[len(above) + len(top) :]
    side = len(top[0]) - len(list(dropwhile(lambda field: not field, top[0])))
    # The row that names the side's axes also holds the units, or the labels of the last axis along the top.
    top += [corner] if len(top) % 2 else [[*[""] * side, UNIT], corner]
    width = max(map(filled_width, top))
    title, fixed = _title_and_fixed_labels(above)
    columns = [dict(fixed) for _ in range(side, width)]
    for naming, labels in zip(top[::2], top[1::2], strict=True):
        if len(names := set(filter(None, naming))) != 1 or len(labels) < width:
            raise _unreadable(file, "the rows above the figures should each name a dimension or give its labels")
        axis = _axis(names.pop())
        for column, label in zip(columns, labels[side:], strict=False):
            column[axis] = label
    axes = list(map(_axis, corner[:side]))
    named = [*axes, *(columns[0] if columns else ())]
    if TOPIC not in named or len(set(named)) != len(fixed) + len(axes) + len(top) // 2:
        raise _unreadable(file, "its headings should name the topics and each dimension once")
    rows = [(n, dict(zip(axes, row, strict=False)), row[side:width]) for n, row in of_width(file, body, width)]
    return Grid(title, columns, rows)


def _title_and_fixed_labels(above: list[list[str]]) -> tuple[str, Labels]:
    """Under the title, a dimension with one chosen member reads 'Geslacht: Mannen'."""
    fixed: Labels = {}
    for position, row in reversed(list(enumerate(above))):
        matches = [_FIXED.fullmatch(field) for field in row if field]
        if not all(matches) or (position == 0 and len(matches) == 1 and ";" in row[0]):
            return "; ".join(filter(None, row)), fixed
        fixed = {_axis(match[1]): match[2] for match in matches if match} | fixed
    return "", fixed


def _topic_and_unit(heading: str) -> re.Match[str] | None:
    return _WITH_UNIT.fullmatch(heading) if len(heading) <= _MAX_HEADING else None


def _flat_header(file: SavedFile, head: Sequence[Line]) -> int | None:
    """Many a CSV file has units in its header, so StatLine's dimensions or its file name must be there too."""
    for position, (_, row) in enumerate(head):
        familiar = any(plain_name(field) in (*TIME_TITLES, *REGION_TITLES) for field in row)
        named = position == 0 and SAVED_AT.search(file.path.stem)
        if (familiar or named) and filled_width(row) > 1 and any(map(_topic_and_unit, row)):
            return position
    return None


def _flat_table(file: SavedFile, header: list[str], body: list[Line]) -> Grid:
    """One header row: the dimensions, then 'Group/Topic (unit)' for each measure."""
    header = header[: filled_width(header)]
    body = list(of_width(file, body, len(header)))
    axes: dict[str, int] = {}
    columns: dict[int, Labels] = {}
    for position, heading in enumerate(header):
        match = _topic_and_unit(heading)
        textual = 2 * sum(is_text(row[position]) for _, row in body) > len(body)
        if match:  # A dimension can name its classification: 'Bedrijfstakken (SBI 2008)'.
            is_dimension = textual and not match[2].islower()
        else:
            is_dimension = textual or not columns or plain_name(heading) in TIME_TITLES
        if not is_dimension:
            topic, unit = match.groups() if match else (heading, "")
            columns[position] = {TOPIC: _GROUP_SLASH.sub("|", topic), UNIT: unit}
        elif not heading or axes.setdefault(heading, position) != position:
            raise _unreadable(file, f"column {position + 1} needs a name of its own")
    rows = [(n, {name: row[at] for name, at in axes.items()}, [row[at] for at in columns]) for n, row in body]
    return Grid("", list(columns.values()), rows)
