"""Operators, thresholds, member rules and joins, against DuckDB over the same observations."""

import random
from datetime import date
from typing import NamedTuple

import duckdb
import pytest

from cbsqa.errors import ExpressionError

TODAY = date(2026, 9, 1)


class Cube(NamedTuple):
    """Amounts, with an SQL condition for the members of each dimension that may be combined."""

    table: str
    measures: tuple[str, ...]
    dimensions: dict[str, str]


CUBES = [
    Cube("85792NED", ("M001532_2", "M001535"), {"RegioS": "RegioS like 'PV%'", "Perioden": "Perioden like '%KW%'"}),
    Cube("03759ned", ("M000352",), {"RegioS": "RegioS like 'GM%'", "Perioden": "true"}),
    Cube(
        "82045NED",
        ("D000091",),
        {
            "Geslacht": "Geslacht not like 'T00%'",
            "Leeftijd": "Leeftijd <> '10000'",
            "Nationaliteit": "Nationaliteit not like 'T00%'",
            "Perioden": "true",
        },
    ),
    Cube(
        "82070ENG",
        ("EmployedLabourForceInternatDef_1", "EmployedLabourForceNationalDef_2"),
        {"CaribbeanNetherlands": "true", "Gender": "Gender in ('3000', '4000')"},
    ),
    Cube("83910ENG", ("NumberOfDwellingsSold_4", "TotalValuePurchasePrices_8"), {"Periods": "Periods like '%KW%'"}),
]


class Oracle:
    """Each table as a DuckDB table of its cells with a value."""

    def __init__(self, shared, graph):
        self.shared, self.graph, self.db = shared, graph, duckdb.connect(config={"threads": 1})

    def cells(self, table):
        columns = ", ".join(f"trim({name}) as {name}" for name in self.graph.table(table).dimension)
        path = self.shared / "cbs" / "tables" / table / "Observations.parquet"
        query = f"select Measure, {columns}, Value from '{path}' where Value is not null"
        self.db.execute(f"create table if not exists t{table} as {query}")
        return f"t{table}"

    def rows(self, query):
        return self.db.execute(query).fetchall()


@pytest.fixture(scope="module")
def oracle(shared, greedy):
    return Oracle(shared, greedy.index.graph)


def one_of(column, codes):
    return f"{column} in ({', '.join(map(repr, codes))})"


class Case(NamedTuple):
    value: str
    axis: str
    codes: list[str]
    keys: list[str]
    """The columns that tell results apart."""
    source: str
    test: str


def draw(rng, oracle, pair=False, threshold=False):
    cube = rng.choice(CUBES)
    cells, names = oracle.cells(cube.table), list(oracle.graph.table(cube.table).dimension)
    measures = rng.sample(cube.measures, 1 if threshold else rng.randint(1, len(cube.measures)))
    allowed = " and ".join([one_of("Measure", measures), *cube.dimensions.values()])
    filled = oracle.rows(f"select {', '.join(names)} from {cells} where {allowed} order by all")
    anchor = dict(zip(names, rng.choice(filled), strict=True))
    axis, members = rng.choice(list(cube.dimensions)), {}
    for name in names:
        # Members come from the whole table, so that some of the selected cells are empty.
        pool = oracle.rows(f"select distinct {name} from {cells} where {cube.dimensions.get(name, 'false')} order by 1")
        pool = [code for (code,) in pool if code != anchor[name]]
        extra = (1 if pair else rng.randint(1, 7)) if name == axis else rng.randint(0, 2)
        members[name] = [anchor[name], *rng.sample(pool, min(extra, len(pool)))]
        rng.shuffle(members[name])
    source = f"{cells} where " + " and ".join(one_of(*own) for own in {"Measure": measures, **members}.items())
    comparison = ""
    if threshold:
        (limit,) = rng.choice(oracle.rows(f"select Value from {source} order by 1"))
        comparison = f" {rng.choice(['<', '>', '<=', '>=', '=', '!='])} {limit}"
    dims = " ".join(f"(DIM {name} ({' '.join(codes)}))" for name, codes in members.items())
    value = f"(VALUE {cube.table} (MSR ({' '.join(measures)}{comparison})) {dims})"
    keys = ["Measure", *(name for name in names if name != axis)]
    return Case(value, axis, members[axis], keys, source, f"Value{comparison}" if threshold else "true")


def run(engine, expression):
    """The answer, once its resolved expression has given the same again."""
    answer = engine.run(expression, today=TODAY)
    if answer.status == "answer":
        again = engine.run(answer.expression, today=date(2040, 1, 1))
        assert (again.cells, again.rows, again.value) == (answer.cells, answer.rows, answer.value), expression
        assert again.expression == answer.expression
    return answer


def key_of(row, keys):
    return tuple(row.measure if name == "Measure" else row.members[name] for name in keys)


def results(answer, keys):
    if answer.rows:
        return {key_of(row, keys): row.value for row in answer.rows if row.value is not None}
    return {key_of(answer.cells[0], keys): answer.value} if answer.cells else {}


