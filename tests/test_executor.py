"""Defaults, empty cells, ties, the cell limit and the number of calls."""

from datetime import date

import pytest
from small_tables import SmallTable, along, dimension

from cbsqa import Engine
from cbsqa.building import build_index
from cbsqa.execution.refusals import NoFigureError, UnsoundError
from cbsqa.kg_builder.index_folder import Origin
from cbsqa.sources.tables import Member

ALL = "(VALUE T (MSR (M)) (DIM Soort ()))"
MUNICIPALITIES = "(DIM RegioS ((LEVEL municipality)))"
LISTED = "(VALUE T (MSR (M)) (DIM Soort (m0 m1 m2)))"


def years(*codes):
    return dimension(*(Member(code, code[:4]) for code in codes), name="Perioden", kind="time")


def test_each_default_is_an_assumption_and_is_written_out(demo):
    answer = demo.run("(VALUE DEMO2 (MSR (Bevolking)))", today=date(2022, 6, 1))
    members = {"Geslacht": "T001038", "RegioS": "NL01", "Perioden": "2022JJ00"}
    assert {own.dimension: own.member for own in answer.justification.assumptions} == members
    assert answer.cells[0].members == members
    again = demo.run(answer.expression, today=date(2030, 1, 1))
    assert again.cells == answer.cells
    assert not again.justification.assumptions


def test_the_latest_period_is_the_latest_with_a_value():
    table = SmallTable([years(*(f"{year}JJ00" for year in range(2010, 2026)))], {("2011JJ00",): 1, ("2012JJ00",): 2})
    assert table.run("(VALUE T (MSR (M)))").period == "2012"


def test_a_running_year_is_no_whole_year(greedy):
    today, value = date(2026, 9, 1), "(VALUE 85429NED (MSR (D001636)) {})"
    assert greedy.run(value.format(""), today=today).period == "2025"
    assert greedy.run(value.format("(DIM Perioden ((AFTER 2024JJ00)))"), today=today).period == "2025"
    assert greedy.run(value.format("(DIM Perioden (2026JJ00))"), today=today).period == "2026 januari-april"


@pytest.mark.parametrize(("rule", "values"), [("AFTER 2020SJ00", [2021, 2022]), ("BEFORE 2022SJ00", [2020, 2021])])
def test_the_next_school_year_comes_after_this_one(rule, values):
    cells = {(f"{year}SJ00",): year for year in (2020, 2021, 2022)}
    table = SmallTable([years(*(code for (code,) in cells))], cells)
    assert [cell.value for cell in table.run(f"(VALUE T (MSR (M)) (DIM Perioden (({rule}))))").cells] == values


def test_without_a_safe_default_the_choices_come_back(greedy):
    answer = greedy.run("(VALUE 83932NED (MSR (M003239)))")
    assert (answer.status, answer.value) == ("clarify", None)
    assert "Inkomensbegrippen" in answer.reason
    assert len(answer.alternatives) == 4


@pytest.mark.parametrize(("value", "said"), [(LISTED, "1 figure is missing"), (ALL, "1 without a figure left out")])
def test_an_empty_cell_is_said_and_is_not_zero(value, said):
    table = along({"rood": 10, "wit": None, "blauw": 20})
    average = table.run(f"(AVG (Soort) {value})")
    assert (average.value, average.formula) == (15, "(10 + 20) / 2")
    assert said in average.text
    assert average.notes
    assert table.run(f"(MIN (Soort) {value})").value == 10


def test_a_zero_is_a_figure():
    answer = along({"rood": 0, "wit": 3, "blauw": 6}).run(f"(AVG (Soort) {LISTED})")
    assert (answer.value, answer.notes) == (3, [])


def test_an_empty_cell_says_what_does_exist(greedy):
    answer = greedy.run(
        "(VALUE 83625NED (MSR (M001534)) (DIM RegioS (GM0457)) (DIM Perioden (2024JJ00)))", language="en"
    )
    assert (answer.status, answer.value) == ("no_answer", None)
    assert answer.reason.endswith("Weesp, 2024. Figures run from 2015 to 2022.")


