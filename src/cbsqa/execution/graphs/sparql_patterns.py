"""The clauses of a graph expression as SPARQL graph patterns and filters."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from cbsqa.errors import ExpressionError
from cbsqa.sexpr.graphs.tree import (
    NUMBER,
    PREFIXES,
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
    Type,
    any_of,
    finds_nodes,
    walk,
)
from cbsqa.sources.graphs.rdf_terms import XSD
from cbsqa.sources.graphs.sparql_text import iri_text, string_text

_TEXT_FUNCTIONS = {"CONTAINS": "CONTAINS", "STARTS": "STRSTARTS", "ENDS": "STRENDS"}


def block(head: str, lines: Iterable[str]) -> str:
    body = "".join(f"  {line}\n" for text in lines for line in text.split("\n"))
    return f"{head} {{\n{body}}}".lstrip()


class Names:
    """The variables and prefixes of one statement."""

    def __init__(self) -> None:
        self._taken: Counter[str] = Counter()
        self._prefixes: dict[str, str] = {}

    def variable(self, hint: str) -> str:
        stem = re.sub(r"[^A-Za-z]", "", re.split(r"[/#:]", hint)[-1])[:30] or "node"
        stem = stem[0].lower() + stem[1:]
        self._taken[stem.lower()] += 1
        return f"?{stem}{count if (count := self._taken[stem.lower()]) > 1 else ''}"

    def iri(self, iri: str) -> str:
        for prefix, namespace in (PREFIXES | {"xsd": XSD}).items():
            if iri.startswith(namespace) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", local := iri[len(namespace) :]):
                self._prefixes[prefix] = namespace
                return f"{prefix}:{local}"
        return iri_text(iri)

    def prologue(self) -> list[str]:
        return [f"PREFIX {prefix}: <{namespace}>" for prefix, namespace in sorted(self._prefixes.items())]


@dataclass(frozen=True)
class Place:
    """A node of the expression: its variable or IRI, and where the walk came from."""

    term: str
    parent: "Place | None" = None

    @property
    def back(self) -> str:
        if not (self.parent and self.parent.parent):
            raise ExpressionError("(BACK) needs two hops before it")
        return self.parent.parent.term


@dataclass
class Group:
    """What stands between two braces.

    Oxigraph has no statistics: of two patterns that look alike it starts with the earlier, and it takes
    a list of values or a single type before any UNION. So entities come first, and types last.
    """

    within_filter: bool = False
    starts: list[str] = field(default_factory=list)
    unions: list[str] = field(default_factory=list)
    triples: list[str] = field(default_factory=list)
    types: list[tuple[str, tuple[str, ...]]] = field(default_factory=list)
    optionals: list[str] = field(default_factory=list)
    filters: list[str] = field(default_factory=list)


class Patterns:
    """Translates the clauses of one SELECT or ASK, and notes where the marks stand."""

    def __init__(self, names: Names, greatest: Callable[[Query, str], str]) -> None:
        """`greatest` writes the subquery that binds a variable to the greatest value of a query's column."""
        self._names, self._greatest = names, greatest
        self._bounds: list[str] = []
        self.marks: list[tuple[Place, Show | Sort | Aggregate]] = []
        self.optional: set[str] = set()
        """Columns that may stay empty."""
        self.numbers: set[str] = set()
        """Variables that can hold nothing but a number."""

    def where(self, clauses: tuple[Clause, ...]) -> list[str]:
        group = Group()
        hint = next((clause.names[0] for clause in clauses if isinstance(clause, Type)), "node")
        finders = [clause for clause in clauses if finds_nodes(clause)]
        if finders and all(isinstance(clause, Or) and _looks_outside(clause) for clause in finders):
            clauses = (_loosened(finders[0]), *clauses)  # Filters alone would leave the node unbound.
        self._describe(group, *self._place(clauses, hint, None))
        return [*self.take_bounds(), *self._lines(group)]

    def take_bounds(self) -> list[str]:
        """The subqueries that the tests since the last call compare with."""
        bounds, self._bounds = self._bounds, []
        return bounds

    def _place(self, clauses: tuple[Clause, ...], hint: str, parent: Place | None) -> tuple[Place, list[Clause]]:
        """The node, and the clauses that its term does not settle yet."""
        for index, clause in enumerate(clauses):
            rest = [*clauses[:index], *clauses[index + 1 :]]
            if not all(isinstance(other, Type | Hop | Maybe) for other in rest):
                continue
            match clause:
                case Is((Entity(iri),)):
                    return Place(self._names.iri(iri), parent), rest
                case Back():
                    return Place(Place("", parent).back, parent), rest
        return Place(self._names.variable(hint), parent), list(clauses)

    def _describe(self, group: Group, place: Place, clauses: Iterable[Clause]) -> None:
        for clause in (any_of([own]) for own in clauses):
            match clause:
                case Show() | Sort() | Aggregate():
                    self.marks.append((place, clause))
                case Type():
                    group.types.append((place.term, clause.names))
                case Hop():
                    self._hop(group, place, clause)
                case Maybe():
                    earlier = len(self.marks)
                    group.optionals.append(block("OPTIONAL", self._alone(place, clause.hop, group.within_filter)))
                    self.optional.update(own.term for own, _ in self.marks[earlier:])
                case Is() if finds_nodes(clause) and not group.within_filter:
                    entities = dict.fromkeys(self._names.iri(t.iri) for t in clause.terms if isinstance(t, Entity))
                    group.starts.append(f"VALUES {place.term} {{ {' '.join(entities)} }}")
                case Or() if finds_nodes(clause) and not group.within_filter and not _looks_outside(clause):
                    group.unions.append(" UNION ".join(self._branch(place, part) for part in clause.clauses))
                case _:
                    group.filters.append(self.test(place, clause))

    def _hop(self, group: Group, place: Place, hop: Hop) -> None:
        if hop.direction == "VIA":
            raise ExpressionError("VIA needs a property graph: the relations of an RDF graph have no properties")
        types = (clause.names[0] for clause in hop.clauses if isinstance(clause, Type))
        target, rest = self._place(hop.clauses, hop.relation if hop.direction == "OUT" else next(types, "node"), place)
        first, last = (place.term, target.term) if hop.direction == "OUT" else (target.term, place.term)
        lines = group.triples if first[0] == last[0] == "?" else group.starts
        lines.append(f"{first} {self._names.iri(hop.relation)} {last} .")
        self._describe(group, target, rest)

    def _branch(self, place: Place, clause: Clause) -> str:
        lines = self._alone(place, clause, False)
        # Virtuoso applies a branch of nothing but VALUES to the whole UNION.
        return block("", [block(f"SELECT {place.term} WHERE", lines)] if isinstance(clause, Is) else lines)

    def _alone(self, place: Place, clause: Clause, within_filter: bool) -> list[str]:
        group = Group(within_filter)
        self._describe(group, place, [clause])
        return self._lines(group)

    def _lines(self, group: Group) -> list[str]:
        types, filters = [], list(group.filters)
        for term, names in group.types:
            classes = list(dict.fromkeys(map(self._names.iri, names)))
            if len(classes) == 1 and (group.starts or not group.unions):
                types.append(f"{term} a {classes[0]} .")
                continue
            variable = self._names.variable("type")
            if group.starts or group.unions or group.within_filter:
                filters.append(f"{variable} IN ({', '.join(classes)})")
            else:
                types.append(f"VALUES {variable} {{ {' '.join(classes)} }}")
            types.append(f"{term} a {variable} .")
        patterns = [*group.starts, *group.unions, *group.triples, *types, *group.optionals]
        return [*patterns, *(f"FILTER({test})" for test in filters)]

    def test(self, place: Place, clause: Clause) -> str:
        """An expression that is true or false, never an error, so that it can be negated."""
        match clause := any_of([clause]):
            case Not(Not(inner)):
                return self.test(place, inner)
            case Not(Type() | Hop() as inner):
                return f"NOT {self.test(place, inner)}"
            case Not(inner):
                return f"!({self.test(place, inner)})"
            case Or():
                return " || ".join(f"({self.test(place, part)})" for part in clause.clauses)
            case Back():
                return f"{place.term} = {place.back}"
            case Is():
                tests = [self._equals(place.term, term) for term in clause.terms]
                return tests[0] if len(tests) == 1 else " || ".join(f"({test})" for test in tests)
            case Compare():
                return self._compares(place.term, clause)
        return block("EXISTS", self._alone(place, clause, True))

    def _equals(self, term: str, other: Term) -> str:
        if isinstance(other, Entity):
            return f"{term} = {self._names.iri(other.iri)}"
        if isinstance(other, bool):
            flag = f"DATATYPE({term}) = {self._names.iri(XSD + 'boolean')}"
            return f'isLiteral({term}) && {flag} && STR({term}) IN ("{str(other).lower()}", "{other:d}")'
        return self._compares_with(term, "=", other)

    def _compares(self, term: str, compare: Compare) -> str:
        operand = compare.operand
        if isinstance(operand, Query):
            bound = self._names.variable("bound")
            self._bounds.append(block("", [self._greatest(operand, bound)]))
            as_number, as_text = self._as_number(term, compare.test, bound), _as_text(term, compare.test, bound)
            return f"BOUND({bound}) && IF(isNumeric({bound}), {as_number}, {as_text})"
        if function := _TEXT_FUNCTIONS.get(compare.test):
            return f"isLiteral({term}) && {function}(LCASE(STR({term})), {string_text(str(operand).lower())})"
        return self._compares_with(term, compare.test, operand)

    def _compares_with(self, term: str, operator: str, value: str | float) -> str:
        if isinstance(value, str):
            return _as_text(term, operator, string_text(value))
        return self._as_number(term, operator, repr(value))

    def _as_number(self, term: str, operator: str, number: str) -> str:
        if term in self.numbers:
            return f"{term} {operator} {number}"
        # Not &&, since Virtuoso may try the cast first and then fails the whole query.
        return f"IF({is_number(term)}, {self.cast(term)} {operator} {number}, false)"

    def cast(self, term: str) -> str:
        """By way of text, which also serves years and DBpedia's units."""
        return f"{self._names.iri(XSD + 'double')}(STR({term}))"


def is_number(term: str) -> str:
    return f'isLiteral({term}) && REGEX(STR({term}), "^{NUMBER}$")'


def _as_text(term: str, operator: str, text: str) -> str:
    return f"isLiteral({term}) && STR({term}) {operator} {text}"


def _looks_outside(clause: Clause) -> bool:
    """A filter in a branch of a UNION sees only that branch's variables."""
    return any(
        isinstance(own, Back) or (isinstance(own, Compare) and isinstance(own.operand, Query)) for own in walk([clause])
    )


def _loosened(clause: Clause) -> Clause:
    """Finds at least the same nodes, and fits in a UNION."""
    if isinstance(clause, Or):
        return Or(tuple(map(_loosened, clause.clauses)))
    if isinstance(clause, Hop):
        return replace(clause, clauses=tuple(part for part in clause.clauses if not _looks_outside(part)))
    return clause
