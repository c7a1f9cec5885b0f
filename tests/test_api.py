"""The JSON API, its guards, and feedback."""

import json
import re
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
from click.testing import CliRunner
from web_support import BREDA, CBSQA, QUESTION, OddSource, build_odd_index, engine_on, serving

from cbsqa.cli.main import cli
from cbsqa.errors import IndexUnusableError, InputError, SourceError, SourceUnavailableError
from cbsqa.web.app import create_app
from cbsqa.web.endpoints import ENDPOINTS
from cbsqa.web.feedback import FeedbackFile
from cbsqa.web.options import MAX_REQUEST_BYTES, ServerOptions

FRIEND = "http://127.0.0.1:1"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return build_odd_index(tmp_path_factory.mktemp("api"))


@pytest.fixture(scope="module")
def engine(index):
    return engine_on(index)


@pytest.fixture
def client(engine, index):
    FeedbackFile(index).path.unlink(missing_ok=True)
    return client_of(engine, allowed_origins=(FRIEND + "/",))


def client_of(engine, **options):
    return create_app(engine, ServerOptions(**options)).test_client()


def test_ask_and_run_give_the_librarys_answer(client, engine):
    asked, ran = engine.ask(QUESTION).to_dict(), engine.run(BREDA, language="en").to_dict()
    assert asked["expression"] == BREDA
    assert client.get("/api/v1/ask", query_string={"q": QUESTION}).json == asked
    assert client.post("/api/v1/ask", json={"question": QUESTION}).json == asked
    assert client.get("/api/v1/run", query_string={"expression": BREDA, "language": "en"}).json == ran
    assert client.post("/api/v1/run", json={"expression": BREDA, "language": "en"}).json == ran


def test_context_makes_a_follow_up(client):
    reply = client.get("/api/v1/ask", query_string={"q": "en in 2019?", "context": BREDA})
    assert reply.json["expression"] == BREDA.replace("2020", "2019")


def test_from_a_subject_to_a_cell(client):
    (table,) = client.get("/api/v1/tables?q=verkoopprijs&limit=1").json["tables"]
    described = client.get(f"/api/v1/tables/{table['id']}").json
    regions = described["dimensions"][0]
    assert (regions["kind"], regions["size"], regions["default"]) == ("region", 12, "NL01")
    found = client.get(f"/api/v1/tables/{table['id']}/dimensions/{regions['code']}/members?q=den haag").json
    assert found["members"] == [{"code": "GM0518", "title": "'s-Gravenhage (gemeente)", "level": "municipality"}]
    expression = f"(VALUE {table['id']} (MSR ({described['measures'][0]['code']})) (DIM RegioS (GM0518)))"
    assert client.post("/api/v1/run", json={"expression": expression}).json["status"] == "answer"


