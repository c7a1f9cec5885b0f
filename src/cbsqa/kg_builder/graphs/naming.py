"""What a graph's nodes, relations and types are called."""

import re
from collections import defaultdict
from functools import cache
from urllib.parse import unquote

from babel import Locale

from cbsqa.sources.graphs.store import VIA
from cbsqa.text import GRAPH_LANGUAGES, tidy

_NAME_RANKS = {"label": 0, "pref label": 0, "name": 1, "title": 2, "alt label": 3}
OTHER_NAME, IDENTIFIER = 4, 5


def local_name(name: str) -> str:
    """The last part of an IRI, as text."""
    if "://" not in name and not name.startswith("urn:"):
        return name
    # A Wikipedia title may hold a slash of its own.
    last = name.partition("/resource/")[2] or re.split(r"[/#:]", name.rstrip("/#"))[-1]
    return tidy(unquote(last).replace("_", " "))


def schema_words(name: str) -> str:
    """`hasUnitPrice`, `HAS_UNIT_PRICE` and their IRIs as "unit price"."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[_-]", " ", local_name(name.rpartition(VIA)[2]))
    return without_auxiliary(spaced) or name


def without_auxiliary(label: str) -> str:
    return re.sub(r"^(has|is) (?=\w)", "", tidy(label).lower())


def naming_rank(relation: str, property_graph: bool) -> int | None:
    """How well a relation's text can name its subject: lower is better, None is not at all."""
    words = schema_words(relation)
    if VIA in relation:
        return None
    if words in _NAME_RANKS or not property_graph:
        return _NAME_RANKS.get(words)
    return {"name": OTHER_NAME, "title": OTHER_NAME, "id": IDENTIFIER}.get(words.rpartition(" ")[2])


@cache
def _translations() -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    english = Locale("en")
    for locale in map(Locale, GRAPH_LANGUAGES):
        for code in english.territories.keys() & locale.territories.keys():
            found[english.territories[code]].add(locale.territories[code])
        for code in english.languages.keys() & locale.languages.keys():
            found[f"{english.languages[code]} language"].add(locale.languages[code])
        for zone, names in locale.time_zones.items():
            if "city" in names:
                found[zone.rpartition("/")[2].replace("_", " ")].add(names["city"])
    return found


def translations(label: str) -> list[str]:
    """A country, language or large city as the other languages of a question spell it."""
    return sorted(_translations().get(label, set()) - {label})


def in_english(phrase: str) -> list[str]:
    return [label for label, others in _translations().items() if phrase in others and phrase != label]
