"""The RDF terms and resource names of the graph."""

from urllib.parse import quote

import pyoxigraph as ox


class Namespace:
    def __init__(self, iri: str) -> None:
        self.iri = iri

    def __getattr__(self, name: str) -> ox.NamedNode:
        term = self.__dict__[name] = ox.NamedNode(self.iri + name)
        return term


RDF = Namespace("http://www.w3.org/1999/02/22-rdf-syntax-ns#")
SKOS = Namespace("http://www.w3.org/2004/02/skos/core#")
QB = Namespace("http://purl.org/linked-data/cube#")
DCT = Namespace("http://purl.org/dc/terms/")
DCAT = Namespace("http://www.w3.org/ns/dcat#")
CBSQA = Namespace("urn:cbsqa:term:")

PREFIXES = {"rdf": RDF.iri, "skos": SKOS.iri, "qb": QB.iri, "dct": DCT.iri, "dcat": DCAT.iri, "cbsqa": CBSQA.iri}
PATH_SEPARATOR = " > "
_LITERAL_SIGN = "\N{NO-BREAK SPACE}>"


def path_text(path: tuple[str, ...]) -> str:
    """A title's own " >" gets a no-break space, which tidied titles never hold, so that it is no separator."""
    return PATH_SEPARATOR.join(title.replace(" >", _LITERAL_SIGN) for title in path)


def path_titles(text: str) -> tuple[str, ...]:
    return tuple(title.replace(_LITERAL_SIGN, " >") for title in text.split(PATH_SEPARATOR)) if text else ()


def resource(kind: str, *names: str) -> ox.NamedNode:
    return ox.NamedNode(f"urn:cbsqa:{kind}:" + ":".join(quote(name, safe="") for name in names))
