"""Which text of a table, measure or member is searched."""

import re
from functools import lru_cache
from typing import NamedTuple

from cbsqa.sources.regions import LOCAL_LEVELS
from cbsqa.sources.tables import Dimension, Measure, Member, TableInfo

_NOTE_LENGTH = 240
_LONG_REGION_LIST = 1000
_CLASSIFICATION_CODE = re.compile(r"(?:[A-U](?:[-+,] ?[A-U])*|[A-Z]{0,2}[0-9][0-9.+,-]*[A-Za-z]?) (?=[A-Z][a-zA-Z])")


_BOTH_SEXES = re.compile(r"(Totaal|Total):?,? (mannen en vrouwen|m[ae]\w+ and (women|females?))")


class Wording(NamedTuple):
    full: str
    leaf: str
    """The most specific part of `full`."""
    context: str
    note: str


@lru_cache(maxsize=65536)
def without_code(title: str) -> str:
    """'Brood' for '011130 Brood'."""
    return title[code.end() :] if (code := _CLASSIFICATION_CODE.match(title)) else title


def wording_of(node: Measure | Member) -> Wording:
    note = node.description[:_NOTE_LENGTH]
    if isinstance(node, Measure):
        return Wording(node.full_title, node.title, " ".join((*node.path[:-2], node.unit)).strip(), note)
    if both_sexes := _BOTH_SEXES.fullmatch(node.title):
        # Otherwise the total would match a question about either sex.
        return Wording(both_sexes[1], both_sexes[1], "", node.title)
    full = re.sub(r" \(([A-Z]{2}|gemeente|municipality)\)$", "", without_code(node.title))
    code = node.title.removesuffix(without_code(node.title))
    return Wording(full, without_code(full.rpartition(": ")[2]), " ".join((*node.path[-2:], code)).strip(), note)


def table_note(info: TableInfo) -> str:
    return re.split(r"Gegevens beschikbaar|Data available|Status (van|of) ", info.description)[0][: 2 * _NOTE_LENGTH]


@lru_cache(maxsize=4096)
def searchable_members(dimension: Dimension) -> tuple[Member, ...]:
    """Periods and the thousands of neighbourhoods are found by rule alone."""
    if dimension.kind != "region":
        return dimension.members if dimension.kind == "other" else ()
    skipped = (*LOCAL_LEVELS, None) if len(dimension.members) > _LONG_REGION_LIST else LOCAL_LEVELS
    return tuple(
        member._replace(description="", path=())
        for member in dimension.members
        if dimension.levels[member.code] not in skipped
    )
