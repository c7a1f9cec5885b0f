import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from email.utils import formatdate

import pyarrow.parquet as pq
import pytest
import tenacity
from conftest import running_standin
from scripted_server import FAULTS, Reply, scripted_server, small_cbs

from cbsqa.errors import InputError, NotFoundError, SourceError, SourceUnavailableError
from cbsqa.sources import http
from cbsqa.sources.cbs import CbsSource
from cbsqa.sources.http import ATTEMPTS, PARALLEL_REQUESTS, JsonClient
from cbsqa.storage import KeyValueStore

ONE_CELL = {
    "83625NED": {"RegioS": ["GM0363"], "Perioden": ["2023JJ00"]},
    "83781ENG": {"HouseholdCharacteristics": ["1020960"], "Periods": ["2020JJ00"]},
}


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(http, "_BACKOFF", tenacity.wait_none())


@pytest.fixture(scope="module")
def paging_standin(shared):
    with running_standin("--page-size", "300") as server:
        yield server


@pytest.fixture
def server(paging_standin):
    yield paging_standin
    paging_standin.spoil("reset", times=0)


@pytest.fixture
def cache(tmp_path):
    return KeyValueStore(tmp_path / "cells.sqlite")


def table_of(source, name):
    return source.table(next(info for info in source.catalogue() if info.id == name))


def fetch(source, table, **members):
    """The first measure, for every member of the dimensions that are not named."""
    whole = {dimension.code: list(dimension.by_code) for dimension in table.dimensions}
    return source.fetch(table, [table.measures[0].code], whole | members)


def values(fetched):
    return sorted((cell.members, cell.value) for cell in fetched.observations)


def published(shared, table, **members):
    """The same cells, straight from the file behind the stand-in."""
    filters = [("Measure", "=", table.measures[0].code), *((name, "in", own) for name, own in members.items())]
    rows = pq.read_table(shared / "cbs/tables" / table.info.id / "Observations.parquet", filters=filters).to_pylist()
    found = [(tuple(row[name] for name in table.dimension), row["Value"]) for row in rows if row["Value"] is not None]
    assert found
    return sorted(found)


def test_the_catalogue_has_both_languages_and_their_status(server):
    infos = {info.id: (info.language, info.discontinued) for info in CbsSource(server.url).catalogue()}
    assert len(infos) == 40
    assert (infos["83625NED"], infos["82596NED"]) == (("nl", False), ("nl", True))
    assert (infos["83781ENG"], infos["82070ENG"]) == (("en", False), ("en", True))


def test_v4_pages_are_followed_and_impossible_cells_left_out(server, shared):
    source = CbsSource(server.url)
    table = table_of(source, "83625NED")
    assert [(own.kind, len(own.members)) for own in table.dimensions] == [("region", 745), ("time", 31)]
    server.requests_seen()
    assert values(fetch(source, table)) == published(shared, table)
    assert len(server.requests_seen()) > 20


def test_v3_codes_lose_their_padding_and_still_match(server, shared):
    source = CbsSource(server.url)
    table = table_of(source, "82070ENG")
    assert table.dimension["PersonalCharacteristics"].by_code["29"].path[0] == "Job position"
    short = [code for code in table.dimension["PersonalCharacteristics"].by_code if len(code) < 3]
    fetched = fetch(source, table, PersonalCharacteristics=short)
    assert values(fetched) == published(shared, table, PersonalCharacteristics=short)


@pytest.mark.parametrize(("name", "column"), [("83625NED", "RegioS"), ("82608ENG", "Periods")])
def test_a_split_filter_gives_the_same_cells(server, shared, monkeypatch, name, column):
    monkeypatch.setattr("cbsqa.sources.filters.SPARE_CELLS", 0)
    source = CbsSource(server.url)
    table = table_of(source, name)
    members = {column: [code for n, code in enumerate(table.dimension[column].by_code) if n % 5 < 2]}
    fetched = fetch(source, table, **members)
    assert len(fetched.requests) > 1 and max(map(len, fetched.requests)) < 6000
    assert values(fetched) == published(shared, table, **members)


