"""`cbsqa eval` on graphs, and how it compares results."""

import json
import math
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from property_graphs import FILMS
from scripted_server import Reply, scripted_server
from servers import Virtuoso, _if_installed
from small_graphs import RIVERS, built

from cbsqa import Engine
from cbsqa.answers.graphs import verdict
from cbsqa.answers.graphs.names import Names
from cbsqa.cli.main import cli
from cbsqa.errors import SourceError
from cbsqa.eval.graphs.evaluation import evaluate
from cbsqa.eval.graphs.outcome import Outcome, challenge_mark, outcome_marks
from cbsqa.execution.graphs.executor import GraphExecutor
from cbsqa.graph_building import build_graph_index
from cbsqa.graph_questions import GraphQuestion
from cbsqa.kg_builder.index_folder import Origin
from cbsqa.sexpr.graphs.tree import Entity
from cbsqa.sources.graphs.endpoint import EndpointStore
from cbsqa.sources.graphs.store import Record

LENGTH = "What is the length of the Rhine?"
SPARQL = "SELECT ?x { ex:Rhine ex:length ?x }"
YEAR = "What is the year of Echo?"
CYPHER = "MATCH (f:Film {title: 'Echo'}) RETURN f.year"


def rows(*found):
    return Outcome.of_rows(found, Names(None))


def test_answer_set_marks():
    marks = outcome_marks(Outcome.of("ab"), Outcome.of("xayz"))
    ndcg = (1 / math.log2(3)) / (1 + 1 / math.log2(3))
    assert marks == pytest.approx({"precision": 1 / 4, "recall": 1 / 2, "f1": 1 / 3, "ndcg": ndcg})


@pytest.mark.parametrize(
    ("gold", "found", "same"),
    [
        ("3", 3.0, True),
        ("1.5E3", 1500, True),
        (0.1 + 0.2, "0.3", True),
        (123456789, 123456789.00000001, True),
        ("true", True, True),
        ("http://example.org/a", Entity("http://example.org/a"), True),
        (["a", "b"], ["b", "a"], True),
        ({"_label": "Film", "title": "Fog", "year": None}, Record("Film", {"title": "Fog"}), True),
        (1, True, False),
        (123456789, 123456788, False),
        ("12345678901234567891", "12345678901234567892", False),
        ("1e999", "2e999", False),
        (0.12345, 0.12346, False),
    ],
)
def test_which_cells_are_equal(gold, found, same):
    marks = outcome_marks(rows([gold]), rows([found]))
    assert marks["match"] == marks["f1"] == same


@pytest.mark.parametrize(
    ("found", "bag", "as_set"),
    [
        ([["b", 2], ["a", 1], ["a", 1]], 1, 1),
        ([["a", 1], ["b", 2]], 0, 1),
        ([[1, "a"], [1, "a"], [2, "b"]], 0, 1),
        ([["a", 2], ["a", 2], ["b", 1]], 0, 0),
    ],
)
def test_execution_match(found, bag, as_set):
    marks = outcome_marks(rows(["a", 1], ["a", 1], ["b", 2]), rows(*found))
    assert (marks["match"], marks["match_set"], marks["f1"]) == (bag, as_set, 1)


def test_a_node_is_its_name_as_a_value_but_not_as_a_row():
    marks = outcome_marks(rows([{"_label": "Film", "title": "Fog", "year": 2005}]), rows(["Fog"]))
    assert (marks["f1"], marks["match_set"]) == (1, 0)


@pytest.mark.parametrize(
    ("gold", "found", "ordered", "mark"),
    [
        ("ac", "abz", False, 0.4),
        ("ac", "abz", True, 0.3065736),
        ("a", "", False, 0),
        ([True], [False], False, 1),
        ([False], [False], False, 0),
        ("", "", False, None),
    ],
)
def test_the_challenge_score_is_that_of_trec_eval(gold, found, ordered, mark):
    assert challenge_mark(Outcome.of(gold), Outcome.of(found), ordered) == pytest.approx(mark)


