"""The evidence for each option of a step, as the arrays that a policy reads."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cbsqa.kg_builder.graphs.columns import Array
from cbsqa.kg_builder.graphs.facts import KINDS as NODE_KINDS
from cbsqa.kg_builder.graphs.facts import NODE, NUMBER
from cbsqa.models.graphs.comparisons import passing
from cbsqa.models.graphs.draft import GraphDraft
from cbsqa.models.graphs.evidence import Evidence
from cbsqa.models.graphs.moves import OPERATORS, Move
from cbsqa.models.graphs.offers import Option
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.graphs.linking import Mention
from cbsqa.retrieval.graphs.reach import Profile, Route
from cbsqa.sexpr.graphs.tree import Aggregate, Compare, Is

LINK, EARLIER, END_TYPE, BASE, SPAN = slice(0, 3), slice(3, 5), slice(5, 7), slice(7, 9), slice(9, 12)
MET, BASE_SPAN, ONWARD, CHANNELS = 12, slice(13, 15), 15, 16
"""Per word: the last link, earlier links, the types at the end, what the base is called, in and near the span, a name
that the link leads to, near the name that the base hangs on, and the links that could follow."""

FEATURES = (
    *("recall", "exact", "ending", "rarity", "spelling", "meaning", "qualified", "marked", "cut", "degree"),
    *(
        "activation",
        "score",
        "behind",
        "behind_rival",
        "shorter",
        "is_value",
        "first_name",
        "words",
        "namesakes",
        "exact_rival",
        "onward",
        "property_graph",
        "twins",
        "earlier_similarity",
    ),
    *("hops", "two_hops", "inverse", "first_inverse", "turns", "repeats", "via", "naming", "identifier"),
    *("uses", "plain_namespace", "link_spelling", "link_meaning", "similarity", "same_link", "same_label"),
    *("empty", "size", "single", "share", "kept", "meets", "reaches", "typed"),
    *NODE_KINDS,
    *("at_focus", "at_owner", "at_root", "at_last", "at_anchor", "base_size", "base_single"),
    *("present", "sorted_by", "tested", "shown", "same_function", "grouped"),
    *(
        "year",
        "small",
        "given_text",
        "given_date",
        "given_average",
        "no_given",
        "distance",
        "years",
        "cued",
        "miscued",
        "any_cue",
        "loose",
        "flag",
    ),
)
_COLUMNS = {name: number for number, name in enumerate(FEATURES)}
_Features = Iterator[tuple[str, float]]


class GraphStep(NamedTuple):
    draft: GraphDraft
    moves: list[Move]
    hits: Floats
    """[move, word, channel]"""
    features: Floats
    labels: Array
    """The relation or type that each move is about, or -1."""

    @property
    def rows(self) -> Array:
        return np.arange(len(self.moves))

    def gives_up(self, row: int) -> bool:
        return self.moves[row].kind == "nothing"

    def feature(self, name: str) -> Floats:
        return self.features[:, _COLUMNS[name]]

    def explained(self, row: int) -> Floats:
        """[word] -> how far a move's span, its links and the types at its end have the word."""
        hits = self.hits[row]
        parts = hits[:, SPAN.start], hits[:, : EARLIER.stop].max(axis=1), hits[:, END_TYPE].max(axis=1)
        return np.stack(parts, axis=1)


def _size(count: float) -> float:
    return math.log1p(count) / 5


