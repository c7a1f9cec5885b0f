"""What CBS's free-text units say about a figure."""

import re
from functools import lru_cache
from typing import NamedTuple

from cbsqa.sources.tables import Measure
from cbsqa.text import fold

_MULTIPLIER = re.compile(r"(?:x ?|in )?(?:(1[0 .,]*00)|(mln|miljoen|million)|(mld|miljard|bln|billion))\b\.? ?")
_COUNTS = ("aantal", "number", "absoluut", "absolute", "aantallen", "numbers")
_RELATIVE_UNIT = re.compile(
    r"%|‰|/|= ?100|\b(per|procent|percent\w*|promille|index|kans|saldo|gemiddeld\w*|score|ratio)\b"
)
_RELATIVE_TITLE = re.compile(
    r"index|indices|percenta|relatie[fv]|relative|gemiddeld(?!e bevolking)|average(?! population)|mediaa?n|dichtheid"
    r"|density|\bper (1|inwoner|persoon|huishouden|capita|person)|levensverwachting|life expectancy"
)


class Unit(NamedTuple):
    multiplier: float
    base: str
    """What is left without the multiplier; empty for a count."""


@lru_cache(maxsize=4096)
def read_unit(text: str) -> Unit:
    """'x 1 000 euro' is a thousand euros; the 1 000 of 'per 1 000 inwoners' is no multiplier."""
    rest, multiplier = re.sub(r" ?= ?", "=", fold(text).strip()), 1.0
    if match := _MULTIPLIER.match(rest.removeprefix("x 1 ") if re.match(r"x 1 m", rest) else rest):
        multiplier = float(re.sub(r"\D", "", match[1])) if match[1] else 1e6 if match[2] else 1e9
        rest = match.string[match.end() :]
    rest = "euro" if rest in ("euros", "euro's") else rest
    return Unit(multiplier, "" if rest in _COUNTS else rest)


def is_additive(measure: Measure) -> bool:
    """False for rates, indices and averages, of which a sum means nothing."""
    return not _RELATIVE_UNIT.search(fold(measure.unit)) and not _RELATIVE_TITLE.search(fold(measure.full_title))
