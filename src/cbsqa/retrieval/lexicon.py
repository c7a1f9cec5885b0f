"""The words that an index knows: their terms, compound parts, synonyms and place names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import msgspec
from babel.core import get_global
from babel.dates import get_timezone_location

from cbsqa.kg_builder.thesaurus import Concept, Phrase, country_concepts
from cbsqa.retrieval.words import FUNCTION_WORDS, CompoundSplitter, content_words, stem
from cbsqa.sources.regions import NETHERLANDS, place_name
from cbsqa.text import LANGUAGES, Language, fold

MAX_PHRASE_WORDS = 4
# How far a match through the thesaurus counts: to the label word, from it, and between two of its alternatives.
_TO_PREFERRED, _FROM_PREFERRED, _BETWEEN = 1.0, 0.8, 0.45
_IN_BOTH_LANGUAGES = ("top", "per", "vs", "versus")


def phrase_term(words: Sequence[str], language: Language) -> str:
    return " ".join(stem(word, language) for word in words)


class Lexicon(msgspec.Struct, dict=True):
    """A term is the stem of a word, or the stems of a thesaurus phrase."""

    counts: dict[Language, dict[str, int]]
    synonyms: dict[str, dict[str, float]]
    places: dict[str, list[str]]
    ordinary: set[str]
    """Words that occur in lower case, so are not only names."""
    countries: set[str]
    """Foreign countries and cities."""

    @classmethod
    def gather(cls, labels: Iterable[Phrase], concepts: Sequence[Concept], places: dict[str, list[str]]) -> "Lexicon":
        counts: dict[Language, Counter[str]] = {language: Counter() for language in LANGUAGES}
        synonyms: dict[str, dict[str, float]] = defaultdict(dict)
        ordinary: set[str] = set()
        phrases = [phrase for concept in concepts for phrase in (*concept.preferred, *concept.alternatives)]
        for text, language in (*labels, *phrases):
            counts[language].update(content_words(text))
            ordinary.update(fold(word) for word in re.findall(r"[^\W\d_]+", text) if word.islower())
        for concept in concepts:
            for source, target, weight in _links(concept):
                synonyms[source][target] = max(weight, synonyms[source].get(target, 0))
        countries = {place_name(name.text) for concept in country_concepts() for name in concept.preferred}
        countries |= set(map(place_name, _european_cities())) - ordinary - {"amsterdam"}
        plain_counts = {language: dict(found) for language, found in counts.items()}
        return cls(plain_counts, dict(synonyms), places, ordinary, countries)

    @cached_property
    def _splitter(self) -> CompoundSplitter:
        return CompoundSplitter(self.counts["nl"])

    def knows(self, word: str) -> bool:
        return any(word in counts for counts in self.counts.values())

    def parts(self, word: str, language: Language) -> tuple[str, ...]:
        is_name = word in self.countries or word in (NETHERLANDS, "nederlands", "nederlandse")
        return (word,) if is_name or (language == "en" and word in self.counts["en"]) else self._splitter.parts(word)

    def phrases(self, words: Sequence[str], language: Language) -> Iterator[tuple[range, str]]:
        """Each run of several words that is a thesaurus phrase, shortest first."""
        for length in range(2, MAX_PHRASE_WORDS + 1):
            for start in range(len(words) - length + 1):
                if (term := phrase_term(words[start : start + length], language)) in self.synonyms:
                    yield range(start, start + length), term

    def language_of(self, words: Iterable[str]) -> Language:
        """By function words, then by the labels that a word occurs in. A tie is Dutch."""
        lead = 0.0
        for word in words:
            dutch, english = (word in FUNCTION_WORDS[language] for language in LANGUAGES)
            if dutch or english:
                lead += (
                    1.5
                    * (english - dutch)
                    * (word not in ("in", "is", "was", "we", "of", "over", "had", "men", "a", "i"))
                )
            elif word.isalpha() and word not in self.places and word not in _IN_BOTH_LANGUAGES:
                in_dutch, in_english = (self.counts[language].get(word, 0) for language in LANGUAGES)
                if in_dutch or in_english:
                    lead += (in_english - in_dutch) / (in_english + in_dutch)
                elif len(self._splitter.parts(word)) > 1:
                    lead -= 0.7
        return "en" if lead > 0.25 else "nl"


def _european_cities() -> Iterator[str]:
    for zone in get_global("zone_territories"):
        if zone.startswith("Europe/"):
            yield from (get_timezone_location(zone, language, return_city=True) for language in LANGUAGES)


def _links(concept: Concept) -> Iterator[tuple[str, str, float]]:
    def terms(phrases: Iterable[Phrase]) -> list[str]:
        found = ((content_words(text), language) for text, language in phrases)
        return [phrase_term(words, language) for words, language in found if 0 < len(words) <= MAX_PHRASE_WORDS]

    preferred, alternatives = terms(concept.preferred), terms(concept.alternatives)
    for source in (*preferred, *alternatives):
        yield from ((source, target, _TO_PREFERRED) for target in preferred if target != source)
        weight = _FROM_PREFERRED if source in preferred else _BETWEEN
        yield from ((source, target, weight) for target in alternatives if target != source)