@pytest.mark.parametrize("name", ONE_CELL)
@pytest.mark.parametrize("fault", FAULTS)
def test_one_fault_is_survived(server, shared, fault, name):
    table = table_of(CbsSource(server.url), name)
    server.spoil(fault)
    server.requests_seen()
    fetched = fetch(CbsSource(server.url, deadline=2 if fault == "hang" else 20), table, **ONE_CELL[name])
    assert values(fetched) == published(shared, table, **ONE_CELL[name])
    assert len(server.requests_seen()) == 2


@pytest.mark.parametrize("name", ONE_CELL)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_lasting_fault_is_named_and_not_cached(server, shared, cache, fault, name):
    table = table_of(CbsSource(server.url), name)
    server.spoil(fault, times=100)
    server.requests_seen()
    deadline = 0.9 if fault in ("hang", "429") else 20
    with pytest.raises(SourceUnavailableError, match=FAULTS[fault]):
        fetch(CbsSource(server.url, cache=cache, listed_at=time.time(), deadline=deadline), table, **ONE_CELL[name])
    assert len(server.requests_seen()) <= ATTEMPTS
    server.spoil(fault, times=0)
    fetched = fetch(CbsSource(server.url, cache=cache, listed_at=time.time()), table, **ONE_CELL[name])
    assert values(fetched) == published(shared, table, **ONE_CELL[name])


@pytest.mark.parametrize("name", ONE_CELL)
def test_the_cache_follows_a_table_through_outage_revision_and_withdrawal(shared, cache, name):
    with running_standin() as own:
        trusting = CbsSource(own.url, cache=cache, listed_at=time.time())
        checking = CbsSource(own.url, cache=cache, recheck_after=0)
        table = table_of(trusting, name)
        first = fetch(trusting, table, **ONE_CELL[name])
        own.requests_seen()
        assert fetch(trusting, table, **ONE_CELL[name]) == first
        assert own.requests_seen() == []
        assert fetch(checking, table, **ONE_CELL[name]) == first
        assert ["Properties" in path or "TableInfos" in path for path in own.requests_seen()] == [True]

        own.spoil("503", times=ATTEMPTS)
        assert fetch(checking, table, **ONE_CELL[name]) == first._replace(unconfirmed=True)

        own.control("_revise", table=name, add=5)
        revised = fetch(checking, table, **ONE_CELL[name])
        assert revised.observations[0].value == first.observations[0].value + 5
        assert revised.modified > first.modified

        own.control("_withdraw", table=name)
        with pytest.raises(NotFoundError):
            fetch(checking, table, **ONE_CELL[name])


def test_a_table_without_a_date_is_never_served_from_the_cache(cache):
    with scripted_server(lambda path: small_cbs(path, modified=None)) as own:
        source = CbsSource(own.url, cache=cache, listed_at=time.time())
        table = table_of(source, "T1")
        assert fetch(source, table) == fetch(source, table)
        assert sum("Observations" in path for path in own.seen) == 2


def fetch_reply(reply):
    with scripted_server(lambda path: reply if "Observations" in path else small_cbs(path)) as own:
        source = CbsSource(own.url)
        return [cell.value for cell in fetch(source, table_of(source, "T1")).observations]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([{"Value": 0}], [0]),
        ([{"Value": 3}, {"Value": 3}], [3]),
        ([{"Value": None, "StringValue": "Zwolle   "}], ["Zwolle"]),
        ([{"Value": None, "StringValue": "      ."}], []),
        ([{"Value": None, "ValueAttribute": "Impossible"}], []),
        ([{"Value": 0, "ValueAttribute": "Confidential"}], []),
    ],
)
def test_what_counts_as_a_figure(rows, expected):
    assert fetch_reply({"value": [{"Measure": "M1", "Perioden": "2023JJ00", **row} for row in rows]}) == expected


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"value": [{"Measure": "M1"}]}, "unexpected shape"),
        ({"value": [{"Measure": "M1", "Perioden": 2023, "Value": 1}]}, "unexpected shape"),
        ({"value": [{"Measure": "M1", "Perioden": "2023JJ00", "Value": own} for own in (None, 1)]}, "conflicting"),
        ({"value": [1]}, "no list of rows"),
        ({"error": {}}, "no list of rows"),
        ([], "broken reply"),
        (b'{"value": [{"Meas', "broken reply"),
        (b'{"value": ["\xff"]}', "broken reply"),
        ({"value": [], "@odata.nextLink": "http://127.0.0.1:9/more"}, "another host"),
        ({"value": [], "@odata.nextLink": "http://[/more"}, "another host"),
        (Reply(b"node count\nlimit", 400), "status 400 .*: node count limit"),
    ],
)
def test_a_strange_reply_is_a_source_error(reply, message):
    with pytest.raises(SourceError, match=message):
        fetch_reply(reply)


