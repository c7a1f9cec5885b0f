"""Finds a dimension's members by code or by part of their title."""

from functools import lru_cache

from cbsqa.sources.regions import LEVEL_NAMES, place_name
from cbsqa.sources.tables import Dimension, Member
from cbsqa.text import Language, fold, tidy


@lru_cache(maxsize=32)
def _folded_titles(dimension: Dimension) -> list[str]:
    return [fold(member.title) for member in dimension.members]


def _municipality(dimension: Dimension, member: Member) -> str:
    """Of a district or neighbourhood, whose code starts with the municipality's number."""
    is_local = dimension.levels[member.code] in ("district", "neighbourhood")
    return within.title if is_local and (within := dimension.by_code.get(f"GM{member.code[2:6]}")) else ""


@lru_cache(maxsize=32)
def _searched_texts(dimension: Dimension) -> list[str]:
    return [fold(f"{member.title} {_municipality(dimension, member)}") for member in dimension.members]


def member_hint(dimension: Dimension, member: Member, language: Language) -> str:
    """What tells namesakes apart: the level, the municipality of a district or neighbourhood, and the code."""
    level, within = dimension.levels[member.code] or "", _municipality(dimension, member)
    name = LEVEL_NAMES[level].say(language) if level in LEVEL_NAMES else ""
    return ", ".join(filter(None, (f"{name} in {within}" if within else name, member.code)))


def named_members(dimension: Dimension, text: str) -> list[Member]:
    """Those whose code, title or everyday place name is `text`."""
    if text in dimension.by_code:
        return [dimension.by_code[text]]
    wanted = fold(tidy(text))
    titled = [m for m, title in zip(dimension.members, _folded_titles(dimension), strict=True) if title == wanted]
    return titled or dimension.by_place.get(place_name(wanted), [])


def matching_members(dimension: Dimension, text: str) -> list[Member]:
    """Those that `text` names, then those that start with it, then those that hold all its words.

    Since hundreds of neighbourhoods are called 'Centrum', their municipality's name counts as theirs.
    """
    if not (wanted := fold(tidy(text))):
        return list(dimension.members)
    words = wanted.split()
    holding = [
        (not title.startswith(wanted), member)
        for member, title in zip(dimension.members, _searched_texts(dimension), strict=True)
        if all(word in title for word in words)
    ]
    holding.sort(key=lambda pair: pair[0])
    return list(dict.fromkeys([*named_members(dimension, text), *(member for _, member in holding)]))
