"""The page, the API, MCP and the command line on an index of a graph."""

import csv
import gc
import io
import json
import re
import weakref
from urllib.parse import urlencode

import pytest
from click.testing import CliRunner
from served_graphs import AUTHOR, ODDITIES, PRICES, SHELVES, WHO, books_in, films_in, path_of
from test_mcp import converse
from test_web_browser import browser, on_loopback, other_site, violations  # noqa: F401
from web_support import FORMULA, MARKUP

from cbsqa.answers.answer import Alternative, Answer
from cbsqa.cli.main import cli
from cbsqa.web.app import create_app
from cbsqa.web.mcp_server import MAX_LISTED, create_server
from cbsqa.web.options import ServerOptions
from cbsqa.web.records import SHOWN_RECORDS
from cbsqa.web.service import Service

OF_STATLINE = re.compile(r"CBS|StatLine|OData|Statistics Neth|\b[Tt]ab(el|len|les?)\b|[Cc]ijfer|follow up")


@pytest.fixture(scope="module")
def books(tmp_path_factory):
    return books_in(tmp_path_factory.mktemp("books"))


@pytest.fixture(scope="module")
def client(books):
    return create_app(books).test_client()


def words_of(response):
    return " ".join(re.sub(r"<[^>]*>", " ", response.text).split())


def cbsqa(engine, *arguments, given=None):
    return CliRunner().invoke(cli, [*arguments, "--index", str(path_of(engine))], input=given)


@pytest.mark.parametrize("language", ["nl", "en"])
def test_no_page_speaks_of_statline(client, language):
    for state in [{}, {"q": WHO}, {"q": "zzz?"}, {"e": PRICES}, {"e": "(SELECT"}]:
        response = client.get("/", query_string=state | {"lang": language})
        assert response.status_code == (400 if state.get("e") == "(SELECT" else 200)
        assert not OF_STATLINE.findall(words_of(response))


def test_an_answer_shows_how_it_was_found(client):
    response = client.get("/fragment", query_string={"q": WHO})
    for part in ["Author of Silver Tides: Ada Quill.", "Silver Tides → Silver Tides", AUTHOR, "SPARQL", "Confidence"]:
        assert part in words_of(response)
    assert '<a href="http://example.org/Ada"' in response.text
    assert 'name="context" value="(' not in response.text


def test_a_long_result_is_cut_on_the_page_but_not_in_the_file(client):
    page = client.get("/", query_string={"e": SHELVES})
    assert page.text.count("<td") == SHOWN_RECORDS
    assert f"The first {SHOWN_RECORDS} of 250" in page.text
    assert len(client.get("/answer.csv", query_string={"e": SHELVES}).text.splitlines()) == 251


def test_csv_has_labels_iris_and_plain_numbers_but_no_formula(client):
    def rows(expression):
        content = client.get("/answer.csv", query_string={"e": expression}).data
        return list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))

    assert rows(PRICES) == [
        ["book", "book IRI", "price"],
        ["Silver Tides", "http://example.org/Tides", "12500.5"],
        ["Cold Embers", "http://example.org/Embers", "-3"],
    ]
    assert [MARKUP, "javascript:alert(1)", f"'{FORMULA}"] in rows(ODDITIES)
    assert rows("(ASK (IS ex:Ada) (TYPE ex:City))") == [["answer"], ["false"]]


def test_a_spanish_answer_has_english_headings(client):
    page = client.get("/", query_string={"e": AUTHOR, "lang": "es"}).text
    assert '<html lang="en">' in page
    assert '<h2 lang="es">Author de Silver Tides' in page
    assert "language=es" in page


def test_examples_are_answered_and_labels_are_completed(client, books):
    examples = re.findall(r"<li><a data-follow[^>]*>([^<]*)", client.get("/").text)
    assert examples
    assert {books.ask(example).status for example in examples} == {"answer"}
    for typed in ["author of silver tid", "author of Tide"]:
        found = client.get("/suggestions", query_string={"q": typed}).json
        assert "author of Silver Tides" in [own["text"] for own in found]
    assert client.get("/suggestions", query_string={"q": "qqqq"}).json == []


def test_the_api_offers_only_what_a_graph_can_do(client, books):
    assert client.get("/api/v1/ask", query_string={"q": WHO}).json == books.ask(WHO).to_dict()
    assert client.post("/api/v1/ask", json={"question": WHO, "context": AUTHOR}).json["expression"] == AUTHOR
    assert client.post("/api/v1/run", json={"expression": AUTHOR, "language": "tr"}).json["language"] == "tr"
    document = client.get("/api/v1/openapi.json")
    assert set(document.json["paths"]) == {"/api/v1/ask", "/api/v1/run", "/api/v1/feedback"}
    assert "record_texts" in (docs := client.get("/api/v1/docs").text)
    assert "CBS" not in document.text + docs
    for path in ["/api/v1/tables?q=a", "/api/v1/tables/A", "/api/v1/tables/A/dimensions/B/members"]:
        error = client.get(path).json["error"]
        assert (error["status"], "holds a graph" in error["message"]) == (400, True)


