"""The metrics agree with the independent reference scorer."""

import random
import runpy
from collections import Counter
from dataclasses import replace

import pytest

from cbsqa.answers.answer import Alternative, Answer
from cbsqa.eval.evaluation import evaluate
from cbsqa.eval.gold import read_golds
from cbsqa.eval.judging import Judge
from cbsqa.eval.summary import summarise
from cbsqa.question_files import read_records
from cbsqa.sexpr.parser import parse
from cbsqa.sexpr.tree import Comparison, Dim, Join, Operation, Rule, values_of, with_values

SHARED_METRICS = "table measure dim_f1 obs_f1 exact strict value precision coverage refused".split()


@pytest.fixture(scope="module")
def reference(shared):
    return runpy.run_path(str(shared / "tools" / "score.py"))


def mutated_value(value, defaults, rng):
    others = list(value.dims)
    dim = others.pop(rng.randrange(len(others))) if others else Dim("Perioden", ("2020JJ00",))
    unnamed = rng.choice([name for name in [*defaults, "Extra", "More"] if name != dim.name])
    others = [own for own in others if own.name != unnamed]
    dims = [
        [],
        [replace(dim, codes=())],
        [replace(dim, codes=dim.codes[::-1])],
        [replace(dim, codes=(*dim.codes[1:], "A"))],
        [replace(dim, codes=(*dim.codes, "A", "B"))],
        [replace(dim, codes=tuple(f"{code}_2" for code in dim.codes))],
        [replace(dim, rules=(Rule("LATEST"),))],
        [dim, Dim(unnamed, tuple(defaults.get(unnamed, ["T"])[:1]))],
        [dim, Dim(unnamed, ("A",))],
        [dim, Dim(unnamed, ("A", "B"))],
    ]
    return rng.choice(
        [
            *(replace(value, dims=(*others, *own)) for own in dims),
            replace(value, table=value.table.swapcase()),
            replace(value, table=f"{value.table}x"),
            replace(value, measures=("Other",)),
            replace(value, measures=(*value.measures, "Other"), comparison=None),
            replace(value, measures=tuple(f"{code.rpartition('_')[0] or code}_99" for code in value.measures)),
            replace(value, measures=value.measures[:1], comparison=Comparison(">", 5)),
        ]
    )


def mutated(tree, defaults, rng):
    values = values_of(tree)
    if rng.random() < 0.75:
        return with_values(tree, tuple(mutated_value(v, defaults, rng) if rng.random() < 0.8 else v for v in values))
    operand = tree.operand if isinstance(tree, Operation) else tree
    return rng.choice(
        [
            operand,
            values[-1],
            Operation("SUM", None, operand),
            Operation("MAX", "Perioden", operand),
            Join(("Key",), values[-1], values[0] if len(values) == 2 else replace(values[0], table="second")),
        ]
    )


def mutated_answer(record, rng):
    text = None
    if record["expression"] and rng.random() < 0.95:
        tree = parse(rng.choice([record["expression"], *record.get("also", [])]))
        for _ in range(rng.randrange(3)):
            tree = mutated(tree, record.get("defaults", {}), rng)
        text = str(tree) if rng.random() < 0.95 else str(tree)[:-1]
    if rng.random() < 0.3:
        return Answer(status="clarify", language="en", text="", alternatives=[Alternative(text, "", 0)] if text else [])
    value = (record.get("value") or 0) * rng.choice([1, 1, 1.0005, 2])
    return Answer(status="answer", language="en", text="", expression=text, value=value)


@pytest.mark.parametrize("name", ["everyday-dev", "gecko-dev", "locust-nl-dev", "locust-en-train"])
def test_each_mark_agrees_on_mutated_gold_expressions(shared, reference, demo, name):
    records, rng, judge = read_records(shared / "cbs" / "questions" / f"{name}.jsonl"), random.Random(name), Judge(demo)
    exact = Counter()
    for record, gold in 4 * list(zip(records, read_golds(records), strict=True)):
        answer = mutated_answer(record, rng)
        marks = {name: mark for name, mark in judge.result(gold, answer).marks.items() if name in SHARED_METRICS}
        expected = {name: float(mark) for name, mark in reference["judge"](record, answer.to_dict()).items()}
        assert marks == pytest.approx(expected), (record, answer)
        exact[marks.get("exact")] += 1
    assert min(exact[0], exact[1]) > 100


def test_the_figures_agree_on_real_answers(shared, reference, greedy):
    records = read_records(shared / "cbs" / "questions" / "everyday-dev.jsonl")
    expected = reference["score"](records, [greedy.ask(record["question"]).to_dict() for record in records])
    figures = summarise(evaluate(greedy, records))
    assert {name: figures[name] for name in expected} == expected
    assert 0 < expected["exact"] < 1
