"""A small RDF graph, and indexes of small graphs."""

import json

from cbsqa.graph_building import build_graph_index
from cbsqa.kg_builder.index_folder import Origin

RIVERS = """
@prefix ex: <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
ex:Rhine a ex:River; rdfs:label "Rhine"@en; ex:length 1233 . ex:Meuse a ex:River; ex:length 925 .
ex:Basel a ex:City; ex:on ex:Rhine; ex:motto "Culture unlimited" .
ex:Cologne a ex:City; ex:on ex:Rhine .
ex:Namur a ex:City; ex:on ex:Meuse .
ex:Barge a ex:Ship; ex:on ex:Rhine .
ex:m1 a ex:Museum; rdfs:label "Basel Paper Mill" .
ex:p1 a ex:Village; rdfs:label "Eden, Namur" .
"""


def built(folder, graph):
    """The index of a graph in Turtle, or of a property graph in the JSON form."""
    kind, name, text = ("rdf", "g.ttl", graph) if isinstance(graph, str) else ("cypher", "g.json", json.dumps(graph))
    (folder / name).write_text(text)
    build_graph_index(folder / "index", Origin(kind, paths=(str(folder / name),)))
    return folder / "index"
