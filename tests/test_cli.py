import csv
import io
import json
import os
import shutil
import subprocess
import sys

import pytest
import rdflib
import tenacity
from click.testing import CliRunner
from scripted_server import Reply, scripted_server, small_cbs

from cbsqa.building import build_index
from cbsqa.cli.main import cli
from cbsqa.kg_builder.index_folder import IndexFolder, Origin

ASK = ("ask", "--model", "greedy")
HOUSE = "Wat kostte een koophuis in Amsterdam gemiddeld in 2023?"
DEMO_PRICE = "(VALUE DEMO1 (MSR (Prijs)) (DIM RegioS (GM0363)) (DIM Perioden (2023JJ00)))"
BIKES = "Hoeveel fietsen waren er in 2023?"
BIKES_CELL = "(VALUE T1 (MSR (M1)) (DIM Perioden (2023JJ00)))"


def cbsqa(*arguments, **options):
    """An exception that would reach the user as a traceback fails the test."""
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False, **options)


def answered(*arguments, **options):
    result = cbsqa(*arguments, "--json", **options)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def assert_one_line_error(result, cause):
    assert (result.exit_code, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert line.startswith("Error: ") and cause in line and len(line) < 500


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr("cbsqa.sources.http._BACKOFF", tenacity.wait_none())


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with scripted_server(lambda path: small_cbs(path, tables=["T1"])) as server:
        server.index = tmp_path_factory.mktemp("small")
        build_index(server.index, Origin("cbs", server.url))
        yield server


@pytest.fixture
def index(small, tmp_path):
    """A copy with an empty cache. Its files have new times, as after any plain copy."""
    return shutil.copytree(small.index, tmp_path / "index", copy_function=shutil.copy)


def test_a_question_gets_the_cell_and_its_justification(exact_index):
    result = cbsqa(*ASK, *HOUSE.split(), "--index", exact_index)
    assert (result.exit_code, result.stderr) == (0, "")
    for part in ("568161 euro", "83625NED", "opendata.cbs.nl/statline", "CC BY 4.0", "/Observations?"):
        assert part in result.stdout


def test_an_answers_expression_runs_again_from_standard_input(exact_index):
    asked = answered(*ASK, HOUSE, env={"CBSQA_INDEX": str(exact_index)})
    again = answered("run", "-", "--index", exact_index, input=asked["expression"].encode("utf-8-sig"))
    assert again["cells"] == asked["cells"]
    assert (again["value"], again["demo"]) == (568161, False)


def test_no_answer_is_no_failure(index):
    assert answered("run", BIKES_CELL.replace("DIM Perioden (2023JJ00)", "DIM Perioden ((BEFORE 2022JJ00))"),
                    "--index", index)["status"] == "no_answer"  # fmt: skip


def test_csv_has_a_row_per_cell(exact_index):
    expression = "(VALUE 83625NED (MSR (M001534)) (DIM RegioS (GM0363)) (DIM Perioden (2022JJ00 2023JJ00)))"
    result = cbsqa("run", expression, "--format", "csv", "--index", exact_index)
    rows = {row["Perioden"]: row for row in csv.DictReader(io.StringIO(result.stdout))}
    assert sorted(rows) == ["2022JJ00", "2023JJ00"]
    assert [rows["2023JJ00"][name] for name in ("RegioS_title", "value", "unit")] == ["Amsterdam", "568161", "euro"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["ask"],
        ["ask", "x", "--batch", "-"],
        ["ask", "--batch", "-", "--format", "csv"],
        ["ask", "--batch", "no-such-file"],
        ["ask", "x", "--json", "--format", "csv"],
        ["ask", "x", "--retriever", "psychic"],
        ["ask", "x", "--demo", "--index", "somewhere"],
        ["run"],
        ["graph", "--json"],
        ["build", "cbs", "--thesaurus", "no-such-file"],
        ["answer"],
    ],
    ids=" ".join,
)
def test_bad_usage_exits_with_2(arguments):
    result = cbsqa(*arguments, env={"CBSQA_INDEX": "elsewhere"})
    assert (result.exit_code, result.stdout) == (2, "")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([*ASK, ""], "empty"),
        ([*ASK, " \u200b\n"], "empty"),
        ([*ASK, "fiets " * 100_000], "the limit is"),
        ([*ASK, BIKES, "--context", "(VALUE"], "never closed"),
        (["ask", BIKES, "--model", "oracle"], "Unknown model"),
        (["run", BIKES_CELL[:-1]], "never closed (at character 1)"),
        (["run", "(" * 100_000], "deeper than"),
        (["run", "-"], "Expected"),
        (["run", "(VALUE T9 (MSR (M1)))"], "Unknown table 'T9'"),
        (["run", "(VALUE T1 (MSR (M9)))"], "M9"),
        (["run", "(VALUE T1 (MSR (M1)) (DIM Kleur (rood)))"], "Kleur"),
        (["graph", "DROP ALL"], "updates are not allowed"),
        (["graph", "-o", "no/such/folder"], "no/such/folder"),
        (["build", "cbs", "--base-url", "http://["], "base URL"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_bad_input_gets_one_line_and_leaves_the_index(index, arguments, cause):
    assert_one_line_error(cbsqa(*arguments, "--index", index, input=b"\xff\xfe"), cause)
    assert answered("run", BIKES_CELL, "--index", index)["value"] == 7


def test_an_unknown_table_or_a_bad_setting_stops_a_build(small, index):
    before, build = IndexFolder(index).manifest(), ("build", "cbs", "--base-url", small.url, "--index", index)
    assert_one_line_error(cbsqa(*build, "--tables", "T1,T9"), "Unknown table T9")
    assert_one_line_error(cbsqa(*build, env={"CBSQA_DEADLINE": "soon"}), "CBSQA_DEADLINE")
    assert IndexFolder(index).manifest() == before


@pytest.mark.parametrize("command", [[*ASK, BIKES], ["run", BIKES_CELL], ["graph"]], ids=lambda own: own[0])
def test_a_missing_index_folder_is_an_error_and_is_not_made(tmp_path, command):
    assert_one_line_error(cbsqa(*command, "--index", tmp_path / "absent"), "There is no index")
    assert not (tmp_path / "absent").exists()


def overwrite_second_half(path):
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\x7f"))


DAMAGE = {
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "deleted": lambda path: path.unlink(),
    "overwritten": overwrite_second_half,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_to_any_file_of_the_index_is_named(index, damage):
    files = [index / "cbsqa-index.json", *index.glob("cbsqa-version-*/*/**/*")]
    files = [path for path in files if path.is_file() and path.stat().st_size and not path.name.startswith("LOG")]
    assert {path.suffix for path in files} >= {".json", ".npy", ".faiss", ".sst"}
    for path in files:
        content = path.read_bytes()
        DAMAGE[damage](path)
        assert_one_line_error(cbsqa(*ASK, BIKES, "--index", index), "`cbsqa build")
        path.write_bytes(content)
    assert answered(*ASK, BIKES, "--index", index)["value"] == 7


@pytest.mark.parametrize("manifest", ["[]", "{}", '{"format": 99}', "null"])
def test_a_strange_manifest_is_named(index, manifest):
    (index / "cbsqa-index.json").write_text(manifest)
    assert_one_line_error(cbsqa("run", BIKES_CELL, "--index", index), "`cbsqa build`")


@pytest.mark.parametrize("damage", [*DAMAGE, "unwritable"])
def test_a_damaged_cache_costs_no_answer(index, damage):
    if damage == "unwritable":
        (index / "cells.sqlite").mkdir()
    else:
        # A process of its own, so that the cache is closed before it is damaged.
        command = [sys.executable, "-m", "cbsqa", "run", BIKES_CELL, "--index", index]
        subprocess.run(command, check=True, capture_output=True)
        DAMAGE[damage](index / "cells.sqlite")
    assert answered("run", BIKES_CELL, "--index", index)["value"] == 7


@pytest.mark.parametrize(
    ("reply", "cause"),
    [(b"<html>\n<p>Onderhoud</p>", "HTML instead of JSON"), (Reply(status=503), "status 503")],
    ids=["html", "503"],
)
def test_a_failing_cbs_gets_one_line_and_no_demo_figure(small, index, monkeypatch, reply, cause):
    with monkeypatch.context() as patch:
        patch.setattr(small, "script", lambda _: reply)
        for command in ([*ASK, BIKES], ["run", BIKES_CELL], ["build", "cbs", "--base-url", small.url]):
            assert_one_line_error(cbsqa(*command, "--index", index), cause)
    assert answered(*ASK, BIKES, "--index", index)["value"] == 7


def test_a_hanging_cbs_meets_the_deadline_setting(standin, exact_index):
    standin.spoil("hang", times=10)
    try:
        cell = "(VALUE 83625NED (MSR (M001534)) (DIM RegioS (GM0193)) (DIM Perioden (1997JJ00)))"
        result = cbsqa("run", cell, "--index", exact_index, env={"CBSQA_DEADLINE": "0.4"})
    finally:
        standin.spoil("hang", times=0)
    assert_one_line_error(result, "within 0.4 s")


def test_a_plain_ask_builds_the_key_figures_once(standin, tmp_path):
    env = {"XDG_DATA_HOME": str(tmp_path), "CBSQA_BASE_URL": standin.url}
    assert_one_line_error(cbsqa(*ASK, "", env=env), "empty")
    assert not any(tmp_path.iterdir())
    first, second = (cbsqa(*ASK, HOUSE, "--json", env=env) for _ in range(2))
    assert json.loads(first.stdout)["value"] == json.loads(second.stdout)["value"] == 568161
    assert "Reading tables" in first.stderr and second.stderr == ""
    manifest = IndexFolder(tmp_path / "cbsqa" / "index").manifest()
    assert manifest.origin.tables == "key-figures" and 10 < manifest.tables < 40


def test_a_plain_ask_without_cbs_fails_and_never_falls_back_to_the_demo(tmp_path):
    with scripted_server(small_cbs) as closed:
        pass
    result = cbsqa(*ASK, HOUSE, env={"XDG_DATA_HOME": str(tmp_path), "CBSQA_BASE_URL": closed.url})
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.splitlines()[-1].startswith("Error: CBS is unreachable")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("form", ["text", "json", "csv"])
@pytest.mark.parametrize(
    "command",
    [
        [*ASK, HOUSE],
        [*ASK, "Who won the world cup?"],
        ["run", DEMO_PRICE, "--language", "en"],
        ["run", "(AVG (Perioden) (VALUE DEMO1 (MSR (Prijs)) (DIM Perioden (2022JJ00 2023JJ00))))"],
    ],
    ids=["ask", "no answer", "run", "calculated"],
)
def test_every_demo_answer_is_marked(demo, command, form):
    result = cbsqa(*command, "--demo", "--format", form)
    assert result.exit_code == 0
    assert "geen CBS-cijfers" in result.output or "not CBS figures" in result.output
    assert "opendata.cbs.nl" not in result.output and "CC BY" not in result.output
    if form == "json":
        assert json.loads(result.stdout)["demo"]
    if form == "csv":
        assert all(row["source"].startswith("Demo:") for row in csv.DictReader(io.StringIO(result.stdout)))


def test_a_batch_answers_each_line_in_order_whatever_happens_to_the_others(demo):
    records = [
        {"question": HOUSE},
        {"question": ""},
        {"question": "En in 2019?", "context": DEMO_PRICE},
        {"question": "Who won the world cup?"},
    ]
    result = cbsqa(*ASK, "--demo", "--batch", "-", input="\n\n".join(map(json.dumps, records)))
    answers = [json.loads(line) for line in result.stdout.splitlines()]
    assert [own["status"] for own in answers] == ["answer", "no_answer", "answer", "no_answer"]
    assert [own["period"] for own in answers] == ["2023", None, "2019", None]
    assert [own["failed"] for own in answers] == [False, True, False, False]
    assert all(own["demo"] for own in answers)
    assert result.exit_code == 1 and "1 of 4 questions failed" in result.stderr


def test_a_batch_file_is_checked_before_any_answer(index, tmp_path):
    batch, line = tmp_path / "questions.jsonl", json.dumps({"question": BIKES})
    batch.write_text(f"{line}\r\n", "utf-8-sig")
    assert answered(*ASK, "--batch", batch, "--index", index)["value"] == 7
    batch.write_text(f"{line}\n{BIKES}\n")
    assert_one_line_error(cbsqa(*ASK, "--batch", batch, "--index", index), "line 2")


@pytest.mark.parametrize("content", ["{}\n", "Vragen van de redactie;\nnr;Vraag\n;\n1;{}\n"])
def test_a_batch_can_be_plain_lines_or_csv(index, content):
    result = cbsqa(*ASK, "--batch", "-", "--index", index, input=content.format(BIKES))
    assert (result.exit_code, json.loads(result.stdout)["value"]) == (0, 7)


def test_graph_exports_and_queries(index, tmp_path):
    query, output = "SELECT ?id { ?t a qb:DataSet; dct:identifier ?id }", tmp_path / "out.ttl"
    assert cbsqa("graph", query, "--index", index).stdout == '?id\n"T1"\n'
    assert answered("graph", query, "--index", index)["results"]["bindings"][0]["id"]["value"] == "T1"
    assert cbsqa("graph", "ASK { ?t a qb:DataSet }", "--index", index).stdout == "true\n"
    cbsqa("graph", "CONSTRUCT WHERE { ?t a qb:DataSet }", "--index", index, "-o", output)
    assert cbsqa("graph", "broken", "--index", index, "-o", output).exit_code == 1
    assert len(rdflib.Graph().parse(output)) == 1
    assert '"Fietsen; T1"@nl' in cbsqa("graph", "--index", index).stdout


def test_a_real_process_copes_with_an_ascii_terminal(index):
    command = [sys.executable, "-m", "cbsqa", *ASK, BIKES, "--index", index]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stderr) == (0, "")
    assert "7 aantal" in done.stdout


def test_a_real_process_is_quiet_when_its_reader_leaves(index):
    command = [sys.executable, "-m", "cbsqa", "graph", "--index", index]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"@prefix")
        process.stdout.close()
        assert process.stderr.read() == b""


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "cbsqa", "--help"], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "click" in imported
    assert not imported & {"torch", "numpy", "onnxruntime", "pyoxigraph", "requests"}
