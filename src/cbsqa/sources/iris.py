"""Real graphs hold IRIs that are not valid, and that no query could name."""

import re
from contextlib import suppress
from urllib.parse import quote

import pyoxigraph as ox

_NOT_IN_IRI = re.compile(r'[\x00-\x20<>"{}|\\^`\[\]\x7f-\x9f\ue000-\uf8ff\ufff0-\uffff]|%(?![0-9a-fA-F]{2})|#(?=.*#)')


def valid_iri(text: str) -> str:
    """Escapes what an IRI may not hold. What is then still no IRI, such as a bare word, is escaped whole."""
    with suppress(ValueError):
        return ox.NamedNode(text).value
    with suppress(ValueError):
        return ox.NamedNode(_NOT_IN_IRI.sub(lambda match: quote(match[0], safe=""), text)).value
    return f"urn:cbsqa:invalid:{quote(text, safe='', errors='replace')}"
