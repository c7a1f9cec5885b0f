"""Names and values written into a SPARQL query, where they can be nothing else."""

import re

import pyoxigraph as ox

from cbsqa.errors import ExpressionError


def iri_text(iri: str) -> str:
    try:
        return str(ox.NamedNode(iri))
    except ValueError:
        raise ExpressionError(f"{iri[:80]!r} is no IRI, which an RDF graph needs here") from None


def string_text(text: str) -> str:
    if re.search(r"[\x00\ud800-\udfff]", text):
        raise ExpressionError(f"The text {text[:80]!r} holds a character that no query can carry")
    # Some servers read \u0022 before they parse, even after an escaped backslash.
    parts = re.split(r"(?<=\\)([uU])", text)
    escaped = (f"\\u{ord(part):04X}" if odd % 2 else str(ox.Literal(part))[1:-1] for odd, part in enumerate(parts))
    return f'"{"".join(escaped)}"'
