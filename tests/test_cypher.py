"""Graph expressions on a property graph: their meaning, their text, and that SPARQL gives the same."""

import random
from collections import Counter
from dataclasses import replace

import pytest
from graph_semantics import RELATIONS, VALUES, Edge, check_rows, comparable, random_graph
from property_graphs import (
    CASES,
    FILMS,
    as_document,
    as_in_rdf,
    as_turtle,
    fitting_queries,
    link,
    loaded,
    node,
    with_iris,
)

from cbsqa.errors import ExpressionError
from cbsqa.execution.graphs.cypher import compile_cypher, inlined
from cbsqa.execution.graphs.executor import GraphExecutor
from cbsqa.sexpr.graphs.parser import parse
from cbsqa.sexpr.graphs.tree import PREFIXES, Entity, Hop, Not, Or, Show, Sort, print_term, walk
from cbsqa.sources.graphs.rdf_files import RdfStore
from cbsqa.sources.graphs.store import Statement


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    return loaded(FILMS, tmp_path_factory.mktemp("films"))


@pytest.mark.parametrize(("expression", "rows"), CASES)
def test_rows(films, expression, rows):
    statement = compile_cypher(parse(expression), films.schema)
    assert films.run(statement) == rows
    assert films.run(Statement(inlined(statement))) == rows


@pytest.mark.parametrize(
    ("expression", "cypher"),
    [
        (
            '(SELECT (TYPE Film) (OUT title (SHOW)) (IN DIRECTED (OUT name (IS "Cy"))) (OUT year (> 2000)))',
            "MATCH (p:Person {name: $name})-[:DIRECTED]->(f:Film) WHERE f.year > $year RETURN f.title",
        ),
        (
            "(SELECT (TYPE Person) (OUT name (SHOW)) (OUT ACTED_IN (COUNT (SHOW 2) (SORT DESC))) (LIMIT 3))",
            "MATCH (p:Person)-[:ACTED_IN]->(f:Film) RETURN p.name, count(f) AS total ORDER BY total DESC LIMIT 3",
        ),
    ],
)
def test_the_text_is_plain_cypher(films, expression, cypher):
    assert compile_cypher(parse(expression), films.schema).text.replace("\n", " ") == cypher


@pytest.mark.parametrize(
    ("expression", "named"),
    [
        ("(ASK (TYPE Planet))", "Planet"),
        ("(ASK (OUT ORBITS) (OUT mass))", "'ORBITS'.*'mass'"),
        ("(ASK (OUT ACTED_IN (VIA name)))", "relationship property 'name'"),
        ("(ASK (IS dbr:Mars))", "dbr:Mars"),
        ("(ASK (OUT born (> (SELECT (OUT mass (SHOW))))))", "mass"),
    ],
)
def test_unknown_names_are_named(films, expression, named):
    with pytest.raises(ExpressionError, match=named):
        compile_cypher(parse(expression), films.schema)


@pytest.mark.parametrize("seed", range(4))
def test_sparql_and_cypher_agree(seed, tmp_path):
    chance = random.Random(seed)
    edges = random_graph(chance, rdf=False)
    (tmp_path / "graph.ttl").write_text(as_turtle(edges))
    store = loaded(as_document(edges), tmp_path)
    cypher, sparql = GraphExecutor(store), GraphExecutor(RdfStore.load([tmp_path / "graph.ttl"], tmp_path / "rdf"))
    compared = 0
    for query in fitting_queries(chance, store.schema, 80):
        rows = as_in_rdf(query, cypher.run(query).rows)
        check_rows(query, edges, rows)
        if "(VIA " not in str(query):
            other = [tuple(map(_bare, row)) for row in sparql.run(with_iris(query)).rows]
            check_rows(query, edges, other)
            if query.limit is None:
                assert Counter(map(comparable, rows)) == Counter(map(comparable, other)), query
                compared += bool(rows)
    assert compared > 10


def _bare(cell):
    return Entity(cell.iri.removeprefix(PREFIXES["ex"])) if isinstance(cell, Entity) else cell


def scrambled(clause, chance):
    """With other relations and directions, so that tests meet values of every type."""
    match clause:
        case Hop(direction, relation, clauses):
            if direction != "VIA" and chance.random() < 0.35:
                relation = chance.choice([*VALUES, *RELATIONS, "tags"])
            return Hop(direction, relation, tuple(scrambled(own, chance) for own in clauses))
        case Or(clauses):
            return Or(tuple(scrambled(own, chance) for own in clauses))
        case Not(inner):
            return Not(scrambled(inner, chance))
    return clause


@pytest.mark.parametrize("seed", range(3))
def test_types_need_not_fit(seed, tmp_path):
    chance = random.Random(seed)
    edges = random_graph(chance, rdf=False)
    document = as_document(edges)
    for own in document["nodes"][1:]:
        own["properties"]["tags"] = chance.sample(["7", "Bob", "anna", "12"], chance.randint(1, 3))
        edges += [Edge(Entity(own["id"]), "tags", tag) for tag in own["properties"]["tags"]]
    store, ran = loaded(document, tmp_path), 0
    for query in fitting_queries(chance, store.schema, 100):
        query = replace(query, clauses=tuple(scrambled(own, chance) for own in query.clauses))
        try:
            statement = compile_cypher(parse(str(query)), store.schema)
        except ExpressionError:
            continue
        rows, ran = as_in_rdf(query, store.run(statement)), ran + 1
        hops = [own for own in walk(query.clauses) if isinstance(own, Hop)]
        shows_list = any(hop.relation == "tags" and isinstance(own, Show) for hop in hops for own in hop.clauses)
        sorts_nodes = any(hop.relation in RELATIONS and isinstance(own, Sort) for hop in hops for own in hop.clauses)
        if not shows_list and not sorts_nodes:
            check_rows(query, edges, rows)
    assert ran > 80


HOSTILE = [
    "a`b",
    "x`) DETACH DELETE n //",
    "it's",
    'say "hi"',
    "back\\slash\\",
    "$name",
    "Order",
    "CALL",
    "é\n;/*",
    "\\u0060",
]


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_names_and_texts_stay_text(text, tmp_path):
    nodes = [node(1, text, **{text: text, "all": [text]}), node(2, text, **{text: "other", "all": ["other"]})]
    store = loaded({"nodes": nodes, "relationships": [link(1, text + "2", 2, **{text: text})]}, tmp_path)
    own, relation = print_term(text), print_term(text + "2")
    for clause in (
        f"(OUT {own} (IS {own}))",
        f"(OUT {own} (CONTAINS {own}))",
        f"(OUT all (STARTS {own}) (ENDS {own}))",
        f"(OUT {relation} (VIA {own} (IS {own})))",
    ):
        statement = compile_cypher(parse(f"(SELECT (TYPE {own}) {clause} (OUT {own} (SHOW)))"), store.schema)
        assert store.run(statement) == store.run(Statement(inlined(statement))) == [(text,)]
