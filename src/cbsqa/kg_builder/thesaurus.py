"""Other words for the words in labels: the built-in list, country names and a user's SKOS thesaurus."""

from collections import defaultdict
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import pyoxigraph as ox
from babel import Locale

from cbsqa.errors import InputError
from cbsqa.kg_builder.vocabulary import SKOS
from cbsqa.sources.packed_files import READ_ERRORS, opened, unpacked_name
from cbsqa.text import LANGUAGES, Language, tidy


class Phrase(NamedTuple):
    text: str
    language: Language


class Concept(NamedTuple):
    preferred: tuple[Phrase, ...]
    alternatives: tuple[Phrase, ...]


def everyday_concepts() -> Iterator[Concept]:
    for own, other in (LANGUAGES, LANGUAGES[::-1]):
        for line in files("cbsqa").joinpath("data", f"everyday-{own}.txt").read_text("utf-8").splitlines():
            if line.strip() and not line.startswith("#"):
                head, _, rest = line.partition(":")
                sides = zip(rest.split("|"), (own, other), strict=False)
                found = (Phrase(word.strip(), language) for side, language in sides for word in side.split(","))
                yield Concept((Phrase(head.strip(), own),), tuple(phrase for phrase in found if phrase.text))


def country_concepts() -> Iterator[Concept]:
    names = {language: Locale(language).territories for language in LANGUAGES}
    for code in names["nl"]:
        if str(code).isalpha() and code in names["en"] and code not in ("NL", "BQ", "ZZ", "XA", "XB"):
            yield Concept(tuple(Phrase(names[language][code], language) for language in LANGUAGES), ())


def built_in_concepts() -> list[Concept]:
    return [*everyday_concepts(), *country_concepts()]


def read_skos(path: Path) -> list[Concept]:
    """The Dutch and English labels of a SKOS file in any RDF format, compressed or not."""
    rdf_format = ox.RdfFormat.from_extension(unpacked_name(path).suffix[1:])
    if rdf_format is None:
        raise InputError(f"Cannot tell the RDF format of {path}: use an extension such as .ttl, .nt or .rdf")
    labels: dict[str, dict[str, list[Phrase]]] = defaultdict(lambda: defaultdict(list))
    try:
        with opened(path) as stream:
            content = stream.read()
        for quad in ox.parse(content, rdf_format, lenient=True):
            if quad.predicate in (SKOS.prefLabel, SKOS.altLabel) and isinstance(quad.object, ox.Literal):
                text, tag = tidy(quad.object.value), (quad.object.language or "nl").lower().partition("-")[0]
                phrases = [Phrase(text, language) for language in LANGUAGES if text and language == tag]
                labels[str(quad.subject)][quad.predicate.value] += phrases
    except (SyntaxError, ValueError, *READ_ERRORS) as error:
        raise InputError(f"Cannot read the thesaurus {path}: {tidy(str(error))[:200]}") from error
    concepts = [
        Concept(tuple(own[SKOS.prefLabel.value]), tuple(own[SKOS.altLabel.value]))
        for own in labels.values()
        if own[SKOS.prefLabel.value]
    ]
    if not concepts:
        raise InputError(f"The thesaurus {path} has no Dutch or English skos:prefLabel")
    return concepts
