"""The member that stands in for a dimension that a question leaves out."""

import re
from functools import lru_cache

from cbsqa.sources.regions import NETHERLANDS
from cbsqa.sources.tables import Dimension, Measure, Member
from cbsqa.text import fold

_TOTAL = re.compile(r"\b(totaal|totale?|totals)\b|^([0-9a-u-]+ )?(alle|all) ")
_EVERYONE = re.compile(
    r"(particuliere huishoudens|private households|mannen en vrouwen|men and women|males and females|wereld|world"
    r"|nederland|(the )?netherlands|beroeps- en niet.beroepsbevolking)"
)
_ESTIMATE = re.compile(r"waarde|value|cijfer|figure|prognose|forecast|(punt)?schatting|estimate|percentage.*|uitkomst")
_UNADJUSTED = re.compile(
    r"oorspronkelijk|ongecorrigeerd|niet.(seizoen|kalender)?gecorr|unadjusted|uncorrected|not .*adjusted"
)


def is_total(member: Member | Measure) -> bool:
    """True for subtotals as well."""
    coded = isinstance(member, Member) and member.code.startswith("T00")
    return coded or bool(_TOTAL.search(fold(member.title)))


@lru_cache(maxsize=4096)
def default_member(dimension: Dimension) -> Member | None:
    """The total, the widest region, the estimate or the unadjusted figure; None where no choice is safe."""
    members = dimension.members
    if len(members) == 1:
        return members[0]
    if dimension.kind == "time":
        return None
    if dimension.kind == "region":
        countries = [dimension.by_code[code] for code in dimension.by_level.get("country", [])]
        if widest := dimension.by_place.get(NETHERLANDS) or countries:
            return widest[0]
    titles = [fold(member.title) for member in members]
    if any(re.search(r"interval|marge|margin|standaardfout|standard error", title) for title in titles[:8]):
        estimates = (member for member, title in zip(members, titles, strict=True) if _ESTIMATE.fullmatch(title))
        if estimate := next(estimates, None):
            return estimate
    # A total further down the list is a subtotal, unless it says no more than that it is the total.
    if is_total(members[0]) or _EVERYONE.fullmatch(titles[0]):
        return members[0]
    bare_total = rf"(totaal|total)( {re.escape(fold(dimension.title))}| mannen en vrouwen| men and women)?"
    for member, title in zip(members, titles, strict=True):
        if re.fullmatch(bare_total, title) or (len(members) <= 4 and _UNADJUSTED.search(title)):
            return member
    return None