def test_a_change_without_a_result_leaves_the_others_standing():
    starts = {"m0": 0, "m1": -5, "m2": 10}
    cells = {(code, "2020JJ00"): start for code, start in starts.items()} | {(code, "2021JJ00"): 15 for code in starts}
    table = SmallTable([dimension("nul", "negatief", "gewoon"), years("2020JJ00", "2021JJ00")], cells)
    change = "(CHANGE (Perioden) (VALUE T (MSR (M)) (DIM Soort ({})) (DIM Perioden ())))"
    answer = table.run(change.format(""))
    assert [(row.label, row.value) for row in answer.rows] == [("nul", None), ("negatief", None), ("gewoon", 50)]
    assert answer.notes == ["Calculations without a result, because their base is zero or negative: 2."]
    with pytest.raises(NoFigureError, match="divisor is zero"):
        table.run(change.format("m0"))
    with pytest.raises(UnsoundError, match="negative"):
        table.run(change.format("m1"))


def test_ties_are_said():
    table = along({"rood": 7, "wit": 7, "blauw": 1})
    assert [cell.member_titles["Soort"] for cell in table.run(f"(MAX (Soort) {ALL})").cells] == ["rood", "wit"]
    assert table.run(f"(TOP (Soort) 1 {ALL})").notes == ["Tied with the last one, but not shown: 1."]
    assert table.run(f"(TOP (Soort) 2 {ALL})").notes == []


def test_a_count_of_zero_keeps_its_label(demo):
    value = f"(VALUE DEMO2 (MSR (Bevolking > 920000)) {MUNICIPALITIES} (DIM Perioden (2015JJ00 2024JJ00)))"
    assert [(row.label, row.value) for row in demo.run(f"(COUNT (RegioS) {value})").rows] == [("2015", 0), ("2024", 1)]


def test_text_is_shown_but_not_computed_with():
    table = along({"rood": "veel", "wit": "weinig"}, unit="")
    assert [row.value for row in table.run(ALL).rows] == ["veel", "weinig"]
    with pytest.raises(UnsoundError, match="is text"):
        table.run(f"(MAX (Soort) {ALL})")


def test_sums_have_no_binary_noise():
    assert along({"rood": 0.1, "wit": 0.2}).run(f"(SUM (Soort) {ALL})").value == 0.3


@pytest.fixture(scope="module")
def uncached(standin, tmp_path_factory):
    path = tmp_path_factory.mktemp("calls")
    build_index(path, Origin("cbs", standin.url, "83625NED,83910ENG,84799NED"))
    return Engine.open(path, model="greedy")


PRICES = "(VALUE 83625NED (MSR (M001534{})) {})"
NEIGHBOURHOODS = "(DIM WijkenEnBuurten ((LEVEL neighbourhood)))"


@pytest.mark.parametrize(
    "expression",
    [
        PRICES.format("", "(DIM RegioS (GM0363)) (DIM Perioden (2023JJ00))"),
        PRICES.format("", "(DIM RegioS (GM0758))"),
        PRICES.format(" > 800000", f"{MUNICIPALITIES} (DIM Perioden (2023JJ00))"),
        PRICES.format("", "(DIM RegioS ((LEVEL province) (EXCEPT PV29))) (DIM Perioden ((AFTER 2021JJ00)))"),
        f"(TOP (RegioS) 5 {PRICES.format('', MUNICIPALITIES)})",
        "(SUM (TypeOfDwelling) (VALUE 83910ENG (MSR (NumberOfDwellingsSold_4)) "
        "(DIM TypeOfDwelling (ZW10320 ZW25810))))",
        f"(MAX (WijkenEnBuurten) (VALUE 84799NED (MSR (AantalInwoners_5)) {NEIGHBOURHOODS}))",
    ],
)
def test_one_call_is_enough(uncached, standin, expression):
    standin.requests_seen()
    answer = uncached.run(expression)
    assert answer.status == "answer"
    assert len(standin.requests_seen()) == len(answer.justification.requests) == 1


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("(VALUE 84799NED (MSR (AantalInwoners_5 Mannen_6 Vrouwen_7)) (DIM WijkenEnBuurten ()))", "the limit is 50000"),
        (f"(SUM (RegioS) {PRICES.format('', MUNICIPALITIES)})", "means nothing"),
    ],
)
def test_a_refusal_costs_no_call(uncached, standin, expression, cause):
    standin.requests_seen()
    assert cause in uncached.run(expression, language="en").reason
    assert standin.requests_seen() == []
