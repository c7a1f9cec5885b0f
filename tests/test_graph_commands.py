"""Building, asking, updating and inspecting each kind of graph index through the command line."""

import json
import os
import threading

import pytest
from click.testing import CliRunner
from property_graphs import FILMS
from rdf_graphs import PROLOGUE, ex
from scripted_server import scripted_server
from servers import Virtuoso, free_port, running

from cbsqa import Engine
from cbsqa.cli.main import cli
from cbsqa.errors import SourceUnavailableError
from cbsqa.kg_builder.index_folder import IndexFolder
from cbsqa.sources.graphs import endpoint
from cbsqa.sources.graphs.store import Statement
from cbsqa.web.live_engine import LiveEngine

COUNTRIES = f"""{PROLOGUE}
ex:Country a rdfs:Class; rdfs:label "country"@en . ex:capital a rdf:Property; rdfs:label "capital"@en .
ex:France a ex:Country; rdfs:label "France"@en; ex:capital ex:Paris; ex:population 68000000 .
ex:Spain a ex:Country; rdfs:label "Spain"@en; ex:capital ex:Madrid; ex:population 48000000 .
ex:Paris a ex:City; rdfs:label "Paris"@en . ex:Madrid a ex:City; rdfs:label "Madrid"@en .
"""
CAPITAL, DIRECTOR = "What is the capital of France?", "Who directed Echo?"
FILM_COUNT = "(SELECT (TYPE Film) (COUNT (SHOW)))"


def cbsqa(index, *arguments):
    return CliRunner().invoke(cli, list(map(str, [*arguments, "--index", index])), catch_exceptions=False)


def output(index, *arguments):
    result = cbsqa(index, *arguments)
    assert result.exit_code == 0, result.stderr
    return result.stdout or result.stderr


def failure(index, *arguments):
    result = cbsqa(index, *arguments)
    assert result.exit_code == 1, result.output
    return result.stderr.splitlines()[-1]


def ask(index, question):
    return json.loads(output(index, "ask", "--model", "greedy", "--json", question))


@pytest.fixture(scope="module")
def server(request):
    """A Virtuoso of its own, since a graph index takes in every graph of its server."""
    if not Virtuoso.installed:
        request.getfixturevalue("virtuoso")  # Skips or fails, as the run is set up.
    with running(Virtuoso) as own:
        own.load(COUNTRIES.encode())
        yield own


@pytest.mark.parametrize(("size_limit", "holds"), [(1000, "4 entities"), (5, "schema facts")], ids=["small", "large"])
def test_an_endpoint_is_indexed_and_asked_and_may_go_away(server, tmp_path, monkeypatch, size_limit, holds):
    monkeypatch.setattr(endpoint, "SMALL", size_limit)
    assert holds in output(tmp_path, "build", "rdf", "--endpoint", server.url)
    assert ask(tmp_path, CAPITAL)["values"] == [ex("Paris").iri]
    assert ask(tmp_path, "Who painted Zorblax?")["status"] == "no_answer"
    assert server.url in failure(tmp_path, "graph")
    engine = Engine.open(tmp_path, model="greedy")
    server.stop()
    try:
        assert "unreachable" in failure(tmp_path, "ask", "--model", "greedy", CAPITAL)
        assert "unreachable" in failure(tmp_path, "update")
        assert all(part in output(tmp_path, "status") for part in (holds, server.url))
        with pytest.raises(SourceUnavailableError):
            engine.ask(CAPITAL)
    finally:
        server.start()
    assert engine.ask(CAPITAL).values == [ex("Paris").iri]
    assert holds in output(tmp_path, "update")


def test_an_endpoint_gets_its_login_from_the_environment(server, tmp_path, monkeypatch):
    build = ["build", "rdf", "--endpoint", server.update_url]
    assert "asks for a user and password" in failure(tmp_path, *build)
    monkeypatch.setenv("CBSQA_SPARQL_USER", server.user)
    monkeypatch.setenv("CBSQA_SPARQL_PASSWORD", server.password)
    output(tmp_path, *build)
    assert ask(tmp_path, CAPITAL)["values"] == [ex("Paris").iri]


@pytest.mark.parametrize(
    ("kind", "url", "cause"),
    [
        ("rdf", "http://me:s3cret@127.0.0.1:9", "CBSQA_SPARQL_PASSWORD"),
        ("rdf", "http://[", "must have the form"),
        ("cypher", "bolt://me:s3cret@127.0.0.1:9", "CBSQA_BOLT_PASSWORD"),
        ("cypher", "bolt://[", "looks like"),
        ("cypher", f"bolt://127.0.0.1:{free_port()}", "Cannot reach"),
    ],
    ids=["rdf login", "rdf form", "bolt login", "bolt form", "bolt closed"],
)
def test_an_unusable_address_gets_one_line(tmp_path, kind, url, cause):
    line = failure(tmp_path, "build", kind, "--endpoint" if kind == "rdf" else "--url", url)
    assert cause in line and "s3cret" not in line


