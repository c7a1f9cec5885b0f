"""A partly written graph expression, and what each move does to it."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from cbsqa.kg_builder.graphs.facts import NODE, Facts
from cbsqa.models.graphs.comparisons import comparison
from cbsqa.models.graphs.moves import FORMS, OPERATORS, Move, Slot
from cbsqa.models.graphs.pattern import Pattern, chain, hop, naming
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.graphs.linking import Mention
from cbsqa.retrieval.graphs.literals import Given
from cbsqa.sexpr.graphs.tree import Aggregate, Back, Clause, Is, Not, Query, Show, Sort, Type

IN_SPANS, IN_LINKS, IN_TYPES = range(3)


@dataclass(frozen=True, eq=False)
class GraphDraft:
    """It is written from a start to the first column, then its conditions, order, limit and further columns."""

    pattern: Pattern
    coverage: Floats
    """[word] -> how far its names and values, its links and its types have the word"""
    slot: Slot = "start"
    moves: tuple[Move, ...] = ()
    scores: tuple[float, ...] = ()
    log_probability: float = 0
    focus: int = 0
    form: str = ""
    target: int = 0
    """The spot that is being compared, sorted by or shown."""
    purpose: Move | None = None
    function: Any = None
    columns: tuple[tuple[int, Any], ...] = ()
    sort: tuple[int, Any] | None = None
    limit: int | None = None
    offset: int = 0
    others: tuple[tuple[Mention, Mention], ...] = ()
    """Pairs of names that the question joins with "or"."""

    @property
    def facts(self) -> Facts:
        return self.pattern.reaches.facts

    def with_log_probability(self, value: float) -> "GraphDraft":
        return replace(self, log_probability=value)

    @cached_property
    def key(self) -> Hashable:
        waiting = (self.pattern.key(self.target), self.purpose, self.function) if self.purpose else None
        return self.slot, self.form, self.limit, self.offset, waiting, self.pattern.key(self.focus)

    @cached_property
    def used(self) -> frozenset[int]:
        """The words that are part of a name or value in it."""
        return frozenset(position for move in self.moves for position in move.positions)

    @property
    def expression(self) -> Query:
        return Query("ASK" if self.form == "ASK" else "SELECT", self.pattern.clauses(), self.limit, self.offset)

    def operand(self) -> Given | Query | None:
        """What the target is compared with."""
        assert self.purpose
        spot, given = self.pattern.spots[self.target], self.purpose.given
        if self.purpose.mention:
            return Query("SELECT", (*naming(self.facts, [self.purpose.mention]), hop(self.facts, spot.link, [Show()])))
        if given and given.kind == "average":
            types = [own for own in self.pattern.spots[spot.parent].clauses if isinstance(own, Type)]
            return Query("SELECT", (*types, hop(self.facts, spot.link, [Aggregate("AVG", (Show(),))])))
        return given

    def test(self, sign: str) -> tuple[Clause, ...]:
        return comparison(sign, self.operand(), NODE if self.function else self.pattern.spots[self.target].kind)

    def after(self, move: Move) -> "GraphDraft":
        if move.kind == "or":
            return self._with_other(move)
        return replace(self._changed(move), moves=(*self.moves, move))

    def _with_other(self, move: Move) -> "GraphDraft":
        """Nodes that were ruled out come back, so the pattern is matched again from its start."""
        assert move.mention
        others = (*self.others, (self.pattern.spots[move.base].anchors[0], move.mention))
        again = GraphDraft(Pattern(self.pattern.reaches), self.coverage, others=others)
        for own in self.moves:
            again = again if own.kind == "or" else again.after(own)
        return replace(self, pattern=again.pattern, others=others, moves=(*self.moves, move))

    def _anchors(self, move: Move) -> tuple[Mention, ...]:
        return (move.mention, *(other for first, other in self.others if first is move.mention)) if move.mention else ()

    def _changed(self, move: Move) -> "GraphDraft":
        pattern, kind = self.pattern, move.kind
        if kind == "entity":
            anchors = self._anchors(move)
            pattern = pattern.rooted(pattern.reaches.of_nodes(*(own.node for own in anchors)), anchors).grown(
                0, move.links
            )
        elif kind == "class":
            pattern = pattern.rooted(
                pattern.reaches.of_types(move.value), (), (Type(self.facts.schema.types[move.value]),)
            )
        elif kind == "walk":
            pattern = pattern.grown(move.base, move.links)
        elif self.slot == "walk":
            return self._with_form(kind)
        elif kind in ("compare", "sort", "column"):
            is_value = bool(move.links) and pattern.spots[move.base].wide.widely(move.links).profile.kind != NODE
            pattern = pattern.grown(
                move.base, move.links, optional=kind == "column" and is_value and len(move.links) == 1
            )
            return replace(
                self, pattern=pattern, slot="function", purpose=move, target=pattern.last if move.links else move.base
            )
        elif self.slot == "condition" and kind != "stop":
            return replace(self, pattern=self._conditioned(move))
        else:
            return self._continued(move)
        return replace(self, pattern=pattern, slot="walk", focus=pattern.last)

    def _with_form(self, form: str) -> "GraphDraft":
        assert form in FORMS
        shown = (
            self
            if form == "ASK"
            else replace(self, target=self.focus, function=None if form == "SHOW" else form)._shown()
        )
        return replace(shown, form=form, slot="condition")

    def _marked(self, *uses: Any) -> "GraphDraft":
        pattern, spot = self.pattern, self.pattern.spots[self.target]
        if self.function and spot.optional:
            pattern = replace(
                pattern,
                spots=(*pattern.spots[: self.target], replace(spot, optional=False), *pattern.spots[self.target + 1 :]),
            )
        pattern = pattern.narrowed(self.target, [Aggregate(self.function, uses)] if self.function else uses)
        return replace(self, pattern=pattern, purpose=None, function=None)

    def _shown(self) -> "GraphDraft":
        columns = (*self.columns, (self.target, self.function))
        return replace(self._marked(Show(len(columns))), columns=columns, slot="column")

    def _continued(self, move: Move) -> "GraphDraft":
        if self.slot == "function":
            assert self.purpose
            draft = replace(self, function=None if move.kind == "plain" else move.kind)
            if self.purpose.kind == "column":
                return draft._shown()
            return replace(draft, slot="test" if self.purpose.kind == "compare" else "direction")
        if move.kind in OPERATORS:
            return replace(self._marked(*self.test(move.kind)), slot="condition")
        if self.slot == "direction":
            return replace(self._marked(Sort(move.kind == "DESC")), slot="limit", sort=(self.target, self.function))
        if self.slot == "limit" and move.kind != "stop":
            number = int(move.given.value) if move.given else 1
            limit, offset = (1, number - 1) if move.kind == "nth" else (number, 0)
            return replace(self, slot="column", limit=limit, offset=offset)
        following: dict[Slot, Slot] = {"condition": "sort", "sort": "limit", "limit": "column", "column": "verdict"}
        skipped: dict[str, Slot] = {"SHOW": following[self.slot], "ASK": "verdict"}
        return replace(self, slot=skipped.get(self.form, "column" if self.slot == "condition" else "verdict"))

    def _conditioned(self, move: Move) -> Pattern:
        pattern, facts, spot = self.pattern, self.facts, self.pattern.spots[move.base]
        if move.kind in ("is", "has"):
            return pattern.grown(move.base, move.links, self._anchors(move))
        if move.kind == "flag":
            pattern = pattern.grown(move.base, move.links)
            return pattern.narrowed(pattern.last if move.links else move.base, [Is((move.value,))])
        if move.kind == "type":
            reach = spot.reach.within(facts.instances.row(move.value))
            return pattern.narrowed(move.base, [Type(facts.schema.types[move.value])], reach)
        if move.kind in ("also", "not also"):
            again = hop(facts, move.links[0], [Back()])
            return pattern.narrowed(move.base, [again if move.kind == "also" else Not(again)], spot.reach)
        assert move.kind in ("is not", "lacks")
        end = pattern.reaches.of_nodes(move.mention.node) if move.mention else spot.reach.follow(*move.links)
        having = end.follow(*(link ^ 1 for link in reversed(move.links)))
        clauses = chain(facts, move.links, naming(facts, [move.mention]) if move.mention else [])
        return pattern.narrowed(move.base, [Not(clauses[-1])], spot.reach.without(having.nodes))
