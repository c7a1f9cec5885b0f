"""The member that stands in for a dimension that a question leaves out."""

import re
from functools import lru_cache

from cbsqa.sources.intervals import intervals_in
from cbsqa.sources.regions import NETHERLANDS
from cbsqa.sources.tables import Dimension, Measure, Member
from cbsqa.text import fold

_TOTAL = re.compile(r"\b(totaal|totale?|totals)\b|^([0-9a-u-]+ )?(alle|all) ")
_TRAILING_TOTAL = re.compile(r"(.+?)(, | \()tota(a)?l\)?")
_EVERYONE = re.compile(
    r"(particuliere huishoudens|private households|mannen en vrouwen|men and women|males and females|wereld|world"
    r"|nederland|(the )?netherlands|beroeps- en niet.beroepsbevolking)"
)
_FILLER = re.compile(
    r"tota[al]\w*|alle?|en|and|of|van|de|the|mannen|vrouwen|(wo)?men|(fe)?males?|personen|persons|economi\w+|activit\w+"
)
_MARGIN = re.compile(r"interval|(onder|boven)grens|(lower|upper) (bound|limit)|standaardfout|standard error|^marg[ei]")
_ESTIMATE = re.compile(r"waarde|value|cijfer|figure|prognose|forecast|(punt)?schatting|estimate|percentage.*|uitkomst")
_ADJUSTMENT = re.compile(r"oorspronkelijke?,? (on|cijfer)|gecorrigeerd|adjusted|corrected")
_UNADJUSTED = re.compile(r"oorspronkelijk|ongecorrigeerd|niet.\w*gecorr|unadjusted|uncorrected|not .*adjusted")


def is_unadjusted(node: Member | Measure) -> bool:
    return bool(_UNADJUSTED.search(fold(node.title)))


def is_total(member: Member | Measure) -> bool:
    """True for subtotals as well."""
    coded = isinstance(member, Member) and member.code.startswith("T00")
    return coded or bool(_TOTAL.search(fold(member.title)))


def is_version(node: Member | Measure) -> bool:
    """A margin, or a series with or without adjustment: the same figure over again, not a part of it."""
    return bool(_MARGIN.search(fold(node.title)) or _ADJUSTMENT.search(fold(node.title)))


def is_plain_total(dimension: Dimension, member: Member) -> bool:
    """A default that goes without saying, unlike 'Totaal afzetprijzen' or 'Ongecorrigeerde cijfers'."""
    if member != default_member(dimension):
        return False
    title = fold(member.title)
    named = [word for word in re.findall(r"[a-z]{2,}", title) if not _FILLER.fullmatch(word)]
    echoes = is_total(member) and all(word[:6] in fold(dimension.title) for word in named)
    return echoes or member.code.startswith("T00") or bool(_ESTIMATE.fullmatch(title))


@lru_cache(maxsize=4096)
def default_member(dimension: Dimension) -> Member | None:
    """The total, the widest region, the estimate or the unadjusted figure; None where no choice is safe."""
    if len(dimension.members) == 1:
        return dimension.members[0]
    if dimension.kind == "time" or not dimension.members:
        return None
    rules = (_country, _total) if dimension.kind == "region" else (_estimate, _total, _unadjusted, _widest_class)
    return next(filter(None, (rule(dimension) for rule in rules)), None)


def _country(dimension: Dimension) -> Member | None:
    # There is also a hamlet called Nederland.
    named = (m for m in dimension.by_place.get(NETHERLANDS, ()) if dimension.levels[m.code] == "country")
    return next(named, None) or next((dimension.by_code[code] for code in dimension.by_level.get("country", ())), None)


def _estimate(dimension: Dimension) -> Member | None:
    members = dimension.members
    if not any(_MARGIN.search(fold(member.title)) for member in members[:8]):
        return None
    others = [member for member in members if not _MARGIN.search(fold(member.title))]
    return others[0] if len(others) == 1 else next((m for m in others if _ESTIMATE.fullmatch(fold(m.title))), None)


def _total(dimension: Dimension) -> Member | None:
    """A total further down the list is a subtotal, unless it says no more than that it is the total."""
    first = dimension.members[0]
    if (is_total(first) and not _is_one_of_several(dimension)) or _EVERYONE.fullmatch(fold(first.title)):
        return first
    bare = re.compile(rf"(totaal|total)( {re.escape(fold(dimension.title))}| mannen en vrouwen| men and women)?")
    return next((member for member in dimension.members if bare.fullmatch(fold(member.title))), None)


def _is_one_of_several(dimension: Dimension) -> bool:
    """'Rundvee (totaal)' may head the list of animals, but 'Varkens (totaal)' shows that it is no grand total."""
    first, *others = (_TRAILING_TOTAL.fullmatch(fold(member.title)) for member in dimension.members)
    if not first or dimension.members[0].code.startswith("T00"):
        return False
    name = first[1][:6]
    return name not in fold(dimension.title) and any(other and name not in other[1] for other in others)


def _unadjusted(dimension: Dimension) -> Member | None:
    members = dimension.members if len(dimension.members) <= 4 else ()
    return next(filter(is_unadjusted, members), None)


def _widest_class(dimension: Dimension) -> Member | None:
    """'15 tot 75 jaar' at the head of the age groups that divide it."""
    if not all(len(intervals_in(member.title)) == 1 for member in dimension.members):
        return None
    first, *others = (intervals_in(member.title)[0] for member in dimension.members)
    # Classes that all overlap, such as '1 jaar of langer' and '4 jaar of langer', are thresholds to choose from.
    divided = min(own.high for own in others) <= max(own.low for own in others)
    return dimension.members[0] if divided and all(map(first.contains, others)) else None
