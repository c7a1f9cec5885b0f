"""What docs/graph-expressions.md means, in plain Python, and random graphs and expressions to try it on.

A graph is a list of `Edge`s. With `rdf=False` the strategies keep to what a property graph has: bare names, one value
of one kind per property, relationships with a `weight`, and expressions that name no entity. Every node has one type
there, and its `key` is its identifier.
"""

import operator
import re
from collections import Counter
from dataclasses import replace
from functools import cmp_to_key
from itertools import count, product
from typing import NamedTuple

from hypothesis import strategies as st

from cbsqa.sexpr.graphs.tree import (
    PREFIXES,
    Aggregate,
    Back,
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
    Type,
    walk,
)
from cbsqa.sources.graphs.store import TYPE

TYPES = ("Cat", "Dog", "Owl")
RELATIONS = ("knows", "likes")
VALUES = {
    "size": (-3, 0, 2, 2, 10, 1234567),
    "height": (0.5, 2.25, 9.5, 1234567.5),
    "name": ("Ann", "anna", "Bob", "Zoë", "Infinity", "2001-05-03", "12 km"),
    "code": ("7", "12", "4.5", "n/a"),
    "tame": (True, False),
}
NUMBERS = ("size", "height", "code")
WEIGHTS = (1, 2, 5)


class Edge(NamedTuple):
    subject: Entity
    relation: str
    object: object
    properties: tuple = ()
    """Pairs of name and value, for VIA."""


# The meaning

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TEXT_TESTS = {"CONTAINS": str.__contains__, "STARTS": str.startswith, "ENDS": str.endswith}


def _number(value):
    if isinstance(value, str):
        return float(value) if re.fullmatch(r"[-+]?\d+(\.\d+)?([eE][-+]?\d+)?", value) else None
    return value if type(value) in (int, float) else None


def _text(value):
    return value.iri if isinstance(value, Entity) else str(value).lower() if isinstance(value, bool) else str(value)


def _identity(value):
    return type(value) is bool, value


def _extreme(choose, values):
    values = [value for value in values if value is not None and not isinstance(value, Entity)]
    numbers = [_number(value) for value in values if _number(value) is not None]
    return choose(numbers or map(_text, values), default=None)


def _equals(value, term):
    if isinstance(term, Entity | bool):
        return _identity(value) == _identity(term)
    if isinstance(term, str):
        return not isinstance(value, Entity) and _text(value) == term
    return _number(value) == term


def _compares(graph, value, clause):
    operand = clause.operand
    if isinstance(operand, Query):
        operand = _extreme(max, [row[0] for row in evaluate(operand, graph)])
    if operand is None or isinstance(value, Entity):
        return False
    if clause.test in _TEXT_TESTS:
        return _TEXT_TESTS[clause.test](_text(value).lower(), operand.lower())
    own = _text(value) if isinstance(operand, str) else _number(value)
    return own is not None and _COMPARISONS[clause.test](own, operand)


def _steps(graph, hop, node, arrival):
    if hop.direction == "VIA":
        return [(value, arrival) for name, value in arrival.properties if name == hop.relation]
    edges = [edge for edge in graph if edge.relation == hop.relation]
    if hop.direction == "OUT":
        return [(edge.object, edge) for edge in edges if edge.subject == node]
    return [(edge.subject, edge) for edge in edges if _identity(edge.object) == _identity(node)]


def _matches(graph, clauses, path, arrival):
    """Each match maps the id of a mark to its value and the edge that led to it. `path` ends at the node."""
    options = [_options(graph, clause, path, arrival) for clause in clauses]
    return [{mark: found for part in parts for mark, found in part.items()} for parts in product(*options)]


def _options(graph, clause, path, arrival):
    node = path[-1]
    match clause:
        case Show() | Sort() | Aggregate():
            return [{id(clause): (node, arrival)}]
        case Hop():
            steps = _steps(graph, clause, node, arrival)
            return [own for target, edge in steps for own in _matches(graph, clause.clauses, (*path, target), edge)]
        case Maybe(hop):
            return _options(graph, hop, path, arrival) or [{}]
        case Type(names):
            holds = any(Edge(node, TYPE, Entity(name)) in graph for name in names)
        case Is(terms):
            holds = any(_equals(node, term) for term in terms)
        case Compare():
            holds = _compares(graph, node, clause)
        case Back():
            holds = node == path[-3]
        case Not(inner):
            holds = not _options(graph, inner, path, arrival)
        case Or(parts):
            holds = any(_options(graph, part, path, arrival) for part in parts)
    return [{}] if holds else []


def _counts_for(aggregate, value):
    if aggregate.function in ("SUM", "AVG"):
        return _number(value) is not None
    return aggregate.function == "COUNT" or not isinstance(value, Entity)


