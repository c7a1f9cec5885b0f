import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbsqa.errors import ExpressionError
from cbsqa.sexpr.brackets import MAX_DEPTH, MAX_LENGTH
from cbsqa.sexpr.parser import parse
from cbsqa.sexpr.tree import COMPARATORS, OPERATORS, RANKINGS, Comparison, Dim, Join, Operation, Rule, Value

V = "(VALUE T (MSR (m)))"


def test_both_forms_give_the_same_tree():
    tree = Value("85302NED", ("M001957",), (Dim("Soort", ("A046401",)), Dim("Perioden", ("2022JJ00", "2023JJ00"))))
    locust = "(VALUE 85302NED (MSR (M001957)) (DIM Soort (A046401)) (DIM Perioden (2022JJ00 2023JJ00)))"
    gecko = "(VALUE (85302NED (MSR M001957 (WHERE (DIM Soort A046401) (DIM Perioden (OR 2022JJ00 2023JJ00))))))"
    assert parse(locust) == parse(gecko) == tree
    assert str(tree) == locust


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("(VALUE (T (MSR m)))", V),
        ("\n (value\tT (msr ( m  )))\r\n", V),
        ("(VALUE T (MSR (m m)))", V),
        (
            "(VALUE (T (MSR m (WHERE (DIM TC 1992JJ00) (DIM GC GM0361)))))",
            "(VALUE T (MSR (m)) (DIM TC (1992JJ00)) (DIM GC (GM0361)))",
        ),
        ("(VALUE T (MSR (m >= +1.50e3)))", "(VALUE T (MSR (m >= 1500)))"),
        ("(VALUE 03763 (MSR (m)) (DIM d 007))", "(VALUE 03763 (MSR (m)) (DIM d (007)))"),
    ],
)
def test_printing_gives_one_spelling(written, printed):
    assert str(parse(written)) == printed


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("^(VALUE T (MSR (m))", "never closed"),
        (f"{V}^)", "closes nothing"),
        ('(VALUE ^"T (MSR (m)))', "quote is never closed"),
        (f"{V} ^extra", "one expression"),
        ("^hoeveel inwoners", "one expression in brackets"),
        ("(^SELECT T)", "one of VALUE, JOIN"),
        ("^()", "one of VALUE, JOIN"),
        ("^(VALUE T)", r"\(VALUE table"),
        ("(VALUE ^(T) (MSR (m)))", "a table identifier"),
        ("(VALUE T ^(DIM d (a)))", r"\(MSR"),
        ("(VALUE T (MSR ^()))", "measure codes"),
        ("(VALUE T (MSR (m > ^veel)))", "a number"),
        ("(VALUE T (MSR (m > ^1e999)))", "a number"),
        ("(VALUE T (MSR ^(m n > 1)))", "measure comparator number"),
        ("(VALUE T (MSR (m)) (DIM d (a)) ^(DIM d (b)))", "occurs twice"),
        ('(VALUE T (MSR (m)) (DIM d (^"")))', "a member code"),
        ("(VALUE T (MSR (m)) (DIM d (^(RANGE a))))", "RANGE with 2"),
        ("(VALUE T (MSR (m)) (DIM d (^(NEAR a))))", "one of the rules"),
        (f"(TOP (d) ^0 {V})", "whole number"),
        (f"(SUM ^(d e) {V})", "at most one dimension"),
        (f"(SUM (d) (^AVG (d) {V}))", "VALUE or JOIN"),
        (f"(PROP ^(DIM d ()) {V})", "whose share"),
        (f"^(JOIN (k) {V})", "JOIN"),
        ("(" * MAX_DEPTH + "^(", f"limit of {MAX_DEPTH}"),
    ],
)
def test_an_error_points_at_its_cause(marked, message):
    with pytest.raises(ExpressionError, match=message) as caught:
        parse(marked.replace("^", ""))
    assert caught.value.position == marked.index("^")
    assert str(caught.value).endswith(f"(at character {marked.index('^') + 1})")


@pytest.mark.parametrize("text", ["", " \n"])
def test_an_empty_expression_is_named(text):
    with pytest.raises(ExpressionError, match="empty"):
        parse(text)


def test_the_length_limit_is_exact():
    assert parse(V.ljust(MAX_LENGTH)) == parse(V)
    with pytest.raises(ExpressionError, match=f"the limit is {MAX_LENGTH}"):
        parse(V.ljust(MAX_LENGTH + 1))


codes = st.text(min_size=1, max_size=5) | st.sampled_from(["OR", "DIM", "WHERE", "LATEST", '"', "a b", *COMPARATORS])


def code_lists(least=0, most=4):
    return st.lists(codes, min_size=least, max_size=most, unique=True).map(tuple)


rules = st.one_of(
    st.just(Rule("LATEST")),
    st.builds(Rule, st.sampled_from(["LEVEL", "SINCE", "AFTER", "UNTIL", "BEFORE"]), code_lists(1, 1)),
    st.builds(Rule, st.just("RANGE"), st.tuples(codes, codes)),
    st.builds(Rule, st.just("EXCEPT"), code_lists(1)),
)
dim = st.builds(Dim, codes, code_lists(), st.lists(rules, max_size=2).map(tuple))
dims = st.lists(dim, max_size=2, unique_by=lambda own: own.name).map(tuple)
comparisons = st.builds(Comparison, st.sampled_from(COMPARATORS), st.floats(allow_nan=False, allow_infinity=False))
values = st.builds(Value, codes, code_lists(1), dims) | st.builds(Value, codes, code_lists(1, 1), dims, comparisons)
operands = values | st.builds(Join, code_lists(), values, values)
plain_operators = st.sampled_from([name for name in OPERATORS if name not in ("PROP", *RANKINGS)])
expressions = st.one_of(
    operands,
    st.builds(Operation, plain_operators, st.none() | codes, operands),
    st.builds(Operation, st.sampled_from(RANKINGS), st.none() | codes, operands, count=st.integers(1, 999_999)),
    st.builds(Operation, st.just("PROP"), codes, values, part=code_lists(1)),
)
words = st.sampled_from([*OPERATORS, "VALUE", "JOIN", "MSR", "DIM", "WHERE", "OR", "RANGE", ">", "1", "x", '""', V])
bracketed = st.recursive(words, lambda inner: st.lists(inner, max_size=4).map(lambda own: f"({' '.join(own)})"))


@st.composite
def spoilt_expressions(draw):
    tokens = str(draw(expressions)).replace("(", "( ").replace(")", " )").split(" ")
    tokens[draw(st.integers(0, len(tokens) - 1))] = draw(st.just("") | bracketed)
    return " ".join(tokens)


@given(expressions)
def test_print_then_parse_gives_the_same_tree(tree):
    assert parse(str(tree)) == tree


@pytest.mark.parametrize("texts", [st.text(), bracketed, spoilt_expressions()], ids=["any", "brackets", "near miss"])
@given(data=st.data())
def test_text_is_a_printable_tree_or_an_expression_error(texts, data):
    text = data.draw(texts)
    try:
        tree = parse(text)
    except ExpressionError as error:
        assert error.position is None or 0 <= error.position < len(text)
        assert len(str(error).splitlines()) == 1
    else:
        assert parse(str(tree)) == tree


def test_every_gold_expression_parses(shared):
    lines = [line for path in shared.glob("cbs/questions/*.jsonl") for line in path.read_bytes().splitlines()]
    gold = [text for line in lines if (text := json.loads(line).get("expression"))]
    assert len(gold) > 1000
    for text in gold:
        assert parse(str(tree := parse(text))) == tree
