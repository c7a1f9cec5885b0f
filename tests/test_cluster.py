"""Search on a real OpenSearch and the graph in a real Virtuoso. The Elasticsearch client goes through a proxy."""

import base64
import json
import shutil
import socket
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import msgspec
import numpy as np
import pyoxigraph as ox
import pytest
import requests
from click.testing import CliRunner
from scripted_server import Reply, scripted_server, small_cbs
from search_proxy import search_proxy

from cbsqa import Engine
from cbsqa.building import build_index
from cbsqa.cli.main import cli
from cbsqa.errors import InputError, SourceError, SourceUnavailableError
from cbsqa.kg_builder.graph import KnowledgeGraph, write_graph
from cbsqa.kg_builder.graph_store import GraphStore
from cbsqa.kg_builder.index_folder import IndexFolder, Origin
from cbsqa.kg_builder.remote_graph import RemoteGraph
from cbsqa.kg_builder.servers import SearchAddress, Servers, StoreAddress
from cbsqa.progress import silent
from cbsqa.retrieval.encoder import Encoder
from cbsqa.retrieval.retriever import bm25_scores, dense_scores
from cbsqa.sources.sparql_endpoint import SparqlEndpoint
from cbsqa.sources.tables import Dimension, Measure, Member, Table, TableInfo
from cbsqa.web.app import create_app

BIKES = "Hoeveel fietsen waren er in 2023?"
QUESTIONS = (
    "Wat kostte een koophuis in Amsterdam gemiddeld in 2023?",
    "Hoeveel inwoners had Rotterdam in 2020?",
    "Hoe hoog was de werkloosheid in 2022?",
    "What was the population of Breda in 2021?",
)
CLOSED = "http://127.0.0.1:9"
RESULTS = b'{"head": {"vars": ["x"]}, "results": {"bindings": [{"x": {"type": "literal", "value": "1"}}]}}'


