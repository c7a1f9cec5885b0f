"""Reads the LOCuST and the GECKO form into one tree."""

import math
import re
from typing import cast

from cbsqa.errors import ExpressionError
from cbsqa.sexpr.brackets import MAX_LENGTH, Node, read_brackets
from cbsqa.sexpr.tree import (
    COMPARATORS,
    OPERATORS,
    RANKINGS,
    Comparison,
    Dim,
    Expression,
    Join,
    Operation,
    Rule,
    RuleName,
    Value,
)

_RULE_ARITY = {"LEVEL": 1, "RANGE": 2, "SINCE": 1, "AFTER": 1, "UNTIL": 1, "BEFORE": 1, "LATEST": 0, "EXCEPT": None}


def parse(text: str) -> Expression:
    """The tree of `text`. Raises ExpressionError, with a position, if it is malformed."""
    node = read_brackets(text)
    return _operation(node) if node.head in OPERATORS else _operand(node, f"one of VALUE, JOIN, {', '.join(OPERATORS)}")


def _operation(node: Node) -> Operation:
    operator = next(name for name in OPERATORS if name == node.head)
    if operator == "PROP":
        selector, operand = node.form(operator, "(PROP (DIM dimension (member)) (VALUE ...))", 2, 2)
        part = _dim(selector)
        if not part.codes or part.rules:
            raise selector.error("the code of the member whose share is asked")
        return Operation(operator, part.name, _value(operand), part=part.codes)
    count = 0
    if operator in RANKINGS:
        selector, number, operand = node.form(operator, f"({operator} (dimension) count operand)", 3, 3)
        if not re.fullmatch(r"[1-9][0-9]{0,5}", number.text or ""):
            raise number.error("a whole number from 1 to 999999")
        count = int(number.atom("a count"))
    else:
        selector, operand = node.form(operator, f"({operator} (dimension) operand)", 2, 2)
    axis = selector.atoms("at most one dimension, in brackets", most=1)
    return Operation(operator, axis[0] if axis else None, _operand(operand, "VALUE or JOIN"), count=count)


def _operand(node: Node, expected: str) -> Value | Join:
    if node.head == "JOIN":
        keys, left, right = node.form("JOIN", "(JOIN (key) (VALUE ...) (VALUE ...))", 3, 3)
        return Join(keys.atoms("the join's keys, in brackets"), _value(left), _value(right))
    if node.head != "VALUE":
        raise (node.children[0] if node.children else node).error(expected)
    return _value(node)


def _value(node: Node) -> Value:
    shape = "(VALUE table (MSR (measure)) (DIM dimension (member))...)"
    parts = node.form("VALUE", shape, 1)
    if len(parts) == 1 and parts[0].text is None:
        parts = parts[0].children  # GECKO brackets the table with its measure.
    if len(parts) < 2:
        raise node.error(shape)
    table, measure_node, *dim_nodes = parts
    measures, *where = measure_node.form("MSR", "(MSR (measure...))", 1, 2)
    if where:
        dim_nodes = [*where[0].form("WHERE", "(WHERE (DIM ...)...)", 1), *dim_nodes]
    dims: dict[str, Dim] = {}
    for dim_node in dim_nodes:
        dim = _dim(dim_node)
        if dims.setdefault(dim.name, dim) is not dim:
            raise ExpressionError(f"The dimension {dim.name!r} occurs twice", dim_node.position)
    codes, comparison = _measures(measures)
    return Value(table.atom("a table identifier"), codes, tuple(dims.values()), comparison)


def _measures(node: Node) -> tuple[tuple[str, ...], Comparison | None]:
    if node.text is not None:
        node = Node(node.position, children=[node])
    if not any(child.text in COMPARATORS and not child.quoted for child in node.children):
        return node.atoms("one or more measure codes", least=1), None
    shape = "(measure comparator number)"
    measure, sign, number = node.items(shape, 3, 3)
    comparator = next((name for name in COMPARATORS if name == sign.text), None)
    if comparator is None:
        raise sign.error(shape)
    digits = number.atom("a number")
    if not re.fullmatch(r"[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?", digits) or not math.isfinite(float(digits)):
        raise number.error("a number such as 1200.5")
    return (measure.atom("a measure code"),), Comparison(comparator, float(digits))


def _dim(node: Node) -> Dim:
    name, members = node.form("DIM", "(DIM dimension (member...))", 2, 2)
    items = [members] if members.text is not None else members.children
    if len(items) > 2 and items[0].text == "OR" and not items[0].quoted:
        items = items[1:]
    codes = dict.fromkeys(item.atom("a member code") for item in items if item.text is not None)
    return Dim(name.atom("a dimension"), tuple(codes), tuple(_rule(item) for item in items if item.text is None))


def _rule(node: Node) -> Rule:
    if node.head not in _RULE_ARITY:
        raise node.error(f"a member code or one of the rules {', '.join(_RULE_ARITY)}")
    arity = _RULE_ARITY[node.head]
    least, most = (1, MAX_LENGTH) if arity is None else (arity, arity)
    arguments = node.form(node.head, f"{node.head} with {'one or more' if arity is None else arity} codes", least, most)
    return Rule(cast(RuleName, node.head), tuple(argument.atom("a code") for argument in arguments))
