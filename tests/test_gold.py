"""The gold expressions of the question files, through the parser and the executor."""

import importlib.util
from pathlib import Path

import pytest

from cbsqa.question_files import read_records
from cbsqa.sexpr.parser import parse

ROOT = Path(__file__).resolve().parents[1]


def expressions(paths):
    records = [record for path in paths for record in read_records(path)]
    return [
        text
        for record in records
        for text in [record["expression"], record.get("original"), *record.get("also", [])]
        if text
    ]


def assert_round_trip(texts):
    assert len(texts) > 1000
    assert [text for text in texts if parse(str(parse(text))) != parse(text)] == []


def test_published_gold_expressions_round_trip(shared):
    assert_round_trip(expressions((shared / "cbs" / "questions").glob("*.jsonl")))


def test_training_expressions_round_trip():
    assert_round_trip(expressions((ROOT / "training" / "questions").glob("*.jsonl")))


def test_everyday_values_come_out_of_their_gold_expressions(shared, greedy):
    records = [r for r in read_records(shared / "cbs" / "questions" / "everyday-dev.jsonl") if r["value"] is not None]
    assert len(records) > 100
    for record in records:
        tolerance = 1e-3 if record["kind"] == "complex" else 1e-9
        for text in [record["expression"], *record["also"]]:
            assert greedy.run(text).value == pytest.approx(record["value"], rel=tolerance), text


def test_the_benchmark_counts_each_cause(demo, tmp_path):
    spec = importlib.util.spec_from_file_location("gold_expressions", ROOT / "benchmarks" / "gold_expressions.py")
    spec.loader.exec_module(benchmark := importlib.util.module_from_spec(spec))
    path = tmp_path / "questions.jsonl"
    path.write_text(
        """{"question": "a", "expression": "(VALUE DEMO2 (MSR (Bevolking)) (DIM Perioden (2015JJ00)))", "value": 17e6}
        {"question": "wrong", "expression": "(VALUE DEMO2 (MSR (Bevolking)))", "value": 1}
        {"question": "none", "expression": null}
        {"question": "broken", "expression": "(VALUE", "value": 1}
        {"question": "elsewhere", "expression": "(VALUE DEMO9 (MSR (M)))", "also": ["(VALUE DEMO2 (MSR (M)))"]}
        {"question": "rate", "expression": "(SUM (RegioS) (VALUE DEMO1 (MSR (Prijs)) (DIM RegioS (PV20 PV26))))"}"""
    )
    assert benchmark.counts(list(benchmark.outcomes(demo, path))) == {
        "expressions": 6,
        "parse": 5,
        "round_trip": 5,
        "execute": 2,
        "with_value": 3,
        "value_right": 1,
        "not_executed": {
            "does not parse": 1,
            "table not indexed": 1,
            "code not in the table": 1,
            "adds rates, indices or averages": 1,
        },
    }
