"""Finds the words of a question that may be names, other than the places and countries found by list."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cbsqa.retrieval.matching import MEANING, Matches
from cbsqa.retrieval.place_spans import is_capitalised

# The publisher, and units: an index does not hold the word in "in tonnen".
_NO_NAME = re.compile(
    r"cbs|statline|centraal|bureau|statistiek|(?:euro|procent|percent|ton|kilo|liter|litre|meter|metre|hectare"
    r"|duizend|thousand|miljoen|million|miljard|billion)(?:s|en|ne[ns]|gram|meter)?"
)
_BEFORE_PLACE = re.compile(r"\b(?:in|uit|(?:gemeente|provincie|dorp|wijk|buurt|(?:city|town|village) of)) $")
_BEFORE_CAPITALISED_PLACE = re.compile(r"\b(?:te|naar|op|bij|near|at|had|heeft|tel(?:t|de)) $")


class Name(NamedTuple):
    start: int
    end: int
    likely: bool
    """False if all that speaks for a name is that the index lacks the word."""
    as_place: bool


def possible_names(matches: Matches) -> Iterator[Name]:
    question = matches.question
    known = np.zeros(len(question.words), bool)
    known[matches.words[(matches.channels != MEANING) & (matches.scores >= 0.7)]] = True
    countries = set(question.positions(question.countries))
    in_keywords = all(word.role != "stop" for word in question.words)
    for word in {word.start: word for word in question.words}.values():
        own = question.positions([word])
        asks = word.whole.isalpha() and matches.demands[own].any() and not _NO_NAME.fullmatch(word.whole)
        if not asks or own[0] in countries:
            continue
        before = question.text[: word.start].lower()
        introduced = bool(_BEFORE_PLACE.search(before))
        if is_capitalised(question.text, word.start):
            yield Name(word.start, word.end, True, introduced or bool(_BEFORE_CAPITALISED_PLACE.search(before)))
        elif not known[own].all() or (introduced and not matches.index.names.lexicon.knows(word.whole)):
            yield Name(word.start, word.end, introduced or in_keywords, False)
