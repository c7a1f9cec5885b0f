"""Cypher queries become expressions with the same rows."""

import pytest
from property_graphs import FILMS, loaded

from cbsqa.errors import ExpressionError
from cbsqa.execution.graphs.cypher import compile_cypher
from cbsqa.sexpr.graphs.from_cypher import from_cypher
from cbsqa.sources.graphs.store import Statement

CAST = "MATCH (p:Person)-[r:ACTED_IN]->(f:Film)"


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    return loaded(FILMS, tmp_path_factory.mktemp("films"))


@pytest.mark.parametrize(
    "text",
    [
        "MATCH (p:Person) RETURN p.name, p.born",
        'match (f:Film {title: "Echo"}) return f;',
        "MATCH (p:Person) WHERE p.born IS NULL RETURN p.name",
        "MATCH (p:Person) WHERE p.born <> 1960 RETURN p.name",
        "MATCH (p:Person) WHERE 1970 > p.born OR p.name IN ['Cy', 'Di'] RETURN p.name",
        "MATCH (p:Person) WHERE p.name = 'Cy' OR (p.born > 1970 AND p.name STARTS WITH 'B') RETURN p.name",
        "MATCH (p:Person) WHERE 'calm' IN p.tags AND 'tall' IN p.tags RETURN p.name",
        "MATCH (p:Person) WHERE NOT (p)-[:DIRECTED]->(:Film) RETURN p.name",
        "MATCH (p:Person) WHERE EXISTS { MATCH (p)-[:DIRECTED]->(f:Film) WHERE f.year < 2000 } RETURN p.name",
        "MATCH (p:Person) OPTIONAL MATCH (p)-[:ACTED_IN]->(f:Film) RETURN p.name, f.title",
        "MATCH (p:Person)-[:ACTED_IN|DIRECTED]->(:Film {title: 'Dunes'}) RETURN p.name",
        "MATCH (f:Film) WHERE toFloat(f.budget) > 10 RETURN f.title",
        "MATCH (f:Film) WITH max(f.year) AS last MATCH (g:Film) WHERE g.year = last RETURN g.title",
        f"{CAST} WHERE 'Ghost' IN r.roles RETURN f.title, r.roles",
        f"{CAST} WHERE NOT 'Pilot' IN r.roles RETURN p.name",
        f"{CAST}<-[:DIRECTED]-(p) RETURN p.name, f.title",
        f"{CAST} WHERE NOT EXISTS {{ MATCH (p)-[:DIRECTED]->(f) }} RETURN p.name, f.title",
        f"{CAST}<-[:ACTED_IN]-(q:Person) WHERE p <> q RETURN p.name, q.name",
        f"{CAST} WITH p, count(f) AS films WHERE films > 1 RETURN p.name, films",
        f"{CAST} RETURN f.title, count(*) AS size ORDER BY size DESC LIMIT 1",
        f"{CAST} RETURN p.name, count(r), sum(r.fee)",
        f"{CAST} RETURN p.name, f.title, size(r.roles)",
        f"{CAST} RETURN p.name, f.title ORDER BY f.year, p.born DESC SKIP 1 LIMIT 1",
    ],
)
def test_the_expression_gives_the_same_rows(films, text):
    rows = films.run(compile_cypher(from_cypher(text), films.schema))
    assert rows
    assert sorted(rows, key=repr) == sorted(films.run(Statement(text)), key=repr)


def test_the_first_column_is_the_start_and_later_ones_may_be_missing():
    assert str(from_cypher(f"{CAST} WHERE date(f.shown).year = 1999 RETURN f.title, p.born")) == (
        '(SELECT (TYPE Film) (OUT title (SHOW)) (OUT shown (STARTS "1999")) '
        "(IN ACTED_IN (TYPE Person) (MAYBE (OUT born (SHOW 2)))))"
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{CAST} RETURN p.name, collect(f.title)", "collected list"),
        (f"{CAST} RETURN f.year - p.born", "arithmetic"),
        (f"{CAST} WHERE size(r.roles) > 1 RETURN f.title", "size of one list"),
        (f"{CAST} WITH p, count(f) AS films RETURN avg(films)", "calculation over a calculation"),
        (f"{CAST} WITH p LIMIT 1 MATCH (p)-[:DIRECTED]->(g) RETURN g", "after a LIMIT"),
        (f"{CAST} WHERE p.born > 1 OR f.year > 1 RETURN p", "several nodes"),
        ("MATCH (p:Person), (f:Film) RETURN p, f", "not connected"),
        ("MATCH (p:Person) DELETE p", "DELETE"),
        ("MATCH (p:Person) RETURN " + "p" + ".a" * 4000, "deep"),
        ("", "Cypher at"),
    ],
)
def test_what_cannot_be_expressed_is_named(text, cause):
    with pytest.raises(ExpressionError, match=cause):
        from_cypher(text)