def _calculate(function, found):
    if function == "COUNT":
        return len({_identity(value) for value, _ in found})
    if function in ("MIN", "MAX"):
        return _extreme(min if function == "MIN" else max, [value for value, _ in found])
    numbers = [_number(value) for value, _ in set(found)]
    return sum(numbers) / (len(numbers) if function == "AVG" else 1)


def _all_rows(query, graph):
    """Pairs of a row and its sort keys."""
    nodes = {_identity(end): end for edge in graph for end in (edge.subject, edge.object)}
    matches = [own for node in nodes.values() for own in _matches(graph, query.clauses, (node,), None)]
    aggregates = [clause for clause in walk(query.clauses) if isinstance(clause, Aggregate)]
    marks = [clause for clause in walk(query.clauses) if isinstance(clause, Show | Sort)]
    plain = [mark for mark in marks if not any(mark is use for own in aggregates for use in own.clauses)]
    groups = {}
    if aggregates and not plain and all(own.function == "COUNT" for own in aggregates):
        groups[()] = []
    for match in matches:
        if all(_counts_for(own, match[id(own)][0]) for own in aggregates):
            groups.setdefault(tuple(_identity(match.get(id(mark), [None])[0]) for mark in plain), []).append(match)
    shows = sorted((mark for mark in marks if isinstance(mark, Show)), key=lambda mark: mark.column)
    for key, members in groups.items():
        values, passes = {id(mark): value for mark, (_, value) in zip(plain, key, strict=True)}, True
        for own in aggregates:
            result = _calculate(own.function, [match[id(own)] for match in members])
            values |= {id(use): result for use in own.clauses}
            passes = passes and bool(_matches(graph, own.clauses, (result,), None))
        if passes:
            yield tuple(values[id(mark)] for mark in shows), [values[id(own)] for own in marks if isinstance(own, Sort)]


def _ranked(query, graph):
    """Each distinct row once, in order, with a rank that tied rows share."""
    sorts = [clause for clause in walk(query.clauses) if isinstance(clause, Sort)]

    def compare(first, second):
        for sort, a, b in zip(sorts, first[1], second[1], strict=True):
            if (_number(a) is None) != (_number(b) is None):
                return 1 if _number(a) is None else -1
            a, b = (_text(a), _text(b)) if _number(a) is None else (_number(a), _number(b))
            if a != b:
                return 1 if (a > b) != sort.descending else -1
        return 0

    ranked, rank, previous = {}, 0, None
    for entry in sorted(_all_rows(query, graph), key=cmp_to_key(compare)):
        rank += previous is not None and compare(previous, entry)
        ranked.setdefault(comparable(entry[0]), (entry[0], rank))
        previous = entry
    return list(ranked.values())


def _page(query):
    return slice(query.offset, None if query.limit is None else query.offset + query.limit)


def evaluate(query, graph):
    if query.form == "ASK":
        return [(any(True for _ in _all_rows(query, graph)),)]
    return [row for row, _ in _ranked(query, graph)[_page(query)]]


def comparable(row):
    return tuple(round(float(cell), 6) if type(cell) in (int, float) else _identity(cell) for cell in row)


def check_rows(query, graph, rows, tied=None):
    """Fails unless `rows` is a right result: which of several tied rows come first is free."""
    if query.form == "ASK":
        assert rows == evaluate(query, graph)
        return
    ranked = _ranked(query, graph)
    ranks, page = {comparable(row): rank for row, rank in ranked}, _page(query)
    assert [ranks.get(comparable(row)) for row in rows] == [rank for _, rank in ranked[page]], (rows, ranked)
    assert max(Counter(map(comparable, rows)).values(), default=1) == 1, rows
    if tied is not None and any(isinstance(clause, Sort) for clause in walk(query.clauses)):
        assert tied == bool(
            query.limit and len(ranked) > page.stop and ranked[page.stop][1] == ranked[page.stop - 1][1]
        )


# Random graphs and expressions


def _name(name, rdf):
    return PREFIXES["ex"] + name if rdf else name


def _nodes(rdf):
    return [Entity(_name(f"n{number}", rdf)) for number in range(6)]


def random_graph(random, rdf=True):
    nodes, edges = _nodes(rdf), []
    for node in nodes:
        for name in random.sample(TYPES, random.choice((1, 1, 2)) if rdf else 1):
            edges.append(Edge(node, TYPE, Entity(_name(name, rdf))))
        for relation in RELATIONS:
            for target in random.sample(nodes, random.randint(0, 3)):
                weight = () if rdf or random.random() < 0.2 else (("weight", random.choice(WEIGHTS)),)
                edges.append(Edge(node, _name(relation, rdf), target, weight))
        for name, values in VALUES.items():
            chosen = random.sample(values, random.choice((0, 1, 1, 1, 2 if rdf else 1)))
            edges += [Edge(node, _name(name, rdf), value) for value in dict.fromkeys(chosen)]
        if not rdf:
            edges.append(Edge(node, "key", node.iri))
    return edges


