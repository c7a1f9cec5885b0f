"""Finds the Dutch places that a question names."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from cbsqa.retrieval.place_list import WELL_KNOWN_PLACES, misspelt
from cbsqa.retrieval.place_names import DIRECTION, DIRECTIONS, areas_around, derived_from, official, spellings
from cbsqa.retrieval.words import STOP_WORDS
from cbsqa.sources.regions import LEVELS, LOCAL_LEVELS, NETHERLANDS
from cbsqa.sources.tables import Dimension, Member
from cbsqa.text import Language, fold

_WORD = re.compile(r"[^\W_]+")
_MAX_WORDS = 7
_WELL_KNOWN_LEVELS = frozenset(LEVELS) - set(LOCAL_LEVELS)
_QUALIFIERS = {
    "province": r"provincies?|provinces?|prov\.?|pv(?=\))",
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
_PROVINCE_FOLLOWS = rf"[ ,(]+(?:in )?(?:{'|'.join(_PROVINCE_MARKS).replace(' ', '[ -]')})\b"
# Municipalities, present and past, whose name is an everyday word.
_ORDINARY: dict[Language, frozenset[str]] = {
    "nl": frozenset(
        "best,beek,bergen,buren,dalen,de wijk,doorn,duiven,echt,haren,heel,helden,hoeven,houten,huizen,leek,made,"
        "monster,putten,sloten,sluis,vries,winkel".split(",")
    ),
    "en": frozenset("best born borne goes grave heel leek made mill monster".split()),
}
_NOUNS_AFTER_IN = ("huizen", "sloten", "de wijk", "winkel")
_IDIOMS = re.compile(r"leiden tot|kampen met|te (?:kampen|leiden)|\b[0-9] assen|(?:twee|drie|vier|aantal) assen")
_SIDE = r"(?:noord|oost|zuid|west|north|east|south)\b"
_SIDES = re.compile(rf"(?:\b(?:the|van|in)|:) ({_SIDE}(?:(?:,|,? (?:en|and|of|or)) {_SIDE}){{1,3}})")
_THE_SIDE = re.compile(r"het (noord|oost|zuid|west)en|the (north|east|south|west)")
_ONE_OF_MANY = r"(?:per|welke|which|what|by|alle|all|each|elke|[a-z]{3,}(?:ste|est)) "
_TOTALS = ("totaal", "total")
_TOWN_PARTS = frozenset({"centrum", "binnenstad", *DIRECTIONS.values()} - {"groot", "midden"})
_INTRODUCED = r"in|te|uit|(?:inwoners|bevolking|population|residents|inhabitants)(?: van| of| heeft| had| telt| telde)?"


@dataclass(frozen=True)
class PlaceSpan:
    start: int
    end: int
    name: str
    levels: tuple[str, ...]
    """Where the index has this name, or only the level that the question states. '' is an unknown level."""
    within: str = ""
    """What tells namesakes apart: a municipality ('Centrum, Breda') or a province's mark ('Bergen NH')."""

    def members(self, dimension: Dimension) -> list[Member]:
        """The members of `dimension` that this can mean; several if they are namesakes."""
        found = dimension.by_place.get(self.name, [])
        found = [member for member in found if (dimension.levels[member.code] or "") in self.levels]
        return [member for member in found if self._lies_within(member, dimension)] if self.within else found

    def likely_levels(self, beside: Sequence["PlaceSpan"], asked: Container[str]) -> list[str]:
        """Groningen is the city, but beside Drenthe or in "per provincie behalve ..." the province."""
        peers = {min(other.levels, key=_everyday_rank) for other in beside if other.levels and other.name != self.name}
        return sorted(
            self.levels,
            key=lambda level: (
                level not in asked or level != "province",
                level not in peers or "municipality" in peers,
                _everyday_rank(level),
            ),
        )

    def _lies_within(self, member: Member, dimension: Dimension) -> bool:
        if dimension.levels[member.code] in ("district", "neighbourhood"):
            # Their codes start with the municipality's number.
            return any(member.code[2:6] == town.code[2:6] for town in dimension.by_place.get(self.within, []))
        if mark := re.search(r"\((\w{1,3})\.\)", fold(member.title)):
            return mark[1] == _PROVINCE_MARKS.get(self.within, self.within)
        return self.name not in _TOWN_PARTS