def test_invalid_iris_in_a_reply_are_escaped():
    terms = [{"type": "uri", "value": iri} for iri in ("http://example.org/a b", "word", "http://example.org/c")]
    terms.append({"type": "literal", "value": "7", "datatype": "http://example.org/{unit}"})
    reply = {"head": {"vars": ["type"]}, "results": {"bindings": [{"type": term} for term in terms]}}
    with scripted_server(lambda _: reply) as own:
        rows = endpoint.EndpointStore(own.url).run(Statement("SELECT ?type { ?s a ?type }"))
    assert [getattr(cell, "iri", cell) for (cell,) in rows] == [
        ex("a%20b").iri,
        "urn:cbsqa:invalid:word",
        ex("c").iri,
        7,
    ]


def test_a_bolt_server_is_indexed_and_asked(bolt_server, tmp_path, monkeypatch):
    bolt_server.load(FILMS, "films")
    monkeypatch.setenv("CBSQA_BOLT_USER", bolt_server.user)
    monkeypatch.setenv("CBSQA_BOLT_PASSWORD", bolt_server.password)
    assert "6 entities" in output(tmp_path, "build", "cypher", "--url", f"{bolt_server.url}/films")
    assert "Ada" in ask(tmp_path, DIRECTOR)["text"]
    assert json.loads(output(tmp_path, "run", "--json", FILM_COUNT))["value"] == 3
    assert "6 entities" in output(tmp_path, "update")
    monkeypatch.setenv("CBSQA_BOLT_PASSWORD", "another")
    assert "refused the login" in failure(tmp_path, "run", FILM_COUNT)


def test_a_switch_ends_the_old_bolt_driver_after_its_last_user(bolt_server, tmp_path, monkeypatch):
    bolt_server.load(FILMS, "films")
    monkeypatch.setenv("CBSQA_BOLT_USER", bolt_server.user)
    monkeypatch.setenv("CBSQA_BOLT_PASSWORD", bolt_server.password)
    output(tmp_path, "build", "cypher", "--url", f"{bolt_server.url}/films")
    live, earlier = LiveEngine(Engine.open(tmp_path, model="greedy")), set(threading.enumerate())
    old = live.current()
    assert old.run(FILM_COUNT).value == 3
    [driver] = [own for own in set(threading.enumerate()) - earlier if own.name == "cbsqa-bolt"]
    output(tmp_path, "update")
    assert live.current() is not old
    assert old.run(FILM_COUNT).value == 3
    del old
    driver.join(10)
    assert not driver.is_alive()
    assert live.current().run(FILM_COUNT).value == 3


@pytest.mark.parametrize(("kind", "name"), [("rdf", "a.ttl"), ("cypher", "a.json"), ("files", "a.zip")])
def test_a_failed_first_build_leaves_no_folder(tmp_path, kind, name):
    (file := tmp_path / name).write_text("nonsense")
    failure(tmp_path / "index", "build", kind, file)
    assert list(tmp_path.iterdir()) == [file]


def test_an_index_of_rdf_files_is_exported_queried_and_updated(tmp_path):
    (file := tmp_path / "countries.ttl").write_text(COUNTRIES)
    output(index := tmp_path / "index", "build", "rdf", file)
    file.write_text(output(index, "graph") + 'ex:Rome a ex:City; rdfs:label "Rome"@en .')
    assert "5 entities" in output(index, "update")
    assert output(index, "graph", "SELECT (COUNT(*) AS ?n) { ?s a ex:City }").split() == ["?n", "3"]
    assert "updates are not allowed" in failure(index, "graph", "DROP ALL")
    file.unlink()
    assert "There is no file" in failure(index, "update")
    assert ask(index, CAPITAL)["values"] == [ex("Paris").iri]


@pytest.mark.parametrize(
    ("kind", "name", "content", "question"),
    [("rdf", "a.ttl", COUNTRIES, CAPITAL), ("cypher", "a.json", json.dumps(FILMS), DIRECTOR)],
    ids=["rdf", "cypher"],
)
def test_damage_is_named_and_a_build_mends_it(tmp_path, kind, name, content, question):
    (file := tmp_path / name).write_text(content)
    output(index := tmp_path / "index", "build", kind, file)
    if kind == "cypher":
        assert "property graph" in failure(index, "graph")
    version, asking = index / IndexFolder(index).manifest().version, ["ask", "--model", "greedy", question]
    for part in ("store", "facts", "labels", "finder"):
        for path in (version / part).iterdir():
            status = path.stat()
            path.write_bytes(b"\1" * status.st_size)
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))  # So that no checksum is read.
        assert "is damaged" in failure(index, *asking)
    path.unlink()
    for command in (asking, ["status"], ["update"], ["graph"]):
        assert "is damaged" in failure(index, *command)
    output(index, "build", kind, file)
    assert ask(index, question)["status"] == "answer"
