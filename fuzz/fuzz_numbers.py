"""Any question gives finite numbers inside its text."""

import math

import atheris
from running import fuzz

with atheris.instrument_imports(include=["cbsqa.retrieval"]):
    from cbsqa.retrieval.number_spans import find_numbers, with_digits
    from cbsqa.retrieval.question import MAX_QUESTION_LENGTH
    from cbsqa.text import LANGUAGES, fold

WORDS = [
    *(
        f"{word} "
        for word in """meer minder dan more less than niet not of or at least most boven over under de the a gelijk aan
        equal to behalve except values min minus half een kwart anderhalf helft duizend miljoen miljard billion k ton
        prijs euro jarig plus one two nine twenty ninety hundred and zero 1 100 000""".split()
    ),
    *"0 1 9 000 999999999 . , - % € < > = ≥ ≠ ٣".split(),
    *"twee drie negen en tig twintig honderd duizend miljoen biljoen nul".split(),
    " ",
]


def check(text):
    for language in LANGUAGES:
        numeric = with_digits(fold(text), language)
        assert len(numeric) == len(text)
        for span in find_numbers(numeric, language):
            assert 0 <= span.start < span.end <= len(text)
            assert math.isfinite(span.written * span.magnitude)


fuzz(check, WORDS, longest=MAX_QUESTION_LENGTH)
