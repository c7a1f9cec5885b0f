"""What a Cypher query matches, and its conversion to the clauses of one node."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from cbsqa.sexpr.graphs.cypher_syntax import cannot
from cbsqa.sexpr.graphs.tree import (
    Aggregate,
    Back,
    Clause,
    Compare,
    Direction,
    Hop,
    Is,
    Maybe,
    Not,
    Or,
    Show,
    Sort,
    Type,
    walk,
)


@dataclass(eq=False)
class Node:
    pass


@dataclass(eq=False)
class Link:
    start: Node
    types: tuple[str, ...]
    end: Node
    directed: bool = True
    optional: tuple[Node, ...] = ()
    """In an OPTIONAL MATCH, the nodes that this introduces."""


@dataclass(frozen=True)
class Field:
    holder: Node | Link
    name: str


@dataclass(frozen=True)
class Holds:
    """A clause about a node, or about a property's value."""

    subject: Node | Link | Field
    clause: Clause | None = None
    about_item: bool = False


@dataclass(frozen=True)
class Same:
    one: Node
    other: Node


@dataclass(frozen=True)
class Logic:
    operator: Literal["AND", "OR", "NOT"]
    parts: tuple["Condition", ...]


@dataclass(eq=False)
class Pattern:
    nodes: list[Node] = field(default_factory=list)
    """Those that it introduces."""
    links: list[Link] = field(default_factory=list)
    conditions: list["Condition"] = field(default_factory=list)


Condition = Holds | Same | Logic | Pattern
Spot = Node | Link
"""Where clauses stand: at a node, or at the end of a second link between two nodes, which leads BACK."""


class Tree:
    """A pattern hung from `root`. `outer` is the tree around a subquery."""

    def __init__(self, pattern: Pattern, root: Node, outer: "Tree | None" = None) -> None:
        self._pattern, self._root = pattern, root
        self._parents: dict[Node, Node] = dict(outer._parents) if outer else {}
        self._hops: dict[Spot, list[tuple[Link, Spot]]] = defaultdict(list)
        self._spots: dict[Spot, Spot] = {root: root}
        self._clauses: dict[Spot, list[Clause]] = defaultdict(list)
        self._hang(root)
        if any(part not in self._spots for part in (*pattern.nodes, *pattern.links)):
            raise cannot("patterns that are not connected")
        if any(link.optional and self.beyond(link) not in link.optional for link in pattern.links):
            raise cannot("an OPTIONAL MATCH that is tested or counted")

    def beyond(self, link: Link) -> Node:
        """The link's end that lies further from the root."""
        return link.end if self._parents.get(link.end) is link.start else link.start

    def depth(self, node: Node) -> int:
        return 1 + self.depth(self._parents[node]) if node in self._parents else 0

    def clauses(self, marks: Sequence[Holds] = ()) -> tuple[Clause, ...]:
        for condition in (*marks, *_conjuncts(self._pattern.conditions)):
            spot, clauses = self._placed(condition)
            for clause in clauses:
                _merge(self._clauses[spot], clause)
        return self._written(self._root)

    def _hang(self, node: Node) -> None:
        for link in self._pattern.links:
            if link in self._spots or node not in (link.start, link.end):
                continue
            far = link.end if link.start is node else link.start
            if far is self._parents.get(node):
                self._spots[link] = link
                self._clauses[link].append(Back())
            elif far in self._spots or far not in self._pattern.nodes:
                raise cannot("a cycle of more than two relationships")
            else:
                self._spots[link] = self._spots[far] = far
                self._parents[far] = node
                self._hang(far)
            self._hops[node].append((link, self._spots[link]))

    def _written(self, spot: Spot) -> tuple[Clause, ...]:
        clauses = sorted(self._clauses[spot], key=lambda clause: not isinstance(clause, Type | Back))
        for link, far in self._hops[spot]:
            inner = self._written(far)
            along: Direction = "OUT" if link.start is spot else "IN"
            directions: list[Direction] = [along] if link.directed else ["OUT", "IN"]
            hops = [Hop(direction, name, inner) for name in link.types for direction in directions]
            if len(hops) > 1 and any(isinstance(own, Show | Sort | Aggregate) for own in walk(inner)):
                raise cannot("a column behind a choice of relationships")
            clauses.append(_optional(hops[0]) if link.optional else hops[0] if len(hops) == 1 else Or(tuple(hops)))
        return tuple(clauses)

    def _placed(self, condition: Condition) -> tuple[Spot, list[Clause]]:
        match condition:
            case Holds(Field(holder, name), clause):
                hop = Hop("VIA" if isinstance(holder, Link) else "OUT", name, (clause,) if clause else ())
                return self._spot(holder), [hop]
            case Holds(Node() | Link() as subject, clause) if clause:
                return self._spot(subject), [clause]
            case Same(one, other):
                near, far = sorted((one, other), key=self.depth)
                if self._parents.get(self._parents.get(far, far)) is not near or self._parents[far] is near:
                    raise cannot("a comparison of nodes that are not two hops apart")
                return self._spot(far), [Back()]
            case Logic("NOT", (Holds(Field(), clause, False) as test,)) if clause:
                return self._placed(replace(test, clause=negation([clause])))
            case Logic(operator, parts):
                placed = [self._placed(part) for part in parts]
                if len({spot for spot, _ in placed}) > 1:
                    raise cannot("an OR or NOT over several nodes")
                clauses = [clause for _, own in placed for clause in own]
                if operator == "OR":
                    clauses = [choice([_single(own) for _, own in placed])]
                return placed[0][0], [negation(clauses)] if operator == "NOT" else clauses
            case Pattern():
                shared = [
                    end for link in condition.links for end in (link.start, link.end) if end not in condition.nodes
                ]
                if not shared:
                    raise cannot("patterns that are not connected")
                anchor = max(shared, key=self.depth)
                known = self._clauses[anchor] + self._clauses[self._parents.get(anchor, anchor)]
                inner = replace(
                    condition, conditions=[own for own in condition.conditions if not _repeats(own, condition, known)]
                )
                return self._spot(anchor), list(Tree(inner, anchor, self).clauses())
        raise cannot("this condition")

    def _spot(self, part: Node | Link) -> Spot:
        if part not in self._spots:
            raise cannot("a subquery that tests several outer nodes")
        return self._spots[part]


