import gzip
import json

import pytest

from cbsqa.errors import InputError
from cbsqa.graph_questions import GraphQuestion, read_graph_questions, read_result_sets

ASK = "ASK { ?s ?p ?o }"


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        data = (content if isinstance(content, str) else json.dumps(content, indent=1)).encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return read_graph_questions(tmp_path / name)

    return read


def lines(*records):
    return "\n".join(map(json.dumps, records))


def test_qald_gives_a_question_for_each_language_with_a_text(read):
    wordings = [{"language": "nl", "string": "Wie? "}, {"language": "en", "string": "Who?"}, {"language": "fa"}]
    rows = {"results": {"bindings": [{"uri": {"type": "uri", "value": "http://example.org/a"}}]}}
    questions = [
        {"id": 7, "question": wordings, "query": {"sparql": ASK}, "answers": [rows]},
        {"id": "8", "question": wordings[1:], "query": {}, "answers": [{"results": {}, "boolean": False}]},
    ]
    dutch, english, other = read("q.json.gz", {"dataset": {"id": "qald"}, "questions": questions})
    gold = {"sparql": ASK, "answers": ["http://example.org/a"], "published": True}
    assert dutch == GraphQuestion(question="Wie?", language="nl", id="7", set="qald", english="Who?", **gold)
    assert (english.question, english.id, other.answers, other.sparql) == ("Who?", "7", [False], None)


def test_lcquad_is_named_after_its_file(read):
    found = read("lcquad1_train.json", [{"_id": "12", "corrected_question": "Who?", "sparql_query": ASK}])
    assert found == [
        GraphQuestion(question="Who?", language="en", id="12", set="lcquad1_train", english="Who?", sparql=ASK)
    ]


def test_text2sparql(read, tmp_path):
    text = f"""
dataset: {{id: "https://example.org/", prefix: ck}}
questions:
- id: 3
  question: {{en: "Who?", es: "¿Quién?"}}
  query: {{sparql: "{ASK}"}}
"""
    found = [(own.set, own.id, own.language, own.english, own.sparql) for own in read("questions.yml", text)]
    assert found == [("ck", "3", "en", "Who?", ASK), ("ck", "3", "es", "Who?", ASK)]
    (sets := tmp_path / "true.json").write_text('{"ck:3-en": {"true": 0}, "ck:4-en": {"a": 1, "b": 1}}')
    assert read_result_sets(sets) == {"ck:3-en": [False], "ck:4-en": ["a", "b"]}


def test_cypher_pairs(read):
    pair = {"question": "Who?", "cypher": "RETURN 1"}
    outcomes = {"kuzu": "rows", "rows": [[1]], "row_count": 300}, {"kuzu": "empty", "row_count": 0}, {"kuzu": "error"}
    found = read("movies.pairs.jsonl.gz", lines(*(pair | own for own in outcomes)))
    assert [(own.set, own.id, own.rows, own.row_count, own.gold_failed) for own in found] == [
        ("movies", "1", [[1]], 300, False),
        ("movies", "2", [], 0, False),
        ("movies", "3", None, None, True),
    ]


def test_written_questions_with_translations(read):
    translated = {"set": "air", "question": "Who?", "nl": "Wie?", "tr": "Kim?", "expression": "(ASK (IS ex:a))"}
    found = read("own.jsonl", lines(translated, {"question": "Why?", "expression": None}))
    assert [(own.question, own.language, own.id, own.english, own.unanswerable) for own in found] == [
        ("Who?", "en", "1", "Who?", False),
        ("Wie?", "nl", "1", "Who?", False),
        ("Kim?", "tr", "1", "Who?", False),
        ("Why?", None, "2", "Why?", True),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yml", "questions: [", "is not YAML"),
        ("a.yml", "- 1", 'no list of "questions"'),
        ("a.yml", "questions: [3]", "question 1: not a question"),
        ("a.json", {"questions": [{"question": [{"string": "Who?"}]}]}, "question 1: not a question"),
        ("a.jsonl", lines({"question": "Who?"}, {"question": "Who?", "rows": 3}), "question 2: .*rows"),
        ("a.jsonl", '{"question": ', "line 1: not JSON"),
    ],
)
def test_a_bad_file_names_the_place(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)
