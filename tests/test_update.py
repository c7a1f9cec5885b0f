import gc
import io
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tarfile
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import pyoxigraph as ox
import pytest
import requests
import tenacity
from click.testing import CliRunner
from conftest import running_standin
from scripted_server import Reply, scripted_server, small_cbs
from web_support import CBSQA, serving

from cbsqa import Engine
from cbsqa.building import build_index
from cbsqa.cli.main import cli
from cbsqa.errors import IndexUnusableError, SourceError, SourceUnavailableError
from cbsqa.kg_builder.index_folder import IndexFolder, Origin
from cbsqa.kg_builder.thesaurus import country_concepts
from cbsqa.retrieval.encoder import Encoder
from cbsqa.retrieval.search_index import Names
from cbsqa.sources.demo import DemoSource
from cbsqa.sources.tables import Measure, Member
from cbsqa.updating import update_index
from cbsqa.web.messages import RunRequest
from cbsqa.web.options import ServerOptions
from cbsqa.web.service import Service

pytestmark = pytest.mark.usefixtures("quick")

RELEASE = "a6ae959"
CELL = "(VALUE T1 (MSR (M1)))"
THESAURUS = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
<urn:a> skos:prefLabel "fietsen"@nl; skos:altLabel "plofkarren"@nl ."""


@pytest.fixture(scope="module")
def quick():
    """Loading the encoder takes longer than building a small index, so all builds here share one."""
    encoder = Encoder()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cbsqa.sources.http._BACKOFF", tenacity.wait_none())
        for module in ("building", "updating", "retrieval.opened_index"):
            patch.setattr(f"cbsqa.{module}.Encoder", lambda *_: encoder)
        yield


@pytest.fixture
def cbs():
    with scripted_server(small_cbs) as server:
        yield server


@pytest.fixture
def index(cbs, tmp_path):
    build_index(tmp_path / "index", Origin("cbs", cbs.url))
    cbs.seen.clear()
    return tmp_path / "index"


def revised(day, **options):
    return partial(small_cbs, modified=f"2026-01-{day:02}T00:00:00", **options)


def dates(index):
    engine = Engine.open(index, model="greedy")
    assert engine.run(CELL).value == 7
    assert engine.search_tables("fietsen")
    return {engine.index.graph.table(name).info.modified[:10] for name in engine.index.graph.table_ids}


def versions(index):
    return {path.name for path in index.glob("cbsqa-version-*")}


def content(index):
    """All that a version holds, in a form that can be compared."""
    folder = index / IndexFolder(index).manifest().version
    files = {path.name: path.read_bytes() for path in (folder / "search").rglob("*") if path.is_file()}
    names = msgspec.json.decode(files["names.json"], type=Names)
    return files | {"names.json": names, "graph": set(ox.Store.read_only(str(folder / "graph")))}


def changed(tables, name, **parts):
    table = tables[name]
    tables[name] = replace(table, info=replace(table.info, modified=table.info.modified + "1"), **parts)


def with_member(tables, name, kind, member):
    dimensions = tables[name].dimensions
    grown = (replace(own, members=(*own.members, member)) if own.kind == kind else own for own in dimensions)
    changed(tables, name, dimensions=tuple(grown))


def test_after_each_kind_of_change_an_update_equals_a_fresh_build(tmp_path, monkeypatch):
    tables = {info.id: DemoSource().table(info) for info in DemoSource().catalogue()}
    monkeypatch.setattr("cbsqa.building.built_in_concepts", lambda: list(country_concepts()))  # For speed.
    monkeypatch.setattr(DemoSource, "catalogue", lambda _: [table.info for table in tables.values()])
    monkeypatch.setattr(DemoSource, "table", lambda _, info: tables[info.id])
    grouped = Measure("Kano", "Kano's", path=("Vaartuigen", "Klein"))
    copy = replace(tables["DEMO2"], info=replace(tables["DEMO2"].info, id="NEW", title="Boten"), measures=(grouped,))
    steps = [
        (lambda: with_member(tables, "DEMO1", "time", Member("2031JJ00", "2031")), ([], ["DEMO1"], [])),
        (lambda: with_member(tables, "DEMO1", "region", Member("GM0193", "Zwolle e.o.")), ([], ["DEMO1"], [])),
        (lambda: tables.update(NEW=copy), (["NEW"], [], [])),
        (lambda: changed(tables, "NEW", measures=(grouped._replace(path=("Vaartuigen",)),)), ([], ["NEW"], [])),
        (lambda: [tables.pop("DEMO2"), tables.pop("DEMO3")], ([], [], ["DEMO2", "DEMO3"])),
    ]
    build_index(tmp_path / "updated", Origin("demo"))
    for step, expected in steps:
        step()
        assert update_index(tmp_path / "updated").changes == expected
        build_index(tmp_path / "fresh", Origin("demo"))
        updated, fresh = content(tmp_path / "updated"), content(tmp_path / "fresh")
        assert [name for name in fresh if updated[name] != fresh[name]] == []


def test_an_update_asks_only_for_what_changed_and_shares_the_other_files(cbs, index):
    before = IndexFolder(index).manifest()
    same = update_index(index).manifest
    assert (same.version, versions(index)) == (before.version, {before.version})
    assert same.listed_at > before.listed_at
    assert not any("/T" in path.replace("/Tables", "") for path in cbs.seen)

    def second_revised(path):
        reply = small_cbs(path)
        if path.endswith("Datasets"):
            reply["value"][1]["Modified"] = "2026-01-01T00:00:00"
        return reply

    cbs.script = second_revised
    after = update_index(index).manifest
    assert {path.split("/")[4] for path in cbs.seen if path.endswith("MeasureCodes")} == {"T2"}
    assert dates(index) == {"2025-01-01", "2026-01-01"}
    shared = ["search/labels.faiss", max(before.sizes, key=lambda name: (name.endswith(".sst"), before.sizes[name]))]
    assert all((index / after.version / name).samefile(index / before.version / name) for name in shared)


def test_an_update_keeps_the_selection_and_a_thesaurus_whose_file_is_gone(cbs, tmp_path):
    (thesaurus := tmp_path / "a.ttl").write_text(THESAURUS)
    build_index(index := tmp_path / "index", Origin("cbs", cbs.url, "t1,T2"), thesauri=[thesaurus])
    thesaurus.unlink()
    (index / "metadata.sqlite").unlink()
    cbs.script = partial(small_cbs, tables=["T1", "T3", "T4"])
    assert update_index(index).changes == ([], [], ["T2"])
    assert Engine.open(index, model="greedy").ask("Hoeveel plofkarren waren er in 2023?").value == 7


def test_a_table_that_fails_is_kept_and_tried_again(cbs, index):
    cbs.script = lambda path: Reply(status=500) if "/T2/" in path else revised(1)(path)
    for _ in range(2):
        assert update_index(index).manifest.skipped["T2"].startswith("kept as it was")
        assert dates(index) == {"2025-01-01", "2026-01-01"}
    cbs.script = revised(1)
    update = update_index(index)
    assert (update.changes.changed, update.manifest.skipped) == (["T2"], {})


def test_an_empty_catalogue_or_an_outage_changes_nothing(cbs, index):
    before = IndexFolder(index).manifest()
    for script in (revised(1, tables=[]), lambda path: Reply(status=503) if "Codes" in path else revised(1)(path)):
        cbs.script = script
        with pytest.raises(SourceUnavailableError, match="the index is unchanged"):
            update_index(index)
    assert IndexFolder(index).manifest() == before


def test_an_update_does_not_leave_an_index_without_tables(cbs, tmp_path):
    build_index(tmp_path, Origin("cbs", cbs.url, "T1"))
    cbs.script = partial(small_cbs, tables=["T2"])
    with pytest.raises(SourceError, match="none of the selected tables"):
        update_index(tmp_path)
    assert dates(tmp_path) == {"2025-01-01"}


def test_a_version_stays_as_long_as_something_reads_it(cbs, index):
    reader = Engine.open(index, model="greedy")
    version = reader.index.manifest.version
    for day in (1, 2, 3):
        cbs.script = revised(day)
        update_index(index)
    assert reader.search_tables("fietsen")[0].modified.startswith("2025")
    del reader
    gc.collect()
    update_index(index)
    assert version not in versions(index)


def test_a_service_switches_keeps_its_caches_and_survives_a_damaged_version(cbs, index, caplog):
    service = Service(old := Engine.open(index, model="greedy"), ServerOptions())
    old.load()
    periods = old.index.graph.table("T1").dimensions[0]
    assert service.run(RunRequest(CELL)).value == 7
    cbs.script = partial(small_cbs, tables=["T1", "T2"])
    update_index(index)
    cbs.seen.clear()
    assert service.engine.index.graph.table_ids == ["T1", "T2"]
    assert (service.run(RunRequest(CELL)).value, cbs.seen) == (7, [])
    assert service.engine.index.graph.table("T1").dimensions[0] is periods
    assert service.engine.tables.decoder is old.tables.decoder

    cbs.script = small_cbs
    (index / update_index(index).manifest.version / "search" / "names.json").unlink()
    assert service.engine.index.graph.table_ids == ["T1", "T2"]
    assert service.run(RunRequest(CELL)).value == 7
    assert caplog.text.count("Still serving the previous index") == 1


def test_a_service_lets_go_of_the_version_it_left(cbs, index):
    service = Service(Engine.open(index, model="greedy"), ServerOptions())
    assert service.engine.ask("Hoeveel fietsen waren er in 2023?").value == 7
    search = weakref.ref(service.engine.index.matcher.index)
    cbs.script = revised(1)
    update_index(index)
    assert service.engine.ask("Hoeveel fietsen waren er in 2023?").value == 7
    assert search() is None


def test_a_server_under_load_takes_up_revisions_and_withdrawals(shared, tmp_path):
    with running_standin("--set", "exact") as standin:
        build_index(tmp_path, Origin("cbs", standin.url, "83625NED,81810NED"))
        with serving(tmp_path) as url, ThreadPoolExecutor(4) as pool:
            question, done = {"q": "Gemiddelde verkoopprijs in Breda in 2020"}, threading.Event()

            def ask():
                return requests.get(f"{url}/api/v1/ask", question, timeout=60).json()["value"]

            def keep_asking(page):
                seen = []
                while not done.is_set():
                    seen.append(requests.get(url, question, timeout=60).status_code if page else ask())
                return seen

            first = ask()
            readers = [pool.submit(keep_asking, page) for page in (True, False, False)]
            try:
                standin.control("_revise", table="83625NED", add=5)
                assert update_index(tmp_path).changes == ([], ["83625NED"], [])
                standin.control("_withdraw", table="81810NED")
                assert update_index(tmp_path).changes == ([], [], ["81810NED"])
            finally:
                done.set()
            assert set(readers[0].result()) == {200}
            assert {*readers[1].result(), *readers[2].result()} <= {first, first + 5}
            assert ask() == first + 5
            assert requests.get(f"{url}/api/v1/tables/83625NED", timeout=60).status_code == 200
            assert requests.get(f"{url}/api/v1/tables/81810NED", timeout=60).status_code == 404


KILLED_UPDATE = """
import os, signal, sys
from pathlib import Path
from cbsqa.updating import update_index