def cbsqa(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


def assert_error(result, cause, status=1):
    assert result.exit_code == status and cause in result.stderr.splitlines()[-1], result.stderr


def eventually(condition):
    for _ in range(600):
        with suppress(SourceError):
            if condition():
                return
        time.sleep(0.1)
    pytest.fail("The condition never came true")


@contextmanager
def away(server):
    server.stop()
    try:
        yield
    finally:
        server.start()


@pytest.fixture(scope="module", autouse=True)
def settings():
    encoder = Encoder()  # Loading it takes longer than a small build.
    with pytest.MonkeyPatch.context() as patch:
        for module in ("building", "updating", "retrieval.opened_index"):
            patch.setattr(f"cbsqa.{module}.Encoder", lambda *_: encoder)
        patch.setattr("cbsqa.web.following.POLL_SECONDS", 0.05)
        patch.setenv("CBSQA_SPARQL_USER", "dba")
        patch.setenv("CBSQA_SPARQL_PASSWORD", "dba")
        yield


@pytest.fixture
def cbs():
    with scripted_server(small_cbs) as server:
        yield server


class Cluster:
    """The two servers, under a name that no other test uses."""

    def __init__(self, search, store):
        self.search, self.store, self.name = search, store, f"t{uuid.uuid4().hex[:8]}"
        self.address = StoreAddress(store.url, store.update_url, store.graph_store_url)
        self.servers = Servers(SearchAddress("opensearch", search.url), self.address, self.name)
        self.search_options = ("--opensearch", search.url, "--name", self.name)

    def indexes(self):
        """Each with its aliases."""
        found = requests.get(f"{self.search.url}/{self.name}-*/_alias", timeout=30).json()
        return {index: list(own["aliases"]) for index, own in found.items()}

    def graphs(self):
        query = f'SELECT DISTINCT ?g {{ GRAPH ?g {{ ?s a ?kind }} FILTER CONTAINS(STR(?g), ":{self.name}-") }}'
        return {row[0].value.rpartition(":")[2] for row in SparqlEndpoint(self.store.url, deadline=60).query(query)}


@pytest.fixture
def cluster(opensearch, virtuoso):
    return Cluster(opensearch, virtuoso)


@pytest.fixture
def proxy(cluster):
    with search_proxy(cluster.search.url) as server:
        yield server


def test_the_servers_answer_as_the_embedded_default(cluster, demo, tmp_path):
    build_index(tmp_path, Origin("demo"), servers=cluster.servers)
    shutil.rmtree(next(tmp_path.glob("*/graph")))
    manifest = IndexFolder(tmp_path).path / "cbsqa-index.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"sizes": {}, "stamps": {}}))
    engine = Engine.open(tmp_path, model="greedy")
    assert not engine.index.manifest.deployed.server_vectors
    for question in QUESTIONS:
        own, embedded = engine.ask(question), demo.ask(question)
        assert (own.status, own.expression, own.value) == (embedded.status, embedded.expression, embedded.value)
        scores, expected = (bm25_scores(each.index.match(question)) for each in (engine, demo))
        # The server's idf differs a little, which shows most among so few tables.
        assert scores.argmax() == expected.argmax() and 0.5 < scores.max() / expected.max() < 1.1


def test_the_server_analyses_dutch_and_english(cluster, cbs, tmp_path):
    build_index(tmp_path, Origin("cbs", cbs.url), servers=Servers(cluster.servers.search, name=cluster.name))

    def tokens(field, text):
        reply = requests.post(f"{cluster.search.url}/{cluster.name}/_analyze", json={"field": field, "text": text})
        return [own["token"] for own in reply.json()["tokens"]]

    assert tokens("words.nl", "zonder fietsen") == ["zonder", "fiets"]
    assert tokens("words.en", "no dwellings") == ["no", "dwell"]


@pytest.mark.parametrize("kind, field", [("elasticsearch", "dense_vector"), ("opensearch", "knn_vector")])
def test_each_client_searches_words_and_vectors(kind, field, cluster, proxy, demo, tmp_path, monkeypatch):
    monkeypatch.setenv("CBSQA_SEARCH_USER", "reader")
    monkeypatch.setenv("CBSQA_SEARCH_PASSWORD", "s3cret")
    servers = Servers(SearchAddress(kind, proxy.url), name=cluster.name)
    keys = [build_index(tmp_path, Origin("demo"), servers=servers).deployed.key for _ in range(3)]
    assert cluster.indexes() == {keys[1]: [], keys[2]: [cluster.name]}
    engine, proxy.vector_queries = Engine.open(tmp_path, model="greedy"), 0
    for question in QUESTIONS:
        assert engine.ask(question).expression == demo.ask(question).expression
        own, embedded = (dense_scores(each.index.match(question)) for each in (engine, demo))
        assert np.allclose(own, embedded, atol=0.01)
    assert proxy.vector_field["type"] == field and proxy.vector_queries == 2 * len(QUESTIONS)
    assert proxy.headers_seen["User-Agent"].startswith(f"{kind}-py")
    assert proxy.headers_seen["Authorization"] == f"Basic {base64.b64encode(b'reader:s3cret').decode()}"
    assert "s3cret" not in (tmp_path / "cbsqa-index.json").read_text()


@pytest.mark.parametrize("kind", ["elasticsearch", "opensearch"])
def test_a_bad_search_reply_is_an_error_and_passes(kind, cluster, proxy, cbs, tmp_path):
    build_index(
        tmp_path, Origin("cbs", cbs.url, "T1"), servers=Servers(SearchAddress(kind, proxy.url), name=cluster.name)
    )
    engine = Engine.open(tmp_path, model="greedy")
    faults = {
        (503, b"{}"): "is unavailable",
        (429, b"{}"): "is unavailable",
        (401, b"{}"): "denies access",
        (404, b"{}"): "does not hold this version",
        (200, b"<html>Log in</html>"): "JSON",
        (200, b'{"timed_out": fal'): "JSON",
        (200, b'{"timed_out": true, "_shards": {"failed": 0}}'): "incomplete",
        (200, b'{"timed_out": false, "_shards": {"failed": 1}}'): "incomplete",
    }
    for proxy.fault, cause in faults.items():
        with pytest.raises(SourceError, match=f"The search server .*{cause}"):
            engine.ask(BIKES)
    proxy.fault = None
    assert engine.ask(BIKES).value == 7


@pytest.mark.parametrize("protocol", ["update", "graph store"])
def test_a_table_comes_back_from_the_store_unchanged(protocol, cluster, tmp_path):
    odd = ('a "b" \\u0022 \\', "x\ny\tz", "€ é 😀 > b", "} } ; DROP ALL #", "'''", "?order } ORDER BY %s")
    members = [Member(f"c {n}>", text, text, (text, "b"), "Voorlopig") for n, text in enumerate(odd)]
    members += [
        Member(f"W{n}", f"Wijk {n}") for n in range(cluster.store.row_limit + 50 if protocol != "update" else 0)
    ]
    measures = tuple(Measure(f"M{n}", text, "", (), text) for n, text in enumerate(odd))
    dimensions = (Dimension("D", "D", "other", tuple(members)), Dimension("Leeg", "Leeg", "other", ()))
    write_graph(tmp_path, [Table(TableInfo("T/1", odd[0], "nl", "", False, odd[1]), measures, dimensions)], [])
    address = StoreAddress(cluster.store.url, cluster.store.update_url) if protocol == "update" else cluster.address
    local = ox.Store.read_only(str(tmp_path))
    GraphStore(address, cluster.name).load(cluster.name, (quad.triple for quad in local), len(local), silent)
    remote = RemoteGraph(address, cluster.name, ["T/1"], tmp_path, None).table("t/1")
    assert len(remote.dimensions[0].members) == len(members)
    assert msgspec.json.encode(remote) == msgspec.json.encode(KnowledgeGraph(tmp_path).table("T/1"))


def test_builds_drop_only_their_own_old_versions(cluster, cbs, tmp_path):
    foreign = f"{cluster.name}-foreign"
    requests.put(f"{cluster.search.url}/{foreign}", timeout=30).raise_for_status()
    cluster.store.load(b"<urn:a> a <urn:b> .", f"urn:cbsqa:graph:{foreign}")

    def build(path=tmp_path / "own", servers=cluster.servers):
        return build_index(path, Origin("cbs", cbs.url, "T1"), servers=servers).deployed.key

    first, reader = build(), Engine.open(tmp_path / "own", model="greedy")
    keys = [build() for _ in range(3)]
    assert cluster.indexes() == {foreign: [], first: [], keys[1]: [], keys[2]: [cluster.name]}
    assert cluster.graphs() == {foreign, first, *keys[1:]}
    assert reader.ask(BIKES).value == 7

    copy = shutil.copytree(tmp_path / "own", tmp_path / "copy")
    with pytest.raises(InputError, match="which this folder did not build"):
        build(copy)
    only_store = Servers(store=cluster.address, name=cluster.name)
    others = [build(copy, only_store) for _ in range(3)]
    assert cluster.graphs() == {foreign, first, *keys[1:], *others[1:]}


def test_a_failed_build_leaves_the_previous_version(cluster, cbs, tmp_path, monkeypatch):
    def build():
        return build_index(tmp_path, Origin("cbs", cbs.url, "T1"), servers=cluster.servers).deployed.key

    first = build()
    for failure, left_behind in ((SourceUnavailableError("gone"), 0), (KeyboardInterrupt(), 1)):

        def fail(*_, failure=failure):
            raise failure

        with monkeypatch.context() as patch, pytest.raises(type(failure)):
            patch.setattr("cbsqa.deploying.offer_replica", fail)
            build()
        assert cluster.indexes()[first] == [cluster.name] and len(cluster.graphs()) == 1 + left_behind
        assert Engine.open(tmp_path, model="greedy").ask(BIKES).value == 7
    second = build()
    assert cluster.graphs() == set(cluster.indexes()) == {first, second}


def test_a_replica_follows_builds_without_a_failed_request(cluster, cbs, tmp_path):
    builder, worker = tmp_path / "builder", tmp_path / "worker"
    build = ("build", "cbs", "--base-url", cbs.url, "--index", builder, *cluster.search_options, "--sparql")
    build += (cluster.store.url, "--sparql-update", cluster.store.update_url)
    assert cbsqa(*build, "--graph-store", cluster.store.graph_store_url, "--tables", "T1").exit_code == 0
    assert "Indexed 1 table" in cbsqa("build", "replica", "--index", worker, *cluster.search_options).stderr
    assert not list(worker.glob("*/graph"))
    app, done = create_app(Engine.open(worker, model="greedy")), threading.Event()

    def keep_asking():
        replies = []
        while not done.wait(0.02):
            replies.append(app.test_client().get("/api/v1/ask", query_string={"q": BIKES}).status_code)
        return replies

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(keep_asking) for _ in range(2)]
        try:
            for table in ("T2", "T3"):
                build_index(builder, Origin("cbs", cbs.url, table), servers=cluster.servers)
                eventually(lambda table=table: app.test_client().get(f"/api/v1/tables/{table}").status_code == 200)
        finally:
            done.set()
    assert {status for reader in readers for status in reader.result()} == {200}
    assert len(cluster.graphs()) == len(cluster.indexes()) == 2

    query = "SELECT ?id { ?table a qb:DataSet ; dct:identifier ?id }"
    assert cbsqa("graph", "--index", worker, query).stdout.split() == ["?id", '"T3"']
    assert "table:T3" in cbsqa("graph", "--index", builder, "CONSTRUCT WHERE { ?table a qb:DataSet }").stdout
    assert_error(cbsqa("graph", "--index", worker, "DROP ALL"), "updates are not allowed")
    assert_error(cbsqa("graph", "--index", worker), "A replica runs only SELECT and ASK")
    assert '"T3"' in cbsqa("graph", "--index", builder).stdout


