"""What a user gets while CBS fails or changes a table: the right figure, or an error that names the cause."""

import json
import re
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import pytest
import tenacity
from click.testing import CliRunner
from conftest import running_standin
from scripted_server import FAULTS, Reply, scripted_server, small_cbs

from cbsqa import Engine
from cbsqa.building import build_index
from cbsqa.cli.checking import check
from cbsqa.cli.main import cli
from cbsqa.errors import IndexUnusableError, NotFoundError, SourceError, SourceUnavailableError
from cbsqa.kg_builder.index_folder import Origin
from cbsqa.sources import http
from cbsqa.sources.cbs import CbsSource
from cbsqa.sources.http import PARALLEL_REQUESTS, JsonClient
from cbsqa.storage import KeyValueStore
from cbsqa.web.app import create_app

QUESTION = "Gemiddelde verkoopprijs van koopwoningen in Amsterdam in {year}"
PRICE = 568161
CELL = "(VALUE 83625NED (MSR (M001534)) (DIM RegioS (GM0363)) (DIM Perioden (2023JJ00)))"
LATEST_BIKES = "(VALUE T1 (MSR (M1)))"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(http, "_BACKOFF", tenacity.wait_none())
    monkeypatch.setenv("CBSQA_RECHECK_AFTER", "0")


@pytest.fixture(scope="module")
def own_standin(shared, tmp_path_factory):
    with running_standin() as server:
        server.index = tmp_path_factory.mktemp("faults")
        build_index(server.index, Origin("cbs", server.url, "83625NED,03759ned,83781ENG"))
        yield server


@pytest.fixture
def cbs(own_standin):
    yield own_standin
    own_standin.spoil("reset", times=0)


@pytest.fixture
def index(own_standin, tmp_path):
    """A copy with an empty cache."""
    return shutil.copytree(own_standin.index, tmp_path / "index")


def through_library(index):
    try:
        return Engine.open(index, model="greedy").run(CELL).to_dict()
    except SourceUnavailableError as error:
        return {"error": str(error)}


def through_command(index):
    result = CliRunner().invoke(cli, ["run", CELL, "--json", "--index", str(index)], catch_exceptions=False)
    if result.exit_code == 0:
        return json.loads(result.stdout)
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
    return {"error": result.stderr}


@pytest.mark.parametrize("run", [through_library, through_command])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_lasting_fault_is_named_and_a_single_one_survived(cbs, index, monkeypatch, fault, run):
    monkeypatch.setenv("CBSQA_DEADLINE", "0.6" if fault in ("hang", "429") else "20")
    cbs.spoil(fault, times=100)
    assert re.search(FAULTS[fault], run(index)["error"])
    monkeypatch.setenv("CBSQA_DEADLINE", "2" if fault == "hang" else "20")
    cbs.spoil(fault)
    answer = run(index)
    assert (answer["value"], answer["notes"]) == (PRICE, [])


