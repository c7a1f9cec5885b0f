"""A partly written graph expression, and what each move does to it."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

from cbsqa.kg_builder.graphs.facts import NODE, Facts
from cbsqa.models.graphs.comparisons import comparison
from cbsqa.models.graphs.moves import Move, Slot
from cbsqa.models.graphs.pattern import Pattern, chain, hop, naming
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.graphs.linking import Mention
from cbsqa.retrieval.graphs.literals import Given
from cbsqa.retrieval.graphs.reach import backwards
from cbsqa.sexpr.graphs.tree import Aggregate, Back, Clause, Compare, Function, Is, Not, Query, Show, Sort, Type

IN_SPANS, IN_LINKS, IN_TYPES = range(3)
Output = tuple[int, Function | None]
"""A spot, as it is or by a calculation."""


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
    """The spot at which the walk ends: the first column."""
    form: str = ""
    target: int = 0
    """The spot that is being compared, sorted by or shown."""
    purpose: Move | None = None
    """The move that chose the target."""
    function: Function | None = None
    columns: tuple[Output, ...] = ()
    sort: Output | None = None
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
            owner, links = self.pattern.spots[spot.parent], [spot.link]
            if spot.link // 2 in self.pattern.reaches.via:
                owner, links = self.pattern.spots[owner.parent], [owner.link, spot.link]
            types = [own for own in owner.clauses if isinstance(own, Type)]
            return Query("SELECT", (*types, *chain(self.facts, tuple(links), [Aggregate("AVG", (Show(),))])))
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
        if move.kind == "stop":
            return replace(self, slot=self._following_slot())
        if move.kind in ("compare", "sort", "column"):
            return self._aimed(move)
        match self.slot:
            case "start" | "walk" if move.kind in ("entity", "class", "walk"):
                pattern = self._walked(move)
                return replace(self, pattern=pattern, slot="walk", focus=pattern.last)
            case "walk":
                shown = (
                    self if move.kind == "ASK" else replace(self, target=self.focus, function=move.function)._shown()
                )
                return replace(shown, form=move.kind, slot="condition")
            case "condition":
                return replace(self, pattern=self._conditioned(move))
            case "function":
                return replace(self, function=move.function)._with_function()
            case "test":
                return replace(self._marked(*self.test(move.kind)), slot="condition")
            case "direction":
                marked = self._marked(Sort(move.kind == "DESC"))
                return replace(marked, slot="limit", sort=(self.target, self.function))
        assert self.slot == "limit"
        number = int(move.given.value) if move.given else 1
        limit, offset = (1, number - 1) if move.kind == "nth" else (number, 0)
        return replace(self, slot="column", limit=limit, offset=offset)

    def _following_slot(self) -> Slot:
        """A yes or no has only conditions, and a calculation has no order or limit."""
        if self.form == "ASK" or self.slot == "column":
            return "verdict"
        if self.form != "SHOW" or self.slot == "limit":
            return "column"
        return "sort" if self.slot == "condition" else "limit"

    def _walked(self, move: Move) -> Pattern:
        pattern, reaches = self.pattern, self.pattern.reaches
        if move.kind == "class":
            return pattern.rooted(reaches.of_types(move.value), (), (Type(self.facts.schema.types[move.value]),))
        if anchors := self._anchors(move):
            pattern = pattern.rooted(reaches.of_nodes(*(own.node for own in anchors)), anchors)
        return pattern.grown(move.base, move.links)

    def _aimed(self, move: Move) -> "GraphDraft":
        """A further column with a node's own value keeps the rows that lack it."""
        is_next_column = move.kind == "column" and len(move.links) == 1
        optional = is_next_column and self.pattern.spots[move.base].wide.widely(move.links).profile.kind != NODE
        pattern = self.pattern.grown(move.base, move.links, optional=optional)
        target = pattern.last if move.links else move.base
        return replace(self, pattern=pattern, slot="function", purpose=move, target=target)

    def _with_function(self) -> "GraphDraft":
        assert self.purpose
        if self.purpose.kind == "column":
            return self._shown()
        return replace(self, slot="test" if self.purpose.kind == "compare" else "direction")

    def _marked(self, *uses: Clause) -> "GraphDraft":
        pattern = self.pattern
        if self.function:
            allowed = tuple(use for use in uses if isinstance(use, Show | Sort | Compare | Is))
            assert allowed == uses
            pattern, uses = pattern.required(self.target), (Aggregate(self.function, allowed),)
        return replace(self, pattern=pattern.narrowed(self.target, uses), purpose=None, function=None)

    def _shown(self) -> "GraphDraft":
        columns = (*self.columns, (self.target, self.function))
        return replace(self._marked(Show(len(columns))), columns=columns, slot="column")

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
        having = end.follow(*backwards(move.links))
        clauses = chain(facts, move.links, naming(facts, [move.mention]) if move.mention else [])
        return pattern.narrowed(move.base, [Not(clauses[-1])], spot.reach.without(having.nodes))
