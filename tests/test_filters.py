from collections import Counter
from itertools import product

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cbsqa.sources.filters import MAX_CODES, MAX_FILTER_CHARACTERS, SPARE_CELLS, Clause, literal, plan_filters
from cbsqa.sources.odata import V3, V4, encode

SERVICES = [V4("http://127.0.0.1", None), V3("http://127.0.0.1", None)]


def length_in(service):
    return lambda clause: len(encode({"": service.condition(clause)})) + len("%20and%20") - 1


def plan(wanted, listed=None):
    return plan_filters(wanted, listed or wanted, length_in(SERVICES[0]))


def numbered(prefix, count):
    return [f"{prefix}{number:05}" for number in range(count)]


def admitted(call, column, codes):
    clause = next((own for own in call if own.column == column), Clause(column))
    return [code for code in codes if clause.admits(code)]


@st.composite
def selections(draw):
    wanted, listed = {}, {}
    for column, most in zip("ABC", draw(st.permutations([400, 60, 3])), strict=True):
        count, padding = draw(st.integers(1, most)), draw(st.sampled_from(["", "x" * 30, "é" * 20]))
        # Later codes are longer, so that the first piece of a split is not the longest.
        wanted[column] = [code + padding * (n > count // 2) for n, code in enumerate(numbered("GM", count))]
        listed[column] = wanted[column] + numbered(draw(st.sampled_from(["GM0x", "PV"])), draw(st.integers(0, 9)) * 200)
    return wanted, listed


UNEVEN = {"A": numbered("a", 150) + numbered("b" * 60, 150), "B": ["b"], "C": ["c"]}


@example((UNEVEN, UNEVEN | {"A": UNEVEN["A"] + numbered("c", 9000)}), SERVICES[0])
@given(selections(), st.sampled_from(SERVICES))
def test_the_calls_cover_the_selection_once_within_the_limits(selection, service):
    wanted, listed = selection
    calls = plan_filters(wanted, listed, length_in(service))
    covered = Counter()
    for call in calls:
        assert sum(len(clause.codes) for clause in call) <= MAX_CODES
        assert len(encode({"": " and ".join(map(service.condition, call))})) <= MAX_FILTER_CHARACTERS
        covered.update(product(*(admitted(call, column, codes) for column, codes in wanted.items())))
    assert covered == Counter(product(*wanted.values()))
    sizes = [[len(admitted(call, column, codes)) for column, codes in listed.items()] for call in calls]
    assert sum(a * b * c for a, b, c in sizes) <= 2 * len(covered) + SPARE_CELLS


def test_a_small_selection_is_one_exact_call():
    assert plan({"A": ["a", "b", "a"], "B": ["c"]}) == [[Clause("A", ("a", "b")), Clause("B", ("c",))]]


def test_a_whole_level_becomes_a_prefix():
    municipalities = numbered("GM", 400)
    assert plan({"A": municipalities}, {"A": municipalities + numbered("BU", 20_000)}) == [[Clause("A", prefix="GM00")]]


def test_a_few_hundred_of_very_many_codes_are_split():
    listed = numbered("BU", 50_000)
    assert [len(call[0].codes) for call in plan({"A": listed[::125]}, {"A": listed})] == [134, 134, 132]


def test_an_empty_selection_needs_no_call():
    assert plan({"A": [], "B": ["b"]}) == []


@pytest.mark.parametrize("service", SERVICES)
def test_a_code_stays_text_in_a_filter(service):
    assert literal("'s-Gravenhage") == "'''s-Gravenhage'"
    assert "eq 'a'' or 1 eq ''1'" in service.condition(Clause("A", ("a' or 1 eq '1",)))
    assert encode({"$filter": "a&$top=1#+"}) == "$filter=a%26$top%3D1%23%2B"