def test_members_come_in_pages(client):
    found = client.get("/api/v1/tables/ODD/dimensions/Kooi/members?limit=2&offset=1").json
    assert (found["total"], [member["code"] for member in found["members"]]) == (201, ["K0", "K1"])


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/ask", None, 400, "`q`"),
        ("/ask?q=%20", None, 400, "empty"),
        ("/ask?q=" + "a" * 601, None, 400, "600"),
        ("/ask?q=a&context=(VALUE", None, 400, "never closed"),
        ("/ask", b"", 400, "JSON"),
        ("/ask", b'{"question": 7}', 400, "question"),
        ("/ask", b'{"question": "\xff"}', 400, "UTF-8"),
        ("/ask", b'{"question": "\\ud800"}', 400, "JSON"),
        pytest.param("/ask", b'{"x": ' + b"[" * 100_000, 400, "JSON", id="deep"),
        pytest.param("/ask", b" " * (MAX_REQUEST_BYTES + 1), 413, str(MAX_REQUEST_BYTES), id="large"),
        ("/run?expression=(VALUE ../x (MSR (a)))", None, 400, "Unknown table"),
        ("/tables?q=a&limit=0", None, 400, "limit"),
        ("/tables/NOPE", None, 404, "NOPE"),
        ("/tables/DEMO1/dimensions/Nope/members", None, 404, "Nope"),
        ("/nope", None, 404, "not found"),
        ("/feedback", None, 405, "not allowed"),
        ("/feedback", b'{"question": "a", "expression": "(VALUE NOPE (MSR (a)))", "verdict": "right"}', 400, "NOPE"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_have_one_shape(client, path, body, status, cause):
    reply = client.open(f"/api/v1{path}", method="GET" if body is None else "POST", data=body)
    error = reply.json["error"]
    assert reply.status_code == error["status"] == status
    assert set(error) == {"status", "code", "message"}
    assert cause in error["message"]


@pytest.mark.parametrize(
    ("error", "status"),
    [(SourceUnavailableError, 503), (SourceError, 502), (IndexUnusableError, 500), (ZeroDivisionError, 500)],
)
def test_only_the_sources_failures_are_explained_to_the_caller(index, error, status):
    class Failing(OddSource):
        def fetch(self, *_):
            raise error("no luck")

    reply = client_of(engine_on(index, Failing())).post("/api/v1/run", json={"expression": BREDA})
    assert reply.status_code == status
    assert ("no luck" in reply.text) == (status != 500)


def test_a_hanging_source_holds_up_no_one_else(index):
    released = threading.Event()

    class Hanging(OddSource):
        def fetch(self, table, *selection):
            if table.info.id == "DEMO1":
                released.wait()
            return super().fetch(table, *selection)

    client = client_of(engine_on(index, Hanging()), deadline=2)
    try:
        assert client.post("/api/v1/run", json={"expression": BREDA}).json["error"]["code"] == "gateway_timeout"
        assert client.post("/api/v1/run", json={"expression": "(VALUE DEMO2 (MSR (Bevolking)))"}).status_code == 200
    finally:
        released.set()


@pytest.mark.parametrize(
    ("options", "host", "status"),
    [
        ({}, "localhost:8000", 200),
        ({}, "[::1]:8000", 200),
        ({}, "other.example", 400),
        ({}, "127.0.0.1.other.example", 400),
        ({"public_url": "https://figures.example/ask"}, "figures.example", 200),
        ({"host": "0.0.0.0"}, "other.example", 200),
    ],
)
def test_a_private_server_answers_only_to_its_own_names(engine, options, host, status):
    assert client_of(engine, **options).get("/healthz", headers={"Host": host}).status_code == status


def test_only_listed_sites_may_read_or_post(client):
    feedback = {"question": QUESTION, "expression": BREDA, "verdict": "right"}
    for origin, status, allowed in ((FRIEND, 200, FRIEND), ("http://127.0.0.1:2", 403, None), ("null", 403, None)):
        reply = client.post("/api/v1/feedback", json=feedback, headers={"Origin": origin})
        assert (reply.status_code, reply.headers.get("Access-Control-Allow-Origin")) == (status, allowed)


@pytest.mark.parametrize(
    ("options", "address", "limited"),
    [
        ({}, "127.0.0.1", False),
        ({}, "192.0.2.1", True),
        ({}, "2001:db8::{n:x}", True),
        ({"proxy": "127.0.0.1"}, "127.0.0.1", True),
        ({"rate_limit": "120/minute"}, "127.0.0.1", True),
    ],
)
def test_the_default_rate_spares_only_the_operator(engine, options, address, limited):
    client = client_of(engine, **options)
    replies = [
        client.get("/api/v1/tables/DEMO1", environ_base={"REMOTE_ADDR": address.format(n=n)}) for n in range(121)
    ]
    assert [reply.status_code for reply in replies] == [200] * 120 + [429 if limited else 200]
    assert ("Retry-After" in replies[-1].headers) == limited
    assert client.get("/healthz").status_code == 200


@pytest.mark.parametrize("options", [{"rate_limit": "fast"}, {"allowed_origins": ("*",)}, {"public_url": "here"}])
def test_unusable_options_are_refused(engine, options):
    with pytest.raises(InputError, match=r"fast|\*|here"):
        client_of(engine, **options)


def test_behind_a_proxy_each_client_has_its_own_limit(index, tmp_path):
    with (
        (tmp_path / "log").open("w") as log,
        serving(index, "--proxy", "127.0.0.1", "--rate-limit", "1/hour", "--log-questions", stderr=log) as url,
    ):
        # The proxy appends the address that it saw; what comes before that is the client's own claim.
        statuses = [
            requests.get(f"{url}/api/v1/ask?q=Breda%0Ain 2020", headers={"X-Forwarded-For": chain}).status_code
            for chain in ("192.0.2.1", "192.0.2.9, 192.0.2.1", "192.0.2.2")
        ]
    assert statuses == [200, 429, 200]
    assert (tmp_path / "log").read_text().count('{"question":"Breda\\nin 2020"}') == 2


def test_a_real_server_serves_many_at_once_and_keeps_no_question(index, engine, tmp_path):
    questions = [f"Gemiddelde verkoopprijs in Zwolle in {year}" for year in range(2015, 2025)] * 5
    with (tmp_path / "log").open("w") as log, serving(index, stderr=log) as url, ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda q: requests.post(f"{url}/api/v1/ask", json={"question": q}), questions))
    assert [reply.json() for reply in replies] == [engine.ask(question).to_dict() for question in questions]
    assert (tmp_path / "log").read_text() == ""


