"""Finds the Dutch places that a question names."""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace

from cbsqa.retrieval.words import STOP_WORDS
from cbsqa.sources.regions import LEVELS, LOCAL_LEVELS, NETHERLANDS, OFFICIAL_NAMES
from cbsqa.sources.tables import Dimension, Member
from cbsqa.text import fold

_MAX_WORDS = 7
_QUALIFIERS = {
    "province": r"provincies?|provinces?|prov\.?",
    "municipality": r"gemeenten?|municipalit(?:y|ies)|stad|city",
    "corop": r"corop(?:[- ]?(?:gebied|regio|area|region))?",
    "town": r"woonplaats|dorp|village",
    "district": r"wijk|district",
    "neighbourhood": r"buurt|neighbou?rhood",
}
_PROVINCE_MARKS = {
    "limburg": "l",
    "noord holland": "nh",
    "zuid holland": "zh",
    "noord brabant": "nb",
    "gelderland": "gld",
    "overijssel": "o",
    "utrecht": "u",
    "groningen": "gr",
    "fryslan": "f",
    "zeeland": "z",
    "drenthe": "d",
}
# Municipalities, present and past, whose name is an everyday word in Dutch or English.
_ORDINARY = frozenset(
    """best beek bergen born buren dalen doorn echt goes grave haren heel helden hoeven horst houten huizen hulst
    laren leek made mill monster putten sluis stein vries""".split()
)


@dataclass(frozen=True)
class PlaceSpan:
    start: int
    end: int
    name: str
    levels: tuple[str, ...]
    """Where the index has this name, or only the level that the question states."""
    within: str = ""
    """What tells namesakes apart: a municipality ('Centrum, Breda') or a province's mark ('Bergen NH')."""

    def members(self, dimension: Dimension) -> list[Member]:
        """The members of `dimension` that this can mean; several if they are namesakes."""
        found = dimension.by_place.get(self.name, [])
        found = [member for member in found if (dimension.levels[member.code] or "") in self.levels]
        if not self.within:
            return found
        municipalities = {member.code[2:6] for member in dimension.by_place.get(self.within, [])}

        def lies_within(member: Member) -> bool:
            if dimension.levels[member.code] in ("district", "neighbourhood"):
                return member.code[2:6] in municipalities
            mark = re.search(r"\((\w{1,3})\.\)$", fold(member.title))
            return not mark or mark[1] == _PROVINCE_MARKS.get(self.within, self.within)

        return list(filter(lies_within, found))


def find_places(
    text: str, original: str, places: Mapping[str, Sequence[str]], ordinary_words: Container[str]
) -> list[PlaceSpan]:
    """`places` has the levels of each name in the index. `text` is `original`, folded and with periods blanked."""
    words = list(re.finditer(r"[^\W_]+", text))
    spans: list[PlaceSpan] = []
    position = 0
    while position < len(words):
        for length in range(min(_MAX_WORDS, len(words) - position), 0, -1):
            run = words[position : position + length]
            written = " ".join(word[0] for word in run)
            name = OFFICIAL_NAMES.get(written, written)
            levels = places.get(name) or (["country"] if name == NETHERLANDS else None)
            span = levels and _qualified(PlaceSpan(run[0].start(), run[-1].end(), name, tuple(levels)), text)
            if span and _is_meant(span, run, text, original, ordinary_words):
                spans.append(span)
                position += length - 1
                break
        position += 1
    return _nested(spans, text)


def find_countries(text: str, names: Container[str]) -> list[PlaceSpan]:
    """Foreign countries are ordinary members, but like any place they may never be ignored."""
    words = list(re.finditer(r"[^\W_]+", text))
    runs = (words[start : start + length] for start in range(len(words)) for length in (1, 2, 3))
    named = {(run[0].start(), run[-1].end()): " ".join(word[0] for word in run) for run in runs}
    return [PlaceSpan(start, end, name, ()) for (start, end), name in named.items() if name in names]


def _qualified(span: PlaceSpan, text: str) -> PlaceSpan:
    for level, words in _QUALIFIERS.items():
        before = re.search(rf"\b(?:{words})(?: of| van)? '?$", text[: span.start])
        after = re.match(rf"[ -]\(?(?:{words})\b\)?", text[span.end :])
        if (before and not re.search(r"\b(per|welke|which|what|by|alle|all|each|elke) $", text[: before.start()])) or (
            after and level in span.levels
        ):
            # People use "wijk" and "buurt" for each other, and "stad" for a town as well.
            meant = [own for own in span.levels if own == level or (level in LOCAL_LEVELS and own in LOCAL_LEVELS)]
            if meant and (level in span.levels or level in LOCAL_LEVELS):
                start, end = (
                    (before.start(), span.end) if before else (span.start, span.end + len(after[0] if after else ""))
                )
                return replace(span, start=start, end=end, levels=(level,) if level in meant else tuple(meant))
    if mark := re.match(r"(?: \((l|o|[nz]\.?-?[hb]|gld)\.?\)|,? (n\.?-?h|z\.?h|gld|l)\b\.?)", text[span.end :]):
        return replace(span, end=span.end + mark.end(), within=re.sub(r"\W", "", mark[0]))
    return span


def _is_meant(span: PlaceSpan, run: list[re.Match[str]], text: str, original: str, ordinary: Container[str]) -> bool:
    words = [word[0] for word in run]
    if all(word in STOP_WORDS or word.isdecimal() or len(word) == 1 for word in words):
        return False
    if (span.start, span.end) != (run[0].start(), run[-1].end()) or span.name == NETHERLANDS:
        return True
    introduced = bool(re.search(r"\b(in|te|uit) $", text[: span.start]))
    inside_sentence = bool(re.search(r"[^.?!\s]\s*$", original[: span.start]))
    capitalised = inside_sentence and original[span.start].isupper() and not (original.isupper() or original.istitle())
    if set(span.levels) <= {*LOCAL_LEVELS, ""}:
        # Thousands of neighbourhoods have names such as "De Bouw" and "Industrie".
        everyday = all(
            word in ordinary or word in STOP_WORDS or word.isdecimal() or word in _ORDINARY for word in words
        )
        return not everyday or (introduced and capitalised and words[0] not in ("de", "het"))
    return span.name not in _ORDINARY or introduced or capitalised


def _rank(level: str) -> int:
    return LEVELS.index(level) if level in LEVELS else len(LEVELS) if not level else LEVELS.index("corop")


def _nested(spans: list[PlaceSpan], text: str) -> list[PlaceSpan]:
    """Joins 'Bergen in Limburg' and 'Rotterdam Centrum' into one place, but not 'Breda, Tilburg'."""
    joined: list[PlaceSpan] = []
    for span in spans:
        if joined and not joined[-1].within and re.fullmatch(r"[ ,(-]+(in (de )?)?", text[joined[-1].end : span.start]):
            earlier, gap = joined[-1], text[joined[-1].end : span.start]
            inner, outer = sorted((earlier, span), key=lambda place: -min(map(_rank, place.levels)))
            local_in_town = set(inner.levels) <= {*LOCAL_LEVELS, ""} and "municipality" in outer.levels
            town_in_province = inner is earlier and "province" in outer.levels and "municipality" in inner.levels
            in_a_list = "," in gap and (len(spans) > 2 or "municipality" in outer.levels) and not local_in_town
            if (local_in_town or (town_in_province and "province" not in inner.levels)) and not in_a_list:
                joined[-1] = replace(inner, start=earlier.start, end=span.end, within=outer.name)
                continue
        joined.append(span)
    return joined