class MenuMaker:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._matches, self._facts = evidence, evidence.matches, evidence.facts
        self._of_mentions = {own: list(self._of_mention(own)) for own in self._matches.mentions}

    def step(self, draft: GraphDraft, options: Sequence[Option]) -> GraphStep:
        evidence, spots = self._evidence, draft.pattern.spots
        hits = np.zeros((len(options), len(evidence.weights), CHANNELS), np.float32)
        features, rows = np.zeros((len(options), len(FEATURES)), np.float32), np.full((len(options), 3), -1)
        bases = [self._base_hits(draft, at) for at in range(len(spots))]
        for row, (move, route) in enumerate(options):
            end, own = self._end(draft, move, route), hits[row]
            links = move.links or ([spots[move.base].link] if spots and move.kind not in ("stop", "type") else [])
            rows[row, 3 - len(links) :] = [link // 2 for link in links]
            if move.kind in ("class", "type"):
                rows[row, -1] = evidence.relations + move.value
            elif end:
                own[:, END_TYPE] = evidence.type_hits(end)
            if spots and move.kind != "stop":
                own[:, BASE], own[:, BASE_SPAN] = bases[move.base]
            found = [*self._of_route(draft, move, route, end, rows[row, -1]), *self._of_base(draft, move)]
            if route and route.onward is not None and len(route.onward) and move.kind in ("entity", "walk"):
                own[:, ONWARD] = evidence.strengths[route.onward].max(axis=0)
                found.append(("onward", 2 * evidence.similarity[route.onward].max()))
            if move.positions:
                own[:, SPAN] = evidence.span(move.positions)
            if move.mention:
                own[list(move.mention.qualifiers), SPAN.start] = 0.7
                found += self._of_mentions[move.mention]
            if move.kind == "entity" and move.mention:
                own[:, BASE] = evidence.type_hits(evidence.reach(move.mention).profile)
                for other, direct in evidence.meetings(move.mention).get(move.links[0], ()) if move.links else ():
                    own[list(other.positions), MET] = 1 if direct else 0.6
                    found.append(
                        (
                            "reaches" if direct else "meets",
                            max(other.score / 3, dict(found).get("reaches" if direct else "meets", 0)),
                        )
                    )
            if move.kind in ("compare", "limit", "nth", *OPERATORS):
                found += self._of_given(draft, move, end)
            features[row, [_COLUMNS[name] for name, _ in found]] = [value for _, value in found]
        # Where one label names two relations, as dbo: and dbp: do, the better filled one tends to be meant.
        twins: dict[object, list[int]] = {}
        for row, (move, _) in enumerate(options):
            if move.links and not self._facts.regular:
                label = self._facts.schema.labels[move.links[-1] // 2][0].removesuffix("s")
                twins.setdefault((move._replace(links=()), label, move.links[-1] % 2), []).append(row)
        for own in (own for own in twins.values() if own[1:]):
            sizes = features[own, _COLUMNS["size"]]
            features[own, _COLUMNS["twins"]] = 1 + 3 * (sizes - sizes.mean())
        hits[..., LINK] = evidence.hits[rows[:, -1]]
        hits[..., EARLIER] = evidence.hits[rows[:, :-1], :, :2].max(axis=1)
        return GraphStep(draft, [option.move for option in options], hits, features, rows[:, -1])

    def _end(self, draft: GraphDraft, move: Move, route: Route | None) -> Profile | None:
        if move.mention and move.kind in ("is", "is not", "or"):
            return self._evidence.reach(move.mention).profile
        if route:
            return route.end
        if not draft.pattern.spots or move.kind in ("stop", "type", "one", "limit", "nth"):
            return None
        spot = draft.pattern.spots[move.base]
        return (spot.reach if len(spot.reach) else spot.wide).profile

    def _base_hits(self, draft: GraphDraft, at: int) -> tuple[Floats, Floats]:
        spot, spots = draft.pattern.spots[at], draft.pattern.spots
        owner = spots[spot.parent] if spot.kind != NODE and at else spot
        called = self._evidence.type_hits((owner.reach if len(owner.reach) else owner.wide).profile)
        anchors = spot.anchors or spots[0].anchors
        near = self._evidence.span(anchors[0].positions if anchors else ())[:, 1:]
        return np.maximum(called, self._evidence.hits[owner.link // 2, :, :2]), near

    def _of_mention(self, mention: Mention) -> _Features:
        mentions, own = self._matches.mentions, mention.evidence
        rivals = [other for other in mentions if other is not mention and other.overlaps(mention)]
        yield from own._replace(rarity=min(own.rarity, 4) / 2, degree=own.degree / 5)._asdict().items()
        yield from (("activation", min(mention.activation, 6) / 3), ("score", mention.score / 3))
        yield "behind", (mentions[0].score - mention.score) / 2
        yield "behind_rival", max((other.score for other in rivals), default=mention.score - 1) - mention.score
        yield (
            "shorter",
            any(len(other.positions) > len(mention.positions) and other.evidence.recall > 0.9 for other in rivals),
        )
        alike = [other.evidence for other in rivals if other.positions == mention.positions]
        yield "namesakes", math.log1p(sum(abs(other.recall - own.recall) < 0.15 for other in alike))
        yield "exact_rival", any(other.evidence.recall > 0.99 and other.evidence.spelling == 1 for other in rivals)
        yield "is_value", self._facts.kinds[mention.node] != NODE
        yield "first_name", not self._evidence.names[: mention.positions[0]].any()
        yield "words", min(len(mention.positions), 5) / 3

    def _of_route(
        self, draft: GraphDraft, move: Move, route: Route | None, end: Profile | None, label: int
    ) -> _Features:
        facts, evidence, links = self._facts, self._evidence, move.links
        yield from zip(("link_spelling", "link_meaning"), evidence.precision[label].tolist(), strict=True)
        yield "similarity", 2 * evidence.similarity[label]
        if end:
            yield from ((NODE_KINDS[end.kind], 1), ("typed", len(end.types) > 0))
            yield "years", end.kind == NUMBER and 3.2 < end.magnitude < 3.33
        if move.kind in ("class", "type"):
            yield "size", _size(len(facts.instances.row(move.value)))
        if move.kind == "type":
            profile = draft.pattern.spots[move.base].reach.profile
            share = float(profile.shares[profile.types == move.value].sum())
            yield from (("share", share), ("empty", not share))
        if 0 <= label < evidence.relations:
            words = facts.schema.labels[label][0].split()
            yield from (
                ("naming", label in facts.schema.naming or words[-1:] in (["name"], ["title"])),
                ("identifier", words[-1:] == ["id"]),
            )
            yield "via", label in draft.pattern.reaches.via
            yield "plain_namespace", self._matches.graph.namespace_shares[label]
        if not links:
            return
        earlier = [spot.link for spot in draft.pattern.spots[1:]]
        yield from (
            ("hops", len(links) / 2),
            ("two_hops", len(links) > 1),
            ("inverse", links[-1] % 2),
            ("first_inverse", links[0] % 2),
        )
        yield "uses", math.log1p(facts.link_uses[links[-1]]) / math.log1p(len(facts.keys))
        before = [draft.pattern.spots[move.base].link] if draft.pattern.spots else []
        yield "turns", any(link == last ^ 1 for last, link in zip([*before, *links], links[not before :], strict=False))
        yield "earlier_similarity", max((2 * evidence.similarity[link // 2] for link in links[:-1]), default=0)
        yield "same_link", links[-1] in earlier or links[-1] ^ 1 in earlier
        yield "same_label", any(facts.schema.labels[own // 2][0] == facts.schema.labels[label][0] for own in earlier)
        yield from self._of_result(draft, move, route)

    def _of_result(self, draft: GraphDraft, move: Move, route: Route | None) -> _Features:
        """How much the route finds from the nodes that really stand at its base."""
        spots, size, share = draft.pattern.spots, route.size, route.share  # type: ignore[attr-defined]
        start = spots[move.base].reach if spots else self._evidence.reach(move.mention)  # type: ignore[arg-type]
        if spots:
            yield "repeats", any(link == move.links[0] for _, link in draft.pattern.neighbours(move.base))
        if move.mention and move.kind in ("is", "is not"):
            back = self._evidence.reach(move.mention).follow(*(link ^ 1 for link in reversed(move.links)))
            size = len(start.within(back.nodes))
            yield "kept", size / max(len(start), 1)
        elif self._facts.regular and start is not (spots[move.base].wide if spots else start.wide):
            size = len(start.follow(*move.links))
        yield from (("empty", not size), ("size", _size(size)), ("single", 0 < size < 1.5), ("share", share))

    def _of_base(self, draft: GraphDraft, move: Move) -> _Features:
        spots = draft.pattern.spots
        yield from (("flag", move.value is True), ("property_graph", self._facts.schema.property_graph))
        if not spots or move.kind in ("stop", "one", "limit", "nth"):
            return
        spot, at = spots[move.base], move.base
        yield from (("at_focus", at == draft.focus), ("at_root", at == 0), ("at_last", at == len(spots) - 1))
        yield from (("at_owner", at == spots[draft.focus].parent), ("at_anchor", bool(spot.anchors)))
        yield from (("base_size", _size(len(spot.reach))), ("base_single", len(spot.reach) == 1))
        if move.links:
            return
        function = None if move.kind == "plain" else move.kind
        functions = [own.function for own in spot.clauses if isinstance(own, Aggregate)]
        yield from (("present", 1), ("sorted_by", bool(draft.sort and draft.sort[0] == at)))
        yield "tested", any(isinstance(own, Compare | Is) for own in spot.clauses)
        yield from (
            ("shown", any(own == at for own, _ in draft.columns)),
            ("grouped", bool(functions or draft.function)),
        )
        yield "same_function", draft.sort == (at, function) or function in functions
        if move.mention and move.kind == "is":
            yield "empty", move.mention.node not in spot.reach
        elif move.kind in OPERATORS and not draft.function:
            yield "empty", not len(passing(self._facts, spot.reach, draft.test(move.kind)[0]))

    def _of_given(self, draft: GraphDraft, move: Move, end: Profile | None) -> _Features:
        if not (given := move.given):
            yield "no_given", not move.mention
            return
        yield from (("year", given.is_year or given.kind == "decade"), ("given_text", given.kind == "text"))
        yield from (("given_date", given.kind in ("date", "decade")), ("given_average", given.kind == "average"))
        yield from (("any_cue", bool(given.cue)), ("loose", not given.binding))
        if move.kind in OPERATORS and given.cue:
            yield ("cued" if given.cue == move.kind else "miscued"), 1
        if not isinstance(given.value, str):
            yield "small", given.value <= 10
            if end and end.kind == NUMBER:
                yield "distance", min(abs(math.log10(1 + abs(given.value)) - end.magnitude), 3) / 1.5
