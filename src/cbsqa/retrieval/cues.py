"""Phrases that say what to do with the figures: which operator, region level or period type."""

import re
from dataclasses import dataclass

_EACH = r"(?:per|welke?|alle|elke?|iedere?|which|what|all(?: the)?|each|every|by|hoeveel|how many|[0-9]+)(?: [a-z]+)??"
_TYPE_ASKED = r"(?:per|welke?|elke?|iedere?|which|what|each|every|by|[0-9]+|[a-z]+ste?)"


def _level(singular: str, plural: str) -> str:
    ranked = rf"[a-z]+ste? (?:{singular})|(?:{singular})(?= (?:met|with|where|waar)\b)"
    return rf"{_EACH} (?:{singular}|{plural})|{plural}|{ranked}"


OPERATOR_CUES = {
    "SUM": r"samen|tezamen|bij elkaar|opgeteld|gezamenlijke?|som|in totaal|together|combined|added up|sum"
    r"|in total|(?<![0-9][ -])plus",
    "TOTAL": r"totaal|totale|total",
    "AVG": r"gemiddelde?|average[ds]?|mean|avg",
    "MAX": r"hoogste?|meeste?(?! recent)|grootste?|duurste?|sterkste?|rijkste?|beste|vaakst|piek\w*|top(?:jaar|maand)"
    r"|record(?!ed|ing|s\b)\w*|hoogtepunt|maxim(?:um|ale)|highest|(?<!at )most(?! recent)|largest|biggest"
    r"|greatest|richest|best|peak\w*",
    "MIN": r"laagste?|(?<!ten )minste?|kleinste?|goedkoopste?|armste?|slechtste?|dieptepunt|minim(?:um|ale)"
    r"|lowest|(?<!at )least|fewest|smallest|cheapest|poorest|worst",
    "TOP": r"top ?[0-9]+|top +[0-9]+|ranglijst|ranking",
    "PROP": r"aandeel|welk deel|hoeveel procent|welk percentage|share|proportion|what (?:percent\w*|fraction|part)",
    "DIFF": r"verschil\w*|difference|by how much|how much (?:more|less|higher|lower)|hoeveel (?:meer|minder"
    r"|hoger|lager)"
    r"|steeg|stegen|gestegen|stijging|daalden?|gedaald|daling|toegenomen|toename|afgenomen|afname|groeiden?|gegroeid"
    r"|kromp(?:en)?|gekrompen|shr[aiu]nk|go(?:ne)? (?:up|down)|went (?:up|down)"
    r"|verander\w+|rise|risen|rose|increased?|fall|fell|fallen|drop(?:ped)?|decreased?|declined?|gr[eo]wn?|changed?",
    "CHANGE": r"procent\w*|percent\w*|relatie\w+|relative",
    "RATIO": r"verhouding|ratio|hoe ?veel (?:keer|maal)|how many times|keer zo|times as",
    "COUNT": r"(?:hoeveel|how many|aantal|number of) (?:gemeenten|provincies|jaren|maanden|kwartalen|wijken|buurten"
    r"|municipalities|provinces|years|months|quarters|regions|regio's|landen|countries)",
    "COMPARE": r"vergel\w+|versus|vs|tegenover|verhoud\w*|compar\w+|opzichte|t\.o\.v",
    "SERIES": r"verloop|trend|ontwikkelde[n]?|door de jaren|over de jaren|over time|over the years"
    r"|develop(?:ed)?|evolved?",
    "EXCEPT": r"behalve|uitgezonderd|met uitzondering van|afgezien van|except(?: for)?|apart from|other than",
    "WITHOUT": r"zonder|exclusief|excl|excluding|without|not counting|leaving out|(?:buiten|outside|besides)(?= \0)",
    "EACH": r"per|uitgesplitst|verdeeld|elke?|welke?|each|every|by|which|broken down|breakdown",
}
LEVEL_CUES = {
    "province": _level("provincie|province", "provincies|provinces"),
    "municipality": _level("gemeente|municipality|stad|city|town", "gemeente[ns]|municipalities|steden|cities|towns"),
    "corop": _level("corop[- ]?(?:gebied|regio|area|region)", "corop[- ]?(?:gebieden|regio's|areas|regions)"),
    "part": _level("landsdeel|part of the country", "landsdelen|parts of the country"),
    "district": _level("wijk|district", "wijken|districts"),
    "neighbourhood": _level("buurt|neighbou?rhood", "buurten|neighbou?rhoods"),
}
GRAIN_CUES = {
    "month": rf"{_TYPE_ASKED} (?:maand|month)|maanden|months|maandelijkse?|monthly|maandcijfers",
    "quarter": rf"{_TYPE_ASKED} (?:kwartaal|quarter)|kwartalen|quarters|quarterly|kwartaalcijfers",
    "week": rf"{_TYPE_ASKED} week|weken|wekelijkse?|weekly",
    "day": rf"{_TYPE_ASKED} (?:dag|day)|dagelijkse?|daily",
    "year": r"(?:per|welke?|elk|ieder|which|what|each|every|by|[a-z]+ste?) (?:jaar|year)|jaren|jaarlijkse?"
    r"|annual\w*|yearly",
}
CUE_NAMES = (*OPERATOR_CUES, *LEVEL_CUES, *GRAIN_CUES)
_PATTERNS = {name: re.compile(rf"\b(?:{words})\b") for name, words in (OPERATOR_CUES | LEVEL_CUES | GRAIN_CUES).items()}


@dataclass(frozen=True)
class Cue:
    start: int
    end: int
    name: str


def find_cues(text: str) -> list[Cue]:
    """`text` is folded, with its periods, places and comparisons blanked."""
    return [Cue(*match.span(), name) for name, pattern in _PATTERNS.items() for match in pattern.finditer(text)]
