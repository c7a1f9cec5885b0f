"""Numbers, thresholds and cues in questions, and what holds for any text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from question_parts import read

from cbsqa.errors import InputError
from cbsqa.retrieval.number_spans import read_number, with_digits
from cbsqa.retrieval.question import MAX_QUESTION_LENGTH
from cbsqa.text import LANGUAGES


@pytest.mark.parametrize(
    ("digits", "dutch", "english"),
    [
        ("800000", 800_000, 800_000),
        ("800.000", 800_000, 800_000),
        ("800,000", 800_000, 800_000),
        ("800 000", 800_000, 800_000),
        ("1.250", 1250, 1.25),
        ("1,250", 1.25, 1250),
        ("0.125", 0.125, 0.125),
        ("2,5", 2.5, 2.5),
        ("2.5", 2.5, 2.5),
        ("1.234.567", 1_234_567, 1_234_567),
        ("1.234,56", 1234.56, 1234.56),
        ("1,234.56", 1234.56, 1234.56),
        ("1 234,5", 1234.5, 1234.5),
    ],
)
def test_separators(digits, dutch, english):
    assert (read_number(digits, "nl"), read_number(digits, "en")) == (dutch, english)


@given(st.integers(0, 10**12), st.sampled_from(["", "5", "25"]), st.sampled_from(LANGUAGES))
def test_a_number_reads_back_in_its_own_notation(whole, decimals, language):
    english = f"{whole:,}.{decimals}".rstrip(".")
    written = english.translate(str.maketrans(".,", ",.")) if language == "nl" else english
    assert read_number(written, language) == float(f"{whole}.{decimals}")


THRESHOLDS = {
    "In welke gemeenten kostte een huis in 2023 meer dan 800.000 euro?": "> 800000",
    "huizen duurder dan € 800.000,-": "> 800000",
    "huizen boven de 8 ton": "> 800000",
    "huizen van meer dan een ton": "> 100000",
    "huishoudens met meer dan 8 ton afval": "> 8",
    "Where did it cost more than €800,000?": "> 800000",
    "Where did it cost over 800k?": "> 800000",
    "meer dan 1,5 miljoen inwoners": "> 1500000",
    "meer dan 1,5mln inwoners": "> 1500000",
    "meer dan een miljoen inwoners": "> 1000000",
    "meer dan anderhalf miljoen inwoners": "> 1500000",
    "meer dan honderdduizend inwoners": "> 100000",
    "meer dan twee miljoen inwoners": "> 2000000",
    "meer dan tweeëntwintig procent": "> 22",
    "meer dan 2 duizend": "> 2000",
    "more than half a million": "> 500000",
    "more than twenty-five percent": "> 25",
    "more than two hundred thousand": "> 200000",
    "more than a hundred": "> 100",
    "more than 2.5 billion": "> 2500000000",
    "waar is meer dan de helft tevreden": "> 50",
    "meer inwoners dan 50 000": "> 50000",
    "gemeenten met meer dan 2000 inwoners in 2020": "> 2000",
    "omzet >100": "> 100",
    "omzet ≥ 100": ">= 100",
    "omzet <= 100": "<= 100",
    "minstens 5%": ">= 5",
    "niet minder dan 5": ">= 5",
    "100 inwoners of meer": ">= 100",
    "€100 or more": ">= 100",
    "at most 5": "<= 5",
    "niet hoger dan 5": "<= 5",
    "which didn't exceed 5": "<= 5",
    "9 or fewer": "<= 9",
    "lager dan -5": "< -5",
    "onder de min 5": "< -5",
    "where was it below zero": "< 0",
    "precies 100": "= 100",
    "niet gelijk aan 80": "!= 80",
    "different from 3,670": "!= 3670",
    "excluding cases where the mean was exactly 59": "!= 59",
    "meer dan 10 en minder dan 20": "> 10, < 20",
    "Hoeveel mensen van 15 tot 25 jaar?": "",
    "gemiddeld over de vier kwartalen van 2020": "",
    "the mean over the four quarters of 2020": "",
    "verdeeld over 12 provincies": "",
    "werkloosheid onder 55-plussers": "",
    "roken onder 15- tot 25-jarigen": "",
    "diabetes among over-65s": "",
    "geboorten per duizend inwoners": "",
    "minstens een kind": "",
    "langer dan een half jaar werkloos": "",
    "de top 5 gemeenten": "",
}


@pytest.mark.parametrize(("text", "expected"), THRESHOLDS.items())
def test_thresholds(text, expected):
    found = [f"{span.comparator} {span.written * span.magnitude:.12g}" for span in read(text).thresholds]
    assert ", ".join(found) == expected


def test_a_number_word_is_quoted_whole():
    question = read("Gezinnen met drie of meer kinderen")
    assert [question.quote(span) for span in question.numbers] == ["drie of meer"]


CUES = {
    "Breda en Amsterdam samen": "SUM",
    "inwoners van 65-plus": "",
    "de gemiddelde prijs": "AVG",
    "de meest recente prijs": "",
    "at least 5 and at most 9": "",
    "the recorded crimes": "",
    "inwoners van Best": "",
    "Hoeveel inwoners heeft de gemeente Breda?": "",
    "In welke maand was het het hoogst?": "EACH MAX month",
    "Which municipality had the fewest?": "EACH MIN municipality",
    "de drie grootste gemeenten": "MAX municipality",
    "top 5 provincies": "TOP province",
    "per provincie, behalve Zeeland": "EACH EXCEPT province",
    "By how much did it rise from 2015 to 2020?": "DIFF EACH",
    "Hoeveel gemeenten hebben meer dan 100.000 inwoners?": "COUNT municipality",
    "het aandeel vrouwen": "PROP",
    "omzet in het eerste kwartaal van 2020": "",
}


@pytest.mark.parametrize(("text", "expected"), CUES.items())
def test_cues(text, expected):
    assert " ".join(sorted(read(text).cue_names)) == expected


@pytest.mark.parametrize("text", ["", " \n", "\u200b\x00", "a" * (MAX_QUESTION_LENGTH + 1)])
def test_an_empty_or_huge_question_is_refused(text):
    with pytest.raises(InputError, match="The question"):
        read(text)


def check_spans(text):
    question = read(text)
    for spans in (question.periods, question.places, question.countries, question.numbers, question.cues):
        assert all(0 <= span.start < span.end <= len(question.text) for span in spans)
    assert all(span.first.start <= span.last.end for span in question.periods if span.first and span.last)
    assert all(abs(span.written * span.magnitude) < float("inf") for span in question.numbers)
    assert len(question.plain) == len(question.text)
    assert question.words
    assert question.exclusion.stop <= len(question.text)


PIECES = """2020 1800 2099 '99 0 1 4 12 29 31 53 99 000 1e eerste last kwartaal maanden jaar week Q1 w1 kw februari may
    begin zomer helft tot en t/m na vóór sinds tussen afgelopen geleden vorig nu the of twenty hundred drie miljoen ton
    meer dan onder behalve Utrecht gemeente Bergen NH noord Holland centrum in Best İ ß ½ ² ٣ ﬁ""".split()
GLUE = [" ", " ", " ", "", "-", "/", ", ", ".", "'", " (", "=", "?"]


@settings(max_examples=1500)
@given(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from(GLUE)), min_size=1, max_size=12))
def test_spans_lie_inside_any_mix_of_their_words(pieces):
    check_spans("".join(word + glue for word, glue in pieces))


@given(st.text(max_size=MAX_QUESTION_LENGTH - 1))
def test_spans_lie_inside_any_text(text):
    check_spans("x" + text)
    assert all(len(with_digits(text, language)) == len(text) for language in LANGUAGES)


@pytest.mark.parametrize(
    "piece",
    [
        *("9", "1.", "1,", "111 ", "1-", "1 en ", "2020", "2020 ", "2020-", "2020/", "'", "a", "a ", "ste", "ﷺ"),
        *("1e ", "eerste, ", "eerste en het ", "week 1, ", "mei ", "may, ", "zeventien ", "het ", "meer dan "),
        *("behalve ", "noord, ", "the north ", "Utrecht ", "Bergen in ", "kralingen "),
    ],
)
def test_the_longest_repetition_is_read(piece):
    check_spans((piece * MAX_QUESTION_LENGTH)[:MAX_QUESTION_LENGTH])
