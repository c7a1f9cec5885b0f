import errno
import gzip
import subprocess
import sys
import threading
from functools import partial

import numpy as np
import pytest
import tenacity
from scripted_server import Reply, scripted_server, small_cbs

from cbsqa import Engine
from cbsqa.building import build_index
from cbsqa.errors import IndexUnusableError, InputError, SourceError, SourceUnavailableError
from cbsqa.kg_builder.harvest import OUTAGE_AFTER
from cbsqa.kg_builder.index_folder import IndexFolder, Origin
from cbsqa.kg_builder.servers import Servers, StoreAddress
from cbsqa.kg_builder.thesaurus import Concept, Phrase, read_skos
from cbsqa.progress import silent
from cbsqa.retrieval.encoder import Encoder, encoder_name, thread_count
from cbsqa.sources.catalogue import select_tables
from cbsqa.sources.tables import TableInfo

NAMES = [f"T{number}" for number in range(1, 10)]
NINE = partial(small_cbs, tables=NAMES)
SKOS = "@prefix skos: <http://www.w3.org/2004/02/skos/core#> .\n"


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr("cbsqa.sources.http._BACKOFF", tenacity.wait_none())


@pytest.fixture
def cbs():
    with scripted_server(small_cbs) as server:
        yield server


@pytest.fixture
def build(cbs, tmp_path):
    return partial(build_index, tmp_path / "index", Origin("cbs", cbs.url))


@pytest.fixture
def index(tmp_path):
    return tmp_path / "index"


def working_tables(index):
    engine = Engine.open(index, model="greedy")
    assert engine.run("(VALUE T1 (MSR (M1)))").value == 7
    assert engine.search_tables("fietsen")
    return engine.index.graph.table_ids


def tables_read(cbs):
    return {path.split("/")[4] for path in cbs.seen if path.endswith("MeasureCodes")}


def full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def failing(names, reply, script=NINE):
    return lambda path: reply if any(f"/{name}/" in path for name in names) else script(path)


def test_a_rebuild_reads_only_new_and_changed_tables_and_keeps_two_versions(cbs, build, index):
    first = build()
    cbs.script, cbs.seen = NINE, []
    second = build()
    assert tables_read(cbs) == set(NAMES[3:])
    cbs.script, cbs.seen = partial(small_cbs, modified="2026-01-01T00:00:00"), []
    third = build()
    assert tables_read(cbs) == set(working_tables(index)) == set(NAMES[:3])
    assert [(index / own.version).exists() for own in (first, second, third)] == [False, True, True]


