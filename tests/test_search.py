"""`cbsqa search`, and conditional spread activation over entities and tables."""

import json

import pytest
from click.testing import CliRunner
from property_graphs import FILMS
from small_graphs import RIVERS, built

from cbsqa import Engine
from cbsqa.cli.searching import search
from cbsqa.retrieval.graphs import entity_search
from cbsqa.retrieval.graphs.entity_search import EntitySearch
from cbsqa.retrieval.table_activation import cacao_scores


def run(*arguments):
    return CliRunner().invoke(search, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def rivers(tmp_path_factory):
    return built(tmp_path_factory.mktemp("rivers"), RIVERS)


@pytest.fixture(scope="module")
def scores(rivers):
    entities = EntitySearch(Engine.open(rivers).graph.index.whole)
    return lambda query, **options: {hit.label: hit.score for hit in entities.search(query, **options)}


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("Basel", {"Basel"}),
        ("basel paper mill", {"Basel Paper Mill"}),
        ("cities on the Rhine", {"Basel", "Cologne"}),
        ("ship Rhine", {"Barge"}),
        ("culture unlimited", {"Basel"}),
        ("Colgne", {"Cologne"}),
        ("Namur", {"Namur"}),
        ("Eden Namur", {"Eden, Namur"}),
    ],
)
def test_labels_types_neighbours_and_values_activate(scores, query, best):
    assert set(list(scores(query))[: len(best)]) == best


def test_a_word_is_spent_once(scores):
    found = scores("Basel")
    assert scores("Basel Basel") == found
    assert found["Basel"] > max(found["Rhine"], found["Basel Paper Mill"])
    # Its own label has "Rhine" and a neighbour has "Basel".
    assert scores("Basel Rhine")["Rhine"] == pytest.approx(scores("Rhine")["Rhine"] + found["Rhine"], abs=1e-3)


@pytest.mark.parametrize("bound", ["MOST_PER_SOURCE", "MOST_SPREAD"])
def test_a_hub_spreads_to_a_bounded_number(scores, monkeypatch, bound):
    assert set(scores("Rhine")) == {"Rhine", "Basel", "Cologne", "Barge"}
    monkeypatch.setattr(entity_search, bound, 1)
    assert "Rhine" in (found := scores("Rhine")) and len(found) <= 2


def test_the_best_survive_a_cut_of_the_candidates(scores, monkeypatch):
    monkeypatch.setattr(entity_search, "CANDIDATES", 2)
    assert set(scores("cities on the Rhine", limit=2)) == {"Basel", "Cologne"}


def test_the_command_lists_entities(rivers):
    assert run("ship", "Rhine", "--limit", 1, "--index", rivers).stdout == "http://example.org/Barge\tBarge\tship\n"
    nothing = run("zzzz", "--index", rivers)
    assert (nothing.exit_code, nothing.stdout, nothing.stderr) == (0, "", "Nothing was found.\n")
    assert run("?", "--json", "--index", rivers).stdout == "[]\n"
    assert "a graph is searched by cacao" in run("Rhine", "--retriever", "bm25", "--index", rivers).stderr


def test_a_node_of_a_property_graph_has_no_identifier(tmp_path):
    index = built(tmp_path, FILMS)
    first = json.loads(run("person", "Fog", "--json", "--index", index).stdout)[0]
    assert (first["id"], first["label"], first["types"]) == (None, "Cy", ["person"])
    assert run("Fog", "--limit", 1, "--index", index).stdout == "Fog\tfilm\n"


@pytest.mark.parametrize("retriever", [[], ["--retriever", "cacao"]])
def test_the_command_lists_tables(demo, retriever):
    found = json.loads(run("verkoopprijs", "koopwoningen", "--demo", "--json", "--limit", 2, *retriever).stdout)
    assert (len(found), found[0]["id"]) == (2, "DEMO1")


def test_only_tables_with_the_words_are_activated(demo):
    matches = demo.index.match("verkoopprijs koopwoningen")
    row = matches.index.table_rows["DEMO1"]
    assert cacao_scores(matches)[row] == 1 and cacao_scores(matches, exclude=[row])[row] == 0
    assert not cacao_scores(demo.index.match("wat is het?")).any()


@pytest.mark.parametrize(
    ("question", "table"),
    [("levensverwachting van vrouwen", "37360ned"), ("hernieuwbare elektriciteit uit wind", "82610NED")],
)
def test_cacao_finds_a_real_table(exact_index, question, table):
    engine = Engine.open(exact_index, model="greedy", retriever="cacao")
    assert table in [info.id for info in engine.search_tables(question, 2)]