AGGREGATES = {
    "SUM": "sum(Value) filter ({test})",
    "AVG": "avg(Value) filter ({test})",
    "MIN": "min(Value) filter ({test})",
    "MAX": "max(Value) filter ({test})",
    "COUNT": "count(*) filter ({test})",
    "PROP": "100 * sum({a}) filter ({test}) / nullif(sum(Value) filter ({test}), 0)",
    "DIFF": "max({b}) - max({a})",
    "RATIO": "max({a}) / nullif(max({b}), 0)",
    "SHARE": "100 * max({a}) / nullif(max({b}), 0)",
    "CHANGE": "100 * (max({b}) / nullif(max({a}), 0) - 1)",
}


@pytest.mark.parametrize("operator", AGGREGATES)
def test_calculations_agree_with_duckdb(greedy, oracle, operator):
    rng, answered = random.Random(operator), 0
    for number in range(20):
        pair = "{b}" in AGGREGATES[operator]
        case = draw(rng, oracle, pair, threshold=not pair and number % 2)
        a, b = (f"case when {case.axis} = '{code}' then Value end" for code in case.codes[:2])
        aggregate, keys = AGGREGATES[operator].format(test=case.test, a=a, b=b), ", ".join(case.keys)
        rows = oracle.rows(f"select {keys}, {aggregate} from {case.source} group by {keys}")
        expected = {row[:-1]: row[-1] for row in rows if row[-1] is not None}
        selector = f"(DIM {case.axis} ({case.codes[0]}))" if operator == "PROP" else f"({case.axis})"
        answer = run(greedy, expression := f"({operator} {selector} {case.value})")
        if len(expected) == 1 and not answer.rows:
            assert answer.value == pytest.approx(*expected.values()), expression
        else:
            assert results(answer, case.keys) == pytest.approx(expected), expression
        assert answer.computed == (bool(expected) and operator not in ("MIN", "MAX"))
        answered += bool(expected)
    assert answered >= 12


def test_selections_and_thresholds_agree_with_duckdb(greedy, oracle):
    rng = random.Random(1)
    for number in range(40):
        case = draw(rng, oracle, threshold=number % 4)
        keys, answer = [*case.keys, case.axis], run(greedy, case.value)
        for cells, test in ((answer.cells, case.test), (answer.inputs, f"not ({case.test})")):
            expected = oracle.rows(f"select {', '.join(keys)}, Value from {case.source} and {test}")
            assert sorted((*key_of(cell, keys), cell.value) for cell in cells) == sorted(expected), case.value


@pytest.mark.parametrize(("operator", "order"), [("TOP", "desc"), ("BOTTOM", "asc")])
def test_rankings_agree_with_duckdb(greedy, oracle, operator, order):
    rng = random.Random(operator)
    for number in range(20):
        case, count = draw(rng, oracle, threshold=number % 2), rng.randint(1, 4)
        keys = ", ".join(case.keys)
        best = f"list(Value order by Value {order})[:{count}]"
        expected = oracle.rows(f"select {keys}, {best} from {case.source} and {case.test} group by {keys}")
        found = {}
        for row in run(greedy, f"({operator} ({case.axis}) {count} {case.value})").rows:
            found.setdefault(key_of(row, case.keys), []).append(row.value)
        assert found == {row[:-1]: row[-1] for row in expected}, case.value


@pytest.mark.parametrize(("operator", "sql"), [("SUM", "sum"), ("AVG", "avg"), ("MIN", "min"), ("MAX", "max")])
def test_an_empty_selector_works_over_the_measures(greedy, oracle, operator, sql):
    measures = ("LevendGeborenKinderen_2", "Immigratie_4")
    value = f"(VALUE 83474NED (MSR ({' '.join(measures)})) (DIM Perioden ((RANGE 2015JJ00 2020JJ00))))"
    expected = oracle.rows(
        f"select Perioden, {sql}(Value) from {oracle.cells('83474NED')} where {one_of('Measure', measures)} "
        "and Perioden like '%JJ00' and Perioden between '2015' and '2021' group by 1 order by 1"
    )
    assert [(row.members["Perioden"], row.value) for row in run(greedy, f"({operator} () {value})").rows] == expected


@pytest.mark.parametrize(
    ("table", "measure", "time", "fixed"),
    [
        ("85773NED", "M001532_2", "Perioden", {}),
        ("82608ENG", "Indices_1", "Periods", {"ConsumptionByHouseholds": None}),
    ],
)
def test_period_rules_agree_with_duckdb(greedy, oracle, table, measure, time, fixed):
    rng, cells = random.Random(table), oracle.cells(table)
    fixed = {name: greedy.index.graph.table(table).dimension[name].members[0].code for name in fixed}
    where = " and ".join([f"Measure = '{measure}'", *(f"{name} = '{code}'" for name, code in fixed.items())])
    dims = "".join(f"(DIM {name} ({code}))" for name, code in fixed.items())
    for _ in range(25):
        level, letters = rng.choice([("year", "JJ"), ("quarter", "KW"), ("month", "MM")])
        listed = f"select {time}, Value from {cells} where {where} and {time} like '%{letters}%'"
        low, skipped, high = sorted(code for code, _ in rng.sample(oracle.rows(f"{listed} order by 1"), 3))
        rule, test = rng.choice(
            [
                (f"(RANGE {low} {high}) (EXCEPT {skipped})", f"between '{low}' and '{high}' and {time} <> '{skipped}'"),
                (f"(SINCE {low})", f">= '{low}'"),
                (f"(AFTER {low}) (BEFORE {high})", f"> '{low}' and {time} < '{high}'"),
                (f"(UNTIL {high})", f"<= '{high}'"),
                (f"(LEVEL {level}) (SINCE {low[:4]}JJ00)", f">= '{low[:4]}'"),
                (f"(LEVEL {level}) (LATEST)", f"= (select max({time}) from ({listed}))"),
            ]
        )
        answer = run(greedy, f"(VALUE {table} (MSR ({measure})) {dims} (DIM {time} ({rule})))")
        expected = oracle.rows(f"{listed} and {time} {test} order by 1")
        assert [(cell.members[time], cell.value) for cell in answer.cells] == expected, rule


