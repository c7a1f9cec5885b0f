"""Text in two languages."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

Language = Literal["nl", "en"]
LANGUAGES: tuple[Language, ...] = ("nl", "en")
GraphLanguage = Literal["en", "nl", "es", "tr"]
GRAPH_LANGUAGES: tuple[GraphLanguage, ...] = ("en", "nl", "es", "tr")
"""Questions to an RDF or Cypher graph come in two more languages."""

_PLAIN_PUNCTUATION = {**dict.fromkeys("‘’`´", "'"), **dict.fromkeys("‐‑‒–—−", "-")}


class Bilingual(NamedTuple):
    """A sentence for the reader, whose language is decided later."""

    nl: str
    en: str

    def say(self, language: GraphLanguage) -> str:
        return self.nl if language == "nl" else self.en


@lru_cache(maxsize=4096)
def _fold_character(character: str) -> str:
    return _PLAIN_PUNCTUATION.get(character) or unicodedata.normalize("NFKD", character.lower())[0]


def fold(text: str) -> str:
    """Lower case without diacritics, of the same length as `text`, so that offsets carry over."""
    return text.lower().replace("`", "'") if text.isascii() else "".join(map(_fold_character, text))


def tidy(text: str | None) -> str:
    """One line with single spaces and no control characters."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text or "").split())


def listing(items: Sequence[str], language: Language, most: int = 6) -> str:
    """'a, b and c', cut after `most` items."""
    if len(items) > most:
        rest = len(items) - most + 1
        items = [*items[: most - 1], Bilingual(f"{rest} andere", f"{rest} others").say(language)]
    conjunction = " en " if language == "nl" else " and "
    return conjunction.join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
