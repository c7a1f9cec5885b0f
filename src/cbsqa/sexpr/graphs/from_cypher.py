"""Turns a Cypher query into the graph expression that asks the same, to train on question and query pairs.

An expression's rows are distinct, it counts distinct things, and its text tests ignore case. A query that depends on
one of these differences still converts: run both to find out.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, cast

from cbsqa.sexpr.graphs.cypher_pattern import (
    Condition,
    Field,
    Holds,
    Link,
    Logic,
    Node,
    Pattern,
    Same,
    choice,
    negation,
)
from cbsqa.sexpr.graphs.cypher_select import Calculation, Collected, Stage, select
from cbsqa.sexpr.graphs.cypher_syntax import Syntax, cannot, name_of, read_cypher, text_of
from cbsqa.sexpr.graphs.parser import parse
from cbsqa.sexpr.graphs.tree import (
    FUNCTIONS,
    Aggregate,
    Clause,
    Compare,
    Function,
    Is,
    Query,
    Scalar,
    Test,
    Type,
    walk,
)

_CONVERSIONS = ("tofloat", "tointeger", "tostring", "tolower", "toupper", "date", "datetime", "localdatetime")
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "=": "=", "<>": "<>"}


@dataclass(frozen=True)
class _Prefix:
    """The first characters of a text, such as a date's year."""

    field: Field


def from_cypher(text: str, lists: Collection[str] | None = None) -> Query:
    """Raises ExpressionError, naming what an expression cannot hold.

    `lists` names the properties that hold lists; by default, a relationship's properties with a plural name do.
    """
    try:
        return parse(str(_Reader(lists).query(read_cypher(text))))
    except RecursionError as error:
        raise cannot("so deep a query") from error