@pytest.fixture(scope="module")
def rivers(tmp_path_factory):
    return built(tmp_path_factory.mktemp("rivers"), RIVERS)


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    return built(tmp_path_factory.mktemp("films"), FILMS)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(index, records, *options):
        Path("q.jsonl").write_text("\n".join(map(json.dumps, records)))
        arguments = ["eval", "q.jsonl", "--index", str(index), "--model", "greedy", "--results", "r.jsonl", *options]
        return CliRunner().invoke(cli, arguments, catch_exceptions=False)

    return run


def saved():
    return list(map(json.loads, Path("r.jsonl").read_text().splitlines()))


def test_each_kind_of_gold_on_rdf(rivers, run):
    golds = [
        {"sparql": SPARQL},
        {"sparql": "SELECT ?x { ex:Rhine ex:length ?x FILTER (xsd:int(?x) > 0) }"},
        {"expression": "(SELECT (IS ex:Rhine) (OUT ex:length (SHOW)))"},
        {"sparql": SPARQL, "answers": ["1233", "7"]},
        {"sparql": "SELECT DISTINCT COUNT(?x) WHERE { ?x ex:on ex:Meuse }"},
        {"sparql": "ASK { ex:Rhine a ex:River }"},
        {"sparql": "SELECT nonsense"},
        {"expression": None},
    ]
    figures = json.loads(run(rivers, [{"question": LENGTH} | gold for gold in golds], "--json").stdout)
    results = saved()
    assert [own["form"] for own in results] == [*["select"] * 4, "count", "ask", "no gold", "unanswerable"]
    assert [own["marks"].get("f1") for own in results] == [1, 1, 1, pytest.approx(2 / 3), 0, 0, None, None]
    assert [own["marks"].get("linking_f1") for own in results[2:6]] == [1, 1, 0, 1]
    assert [figures[name] for name in ("n", "no_gold", "f1", "success", "refused")] == [8, 1, 0.611, 1, 0]
    assert (results[2]["marks"]["rouge_l"], figures["by_form"]["count"]["n"]) == (1, 1)


def test_a_gold_query_reaches_no_server(rivers, run):
    with scripted_server(lambda _: Reply(status=404)) as server:
        golds = [
            f"ASK {{ SERVICE <{server.url}/> {{ ?a ?b ?c }} }}",
            f"SELECT ?a {{ ex:Rhine ex:length ?x service silent <{server.url}/> {{ ?a ?b ?c }} }}",
            f'SELECT ?service {{ ex:Rhine ex:length ?service FILTER (STR(?service) != "SERVICE <{server.url}/>") }}',
        ]
        assert run(rivers, [{"question": LENGTH, "sparql": gold} for gold in golds]).exit_code == 0
    *refused, harmless = saved()
    assert server.seen == []
    assert ["uses SERVICE" in own["gold_problem"] for own in refused] == [True, True]
    assert harmless["marks"]["f1"] == 1


def test_rdf_is_scored_without_the_cypher_extra(rivers, tmp_path):
    (file := tmp_path / "q.jsonl").write_text(json.dumps({"question": LENGTH, "sparql": SPARQL}))
    without = "import sys; sys.modules.update(lark=None, ladybug=None, neo4j=None); import cbsqa.__main__"
    command = [sys.executable, "-c", without, "eval", file, "--index", rivers, "--model", "greedy", "--json"]
    assert json.loads(subprocess.check_output(command))["f1"] == 1


def test_published_answers_give_way_to_the_query(rivers):
    question = GraphQuestion(question=LENGTH, sparql=SPARQL, answers=["1"], published=True)
    assert evaluate(Engine.open(rivers, model="greedy"), [question])[0].marks["f1"] == 1


def test_a_refusal_scores_only_as_the_best_reading(rivers, run, monkeypatch):
    monkeypatch.setattr(verdict, "ANSWER_FROM", 2)
    records = [{"question": LENGTH, "sparql": SPARQL}, {"question": LENGTH, "answers": []}]
    figures = json.loads(run(rivers, records, "--json").stdout)
    assert [figures[name] for name in ("coverage", "f1", "success", "linking_f1", "rouge_l", "bleu")] == [0] * 6
    assert [figures[f"best_{name}"] for name in ("f1", "success", "linking_f1")] == [0.5, 1, 1]


