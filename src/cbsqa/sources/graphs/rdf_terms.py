"""RDF terms as facts and cells."""

import math
import re
from itertools import islice
from typing import Any, Literal

import pyoxigraph as ox

from cbsqa.sexpr.graphs.tree import NUMBER, Entity
from cbsqa.sources.graphs.store import MAX_ROWS, Cell, Fact

XSD = "http://www.w3.org/2001/XMLSchema#"

_Kind = Literal["text", "number", "date", "flag"]
_KINDS: dict[str, _Kind] = {
    **{XSD + name: "date" for name in "date dateTime dateTimeStamp gYear gYearMonth".split()},
    **{XSD + name: "text" for name in "string normalizedString token hexBinary base64Binary anyURI".split()},
    XSD + "boolean": "flag",
}
_NUMBER = re.compile(NUMBER)
_EXACT_FLOATS = 2**53


def _read(literal: ox.Literal) -> tuple[str, _Kind]:
    text = literal.value
    kind = "text" if literal.language else _KINDS.get(literal.datatype.value)
    if kind == "flag":
        return ("true" if text in ("true", "1") else "false"), kind
    # Any other datatype, such as DBpedia's units, makes a number of what spells one.
    return text, kind or ("number" if _NUMBER.fullmatch(text) and math.isfinite(float(text)) else "text")


def _identifier(node: Any) -> str:
    return node.value if type(node) is ox.NamedNode else str(node)


def fact_of(subject: Any, relation: Any, value: Any) -> Fact:
    if type(value) is ox.Literal:
        return Fact(_identifier(subject), relation.value, *_read(value), value.language or "")
    return Fact(_identifier(subject), relation.value, _identifier(value))


def cell_of(term: Any) -> Cell:
    if type(term) is not ox.Literal:
        return None if term is None else Entity(_identifier(term))
    text, kind = _read(term)
    if kind != "number":
        return text == "true" if kind == "flag" else text
    if text.lstrip("+-").isdigit():
        return int(text)
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < _EXACT_FLOATS else number


def rows_of(result: ox.QuerySolutions | ox.QueryBoolean) -> list[tuple[Cell, ...]]:
    if isinstance(result, ox.QueryBoolean):
        return [(bool(result),)]
    return [tuple(map(cell_of, solution)) for solution in islice(result, MAX_ROWS + 1)]
