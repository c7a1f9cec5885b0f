"""Hangs the conditions of a SPARQL query in a tree."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, cast

from rdflib import RDF, URIRef, Variable

from cbsqa.errors import ExpressionError
from cbsqa.sexpr.graphs.parser import parse
from cbsqa.sexpr.graphs.sparql_filters import MIRRORED, clauses_of, disjunction, negation, term_of
from cbsqa.sexpr.graphs.sparql_reader import (
    Condition,
    Edge,
    Filter,
    Nested,
    Subquery,
    Syntax,
    Values,
    conditions_of,
    descendants,
    inexpressible,
    name_of,
    uncast,
    variables_of,
)
from cbsqa.sexpr.graphs.tree import (
    FUNCTIONS,
    Aggregate,
    Back,
    Clause,
    Compare,
    Entity,
    Function,
    Hop,
    Is,
    Maybe,
    Not,
    Query,
    Show,
    Sort,
    Type,
    walk,
)

_Marks = Mapping[Syntax, list[Clause]]
_Path = tuple[Syntax, ...]
"""The nodes above one in the tree."""
_TYPE = str(RDF.type)
_ORDER = {Is: 0, Back: 0, Type: 1, Maybe: 3, Show: 4, Sort: 4, Aggregate: 4}


def query_of(syntax: Syntax) -> Query:
    if syntax.valuesClause:
        raise inexpressible("VALUES after the pattern")
    conditions = conditions_of(syntax.where)
    if syntax.name == "AskQuery":
        return _rooted(Query("ASK", ()), conditions, {})
    cut = syntax.limitoffset
    limit, offset = (None if number is None else int(number) for number in (cut and cut.limit, cut and cut.offset))
    if offset and limit is None:
        raise inexpressible("OFFSET without LIMIT")
    columns = _Columns(syntax, conditions)
    return _rooted(Query("SELECT", (), limit, offset or 0), conditions, columns.marks(), columns.sorts)


class _Columns:
    """What a SELECT shows, sorts by and asks of its groups."""

    def __init__(self, syntax: Syntax, conditions: list[Condition]) -> None:
        self._variables = variables_of([own for own in conditions if not isinstance(own, Filter)])
        self._keys = [uncast(key) for key in syntax.groupby.condition] if syntax.groupby else []
        self._aliases = {own.evar: own.expr for own in syntax.projection or () if own.evar}
        self._uses: dict[tuple[Syntax, str], list[Any]] = {}
        self.sorts: list[Sort] = []
        shown = [own.var or own.expr for own in syntax.projection or ()] or self._variables
        for column, expression in enumerate(shown, 1):
            self._use(expression).append(Show(column))
        for key in syntax.orderby.condition if syntax.orderby else ():
            self.sorts.append(Sort(key.order == "DESC"))
            self._use(key.expr).append(self.sorts[-1])
        for test in syntax.having.condition if syntax.having else ():
            self._having(test)

    def _target(self, expression: Syntax) -> tuple[Syntax, str]:
        """The variable, and the calculation on it if there is one."""
        expression = uncast(expression)
        if isinstance(expression, Variable) and expression in self._aliases and expression not in self._variables:
            expression = uncast(self._aliases[expression])
        function = name_of(expression).removeprefix("Aggregate_").upper()
        if function in FUNCTIONS:
            free = [own for own in self._variables if own not in self._keys]
            expression = free[0] if expression.vars == "*" and len(free) == 1 else uncast(expression.vars)
        if not isinstance(expression, Variable):
            raise inexpressible("COUNT(*) over several variables" if expression == "*" else "a calculated column")
        return expression, function

    def _use(self, expression: Syntax) -> list[Any]:
        return self._uses.setdefault(self._target(expression), [])

    def _having(self, test: Syntax) -> None:
        if name_of(test) == "ConditionalAndExpression":
            for part in (test.expr, *test.other):
                self._having(part)
            return
        subjects = (own for own in descendants(test) if isinstance(own, Variable) or "Aggregate_" in name_of(own))
        subject = next(subjects, None)
        self._use(subject).extend(clauses_of(test, lambda own: own is subject, _refuse))

    def marks(self) -> _Marks:
        plain = [variable for variable, function in self._uses if not function]
        if len(plain) < len(self._uses) and any(key not in plain for key in self._keys):
            raise inexpressible("groups by something that is not shown")
        marks: dict[Syntax, list[Clause]] = {}
        for (variable, function), uses in self._uses.items():
            marks.setdefault(variable, []).extend(
                [Aggregate(cast(Function, function), tuple(uses))] if function else uses
            )
        return marks


def _refuse(test: Syntax) -> list[Clause]:
    name = name_of(test)
    raise inexpressible(
        f"the test {name.removeprefix('Builtin_')}" if "Builtin_" in name else "a test on several values"
    )


def _roots(conditions: list[Condition], marks: _Marks) -> Iterator[Syntax]:
    """Entities first, then what is shown."""
    for nested in (False, True):
        for own in descendants(conditions) if nested else conditions:
            if isinstance(own, Edge):
                ends = [own.subject] if own.relation == _TYPE else [own.subject, own.object]
                yield from (end for end in ends if isinstance(end, URIRef))
            elif isinstance(own, Values) and not nested:
                yield own.variable
    yield from marks
    yield from variables_of(conditions)


def _rooted(frame: Query, conditions: list[Condition], marks: _Marks, sorts: list[Sort] | None = None) -> Query:
    failure = None
    for root in dict.fromkeys(_roots(conditions, marks)):
        try:
            scope = _Scope(list(conditions), marks, [id(own) for own in sorts or ()])
            clauses = scope.whole(root, ())
            if any(variable not in scope.seen for variable in marks):
                raise inexpressible("a column that no pattern binds")
            if [id(own) for own in walk(clauses) if isinstance(own, Sort)] != scope.sorts:
                raise inexpressible("sort keys in this order")
            start = [Is((term_of(root),))] if isinstance(root, URIRef) else []
            return _checked(replace(frame, clauses=(*start, *clauses)))
        except ExpressionError as error:
            failure = failure or error
    raise failure or inexpressible("an empty pattern")


def _checked(query: Query) -> Query:
    try:
        return parse(str(query))
    except ExpressionError as error:
        raise inexpressible(f"it would need {str(error).removeprefix('Expected ').rpartition(' (at ')[0]}") from None


@dataclass
class _Scope:
    """The conditions of one pair of braces that have no place in the tree yet."""

    left: list[Condition]
    marks: _Marks
    sorts: list[int]
    """The identities of the sort keys, in the order of ORDER BY."""
    seen: set[Syntax] = field(default_factory=set)
    outside: set[Syntax] = field(default_factory=set)

    def whole(self, node: Syntax, path: _Path) -> list[Clause]:
        clauses = self._describe(node, path)
        if self.left:
            raise inexpressible("patterns that are not connected")
        return clauses

    def _describe(self, node: Syntax, path: _Path) -> list[Clause]:
        self.seen.add(node)
        clauses = list(self.marks.get(node, ()))
        while condition := next((own for own in self.left if self._belongs(own, node)), None):
            self.left.remove(condition)
            clauses += self._clauses(condition, node, path)
        return sorted(clauses, key=self._rank)

    def _rank(self, clause: Clause) -> tuple[int, int]:
        """Sort keys count in written order, so what holds one keeps the order of ORDER BY."""
        own = [self.sorts.index(id(part)) for part in walk([clause]) if isinstance(part, Sort) and len(self.sorts) > 1]
        return (5, min(own)) if own else (_ORDER.get(type(clause), 2), 0)

    def _belongs(self, condition: Condition, node: Syntax) -> bool:
        if isinstance(condition, Edge):
            return node in (condition.subject, condition.object)
        if not any(type(own) is type(node) and own == node for own in descendants(condition)):
            return False
        if isinstance(condition, Filter):
            # A test on two nodes waits for the later one, unless that one stands apart.
            others = self._shared(condition, node) - self.seen
            return (isinstance(node, Variable) or not others) and all(self._apart(own, condition) for own in others)
        is_optional = isinstance(condition, Nested) and condition.kind != "UNION"
        return not (is_optional and isinstance(node, URIRef) and self._shared(condition, node) - set(self.marks))

    def _shared(self, condition: Syntax, node: Syntax) -> set[Syntax]:
        """The condition's other variables that also occur elsewhere."""
        elsewhere = variables_of([own for own in self.left if own is not condition])
        return set(variables_of(condition)) & {*elsewhere, *self.marks, *self.seen, *self.outside} - {node}

    def _apart(self, variable: Syntax, link: Syntax) -> list[Condition]:
        """The conditions around a variable, if only `link` ties them to the rest."""
        reached, found = {variable}, list[Condition]()
        while more := [own for own in self.left if own not in (link, *found) and reached & set(variables_of(own))]:
            found += more
            reached.update(variables_of(more))
        return [] if reached & {*self.seen, *self.marks, *self.outside} else found

    def _clauses(self, condition: Condition, node: Syntax, path: _Path) -> list[Clause]:
        match condition:
            case Edge():
                return [self._hop(condition, node, path)]
            case Values():
                return [Is(tuple(map(term_of, condition.terms)))]
            case Filter(test):
                return clauses_of(test, lambda own: own == node, lambda own: self._linking_test(own, node, path))
            case Nested("UNION"):
                return self._union(condition, node, path)
            case Nested("MINUS", [branch]):
                return negation(self._inside(branch, node, path, {}))
            case Nested("OPTIONAL", [branch]):
                return self._optional(branch, node, path)
        if isinstance(condition, Subquery) and _is_one_value(inner := query_of(condition.query)):
            return [Compare(">=", inner), Compare("<=", inner)]
        raise inexpressible("a subquery that is not compared with")

    def _hop(self, edge: Edge, node: Syntax, path: _Path) -> Clause:
        outward = edge.subject == node
        target = edge.object if outward else edge.subject
        clauses: list[Clause]
        if not isinstance(target, Variable):
            clauses = [Is((term_of(target),))]
        elif (target,) == path[-1:]:
            clauses = [Back()]
        elif target in self.seen or target in self.outside:
            raise inexpressible("a cycle of relations")
        else:
            clauses = self._describe(target, (*path, node))
        match clauses:
            case [Is(terms)] if outward and edge.relation == _TYPE and all(isinstance(own, Entity) for own in terms):
                return Type(tuple(cast(Entity, own).iri for own in terms))
        return Hop("OUT" if outward else "IN", edge.relation, tuple(clauses))

    def _inside(self, conditions: list[Condition], node: Syntax, path: _Path, marks: _Marks) -> list[Clause]:
        outside = {*self.outside, *self.seen, *self.marks, *variables_of(self.left)} - {*marks}
        return _Scope(list(conditions), marks, self.sorts, outside=outside).whole(node, path)

    def _union(self, union: Nested, node: Syntax, path: _Path) -> list[Clause]:
        """What the query says elsewhere about the far end of the branches is repeated in each."""
        ends = self._shared(union, node) - self.seen - self.outside
        if len(ends) > 1 or any(end not in variables_of(branch) for end in ends for branch in union.branches):
            raise inexpressible("a UNION whose branches bind different things")
        beyond = {end: self._describe(end, ()) for end in ends}
        return disjunction([self._inside(branch, node, path, beyond) for branch in union.branches])

    def _optional(self, conditions: list[Condition], node: Syntax, path: _Path) -> list[Clause]:
        own = [variable for variable in variables_of(conditions) if variable not in self.seen]
        marks = {variable: self.marks[variable] for variable in own if variable in self.marks}
        clauses = self._inside(conditions, node, path, marks)
        self.seen.update(own)
        if not marks:
            return []
        if len(clauses) > 1 or not isinstance(clauses[0], Hop):
            raise inexpressible("an OPTIONAL with several relations")
        return [Maybe(clauses[0])]

    def _linking_test(self, test: Syntax, node: Syntax, path: _Path) -> list[Clause]:
        if name_of(test).endswith("EXISTS"):
            clauses = self._inside(conditions_of(test.graph), node, path, {})
            return negation(clauses) if "NOT" in test.name else clauses
        if name_of(test) != "RelationalExpression" or test.op not in MIRRORED:
            return _refuse(test)
        left, operator, other = uncast(test.expr), test.op, uncast(test.other)
        if other == node:
            left, operator, other = other, MIRRORED[operator], left
        if left != node or not isinstance(other, Variable):
            return _refuse(test)
        if operator in ("=", "!=") and (other,) == path[-2:-1]:
            return [Back() if operator == "=" else Not(Back())]
        if operator == "!=" or not (apart := self._apart(other, None)):
            return _refuse(test)
        self.left = [own for own in self.left if own not in apart]
        match apart:
            case [Subquery(_, syntax)]:
                inner = query_of(syntax)
            case _:
                inner = _rooted(Query("SELECT", ()), apart, {other: [Show()]})
        return [Compare(own, inner) for own in ((">=", "<=") if operator == "=" else (operator,))]


def _is_one_value(query: Query) -> bool:
    shown = [own for own in walk(query.clauses) if isinstance(own, Aggregate)]
    return (
        len(shown) == 1 and shown[0].clauses == (Show(),) and not any(isinstance(o, Sort) for o in walk(query.clauses))
    )