class _Reader:
    def __init__(self, lists: Collection[str] | None) -> None:
        self._lists = lists
        self._stage = Stage()
        self._names: dict[str, Any] = {}

    def query(self, syntax: Syntax) -> Query:
        *parts, last = syntax.children
        for part in parts:
            if part.data == "match":
                optional, paths, where = part.children
                self._before_match()
                self._match(paths, self._stage.pattern, optional=bool(optional))
                if optional and where:
                    raise cannot("an OPTIONAL MATCH that is tested or counted")
                self._where(where)
            elif part.data == "with_":
                self._project(part.children[0])
                self._where(part.children[1])
            else:
                listed = self._value(part.children[0])
                if not isinstance(listed, Field):
                    raise cannot("UNWIND of anything but a property")
                self._names[name_of(part.children[1])] = listed
        return select(self._stage, self._project(last.children[0]))

    def _before_match(self) -> None:
        """Numbers that were computed from the whole graph become operands."""
        stage, values = self._stage, self._names.values()
        overall = all(isinstance(own, Query) or (isinstance(own, Calculation) and own.per == ()) for own in values)
        first = stage.limit == 1 and all(isinstance(own, Field | Query) for own in values)
        if values and (overall or first):
            self._names = {n: own if isinstance(own, Query) else select(stage, [own]) for n, own in self._names.items()}
            self._stage = Stage()
        elif stage.limit is not None or stage.offset:
            raise cannot("a MATCH after a LIMIT")

    def _match(self, paths: Syntax, pattern: Pattern, *, optional: bool = False) -> None:
        known = len(pattern.nodes)
        for path in paths.children if paths.data == "paths" else [paths]:
            nodes = [self._node(node, pattern) for node in path.children[::2]]
            for edge, before, after in zip(path.children[1::2], nodes, nodes[1:], strict=False):
                left, name, types, properties, right = edge.children
                if not types.children:
                    raise cannot("a relationship without a type")
                start, end = (after, before) if left == "<-" else (before, after)
                link = Link(start, tuple(map(name_of, types.children)), end, (left == "<-") != (right == "->"))
                link.optional = tuple(pattern.nodes[known:]) if optional else ()
                if optional and not link.optional:
                    raise cannot("an OPTIONAL MATCH between known nodes")
                pattern.links.append(link)
                self._describe(link, name, properties, pattern)

    def _node(self, syntax: Syntax, pattern: Pattern) -> Node:
        name, labels, properties = syntax.children
        node = self._names.get(name_of(name)) if name else None
        if node is None:
            pattern.nodes.append(node := Node())
        if not isinstance(node, Node):
            raise cannot("a pattern from something that is not a node")
        if labels.children:
            pattern.conditions.append(Holds(node, Type(tuple(map(name_of, labels.children)))))
        self._describe(node, name, properties, pattern)
        return node

    def _describe(self, part: Node | Link, name: Any, properties: Syntax | None, pattern: Pattern) -> None:
        if name:
            self._names[name_of(name)] = part
        entries = properties.children if properties else []
        for key, value in zip(entries[::2], entries[1::2], strict=True):
            pattern.conditions.append(self._compared(Field(part, name_of(key)), "=", self._value(value)))

    def _subquery(self, paths: Syntax, where: Syntax | None) -> Pattern:
        outer, pattern = dict(self._names), Pattern()
        self._match(paths, pattern)
        if where:
            pattern.conditions.append(self._condition(where))
        self._names = outer
        return pattern

    def _project(self, syntax: Syntax) -> list[Any]:
        _, items, order, skip, limit = syntax.children
        values = [self._value(item.children[0]) for item in items.children]
        per = tuple(value for value in values if not isinstance(value, Calculation | Collected))
        values = [_grouped(value, per) for value in values]
        names = {}
        for item, value in zip(items.children, values, strict=True):
            expression, alias = item.children
            if alias or expression.data == "name":
                names[name_of(alias or expression.children[0])] = value
        self._names |= names
        stage = self._stage
        if order and stage.limit is None:
            keys = [key.children for key in order.children]
            stage.order = [(_grouped(self._value(key), per), (way or "").upper().startswith("D")) for key, way in keys]
        elif order and (skip or limit):
            raise cannot("two orders, each with a LIMIT")
        if (skip and stage.limit is not None) or not all(own.isdecimal() for own in (skip, limit) if own):
            raise cannot("this SKIP or LIMIT")
        stage.offset += int(skip or 0)
        if limit:
            stage.limit = min(int(limit), int(limit) if stage.limit is None else stage.limit)
        self._names = names
        return values

    def _where(self, syntax: Syntax | None) -> None:
        if syntax is None:
            return
        if self._stage.limit is not None:
            raise cannot("a WHERE after a LIMIT")
        if syntax.data == "and_":
            for part in syntax.children:
                self._where(part)
            return
        condition = self._condition(syntax)
        for part in condition.parts if isinstance(condition, Logic) and condition.operator == "AND" else [condition]:
            subject: Any = part.subject if isinstance(part, Holds) else None
            if isinstance(part, Holds) and part.clause and isinstance(subject, Calculation):
                self._stage.having.append((subject, part.clause))
            else:
                self._stage.pattern.conditions.append(part)

    def _condition(self, syntax: Syntax) -> Condition:
        parts = syntax.children
        match syntax.data:
            case "and_" | "or_" | "not_":
                return Logic(cast(Any, syntax.data[:-1].upper()), tuple(map(self._condition, parts)))
            case "compare":
                values = list(map(self._value, parts[::2]))
                tests = [
                    self._compared(a, test, b) for a, test, b in zip(values, parts[1::2], values[1:], strict=False)
                ]
                return tests[0] if len(tests) == 1 else Logic("AND", tuple(tests))
            case "in_":
                item, among = map(self._value, parts)
                if isinstance(among, Field) and isinstance(item, Scalar):
                    return Holds(among, Is((item,)), about_item=True)
                if isinstance(item, Field) and isinstance(among, list) and among:
                    return Holds(item, choice([_clauses("=", term)[0] for term in among]))
            case "is_null" | "is_not_null" if isinstance(value := self._value(parts[0]), Field):
                return Logic("NOT", (Holds(value),)) if syntax.data == "is_null" else Holds(value)
            case "any_":
                name = name_of(parts[0])
                self._names[name] = self._value(parts[1])
                test = self._condition(parts[2])
                del self._names[name]
                return replace(test, about_item=True) if isinstance(test, Holds) else test
            case "exists":
                return self._subquery(*parts)
            case "path":
                return self._subquery(syntax, None)
            case "call" if parts[0].lower() == "exists" and len(parts) == 3:
                return Holds(self._value(parts[2])) if parts[2].data == "property" else self._condition(parts[2])
            case "property":
                return Holds(self._value(syntax), Is((True,)))
        raise cannot("this condition")

    def _compared(self, left: Any, operator: str, right: Any) -> Condition:
        test = operator.upper().split()[0].replace("!=", "<>")
        if isinstance(left, Scalar | Query) and test in _MIRRORED:
            left, test, right = right, _MIRRORED[test], left
        if isinstance(left, Node) and isinstance(right, Node) and test in ("=", "<>"):
            return Same(left, right) if test == "=" else Logic("NOT", (Same(left, right),))
        if isinstance(left, _Prefix) and isinstance(right, str | int) and test in ("=", "<", ">="):
            return Holds(left.field, Compare("STARTS" if test == "=" else cast(Test, test), str(right)))
        if not isinstance(left, Field | Calculation) or not isinstance(right, Scalar | Query):
            raise cannot("a comparison of two computed values")
        tests = tuple(Holds(cast(Field, left), clause) for clause in _clauses(test, right))
        return tests[0] if len(tests) == 1 else Logic("AND", tests)

    def _value(self, syntax: Syntax) -> Any:
        parts = syntax.children
        match syntax.data:
            case "number" | "negative":
                number = float(parts[0]) if "." in parts[0] else int(parts[0])
                return -number if syntax.data == "negative" else number
            case "text":
                return text_of(parts[0])
            case "list":
                return list(map(self._value, parts))
            case "name" if name_of(parts[0]) in self._names:
                return self._names[name_of(parts[0])]
            case "name" if parts[0].lower() in ("true", "false"):
                return parts[0].lower() == "true"
            case "name":
                raise cannot(f"the unknown name {name_of(parts[0])!r}")
            case "property":
                holder = self._value(parts[0])
                if isinstance(holder, Node | Link):
                    return Field(holder, name_of(parts[1]))
                if isinstance(holder, Field) and parts[1] == "year":
                    return _Prefix(holder)
                raise cannot("a part of a value")
            case "count_all":
                return Calculation("COUNT", None)
            case "count_matches":
                return self._matches(*parts)
            case "comprehension":
                return Collected(self._matches(*parts[:2]))
            case "path":
                return Collected(self._matches(syntax, None))
            case "call":
                return self._call(parts[0].lower(), list(map(self._value, parts[2:])), distinct=bool(parts[1]))
            case "arithmetic":
                raise cannot("arithmetic")
        raise cannot("a condition as a value")

    def _matches(self, paths: Syntax, where: Syntax | None) -> Calculation:
        """A count for each outer node. The pattern joins the query's own, so nodes with a count of 0 drop out."""
        inner, pattern = self._subquery(paths, where), self._stage.pattern
        outer = {end for link in inner.links for end in (link.start, link.end)} - set(inner.nodes)
        if not inner.nodes or not outer or self._stage.limit is not None:
            raise cannot("this count of matches")
        pattern.nodes += inner.nodes
        pattern.links += inner.links
        pattern.conditions += inner.conditions
        return Calculation("COUNT", inner.links[-1] if len(inner.links) == 1 else inner.nodes[-1], tuple(outer))

    def _call(self, name: str, arguments: list[Any], *, distinct: bool) -> Any:
        match name, arguments:
            case _, [Field() | str() | int() | float() as value] if name in _CONVERSIONS:
                numeric = name in ("tofloat", "tointeger") and isinstance(value, str)
                return float(str(value)) if numeric and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", str(value)) else value
            case ("substring", [Field() as text, 0, int()]) | ("left", [Field() as text, int()]):
                return _Prefix(text)
            case "size", [Collected(count)]:
                return count
            case "size", [Field() as listed] if self._is_list(listed):
                return Calculation("COUNT", listed, (listed.holder,))
            case "sum", [Calculation("COUNT", Field() as listed, per)] if per == (listed.holder,):
                return Calculation("COUNT", listed)
            case "collect", [Node() | Link() | Field() as subject]:
                return Collected(self._call("count", [subject], distinct=distinct))
            case "count", [Field(holder) as listed] if self._is_list(listed) and not distinct:
                return Calculation("COUNT", holder)
            case _, [Node() | Link() | Field() as subject] if name.upper() in FUNCTIONS:
                if self._stage.limit is not None:
                    raise cannot("a calculation after a LIMIT")
                return Calculation(cast(Function, name.upper()), subject)
            case _, [Calculation() | Collected()] if name.upper() in FUNCTIONS:
                raise cannot("a calculation over a calculation")
            case "size" | "length", [Field()]:
                raise cannot("the length of a text")
        raise cannot(f"this use of {name}()")

    def _is_list(self, value: Field) -> bool:
        if self._lists is None:
            return isinstance(value.holder, Link) and value.name.endswith("s")
        return value.name in self._lists


