"""Walks an expression's clauses over a property graph's schema, and notes the patterns and marks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any

from cbsqa.errors import ExpressionError
from cbsqa.execution.graphs.cypher_patterns import Block, Edge, Element
from cbsqa.execution.graphs.cypher_values import FALSE, Bind, Value, any_of, merged, negated
from cbsqa.sexpr.graphs.tree import (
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
    Type,
    walk,
)
from cbsqa.sources.graphs.cypher_text import escaped, literal
from cbsqa.sources.graphs.schema import Property, Schema


@dataclass
class Scope:
    """What the parts of one statement share."""

    schema: Schema
    parameters: dict[str, Any] = field(default_factory=dict)
    bounds: dict[Query, Value] = field(default_factory=dict)
    """The greatest value of each SELECT that is an operand."""
    _variables: set[str] = field(default_factory=set)

    def variable(self, wish: str) -> str:
        name = _free_name(wish, self._variables)
        self._variables.add(name.lower())
        return name

    def bind(self, wish: str, value: Any) -> str:
        name = _free_name(wish, {own.lower() for own in self.parameters})
        self.parameters[name] = value
        return f"${name}"


def _free_name(wish: str, taken: set[str]) -> str:
    stem = wish if escaped(wish) == wish and wish[0] != "_" else "value"
    return next(name for number in count(1) if (name := f"{stem}{number if number > 1 else ''}").lower() not in taken)


@dataclass(frozen=True)
class Place:
    """Where the walk stands: on a node, on a value, or (with neither) on something that the schema rules out."""

    node: Element | None = None
    labels: tuple[str, ...] = ()
    value: Value | None = None
    name: str = "value"
    holder: Element | None = None
    whole: str | None = None
    """The list of which the value is an item."""
    edge: Edge | None = None
    before: "Place | None" = None
    optional: bool = False
    in_lambda: bool = False

    @property
    def code(self) -> str:
        return self.node.variable if self.node else self.value.code if self.value else "null"

    @property
    def shown(self) -> str:
        return self.whole or self.code


class Matching:
    def __init__(self, query: Query, scope: Scope, *, show_items: bool = False) -> None:
        self._scope, self._schema, self._show_items = scope, scope.schema, show_items
        self.block = Block(scope.schema.dialect)
        self.optionals: list[Block] = []
        self.marks: list[tuple[Show | Sort | Aggregate, Place]] = []
        self._start(query.clauses)

    def test(self, clause: Is | Compare, place: Place) -> str:
        if place.value is None:
            return FALSE
        bind: Bind = partial(self._scope.bind, place.name)
        if place.in_lambda and self._schema.dialect == "ladybug":
            bind = literal  # Ladybug fails on a parameter inside any(...).
        if isinstance(clause, Is):
            return place.value.is_one_of([term for term in clause.terms if not isinstance(term, Entity)], bind)
        operand = self._scope.bounds[clause.operand] if isinstance(clause.operand, Query) else clause.operand
        return place.value.passes(clause.test, operand, bind)

    def determined_by(self, places: Iterable[Place], elements: Iterable[Element] = ()) -> set[str]:
        """The variables that can have only one binding for given values of these."""
        known = {element.variable for element in elements}
        for place in places:
            if place.node and not place.optional:
                known.add(place.node.variable)
            elif place.value and place.value.property.unique and place.holder and not place.optional:
                known.add(place.holder.variable)
        edges = [edge for block in (self.block, *self.optionals) for edge in block.edges]
        for edge in edges * len(edges):
            kind = self._schema.relationships[edge.relationship.names[0]]
            start, end = edge.start in known, edge.end in known
            single = (
                (start and kind.one_per_start) or (end and kind.one_per_end) or (start and end and kind.one_per_pair)
            )
            if single or edge.relationship.variable in known:
                known |= {edge.start, edge.relationship.variable, edge.end}
        return known

    def one_match_per(self, places: Iterable[Place], elements: Iterable[Element] = ()) -> bool:
        known = self.determined_by(places, elements)
        blocks = (self.block, *self.optionals)
        return not any(
            block.unwinds or {*block.nodes, *(edge.relationship.variable for edge in block.edges)} - known
            for block in blocks
        )

    def _start(self, clauses: tuple[Clause, ...]) -> None:
        hops = [clause for clause in clauses if isinstance(clause, Hop)]
        inward = [hop for hop in hops if hop.direction == "IN" and hop.relation not in self._schema.relationships]
        if inward:
            self._start_at_property(inward[0], clauses)
            return
        if not hops and not any(isinstance(clause, Type) for clause in clauses):
            for hop in _branches(clauses):
                if isinstance(hop, Hop) and hop.direction == "IN" and hop.relation not in self._schema.relationships:
                    raise ExpressionError(f"In a property graph an OR cannot start from a value: {hop}")
        self._add(clauses, self._node(self._schema.labels, clauses, self.block, None), self.block)

    def _start_at_property(self, hop: Hop, clauses: tuple[Clause, ...]) -> None:
        node = self._node(self._holding(hop.relation), hop.clauses, self.block, None)
        place = self._property(node, node.node, self._described(node, hop.relation), hop.relation)
        if place.value:
            self.block.require(f"{place.code} IS NOT NULL")
            place = self._unwound(place, self.block) if place.value.property.is_list else place
        place = replace(place, whole=None, before=None)
        for clause in clauses:
            if clause is hop:
                self._add(hop.clauses, replace(node, before=place), self.block)
            else:
                self._add([clause], place, self.block)

    def _add(self, clauses: Iterable[Clause], place: Place, block: Block) -> None:
        for clause in clauses:
            match clause:
                case Show() | Sort() | Aggregate():
                    self.marks.append((clause, place))
                    if isinstance(clause, Aggregate) and clause.function != "COUNT":
                        _require_operand(clause, place.value, block)
                case Type():
                    self._type(clause, place, block)
                case Is() | Compare():
                    block.nullable = True
                    block.require(self.test(clause, place))
                case Back():
                    assert place.before and place.before.before
                    if place.code != place.before.before.code:
                        block.nullable = True
                        block.require(_same(place, place.before.before))
                case Hop():
                    self._hop(clause, place, block)
                case Maybe():
                    self._maybe(clause.hop, place)
                case Not(Not(inner)):
                    condition, nullable = self._condition(inner, place)
                    block.nullable |= nullable
                    block.require(condition)
                case Not():
                    condition, nullable = self._condition(clause.clause, place)
                    if condition != FALSE:
                        block.require(negated(f"coalesce({condition}, false)" if nullable else condition))
                case Or():
                    branches = [self._condition(own, place) for own in clause.clauses]
                    block.nullable |= any(nullable for _, nullable in branches)
                    block.require(any_of(condition for condition, _ in branches))

    def _condition(self, clause: Clause, place: Place) -> tuple[str, bool]:
        block = Block(self._schema.dialect, nested=True)
        self._add([clause], place, block)
        if place.in_lambda and (block.nodes or block.edges) and self._schema.dialect == "ladybug":
            raise ExpressionError(f"Ladybug cannot follow a list's items under NOT or OR: {clause}")
        return block.as_condition(), block.nullable and not (block.nodes or block.edges)

    def _type(self, clause: Type, place: Place, block: Block) -> None:
        if place.node is None:
            block.require(FALSE)
        elif place.node.names and set(place.node.names) <= set(clause.names):
            pass
        elif self._schema.dialect == "neo4j":
            block.require(any_of(f"{place.code}:{escaped(name)}" for name in clause.names))
        else:
            fitting = [name for name in clause.names if name in place.labels]
            block.require(f"label({place.code}) IN {self._scope.bind('labels', fitting)}" if fitting else FALSE)

    def _maybe(self, hop: Hop, place: Place) -> None:
        block, first_mark = Block(self._schema.dialect), len(self.marks)
        self._hop(hop, replace(place, optional=True), block)
        new = [*block.nodes.values(), *(edge.relationship for edge in block.edges)]
        ruled_out = FALSE in block.conditions + block.item_conditions
        if block.unwinds and not ruled_out:
            raise ExpressionError(f"MAYBE cannot follow a list's items: {hop}")
        if new and not ruled_out:
            self.optionals.append(block)
        for number, (mark, shown) in enumerate(self.marks[first_mark:], first_mark):
            if ruled_out:
                self.marks[number] = mark, Place(optional=True)
            elif new and shown.value and shown.holder not in new:
                code = f"CASE WHEN {new[0].variable} IS NOT NULL THEN {shown.shown} END"
                self.marks[number] = mark, replace(shown, value=replace(shown.value, code=code), whole=None)

    def _hop(self, hop: Hop, place: Place, block: Block) -> None:
        if hop.direction == "VIA":
            link = place.edge.relationship if place.edge else None
            described = self._schema.relationships[link.names[0]].properties.get(hop.relation) if link else None
            self._value(hop, self._property(place, link, described, hop.relation), block)
        elif place.node and (far := self._neighbours(place.labels, hop)):
            self._relationship(hop, place, far, block)
        elif place.value and hop.direction == "IN":
            self._holder(hop, place, block)
        else:
            described = self._described(place, hop.relation) if hop.direction == "OUT" else None
            self._value(hop, self._property(place, place.node, described, hop.relation), block)

    def _relationship(self, hop: Hop, place: Place, far: Sequence[str], block: Block) -> None:
        origin = place.before
        if Back() in hop.clauses and origin and origin.node and set(origin.labels) <= set(far):
            there = replace(origin, before=place)
        else:
            there = self._node(far, hop.clauses, block, place)
        edge = None
        if there.node:
            link = Element(self._scope.variable("r"), (hop.relation,), named=False)
            edge = Edge(place.code, link, there.code) if hop.direction == "OUT" else Edge(there.code, link, place.code)
            block.edges.append(edge)
        self._add(hop.clauses, replace(there, edge=edge), block)

    def _holder(self, hop: Hop, place: Place, block: Block) -> None:
        """From a value to the nodes that have it."""
        node = self._node(self._holding(hop.relation), hop.clauses, block, place)
        held = self._property(node, node.node, self._described(node, hop.relation), hop.relation)
        if held.value and held.value.property.is_list:
            item = self._item(held)
            same = _same(item, place)
            block.require(FALSE if same == FALSE else f"any({item.code} IN {held.code} WHERE {same})")
        else:
            block.require(_same(held, place))
        self._add(hop.clauses, node, block)

    def _node(self, labels: Iterable[str], clauses: Sequence[Clause], block: Block, before: Place | None) -> Place:
        optional = bool(before and before.optional)
        if not (fitting := self._fitting(labels, clauses)):
            block.require(FALSE)
            return Place(before=before, optional=optional)
        typed = any(isinstance(clause, Type) for clause in clauses)
        # Ladybug gives a property one type over all labels that a node might have, so it is told which.
        labelled = typed or self._schema.dialect == "ladybug" or (len(fitting) == 1 and fitting != ("",))
        initial = fitting[0][:1].lower()
        wish = initial if len(fitting) == 1 and initial.isascii() and initial.isalpha() else "n"
        node = Element(self._scope.variable(wish), fitting if labelled else ())
        block.nodes[node.variable] = node
        return Place(node, fitting, before=before, optional=optional, in_lambda=bool(before and before.in_lambda))

    def _property(self, place: Place, holder: Element | None, described: Property | None, name: str) -> Place:
        there = Place(name=name, holder=holder, before=place, optional=place.optional, in_lambda=place.in_lambda)
        if holder is None or described is None:
            return there
        return replace(there, value=Value(f"{holder.variable}.{escaped(name)}", described, self._schema.dialect))

    def _value(self, hop: Hop, place: Place, block: Block) -> None:
        if place.value is None or place.holder is None:
            block.require(FALSE)
            self._add(hop.clauses, place, block)
            return
        described, term = place.value.property, _only_term(hop.clauses)
        plain = place.value.takes_as_is(term) and not (place.in_lambda and self._schema.dialect == "ladybug")
        inline = plain and isinstance(term, str) and not described.is_list and block.declares(place.holder)
        if inline and hop.relation not in place.holder.properties:
            place.holder.properties[hop.relation] = self._scope.bind(hop.relation, term)
            self._add(_marks(hop.clauses), place, block)
            place.holder.named |= len(hop.clauses) > 1
            return
        place.holder.named = True
        if not described.is_list:
            tested = any(isinstance(clause, Is | Compare) for clause in hop.clauses)
            if not described.always and not tested:
                block.require(f"{place.code} IS NOT NULL")
            nullable = block.nullable
            self._add(hop.clauses, place, block)
            if plain and described.always:
                block.nullable = nullable
        elif plain and not self._needs_items(hop.clauses):
            block.nullable |= not described.always
            block.require(f"{self._scope.bind(hop.relation, term)} IN {place.code}")
            self._add(_marks(hop.clauses), place, block)
        else:
            self._list(hop, place, block)

    def _list(self, hop: Hop, place: Place, block: Block) -> None:
        assert place.value
        follows = any(isinstance(own, Hop) for own in walk(hop.clauses))
        if self._needs_items(hop.clauses) or (follows and not block.nested):
            self._add(hop.clauses, self._unwound(place, block), block)
            return
        item, inner = self._item(place), Block(self._schema.dialect, nested=True)
        self._add(hop.clauses, item, inner)
        block.nodes |= inner.nodes
        block.edges += inner.edges
        block.nullable = True
        if inner.conditions:
            condition = Block(self._schema.dialect, conditions=inner.conditions).as_condition()
            certain = f"coalesce({condition}, false)"  # Ladybug can take a null for true here.
            block.require(FALSE if condition == FALSE else f"any({item.code} IN {place.code} WHERE {certain})")
        elif not place.value.property.always:
            block.require(f"size({place.code}) > 0")

    def _needs_items(self, clauses: Iterable[Clause]) -> bool:
        return any(isinstance(own, Sort | Aggregate) or (isinstance(own, Show) and self._show_items) for own in clauses)

    def _item(self, place: Place) -> Place:
        assert place.value
        item = Value(self._scope.variable("item"), replace(place.value.property, is_list=False), self._schema.dialect)
        return replace(place, value=item, whole=None if self._show_items else place.code, in_lambda=True)

    def _unwound(self, place: Place, block: Block) -> Place:
        item = replace(self._item(place), in_lambda=False)
        block.unwinds.append(f"UNWIND {place.code} AS {item.code}")
        return item

    def _described(self, place: Place, name: str) -> Property | None:
        return merged([self._schema.labels[label].get(name) for label in place.labels])

    def _holding(self, name: str) -> list[str]:
        return [label for label, properties in self._schema.labels.items() if name in properties]

    def _ends(self, hop: Hop) -> list[tuple[str, str]]:
        """The labels before and after the hop."""
        kind = self._schema.relationships.get(hop.relation)
        return [(a, b) if hop.direction == "OUT" else (b, a) for a, b in (kind.ends if kind else ())]

    def _neighbours(self, labels: Sequence[str], hop: Hop) -> list[str]:
        return list(dict.fromkeys(far for near, far in self._ends(hop) if near in labels))

    def _fitting(self, labels: Iterable[str], clauses: Sequence[Clause]) -> tuple[str, ...]:
        """The labels with which a node could pass the clauses. Only one TYPE counts: a node may have several labels."""
        allowed = set(next((clause.names for clause in clauses if isinstance(clause, Type)), self._schema.labels))
        for hop in clauses:
            if isinstance(hop, Hop) and hop.direction != "VIA":
                far = self._fitting(self._schema.labels, hop.clauses)
                linked = {near for near, other in self._ends(hop) if other in far}
                allowed &= linked | set(self._holding(hop.relation) if hop.direction == "OUT" else ())
        return tuple(label for label in labels if label in allowed)


def _require_operand(calculation: Aggregate, value: Value | None, block: Block) -> None:
    """What a calculation cannot use does not match."""
    if value is None:
        block.require(FALSE)
    elif calculation.function in ("SUM", "AVG") and not value.always_a_number():
        block.require(f"{number} IS NOT NULL" if (number := value.number()) else FALSE)


def _branches(clauses: Iterable[Clause]) -> list[Clause]:
    return [part for own in clauses for part in (_branches(own.clauses) if isinstance(own, Or) else [own])]


def _marks(clauses: Iterable[Clause]) -> list[Clause]:
    return [clause for clause in clauses if isinstance(clause, Show | Sort | Aggregate)]


def _only_term(clauses: Sequence[Clause]) -> object:
    match [clause for clause in clauses if not _marks([clause])]:
        case [Is(terms=(term,))]:
            return term
    return None


def _same(one: Place, other: Place) -> str:
    kinds = {place.value.property.kind for place in (one, other) if place.value}
    if one.value and other.value and "other" in kinds:
        return f"{one.value.text()} = {other.value.text()}"
    comparable = one.value and other.value and (len(kinds) == 1 or kinds == {"integer", "float"})
    return f"{one.code} = {other.code}" if comparable or (one.node and other.node) else FALSE


def check_names(query: Query, schema: Schema) -> None:
    node_properties = {name for properties in schema.labels.values() for name in properties}
    link_properties = {name for kind in schema.relationships.values() for name in kind.properties}
    relations = {*schema.relationships, *node_properties}
    known: Mapping[str, set[str]] = {"OUT": relations, "IN": relations, "VIA": link_properties}
    unknown: list[str] = []
    for clause in walk(query.clauses):
        match clause:
            case Type():
                unknown += [f"label {name!r}" for name in clause.names if name not in schema.labels]
            case Hop() if clause.relation not in known[clause.direction]:
                what = "relationship property" if clause.direction == "VIA" else "relationship or property"
                unknown.append(f"{what} {clause.relation!r}")
            case Is():
                unknown += [f"node {term} (name it by a property)" for term in clause.terms if isinstance(term, Entity)]
    if unknown:
        raise ExpressionError(f"The graph has no {', no '.join(dict.fromkeys(unknown))}")
