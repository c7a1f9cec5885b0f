"""Covers a selection of cells with as few OData filters as CBS's limits allow."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from os.path import commonprefix
from typing import NamedTuple

MAX_CODES = 150
MAX_FILTER_CHARACTERS = 5000
SPARE_CELLS = 5000
"""Fetching this many cells that are not needed is cheaper than another call."""


class Clause(NamedTuple):
    """The listed codes of one column or, when there are none, all that start with `prefix`."""

    column: str
    codes: tuple[str, ...] = ()
    prefix: str = ""

    def admits(self, code: str) -> bool:
        return code in self.codes if self.codes else code.startswith(self.prefix)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def halved(clauses: Sequence[Clause]) -> list[list[Clause]]:
    """Two calls that together select the same; none if no clause lists several codes."""
    longest = max(clauses, key=lambda clause: len(clause.codes), default=Clause(""))
    if not (middle := len(longest.codes) // 2):
        return []
    halves = longest.codes[:middle], longest.codes[middle:]
    return [[own._replace(codes=half) if own is longest else own for own in clauses] for half in halves]


def plan_filters(
    wanted: Mapping[str, Sequence[str]], listed: Mapping[str, Sequence[str]], length: Callable[[Clause], int]
) -> list[list[Clause]]:
    """One list of clauses per call. `listed` has each column's codes; `length` is a clause's size in a URL."""
    if not all(wanted.values()):
        return []  # No filter can say "none of the codes"; leaving the column out would fetch them all.
    wanted = {column: tuple(dict.fromkeys(codes)) for column, codes in wanted.items()}
    clauses = {column: Clause(column, tuple(codes)) for column, codes in wanted.items()}

    def split(clause: Clause) -> list[Clause]:
        codes, step = wanted[clause.column], len(clause.codes)
        if not step:
            return [clause]
        return [Clause(clause.column, tuple(codes[start : start + step])) for start in range(0, len(codes), step)]

    def fits() -> bool:
        named = sum(len(clause.codes) or 1 for clause in clauses.values())
        longest = (max(map(length, split(clause))) for clause in clauses.values())
        return named <= MAX_CODES and sum(longest) <= MAX_FILTER_CHARACTERS

    sizes = {column: len(codes) for column, codes in wanted.items()}
    affordable = 2 * math.prod(sizes.values()) + SPARE_CELLS
    for column in sorted(sizes, key=sizes.__getitem__, reverse=True):
        if fits():
            break
        wide = Clause(column, prefix=commonprefix(list(wanted[column])))
        widened = sizes | {column: sum(map(wide.admits, listed[column]))}
        if math.prod(widened.values()) <= affordable:
            clauses[column], sizes = wide, widened

    pieces = dict.fromkeys(clauses, 1)
    while not fits():
        column = max(clauses, key=lambda name: len(clauses[name].codes))
        if len(clauses[column].codes) <= 1:
            break
        pieces[column] += 1
        clauses[column] = Clause(column, tuple(wanted[column][: math.ceil(len(wanted[column]) / pieces[column])]))

    calls = product(*map(split, clauses.values()))
    return [[clause for clause in call if clause.codes or clause.prefix] for call in calls]