def _grouped(value: Any, per: tuple[Any, ...]) -> Any:
    if isinstance(value, Collected):
        return Collected(_grouped(value.count, per))
    return replace(value, per=per) if isinstance(value, Calculation) and value.per is None else value


def _clauses(test: str, operand: Any) -> list[Clause]:
    if not isinstance(operand, Scalar | Query):
        raise cannot("a comparison of two computed values")
    if test == "=" and isinstance(operand, Query):
        parts = list(walk(operand.clauses))
        extremes = [part.function for part in parts if isinstance(part, Aggregate) and part.function in ("MIN", "MAX")]
        if extremes and not any(isinstance(part, Is | Compare) for part in parts):
            return [Compare(">=" if extremes == ["MAX"] else "<=", operand)]
        return [Compare(">=", operand), Compare("<=", operand)]
    if test == "=":
        return [Is((cast(Scalar, operand),))]
    if test == "<>":
        return [negation(_clauses("=", operand))]
    if test == "=~":
        if not (match := re.fullmatch(r"(?:\(\?i\))?(\.\*)?([\w ]+)(\.\*)?", str(operand))) or not (
            match[1] or match[3]
        ):
            raise cannot("this regular expression")
        return [Compare("CONTAINS" if match[1] and match[3] else "ENDS" if match[1] else "STARTS", match[2])]
    return [Compare(cast(Test, test), operand)]
