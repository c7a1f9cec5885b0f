"""What CBS's free-text units say about a figure."""

import re
from functools import lru_cache
from typing import NamedTuple

from cbsqa.sources.tables import Measure
from cbsqa.text import fold

_WORD_SIZES = {
    **dict.fromkeys(("duizend", "dzd", "thousand"), 1e3),
    **dict.fromkeys(("mln", "miljoen", "million"), 1e6),
    **dict.fromkeys(("mld", "miljard", "bln", "billion"), 1e9),
}
_SIZE = rf"(?:(?:1 )?(?P<word>{'|'.join(_WORD_SIZES)})s?|(?P<digits>1(?:[ .,]?0)*))\b\.?"
_LEADING_MULTIPLIER = re.compile(rf"(?:x ?|in )?{_SIZE}(?: +|$)(?![=0-9])")
_TRAILING_MULTIPLIER = re.compile(rf",? \(?x ?{_SIZE}\)?$")
_COUNT = re.compile(r"(?i)(?:aantal(?:len)?|numbers?|absoluut|absolute)(?: of)?(?: |$)")
_BASE_YEAR = re.compile(r"\b((?:19|20)[0-9]{2}) ?= ?100\b")
_LABEL_UNITS = ("code", "naam", "name", "omschrijving", "description")
_RELATIVE_UNIT = re.compile(
    r"%|‰|/|= ?100|\b(per|procent\w*|percent\w*|promille|index\w*|kans|probability|saldo|balance of|gemiddeld\w*"
    r"|average|score|ratio|rapportcijfer)\b|^(jaar|jaren|years?)$"
)
_RELATIVE_TITLE = re.compile(
    r"index|indices|percenta|relatie[fv]|relative|gemiddeld(?!e bevolking)|\bgem\.|average(?! population)|mediaa?n"
    r"|dichtheid|density|\bper (1[ .,]?0|inwoner|persoon|huishouden|hoofd|capita|person|household|inhabitant)"
    r"|levensverwachting|life expectancy|afstand tot|distance to|(binnen|within) \d+ ?km"
    r"|(jaar|maand|volume|prijs)mutatie"
)


class Unit(NamedTuple):
    multiplier: float
    base: str
    """What is left without the multiplier, in one spelling; empty for a count."""
    name: str
    """The same as CBS wrote it."""

    @property
    def is_label(self) -> bool:
        """A code or name, even if it looks like a number."""
        return self.base in _LABEL_UNITS

    @property
    def is_percentage(self) -> bool:
        return bool(re.search(r"%|\b(procent(en)?|percent(age)?)\b", self.base))

    @property
    def is_index(self) -> bool:
        return "=100" in self.base

    @property
    def varies(self) -> bool:
        """'zie eenheid van goederensoort': each member has its own unit."""
        return self.base.startswith(("zie ", "see "))


@lru_cache(maxsize=4096)
def read_unit(text: str) -> Unit:
    """'x 1 000 euro' is a thousand euros; the 1 000 of 'per 1 000 inwoners' is no multiplier."""
    name, multiplier = text.strip(), 1.0
    if match := _LEADING_MULTIPLIER.match(fold(name)) or _TRAILING_MULTIPLIER.search(fold(name)):
        multiplier = _WORD_SIZES[match["word"]] if match["word"] else float(re.sub(r"\D", "", match["digits"]))
        name = name[: match.start()] + name[match.end() :]
    if count := _COUNT.match(name):
        name = name[count.end() :]
    if fold(name) in ("euro", "euros", "euro's", "eur", "€"):
        name = "euro"
    return Unit(multiplier, base_year(name) or fold(name), name)


def base_year(text: str) -> str:
    """'2015=100' in one spelling, if the text has such a part."""
    return f"{match[1]}=100" if (match := _BASE_YEAR.search(text)) else ""


@lru_cache(maxsize=16384)
def is_additive(measure: Measure) -> bool:
    """False for rates, indices, averages and codes, of which a sum means nothing."""
    relative = _RELATIVE_UNIT.search(fold(measure.unit)) or _RELATIVE_TITLE.search(fold(measure.full_title))
    return not relative and not read_unit(measure.unit).is_label


def is_stock(measure: Measure) -> bool:
    """A count at one moment, such as the population on 1 January: successive periods count the same things."""
    moment = r"\b(op|per|on) (1|31) |einde? (van (de|het) )?(jaar|periode)|(begin|eind)(stand|balans| van de periode)"
    return bool(re.search(rf"{moment}|(end|beginning) of (the )?(year|period)", fold(measure.title)))
