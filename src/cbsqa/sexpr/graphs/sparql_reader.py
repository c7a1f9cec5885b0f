"""Reads SPARQL, with rdflib's parser, into flat lists of conditions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from pyparsing import ParseBaseException
from rdflib import BNode, URIRef, Variable
from rdflib.paths import AlternativePath, InvPath, SequencePath
from rdflib.plugins.sparql import algebra, parser
from rdflib.plugins.sparql.parserutils import CompValue

from cbsqa.errors import ExpressionError

Syntax = Any
"""A node of rdflib's parse tree, or an RDF term."""


@dataclass(frozen=True, eq=False)
class Edge:
    subject: Syntax
    relation: str
    object: Syntax


@dataclass(frozen=True, eq=False)
class Nested:
    """UNION, OPTIONAL or MINUS."""

    kind: str
    branches: list[list["Condition"]]


@dataclass(frozen=True, eq=False)
class Values:
    variable: Variable
    terms: list[Syntax]


@dataclass(frozen=True, eq=False)
class Filter:
    test: Syntax


@dataclass(frozen=True, eq=False)
class Subquery:
    variable: Variable
    query: Syntax


Condition = Edge | Nested | Values | Filter | Subquery


def inexpressible(what: str) -> ExpressionError:
    return ExpressionError(f"No expression says this: {what}")


def name_of(node: Syntax) -> str:
    return node.name if isinstance(node, CompValue) else ""


def read_query(text: str) -> Syntax:
    """The parse tree, with whole IRIs and with one name for variables that are aliases or are said to be equal."""
    try:
        prologue, query = parser.parseQuery(text)
        resolve = partial(algebra.translatePName, prologue=algebra.translatePrologue(prologue, None))
        query = algebra.traverse(query, visitPost=resolve)
    except ParseBaseException as error:
        raise ExpressionError("This is not SPARQL", error.loc) from None
    except Exception as error:  # rdflib raises a bare Exception for an unknown prefix.
        raise ExpressionError(f"This is not SPARQL: {str(error)[:100]}") from None
    query = algebra.traverse(algebra.traverse(query, visitPost=algebra.translatePath), visitPost=_simplified)
    if query.name not in ("SelectQuery", "AskQuery"):
        raise inexpressible("a query other than SELECT or ASK")
    same = dict(_aliases(query.where))
    return algebra.traverse(query, visitPost=lambda node: _final(node, same) if isinstance(node, Variable) else None)


def _simplified(node: Syntax) -> Syntax:
    if isinstance(node, BNode):
        return Variable(node)
    if isinstance(node, URIRef):
        return URIRef(re.sub(r"\\(.)", r"\1", node)) if "\\" in node else None
    # The grammar wraps each operand in every level of precedence.
    return node.expr if name_of(node).endswith("Expression") and node.other is None else None


def _aliases(group: Syntax) -> Iterator[tuple[Variable, Variable]]:
    for part in group.part or ():
        if part.name == "Bind" and isinstance(source := uncast(part.expr), Variable):
            yield part.var, source
        for test in _conjuncts(part.expr) if part.name == "Filter" else ():
            if name_of(test) == "RelationalExpression" and test.op == "=":
                sides = {test.expr, test.other} if all(isinstance(s, Variable) for s in (test.expr, test.other)) else ()
                if len(sides) == 2 and not any(name_of(own) == "SubSelect" for own in descendants(group)):
                    yield max(sides), min(sides)


def _final(variable: Variable, same: dict[Variable, Variable]) -> Variable:
    for _ in same:
        variable = same.get(variable, variable)
    return variable


def uncast(node: Syntax) -> Syntax:
    """Without STR, casts and changes of case, which an expression's tests imply."""
    if name_of(node) in ("Builtin_STR", "Builtin_LCASE", "Builtin_UCASE"):
        return uncast(node.arg)
    if name_of(node) == "Function" and "/XMLSchema#" in node.iri and len(node.expr or ()) == 1:
        return uncast(node.expr[0])
    return node


