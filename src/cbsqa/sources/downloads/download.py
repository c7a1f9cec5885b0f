"""One saved copy of a table, whatever its form."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from cbsqa.sources.tables import Table

STATUS_BY_STARS = {1: "Voorlopig", 2: "NaderVoorlopig"}


class WrittenCell(NamedTuple):
    line: int
    measure: str
    members: tuple[str, ...]
    value: str
    is_text: bool = False
    """Whether the file itself says that this is no number."""


@dataclass(frozen=True)
class Download:
    table: Table
    file: str
    """The name of the file that holds the cells."""
    edition: str
    """Only copies of one edition can be merged."""
    cells: Callable[[], Iterable[WrittenCell]]
    decimal_mark: str
    """The one that CBS writes in this form. A spreadsheet may have changed it."""
    text_measures: frozenset[str]
    decimals: Mapping[str, int]
    """How many each measure can have, where that is known."""