def test_a_failure_counts_as_zero(rivers, run, monkeypatch):
    def fail(*_):
        raise SourceError("Too slow")

    monkeypatch.setattr(GraphExecutor, "run", fail)
    result = run(rivers, [{"question": LENGTH, "sparql": SPARQL}], "--json")
    assert [json.loads(result.stdout)[name] for name in ("failed", "f1", "best_f1", "best_success")] == [1, 0, 0, 0]
    assert result.exit_code == 1 and "the first: Too slow" in result.stderr


def test_sets_languages_and_official_answers(rivers, run):
    record = {"question": LENGTH, "nl": "Wat is de lengte van de Rhine?", "sparql": SPARQL}
    records = [record | {"set": "a"}, record | {"set": "b"}]
    assert run(rivers, records).stdout.split()[:5] == ["all", "a", "b", "en", "nl"]
    Path("true.json").write_text('{"b:2-en": {"1233": 1, "x": 1, "y": 1}, "order_required": []}')
    figures = json.loads(run(rivers, records, *"--json --set b --language en --answers true.json".split()).stdout)
    assert (figures["n"], figures["f1"], figures["text2sparql"]) == (1, 0.5, 0.5)
    assert "the official answers lack a:1-en" in run(rivers, records, "--answers", "true.json").stderr


@pytest.mark.parametrize(
    ("gold", "options", "message"),
    [
        ({"cypher": CYPHER}, [], 'Question 1 of q: no "sparql"'),
        ({"expression": "(SELECT"}, [], "Question 1 of q: "),
        ({"sparql": SPARQL}, ["--set", "x"], "no set 'x'; the files have q"),
        ({"sparql": SPARQL}, ["--language", "tr"], "no questions in tr"),
        ({"sparql": SPARQL}, ["--sheet", "s.csv"], "this index holds a graph"),
        ({"sparql": SPARQL}, ["--answers", "q.jsonl"], "not a Text2SPARQL result set"),
    ],
)
def test_bad_input_gets_one_line(rivers, run, gold, options, message):
    result = run(rivers, [{"question": LENGTH} | gold], *options)
    assert result.exit_code and message in result.stderr


def check_pairs(index, run):
    golds = [
        {},
        {"kuzu": "rows", "rows": [[2005], [2005]], "row_count": 2},
        {"kuzu": "rows", "rows": [[2005]], "row_count": 3, "cypher": "MATCH (f:Film) RETURN f.year"},
        {"kuzu": "error"},
        {"cypher": "MATCH (f:Film) DETACH DELETE f"},
    ]
    run(index, [{"question": YEAR, "cypher": CYPHER} | gold for gold in golds])
    assert [[own["marks"].get(name) for name in ("success", "match", "match_set", "recall")] for own in saved()] == [
        [1, 1, 1, 1],
        [1, 0, 1, 1],
        [1, 0, 0, 0.5],
        [1, None, None, None],
        [1, None, None, None],
    ]
    assert saved()[0]["marks"]["linking_f1"] == 1 and "without DETACH" in saved()[4]["gold_problem"]


def test_cypher_pairs(films, run):
    check_pairs(films, run)


def test_cypher_pairs_on_a_bolt_server(bolt_server, run, tmp_path, monkeypatch):
    bolt_server.load(FILMS, "films")
    monkeypatch.setenv("CBSQA_BOLT_USER", bolt_server.user)
    monkeypatch.setenv("CBSQA_BOLT_PASSWORD", bolt_server.password)
    build_graph_index(tmp_path / "index", Origin("cypher", f"{bolt_server.url}/films"))
    check_pairs(tmp_path / "index", run)


@pytest.fixture(scope="module")
def rivers_endpoint():
    with _if_installed(Virtuoso) as server:
        server.load(RIVERS.encode())
        yield server.url


@pytest.mark.parametrize("held_whole", [True, False])
def test_an_endpoint(rivers_endpoint, run, tmp_path, monkeypatch, held_whole):
    monkeypatch.setattr(EndpointStore, "is_small", lambda _: held_whole)
    build_graph_index(tmp_path / "index", Origin("rdf", rivers_endpoint))
    figures = json.loads(run(tmp_path / "index", [{"question": LENGTH, "sparql": SPARQL}], "--json").stdout)
    assert (figures["f1"], figures["match"]) == (1, 1)
