"""Property graphs for the tests: a small film graph, and the random graphs of graph_semantics as files."""

import json
from dataclasses import replace

from graph_semantics import TYPES, random_query

from cbsqa.sexpr.graphs.tree import PREFIXES, Aggregate, Compare, Entity, Hop, Maybe, Not, Or, Query, Show, Type, walk
from cbsqa.sources.graphs.ladybug import LadybugStore
from cbsqa.sources.graphs.schema import spells_number
from cbsqa.sources.graphs.store import TYPE, Record


def node(key, label, **properties):
    return {"id": key, "label": label, "properties": properties}


def link(start, kind, end, **properties):
    return {"start": start, "type": kind, "end": end, "properties": properties}


FILMS = {
    "nodes": [
        node("ada", "Person", name="Ada", born=1960, postalCode="1011", tags=["calm", "tall"]),
        node("bo", "Person", name="Bo", born=1975, postalCode="0220", tags=["tall"]),
        node("cy", "Person", name="Cy"),
        node("dune", "Film", title="Dunes", year=1999, budget="12.50", shown="1999-03-01 00:00:00.000", silent=False),
        node("echo", "Film", title="Echo", year=2005, budget="9", shown="2005-11-20", silent=True),
        node("fog", "Film", title="Fog", year=2005, budget="NULL"),
    ],
    "relationships": [
        link("ada", "ACTED_IN", "dune", roles=["Pilot", "Ghost"], fee=10),
        link("bo", "ACTED_IN", "dune", roles=["Cook"], fee=10),
        link("ada", "ACTED_IN", "echo", roles=["Pilot"], fee=4),
        link("ada", "DIRECTED", "echo"),
        link("cy", "DIRECTED", "dune"),
        link("cy", "DIRECTED", "fog"),
    ],
}


def loaded(document, folder):
    (folder / "graph.json").write_text(json.dumps(document))
    return LadybugStore.load([folder / "graph.json"], folder / "store")


def as_document(edges):
    nodes = {edge.subject: node(edge.subject.iri, edge.object.iri) for edge in edges if edge.relation == TYPE}
    links = []
    for subject, relation, target, properties in edges:
        if not isinstance(target, Entity):
            nodes[subject]["properties"][relation] = target
        elif relation != TYPE:
            links.append(link(subject.iri, relation, target.iri, **dict(properties)))
    return {"nodes": list(nodes.values()), "relationships": links}


def as_in_rdf(query, rows):
    """Nodes as entities. A Cypher column has one type, so the MIN or MAX of mixed text is text: read its numbers."""
    extremes = [own for own in walk(query.clauses) if isinstance(own, Aggregate) and own.function in ("MIN", "MAX")]
    columns = {use.column for use in walk(extremes) if isinstance(use, Show)}

    def cell(column, value):
        if isinstance(value, Record):
            return Entity(value.properties["key"])
        return float(value) if column in columns and isinstance(value, str) and spells_number(value) else value

    return [tuple(cell(*pair) for pair in enumerate(row, 1)) for row in rows]


def as_turtle(edges):
    def term(value):
        return f"<{PREFIXES['ex']}{value.iri}>" if isinstance(value, Entity) else json.dumps(value)

    return "".join(
        f"{term(subject)} {'a' if relation == TYPE else term(Entity(relation))} {term(target)} .\n"
        for subject, relation, target, _ in edges
    )


def with_iris(part):
    match part:
        case Type(names):
            return Type(tuple(PREFIXES["ex"] + name for name in names))
        case Hop(direction, relation, clauses):
            return Hop(direction, PREFIXES["ex"] + relation, tuple(map(with_iris, clauses)))
        case Query() | Or():
            return replace(part, clauses=tuple(map(with_iris, part.clauses)))
        case Not(inner) | Maybe(inner):
            return type(part)(with_iris(inner))
        case Compare(test, operand):
            return Compare(test, with_iris(operand))
    return part


def fitting_queries(chance, schema, number):
    """A small random graph can lack a label that a random query names."""
    while number:
        query = random_query(chance, rdf=False)
        if all(name in schema.labels or name not in str(query) for name in TYPES):
            number -= 1
            yield query


_NAME, _TITLE = "(OUT name (SHOW) (SORT ASC))", "(OUT title (SHOW) (SORT ASC))"
CASES = [
    (f"(SELECT {_NAME} (OUT DIRECTED (IN ACTED_IN (BACK))))", [("Ada",)]),
    (f'(SELECT (OUT ACTED_IN (IN ACTED_IN {_NAME})) (OUT name (IS "Bo")))', [("Ada",), ("Bo",)]),
    (f"(SELECT {_NAME} (NOT (OUT born (< 1970))))", [("Bo",), ("Cy",)]),
    (
        f"(SELECT {_NAME} (MAYBE (OUT ACTED_IN (IN DIRECTED (OUT born (SHOW 2))))))",
        [("Ada", 1960), ("Bo", None), ("Cy", None)],
    ),
    ('(SELECT (OUT ACTED_IN (VIA roles (IS "Ghost") (SHOW))))', [(["Pilot", "Ghost"],)]),
    (f'(SELECT {_NAME} (NOT (OUT ACTED_IN (VIA roles (CONTAINS "PIL")))))', [("Bo",), ("Cy",)]),
    (f"(SELECT {_NAME} (OUT ACTED_IN (VIA roles (COUNT (SHOW 2)))))", [("Ada", 2), ("Bo", 1)]),
    (f'(SELECT (OUT name (IS "Bo")) (OUT tags (IN tags {_NAME})))', [("Ada",), ("Bo",)]),
    (f'(SELECT (IS "calm") (IN tags {_NAME}))', [("Ada",)]),
    (f'(SELECT (OUT title (IS "Echo")) (OUT year (IN year {_TITLE})))', [("Echo",), ("Fog",)]),
    (f"(SELECT {_TITLE} (OUT budget (IS 12.5)))", [("Dunes",)]),
    (f'(SELECT {_TITLE} (OUT year (IS "1999" 2005.5 true)))', [("Dunes",)]),
    (f"(SELECT {_TITLE} (OUT title (> 3)))", []),
    (f'(SELECT {_TITLE} (OUT shown (>= "2000")))', [("Echo",)]),
    ("(SELECT (OUT title (SHOW)) (OUT budget (SORT DESC)))", [("Dunes",), ("Echo",), ("Fog",)]),
    ("(SELECT (OUT postalCode (MIN (SHOW))))", [(220,)]),
    ("(SELECT (OUT budget (SUM (SHOW))) (IN ACTED_IN (VIA fee (SUM (SHOW 2)))))", [(21.5, 24)]),
    (f"(SELECT {_TITLE} (OUT year (>= (SELECT (OUT year (SHOW))))))", [("Echo",), ("Fog",)]),
    (f"(SELECT {_TITLE} (OUT year (< (SELECT (OUT year (SHOW)))) (> (SELECT (OUT born (SHOW))))))", [("Dunes",)]),
    ("(SELECT (TYPE Film) (OUT DIRECTED (COUNT (SHOW))))", [(0,)]),
    ("(SELECT (TYPE Film) (OUT name (SHOW)) (COUNT (SHOW 2)))", []),
    ("(SELECT (TYPE Film) (OUT year (> 3000) (AVG (SHOW))))", []),
    ("(ASK (OUT silent (IS true)) (OUT year (< 2000)))", [(False,)]),
]
"""Expressions on FILMS with their rows."""
