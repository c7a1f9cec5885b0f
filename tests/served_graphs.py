"""Small graph indexes for the tests of the page, the API and the command line."""

import json

from property_graphs import FILMS
from rdf_graphs import PROLOGUE
from web_support import FORMULA, MARKUP

from cbsqa import Engine
from cbsqa.graph_building import build_graph_index
from cbsqa.kg_builder.index_folder import Origin

BOOKS = (
    PROLOGUE
    + f"""
ex:Ada a ex:Person; rdfs:label "Ada Quill"; ex:birthYear 1960; ex:worksIn ex:Leiden; ex:follows ex:Bo .
ex:Bo a ex:Person; rdfs:label "Bo Inkwell"; ex:birthYear 1975; ex:worksIn ex:Delft .
ex:Leiden a ex:City; rdfs:label "Leiden" . ex:Delft a ex:City; rdfs:label "Delft" .
ex:Tides a ex:Book; rdfs:label "Silver Tides"; ex:author ex:Ada; ex:price 12500.5; ex:editedBy ex:Bo .
ex:Embers a ex:Book; rdfs:label "Cold Embers"; ex:author ex:Ada, ex:Bo; ex:price -3 .
<javascript:alert(1)> a ex:Oddity; rdfs:label {json.dumps(MARKUP)}; ex:motto {json.dumps(FORMULA)} .
ex:Odd a ex:Oddity; rdfs:label "[bold]Loud\\u001b[2J"; ex:motto "javascript:alert(1)" .
"""
    + "".join(f"ex:shelf{n} a ex:Shelf; ex:position {n} .\n" for n in range(250))
)
WHO = "Who is the author of Silver Tides?"
AUTHOR = "(SELECT (IS ex:Tides) (OUT ex:author (SHOW)))"
PRICES = "(SELECT (TYPE ex:Book) (SHOW) (OUT ex:price (SORT DESC) (SHOW 2)))"
ODDITIES = "(SELECT (TYPE ex:Oddity) (SHOW) (OUT ex:motto (SHOW 2)))"
SHELVES = "(SELECT (TYPE ex:Shelf) (SHOW))"


def _built(folder, kind, name, text):
    (folder / name).write_text(text)
    build_graph_index(folder / "index", Origin(kind, paths=(str(folder / name),)))
    return Engine.open(folder / "index", model="greedy")


def books_in(folder, more=""):
    return _built(folder, "rdf", "books.ttl", BOOKS + more)


def films_in(folder):
    return _built(folder, "cypher", "films.json", json.dumps(FILMS))


def path_of(engine):
    return engine.backend.index.folder.path
