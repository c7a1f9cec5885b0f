"""Small RDF graphs for the tests."""

import pyoxigraph as ox

from cbsqa.execution.graphs.executor import GraphExecutor
from cbsqa.sexpr.graphs.parser import parse
from cbsqa.sexpr.graphs.tree import PREFIXES, Entity
from cbsqa.sources.graphs.rdf_terms import XSD, rows_of

PROLOGUE = "".join(f"PREFIX {name}: <{iri}>\n" for name, iri in (PREFIXES | {"xsd": XSD}).items())

RIVERS = (
    PROLOGUE
    + """
ex:Rhine a ex:River; ex:length 1232700.5e0; ex:crosses ex:NL, ex:DE; rdfs:label "Rhine"@en, "Rijn"@nl .
ex:Meuse a ex:River; ex:length "925000"^^ex:metre; ex:crosses ex:NL, ex:BE; rdfs:label "Maas"@nl, "Maas"@de .
ex:Main a ex:River; ex:length 525000, "unknown"; ex:crosses ex:DE; ex:mouth ex:Rhine .
ex:Moselle a ex:River; ex:length 525000; ex:crosses ex:DE; ex:mouth ex:Rhine; rdfs:label "Musel, Mösel" .
ex:NL a ex:Country; ex:founded "1581-07-26"^^xsd:date; ex:capital ex:Amsterdam; ex:largest ex:Amsterdam .
ex:BE a ex:Country; ex:founded "1830-10-04"^^xsd:date; ex:coastal true .
ex:DE a ex:Country; ex:founded "1871-01-18"^^xsd:date; ex:capital ex:Berlin; ex:largest ex:Hamburg .
"""
)


def ex(name):
    return Entity(PREFIXES["ex"] + name)


def ntriples(edges):
    def term(value):
        return ox.NamedNode(value.iri) if isinstance(value, Entity) else ox.Literal(value)

    return "".join(f"{term(edge.subject)} <{edge.relation}> {term(edge.object)} .\n" for edge in edges)


class MemoryStore:
    """Oxigraph in this process, since a property test tries too many graphs to give each a folder."""

    language = "sparql"

    def __init__(self, turtle):
        self._store = ox.Store()
        self._store.load(turtle, ox.RdfFormat.TURTLE)

    def run(self, statement):
        return rows_of(self._store.query(statement.text))


def run(store, expression):
    return GraphExecutor(store).run(parse(expression))


CASES = [
    ("(SELECT (IS ex:Rhine) (IN ex:mouth (TYPE ex:River) (COUNT (SHOW))))", [(2,)]),
    ("(SELECT (IS ex:Meuse) (IN ex:mouth (COUNT (SHOW))))", [(0,)]),
    ("(SELECT (IS ex:Meuse) (IN ex:mouth (OUT ex:length (SUM (SHOW)))))", []),
    ("(ASK (IS ex:BE) (OUT ex:coastal (IS true)))", [(True,)]),
    ("(ASK (IS ex:DE) (OUT ex:capital (IS ex:Hamburg)))", [(False,)]),
    ("(SELECT (IS ex:Rhine) (OUT ex:length (SHOW)))", [(1232700.5,)]),
    ("(SELECT (IS ex:Meuse) (OUT rdfs:label (SHOW)))", [("Maas",)]),
    ('(SELECT (OUT rdfs:label (CONTAINS "MÖS")) (SHOW))', [(ex("Moselle"),)]),
    ('(SELECT (OUT rdfs:label (IS "Musel, Mösel")) (SHOW))', [(ex("Moselle"),)]),
    ('(SELECT (TYPE ex:Country) (SHOW) (OUT ex:founded (> "1850")))', [(ex("DE"),)]),
    ("(SELECT (TYPE ex:Country) (OUT ex:founded (MIN (SHOW))))", [("1581-07-26",)]),
    ("(SELECT (TYPE ex:River) (OUT ex:length (MAX (SHOW))))", [(1232700.5,)]),
    ("(SELECT (TYPE ex:River) (OUT ex:crosses) (OUT ex:length (SUM (SHOW))))", [(3207700.5,)]),
    (
        "(SELECT (TYPE ex:River) (SHOW) (OUT ex:length (SORT DESC) (SHOW 2)) (LIMIT 2))",
        [(ex("Rhine"), 1232700.5), (ex("Meuse"), 925000)],
    ),
    ("(SELECT (SHOW) (OUT ex:length (> (SELECT (IS ex:Meuse) (OUT ex:length (SHOW))))))", [(ex("Rhine"),)]),
    ("(SELECT (TYPE ex:Country) (SHOW) (IN ex:crosses (COUNT (> 2))))", [(ex("DE"),)]),
    ("(SELECT (TYPE ex:Country) (SHOW) (OUT ex:capital (IN ex:largest (BACK))))", [(ex("NL"),)]),
    (
        "(SELECT (IS ex:Meuse) (OUT ex:crosses (SHOW) (SORT ASC) (MAYBE (OUT ex:capital (SHOW 2)))))",
        [(ex("BE"), None), (ex("NL"), ex("Amsterdam"))],
    ),
]
