"""The tests of a SPARQL filter as clauses. A list of clauses means all of them."""

import math
import re
from collections.abc import Callable
from itertools import product
from typing import cast

from rdflib import XSD, Literal, URIRef

from cbsqa.sexpr.graphs.parser import MAX_CLAUSES
from cbsqa.sexpr.graphs.sparql_reader import Syntax, inexpressible, name_of, uncast
from cbsqa.sexpr.graphs.tree import NUMBER, Clause, Compare, Entity, Is, Not, Term, Test, any_of

MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "=": "=", "!=": "!="}
_TEXT_TESTS: dict[str, Test] = {
    "Builtin_CONTAINS": "CONTAINS",
    "Builtin_STRSTARTS": "STARTS",
    "Builtin_STRENDS": "ENDS",
}


def is_constant(node: Syntax) -> bool:
    signed = name_of(node) in ("UnaryMinus", "UnaryPlus")
    return isinstance(uncast(node.expr if signed else node), URIRef | Literal)


def term_of(node: Syntax) -> Term:
    if name_of(node) in ("UnaryMinus", "UnaryPlus") and isinstance(number := term_of(node.expr), int | float):
        return -number if node.name == "UnaryMinus" else number
    node = uncast(node)
    if isinstance(node, URIRef):
        return Entity(str(node))
    if not isinstance(node, Literal):
        raise inexpressible("a calculation in a test")
    text = str(node)
    if node.datatype == XSD.boolean:
        return text in ("true", "1")
    if node.datatype == XSD.gYear:
        return re.sub(r"(?<=\d)-.*", "", text)
    if node.datatype not in (None, XSD.string) and re.fullmatch(NUMBER, text) and math.isfinite(float(text)):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return text


def negation(clauses: list[Clause]) -> list[Clause]:
    if len(clauses) == 1 and isinstance(clauses[0], Not):
        return [clauses[0].clause]
    if not clauses:
        raise inexpressible("a negation of nothing")
    return disjunction([[Not(clause)] for clause in clauses])


def disjunction(branches: list[list[Clause]]) -> list[Clause]:
    """OR takes single clauses, so the branches are multiplied out."""
    common = [clause for clause in branches[0] if all(clause in branch for branch in branches)]
    rests = [[clause for clause in branch if clause not in common] for branch in branches]
    if math.prod(map(len, rests)) > MAX_CLAUSES:
        raise inexpressible("a UNION of this size")
    return [*common, *(any_of(choice) for choice in product(*rests))]


def clauses_of(
    test: Syntax, is_subject: Callable[[Syntax], bool], other: Callable[[Syntax], list[Clause]]
) -> list[Clause]:
    """`is_subject` knows what the test must be about. `other` takes the tests that need more than constants."""
    match name_of(test):
        case "ConditionalAndExpression" | "ConditionalOrExpression":
            parts = [clauses_of(part, is_subject, other) for part in (test.expr, *test.other)]
            return disjunction(parts) if "Or" in test.name else [clause for part in parts for clause in part]
        case "UnaryNot":
            return negation(clauses_of(test.expr, is_subject, other))
        case "RelationalExpression" if test.op in ("IN", "NOT IN") and is_subject(uncast(test.expr)):
            among: list[Clause] = [Is(tuple(map(term_of, test.other)))]
            return among if test.op == "IN" else negation(among)
        case "RelationalExpression" if test.op in MIRRORED:
            for left, operator, right in ((test.expr, test.op, test.other), (test.other, MIRRORED[test.op], test.expr)):
                left = uncast(left)
                if is_constant(right) and is_subject(left):
                    return _comparison(operator, term_of(right))
                if is_constant(right) and name_of(left) == "Builtin_YEAR" and is_subject(uncast(left.arg)):
                    return _year_comparison(operator, term_of(right))
        case "Builtin_REGEX" if is_subject(uncast(test.text)):
            return disjunction([_spelled(choice) for choice in str(term_of(test.pattern)).split("|")])
        case name if name in _TEXT_TESTS and is_subject(uncast(test.arg1)):
            return [Compare(_TEXT_TESTS[name], str(term_of(test.arg2)))]
    return other(test)


def _comparison(operator: str, value: Term) -> list[Clause]:
    if operator in ("=", "!="):
        return [Is((value,)) if operator == "=" else Not(Is((value,)))]
    if isinstance(value, Entity):
        raise inexpressible("an order among entities")
    if isinstance(value, str) and operator in ("<", ">="):
        value = re.sub(r"(?<=-\d\d)T00:00:00(Z|\+00:00)?$", "", value)  # As text, a day sorts before its midnight.
    return [Compare(cast(Test, operator), value)]


def _year_comparison(operator: str, year: Term) -> list[Clause]:
    if not isinstance(year, int):
        raise inexpressible("a year that is no whole number")
    if operator in ("=", "!="):
        within = Compare("STARTS", f"{year:04}")
        return [within if operator == "=" else Not(within)]
    return [Compare("<" if operator[0] == "<" else ">=", f"{year + (operator in ('>', '<=')):04}")]


def _spelled(pattern: str) -> list[Clause]:
    if not (match := re.fullmatch(r"(\^?)((?:[^\\.*+?()\[\]{}^$]|\\\W)+)(\$?)", pattern)):
        raise inexpressible("a regular expression that is more than plain text")
    text = re.sub(r"\\(.)", r"\1", match[2])
    if match[1] and match[3]:
        return [Is((text,))]
    return [Compare("STARTS" if match[1] else "ENDS" if match[3] else "CONTAINS", text)]
