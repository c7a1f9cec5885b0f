"""Turns Virtuoso's dialect of SPARQL, in which LC-QuAD and QALD are written, into the standard."""

import re
from itertools import count

from cbsqa.sexpr.graphs.tree import PREFIXES

_IMPLIED_PREFIXES = PREFIXES | {
    "dbc": PREFIXES["dbr"] + "Category:",
    "dc": "http://purl.org/dc/elements/1.1/",
    "dcterms": PREFIXES["dct"],
    "geo": "http://www.w3.org/2003/01/geo/wgs84_pos#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "res": PREFIXES["dbr"],
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "yago": "http://dbpedia.org/class/yago/",
}
_OPAQUE = re.compile(
    r"""<[^\s<>"]*+>|"{3}.*?"{3}|'{3}.*?'{3}|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|\\.|#[^\n]*+""", re.DOTALL
)
_CALCULATION = r"(?:COUNT|SUM|AVG|MIN|MAX)\s*\("
_PROJECTION = re.compile(r"(\bSELECT\s+(?:DISTINCT\s+|REDUCED\s+)?)([^{]*?)(?=\bWHERE\b|\bFROM\b|\{)", re.IGNORECASE)
_BARE_CALL = re.compile(r"([\w:]+)\s*\(((?:[^()]|\([^()]*\))*?)(?:\s+AS\s+\?\w+)?\s*\)(?:\s+AS\s+(\?\w+))?", re.I)
_MODIFIERS = re.compile(r"\b(HAVING|ORDER\s+BY|LIMIT|OFFSET)\b|$", re.IGNORECASE)


def standard_sparql(text: str) -> str:
    """Declares the usual prefixes, names bare calculations and adds an implied GROUP BY."""
    hidden: list[str] = []

    def hide(match: re.Match[str]) -> str:
        hidden.append(match[0])
        return "\0"

    code = _OPAQUE.sub(hide, text.replace("\0", ""))
    code = _with_grouping(_PROJECTION.sub(lambda match: match[1] + _standard_projection(match[2]), code))
    missing = set(re.findall(r"(?<![\w?$:.-])([a-z]+):", code)) - set(re.findall(r"(?i:PREFIX)\s+(\w+):", code))
    prologue = "".join(f"PREFIX {name}: <{iri}> " for name, iri in _IMPLIED_PREFIXES.items() if name in missing)
    parts = iter(hidden)
    return prologue + re.sub("\0", lambda _: next(parts), code)


def _standard_projection(projection: str) -> str:
    numbers = count(1)

    def named(call: re.Match[str]) -> str:
        before = projection[: call.start()]
        if before.count("(") > before.count(")"):
            return call[0]
        if call[1].startswith("xsd:") and not call[3]:
            return call[2]  # Virtuoso's casts accept what the standard's refuse, such as a year as a date.
        return f"({call[1]}({call[2]}) AS {call[3] or f'?calculated{next(numbers)}'})"

    # The mark keeps a variable before a bracket from reading as a call.
    projection = re.sub(r"(\?\w+)\s*(?=\()", "\\1\1", projection)
    repaired = _BARE_CALL.sub(named, projection).replace("\1", " ")
    return repaired if "(" in repaired else repaired.replace(",", " ")


def _with_grouping(code: str) -> str:
    projection = _PROJECTION.search(code)
    head, brace, tail = code.rpartition("}")
    if not projection or re.search(r"\bGROUP\s+BY\b", tail, re.IGNORECASE):
        return code
    outside = projection[2]
    while (shorter := re.sub(r"\([^()]*\)", " ", outside)) != outside:
        outside = shorter
    plain = re.findall(r"\?\w+", outside)
    if plain and re.search(_CALCULATION, projection[2] + tail, re.IGNORECASE):
        tail = _MODIFIERS.sub(lambda match: f" GROUP BY {' '.join(plain)} {match[0]}", tail, count=1)
    return head + brace + tail
