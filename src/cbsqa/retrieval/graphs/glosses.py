"""English for the words of a Dutch, Spanish or Turkish question, since a graph's labels are mostly English."""

from functools import cache
from importlib.resources import files

from cbsqa.retrieval.words import snowball
from cbsqa.text import GraphLanguage, fold

_SHORTEST_STEM = 3


def _stem(word: str, language: GraphLanguage) -> str:
    return f"{snowball(word, language)}-"


@cache
def _entries(language: GraphLanguage) -> dict[str, tuple[str, ...]]:
    """By word, and for Dutch and Spanish also by stem. Turkish keeps its marks, which tell many words apart."""
    found: dict[str, tuple[str, ...]] = {}
    for line in files("cbsqa").joinpath("data", f"words-{language}.txt").read_text("utf-8").splitlines()[1:]:
        word, _, english = line.partition(": ")
        for key in (word, fold(word)) if language == "tr" else (fold(word), _stem(fold(word), language)):
            if key == word or key not in found:
                found[key] = tuple(fold(english).split())
    return found


def glosses(written: str, language: GraphLanguage) -> tuple[str, ...]:
    if language == "en" or not written.isalpha():
        return ()
    entries = _entries(language)
    if language != "tr":
        return entries.get(fold(written)) or entries.get(_stem(fold(written), language), ())
    word = written.replace("İ", "i").lower()
    starts = (word[:length] for length in range(len(word), min(_SHORTEST_STEM, len(word)) - 1, -1))
    return next((entries[start] for start in starts if start in entries), ())
