"""The nodes of a graph expression. `str(node)` prints it; docs/graph-expressions.md gives the meaning."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, get_args

Direction = Literal["OUT", "IN", "VIA"]
Test = Literal["<", ">", "<=", ">=", "CONTAINS", "STARTS", "ENDS"]
Function = Literal["COUNT", "SUM", "AVG", "MIN", "MAX"]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)
TESTS: tuple[Test, ...] = get_args(Test)
FUNCTIONS: tuple[Function, ...] = get_args(Function)

NUMBER = r"[-+]?[0-9]+([.][0-9]+)?([eE][-+]?[0-9]+)?"
"""What spells a number. Python, SPARQL and Cypher read this pattern alike."""

PREFIXES = {
    "dbo": "http://dbpedia.org/ontology/",
    "dbp": "http://dbpedia.org/property/",
    "dbr": "http://dbpedia.org/resource/",
    "dct": "http://purl.org/dc/terms/",
    "ex": "http://example.org/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
}


@dataclass(frozen=True)
class Entity:
    """A node of an RDF graph. A property graph's nodes are named by their properties instead."""

    iri: str

    def __str__(self) -> str:
        return _prefixed(self.iri) or f"<{self.iri}>"


Scalar = str | int | float | bool
Term = Entity | Scalar


def _prefixed(iri: str) -> str | None:
    for prefix, namespace in PREFIXES.items():
        if iri.startswith(namespace) and re.fullmatch(r'[^\s()"<>]+', iri[len(namespace) :]):
            return f"{prefix}:{iri[len(namespace) :]}"
    return None


def print_name(name: str) -> str:
    """A relation or type: an IRI, or a property graph's own name."""
    if re.fullmatch(r"[^\W\d]\w*", name):
        return name
    return _prefixed(name) or (f"<{name}>" if re.fullmatch(r'[a-zA-Z][^\s<>"]*', name) else print_term(name))


def print_term(term: "Term | Query") -> str:
    if isinstance(term, bool):
        return str(term).lower()
    if isinstance(term, float):
        return repr(term).removesuffix(".0")
    return '"' + term.replace('"', '""') + '"' if isinstance(term, str) else str(term)


def _form(head: str, parts: Iterable[object]) -> str:
    return f"({' '.join([head, *map(str, parts)])})"


@dataclass(frozen=True)
class Type:
    """The node has any of these types."""

    names: tuple[str, ...]

    def __str__(self) -> str:
        return _form("TYPE", map(print_name, self.names))


@dataclass(frozen=True)
class Is:
    """The node is any of these."""

    terms: tuple[Term, ...]

    def __str__(self) -> str:
        return _form("IS", map(print_term, self.terms))


@dataclass(frozen=True)
class Compare:
    test: Test
    operand: "Scalar | Query"

    def __str__(self) -> str:
        return _form(self.test, [print_term(self.operand)])


@dataclass(frozen=True)
class Hop:
    """A neighbour or value of the node, for which all `clauses` hold."""

    direction: Direction
    relation: str
    clauses: tuple["Clause", ...] = ()

    def __str__(self) -> str:
        return _form(self.direction, [print_name(self.relation), *self.clauses])


@dataclass(frozen=True)
class Back:
    """The node is the one from which the walk came, two hops ago."""

    def __str__(self) -> str:
        return "(BACK)"


@dataclass(frozen=True)
class Not:
    clause: "Clause"

    def __str__(self) -> str:
        return _form("NOT", [self.clause])


@dataclass(frozen=True)
class Or:
    clauses: tuple["Clause", ...]

    def __str__(self) -> str:
        return _form("OR", self.clauses)


@dataclass(frozen=True)
class Maybe:
    """A hop that only adds columns, which stay empty where the graph lacks it."""

    hop: Hop

    def __str__(self) -> str:
        return _form("MAYBE", [self.hop])


@dataclass(frozen=True)
class Show:
    column: int = 1

    def __str__(self) -> str:
        return "(SHOW)" if self.column == 1 else f"(SHOW {self.column})"


@dataclass(frozen=True)
class Sort:
    descending: bool

    def __str__(self) -> str:
        return "(SORT DESC)" if self.descending else "(SORT ASC)"


@dataclass(frozen=True)
class Aggregate:
    """One number for the node per combination of the plain columns, to show, sort by or test."""

    function: Function
    clauses: tuple[Show | Sort | Compare | Is, ...]

    def __str__(self) -> str:
        return _form(self.function, self.clauses)


Clause = Type | Is | Compare | Hop | Back | Not | Or | Maybe | Show | Sort | Aggregate


@dataclass(frozen=True)
class Query:
    """`clauses` describe one node, and through their hops the nodes around it."""

    form: Literal["SELECT", "ASK"]
    clauses: tuple[Clause, ...]
    limit: int | None = None
    offset: int = 0

    def __str__(self) -> str:
        cut = [] if self.limit is None else [_form("LIMIT", [self.limit, self.offset][: 1 + bool(self.offset)])]
        return _form(self.form, [*self.clauses, *cut])


def parts_of(clause: Clause) -> tuple[Clause, ...]:
    match clause:
        case Hop() | Or() | Aggregate():
            return clause.clauses
        case Not():
            return (clause.clause,)
        case Maybe():
            return (clause.hop,)
    return ()


def walk(clauses: Iterable[Clause]) -> Iterator[Clause]:
    """Every clause, each before its parts. A query that is a comparison's operand is not entered."""
    for clause in clauses:
        yield clause
        yield from walk(parts_of(clause))


def finds_nodes(clause: Clause) -> bool:
    """Whether a walk can start from the clause. The others only test a node that is already found."""
    if isinstance(clause, Or):
        return all(map(finds_nodes, clause.clauses))
    if isinstance(clause, Is):
        return all(isinstance(term, Entity) for term in clause.terms)
    return isinstance(clause, Type | Hop)


def any_of(clauses: Iterable[Clause]) -> Clause:
    """The shortest clause that means their OR."""
    merged: list[Clause] = []
    for clause in clauses:
        simple = any_of(clause.clauses) if isinstance(clause, Or) else clause
        for part in simple.clauses if isinstance(simple, Or) else [simple]:
            for index, earlier in enumerate(merged):
                if both := _merged(earlier, part):
                    merged[index] = both
                    break
            else:
                merged.append(part)
    return merged[0] if len(merged) == 1 else Or(tuple(merged))


def _merged(first: Clause, second: Clause) -> Clause | None:
    match first, second:
        case Type(names), Type(others):
            return Type(tuple(dict.fromkeys(names + others)))
        case Is(terms), Is(more):
            return Is(tuple({repr(term): term for term in terms + more}.values()))
        case Hop(direction, relation, (one,)), Hop(_, _, (other,)) if second == Hop(direction, relation, (other,)):
            return Hop(direction, relation, (any_of([one, other]),))
    return first if repr(first) == repr(second) else None
