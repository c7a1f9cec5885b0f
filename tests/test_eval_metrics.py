"""The metrics on answers written out by hand."""

import pytest

from cbsqa.answers.answer import Alternative, Answer
from cbsqa.eval.gold import read_golds
from cbsqa.eval.judging import Judge
from cbsqa.eval.summary import precision_at, precision_coverage_curve, report, summarise
from cbsqa.eval.text_overlap import corpus_bleu, rouge2

TABLES = ["DEMO1", "DEMO2"]


def cell(table="DEMO2", measure="Bevolking", sex="3000", region="GM0758", period="2020JJ00"):
    return f"(VALUE {table} (MSR ({measure})) (DIM Geslacht ({sex})) (DIM RegioS ({region})) (DIM Perioden ({period})))"


def stated(expression, **fields):
    return Answer(status="answer", language="en", text="", expression=expression, **fields)


def held_back(*expressions, **fields):
    alternatives = [Alternative(expression, "", 0.3) for expression in expressions]
    return Answer(status="no_answer", language="en", text="", alternatives=alternatives, **fields)


@pytest.fixture
def judged(demo):
    def result(expression, answer, retrieved=TABLES, **fields):
        (gold,) = read_golds([{"question": "q", "expression": expression, **fields}])
        return Judge(demo).result(gold, answer, retrieved)

    return result


def test_rouge_and_bleu_check_values():
    gold = "(VALUE (T1 (MSR M1_2 (WHERE (DIM TC <TC>)))))"
    found = gold.replace("M1_2", "M9")
    assert round(rouge2(gold, found), 3) == 0.667
    assert round(corpus_bleu([(gold, found)]), 2) == 77.63


@pytest.mark.parametrize(("measure", "expected"), [("a", 0.667), ("b", 0)])
def test_observation_f1_check_values(judged, measure, expected):
    result = judged("(VALUE T (MSR (a)) (DIM D (x y)))", stated(f"(VALUE T (MSR ({measure})) (DIM D (x z)))"))
    assert round(result.marks["obs_f1"], 3) == expected


def test_masking_forgives_time_and_place_only(judged):
    moved = judged(cell(), stated(cell(region="GM0193", period="2021JJ00")))
    form = "(VALUE (DEMO2 (MSR Bevolking (WHERE (DIM GC <GC>) (DIM Geslacht 3000) (DIM TC <TC>)))))"
    assert moved.compared["bleu_masked"] == (form, form)
    assert moved.marks["exact_masked"] == moved.marks["rouge2_masked"] == moved.marks["dim_f1_masked"] == 1
    assert moved.marks["exact"] == 0 < moved.marks["rouge2"] < 1
    other = judged(cell(), stated(cell(sex="4000")))
    assert (other.marks["exact_masked"], other.marks["dim_f1_masked"]) == (0, pytest.approx(5 / 6))


