"""Reasons why a well-formed expression gives no figure."""

from cbsqa.errors import CbsqaError
from cbsqa.sources.tables import Dimension, Table
from cbsqa.text import Bilingual


class RefusalError(CbsqaError):
    def __init__(self, nl: str, en: str) -> None:
        super().__init__(en)
        self.reason = Bilingual(nl, en)


class UnsoundError(RefusalError):
    """The computation would be statistically meaningless."""


class NoFigureError(RefusalError):
    """The table has no value there."""


class ChoiceNeededError(RefusalError):
    """A dimension was left out and has no safe default."""

    def __init__(self, table: Table, dimension: Dimension) -> None:
        super().__init__(
            f"Kies een waarde voor ‘{dimension.title}’: tabel {table.info.id} heeft daarvoor geen totaal.",
            f"Choose a value for ‘{dimension.title}’: table {table.info.id} has no total for it.",
        )
        self.table, self.dimension = table, dimension