def _everyday_rank(level: str) -> int:
    order = ("country", "municipality", "province", "part", "corop", "", *LOCAL_LEVELS)
    return order.index(level if level in order else "")


def _is_local(span: PlaceSpan) -> bool:
    return set(span.levels) <= {*LOCAL_LEVELS, ""} or span.name in _TOWN_PARTS


def is_capitalised(text: str, position: int) -> bool:
    """Whether a capital here marks a name, and not just the start of a sentence or a way of typing."""
    inside_sentence = text[:position].rstrip()[-1:] not in ("", ".", "?", "!")
    return text[position].isupper() and inside_sentence and not text.isupper() and not text.istitle()


@dataclass(frozen=True)
class _Reader:
    text: str
    original: str
    places: Mapping[str, Sequence[str]]
    ordinary_words: Container[str]
    language: Language

    def before(self, position: int, words: str) -> re.Match[str] | None:
        return re.compile(rf"\b(?:{words})$").search(self.text, max(0, position - 60), position)

    def after(self, position: int, words: str) -> re.Match[str] | None:
        return re.compile(words).match(self.text, position)

    def levels(self, name: str) -> tuple[str, ...]:
        return tuple(self.places.get(name) or WELL_KNOWN_PLACES.get(name, ["country"] if name == NETHERLANDS else ()))

    def capitalised(self, position: int) -> bool:
        return is_capitalised(self.original, position)

    @cached_property
    def _listed_sides(self) -> list[re.Match[str]]:
        return list(_SIDES.finditer(self.text))

    def names(self, run: Sequence[re.Match[str]]) -> Iterator[str]:
        written, end = " ".join([word[0] for word in run]), run[-1].end()
        # "Noord- en Zuid-Holland"
        if written in DIRECTIONS and (
            shared := self.after(end, rf"(?:-?(?:,|,? (?:en|and|of|or)) (?:{DIRECTION})){{1,4}}[ -](\w+)")
        ):
            yield from spellings(f"{written} {shared[1]}")
        side = _THE_SIDE.fullmatch(written)
        if side and not self.after(end, r"-| (?:van|of|sea|east|west|holland|brabant)\b"):
            yield f"{DIRECTIONS[side[1] or side[2]]} {NETHERLANDS}"
        # "In the north, east and west"
        if written in DIRECTIONS and any(
            own.start(1) <= run[0].start() < end <= own.end() for own in self._listed_sides
        ):
            yield f"{DIRECTIONS[written]} {NETHERLANDS}"
        yield from spellings(written)
        yield from (name for name in areas_around(written) if "corop" in self.levels(name))
        for name in derived_from(written) if written not in self.ordinary_words else ():
            is_big = {"province", "corop", "municipality"}.intersection(self.levels(name))
            if is_big and name not in _ORDINARY["nl"] | _ORDINARY["en"]:
                yield name
        if len(run) == 1 and written not in self.ordinary_words:
            yield from misspelt(written)

    def is_one_name(self, span: PlaceSpan) -> bool:
        """'Nuenen, Gerwen en Nederwetten' is; 'Utrecht, Noord-Holland' is not."""
        written = self.text[span.start : span.end]
        if re.search(r"[\0?;:!]", written):
            return False
        items = [official(" ".join(_WORD.findall(item))) for item in re.split(r",| en | and ", written)]
        starts_list = items[0] in DIRECTIONS or not _WELL_KNOWN_LEVELS.isdisjoint(self.levels(items[0]))
        provinces = len(items) > 1 and all("province" in self.levels(item) for item in items)
        return "municipality" in span.levels or not (provinces or ("," in written and starts_list))

    def qualified(self, span: PlaceSpan) -> PlaceSpan:
        """With the words that say which namesake is meant: 'provincie Utrecht', 'Bergen (NH)'."""
        for level, words in _QUALIFIERS.items():
            before = self.before(span.start, rf"(?:{words})(?: of| van)? '?")
            if before and self.before(before.start(), _ONE_OF_MANY):
                before = None
            after = self.after(span.end, rf"[ -]\(?(?:{words})\b\)?") if level in span.levels else None
            # People use "wijk", "buurt" and "dorp" for each other.
            alike = LOCAL_LEVELS if level in LOCAL_LEVELS else ()
            meant = [level] if level in span.levels else [own for own in span.levels if own in alike]
            # A member of unknown level will do, unless it could be the province or its namesake.
            if "" in span.levels and "province" not in span.levels and (meant or alike):
                meant.append("")
            if meant and (before or after):
                start, end = (before.start(), span.end) if before else (span.start, after.end() if after else span.end)
                span = replace(span, start=start, end=end, levels=tuple(meant))
                break
        else:
            span = self.unqualified_province(span) if "province" in span.levels else span
        if mark := self.after(span.end, r" \((?:l|o|[nz]\.?-?[hb]|gld)\.?\)|,? (?:n\.?-?h|z\.?h|gld|l)\b(?!')\.?"):
            return replace(span, end=mark.end(), within=re.sub(r"\W", "", mark[0]))
        return span

    def unqualified_province(self, span: PlaceSpan) -> PlaceSpan:
        """Zeeland is also a village and a former municipality; neither stands in for the province, or it for them."""
        if before := self.before(span.start, "(?<=de )gemeente "):
            return replace(span, start=before.start(), levels=("municipality",))
        unmeant = LOCAL_LEVELS if span.name in ("groningen", "utrecht") else (*LOCAL_LEVELS, "municipality")
        return replace(span, levels=tuple(level for level in span.levels if level not in unmeant))

    def is_listed(self, earlier: PlaceSpan, span: PlaceSpan) -> bool:
        return bool(re.fullmatch(r", |,? (?:en|and|of|or) ", self.text[earlier.end : span.start]))

    def like_its_list(self, span: PlaceSpan, earlier: Sequence[PlaceSpan]) -> PlaceSpan:
        """In 'de provincies Utrecht en Groningen' both are provinces."""
        head = span
        for item in reversed(earlier):
            if not self.is_listed(item, head):
                break
            head = item
        shared = tuple(level for level in span.levels if level in head.levels)
        plural = self.after(head.start, r"(?:provincies|provinces|gemeenten|municipalities) ")
        return replace(span, levels=shared) if plural and shared else span

    def is_meant(self, run: Sequence[re.Match[str]], span: PlaceSpan, earlier: Sequence[PlaceSpan]) -> bool:
        """Whether these words name the place, and are not just words."""
        words = [word[0] for word in run]
        written = " ".join(words)
        if span.name in _TOTALS or all(word in STOP_WORDS or word.isdecimal() or len(word) == 1 for word in words):
            return False
        if (span.start, span.end) != (run[0].start(), run[-1].end()) or span.name == NETHERLANDS:
            return True
        capitalised = self.capitalised(span.start)
        listed = earlier and self.is_listed(earlier[-1], span)
        introduced = bool(self.before(span.start, rf"(?:{_INTRODUCED}) "))
        if _is_local(span):
            return self._is_local_name(run, introduced, capitalised)
        if written in _ORDINARY[self.language]:
            in_province = self.original[span.start].isupper() and self.after(span.end, _PROVINCE_FOLLOWS)
            return capitalised or bool((introduced or listed or in_province) and written not in _NOUNS_AFTER_IN)
        idioms = _IDIOMS.finditer(self.text)
        return capitalised or not any(idiom.start() <= span.start < idiom.end() for idiom in idioms)

    def _is_local_name(self, run: Sequence[re.Match[str]], introduced: bool, capitalised: bool) -> bool:
        # Thousands of neighbourhoods have names such as "De Bouw" and "Industrie".
        words, start = [word[0] for word in run], run[0].start()
        if words[0].isdecimal() and not any(self.capitalised(word.start()) for word in run):
            return False
        everyday = (self.ordinary_words, STOP_WORDS, *_ORDINARY.values())
        if all(word.isdecimal() or any(word in known for known in everyday) for word in words):
            in_capitals = len(run) > 1 and self.capitalised(run[-1].start())
            return capitalised and (introduced or in_capitals) and words[0] not in ("de", "het")
        # Whoever writes other names with a capital would have given this one a capital too.
        in_lower_case = self.original[start : run[-1].end()].islower()
        uses_capitals = any(
            self.capitalised(word.start()) and word[0] in self.places for word in _WORD.finditer(self.text)
        )
        return introduced or not (in_lower_case and uses_capitals)

    def longest(self, words: Sequence[re.Match[str]], earlier: Sequence[PlaceSpan]) -> PlaceSpan | None:
        """The place with the longest name that `words` start with."""
        for run in (words[:length] for length in range(len(words), 0, -1)):
            if name := next(filter(self.levels, self.names(run)), None):
                span = PlaceSpan(run[0].start(), run[-1].end(), name, self.levels(name))
                if self.is_one_name(span) and self.is_meant(run, span := self.qualified(span), earlier):
                    return span
        return None

    def narrowed(self, span: PlaceSpan) -> PlaceSpan:
        """'Breda Centrum' and 'Noord-Limburg' are not Breda and Limburg, even if the index lacks them."""
        if _is_local(span) or span.within or span.name == NETHERLANDS:
            return span
        if side := self.before(span.start, rf"(?:{DIRECTION})-|(?!groot|greater|midden)(?:{DIRECTION}) "):
            name = f"{DIRECTIONS[side[0][:-1].replace('-', ' ')]} {span.name}"
            return PlaceSpan(side.start(), span.end, name, ())
        parts = "|".join(_TOWN_PARTS)
        after = self.after(span.end, rf"[ -]({parts})\b(?!-| (?:holland|brabant|nederland))")
        before = self.before(
            span.start, r"(?:^|(?<=het )|(?<=the )|(?<=inwoners ))(centrum|binnenstad)(?:,| van| in| of)? "
        )
        if "municipality" in span.levels and (part := after or before):
            levels = tuple(level for level in self.levels(part[1]) if level in (*LOCAL_LEVELS, ""))
            return PlaceSpan(min(span.start, part.start()), max(span.end, part.end()), part[1], levels, span.name)
        return span


