"""The menu of a region dimension: named places, whole levels and the default."""

import re
from collections.abc import Collection, Iterator

import numpy as np
from rapidfuzz import fuzz

from cbsqa.models.label_menus import describe_nodes, node_list, promising, slot_menu, with_required
from cbsqa.models.menu import Choice, Menu
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.matching import Matches
from cbsqa.retrieval.place_spans import PlaceSpan
from cbsqa.retrieval.question import Question, Span
from cbsqa.sexpr.tree import Dim, Rule
from cbsqa.sources.defaults import default_member
from cbsqa.sources.regions import LEVELS, LOCAL_LEVELS, NETHERLANDS, place_name
from cbsqa.sources.tables import Dimension, Member, Table
from cbsqa.text import fold

PLACES_OFFERED = 8
_SAME_SPELLING = 85
_ORIGIN_TITLE = r"vertrek|herkomst|woon|laad|origin|departure|residence|\bloading|from"
_DESTINATION_TITLE = r"vestiging|bestemming|aankomst|werk|\blos|destination|arrival|settle|work|unloading"
_LIVES, _WORKS = r"wo(?:on|nen)\w*|liv(?:e|ing)\w*|inwoners|residents", r"werk(?:en|t|te|ten|zaam)|work\w*"


def _is_origin(span: PlaceSpan, question: Question) -> bool | None:
    text = fold(question.text)
    before, after = text[: span.start], text[span.end :]
    for pattern, side, origin in (
        (r"\b(naar|to|into|richting) (de |the )?$", before, False),
        (r"\b(van|vanuit|uit|from|verlieten|left) (de |the )?$", before, True),
        (rf"\b({_LIVES}) (\w+ )?in $", before, True),
        (rf"\b({_WORKS}) (\w+ )?in $", before, False),
        (rf"^ ({_LIVES}|naar|to)\b", after, True),
        (rf"^ ({_WORKS})\b", after, False),
    ):
        if re.search(pattern, side):
            return origin
    return None


def _places_for(question: Question, table: Table, dimension: Dimension) -> list[PlaceSpan]:
    """With an origin and a destination dimension, each is offered only the places on its own side."""
    title = fold(dimension.title)
    origin, destination = bool(re.search(_ORIGIN_TITLE, title)), bool(re.search(_DESTINATION_TITLE, title))
    if len(table.of_kind("region")) < 2 or origin == destination:
        return list(question.places)
    return [span for span in question.places if _is_origin(span, question) in (None, origin)]


def _likeliest(span: PlaceSpan, question: Question, dimension: Dimension) -> list[Member]:
    """One of the span's namesakes. The answer reports the others, or asks where they are of one level."""
    levels = span.likely_levels(question.places, question.cue_names)
    return sorted(span.members(dimension), key=lambda member: levels.index(dimension.levels[member.code] or ""))[:1]


def _is_lookalike(code: str, dimension: Dimension, question: Question) -> bool:
    """A municipality that shares at most a stem with the question: 'het hardst' is not Hardenberg."""
    if dimension.levels[code] != "municipality" or len(dimension.members) <= PLACES_OFFERED:
        return False
    return fuzz.partial_ratio(place_name(dimension.by_code[code].title), fold(question.text)) < _SAME_SPELLING


def _inside(dimension: Dimension, level: str, span: PlaceSpan) -> tuple[str, ...]:
    """Neighbourhoods lie in a municipality by their code; municipalities in a province by their group."""
    codes = dimension.by_level[level]
    if level in ("district", "neighbourhood"):
        towns = {
            member.code[2:6] for member in span.members(dimension) if dimension.levels[member.code] == "municipality"
        }
        return tuple(code for code in codes if code[2:6] in towns)
    if level != "municipality" or "province" not in span.levels:
        return ()
    groups = {group for code in codes for group in dimension.by_code[code].path}
    own = {
        group
        for group in groups
        if place_name(re.sub(r"(?i)^(gemeenten|municipalities) (in|van|of) ", "", group)) == span.name
    }
    return tuple(code for code in codes if own.intersection(dimension.by_code[code].path))


def _level_choices(question: Question, dimension: Dimension, places: list[PlaceSpan]) -> Iterator[tuple[Choice, str]]:
    excluded = [span for span in places if span.start in question.exclusion]
    for level in (level for level in dimension.by_level if level and level != "country"):
        spans: list[Span] = [cue for cue in question.cues if cue.name == level]
        if not spans and level not in ("part", "province", "municipality"):
            continue
        spans += [span for span in places if span.name == NETHERLANDS]
        left_out = {
            m.code: span for span in excluded for m in span.members(dimension) if dimension.levels[m.code] == level
        }
        rules = (Rule("EXCEPT", tuple(left_out)),) if left_out else ()
        if left_out:
            spans += [*left_out.values(), *(cue for cue in question.cues if cue.start == question.exclusion.start)]
        for span in (span for span in places if span not in excluded and level in question.cue_names):
            if codes := _inside(dimension, level, span):
                yield Choice("level", Dim(dimension.code, codes, rules), (*spans, span)), level
                break
        else:
            yield Choice("level", Dim(dimension.code, rules=(Rule("LEVEL", (level,)), *rules)), tuple(spans)), level


def place_menu(
    matches: Matches, table: Table, dimension: Dimension, in_title: Floats, required: Collection[str]
) -> Menu:
    question, nodes = matches.question, node_list(matches.index, table.info.language, dimension)
    places = _places_for(question, table, dimension)
    named = {member.code: span for span in places for member in _likeliest(span, question, dimension)}
    default = default_member(dimension)
    elsewhere = {member.code for span in question.places for member in span.members(dimension)} - set(named)
    similar = [node for node in promising(matches, nodes, in_title, PLACES_OFFERED) if node.code not in elsewhere]
    similar = [node for node in similar if not _is_lookalike(node.code, dimension, question)]
    offered = with_required(
        [dimension.by_code[code] for code in named], [default, *similar, *map(dimension.by_code.get, required)]
    )
    levels = list(_level_choices(question, dimension, places))
    choices = [
        Choice(
            "default" if default and code == default.code else "member", code, (named[code],) if code in named else ()
        )
        for code in (node.code for node in offered)
    ]
    menu = slot_menu(
        [*choices, *(choice for choice, _ in levels), Choice("all", Dim(dimension.code)), Choice("stop")],
        matches,
        table,
        dimension,
    )
    describe_nodes(menu, matches, nodes, offered)

    own_levels = [*(dimension.levels[node.code] for node in offered), *(level for _, level in levels)]
    plain = {dimension.levels[found[0].code] for span in places if len(found := span.members(dimension)) == 1}
    place_words = question.positions(question.places)
    menu.mark(
        slice(len(own_levels)),
        peer_level=[level in plain or level in question.cue_names for level in own_levels],
        cued=[level in question.cue_names for level in own_levels],
        local=[level in LOCAL_LEVELS for level in own_levels],
        other_level=[level not in LEVELS for level in own_levels],
        **{name: [level == name for level in own_levels] for name in ("country", "province", "municipality")},
    )
    is_named = np.array([node.code in named for node in offered], bool)
    menu.mark(
        slice(len(offered)),
        named_place=is_named,
        place_part=menu.explained(np.arange(len(offered)))[:, place_words].max(axis=1, initial=0) * ~is_named,
        excluded=[node.code in named and named[node.code].start in question.exclusion for node in offered],
    )
    menu.mark(-2, size=np.log(len(dimension.members)) / 4)
    return menu