class _Writer:
    def __init__(self, random, rdf, calculates):
        self.random, self.rdf, self.calculates = random, rdf, calculates
        self.columns = count(1)

    def chance(self, share):
        return self.random.random() < share

    def some(self, items):
        return tuple(self.random.sample(items, self.random.choice((1, 1, 2))))

    def finder(self, depth):
        pick = self.random.random()
        if pick < 0.3 and self.rdf:
            return Is(self.some(_nodes(True)))
        if pick < 0.6 or depth > 2:
            return Type(tuple(_name(name, self.rdf) for name in self.some(TYPES)))
        return self.hop(depth, marked=False) if pick < 0.85 else Or((self.finder(depth), self.finder(depth)))

    def node_test(self, depth):
        pick = self.random.random()
        if pick < 0.25 and depth >= 2:
            return Back()
        if pick < 0.45:
            return Not(self.node_test(depth))
        return Or((self.node_test(depth), self.node_test(depth))) if pick < 0.55 else self.finder(depth)

    def value_test(self, name):
        pick, order = self.random.random(), self.random.choice(list(_COMPARISONS))
        value = self.random.choice(VALUES.get(name, WEIGHTS))
        if pick < 0.2:
            return Not(self.value_test(name)) if pick < 0.12 else Or((self.value_test(name), self.value_test(name)))
        if pick < 0.4 or name == "tame":
            return Is((value,))
        if pick < 0.55 and name in VALUES:
            mark = Aggregate("MIN", (Show(),)) if self.chance(0.3) else Show()
            return Compare(order, Query("SELECT", (self.finder(3), Hop("OUT", _name(name, self.rdf), (mark,)))))
        if name != "name":
            return Compare(order, self.random.choice((2, 4.5, 10)))
        return Compare(self.random.choice([order, *_TEXT_TESTS]), self.random.choice(("An", "b", "Ë", "2001")))

    def marks(self, functions, sortable=True):
        if self.calculates and self.chance(0.35):
            uses = [Show(next(self.columns))] if self.chance(0.7) else []
            uses += [Sort(self.chance(0.5))] if self.chance(0.3) else []
            if not uses or self.chance(0.15):
                uses.append(self.random.choice((Compare(">", 1), Compare("<=", 2), Is((2,)))))
            return [Aggregate(self.random.choice(functions), tuple(uses))]
        shows = [Show(next(self.columns))] if self.chance(0.35) else []
        return shows + ([Sort(self.chance(0.5))] if sortable and self.chance(0.25) else [])

    def value(self, direction, name, marked):
        clauses = [self.value_test(name)] if self.chance(0.3 if marked else 0.8) else []
        functions = {"name": ("COUNT", "MIN", "MAX"), "tame": ("COUNT",)}.get(name, ("SUM", "AVG", "MIN", "MAX"))
        marks = self.marks(functions, name != "tame") if marked else []
        return Hop(direction, _name(name, self.rdf), (*clauses, *marks))

    def hop(self, depth, marked):
        if depth > 2 or self.chance(0.5):
            return self.value("OUT", self.random.choice(list(VALUES)), marked)
        clauses = self.node(depth + 1, marked)
        if not self.rdf and self.chance(0.25):
            clauses.append(self.value("VIA", "weight", marked))
        return Hop(self.random.choice(("OUT", "IN")), _name(self.random.choice(RELATIONS), self.rdf), tuple(clauses))

    def node(self, depth, marked):
        clauses = [self.node_test(depth)] if self.chance(0.35) else []
        clauses += [self.hop(depth, marked) for _ in range(self.random.choice((0, 1, 1, 2) if depth == 0 else (0, 1)))]
        if marked and self.chance(0.12):
            name = _name(self.random.choice([*VALUES, *RELATIONS]), self.rdf)
            clauses.append(Maybe(Hop("OUT", name, (Show(next(self.columns)),))))
        return clauses + (self.marks(("COUNT",), self.rdf) if marked else [])


def random_query(random, rdf=True):
    writer = _Writer(random, rdf, calculates=random.random() < 0.45)
    marked = writer.chance(0.9)
    clauses = (writer.finder(0), *writer.node(0, marked))
    if sum(1 for _ in walk(clauses)) > 25:
        return random_query(random, rdf)
    if not marked:
        return Query("ASK", clauses)
    query = Query("SELECT", (*clauses, Show()) if next(writer.columns) == 1 else clauses)
    return replace(query, limit=random.randint(1, 3), offset=random.choice((0, 0, 1))) if writer.chance(0.3) else query


def graphs(rdf=True):
    return st.randoms(use_true_random=True).map(lambda random: random_graph(random, rdf))


def queries(rdf=True):
    return st.randoms(use_true_random=True).map(lambda random: random_query(random, rdf))
