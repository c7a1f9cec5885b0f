"""Reads a graph expression, and refuses one that has no meaning."""

import math
import re
from typing import Literal, cast

from cbsqa.sexpr.brackets import Node, read_brackets
from cbsqa.sexpr.graphs.tree import (
    DIRECTIONS,
    FUNCTIONS,
    NUMBER,
    PREFIXES,
    TESTS,
    Aggregate,
    Back,
    Clause,
    Compare,
    Entity,
    Hop,
    Is,
    Maybe,
    Not,
    Or,
    Query,
    Show,
    Sort,
    Term,
    Test,
    Type,
    finds_nodes,
    walk,
)

MAX_DEPTH = 20
MAX_CLAUSES = 100

_TOKEN = re.compile(r'<[a-zA-Z][^\s<>"]{0,2000}+>|[()]|"(?:[^"]|"")*+"|[^\s()"]+|"')
_MARKS = (Show, Sort, Aggregate)


def parse(text: str) -> Query:
    """The tree of `text`. Raises ExpressionError, with a position, if it is malformed."""
    node = read_brackets(text, _TOKEN, MAX_DEPTH)
    if _size(node) > MAX_CLAUSES:
        raise node.error(f"at most {MAX_CLAUSES} clauses")
    return _query(node)


def _size(node: Node) -> int:
    return (node.text is None) + sum(map(_size, node.children))


def _query(node: Node) -> Query:
    if node.head not in ("SELECT", "ASK"):
        raise (node.children[0] if node.children else node).error("SELECT or ASK")
    parts = node.form(node.head, f"({node.head} clause...)", 1)
    cut = parts.pop().form("LIMIT", "(LIMIT count [skipped])", 1, 2) if parts[-1].head == "LIMIT" else []
    clauses = tuple(_clause(part, ()) for part in parts)
    marks = [clause for clause in walk(clauses) if isinstance(clause, Show | Sort)]
    columns = sorted(mark.column for mark in marks if isinstance(mark, Show))
    if node.head == "ASK" and (cut or marks or any(isinstance(own, Aggregate) for own in walk(clauses))):
        raise node.error("no SHOW, SORT, LIMIT or calculation in ASK")
    if node.head == "SELECT" and (not columns or columns != list(range(1, len(columns) + 1))):
        raise node.error("one SHOW for each column: (SHOW), (SHOW 2) and so on")
    if not any(map(finds_nodes, clauses)):
        raise node.error("a TYPE, OUT, IN or IS with entities that says where to start")
    limit, offset = [*map(_whole_number, cut), None, None][:2]
    return Query(cast(Literal["SELECT", "ASK"], node.head), clauses, limit, offset or 0)


def _whole_number(node: Node) -> int:
    if not re.fullmatch(r"[0-9]{1,6}", node.text or ""):
        raise node.error("a whole number below a million")
    return int(node.atom("a number"))


def _name(node: Node) -> str:
    text = node.atom("a name")
    prefix, colon, rest = text.partition(":")
    if not node.quoted and text[0] + text[-1] == "<>" and len(text) > 2:
        return text[1:-1]
    return PREFIXES[prefix] + rest if colon and prefix in PREFIXES and not node.quoted else text


def _term(node: Node) -> Term:
    if node.quoted:
        return node.text or ""
    text = node.atom("an entity, a number, true, false or a quoted text")
    if text in ("true", "false"):
        return text == "true"
    if re.fullmatch(r"[-+]?[0-9]{1,18}", text):
        return int(text)
    if re.fullmatch(NUMBER, text) and math.isfinite(float(text)):
        return float(text)
    if (iri := _name(node)) == text or not re.fullmatch(r'[a-zA-Z][^\s<>"]*', iri):
        raise node.error("an <IRI>, a number, true, false or a quoted text")
    return Entity(iri)


def _comparison(node: Node) -> Compare:
    (operand,) = node.form(node.head, f"({node.head} value)", 1, 1)
    test = cast(Test, node.head)
    value = _query(operand) if operand.text is None else _term(operand)
    if isinstance(value, Entity | bool) or (test.isalpha() and not isinstance(value, str)):
        raise operand.error("a quoted text" if test.isalpha() else "a number, a quoted text or a SELECT")
    if isinstance(value, Query) and sum(isinstance(own, Show) for own in walk(value.clauses)) != 1:
        raise operand.error("a SELECT with one column")
    return Compare(test, value)


def _unmarked(node: Node, path: tuple[str, ...]) -> Clause:
    clause = _clause(node, path)
    if any(isinstance(own, (*_MARKS, Maybe)) for own in walk([clause])):
        raise node.error("no SHOW, SORT, MAYBE or calculation inside NOT and OR")
    return clause


def _clause(node: Node, path: tuple[str, ...]) -> Clause:
    """`path` has the directions of the hops that lead to the clause's node."""
    head = node.head
    if head in DIRECTIONS:
        relation, *parts = node.form(head, f"({head} relation clause...)", 1)
        if path[-1:] == ("VIA",) or (head == "VIA" and not path):
            raise node.error("VIA only inside OUT or IN, and no hop inside VIA")
        return Hop(head, _name(relation), tuple(_clause(part, (*path, head)) for part in parts))
    if head in TESTS:
        return _comparison(node)
    if head in FUNCTIONS:
        uses = [_clause(part, path) for part in node.form(head, f"({head} (SHOW)), or with SORT or a comparison", 1)]
        if len(allowed := [use for use in uses if isinstance(use, Show | Sort | Compare | Is)]) < len(uses):
            raise node.error(f"only SHOW, SORT, IS and comparisons inside {head}")
        if head in ("SUM", "AVG") and path[-1:] not in (("OUT",), ("VIA",)):
            raise node.error(f"{head} only on a value: directly inside OUT or VIA")
        return Aggregate(head, tuple(allowed))
    match head:
        case "TYPE":
            return Type(tuple(map(_name, node.form(head, "(TYPE type...)", 1, MAX_CLAUSES))))
        case "IS":
            return Is(tuple(map(_term, node.form(head, "(IS value...)", 1, MAX_CLAUSES))))
        case "NOT":
            return Not(_unmarked(node.form(head, "(NOT clause)", 1, 1)[0], path))
        case "OR":
            return Or(tuple(_unmarked(part, path) for part in node.form(head, "(OR clause clause...)", 2)))
        case "MAYBE":
            hop = _clause(node.form(head, "(MAYBE (OUT relation (SHOW 2)))", 1, 1)[0], path)
            if not isinstance(hop, Hop) or not all(isinstance(own, Hop | Show) for own in walk([hop])):
                raise node.error("only hops and SHOW inside MAYBE")
            return Maybe(hop)
        case "BACK":
            if len(node.children) > 1 or len(path) < 2 or path[-1] == "VIA":
                raise node.error("(BACK) only after two hops")
            return Back()
        case "SHOW":
            return Show(*map(_whole_number, node.form(head, "(SHOW [column])", 0, 1)))
        case "SORT":
            (order,) = node.form(head, "(SORT ASC) or (SORT DESC)", 1, 1)
            if (order.text or "").upper() not in ("ASC", "DESC"):
                raise order.error("ASC or DESC")
            return Sort((order.text or "").upper() == "DESC")
    raise (node.children[0] if node.children else node).error("a clause such as TYPE, IS, OUT, IN, NOT or SHOW")