def descendants(node: Syntax) -> Iterator[Syntax]:
    yield node
    if isinstance(node, CompValue):
        children = list(dict.values(node))
    elif isinstance(node, Subquery):
        children = [node.variable]
    elif isinstance(node, Condition):
        children = list(vars(node).values())
    else:
        children = list(node) if hasattr(node, "__iter__") and not isinstance(node, str) else []
    for child in children:
        yield from descendants(child)


def variables_of(node: Syntax) -> list[Variable]:
    return list(dict.fromkeys(own for own in descendants(node) if isinstance(own, Variable)))


def _conjuncts(test: Syntax) -> list[Syntax]:
    if name_of(test) != "ConditionalAndExpression":
        return [test]
    return [own for part in (test.expr, *test.other) for own in _conjuncts(part)]


def conditions_of(group: Syntax) -> list[Condition]:
    if group.name == "SubSelect":
        if len(group.projection or ()) != 1:
            raise inexpressible("a subquery with several columns")
        return [Subquery(group.projection[0].var or group.projection[0].evar, group)]
    return _unbound_as_minus([condition for part in group.part or () for condition in _conditions(part)])


def _conditions(part: Syntax) -> Iterator[Condition]:
    match part.name:
        case "TriplesBlock":
            terms = [term for triples in part.triples for term in triples]
            for start in range(0, len(terms), 3):
                yield from _along(*terms[start : start + 3])
        case "GroupOrUnionGraphPattern":
            branches = [conditions_of(graph) for graph in part.graph]
            yield from branches[0] if len(branches) == 1 else [Nested("UNION", branches)]
        case "OptionalGraphPattern" | "MinusGraphPattern":
            yield Nested(part.name.removesuffix("GraphPattern").upper(), [conditions_of(part.graph)])
        case "Filter":
            yield from (Filter(test) for test in _conjuncts(part.expr) if not _adds_nothing(test))
        case "InlineData" if len(part.var or ()) == 1:
            yield Values(part.var[0], [row if isinstance(row, str) else row[0] for row in part.value or ()])
        case "Bind" if isinstance(part.expr, URIRef):
            yield Values(part.var, [part.expr])
        case "Bind" if uncast(part.expr) == part.var:
            pass
        case _:
            names = {"Bind": "a BIND that calculates", "InlineData": "VALUES with several variables"}
            raise inexpressible(names.get(part.name, part.name.removesuffix("GraphPattern").upper()))


def _adds_nothing(test: Syntax) -> bool:
    """A choice of language, or an equality that one name has settled."""
    if any(name_of(own) == "Builtin_LANG" for own in descendants(test)):
        return not any(name_of(own).endswith("EXISTS") for own in descendants(test))
    is_equality = name_of(test) == "RelationalExpression" and test.op == "="
    return is_equality and isinstance(test.expr, Variable) and test.expr == test.other


def _along(start: Syntax, path: Syntax, end: Syntax) -> Iterator[Condition]:
    if isinstance(path, URIRef):
        yield Edge(start, str(path), end)
    elif isinstance(path, InvPath):
        yield from _along(end, path.arg, start)
    elif isinstance(path, AlternativePath):
        yield Nested("UNION", [list(_along(start, own, end)) for own in path.args])
    elif isinstance(path, SequencePath):
        stops = [start, *(Variable(BNode()) for _ in path.args[1:]), end]
        for index, step in enumerate(path.args):
            yield from _along(stops[index], step, stops[index + 1])
    else:
        raise inexpressible("a variable as relation" if isinstance(path, Variable) else "a repeated or negated path")


def _unbound_as_minus(conditions: list[Condition]) -> list[Condition]:
    """OPTIONAL with FILTER(!BOUND(?x)) is the older way to say NOT EXISTS."""
    for own in conditions:
        if isinstance(own, Filter) and name_of(own.test) == "UnaryNot" and name_of(own.test.expr) == "Builtin_BOUND":
            holders = [other for other in conditions if other is not own and own.test.expr.arg in variables_of(other)]
            match holders:
                case [Nested("OPTIONAL", branches)]:
                    rest = [other for other in conditions if other not in (own, *holders)]
                    return _unbound_as_minus([*rest, Nested("MINUS", branches)])
    return conditions