def kill_at(event, arguments):
    if event == sys.argv[2] and sys.argv[3] in str(arguments):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill_at)
update_index(Path(sys.argv[1]))
"""


def test_an_update_killed_at_any_step_leaves_a_working_index_and_resumes(cbs, index):
    cbs.script = revised(1)
    update_index(index)
    cbs.script = revised(2)
    steps = [
        ("os.rmdir", "search"),
        ("os.link", "thesauri.json"),
        ("os.link", "labels.faiss"),
        ("os.remove", "period_bounds"),
        ("open", "cbsqa-index.json.new"),
        ("os.rename", "cbsqa-index.json"),
    ]
    for step in steps:
        assert subprocess.run([sys.executable, "-c", KILLED_UPDATE, index, *step]).returncode == -signal.SIGKILL
        assert dates(index) == {"2026-01-01"}
    cbs.seen.clear()
    update_index(index)
    assert not any(path.endswith("MeasureCodes") for path in cbs.seen)
    assert dates(index) == {"2026-01-02"}


@pytest.mark.parametrize(
    ("command", "largest_file"), [("update", 20_000), ("update", 100_000), ("build", 100_000)], ids=str
)
def test_a_write_that_fails_gives_one_line_and_leaves_the_index(cbs, index, command, largest_file):
    resource = pytest.importorskip("resource")
    cbs.script, before = revised(1), versions(index)
    arguments = ["update"] if command == "update" else ["build", "cbs", "--base-url", cbs.url, "--tables", "all"]
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (largest_file, largest_file))
    failed = subprocess.run([*CBSQA, *arguments, "--index", index], preexec_fn=limit, capture_output=True, text=True)
    assert failed.returncode == 1 and "Traceback" not in failed.stderr
    assert failed.stderr.splitlines()[-1].startswith("Error: ") and str(index) in failed.stderr
    assert (dates(index), versions(index)) == ({"2025-01-01"}, before)
    update_index(index)
    assert dates(index) == {"2026-01-01"}


def test_a_cell_cache_that_cannot_be_written_does_not_stop_an_answer(index):
    engine = Engine.open(index, model="greedy")
    with closing(sqlite3.connect(index / "cells.sqlite")) as cache:
        cache.execute("CREATE TRIGGER refuse BEFORE INSERT ON entries BEGIN SELECT RAISE(FAIL, 'disk is full'); END")
    assert engine.run(CELL).value == 7


def test_an_update_and_a_build_exclude_each_other(cbs, index):
    cbs.script = revised(1)
    with IndexFolder(index).new_version() as draft:
        with pytest.raises(IndexUnusableError, match="Another build"):
            update_index(index)
        assert draft.exists()
    assert dates(index) == {"2025-01-01"}


def test_index_files_hold_no_pickle(index):
    files = [path for path in index.rglob("*") if path.is_file()]
    arrays = [np.load(path, allow_pickle=False) for path in files if path.suffix == ".npy"]
    assert arrays and not any(array.dtype.hasobject for array in arrays)
    others = {path.suffix for path in files if path.parent.name != "graph"}
    assert others <= {".npy", ".json", ".faiss", ".sqlite", ".sqlite-wal", ".sqlite-shm", ".lock"}


def test_an_index_of_the_first_release_opens_and_updates_with_its_thesaurus(cbs, tmp_path):
    git = ["git", "-C", Path(__file__).parents[1], "archive", RELEASE, "src"]
    if not shutil.which("git") or (archive := subprocess.run(git, capture_output=True)).returncode:
        pytest.skip("needs the repository's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as released:
        released.extractall(tmp_path, filter="data")
    (thesaurus := tmp_path / "a.ttl").write_text(THESAURUS)
    options = ["--base-url", cbs.url, "--tables", "all", "--thesaurus", thesaurus, "--index", index := tmp_path / "i"]
    subprocess.run([*CBSQA, "build", "cbs", *options], env=os.environ | {"PYTHONPATH": tmp_path / "src"}, check=True)
    thesaurus.unlink()
    assert not IndexFolder(index).manifest().built_by
    assert dates(index) == {"2025-01-01"}
    cbs.script = revised(1, tables=["T1"])
    assert update_index(index).changes == ([], ["T1"], ["T2", "T3"])
    assert Engine.open(index, model="greedy").ask("Hoeveel plofkarren waren er in 2023?").value == 7


def test_the_commands_report_changes_and_status(cbs, index, tmp_path):
    def run(*arguments, folder=index):
        return CliRunner().invoke(cli, [*arguments, "--index", str(folder)])

    assert "Nothing changed: 3 tables" in run("update").stderr
    cbs.script = partial(small_cbs, tables=["T1", "T4"])
    assert "Added 1: T4\nDropped 2: T2 and T3\nUpdated: 2 tables" in run("update").stderr
    cbs.seen.clear()
    status = json.loads(run("status", "--json").stdout)
    assert (status["tables"], status["source"]["base_url"], status["skipped"]) == (2, cbs.url, {})
    assert all(part in run("status").stdout for part in ("2 tables", cbs.url, status["checked_at"]))
    assert cbs.seen == []
    for command in ("status", "update"):
        missing = run(command, folder=tmp_path / "none")
        assert missing.exit_code == 1 and "There is no index" in missing.stderr
    assert not (tmp_path / "none").exists()


def test_an_index_of_saved_files_reads_its_folder_again(shared, tmp_path):
    saved, index = tmp_path / "saved", tmp_path / "index"
    shutil.copytree(shared / "cbs" / "downloads" / "82045NED-bulk", saved / "first")
    assert CliRunner().invoke(cli, ["build", "files", str(saved), "--index", str(index)]).exit_code == 0
    shutil.copytree(shared / "cbs" / "downloads" / "82070ENG-cbsodata", saved / "second")
    update_index(index)
    assert Engine.open(index).index.graph.table_ids == ["82045NED", "82070ENG"]


def test_code_lists_come_from_their_cache_and_else_from_the_graph(index, monkeypatch):
    def periods():
        return Engine.open(index).index.graph.table("T1").dimensions[0].members

    with monkeypatch.context() as patch:
        patch.delattr("cbsqa.kg_builder.graph._MEMBERS")
        cached = periods()
    gc.collect()
    for path in index.glob("code-lists.sqlite*"):
        path.unlink()
    (index / "code-lists.sqlite").write_bytes(b"damaged" * 1000)
    assert periods() == cached == (Member("2022JJ00", "2022"), Member("2023JJ00", "2023"))
