"""The forms that a file of questions can take."""

import csv
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbsqa import question_files
from cbsqa.errors import InputError
from cbsqa.eval.gold import read_golds
from cbsqa.question_files import parse_records

QUESTIONS = ["Inwoners van Breda, Ede, en Fryslân?", 'Prijs in "Best"; 2020', "aanbod, vraag, prijs van woningen"]


def records(content, name="<stdin>"):
    return list(parse_records(content.encode() if isinstance(content, str) else content, name))


def questions(content, name="<stdin>"):
    return [record["question"] for record in records(content, name)]


def table(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


FORMS = {
    "lines": "\n\n".join(QUESTIONS),
    "fenced lines": "```text\n" + "\n".join(QUESTIONS) + "\n```\n",
    "json lines": "\n".join(json.dumps({"question": own}) for own in QUESTIONS),
    "objects": json.dumps([{"question": own} for own in QUESTIONS], indent=2),
    "texts": json.dumps(QUESTIONS),
    "one column": table([["Vraag"], *([own] for own in QUESTIONS)]),
    "one column, unquoted": "\n".join(["question", *QUESTIONS]),
    **{
        f"csv {separator!r}": table(
            [["Week 12", ""], [], ["nr", " QUESTION "], *enumerate(QUESTIONS), ["", ""]], separator
        )
        for separator in ",;\t|"
    },
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_every_form_gives_the_same_questions(form, encoding):
    content = FORMS[form].encode(encoding)
    assert questions(content) == questions(gzip.compress(content)) == QUESTIONS


@pytest.mark.parametrize(
    "lines",
    [
        ["aanbod, vraag, prijs van woningen", "Inwoners van Ede"],
        ["Inwoners van Breda, 2020", "Inwoners van Ede, 2021"],
        ['"Best inwoners', "Inwoners van Ede"],
        ["[concept] Inwoners van Ede?", "vraag"],
    ],
)
def test_plain_lines_that_look_like_something_else(lines):
    assert questions("\n".join(lines), "q.txt") == lines


def test_a_table_carries_gold_answers_and_contexts():
    gold = "(VALUE T (MSR (M)))"
    rows = [["Vraag", "Expression", "value", "also", "context"], ["a", gold, "1,5", json.dumps([gold]), ""]]
    first, second = read_golds(records(table([*rows, ["b", "", "", "", gold]], ";")))
    assert (first.expression, first.value, first.also, first.context) == (gold, 1.5, [gold], None)
    assert (second.expression, second.value, second.context) == (None, None, gold)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("nr;tekst\n1;Inwoners van Ede", "q.txt", "name the one with the questions"),
        ("nr,tekst\n1,Inwoners van Ede", "q.csv", "name the one with the questions"),
        ("nr,vraag\n1,Inwoners van Ede, 2020", "q.csv", "line 2: more fields"),
        ('nr,vraag\n1,"Inwoners\n2,Ede', "q.csv", "check its quotes"),
        ("vraag;value\na;1.234", "q.csv", "line 2: the value 1.234 is ambiguous"),
        ('// mine\n{"question": "a"}', "q.txt", "line 1: not JSON"),
        ("Inwoners van Ede", "q.jsonl.gz", "line 1: not JSON"),
        ('[{"question": "a"}, 7]', "q", "item 2"),
        (b"PK\x03\x04\x14", "q.xlsx", "save the questions as CSV"),
        (gzip.compress(b"Inwoners van Ede")[:-9], "q.gz", "damaged gzip"),
        (gzip.compress(b"a" * 2001), "q.gz", "more than the limit"),
    ],
    ids=range(11),
)
def test_a_file_that_cannot_be_read_says_why(content, name, cause, monkeypatch):
    monkeypatch.setattr(question_files, "MAX_UNPACKED_BYTES", 2000)
    with pytest.raises(InputError, match=cause):
        records(content, name)


@given(st.lists(st.text('ab ,;|"\t', min_size=1).map(lambda text: f"Hoe {text}?"), min_size=1), st.sampled_from(",;\t"))
def test_any_question_survives_a_spreadsheet(asked, separator):
    assert questions(table([["vraag", "nr"], *([own, 1] for own in asked)], separator), "q.csv") == asked
