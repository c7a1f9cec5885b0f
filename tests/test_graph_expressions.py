"""Graph expressions: reading and printing them, and what their SPARQL returns."""

import re
from pathlib import Path

import pytest
from graph_semantics import Edge, check_rows, graphs, queries
from hypothesis import example, given, settings
from hypothesis import strategies as st
from rdf_graphs import CASES, PROLOGUE, RIVERS, MemoryStore, ex, ntriples, run

from cbsqa.errors import ExpressionError
from cbsqa.execution.graphs.executor import GraphExecutor
from cbsqa.execution.graphs.sparql import compile_sparql
from cbsqa.sexpr.graphs.parser import parse
from cbsqa.sexpr.graphs.tree import Compare, Entity, Hop, Is, Query, Show, Type
from cbsqa.sources.graphs.store import MAX_ROWS

TEXTS = st.text(st.sampled_from("\"'\\u027 {}<>#.\n\r\t)(é") | st.characters(codec="utf-8", min_codepoint=1))


@given(queries() | queries(rdf=False))
def test_printing_and_parsing_agree(query):
    assert repr(parse(str(query))) == repr(query)


@given(TEXTS.filter(bool), TEXTS | st.integers(-(10**17), 10**17) | st.floats(allow_nan=False, allow_infinity=False))
@example("dbo:x", 1)
@example("<a>", "")
def test_any_name_and_value_survive_printing(name, value):
    query = Query("SELECT", (Type((name,)), Hop("OUT", name, (Is((value,)), Show()))))
    assert parse(str(query)) == query


@given(st.lists(st.sampled_from('( ( ) ) SELECT ASK OUT IS SHOW COUNT LIMIT NOT BACK < <a> "" " 1 ex:a'.split())))
def test_a_malformed_expression_raises_nothing_else(tokens):
    try:
        query = parse(f"(SELECT {' '.join(tokens)})")
    except ExpressionError:
        return
    assert parse(str(query)) == query


def test_the_manual_has_valid_examples():
    manual = (Path(__file__).parents[1] / "docs" / "graph-expressions.md").read_text()
    examples = re.findall(r"\| `(\((?:SELECT|ASK) \(.*\))` \|", manual)
    assert examples and [str(parse(text)) for text in examples] == examples


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("(SELECT (IS 5) (SHOW))", "where to start"),
        ("(SELECT (TYPE ex:A) (SHOW 2))", "one SHOW for each column"),
        ("(SELECT (TYPE ex:A) (SUM (SHOW)))", "only on a value"),
        ("(SELECT (TYPE ex:A) (NOT (OUT ex:p (SHOW))))", "inside NOT"),
        ("(ASK (OUT ex:p (BACK)))", "after two hops"),
        ("(ASK (OUT ex:p (VIA ex:q)))", "VIA needs a property graph"),
        ("(ASK (TYPE Person))", "'Person' is no IRI"),
        ('(ASK (OUT "http://a/> } #"))', "is no IRI"),
        ('(ASK (OUT ex:p (IS "\ud800")))', "no query can carry"),
    ],
)
def test_refusals_name_the_cause(text, complaint):
    with pytest.raises(ExpressionError, match=complaint):
        compile_sparql(parse(text))


@pytest.mark.parametrize(("expression", "rows"), CASES)
def test_known_results(expression, rows):
    assert run(MemoryStore(RIVERS), expression).rows == rows


@settings(max_examples=150)
@given(graphs(), st.lists(queries(), min_size=8, max_size=8))
def test_sparql_means_what_the_manual_says(graph, several):
    store = MemoryStore(ntriples(graph))
    for query in several:
        result = GraphExecutor(store).run(query)
        check_rows(query, graph, result.rows, result.tied)
        check_rows(query, graph, store.run(result.statement))


@given(TEXTS)
@example("\\u0022) } UNION { ?node ?p ?o } #")
@example('" || true || "')
def test_text_stays_text(text):
    store = MemoryStore(ntriples([Edge(ex("a"), ex("p").iri, text), Edge(ex("b"), ex("p").iri, text + "x")]))
    query = Query("SELECT", (Hop("OUT", ex("p").iri, (Is((text,)), Compare(">=", text))), Show()))
    assert GraphExecutor(store).run(query).rows == [(ex("a"),)]
    # Nor may a server that reads these escapes before it parses find a quote in them.
    assert set(re.findall(r"\\[uU](\w{4})", compile_sparql(query).text)) & {"0022", "0027"} == set()


def test_an_entity_cannot_break_out_of_its_brackets():
    with pytest.raises(ExpressionError, match="is no IRI"):
        compile_sparql(Query("ASK", (Is((Entity("http://a/> ?p ?o . <http://b/"),)),)))


def test_a_tie_is_seen_behind_a_row_with_many_keys():
    store = MemoryStore(f"{PROLOGUE} ex:a ex:p {', '.join(map(str, range(200)))} . ex:b ex:p 1 . ex:c ex:p 1.0 .")
    top = "(SELECT (OUT ex:p (SORT DESC)) (SHOW) (LIMIT {}))"
    assert [run(store, top.format(limit)).tied for limit in (1, 2, 3)] == [False, True, False]


def test_too_many_rows_are_cut_and_flagged():
    store = MemoryStore(f"{PROLOGUE} ex:a ex:p {', '.join(map(str, range(MAX_ROWS + 1)))} .")
    every, most = (run(store, f"(SELECT (IS ex:a) (OUT ex:p (>= {least}) (SHOW)))") for least in (0, 1))
    assert (len(every.rows), every.cut, len(most.rows), most.cut) == (MAX_ROWS, True, MAX_ROWS, False)
