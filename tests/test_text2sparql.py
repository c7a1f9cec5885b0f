"""The Text2SPARQL protocol, also through the challenge's own client."""

import json
import os
import subprocess
from pathlib import Path

import pyoxigraph as ox
import pytest
from rdf_graphs import PROLOGUE
from served_graphs import BOOKS, WHO, books_in, films_in, path_of
from test_web_browser import on_loopback
from web_support import serving
from werkzeug.wrappers import Request, Response

from cbsqa.errors import InputError
from cbsqa.web.app import create_app
from cbsqa.web.options import DEFAULT_RATE, ServerOptions

CLIENT = Path(os.environ.get("CBSQA_TEXT2SPARQL", "/opt/cbsqa-text2sparql")) / "bin" / "text2sparql"
DATASET = "https://example.org/books/"
STORE = ox.Store()
STORE.load(BOOKS, ox.RdfFormat.TURTLE)


@Request.application
def sparql_endpoint(request):
    found = STORE.query(request.values["query"]).serialize(format=ox.QueryResultsFormat.JSON)
    return Response(found, mimetype="application/sparql-results+json")


@pytest.fixture(scope="module")
def books(tmp_path_factory):
    return books_in(tmp_path_factory.mktemp("books"))


def translate(engine, options=None, **parameters):
    return create_app(engine, options).test_client().get("/text2sparql", query_string=parameters)


def results(reply):
    return [row[0].value for row in STORE.query(reply.json["query"])]


def test_the_reply_has_the_dataset_the_question_and_a_query(books):
    reply = translate(books, dataset="any", question=WHO)
    assert reply.json == {"dataset": "any", "question": WHO, "query": books.ask(WHO).justification.requests[0]}
    assert results(reply) == ["http://example.org/Ada"]


def test_an_unsure_reading_is_given_too(books):
    question = "Which zany purple walrus juggler is the author of Silver Tides on wobbly trampolines during blizzards?"
    assert books.ask(question).status != "answer"
    assert results(translate(books, dataset="any", question=question))


def test_no_reading_gives_a_query_without_results(books, monkeypatch):
    monkeypatch.setattr(books.graph, "read", lambda question: [])
    assert results(translate(books, dataset="any", question=WHO)) == []


def test_missing_parameters_and_unknown_datasets(books):
    options = ServerOptions(datasets=("a", "b"))
    calls = [{"dataset": "a"}, {"question": WHO}, {"dataset": "a", "question": " "}, {"dataset": "c", "question": WHO}]
    assert [translate(books, options, **own).json["error"]["status"] for own in calls] == [422, 422, 422, 404]
    assert translate(books, options, dataset="b", question=WHO).status_code == 200


def test_other_indexes_are_refused(demo, tmp_path):
    for engine, held in [(demo, "tables"), (films_in(tmp_path), "a Cypher graph")]:
        assert translate(engine, dataset="a", question=WHO).json["error"]["message"].endswith(f"holds {held}")
        with pytest.raises(InputError, match="needs an index of an RDF graph"):
            create_app(engine, ServerOptions(datasets=("a",)))


def test_the_real_client_asks_queries_and_evaluates(books, tmp_path):
    if not CLIENT.exists():
        (pytest.fail if os.environ.get("CBSQA_REQUIRE_SERVERS") else pytest.skip)("needs install-text2sparql-client")
    gold = {"sparql": PROLOGUE + "SELECT ?author WHERE { ex:Tides ex:author ?author }"}
    count = int(DEFAULT_RATE.partition("/")[0]) + 5
    questions = [{"id": n + 1, "question": {"en": WHO}, "query": gold} for n in range(count)]
    for name, own in [("all.yml", questions), ("q.yml", questions[-2:])]:
        (tmp_path / name).write_text(json.dumps({"dataset": {"id": DATASET, "prefix": "b"}, "questions": own}))

    def client(*arguments):
        subprocess.run([CLIENT, *arguments], cwd=tmp_path, check=True, capture_output=True)

    with serving(path_of(books), "--dataset", DATASET) as site:
        client("ask", "all.yml", f"{site}/text2sparql", "--no-cache", "--retries", "0", "-o", "answers.json")
    assert len(json.loads((tmp_path / "answers.json").read_text())) == count
    with on_loopback(sparql_endpoint) as endpoint:
        client("query", "q.yml", "-e", endpoint, "-o", "true.json")
        client("query", "q.yml", "-e", endpoint, "-a", "answers.json", "-o", "predicted.json")
    client("evaluate", "cbsqa", "true.json", "predicted.json", "-o", "scores.json")
    assert json.loads((tmp_path / "scores.json").read_text())["average"]["set_F"] == 1
