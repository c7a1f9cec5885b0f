"""The Bolt store and the Neo4j dialect, through the real driver against a real server."""

import random
import socket
from contextlib import closing

import pytest
from graph_semantics import check_rows, random_graph
from property_graphs import CASES, FILMS, as_document, as_in_rdf, fitting_queries, loaded

from cbsqa.errors import InputError, SourceError, SourceUnavailableError
from cbsqa.execution.graphs.cypher import compile_cypher
from cbsqa.sexpr.graphs.parser import parse
from cbsqa.sources.graphs import bolt
from cbsqa.sources.graphs.bolt import BoltStore
from cbsqa.sources.graphs.store import MAX_ROWS, Record, Statement


@pytest.fixture(scope="module")
def server(bolt_server):
    bolt_server.load(FILMS, "films")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CBSQA_BOLT_USER", bolt_server.user)
        patch.setenv("CBSQA_BOLT_PASSWORD", bolt_server.password)
        yield bolt_server


@pytest.fixture(scope="module")
def films(server):
    with closing(BoltStore(server.url, database="films")) as store:
        yield store


@pytest.mark.parametrize(("expression", "rows"), CASES)
def test_rows(films, expression, rows):
    assert films.run(compile_cypher(parse(expression), films.schema)) == rows


@pytest.mark.parametrize("seed", range(3))
def test_random_expressions_keep_their_meaning(server, seed):
    chance = random.Random(seed)
    edges = random_graph(chance, rdf=False)
    server.load(as_document(edges), "pets")
    with closing(BoltStore(server.url, database="pets")) as store:
        for query in fitting_queries(chance, store.schema, 80):
            check_rows(query, edges, as_in_rdf(query, store.run(compile_cypher(query, store.schema))))


def test_the_facts_are_those_of_the_embedded_store(films, tmp_path):
    def named(store):
        facts = list(store.facts())
        names = {fact.subject: fact.object for fact in facts if fact.relation in ("name", "title")}
        return sorted(
            (names[a], relation, names.get(b, b) if kind == "node" else b, kind) for a, relation, b, kind, _ in facts
        )

    assert named(films) == named(loaded(FILMS, tmp_path))


def test_nodes_and_cut_rows(films):
    assert films.run(Statement("MATCH (p {name: $name}) RETURN p", {"name": "Cy"})) == [
        (Record("Person", {"name": "Cy"}),)
    ]
    assert len(films.run(Statement("UNWIND range(1, 20000) AS n RETURN n"))) == MAX_ROWS + 1


@pytest.mark.parametrize("text", ["MATCH (n) DETACH DELETE n", "RETURN 'a\\u0027'"])
def test_only_the_graph_is_read(films, text):
    with pytest.raises(InputError):
        films.run(Statement(text))


def test_a_bad_query_gets_one_line(films):
    with pytest.raises(SourceError, match=r"refused the query: [^\n]+$"):
        films.run(Statement("MATCH (n RETURN n"))


def test_a_graph_over_the_limit_is_refused(films, monkeypatch):
    monkeypatch.setattr(bolt, "MAX_ELEMENTS", 5)
    with pytest.raises(SourceError, match="more than 5 nodes"):
        films.facts()


def test_a_wrong_password_is_not_repeated(server, monkeypatch):
    monkeypatch.setenv("CBSQA_BOLT_PASSWORD", "not-the-password")
    with closing(BoltStore(server.url, database="films")) as store, pytest.raises(SourceError, match="login") as raised:
        store.run(Statement("RETURN 1"))
    assert "not-the-password" not in str(raised.value)


@pytest.mark.parametrize(
    "url", ["bolt://me:secret@127.0.0.1", "http://127.0.0.1", "127.0.0.1:7687", "bolt://127.0.0.1:x"]
)
def test_a_bad_address_is_not_repeated(url):
    with pytest.raises(InputError) as raised:
        BoltStore(url)
    assert "secret" not in str(raised.value)


def test_a_silent_server_is_given_up(monkeypatch):
    monkeypatch.setattr(bolt, "CONNECT_DEADLINE", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        store = BoltStore(f"bolt://127.0.0.1:{silent.getsockname()[1]}")
        with closing(store), pytest.raises(SourceUnavailableError, match="Cannot reach"):
            store.run(Statement("RETURN 1"))


def test_the_time_limit_holds_and_the_store_outlives_a_restart(server):
    names, count = [f"n{number}" for number in range(14)], Statement("MATCH (f:Film) RETURN count(f)")
    pattern, total = ", ".join(f"({name})" for name in names), " + ".join(f"{name}.year" for name in names)
    with closing(BoltStore(server.url, database="films", deadline=2)) as store:
        with pytest.raises(SourceError, match="time limit"):
            store.run(Statement(f"MATCH {pattern} WHERE {total} = 0 RETURN count(*)"))
        assert store.run(count) == [(3,)]
        server.stop()
        with pytest.raises(SourceUnavailableError, match="Cannot reach"):
            store.run(count)
        server.start()
        assert store.run(count) == [(3,)]
