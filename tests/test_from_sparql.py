"""SPARQL queries as graph expressions."""

import pytest
from rdf_graphs import RIVERS, MemoryStore

from cbsqa.errors import ExpressionError
from cbsqa.execution.graphs.executor import GraphExecutor
from cbsqa.sexpr.graphs.from_sparql import from_sparql, standard_sparql
from cbsqa.sources.graphs.store import Statement


@pytest.mark.parametrize(
    "sparql",
    [
        "SELECT ?r { ?r a ex:River; ex:crosses ex:NL, ex:DE }",
        "SELECT DISTINCT COUNT(?r) WHERE { ?r ex:mouth ex:Rhine }",
        "SELECT (COUNT(*) AS ?n) { ?r a ex:River }",
        "ASK { ex:Main ex:mouth ex:Rhine . ex:Moselle ex:mouth ex:Rhine }",
        "SELECT ?c { ex:Main ex:mouth/ex:crosses ?c }",
        "SELECT ?c { ex:DE (ex:capital|ex:largest) ?c }",
        "SELECT ?c { ex:NL ^ex:crosses [ ex:crosses ?c ] FILTER(?c != ex:NL) }",
        "SELECT ?r { { ?r ex:crosses ex:BE } UNION { ?r ex:crosses ex:DE; ex:mouth ?m } }",
        "SELECT ?c { { ?c ex:capital ?t } UNION { ?c ex:largest ?t } FILTER(?t IN (ex:Hamburg, ex:Oslo)) }",
        "SELECT ?r { ?r a ex:River FILTER NOT EXISTS { ?r ex:crosses ex:NL, ex:DE } }",
        "SELECT ?r { ?r a ex:River MINUS { ?r ex:mouth ?m } }",
        "SELECT ?r { ?r a ex:River OPTIONAL { ?r ex:mouth ?m } FILTER(!BOUND(?m)) }",
        "SELECT ?c ?t { ?c a ex:Country OPTIONAL { ?c ex:capital ?t } }",
        "SELECT ?c { ?c ex:capital ?a; ex:largest ?b FILTER(?a = ?b) }",
        "SELECT ?a ?b { ?a ex:mouth ?m . ?b ex:mouth ?m FILTER(?a != ?b) }",
        "SELECT ?t { VALUES ?c { ex:NL ex:BE } ?c ex:capital ?t }",
        "SELECT ?r { ?r ex:length ?n FILTER(-1 < ?n && ?n <= 525000 || ?n > 1e6) }",
        "SELECT ?c { ?c ex:founded ?d FILTER(YEAR(?d) > 1581 && YEAR(?d) <= 1830) }",
        'SELECT ?c { ?c ex:founded ?d FILTER(?d < "1830-10-04"^^xsd:date) }',
        'SELECT ?r { ?r rdfs:label ?l FILTER REGEX(?l, "^rh|sel$", "i") }',
        "SELECT ?c { ex:BE ex:founded ?a . ?c ex:founded ?b FILTER(?a < ?b) }",
        "SELECT ?c { { SELECT (MIN(?x) AS ?d) { ?y ex:founded ?x } } ?c ex:founded ?d }",
        "SELECT ?c (COUNT(?r) AS ?n) { ?r ex:crosses ?c } GROUP BY ?c HAVING(COUNT(?r) > 1) ORDER BY DESC(?n)",
        "SELECT DISTINCT ?c { ?r ex:crosses ?c } ORDER BY DESC(COUNT(?r)) OFFSET 1 LIMIT 1",
        "SELECT ?r ?c { ?r ex:crosses ?c . ?c ex:founded ?d } ORDER BY DESC(?d) ?r",
        "SELECT DISTINCT xsd:date(?d) WHERE { ex:NL ex:founded ?d }",
    ],
)
def test_the_expression_gives_the_rows_of_the_query(sparql):
    store = MemoryStore(RIVERS)
    expected, rows = store.run(Statement(standard_sparql(sparql))), GraphExecutor(store).run(from_sparql(sparql)).rows
    assert expected and (rows == expected if "ORDER" in sparql else set(rows) == set(expected))


def test_the_tree_starts_at_an_entity():
    query = from_sparql("SELECT ?who { ?film a dbo:Film; dbo:director ?who; dbo:starring res:Meg_Ryan }")
    assert str(query) == "(SELECT (IS dbr:Meg_Ryan) (IN dbo:starring (TYPE dbo:Film) (OUT dbo:director (SHOW))))"


@pytest.mark.parametrize(
    ("sparql", "complaint"),
    [
        ("SELECT ?a { ?a ex:p ?b . ?b ex:p ?c . ?c ex:p ?a }", "a cycle"),
        ("SELECT ?a { ?a ex:p ?b . ?c ex:p ?d }", "not connected"),
        ("SELECT ?a { ?a ?p ex:b }", "a variable as relation"),
        ("SELECT ?a { ?a ex:p+ ex:b }", "repeated"),
        ("SELECT (?n * 2 AS ?m) { ?a ex:p ?n }", "a calculated column"),
        ("SELECT ?a { ?a ex:p ?n; ex:q ?m FILTER(?n > ?m) }", "several values"),
        ('SELECT ?a { ?a ex:p ?n FILTER REGEX(?n, "a.*b") }', "regular expression"),
        ("SELECT ?a { SERVICE <http://example.org/> { ?a ex:p ?n } }", "SERVICE"),
        ("SELECT ?z { ?a ex:p ?n }", "no pattern binds|not connected"),
        ("SELECT (COUNT(?n) AS ?c) { ?a ex:p ?n } GROUP BY ?a", "not shown"),
        ("CONSTRUCT { ?a ex:p ?a } { ?a ex:p ?n }", "other than SELECT"),
        ("SELECT ?a { ?a nope:p ?n }", "not SPARQL"),
        ("DROP ALL", "not SPARQL"),
        ("ASK { }", "empty"),
        ("ASK " + "{" * 3000 + "}" * 3000, "not SPARQL|too deeply"),
    ],
)
def test_what_cannot_be_said_is_named(sparql, complaint):
    with pytest.raises(ExpressionError, match=complaint):
        from_sparql(sparql)


def test_standard_sparql_and_its_texts_are_left_alone():
    sparql = (
        'PREFIX dbo: <urn:own#> SELECT ?a (COUNT(?b) AS ?n) { ?a dbo:p ?b, "SELECT COUNT(?x) { dbr:y" } GROUP BY ?a'
    )
    assert standard_sparql(sparql) == sparql