def find_places(
    text: str,
    original: str,
    places: Mapping[str, Sequence[str]],
    ordinary_words: Container[str],
    language: Language = "nl",
) -> list[PlaceSpan]:
    """`places` has the levels of each name in the index. `text` is `original`, folded and with periods blanked."""
    reader, words = _Reader(text, original, places, ordinary_words, language), list(_WORD.finditer(text))
    spans: list[PlaceSpan] = []
    for position, word in enumerate(words):
        if spans and word.start() < spans[-1].end:
            continue
        if span := reader.longest(words[position : position + _MAX_WORDS], spans):
            span = reader.narrowed(reader.like_its_list(span, spans))
            spans = [*(earlier for earlier in spans if earlier.end <= span.start), span]
    return _nested(spans, text)


def find_countries(text: str, names: Container[str]) -> list[PlaceSpan]:
    """Foreign countries are ordinary members, but like any place they may never be ignored."""
    words = list(_WORD.finditer(text))
    spans: list[PlaceSpan] = []
    for run in (words[start : start + length] for start in range(len(words)) for length in (3, 2, 1)):
        name = " ".join(word[0] for word in run)
        if name in names and not (spans and run[0].start() < spans[-1].end):
            spans.append(PlaceSpan(run[0].start(), run[-1].end(), name, ()))
    return spans