def test_an_update_switches_the_alias_and_a_replica_fetches_it(cluster, cbs, tmp_path):
    builder, worker = tmp_path / "builder", tmp_path / "worker"
    first = build_index(builder, Origin("cbs", cbs.url), servers=cluster.servers).deployed.key
    assert cbsqa("build", "replica", "--index", worker, *cluster.search_options).exit_code == 0
    assert all("Nothing changed" in cbsqa("update", "--index", path).stderr for path in (builder, worker))
    assert cluster.indexes() == {first: [cluster.name]}

    cbs.script = lambda path: small_cbs(path, tables=["T2"], modified="2025-06-01T00:00:00")
    assert all(cbsqa("update", "--index", path).exit_code == 0 for path in (builder, worker))
    second = json.loads(cbsqa("status", "--json", "--index", worker).stdout)["deployment"]["key"]
    assert cluster.indexes() == {first: [], second: [cluster.name]} and cluster.graphs() == {first, second}
    assert Engine.open(worker, model="greedy").ask(BIKES).justification.tables[0].modified.startswith("2025-06-01")
    assert second in cbsqa("status", "--index", builder).stdout


@pytest.mark.parametrize("role", ["search", "graph"])
def test_a_server_that_goes_away_is_named_and_service_resumes(role, cluster, cbs, tmp_path):
    build_index(tmp_path, Origin("cbs", cbs.url, "T1,T2"), servers=cluster.servers)
    client = create_app(Engine.open(tmp_path, model="greedy")).test_client()
    assert client.get("/api/v1/tables/T2").status_code == 200

    def ask():
        return client.get("/api/v1/ask", query_string={"q": BIKES})

    if role == "search":
        assert ask().status_code == 200  # Leaves a connection open, which the restart breaks.
    with away(cluster.search if role == "search" else cluster.store):
        error = ask().json["error"]
        assert error["status"] == 503 and error["message"].startswith(f"The {role} server is unreachable")
        assert "127.0.0.1" not in error["message"]
        assert_error(cbsqa("ask", "--model", "greedy", "--index", tmp_path, BIKES), f"{role} server is unreachable")
        with pytest.raises(SourceUnavailableError, match=r"127\.0\.0\.1.* is unreachable"):
            build_index(tmp_path, Origin("cbs", cbs.url), servers=cluster.servers)
    eventually(lambda: ask().status_code == 200)
    assert ask().json["cells" if ask().json["status"] == "answer" else "alternatives"]