def test_a_killed_build_leaves_the_old_index_and_resumes(cbs, build, index):
    old = build()
    reached, killed = threading.Event(), threading.Event()

    def stall(path):
        # Four tables are read at once, so when four stall, those before them are stored.
        if any(f"/{name}/" in path for name in NAMES[5:]):
            if "/T9/" in path:
                reached.set()
            killed.wait(60)
        return NINE(path)

    cbs.script = stall
    command = [
        sys.executable,
        "-m",
        "cbsqa",
        "build",
        "cbs",
        "--base-url",
        cbs.url,
        "--tables",
        "all",
        "--index",
        index,
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            assert reached.wait(60)
            with pytest.raises(IndexUnusableError, match="Another build"):
                build()
        finally:
            process.kill()
    killed.set()
    assert working_tables(index) == NAMES[:3]
    cbs.script, cbs.seen = NINE, []
    new = build()
    assert tables_read(cbs) == set(NAMES[5:])
    assert working_tables(index) == NAMES
    assert {path.name for path in index.glob("cbsqa-version-*")} == {old.version, new.version}


@pytest.mark.parametrize("step", ["cbsqa.building.write_graph", "faiss.write_index", "os.fsync"])
def test_a_full_disk_leaves_the_old_index(cbs, build, index, monkeypatch, step):
    old, cbs.script = build(), NINE
    monkeypatch.setattr(step, full)
    with pytest.raises(OSError, match="No space"):
        build()
    assert working_tables(index) == NAMES[:3]
    assert [path.name for path in index.glob("cbsqa-version-*")] == [old.version]


def test_bad_tables_are_reported_and_do_not_sink_the_rest(cbs, build, index):
    replies = [Reply(status=404), Reply(status=500), b"<html>", {"value": []}, {"value": [{"Id": 1, "Title": 2}]}]
    script = NINE
    for name, reply in zip(NAMES[4:], replies, strict=True):
        script = failing([name], reply, script)
    cbs.script = script
    skipped = build().skipped
    assert working_tables(index) == NAMES[:4]
    for name, cause in zip(NAMES[4:], ["404", "500", "HTML", "no measures", "unexpected shape"], strict=True):
        assert skipped[name].startswith("left out") and cause in skipped[name]


def test_a_run_of_bad_tables_is_no_outage(cbs, build):
    cbs.script = failing(NAMES[1 : OUTAGE_AFTER + 2], Reply(status=500))
    assert build().tables == len(NAMES) - OUTAGE_AFTER - 1


def test_a_table_that_turns_bad_keeps_its_earlier_metadata(cbs, build, index):
    build()
    cbs.script = failing(["T2"], Reply(status=500), partial(small_cbs, modified="2026-01-01T00:00:00"))
    assert build().skipped["T2"].startswith("kept as it was")
    assert working_tables(index) == NAMES[:3]


@pytest.mark.parametrize("count", [4, 9], ids=["at the last table", "halfway"])
def test_an_outage_stops_the_build_and_leaves_the_old_index(cbs, build, index, count):
    old = build()
    cbs.script = failing(NAMES, Reply(status=503), partial(small_cbs, tables=NAMES[:count]))
    with pytest.raises(SourceUnavailableError, match="the index is unchanged"):
        build()
    assert IndexFolder(index).manifest() == old


def test_a_build_without_one_good_table_publishes_nothing(cbs, build, index):
    cbs.script = failing(NAMES, Reply(status=404))
    with pytest.raises(SourceError, match="No table could be read: T1"):
        build()
    assert not index.exists()


def test_a_failed_first_build_keeps_only_what_the_next_resumes_from(cbs, build, index, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("faiss.write_index", full)
        build()
    assert {path.name.partition("-")[0] for path in index.iterdir()} == {"metadata.sqlite"}
    cbs.seen.clear()
    build()
    assert (tables_read(cbs), working_tables(index)) == (set(), NAMES[:3])


@pytest.mark.parametrize("own", [[], ["notes.txt"], ["build.lock", "code-lists.sqlite", "metadata.sqlite"]], ids=str)
def test_a_failed_first_build_leaves_the_folder_as_it_was(cbs, build, index, own):
    index.mkdir()
    for name in own:
        (index / name).touch()
    cbs.script = failing(NAMES, Reply(status=404))
    with pytest.raises(SourceError):
        build()
    # SQLite removes its own two files when the database is closed.
    assert sorted(path.name for path in index.iterdir() if not path.name.endswith(("-wal", "-shm"))) == own


def test_a_failed_first_build_takes_back_its_folders_unless_they_got_other_files(tmp_path):
    with pytest.raises(KeyboardInterrupt), IndexFolder(tmp_path / "a" / "b" / "index").new_version():
        (tmp_path / "a" / "notes.txt").touch()
        raise KeyboardInterrupt
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a", "notes.txt"]


def test_a_server_that_fails_the_first_build_leaves_no_folder(build, index):
    with scripted_server(lambda _: Reply(status=404)) as store, pytest.raises(SourceError):
        build(servers=Servers(store=StoreAddress(store.url)))
    assert not index.exists()


def test_a_build_repairs_an_index_whose_every_file_is_overwritten(build, index):
    build()
    for path in index.rglob("*"):
        if path.is_file():
            path.unlink()
            path.write_bytes(b"rubbish" * 100)
    build()
    assert working_tables(index) == NAMES[:3]


def test_a_build_leaves_the_users_other_files(build, index):
    (index / "notes").mkdir(parents=True)
    (index / "notes" / "mine.txt").write_text("mine")
    build()
    assert (index / "notes" / "mine.txt").read_text() == "mine"


CATALOGUE = [
    TableInfo("new", "Kerncijfers Wijken en buurten 2024", "nl", "2024"),
    TableInfo("old", "Kerncijfers wijken en buurten 2023", "nl", "2025"),
    TableInfo("stopped", "Sociale zekerheid; kerncijfers", "nl", "2020", discontinued=True),
    TableInfo("english", "Population; key figures", "en", "2025"),
    TableInfo("prices", "Consumentenprijzen; prijsindex 2015=100", "nl", "2025"),
    TableInfo("Detail", "Energie; consumentenprijzen", "nl", "2025"),
]


@pytest.mark.parametrize(
    ("what", "expected"),
    [
        ("key-figures", {"new", "english", "prices"}),
        ("maintained", {"new", "old", "english", "prices", "Detail"}),
        ("all", {info.id for info in CATALOGUE}),
        ("DETAIL, stopped,detail,", {"Detail", "stopped"}),
    ],
)
def test_which_tables_a_selection_means(what, expected):
    assert sorted(info.id for info in select_tables(CATALOGUE, what)) == sorted(expected)


@pytest.mark.parametrize(("what", "message"), [("new,nope", "Unknown table nope:"), (" ,", "No tables are named")])
def test_a_bad_selection_is_refused(what, message):
    with pytest.raises(InputError, match=message):
        select_tables(CATALOGUE, what)


def test_a_thesaurus_gives_its_dutch_and_english_labels(tmp_path):
    labels = '<urn:a> skos:prefLabel " fiets ", "bicycle"@en-GB, "vélo"@fr; skos:altLabel "rijwiel"@nl, ""@nl .'
    (tmp_path / "a.ttl").write_text(SKOS + labels, "utf-8-sig")
    preferred = (Phrase("fiets", "nl"), Phrase("bicycle", "en"))
    assert read_skos(tmp_path / "a.ttl") == [Concept(preferred, (Phrase("rijwiel", "nl"),))]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.docx", b""),
        ("a.ttl", b"not turtle"),
        ("a.ttl", SKOS.encode()),
        ("a.rdf", b"\xff\xfe<"),
        ("a.ttl.gz", b"not zipped"),
        ("a.ttl.gz", gzip.compress(SKOS.encode())[:30]),
        ("a.ttl.gz", gzip.compress(SKOS.encode())[:10] + b"\xff" * 50),
    ],
    ids=["format", "syntax", "no labels", "binary", "no gzip", "cut gzip", "spoilt gzip"],
)
def test_a_bad_thesaurus_stops_the_build_before_any_request(cbs, build, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        build(thesauri=[tmp_path / name])
    assert cbs.seen == []


def test_a_synonym_from_a_thesaurus_finds_the_figure(cbs, build, index, tmp_path):
    cbs.script = partial(small_cbs, tables=["T1"])
    (tmp_path / "a.ttl").write_text(SKOS + '<urn:a> skos:prefLabel "fietsen"@nl; skos:altLabel "plofkarren"@nl .')
    answers = []
    for thesauri in ([], [tmp_path / "a.ttl"]):
        build(thesauri=thesauri)
        answers.append(Engine.open(index, model="greedy").ask("Hoeveel plofkarren waren er in 2023?").value)
    assert answers == [None, 7]


def test_the_thesaurus_of_cbs_is_read(shared):
    concepts = [concept for path in shared.glob("cbs/taxonomy/*.ttl.gz") for concept in read_skos(path)]
    grazing = (Phrase("beweiding", "nl"), Phrase("grazing", "en"))
    assert len(concepts) > 5000
    assert Concept(grazing, (Phrase("weidegang", "nl"),)) in concepts


def test_translations_lie_close_and_labels_are_encoded_once(monkeypatch):
    encoder, labels = Encoder(), ["werkloosheid", "unemployment", "aardappeloogst", "werkloosheid"]
    vectors = encoder.encode_labels(labels, silent, "")
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=0.01)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3
    monkeypatch.delattr(Encoder, "encode")
    assert np.array_equal(encoder.encode_labels(labels, silent, ""), vectors)


@pytest.mark.filterwarnings("ignore")
def test_an_encoder_from_a_folder_agrees_with_its_original_and_damage_is_named(tmp_path, monkeypatch):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    from cbsqa.retrieval.encoder_export import load_pretrained

    monkeypatch.setenv("CBSQA_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "model").mkdir()
    with pytest.raises(InputError, match="Cannot load the encoder"):
        Encoder(str(folder))
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "een", "fiets", "huis"]
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(folder)
    BertTokenizer(vocab={word: number for number, word in enumerate(words)}).save_pretrained(folder)
    texts = ["fiets", "een huis " * 20]
    original = load_pretrained(str(folder)).encode(texts, normalize_embeddings=True)
    assert Encoder(str(folder)).encode(texts) == pytest.approx(original, abs=0.02)

    next(tmp_path.glob("cache/encoders/*/model.onnx")).write_bytes(b"cut")
    with pytest.raises(IndexUnusableError, match="encoder is damaged; delete"):
        Encoder(str(folder))


def test_encoder_settings_are_read_leniently(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3,2")
    assert thread_count() == 3
    assert encoder_name("RobBERT") == "pdelobelle/robbert-v2-dutch-base"
