"""What may follow a draft: only the entities, relations and types that the graph has at that point."""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cbsqa.kg_builder.graphs.facts import DATE, FLAG, NODE, NUMBER, TEXT
from cbsqa.models.graphs.draft import IN_SPANS, GraphDraft
from cbsqa.models.graphs.evidence import Evidence
from cbsqa.models.graphs.moves import OPERATORS, Move
from cbsqa.retrieval.graphs.linking import Mention
from cbsqa.retrieval.graphs.literals import Given
from cbsqa.retrieval.graphs.reach import MAX_HOPS, Route
from cbsqa.sexpr.graphs.tree import FUNCTIONS, Type

MAX_SPOTS = 11
MAX_COLUMNS = 6
MAX_CONDITIONS = 5
_ANY = (NODE, TEXT, NUMBER, DATE, FLAG)
_STARTS = 70
_NAMED = 0.5


class Option(NamedTuple):
    move: Move
    route: Route | None = None


class Offers:
    def __init__(self, evidence: Evidence, draft: GraphDraft, required: Collection[Move]) -> None:
        """Long lists are cut to what the question's open words speak for. `required` moves survive that."""
        self._evidence, self._draft, self._required = evidence, draft, required
        self._matches, self._facts, self._pattern = evidence.matches, draft.facts, draft.pattern
        self._spots, self._reaches = draft.pattern.spots, draft.pattern.reaches

    def options(self) -> list[Option]:
        return list(getattr(self, f"_{self._draft.slot}")())

    @cached_property
    def _open(self) -> np.ndarray:
        coverage = self._draft.coverage
        return self._evidence.weights * (1 - coverage[:, IN_SPANS]) * (1 - 0.7 * coverage.max(axis=1))

    @cached_property
    def _mentions(self) -> list[Mention]:
        return [own for own in self._matches.mentions if self._draft.used.isdisjoint(own.positions)]

    @cached_property
    def _givens(self) -> list[Given]:
        return [own for own in self._matches.givens if self._draft.used.isdisjoint(own.positions)]

    def _may_start(self, base: int, link: int) -> bool:
        """A relationship's property can only follow that relationship."""
        relationship = self._reaches.via.get(link // 2)
        return relationship is None or relationship == self._spots[base].link // 2

    @cached_property
    def _ranked(self) -> list[tuple[float, float, int, Route]]:
        """Every route from every spot, likeliest first, with how well a word names it."""
        found, bases = [], [self._draft.focus] if self._draft.slot == "walk" else range(len(self._spots))
        for base in bases:
            spot = self._spots[base]
            if spot.kind == NODE and len(self._spots) < MAX_SPOTS:
                scores, named = self._evidence.route_scores(spot.wide, self._open)
                scores = scores + 0.15 * (base == self._draft.focus) - 0.3 * bool(spot.anchors)
                order = np.argsort(-scores)[: None if self._required else 250]
                routes = spot.wide.routes
                found += [(scores[n], named[n], base, routes[n]) for n in order.tolist()]
        return sorted(found, key=lambda own: -own[0])

    def _routes(
        self, move: Move, count: int, kinds: Collection[int] = _ANY, named: float = 0, hops: int = MAX_HOPS
    ) -> Iterator[Option]:
        """The best `count` ways to complete `move` with a route."""
        wanted = {(own.base, own.links) for own in self._required if own._replace(base=0, links=()) == move}
        taken = {(at, link) for at in range(len(self._spots)) for _, link in self._pattern.neighbours(at)}
        for _, own_name, base, route in self._ranked:
            if count <= 0 and not wanted:
                return
            if route.end.kind in kinds and len(route.links) <= hops and self._may_start(base, route.links[0]):
                # A spot that the pattern has is used again, not made twice.
                may_repeat = move.kind in ("walk", "lacks") or (move.kind != "column" and len(route.links) > 1)
                if ((base, route.links[0]) in taken and not may_repeat) or (
                    own_name < named and (base, route.links) not in wanted
                ):
                    continue
                if count > 0 or (base, route.links) in wanted:
                    count, _ = count - 1, wanted.discard((base, route.links))  # type: ignore[func-returns-value]
                    yield Option(move._replace(base=base, links=route.links), route)

    def _present(self, move: Move, kinds: Collection[int] = _ANY) -> Iterator[Option]:
        return (Option(move._replace(base=at)) for at, spot in enumerate(self._spots) if spot.kind in kinds)

    @cached_property
    def _type_scores(self) -> np.ndarray:
        return self._evidence.type_scores(self._open)

    def _types(self, count: int, among: Sequence[int] | None = None) -> list[int]:
        if among == []:
            return []
        scores = self._type_scores
        types = np.arange(len(scores)) if among is None else np.array(among, np.int64)
        best = types[np.argsort(-scores[types], kind="stable")[:count]].tolist()
        wanted = [own.value for own in self._required if own.kind in ("class", "type") and own.value in types]
        return list(dict.fromkeys([*best, *wanted]))

    def _start(self) -> Iterator[Option]:
        yield Option(Move("nothing"))
        yield from (Option(Move("class", value=own)) for own in self._types(12 if self._facts.regular else 6))
        found = []
        for rank, mention in enumerate(self._mentions):
            wide, weights = self._evidence.reach(mention).wide, self._open.copy()
            weights[list(mention.positions)] = 0
            scores, _ = self._evidence.route_scores(wide, weights, first_hops=True)
            if self._facts.kinds[mention.node] == NODE and rank < 6:
                found.append((9, Option(Move("entity", mention=mention))))
            places, meetings = np.argsort(np.argsort(-scores)).tolist(), self._evidence.meetings(mention)
            for route, score, place in zip(wide.hops.values(), scores.tolist(), places, strict=True):
                if route.links[0] // 2 not in self._reaches.via:
                    move = Move("entity", 0, route.links, mention)
                    score += 0.6 * mention.score - 0.2 * math.log1p(place) + 0.5 * (route.links[0] in meetings)
                    found.append((score + 99 * (move in self._required), Option(move, route)))
        yield from (option for _, option in sorted(found, key=lambda own: -own[0])[:_STARTS])

    def _walk(self) -> Iterator[Option]:
        draft, focus = self._draft, self._spots[self._draft.focus]
        last = draft.moves[-1]
        forms = ("SHOW", "COUNT", "ASK", *{NUMBER: FUNCTIONS[1:]}.get(focus.kind, ()))
        yield from (Option(Move(form, draft.focus)) for form in forms)
        # A regular graph offers whole routes, so only one of full length can be the first part of a longer one.
        goes_on = last.kind == "class" or len(last.links) == (
            MAX_HOPS if last.kind == "walk" and self._facts.regular else 1
        )
        if goes_on and len(self._spots) < (6 if self._facts.regular else 4):
            yield from self._routes(Move("walk"), 40)

    def _condition(self) -> Iterator[Option]:
        yield Option(Move("stop"))
        if sum(move.kind not in ("plain", *FUNCTIONS, *OPERATORS) for move in self._draft.moves) > MAX_CONDITIONS + 3:
            return
        negations = sum(word.negates for n, word in enumerate(self._matches.words) if n not in self._draft.used)
        negates = negations > sum(move.kind in ("lacks", "not also", "is not") for move in self._draft.moves)
        for mention in self._mentions:
            for option in self._ties(mention):
                yield option
                if negates and option.move.kind == "is" and option.route:
                    yield option._replace(move=option.move._replace(kind="is not"))
        yield from self._exclusions()
        yield from self._narrowing_types()
        yield from self._routes(Move("has"), 5, named=_NAMED * (1 if self._facts.regular else 1.5), hops=2)
        yield from self._routes(Move("lacks"), 8, hops=2) if negates else ()
        for flag in (True, False):
            yield from (
                self._present(Move("flag", value=flag), [FLAG])
                if self._draft.form == "ASK" and not any(move.kind == "flag" for move in self._draft.moves)
                else ()
            )
            yield from self._routes(Move("flag", value=flag), 3, [FLAG], _NAMED / 2)
        yield from self._repeats(negates)
        yield from self._comparisons()

    def _ties(self, mention: Mention) -> Iterator[Option]:
        """The ways in which a second name can join the pattern."""
        facts, own = self._facts, self._evidence.reach(mention)
        for base, spot in enumerate(self._spots):
            asked = self._draft.form == "ASK" and base == self._draft.focus
            if spot.anchors:
                if len(spot.anchors) < 4 and self._evidence.are_peers(spot.anchors[0], mention, self._pattern, base):
                    yield Option(Move("or", base, mention=mention))
            elif spot.kind == facts.kinds[mention.node] and (
                (asked and not facts.regular) or ((asked or spot.kind != NODE) and mention.node in spot.wide)
            ):
                yield Option(Move("is", base, mention=mention))
            if spot.kind != NODE or (spot.anchors and self._draft.form != "ASK") or len(self._spots) >= MAX_SPOTS:
                continue
            if facts.regular:
                routes = [r for end, routes in spot.wide.route_ends if mention.node in end for r in routes]
                routes = sorted((r for r in routes if self._may_start(base, r.links[0])), key=lambda r: len(r.links))
                routes = [
                    r
                    for n, r in enumerate(routes)
                    if (n < 6 and len(r.links) <= len(routes[0].links) + 1)
                    or Move("is", base, r.links, mention) in self._required
                ]
            else:
                routes = [Route((link ^ 1,), own.profile, 1, 1) for link in own.links_to(spot.reach.nodes)[:12]]
            yield from (Option(Move("is", base, route.links, mention), route) for route in routes)

    def _exclusions(self) -> Iterator[Option]:
        """ "Who else acted in his films" leaves out the one who is named."""
        start = self._spots[0].anchors
        if start and not any(move.kind == "is not" and not move.links for move in self._draft.moves):
            for base, spot in enumerate(self._spots[2:], 2):
                if start[0].node in spot.reach and len(spot.reach) > 1 and spot.kind == NODE:
                    yield Option(Move("is not", base, mention=start[0]))

    def _narrowing_types(self) -> Iterator[Option]:
        for base, spot in enumerate(self._spots):
            if any(isinstance(clause, Type) for clause in spot.clauses) or spot.kind != NODE:
                continue
            if self._draft.form == "ASK" and base == self._draft.focus:
                yield from (Option(Move("type", base, value=own)) for own in self._types(4))
            elif not spot.anchors and len(spot.reach):
                profile = spot.reach.profile
                types = self._types(5, profile.types[profile.shares < 1].tolist())
                yield from (Option(Move("type", base, value=own)) for own in types)

    def _repeats(self, negates: bool) -> Iterator[Option]:
        """A second relation between two spots that one already joins."""
        done = {(move.base, move.links) for move in self._draft.moves if "also" in move.kind}
        for base, spot in enumerate(self._spots[1:] if self._facts.regular else (), 1):
            before = self._spots[spot.parent]
            for link, route in spot.wide.hops.items() if spot.kind == before.kind == NODE else ():
                fresh = (
                    link != spot.link ^ 1 and (base, route.links) not in done and not (spot.anchors or before.anchors)
                )
                if fresh and spot.wide.follow(link).wide is before.wide:
                    for kind in ("also", "not also")[: 1 + negates]:
                        move = Move(kind, base, route.links)
                        if (
                            move in self._required
                            or (self._evidence.strengths[link // 2] * self._open).max() >= _NAMED / 2
                        ):
                            yield Option(move, route)

    def _comparisons(self) -> Iterator[Option]:
        for given in self._givens:
            move, value = Move("compare", given=given), given.value
            kinds = {"text": [TEXT], "date": [DATE], "decade": [NUMBER, DATE], "ordinal": []}.get(
                given.kind, [NUMBER, DATE][: 1 + given.is_year]
            )
            yield from self._present(move, kinds)
            yield from self._routes(move, 8, kinds)
            if (
                given.kind == "number"
                and float(value).is_integer()
                and not given.is_year
                and self._draft.form == "SHOW"
            ):
                yield from (own for own in self._present(move, [NODE]) if self._countable(own.move.base))
                yield from self._routes(move, 6, [NODE, TEXT][: 1 + (float(value) < 20)])
        yield from self._routes(Move("compare"), 2, [NUMBER], _NAMED) if self._facts.regular else ()
        for mention in self._mentions[:3] if self._evidence.compares else ():
            move, own = Move("compare", mention=mention), self._evidence.reach(mention).hops
            found = (option for option in self._routes(move, 20, [NUMBER, DATE]) if option.move.links[-1] in own)
            yield from found if self._facts.kinds[mention.node] == NODE else ()

    def _countable(self, at: int) -> bool:
        return (at, None) not in self._draft.columns and not self._spots[at].anchors

    def _function(self) -> Iterator[Option]:
        draft, purpose = self._draft, self._draft.purpose
        assert purpose
        kind, counts = self._spots[draft.target].kind, ["COUNT"] * self._countable(draft.target)
        sums = list(FUNCTIONS[1:]) * (kind == NUMBER and (draft.target, None) not in draft.columns)
        if purpose.kind == "compare":
            grouped = purpose.given and purpose.given.kind == "number" and draft.form == "SHOW"
            functions = (
                ["COUNT"] if kind == NODE or (kind == TEXT and grouped) else ["plain", *(sums[:2] if grouped else ())]
            )
        elif purpose.kind == "sort":
            functions = ["COUNT"] if kind == NODE else ["plain", *counts, *sums]
        else:
            functions = [
                own
                for own in ("plain", *counts, *sums)
                if (draft.target, None if own == "plain" else own) not in draft.columns
            ]
        return (Option(Move(own, draft.target)) for own in functions)

    def _test(self) -> Iterator[Option]:
        purpose = self._draft.purpose
        assert purpose
        signs: Sequence[str] = ("<", ">") if purpose.mention else ("=", ">")
        if given := purpose.given:
            by_kind = {"text": ("=", "!=", *OPERATORS[6:]), "average": ("<", ">"), "decade": OPERATORS[:5]}
            signs = by_kind.get(given.kind, OPERATORS[: 5 if self._draft.function else 6])
        return (Option(purpose._replace(kind=sign, base=self._draft.target, links=())) for sign in signs)

    def _sort(self) -> Iterator[Option]:
        yield Option(Move("stop"))
        present = self._present(Move("sort"))
        yield from (own for own in present if self._spots[own.move.base].kind != NODE or self._countable(own.move.base))
        if self._facts.regular or len(self._spots[self._draft.focus].reach) > 1:
            yield from self._routes(Move("sort"), 16, [NUMBER, DATE])
            yield from self._routes(Move("sort"), 8, [NODE, TEXT])

    def _direction(self) -> Iterator[Option]:
        return (Option(Move(kind, self._draft.target)) for kind in ("DESC", "ASC"))

    def _limit(self) -> Iterator[Option]:
        yield Option(Move("stop"))
        yield from [Option(Move("one"))] if self._draft.sort else ()
        for given in self._givens:
            if (
                given.kind in ("number", "ordinal")
                and float(given.value).is_integer()
                and 1 <= float(given.value) < 1000
            ):
                if given.kind == "number" or self._draft.sort:
                    yield Option(Move("limit" if given.kind == "number" else "nth", given=given))

    def _column(self) -> Iterator[Option]:
        yield Option(Move("stop"))
        if len(self._draft.columns) < MAX_COLUMNS:
            shown = [at for at, _ in self._draft.columns]
            for option in self._present(Move("column")):
                at = option.move.base
                if at not in shown or (
                    self._spots[at].kind == NUMBER and (at, None) not in self._draft.columns and shown.count(at) < 4
                ):
                    yield option
            yield from self._routes(Move("column"), 20 if self._facts.regular else 8)
