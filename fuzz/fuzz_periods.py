"""Any question gives ordered periods inside its text, and any code or title gives ordered periods."""

from datetime import date

import atheris
from running import fuzz

with atheris.instrument_imports(include=["cbsqa.retrieval", "cbsqa.sources"]):
    from cbsqa.retrieval.number_spans import with_digits
    from cbsqa.retrieval.period_spans import find_periods
    from cbsqa.retrieval.question import MAX_QUESTION_LENGTH
    from cbsqa.sources.periods import periods_of
    from cbsqa.text import LANGUAGES, fold

TODAY = date(2025, 6, 15)
WORDS = [
    *(
        f"{word} "
        for word in """2020 2019 2021 1800 2099 '99 0 00 1 2 4 5 11 12 13 29 31 53 99 1e 4th eerste laatste last first
        januari feb may december zomer begin eind kwartaal kwartalen quarter q1 q4 h2 halfjaar helft week weken maand
        maanden months jaar jaren years schooljaar vorig dit next afgelopen past geleden ago over will decade nineties
        van of in het the en and tot t/m to until tussen between sinds na after before vóór onwards eerder nu vandaag
        gisteren dan than euro prices""".split()
    ),
    *"2020 2019 9999 0000 01 12 00 jj sj kw mm w1 w q s - / . , ' ? ٣ ²".split(),
    " ",
]


def check(text):
    for language in LANGUAGES:
        for span in find_periods(with_digits(fold(text), language), text, language, TODAY):
            assert 0 <= span.start < span.end <= len(text)
            assert span.ambiguous or not (span.first and span.last) or span.first.start <= span.last.end, span
    for period in (*periods_of(text[:8].upper(), text[8:]), *periods_of("", text)):
        assert period.start <= period.end, period


fuzz(check, WORDS, longest=MAX_QUESTION_LENGTH)