def test_a_version_that_the_store_lost_is_an_error(cluster, cbs, tmp_path):
    key = build_index(tmp_path, Origin("cbs", cbs.url, "T1"), servers=cluster.servers).deployed.key
    GraphStore(cluster.address, cluster.name).drop([key])
    assert_error(cbsqa("run", "--index", tmp_path, "(VALUE T1 (MSR (M1)))"), "does not hold this version")


@pytest.mark.parametrize("kind", ["elasticsearch", "opensearch"])
def test_a_silent_or_absent_search_server_is_named(kind, tmp_path, monkeypatch):
    monkeypatch.setenv("CBSQA_SERVER_DEADLINE", "0.3")
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"http://127.0.0.1:{mute.getsockname()[1]}"
        assert_error(cbsqa("build", "replica", "--index", tmp_path, f"--{kind}", url), "did not answer within 0.3 s")
    assert_error(cbsqa("build", "replica", "--index", tmp_path, f"--{kind}", CLOSED), "is unreachable")


def test_a_wrong_setting_is_named(cluster, cbs, tmp_path, monkeypatch):
    build = ("build", "cbs", "--base-url", cbs.url, "--tables", "T1", "--index", tmp_path)
    replica = ("build", "replica", "--index", tmp_path / "replica", *cluster.search_options)
    assert_error(cbsqa(*build, "--elasticsearch", cluster.search.url), "build with --opensearch")
    assert_error(cbsqa(*build, "--sparql", cluster.store.url), "No permission")
    assert_error(cbsqa(*replica), f"has no index named {cluster.name}")
    assert cbsqa(*build, *cluster.search_options).exit_code == 0
    assert_error(cbsqa(*replica), "built without --sparql")
    monkeypatch.setenv("CBSQA_SPARQL_PASSWORD", "wrong")
    assert_error(cbsqa(*build, "--sparql", cluster.store.update_url), "refused the user and password")