def test_feedback_is_checked_stored_and_exported(client, books):
    given = {"question": "¿Quién es el autor de Silver Tides?", "expression": AUTHOR, "verdict": "right"}
    assert client.post("/api/v1/feedback", json=given | {"expression": "(VALUE A)"}).status_code == 400
    assert client.post("/feedback", data=given).status_code == 200
    exported = json.loads(cbsqa(books, "feedback").stdout)
    assert exported == {"question": given["question"], "lang": "es", "expression": AUTHOR}


def test_mcp_asks_and_runs(books):
    names, (asked, ran, refused) = converse(
        create_server(Service(books, ServerOptions())),
        ("ask", {"question": WHO}),
        ("run", {"expression": SHELVES, "language": "es"}),
        ("search_tables", {"q": "books"}),
    )
    assert names == {"ask", "run"}
    assert asked.structured_content == books.ask(WHO).to_dict()
    assert {len(ran.structured_content[name]) for name in ("values", "records", "record_texts")} == {MAX_LISTED}
    assert refused.is_error


def test_the_server_follows_a_new_build_and_frees_the_old_one(tmp_path):
    engine = books_in(tmp_path)
    client, first = create_app(engine).test_client(), weakref.ref(engine)
    del engine
    before = client.get("/healthz").json
    books_in(tmp_path, "ex:Cy ex:follows ex:Ada .")
    assert client.get("/healthz").json == before | {"entities": before["entities"] + 1, "facts": before["facts"] + 1}
    gc.collect()
    assert first() is None
    films_in(tmp_path)
    assert client.get("/healthz").json["graph"] == "cypher"
    page = words_of(client.get("/", query_string={"e": '(SELECT (OUT title (IS "Echo")) (IN DIRECTED (SHOW)))'}))
    assert "‘Echo’: Ada." in page
    assert "Cypher MATCH" in page


def test_the_terminal_shows_rows_and_the_query_as_text(books):
    shown = cbsqa(books, "run", ODDITIES).stdout
    assert re.search(r"oddity +motto", shown)
    assert "[bold]Loud" in shown
    assert "\x1b" not in shown
    assert re.search(r"Query +PREFIX", shown)
    assert not OF_STATLINE.findall(shown)


def test_the_command_line_has_four_languages_csv_and_batches(books, demo):
    assert cbsqa(books, "run", AUTHOR, "--language", "tr").stdout.startswith("Silver Tides için author")
    assert cbsqa(demo, "run", "(VALUE DEMO3 (MSR (Percentage)))", "--language", "tr").exit_code == 2
    asked = cbsqa(books, "ask", WHO, "--model", "greedy", "--format", "csv")
    assert asked.stdout.splitlines() == ["author,author IRI", "Ada Quill,http://example.org/Ada"]
    batch = cbsqa(books, "ask", "--batch", "-", "--model", "greedy", given=f"{'why ' * 100}\n{WHO}\n")
    assert [json.loads(line)["failed"] for line in batch.stdout.splitlines()] == [True, False]


def test_the_widget_on_another_site(browser, books, monkeypatch):  # noqa: F811
    # The baseline has only one reading, so it never offers others.
    readings = [Alternative(ODDITIES, f"[‘a’ → {MARKUP}] [b]", 0.1)]
    unsure = Answer(status="clarify", language="tr", text="Hangisi?", reason="Hangisi?", alternatives=readings)
    monkeypatch.setattr(books, "ask", lambda *_, **__: unsure)
    with (
        on_loopback(other_site) as friend,
        on_loopback(create_app(books, ServerOptions(allowed_origins=(friend,)))) as site,
        browser.new_context() as context,
    ):
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.goto(f"{friend}/?{urlencode({'server': site})}")
        page.locator("#question").fill("tuhaf")
        page.keyboard.press("Enter")
        page.get_by_role("button", name=readings[0].text).click()
        page.get_by_role("cell", name=MARKUP).wait_for()
        assert page.locator(".card h2").get_attribute("lang") == "tr"
        assert [link.get_attribute("href") for link in page.locator("td a").all()] == ["http://example.org/Odd"]
        page.goto(f"{site}/?{urlencode({'e': PRICES})}")
        assert violations(page) == faults == []
