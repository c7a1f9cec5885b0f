"""The names, values, routes and types that are still open to a draft, likeliest first."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cbsqa.kg_builder.graphs.columns import Array
from cbsqa.kg_builder.graphs.facts import KINDS, NODE
from cbsqa.models.graphs.draft import IN_SPANS, GraphDraft
from cbsqa.models.graphs.evidence import Evidence
from cbsqa.models.graphs.moves import Move
from cbsqa.retrieval.graphs.linking import Mention
from cbsqa.retrieval.graphs.literals import Given
from cbsqa.retrieval.graphs.reach import MAX_HOPS, Route

MAX_SPOTS = 11
_ANY_KIND = range(len(KINDS))
_ROUTES_PER_SPOT = 250
_OPEN_VALUES = 8
_FOCUS_BONUS, _ANCHOR_PENALTY = 0.15, 0.3
_SPENT = 0.7
"""How much of its weight a word loses once a link or type explains it."""


class Option(NamedTuple):
    move: Move
    route: Route | None = None

    @property
    def onward(self) -> Array | None:
        """The relations by which a walk could go on, if there are any."""
        relations = self.route.onward if self.route and self.move.kind in ("entity", "walk") else None
        return relations if relations is not None and len(relations) else None


class _Ranked(NamedTuple):
    score: float
    named: float
    """How well a word names the route."""
    base: int
    route: Route


class Candidates:
    def __init__(self, evidence: Evidence, draft: GraphDraft, required: Collection[Move]) -> None:
        """Long lists are cut to what the question's open words speak for. `required` moves survive that."""
        self.evidence, self.draft, self.required = evidence, draft, required
        self.facts, self.spots, self.via = draft.facts, draft.pattern.spots, draft.pattern.reaches.via

    @cached_property
    def open_words(self) -> Array:
        """[word] -> its weight, less what the draft has explained"""
        coverage = self.draft.coverage
        return self.evidence.weights * (1 - coverage[:, IN_SPANS]) * (1 - _SPENT * coverage.max(axis=1))

    @cached_property
    def mentions(self) -> list[Mention]:
        return [own for own in self.evidence.matches.mentions if self.draft.used.isdisjoint(own.positions)]

    @cached_property
    def givens(self) -> list[Given]:
        unused = [own for own in self.evidence.matches.givens if self.draft.used.isdisjoint(own.positions)]
        return unused[:_OPEN_VALUES]

    def may_start(self, base: int, link: int) -> bool:
        """A relationship's property can only follow that relationship."""
        relationship = self.via.get(link // 2)
        return relationship is None or relationship == self.spots[base].link // 2

    def is_countable(self, at: int) -> bool:
        return (at, None) not in self.draft.columns and not self.spots[at].anchors

    def present(self, move: Move, kinds: Collection[int] = _ANY_KIND) -> Iterator[Option]:
        """`move` at each spot that the pattern already has."""
        return (Option(move._replace(base=at)) for at, spot in enumerate(self.spots) if spot.kind in kinds)

    @cached_property
    def _ranked(self) -> list[_Ranked]:
        found, focus = [], self.draft.focus
        for base in [focus] if self.draft.slot == "walk" else range(len(self.spots)):
            spot = self.spots[base]
            if spot.kind == NODE and not spot.optional and len(self.spots) < MAX_SPOTS:
                scores, named = self.evidence.route_scores(spot.wide, self.open_words)
                scores = scores + _FOCUS_BONUS * (base == focus) - _ANCHOR_PENALTY * bool(spot.anchors)
                order = np.argsort(-scores)[: None if self.required else _ROUTES_PER_SPOT]
                routes = spot.wide.routes
                found += [_Ranked(scores[n], named[n], base, routes[n]) for n in order.tolist()]
        return sorted(found, key=lambda own: -own.score)

    def routes(
        self, move: Move, count: int, kinds: Collection[int] = _ANY_KIND, named: float = 0, hops: int = MAX_HOPS
    ) -> Iterator[Option]:
        """The best `count` ways to complete `move` with a route that ends at one of `kinds`."""
        wanted = {(own.base, own.links) for own in self.required if own._replace(base=0, links=()) == move}
        taken = {(at, link) for at in range(len(self.spots)) for _, link in self.draft.pattern.neighbours(at)}
        for _, own_name, base, route in self._ranked:
            if count <= 0 and not wanted:
                return
            links = route.links
            if route.end.kind not in kinds or len(links) > hops or not self.may_start(base, links[0]):
                continue
            # A spot that the pattern has is used again, not made twice.
            may_repeat = move.kind in ("walk", "lacks") or (move.kind != "column" and len(links) > 1)
            is_new = may_repeat or (base, links[0]) not in taken
            if is_new and ((base, links) in wanted or (count > 0 and own_name >= named)):
                count -= 1
                wanted.discard((base, links))
                yield Option(move._replace(base=base, links=links), route)

    @cached_property
    def _type_scores(self) -> Array:
        return self.evidence.type_scores(self.open_words)

    def types(self, count: int, among: Sequence[int] | None = None) -> list[int]:
        if among == []:
            return []
        scores = self._type_scores
        types = np.arange(len(scores)) if among is None else np.array(among, np.int64)
        best = types[np.argsort(-scores[types], kind="stable")[:count]].tolist()
        wanted = [own.value for own in self.required if own.kind in ("class", "type") and own.value in types]
        return list(dict.fromkeys([*best, *wanted]))
