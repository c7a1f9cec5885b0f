"""Turns what was read from a Cypher query, its pattern, columns and order, into one SELECT."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from cbsqa.errors import ExpressionError
from cbsqa.sexpr.graphs.cypher_pattern import (
    Field,
    Holds,
    Link,
    Node,
    Pattern,
    Tree,
)
from cbsqa.sexpr.graphs.cypher_syntax import cannot
from cbsqa.sexpr.graphs.tree import (
    Aggregate,
    Clause,
    Compare,
    Function,
    Hop,
    Is,
    Maybe,
    Query,
    Show,
    Sort,
    walk,
)


@dataclass(frozen=True)
class Calculation:
    function: Function
    subject: Node | Link | Field | None
    """None for `count(*)`."""
    per: tuple[Any, ...] | None = None
    """What it is grouped by, once that is known."""


@dataclass(frozen=True)
class Collected:
    count: Calculation


@dataclass
class Stage:
    """All that one SELECT will hold."""

    pattern: Pattern = field(default_factory=Pattern)
    having: list[tuple[Calculation, Clause]] = field(default_factory=list)
    order: list[tuple[Any, bool]] = field(default_factory=list)
    limit: int | None = None
    offset: int = 0


def select(stage: Stage, columns: Sequence[Any]) -> Query:
    uses: list[tuple[Any, Clause]] = [*stage.having, *((value, Sort(descending)) for value, descending in stage.order)]
    uses += [(value, Show(number)) for number, value in enumerate(columns, 1)]
    for value, use in uses:
        if isinstance(value, Collected):
            raise cannot("a collected list")
        if not isinstance(value, Node | Field | Calculation):
            raise cannot("a relationship or a constant as a column")
        if isinstance(value, Calculation) and not isinstance(use, Show | Sort | Is | Compare):
            raise cannot("this test on a calculation")
    if stage.offset and stage.limit is None:
        raise cannot("a SKIP without a LIMIT")
    refusals = []
    for root in dict.fromkeys([_root(stage.pattern, columns), *stage.pattern.nodes]):
        try:
            return _select_from(root, stage, columns, uses)
        except ExpressionError as error:
            refusals.append(error)
    raise refusals[0]


def _select_from(root: Node, stage: Stage, columns: Sequence[Any], uses: Sequence[tuple[Any, Clause]]) -> Query:
    tree = Tree(stage.pattern, root)
    plain = [value for value, _ in uses if not isinstance(value, Calculation)]
    by_value: dict[Any, list[Any]] = defaultdict(list)
    for value, use in uses:
        by_value[value].append(use)
    marks = []
    for value in dict.fromkeys([*columns, *by_value]):
        if isinstance(value, Calculation):
            _check_groups(value, plain, stage.pattern)
            counted = _counted(value, tree, stage.pattern, plain)
            marks.append(Holds(counted, Aggregate(value.function, tuple(by_value[value]))))
        else:
            marks += [Holds(value, use) for use in by_value[value]]
    relations = {name for link in stage.pattern.links for name in link.types}
    clauses = _loosened(tree.clauses(marks), relations)
    sorts = [use for _, use in uses if isinstance(use, Sort)]
    return Query("SELECT", _in_order(clauses, sorts), stage.limit, stage.offset)


def _root(pattern: Pattern, columns: Sequence[Any]) -> Node:
    """The node of the first column, so that questions of one kind get one shape."""
    if not pattern.nodes:
        raise cannot("a query without a MATCH")
    subject = next((own for own in columns if not isinstance(own, Calculation)), None) or columns[0].subject
    part = _holder(subject)
    if any(link.optional for link in pattern.links) or part is None:
        return pattern.nodes[0]
    return part.start if isinstance(part, Link) else part


def _holder(value: Any) -> Any:
    return value.holder if isinstance(value, Field) else value


def _check_groups(calculation: Calculation, plain: Sequence[Any], pattern: Pattern) -> None:
    """An expression groups by its plain columns, so these must stand for the query's groups."""
    named = [own.subject for own in pattern.conditions if isinstance(own, Holds) and isinstance(own.clause, Is)]
    fixed = {_holder(value) for value in (*plain, *named)}
    for group in map(_holder, calculation.per or ()):
        if not (group in fixed or (isinstance(group, Link) and {group.start, group.end} <= fixed)):
            raise cannot("the size of one list" if isinstance(group, Link) else "a group that is not shown")


def _counted(calculation: Calculation, tree: Tree, pattern: Pattern, plain: Sequence[Any]) -> Node | Field:
    """Relationships and matches are counted by the nodes that they lead to."""
    subject, groups = calculation.subject, set(map(_holder, plain))
    if isinstance(subject, Link):
        far = tree.beyond(subject)
        return far if far not in groups else subject.start if far is subject.end else subject.end
    return subject or max(pattern.nodes, key=lambda node: (node not in groups, tree.depth(node)))


def _loosened(clauses: Sequence[Clause], relations: Collection[str]) -> tuple[Clause, ...]:
    """A property that is only shown, after the first column, may be missing."""
    loose: list[Clause] = []
    for clause in clauses:
        match clause:
            case Hop(_, name, (Show(column),)) if column > 1 and name not in relations:
                loose.append(Maybe(clause))
            case Hop():
                loose.append(replace(clause, clauses=_loosened(clause.clauses, relations)))
            case _:
                loose.append(clause)
    return tuple(loose)


def _in_order(clauses: Sequence[Clause], sorts: Sequence[Sort]) -> tuple[Clause, ...]:
    """Moves the clauses with sort keys so that the keys stand in the query's order."""
    ranks = {id(sort): rank for rank, sort in enumerate(sorts)}

    def held(clause: Clause) -> list[int]:
        return [ranks[id(part)] for part in walk([clause]) if id(part) in ranks]

    inner = [replace(own, clauses=_in_order(own.clauses, sorts)) if isinstance(own, Hop) else own for own in clauses]
    keyed = sorted(filter(held, inner), key=held)
    if (found := [rank for clause in keyed for rank in held(clause)]) != sorted(found):
        raise cannot("sort keys that alternate between nodes")
    return tuple(keyed.pop(0) if held(clause) else clause for clause in inner)