@pytest.mark.parametrize(
    ("gold", "answer", "fields", "miss"),
    [
        (cell(), stated(cell()), {}, None),
        (cell(), stated(cell(sex="4000")), {"also": [cell(sex="4000")]}, None),
        (cell("DEMO9"), stated(cell()), {}, "table not indexed"),
        (cell("DEMO3"), stated(cell()), {}, "table not retrieved"),
        (cell("DEMO1"), stated(cell()), {}, "wrong table"),
        (cell(), held_back(), {}, "wrong table"),
        (cell(), stated(cell(measure="Other")), {}, "measure"),
        (cell(), stated(cell(region="GM0193", period="2021JJ00")), {}, "member"),
        (cell(), stated(cell(period="2021JJ00")), {}, "period"),
        (f"(SUM (Perioden) {cell()})", stated(f"(AVG (Perioden) {cell()})"), {}, "operator"),
        (cell(measure="Bevolking > 5"), stated(cell(measure="Bevolking > 6")), {}, "operator"),
        (f"(TOP (RegioS) 3 {cell(region='')})", stated(f"(TOP (RegioS) 5 {cell(region='')})"), {}, "operator"),
        (f"(DIFF (RegioS) {cell(region='A B')})", stated(f"(DIFF (RegioS) {cell(region='B A')})"), {}, "operator"),
        (f"(SUM (RegioS) {cell(region='A B')})", stated(f"(SUM (RegioS) {cell(region='B A')})"), {}, None),
        (f"(JOIN (K) {cell(sex='A')} {cell()})", stated(f"(JOIN (K) {cell(sex='B')} {cell()})"), {}, "member"),
        (cell(), held_back(cell(period="(LATEST)")), {}, "rules not written out"),
        (cell(), stated(cell(), value=2), {"value": 1}, "value"),
        (cell(), stated(cell(sex="4000")), {"doubtful": True}, "doubtful gold"),
        (cell(), held_back(cell()), {"value": 1}, "held back although right"),
        (None, stated(cell()), {}, "answered although unanswerable"),
        (None, held_back(cell()), {}, None),
        (None, held_back(failed=True), {}, "failed"),
    ],
)
def test_stage_of_a_miss(judged, gold, answer, fields, miss):
    assert judged(gold, answer, **fields).miss == miss


@pytest.mark.parametrize(
    ("gold", "reading"),
    [
        ("(VALUE (DEMO2 (MSR Bevolking (WHERE (DIM Geslacht 3000) (DIM TC 2020JJ00) (DIM GC GM0758)))))", cell()),
        (cell(period="(RANGE 2019JJ00 2020JJ00)"), cell(period="2019JJ00 2020JJ00")),
    ],
)
def test_gold_may_use_the_gecko_form_and_rules(judged, gold, reading):
    assert judged(gold, stated(reading)).right
    assert not judged(gold, stated(reading.replace("2020", "2021"))).right


def test_failures_stay_in_the_denominator(judged):
    failure = held_back(failed=True)
    figures = summarise([judged(cell(), stated(cell())), judged(cell(), failure, []), judged(None, failure)])
    assert (figures["failed"], figures["refused"]) == (2, 0)
    assert {figures[name] for name in ("table", "exact", "rouge2", "rouge2_masked", "coverage", "accuracy@2")} == {0.5}
    assert figures["bleu"] < 50


def test_half_a_join_retrieved_scores_half(judged):
    result = judged(f"(JOIN (Perioden) {cell('DEMO1')} {cell()})", held_back(), ["x", "demo2", "y", "DEMO1"])
    assert result.gold_ranks == [4, 2]
    assert [result.marks[name] for name in ("accuracy@1", "accuracy@2", "accuracy@5", "mrr")] == [0, 0.5, 1, 0.5]


def test_precision_at_a_coverage_ignores_the_order_of_ties(judged):
    right, wrong = cell(), cell(sex="4000")
    answers = [
        stated(right, confidence=0.9),
        stated(wrong, confidence=0.7),
        stated(right, confidence=0.7),
        held_back(right, confidence=0.2),
    ]
    results = [*(judged(right, answer) for answer in answers), judged(None, stated(right, confidence=1))]
    assert precision_coverage_curve(results) == [(0.9, 0.25, 1), (0.7, 0.75, 2 / 3), (0.2, 1, 0.75)]
    assert precision_at(results, 0.5) == precision_at(results[::-1], 0.5) == 0.75


def test_figures_split_by_kind_and_by_listed_tables(judged):
    results = [
        judged(cell(), stated(cell())),
        judged(f"(JOIN (Perioden) {cell()} {cell('DEMO1')})", held_back()),
        judged(None, held_back()),
    ]
    figures = report(results, unseen=["demo1"])
    assert {kind: own.get("exact") for kind, own in figures["by_kind"].items()} == {
        "VALUE": 1,
        "JOIN": 0,
        "unanswerable": None,
    }
    assert {name: (own["n"], own["exact"]) for name, own in figures["by_tables"].items()} == {
        "listed": (1, 0),
        "unlisted": (1, 1),
    }
