"""Which tables of a catalogue to index."""

import re
from collections.abc import Sequence

from cbsqa.errors import InputError
from cbsqa.sources.periods import YEAR_PATTERN
from cbsqa.sources.tables import TableInfo
from cbsqa.text import fold, listing

_CHOICES = "give key-figures, maintained, all, or CBS identifiers"
_KEY_FIGURES = re.compile(
    r"kerncijfers|key figures|^(bevolking op 1 januari|bevolkingsontwikkeling|levensverwachting|consumentenprijzen"
    r"|consumentenvertrouwen|bestaande koopwoningen|voorraad woningen|arbeidsdeelname en werkloosheid|bbp"
    r"|inkomen van huishoudens|koopkracht|hernieuwbare elektriciteit|pompprijzen)\b"
)


def select_tables(catalogue: Sequence[TableInfo], what: str) -> list[TableInfo]:
    """`what` is `key-figures`, `maintained`, `all`, or identifiers with commas."""
    if what == "all":
        return list(catalogue)
    maintained = [info for info in catalogue if not info.discontinued]
    if what == "maintained":
        return maintained
    if what == "key-figures":
        # Yearly editions differ only in the year of their title; the newest stands for them all.
        editions = [info for info in maintained if _KEY_FIGURES.search(fold(info.title))]
        editions.sort(key=lambda info: (fold(info.title), info.modified))
        return list({re.sub(YEAR_PATTERN, "", fold(info.title)): info for info in editions}.values())
    by_id = {info.id.lower(): info for info in catalogue}
    wanted = list(dict.fromkeys(re.findall(r"[^\s,;]+", what)))
    if not wanted:
        raise InputError(f"No tables are named: {_CHOICES}")
    if unknown := [name[:40] for name in wanted if name.lower() not in by_id]:
        raise InputError(f"Unknown table {listing(unknown, 'en')}: {_CHOICES}")
    return list(dict.fromkeys(by_id[name.lower()] for name in wanted))