def _repeats(condition: Condition, pattern: Pattern, known: Sequence[Clause]) -> bool:
    """Whether a subquery only writes the label of an outer node again."""
    if not isinstance(condition, Holds) or not isinstance(condition.clause, Type):
        return False
    return condition.subject not in pattern.nodes and condition.clause in known


def _conjuncts(conditions: Sequence[Condition]) -> Iterator[Condition]:
    for condition in conditions:
        if isinstance(condition, Logic) and condition.operator == "AND":
            yield from _conjuncts(condition.parts)
        else:
            yield condition


def _merge(clauses: list[Clause], new: Clause) -> None:
    """Puts all that is said of one property in one hop, except two IS, which may mean two items of a list."""
    for number, old in enumerate(clauses):
        if old == new:
            return
        if not (isinstance(old, Hop) and isinstance(new, Hop) and _one_property([old, new])):
            continue
        if not all(any(isinstance(part, Is) for part in hop.clauses) for hop in (old, new)):
            clauses[number] = replace(old, clauses=_joined(old.clauses, new.clauses))
            return
    clauses.append(new)


def _joined(old: tuple[Clause, ...], new: tuple[Clause, ...]) -> tuple[Clause, ...]:
    return tuple(sorted((*old, *new), key=lambda clause: isinstance(clause, Show | Sort | Aggregate)))


def _one_property(hops: Sequence[Hop]) -> bool:
    about_value = all(
        isinstance(part, Is | Compare | Not | Or | Show | Sort | Aggregate)
        for hop in hops
        for part in walk(hop.clauses)
    )
    return about_value and len({(hop.direction, hop.relation) for hop in hops}) == 1


def negation(clauses: Sequence[Clause]) -> Clause:
    if len(clauses) != 1:
        return Or(tuple(negation([clause]) for clause in clauses))
    return clauses[0].clause if isinstance(clauses[0], Not) else Not(clauses[0])


def _single(clauses: Sequence[Clause]) -> Clause:
    merged: list[Clause] = []
    for clause in clauses:
        _merge(merged, clause)
    return merged[0] if len(merged) == 1 else Not(negation(merged))


def choice(clauses: Sequence[Clause]) -> Clause:
    parts = [part for clause in clauses for part in (clause.clauses if isinstance(clause, Or) else [clause])]
    hops = [part for part in parts if isinstance(part, Hop) and len(part.clauses) == 1]
    if len(hops) == len(parts) and _one_property(hops):
        return replace(hops[0], clauses=(choice([hop.clauses[0] for hop in hops]),))
    if all(isinstance(part, Is) for part in parts):
        return Is(tuple(term for part in parts if isinstance(part, Is) for term in part.terms))
    return Or(tuple(parts))


def _optional(hop: Hop) -> Maybe:
    def bare(clause: Clause) -> Clause:
        inner = clause.hop if isinstance(clause, Maybe) else clause
        if isinstance(inner, Hop):
            return replace(inner, clauses=tuple(bare(own) for own in inner.clauses if not isinstance(own, Type)))
        if not isinstance(inner, Show):
            raise cannot("an OPTIONAL MATCH that is tested or counted")
        return inner

    plain = bare(hop)
    assert isinstance(plain, Hop)
    return Maybe(plain)
