"""Region levels and names as CBS codes and titles give them."""

import re
from functools import lru_cache

from cbsqa.text import Bilingual, fold

_LEVEL_BY_PREFIX = {
    "NL": "country",
    "CN": "country",
    "LD": "part",
    "PV": "province",
    "CR": "corop",
    "GM": "municipality",
    "WP": "town",
    "WK": "district",
    "BU": "neighbourhood",
}
LEVELS = tuple(dict.fromkeys(_LEVEL_BY_PREFIX.values()))
"""From wide to narrow. Other divisions, such as labour market regions, go by their two-letter prefix."""
LEVEL_SIZES = {"part": 4, "province": 12, "corop": 40, "municipality": 340}
"""About how many regions cover the country."""
LOCAL_LEVELS = ("town", "district", "neighbourhood")
NETHERLANDS = "nederland"

LEVEL_NAMES = {
    "country": Bilingual("land", "country"),
    "part": Bilingual("landsdeel", "part of the country"),
    "province": Bilingual("provincie", "province"),
    "corop": Bilingual("COROP-gebied", "COROP area"),
    "municipality": Bilingual("gemeente", "municipality"),
    "town": Bilingual("woonplaats", "town"),
    "district": Bilingual("wijk", "district"),
    "neighbourhood": Bilingual("buurt", "neighbourhood"),
}

_EVERYDAY_NAMES = {
    NETHERLANDS: "netherlands, the netherlands, holland, nl, heel nederland, landelijk, nationwide",
    "s gravenhage": "den haag, the hague, hague, sgravenhage, gravenhage",
    "s hertogenbosch": "den bosch, shertogenbosch, hertogenbosch",
    "fryslan": "friesland, frisia",
    "noord holland": "north holland, noordholland",
    "zuid holland": "south holland, zuidholland",
    "noord brabant": "brabant, north brabant, noordbrabant",
    "gelderland": "guelders",
    "sudwest fryslan": "sudwest friesland",
    "zeeland": "zealand",
    "zeeuwsch vlaanderen": "zeeuws vlaanderen, zeelandic flanders",
    "gooi en vechtstreek": "het gooi en vechtstreek, het gooi, t gooi",
    **{f"{side} friesland": f"{side} fryslan" for side in ("noord", "zuidwest", "zuidoost")},
    **{f"{side} noord brabant": f"{side} brabant" for side in ("west", "midden", "noordoost", "zuidoost")},
    "vlissingen": "flushing",
    "nuenen gerwen en nederwetten": "nuenen, nuenen c a",
    "st eustatius": "sint eustatius, statia, saint eustatius, eustatius",
    "caribisch nederland": "caribbean netherlands, caribbean nl, dutch caribbean, bes eilanden, bes islands",
    **{
        f"{dutch} nederland": f"{dutch}nederland, {dutch}elijk nederland, {dutch}en van nederland, "
        f"{dutch}en van het land, {english} netherlands, {english}ern netherlands, {english} of the netherlands, "
        f"{english} of the country"
        for dutch, english in (("noord", "north"), ("oost", "east"), ("zuid", "south"), ("west", "west"))
    },
}
OFFICIAL_NAMES = {other: name for name, others in _EVERYDAY_NAMES.items() for other in others.split(", ")}
_NOWHERE = re.compile(r"niet in te delen|buitenland|onbekend|not (?:to be )?classif|unknown|abroad")
# A longer code is no region's, whatever its letters: WP19074 is a class of company size.
_REGION_CODE = re.compile(r"[A-Z]{2}[0-9]{2,4}|(?:WK|BU)[0-9]{4}[0-9A-Z]+")
_AROUND_NAME = re.compile(r"(?:\([^()]*\) ?)+$|^wijk \d+:? (?=\D)")
_WORD = re.compile(r"[^\W_]+")


def level_of(code: str, title: str) -> str | None:
    if _NOWHERE.search(title.lower()):
        return None
    if _REGION_CODE.fullmatch(code):
        return _LEVEL_BY_PREFIX.get(code[:2], code[:2])
    if re.search(r"\((?:gemeente|municipality|NH|ZH|NB)\)$", title):
        return "municipality"
    if titled := re.search(r"\(([A-Z]{2})\)$", title):
        return _LEVEL_BY_PREFIX.get(titled[1], titled[1])
    return "country" if place_name(title) == NETHERLANDS else None


@lru_cache(maxsize=65536)
def place_name(title: str) -> str:
    """The name that namesakes share: 'utrecht' for 'Utrecht (PV)' and 'Utrecht (gemeente)'."""
    name = " ".join(_WORD.findall(_AROUND_NAME.sub("", fold(title))))
    return OFFICIAL_NAMES.get(name, name)
