"""`cbsqa eval` on the demo tables, with the files that it reads and writes."""

import csv
import io
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from cbsqa.cli.main import cli
from cbsqa.eval.results import read_results
from cbsqa.eval.summary import report

BREDA = "(VALUE DEMO1 (MSR (Prijs)) (DIM RegioS (GM0758)) (DIM Perioden (2020JJ00)))"
RECORDS = [
    {"question": "Gemiddelde verkoopprijs koopwoningen in Breda in 2020", "expression": BREDA, "kind": "[b]cell"},
    {"question": "Gemiddelde verkoopprijs koopwoningen in Breda in 2021", "expression": BREDA, "kind": "[b]cell"},
    {"question": '=Hoeveel "pinguïns"; zijn er, op Mars?', "expression": None},
]


def run(*arguments):
    return CliRunner().invoke(cli, ["eval", "--demo", "--model", "greedy", *arguments], catch_exceptions=False)


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


@pytest.fixture(autouse=True)
def questions(tmp_path, monkeypatch, demo):
    monkeypatch.chdir(tmp_path)
    Path("q.jsonl").write_text(lines(RECORDS), encoding="utf-8")


def test_figures_can_be_recomputed_from_the_saved_results():
    Path("tables.txt").write_text("# held out\n\ndemo1\n")
    figures = json.loads(run("q.jsonl", "q.jsonl", "--json", "--results", "r.jsonl", "--unseen", "tables.txt").stdout)
    assert [figures[name] for name in ("n", "table", "exact", "refused", "accuracy@1")] == [6, 1, 0.5, 1, 1]
    assert (figures["misses"], figures["by_tables"]["listed"]["n"]) == ({"period": 2}, 4)
    assert figures.pop("settings")["model"] == "greedy"
    assert report(read_results(Path("r.jsonl")), ["DEMO1"]) == figures


def test_the_table_has_a_column_per_kind():
    rows = [line.split() for line in run("q.jsonl").stdout.splitlines()]
    assert ["all", "[b]cell", "unanswerable"] in rows
    assert ["exact", "0.500", "0.500", "-"] in rows
    assert ["miss:", "period", "1", "1", "0"] in rows


def test_a_failed_question_counts_as_wrong_and_fails_the_command():
    Path("q.jsonl").write_text(lines([RECORDS[0], {"question": " ", "expression": BREDA}]))
    result = run("q.jsonl", "--json")
    assert (result.exit_code, json.loads(result.stdout)["exact"]) == (1, 0.5)
    assert "1 of 2 questions failed and count as wrong; the first: The question is empty" in result.stderr


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8-sig", "\r\n\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")])
def test_question_files_as_editors_save_them(encoding, ending):
    Path("q.jsonl").write_bytes(lines(RECORDS).replace("\n", ending).encode(encoding))
    run("q.jsonl", "--results", "r.jsonl")
    assert [result.question for result in read_results(Path("r.jsonl"))] == [own["question"] for own in RECORDS]


def test_half_an_emoji_in_a_question_does_not_lose_the_results():
    Path("q.jsonl").write_text('{"question": "pinguins \\ud83d", "expression": null}')
    assert run("q.jsonl", "--results", "r.jsonl", "--sheet", "sheet.csv").exit_code == 0
    assert read_results(Path("r.jsonl"))[0].question == "pinguins ?"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "bad.jsonl: there are no questions"),
        ("question,expression", "bad.jsonl, line 1: not JSON"),
        (lines([RECORDS[0], {"question": "a", "gold": BREDA}]), 'bad.jsonl, question 2: no "expression"'),
        (lines([{"question": "a", "expression": "(VALUE"}]), "question 1: This bracket is never closed"),
        (lines([{"question": "a", "expression": BREDA, "value": "1,5"}]), "$.value"),
    ],
)
def test_a_bad_question_file_gets_one_line(content, message):
    Path("bad.jsonl").write_text(content)
    result = run("q.jsonl", "bad.jsonl")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr


@pytest.mark.parametrize("option", ["--results", "--sheet"])
def test_an_output_never_replaces_an_input(option):
    assert run("q.jsonl", option, "./q.jsonl").exit_code == 2
    assert Path("q.jsonl").read_text(encoding="utf-8") == lines(RECORDS)


@pytest.fixture
def sheet():
    run("q.jsonl", "--sheet", "sheet.csv")
    return list(csv.reader(io.StringIO(Path("sheet.csv").read_text(encoding="utf-8-sig"))))


def save(rows, separator=",", encoding="utf-8"):
    with Path("judged.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return run("--judged", "judged.csv", "--json")


def test_the_sheet_leaves_only_misses_open_and_runs_no_formula(sheet):
    assert [row[3] for row in sheet] == ["relevant", "yes", "", "yes"]
    assert sheet[3][1] == "'" + RECORDS[2]["question"]
    figures = json.loads(run("--judged", "sheet.csv", "--json").stdout)
    assert (figures["unjudged"], figures["relevancy"]) == (1, 0.667)


@pytest.mark.parametrize(
    ("separator", "encoding", "verdict", "score"),
    [
        (";", "cp1252", "Ja ", 1),
        (",", "utf-8-sig", "1", 1),
        ("\t", "utf-16", "NEE", 0.5),
        (";", "utf-8", "ONWAAR", 0.5),
    ],
)
def test_a_judged_sheet_as_spreadsheets_save_it(sheet, separator, encoding, verdict, score):
    sheet[0], sheet[2][3] = [name.title() for name in sheet[0]], verdict
    rows = [["Beoordeling"], [], *(row[::-1] for row in sheet), [""] * 7]
    figures = json.loads(save(rows, separator, encoding).stdout)
    assert (figures["n"], figures["unjudged"], figures["by_kind"]["[b]cell"]["relevancy"]) == (3, 0, score)


def test_an_unclear_verdict_is_never_guessed(sheet):
    sheet[2][3] = "misschien"
    result = save(sheet)
    assert result.exit_code == 1
    assert "line 3: 'misschien'" in result.stderr