@pytest.fixture(scope="module")
def api(own_standin, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CBSQA_DEADLINE", "1.8")
        patch.setenv("CBSQA_RECHECK_AFTER", "0")
        engine = Engine.open(shutil.copytree(own_standin.index, tmp_path_factory.mktemp("api") / "index"))
        engine.load()
    client = create_app(engine).test_client()
    return lambda year: client.get("/api/v1/ask", query_string={"q": QUESTION.format(year=year)})


@pytest.mark.parametrize(("year", "fault"), list(enumerate(FAULTS, 2015)))
def test_the_api_names_a_lasting_fault_and_survives_a_single_one(cbs, index, api, year, fault):
    expected = Engine.open(index).run(CELL.replace("2023", str(year)))
    cbs.spoil(fault, times=100)
    failed = api(year)
    assert failed.status_code == 503 and re.search(FAULTS[fault], failed.json["error"]["message"])
    cbs.spoil(fault)
    answer = api(year).json
    assert (answer["status"], answer["text"]) == ("answer", expected.text)


@pytest.mark.parametrize("fault", ["reset", "429", "503", "html", "truncate", "hang"])
def test_a_saved_figure_shows_its_date_while_cbs_is_down(cbs, api, fault):
    fresh = api(2023).json
    day = fresh["justification"]["tables"][0]["modified"][:10]
    cbs.spoil(fault, times=100)
    saved = api(2023).json
    assert saved["value"] == PRICE
    assert f"CBS onbereikbaar, bewaarde cijfers van {day}" in saved["text"] and day in saved["notes"][0]
    cbs.spoil(fault, times=0)
    assert api(2023).json == fresh


def test_a_revision_and_a_withdrawal_reach_a_running_engine(cbs, index, monkeypatch):
    checking = Engine.open(index, model="greedy")
    members = "(DIM HouseholdCharacteristics (1020960)) (DIM Periods (2020JJ00))"
    cell = f"(VALUE 83781ENG (MSR (MedianDevelopmentPurchasingPower_1)) {members})"
    first = checking.run(cell)
    monkeypatch.setenv("CBSQA_RECHECK_AFTER", "3600")
    cbs.control("_revise", table="83781ENG", add=5)
    assert Engine.open(index).run(cell) == first
    revised = checking.run(cell)
    assert (revised.value, revised.notes) == (first.value + 5, first.notes)
    assert revised.justification.tables[0].modified > first.justification.tables[0].modified

    cbs.control("_withdraw", table="83781ENG")
    for outage in (0, 100):  # A later outage does not bring the saved figure back.
        cbs.spoil("503", times=outage)
        with pytest.raises(NotFoundError, match="no longer serves table 83781ENG"):
            checking.run(cell)


@pytest.mark.parametrize(("years", "merged"), [("2021JJ00 2023JJ00", True), ("2023JJ00 2024JJ00", False)])
def test_a_series_across_a_merger_says_so(index, years, merged):
    series = f"(VALUE 03759ned (MSR (M000352)) (DIM RegioS (GM0363)) (DIM Perioden ({years})))"
    answer = Engine.open(index).run(series)
    assert len(answer.rows) == 2
    assert any("Amsterdam (2022-03-24)" in note for note in answer.notes) == merged


def test_a_cache_that_cannot_be_written_costs_no_answer(index, monkeypatch):
    def full(*_):
        raise IndexUnusableError("database or disk is full")

    monkeypatch.setattr(KeyValueStore, "put", full)
    assert through_library(index)["value"] == PRICE


def bikes(periods, unit="aantal", modified="2025-01-01T00:00:00", **resources):
    """A script for one table with a cell for each period. `periods` maps years to their status."""

    def script(path):
        rows = {
            "MeasureCodes": [{"Identifier": "M1", "Title": "Fietsen", "Unit": unit}],
            "PeriodenCodes": [{"Identifier": f"{y}JJ00", "Title": str(y), "Status": s} for y, s in periods.items()],
            "Observations": [
                {"Measure": "M1", "Perioden": f"{year}JJ00", "Value": year - 2000}
                for year in periods
                if f"{year}JJ00" in path
            ],
            **resources,
        }.get(path.partition("?")[0].rpartition("/")[2])
        return small_cbs(path, ["T1"], modified) if rows is None else {"value": rows}

    return script


@pytest.fixture(scope="module")
def bike_server(tmp_path_factory):
    with scripted_server(bikes({2021: "Definitief", 2022: "Definitief", 2023: "Voorlopig"})) as server:
        server.index = tmp_path_factory.mktemp("bikes")
        build_index(server.index, Origin("cbs", server.url))
        yield server


@pytest.fixture
def outdated(bike_server, tmp_path):
    """An engine whose table has since got a new year, a new unit and a final figure for 2023."""
    bike_server.script = bikes(dict.fromkeys(range(2021, 2025), "Definitief"), "x 1 000", "2025-06-01T00:00:00")
    return Engine.open(shutil.copytree(bike_server.index, tmp_path / "index"), model="greedy")


@pytest.mark.parametrize(
    ("periods", "warns"),
    [
        ("", True),
        ("(DIM Perioden ((LATEST)))", True),
        ("(DIM Perioden ((SINCE 2022JJ00)))", True),
        ("(DIM Perioden ((RANGE 2021JJ00 2022JJ00)))", False),
        ("(DIM Perioden (2023JJ00))", False),
    ],
)
def test_a_period_that_the_index_lacks_is_named_where_it_would_count(outdated, periods, warns):
    answer = outdated.run(f"(VALUE T1 (MSR (M1)) {periods})", language="en")
    assert ("CBS has newer data than this index" in answer.text) == warns
    assert any("CBS has added 2024" in note for note in answer.notes) == warns


def test_a_question_about_the_latest_or_the_new_period_is_told_to_update(outdated):
    latest = outdated.ask("Hoeveel fietsen zijn er?")
    assert latest.period == "2023" and "nieuwere gegevens" in latest.text
    answer = outdated.ask("Hoeveel fietsen waren er in 2024?")
    assert answer.value is None and "voegde het CBS toe: 2024" in answer.reason


def test_a_revised_figure_has_todays_unit_and_status(outdated):
    answer = outdated.run(LATEST_BIKES)
    assert (answer.value, answer.unit, answer.provisional) == (23, "x 1 000", False)


def test_a_redesigned_table_is_refused(outdated, bike_server):
    bike_server.script = bikes({2023: None}, modified="2025-06-01T00:00:00", Dimensions=[])
    with pytest.raises(SourceError, match="changed the dimensions of table T1"):
        outdated.run(LATEST_BIKES)


def test_a_table_that_stops_giving_its_date_is_fetched_again(outdated, bike_server):
    bike_server.script = bikes({2023: None}, modified=None)
    bike_server.seen.clear()
    assert [outdated.run(LATEST_BIKES).value for _ in range(2)] == [23, 23]
    assert sum("Observations" in path for path in bike_server.seen) == 2


@pytest.mark.parametrize("refusal", [Reply(b"node count limit", 400), Reply(status=414), Reply(status=None)])
def test_a_filter_that_is_too_large_for_cbs_is_split(refusal):
    script = bikes(dict.fromkeys(range(1900, 2024)))
    with scripted_server(lambda path: refusal if unquote(path).count("JJ00") > 100 else script(path)) as server:
        source = CbsSource(server.url)
        table = source.table(source.catalogue()[0])
        fetched = source.fetch(table, ["M1"], {"Perioden": list(table.dimension["Perioden"].by_code)})
    assert [cell.value for cell in fetched.observations] == list(range(-100, 24))
    assert len(fetched.requests) == 2


def redirect(target):
    return Reply(status=302, headers=[("Location", target)])


def test_a_redirect_is_followed_on_the_same_host_only():
    with scripted_server(lambda _: {}) as other:
        replies = {"/moved": redirect("/here"), "/here": {"n": 1}, "/away": redirect(other.url)}
        replies |= {"/odd": redirect("http://[/"), "/loop": redirect("/loop")}
        with scripted_server(replies.get) as own:
            assert JsonClient(20).get(f"{own.url}/moved") == {"n": 1}
            for path, cause in (("away", "another host"), ("odd", "another host"), ("loop", "TooManyRedirects")):
                with pytest.raises(SourceError, match=cause):
                    JsonClient(20).get(f"{own.url}/{path}")
        assert other.seen == []


@pytest.mark.parametrize(
    ("url", "link", "followed"),
    [
        ("https://a.invalid/1", "http://a.invalid/2?$skip=1", "https://a.invalid/2?$skip=1"),
        ("https://a.invalid/1", "https://A.invalid:443/2", "https://a.invalid/2"),
        ("http://a.invalid/1", "https://a.invalid/2", "https://a.invalid/2"),
    ],
)
def test_a_link_may_spell_the_host_differently_but_never_drops_encryption(url, link, followed):
    assert http._on_same_host(url, link, "links to") == followed


def test_headers_that_drip_meet_the_deadline():
    given_up = threading.Event()

    def drip():
        yield b"HTTP/1.0 200 OK\r\nX-Slow: "
        while not given_up.wait(0.02):
            yield b"x"

    with scripted_server(lambda _: Reply(drip, status=None)) as own:
        try:
            with pytest.raises(SourceUnavailableError, match=r"within 0\.5 s"):
                JsonClient(0.5).get(own.url)
        finally:
            given_up.set()


def test_hung_requests_do_not_hold_up_another():
    released, client = threading.Event(), JsonClient(60)
    with (
        scripted_server(lambda path: {"late": path == "/hang" and released.wait(20)}) as own,
        ThreadPoolExecutor(PARALLEL_REQUESTS) as pool,
    ):
        hung = [pool.submit(client.get, f"{own.url}/hang") for _ in range(PARALLEL_REQUESTS)]
        while len(own.seen) < PARALLEL_REQUESTS:
            time.sleep(0.01)
        assert client.get(own.url) == {"late": False}
        released.set()
    assert all(request.result()["late"] for request in hung)


def checked(url):
    result = CliRunner().invoke(type(cli)(commands=[check]), ["check", "--base-url", url], catch_exceptions=False)
    return result.exit_code, [line.split(maxsplit=2) for line in result.stdout.splitlines()]


def test_check_passes_on_a_healthy_service(standin):
    status, lines = checked(standin.url)
    assert status == 0
    assert [line[:2] for line in lines] == [["ok", "v4"]] * 9 + [["ok", "v3"]] * 9


@pytest.mark.parametrize("fault", FAULTS)
def test_check_names_a_lasting_fault_in_both_services(cbs, monkeypatch, fault):
    monkeypatch.setenv("CBSQA_DEADLINE", "0.5" if fault in ("hang", "429") else "20")
    cbs.spoil(fault, times=1000)
    status, lines = checked(cbs.url)
    assert (status, len(lines)) == (1, 18)
    assert {service for _, service, text in lines if re.search(FAULTS[fault], text)} == {"v4", "v3"}