def test_a_catalogue_survives_a_repeated_and_a_nameless_row():
    with scripted_server(lambda path: small_cbs(path, tables=["T1", None, "T1", "T2"])) as own:
        assert [info.id for info in CbsSource(own.url).catalogue()] == ["T1", "T2"]


@pytest.mark.parametrize("key", ["@odata.nextLink", "odata.nextLink"])
def test_pages_are_joined_but_not_without_end(key, monkeypatch):
    pages = {"/1": {"value": [{"n": 1}], key: "/2"}, "/2": {"value": [{"n": 2}]}, "/loop": {"value": [], key: "/loop"}}
    monkeypatch.setattr(http, "MAX_PAGES", 3)
    with scripted_server(pages.get) as own:
        assert JsonClient(20).rows(f"{own.url}/1") == [{"n": 1}, {"n": 2}]
        with pytest.raises(SourceError, match="more than 3 pages"):
            JsonClient(20).rows(f"{own.url}/loop")


@pytest.mark.parametrize(
    ("reply", "requests"),
    [
        (Reply(status=404), 1),
        (Reply(status=406), 1),
        (Reply(status=500), ATTEMPTS),
        (Reply(status=429, headers=[("Retry-After", "3600")]), 1),
        (Reply(status=503, headers=[("Retry-After", formatdate(time.time() + 36000, usegmt=True))]), 1),
        (Reply(status=429, headers=[("Retry-After", "soon")]), ATTEMPTS),
    ],
)
def test_only_what_may_pass_before_the_deadline_is_retried(reply, requests):
    with scripted_server(lambda _: reply) as own, pytest.raises(SourceError, match=f"status {reply.status}"):
        JsonClient(20).get(own.url)
    assert len(own.seen) == requests


def test_a_reply_that_never_ends_meets_the_deadline_or_the_size_limit(monkeypatch):
    def drip():
        while True:
            time.sleep(0.02)
            yield b" " * 100

    with scripted_server(lambda _: drip) as own:
        with pytest.raises(SourceUnavailableError, match=r"within 0\.5 s"):
            JsonClient(0.5).get(own.url)
        monkeypatch.setattr("cbsqa.sources.replies.MAX_REPLY_BYTES", 250)
        with pytest.raises(SourceError, match="more than 250 bytes"):
            JsonClient(20).get(own.url)


def test_few_requests_run_at_once(monkeypatch):
    monkeypatch.setattr(http, "SLOT_SECONDS", 20)
    running, counts = set(), []

    def slow(_):
        running.add(threading.get_ident())
        time.sleep(0.1)
        counts.append(len(running))
        running.remove(threading.get_ident())
        return {}

    client = JsonClient(20)
    with scripted_server(slow) as own, ThreadPoolExecutor(12) as pool:
        list(pool.map(client.get, [own.url] * 12))
    assert 1 < max(counts) <= PARALLEL_REQUESTS


@pytest.mark.parametrize(
    "url",
    ["", "127.0.0.1:9", "ftp://127.0.0.1", "http://", "http://[", "http://127.0.0.1:port", "http://127.0.0.1:9/?a=1",
     "http://me:secret@127.0.0.1:9"],
)  # fmt: skip
def test_a_bad_base_url_is_refused_without_repeating_it(url):
    with pytest.raises(InputError, match="base URL") as caught:
        CbsSource(url)
    assert "secret" not in str(caught.value)


def test_a_full_cache_drops_its_oldest_entries(tmp_path):
    store = KeyValueStore(tmp_path / "store", capacity=2)
    for key in "abc":
        store.save(key, [key])
    assert [store.load(key, list[str]) for key in "abc"] == [None, ["b"], ["c"]]


def test_a_changed_entry_counts_as_absent(tmp_path):
    store = KeyValueStore(tmp_path / "store")
    store.save("price", 568161)
    changed = bytearray(store.get("price"))
    changed[4] ^= 1
    with closing(sqlite3.connect(tmp_path / "store")) as database, database:
        database.execute("UPDATE entries SET value = ?", [changed])
    assert store.load("price", int) is None
