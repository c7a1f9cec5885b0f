"""One small world of films, as an RDF graph and as a property graph, for the decoder's tests."""

import json

from property_graphs import link, node
from small_graphs import built

from cbsqa.models.graphs.grammar import GraphGrammar
from cbsqa.retrieval.graphs.matching import match_question
from cbsqa.retrieval.graphs.opened_graph import OpenedGraph

NODES = [
    node("ada", "Person", name="Ada Holt", born=1960, job="pilot"),
    node("bram", "Person", name="Bram Marsh", born=1975, job="cook"),
    node("cora", "Person", name="Cora Quill", born=1982, job="pilot"),
    node("dirk", "Person", name="Dirk Vermeulen"),
    node("dune", "Film", title="Silent Dune", budget=120, premiere="1994-03-01", animated=False, tags=["slow", "dry"]),
    node("echo", "Film", title="Amber Echo", budget=45, premiere="2005-11-20", animated=True, tags=["slow"]),
    node("tide", "Film", title="Hollow Tide", budget=300, premiere="1999-07-09", animated=False),
    node("gate", "Film", title="Amber Gate", budget=80, premiere="2011-01-15", animated=True, tags=["loud"]),
    node("germany", "Country", name="Germany"),
    node("norway", "Country", name="Norway"),
]
LINKS = [
    link("ada", "ACTED_IN", "dune", roles=["Captain", "Ghost"], fee=10),
    link("ada", "ACTED_IN", "echo", roles=["Captain"], fee=4),
    link("ada", "ACTED_IN", "tide", roles=["Judge"], fee=7),
    link("bram", "ACTED_IN", "dune", roles=["Sailor"], fee=12),
    link("cora", "ACTED_IN", "gate", roles=["Queen"], fee=3),
    *(link(*own.split()) for own in ("ada DIRECTED echo", "cora DIRECTED dune", "cora DIRECTED tide")),
    *(link(*own.split()) for own in ("ada LIVES_IN norway", "bram LIVES_IN germany", "cora LIVES_IN germany")),
]
PROLOGUE = """
@prefix ex: <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""


def _turtle():
    lines = [f"ex:{own['start']} ex:{own['type']} ex:{own['end']} ." for own in LINKS]
    for own in NODES:
        lines.append(f"ex:{own['id']} a ex:{own['label']} .")
        for key, values in own["properties"].items():
            for value in values if isinstance(values, list) else [values]:
                lines.append(f"ex:{own['id']} ex:{key} {json.dumps(value)}{'^^xsd:date' * (key == 'premiere')} .")
    return PROLOGUE + "\n".join(lines)


GRAPHS = {"rdf": _turtle(), "cypher": {"nodes": NODES, "relationships": LINKS}}
_built = {}


def opened(tmp_path_factory, graph):
    return OpenedGraph(built(tmp_path_factory.mktemp("graph"), graph))


def studio(tmp_path_factory, kind):
    """Built once for all test files."""
    if kind not in _built:
        _built[kind] = opened(tmp_path_factory, GRAPHS[kind])
    return _built[kind]


def grammar_of(index, question, graph=None):
    return GraphGrammar(match_question(graph or index.whole, index.encoder, question))