@pytest.mark.parametrize(
    "options, cause, status",
    [
        (("--opensearch", "127.0.0.1:9"), "must have the form", 1),
        (("--opensearch", "http://me:s3cret@127.0.0.1:9"), "CBSQA_SEARCH_PASSWORD", 1),
        (("--sparql", CLOSED, "--graph-store", "http://me:s3cret@127.0.0.1:9"), "CBSQA_SPARQL_PASSWORD", 1),
        (("--opensearch", CLOSED, "--name", "a,*"), "A name has", 1),
        (("--opensearch", CLOSED, "--elasticsearch", CLOSED), "not both", 2),
        (("--graph-store", CLOSED), "need --sparql", 2),
        (("--name", "own"), "--name needs", 2),
        (("--sparql", CLOSED), "is unreachable", 1),
        (("--elasticsearch", CLOSED), 'pip install ".[elasticsearch]"', 1),
    ],
)
def test_bad_options_get_one_line(options, cause, status, cbs, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "elasticsearch", None)
    result = cbsqa("build", "cbs", "--base-url", cbs.url, "--index", tmp_path, *options)
    assert_error(result, cause, status)
    assert "s3cret" not in result.stderr and not IndexFolder(tmp_path).exists()


def test_a_result_that_virtuoso_cuts_off_is_an_error(cluster):
    store, graph = cluster.store, f"urn:test:{cluster.name}"
    store.load("".join(f'[] <urn:test:p> "{n}" .\n' for n in range(store.row_limit + 1)).encode(), graph)
    endpoint = SparqlEndpoint(store.url, deadline=60)
    assert [type(row["s"]) for row in endpoint.query("SELECT ?s { ?s ?p ?o } LIMIT 2", graph)] == [ox.BlankNode] * 2
    with pytest.raises(SourceError, match=f"limit of {store.row_limit} rows"):
        endpoint.query("SELECT ?o { ?s ?p ?o }", graph)
    slow = "SELECT (COUNT(*) AS ?n) { ?s ?p ?a . ?t ?p ?b FILTER (STRLEN(CONCAT(?a, ?b)) > 3) }"
    with pytest.raises(SourceUnavailableError, match="only part of the result"):
        SparqlEndpoint(f"{store.url}?timeout=1000", deadline=60).query(slow, graph)


def trickle(start):
    def pieces():
        yield start
        while True:
            yield b"a"
            time.sleep(0.05)

    return pieces


@pytest.mark.parametrize(
    "reply, cause",
    [
        (Reply(RESULTS[:-3]), "a broken reply"),
        (Reply(b"<html>", headers=[("Content-Type", "text/html")]), "HTML instead"),
        (Reply(status=503), "is unavailable"),
        (Reply(status=401), "refused the user and password"),
        (Reply(status=302, headers=[("Location", f"{CLOSED}/login?key=s3cret")]), f"redirects to {CLOSED}/login;"),
        (Reply(trickle(b"")), "did not answer within"),
        (Reply(trickle(b"HTTP/1.1 200 OK\r\nX-Slow: "), None), "did not answer within"),
        (Reply(RESULTS + b" " * 1000), "more than 999 bytes"),
    ],
)
def test_a_bad_sparql_reply_is_named_without_the_secrets(reply, cause, monkeypatch):
    monkeypatch.setattr("cbsqa.sources.replies.MAX_REPLY_BYTES", 999)
    with scripted_server(lambda _: reply) as server, pytest.raises(SourceError, match=cause) as raised:
        url = server.url.replace("//", "//me:s3cret@") + "/sparql?key=s3cret"
        SparqlEndpoint(url, deadline=1 if "within" in cause else 30).query("SELECT * {}")
    assert "s3cret" not in str(raised.value)