def _inside(earlier: PlaceSpan, later: PlaceSpan, text: str, place_count: int) -> PlaceSpan | None:
    """The one place that two neighbouring names make, if they do."""
    gap = text[earlier.end : later.start]
    if earlier.within or later.within or not re.fullmatch(r"[ ,(-]+(?:in (?:de )?)?", gap):
        return None
    if " in " in gap and re.search(r"\b(?:uit|vanuit|from) $", text[: earlier.start]):
        return None  # "Mensen uit Assen in Groningen"
    end = later.end + ("(" in gap and text.startswith(")", later.end))
    for inner, outer in ((earlier, later), (later, earlier)):
        if inner.levels and _is_local(inner) and "municipality" in outer.levels:
            return PlaceSpan(earlier.start, end, inner.name, inner.levels, outer.name)
    town_in_province = (
        "municipality" in earlier.levels and "province" not in earlier.levels and "province" in later.levels
    )
    in_a_list = gap.strip() in (",", "") and (place_count > 2 or "municipality" in later.levels)
    if town_in_province and not in_a_list:
        return PlaceSpan(earlier.start, end, earlier.name, earlier.levels, later.name)
    return None


def _nested(spans: list[PlaceSpan], text: str) -> list[PlaceSpan]:
    """Joins 'Bergen in Limburg' and 'Kralingen, Rotterdam' into one place, but not 'Breda, Tilburg'."""
    joined: list[PlaceSpan] = []
    for span in spans:
        if joined and (both := _inside(joined[-1], span, text, len(spans))):
            joined[-1] = both
        else:
            joined.append(span)
    return joined