@pytest.mark.parametrize(("level", "prefix"), [("part", "LD"), ("province", "PV"), ("municipality", "GM")])
def test_a_level_gives_each_region_that_has_a_value(greedy, oracle, level, prefix):
    answer = run(greedy, f"(VALUE 83625NED (MSR (M001534)) (DIM RegioS ((LEVEL {level}))) (DIM Perioden (2023JJ00)))")
    source = f"{oracle.cells('83625NED')} where RegioS like '{prefix}%' and Perioden = '2023JJ00'"
    found = {cell.members["RegioS"]: cell.value for cell in answer.cells}
    assert found == dict(oracle.rows(f"select RegioS, Value from {source}"))


def test_joins_of_a_dutch_and_an_english_table_agree_with_duckdb(greedy, oracle):
    rng, dutch, english = random.Random(2), oracle.cells("85773NED"), oracle.cells("83910ENG")
    quarters = [f"{year}KW0{number}" for year in (2017, 2018) for number in range(1, 5)]
    for _ in range(10):
        first, second = rng.sample(quarters, 4), rng.sample(quarters, 3)
        join = (
            f"(JOIN (Perioden) (VALUE 85773NED (MSR (M001534)) (DIM Perioden ({' '.join(first)}))) "
            f"(VALUE 83910ENG (MSR (AveragePurchasePrice_7)) (DIM Periods ({' '.join(second)}))))"
        )
        left = f"select Perioden p, Value from {dutch} where Measure = 'M001534' and {one_of('Perioden', first)}"
        right = (
            f"select Periods p, Value from {english} where Measure = 'AveragePurchasePrice_7' "
            f"and TypeOfDwelling like 'T00%' and {one_of('Periods', second)}"
        )
        rows = run(greedy, join).rows
        pairs = list(zip(rows[::2], rows[1::2], strict=True))
        assert all(a.members["Perioden"] == b.members["Periods"] for a, b in pairs)
        assert sorted((a.members["Perioden"], a.value, b.value) for a, b in pairs) == oracle.rows(
            f"select p, l.Value, r.Value from ({left}) l full join ({right}) r using (p) order by 1"
        )
        ((average,),) = oracle.rows(f"select avg(Value) from ({left} union all {right})")
        assert run(greedy, f"(AVG () {join})").value == pytest.approx(average)


def test_a_join_key_must_be_shared(demo):
    with pytest.raises(ExpressionError, match="'Geslacht' is no dimension or measure that its tables share"):
        demo.run("(JOIN (Geslacht) (VALUE DEMO1 (MSR (Prijs))) (VALUE DEMO2 (MSR (Bevolking))))")


def test_the_gecko_form_gives_the_same_answer(demo):
    gecko = demo.run("(VALUE (DEMO1 (MSR Prijs (WHERE (DIM TC 2020JJ00) (DIM GC (OR GM0363 GM0758))))))")
    assert gecko == demo.run("(VALUE DEMO1 (MSR (Prijs)) (DIM RegioS (GM0363 GM0758)) (DIM Perioden (2020JJ00)))")
    assert len(gecko.cells) == 2


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("(MAX (RegioS) (VALUE DEMO1 (MSR (Prijs))))", "needs that DIM"),
        ("(DIFF (Perioden) (VALUE DEMO1 (MSR (Prijs)) (DIM Perioden ())))", "exactly two figures, not 10"),
        ("(PROP (DIM Geslacht (3000)) (VALUE DEMO2 (MSR (Bevolking)) (DIM Geslacht (4000))))", "does not select"),
        ("(VALUE DEMO1 (MSR (Prijs)) (DIM RegioS ((LEVEL galaxy))))", "Unknown level"),
        ("(VALUE DEMO1 (MSR (Prijs)) (DIM RegioS ((SINCE GM0363))))", "not a period"),
        ("(VALUE DEMO1 (MSR (Prijs)) (DIM RegioS ((EXCEPT GM9999))))", "no member 'GM9999'"),
    ],
)
def test_an_expression_that_does_not_fit_its_table_names_the_cause(demo, expression, cause):
    with pytest.raises(ExpressionError, match=cause):
        demo.run(expression)