def test_what_the_server_itself_refuses_has_the_same_shape(index):
    with serving(index) as url:
        reply = requests.post(f"{url}/api/v1/ask", headers={"Transfer-Encoding": "unheard-of"})
    assert reply.json()["error"]["status"] == reply.status_code == 501


def test_a_taken_port_is_one_line(index):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        options = ["--index", index, "--model", "greedy", "--port", str(taken.getsockname()[1])]
        done = subprocess.run([*CBSQA, "serve", *options], capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert re.fullmatch(r"Error: Cannot listen on 127.0.0.1:\d+: .*\n", done.stderr)


def test_feedback_exports_as_lines_that_eval_reads(client, index, tmp_path):
    in_2019, english = BREDA.replace("2020", "2019"), "What was the average sale price in Breda in 2020?"
    for question, expression, verdict, context in [
        (QUESTION, BREDA, "right", None),
        (QUESTION, BREDA, "right", None),
        (english, BREDA, "right", in_2019),
        (QUESTION, in_2019, "right", None),
        (QUESTION, in_2019, "wrong", None),
        ("en in 2019?", in_2019, "right", BREDA),
    ]:
        body = {"question": question, "expression": expression, "verdict": verdict, "context": context}
        assert client.post("/api/v1/feedback", json=body).json == {"stored": True}

    def command(*arguments):
        return CliRunner().invoke(cli, [*arguments, "--index", str(index)], catch_exceptions=False).stdout

    exported = command("feedback")
    assert list(map(json.loads, exported.splitlines())) == [
        {"question": QUESTION, "lang": "nl", "expression": BREDA},
        {"question": english, "lang": "en", "expression": BREDA},
    ]
    assert len(command("feedback", "--all").splitlines()) == 6
    (tmp_path / "lines.jsonl").write_text(exported.splitlines()[0])
    assert json.loads(command("eval", str(tmp_path / "lines.jsonl"), "--model", "greedy", "--json"))["exact"] == 1


def test_feedback_is_refused_when_full_or_off(client, engine, index, monkeypatch):
    monkeypatch.setattr("cbsqa.web.feedback.MAX_FEEDBACK_BYTES", 300)
    body = {"question": QUESTION, "expression": BREDA, "verdict": "right"}
    assert client_of(engine, feedback=False).post("/api/v1/feedback", json=body).status_code == 403
    assert [client.post("/api/v1/feedback", json=body).status_code for _ in range(2)] == [200, 507]
    assert len(FeedbackFile(index).records()) == 1


def test_the_docs_name_every_endpoint_and_option(client):
    manual, page = (Path(__file__).parents[1] / "docs" / "web.md").read_text(), client.get("/api/v1/docs").text
    for endpoint in ENDPOINTS:
        assert f"/api/v1{endpoint.path}" in page
        assert f"{endpoint.path}`" in manual
    shared = {name for option in cli.commands["ask"].params for name in option.opts}
    for option in cli.commands["serve"].params:
        assert option.opts[0] in shared or f"`{option.opts[0]}" in manual
