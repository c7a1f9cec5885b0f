"""The names under which CBS may list a place that a question words in its own way."""

import re
from collections.abc import Iterator

from cbsqa.sources.regions import OFFICIAL_NAMES

_COMPASS = {"noord": "north", "oost": "east", "zuid": "south", "west": "west"}
DIRECTIONS = {
    **{dutch: dutch for dutch in (*_COMPASS, "midden", "groot")},
    **{english + ending: dutch for dutch, english in _COMPASS.items() for ending in ("", "ern")},
    **{
        spelling: first + second
        for first in ("noord", "zuid")
        for second in ("oost", "west")
        for a, b in ((first, second), (_COMPASS[first], _COMPASS[second]), (_COMPASS[first], _COMPASS[second] + "ern"))
        for spelling in (a + b, f"{a} {b}")
    },
    "central": "midden",
    "greater": "groot",
}
"""The words that name a part of a place, with CBS's word for each."""
DIRECTION = "|".join(sorted(DIRECTIONS, key=len, reverse=True)).replace(" ", "[ -]")

_PART_OF = re.compile(rf"({DIRECTION}|agglomeratie) (.+)")
_AREA = re.compile(r"regio (.+)|(.+?) (?:area|urban area|region)")

_IRREGULAR_DERIVATIONS = {
    "fryslan": "friese friezen frisian frisians",
    "zeeland": "zeeuws zeeuwse zeeuwen",
    "drenthe": "drents drentse drenten drentenaren",
    "gelderland": "gelders gelderse",
    "groningen": "gronings groningse groninger groningers",
    "noord brabant": "brabanders",
    "twente": "twents twentse twentenaren tukkers",
    "s gravenhage": "haags haagse hagenaars hagenaren hagenezen",
    "s hertogenbosch": "bossche bosschenaren",
    "leiden": "leidse leidenaren",
    "nijmegen": "nijmeegse nijmegenaren",
    "zwolle": "zwolse zwollenaren",
    "almere": "almeerse almeerders",
    "breda": "bredanaars",
    "dordrecht": "dordtse",
}
_DERIVED_FROM = {word: name for name, words in _IRREGULAR_DERIVATIONS.items() for word in words.split()}
_DERIVING_ENDINGS = ("s", "se", "ers", "mers", "enaren", "enaars", "aren", "aars")


def official(name: str) -> str:
    return OFFICIAL_NAMES.get(name, name)


def spellings(written: str) -> Iterator[str]:
    """The name as written, then 'noordoost noord brabant' for 'north east brabant' and the like."""
    yield official(written)
    if " " not in written:
        return
    if part := _PART_OF.fullmatch(written):
        yield official(f"{DIRECTIONS.get(part[1], part[1])} {official(part[2])}")


def areas_around(written: str) -> Iterator[str]:
    """What CBS may call 'regio Alkmaar' or 'the Haarlem area'."""
    if area := _AREA.fullmatch(written):
        town = official(area[1] or area[2])
        yield from (f"{town} en omgeving", f"agglomeratie {town}", f"groot {town}")


def derived_from(written: str) -> Iterator[str]:
    """The names that 'Amsterdamse', 'Limburgers' or 'Zeeuwen' can come from."""
    if written in _DERIVED_FROM:
        yield _DERIVED_FROM[written]
    for ending in _DERIVING_ENDINGS if written.endswith(_DERIVING_ENDINGS) else ():
        if written.endswith(ending) and len(stem := written.removesuffix(ending)) >= 4:
            yield official(stem)
