"""Phrases that say what to do with the figures: which operator, region level or period type."""

import re
from dataclasses import dataclass

_EACH = r"(?:per|welke?|alle|elke?|iedere?|which|what|all(?: the)?|each|every|by|hoeveel|how many|[0-9]+)(?: [a-z]+)??"
_TYPE_ASKED = r"(?:per|welke?|elke?|iedere?|which|what|each|every|by|[0-9]+|[a-z]+ste?)"
_WHERE_MOST = r"^(?:waar|where)(?= .*\b(?:het [a-z]+st|(?<!the )(?:high|low|cheap|fast)est)\b)"
_ALL_TIME = r"ooit|aller tijden|ever|on record|(?:of )?all[- ]time"
_RANK_WORDS = {
    word: number
    for words in (
        "tweede derde vierde vijfde zesde zevende achtste negende tiende",
        "second third fourth fifth sixth seventh eighth ninth tenth",
    )
    for number, word in enumerate(words.split(), 2)
}


def _level(singular: str, plural: str) -> str:
    ranked = rf"[a-z]+ste? (?:{singular})|(?:{singular})(?= (?:met|with|where|waar)\b)"
    return rf"{_EACH} (?:{singular}|{plural})|{plural}|{ranked}"


OPERATOR_CUES = {
    "SUM": r"samen|tezamen|bij elkaar|opgeteld|gezamenlijke?|som|in totaal|together|combined|added up|sum"
    r"|in total|(?<![0-9][ -])plus",
    "TOTAL": r"totaal|totale|total",
    "AVG": r"gemiddelde?|average[ds]?|mean|avg",
    "MAX": r"hoogste?|meeste?(?! recent)|grootste?|duurste?|sterkste?|rijkste?|hardst|snelste?|beste|vaakst|piek\w*"
    r"|top(?:jaar|maand)|(?<!on )record(?!ed|ing|s\b)\w*|hoogtepunt|maxim(?:um|ale)|highest|(?<!at )most(?! recent)"
    r"|largest|biggest|fastest|greatest|richest|best|peak\w*",
    "MIN": r"laagste?|(?<!ten )minste?|kleinste?|goedkoopste?|armste?|slechtste?|dieptepunt|minim(?:um|ale)"
    r"|lowest|(?<!at )least|fewest|smallest|cheapest|poorest|worst",
    "TOP": r"top ?[0-9]+|top +[0-9]+|ranglijst|ranking",
    "PROP": r"aandeel|welk deel|hoeveel procent|welk percentage|share|proportion|what (?:percent\w*|fraction|part)",
    "DIFF": r"verschil(?!lend)\w*|difference|by how much|how much (?:more|less|higher|lower)|hoeveel (?:meer|minder"
    r"|hoger|lager)(?! opgeleid| geschoold)"
    r"|steeg|stegen|gestegen|stijging|daalden?|gedaald|daling|toegenomen|toename|afgenomen|afname|groeiden?|gegroeid"
    r"|kromp(?:en)?|gekrompen|shr[aiu]nk|go(?:ne)? (?:up|down)|went (?:up|down)"
    r"|verander\w+|rise|risen|rose|increased?|fall|fell|fallen|drop(?:ped)?|decreased?|declined?|gr[eo]wn?"
    r"|changed?(?! hands)",
    "CHANGE": r"procent\w*|percent\w*|relatie\w+|relative",
    "RATIO": r"verhouding|ratio|hoe ?veel (?:keer|maal)|how many times|keer zo|times as",
    "COUNT": r"(?:hoeveel|how many|aantal|number of) (?:gemeenten|provincies|jaren|maanden|kwartalen|wijken|buurten"
    r"|municipalities|provinces|years|months|quarters|regions|regio's|landen|countries)",
    "COMPARE": r"vergel\w+|versus|vs|tegenover|verhoud\w*|compar\w+|opzichte|t\.?o\.?v",
    "SERIES": r"verloop|trend|ontwikkelde[n]?|door de jaren|over de jaren|over time|over the years"
    rf"|develop(?:ed)?|evolved?|{_ALL_TIME}",
    "EXCEPT": r"behalve|uitgezonderd|met uitzondering van|afgezien van|except(?: for)?|apart from|other than",
    "WITHOUT": r"zonder|exclusief|excl|excluding|without|not counting|leaving out|(?:buiten|outside|besides)(?= \0)",
    "EACH": r"per|uitgesplitst|verdeeld|elke?|welke?|each|every|by|which|broken down|breakdown",
}
LEVEL_CUES = {
    "province": _level("provincie|province", "provincies|provinces"),
    "municipality": _level("gemeente|municipality|stad|city|town", "gemeente[ns]|municipalities|steden|cities|towns")
    + f"|{_WHERE_MOST}",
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


@dataclass(frozen=True)
class Rank:
    """The 'second' of 'second largest'."""

    start: int
    end: int
    place: int


_RANK = re.compile(
    rf"\b(?:op +(?P<ahead>een|[0-9][0-9]?) na(?: (?:de|het))?|(?P<word>{'|'.join(_RANK_WORDS)})"
    rf"|(?P<digits>[2-9]|[1-9][0-9])(?:e|de|ste|st|nd|rd|th))"
    rf"(?=[ -](?:{OPERATOR_CUES['MAX']}|{OPERATOR_CUES['MIN']})\b)"
)


def find_rank(text: str) -> Rank | None:
    if not (match := _RANK.search(text)):
        return None
    ahead = match["ahead"] and 1 + int(match["ahead"].replace("een", "1"))
    return Rank(*match.span(), int(ahead or match["digits"] or _RANK_WORDS[match["word"]]))


def asks_record(text: str) -> bool:
    """'The lowest ever' compares all periods."""
    return bool(re.search(rf"\b(?:{_ALL_TIME})\b", text)) and any(_PATTERNS[n].search(text) for n in ("MAX", "MIN"))
