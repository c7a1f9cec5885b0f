"""For each option of a step: the figures that describe it as a whole. Divisors bring each to about 1."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from cbsqa.kg_builder.graphs.facts import KINDS as NODE_KINDS
from cbsqa.kg_builder.graphs.facts import NODE, NUMBER
from cbsqa.models.graphs.comparisons import passing
from cbsqa.models.graphs.draft import GraphDraft
from cbsqa.models.graphs.evidence import Evidence
from cbsqa.models.graphs.moves import OPERATORS, UNPLACED, Move
from cbsqa.models.graphs.offers.candidates import Option
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.graphs.linking import WHOLE, Mention
from cbsqa.retrieval.graphs.reach import Profile, Route, backwards
from cbsqa.sexpr.graphs.tree import Aggregate, Compare, Is

FEATURES = (
    *("recall", "exact", "ending", "rarity", "spelling", "meaning", "qualified", "marked", "cut", "degree"),
    *("activation", "score", "behind", "behind_rival", "shorter", "is_value", "first_name", "words", "namesakes"),
    *("exact_rival", "onward", "property_graph", "twins", "earlier_similarity"),
    *("hops", "two_hops", "inverse", "first_inverse", "turns", "repeats", "via", "naming", "identifier"),
    *("uses", "plain_namespace", "link_spelling", "link_meaning", "similarity", "same_link", "same_label"),
    *("empty", "size", "single", "share", "kept", "meets", "reaches", "typed"),
    *("node", "text", "number", "date", "word_for_word"),
    *("at_focus", "at_owner", "at_root", "at_last", "at_anchor", "base_size", "base_single"),
    *("present", "sorted_by", "tested", "shown", "same_function", "grouped"),
    *("year", "small", "given_text", "given_date", "given_average", "no_given", "distance", "years"),
    *("cued", "miscued", "any_cue", "loose", "flag"),
)
"""Trained weights depend on this order."""
COLUMNS = {name: number for number, name in enumerate(FEATURES)}
_YEAR_MAGNITUDES = 3.2, 3.33
_Features = Iterator[tuple[str, float]]


def scaled_size(count: float) -> float:
    return math.log1p(count) / 5


class Features:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._matches, self._facts = evidence, evidence.matches, evidence.facts
        self._of_mentions = {own: list(self._of_mention(own)) for own in self._matches.mentions}

    def table(
        self, draft: GraphDraft, options: Sequence[Option], ends: Sequence[Profile | None], labels: Sequence[int]
    ) -> Floats:
        """[option, feature]"""
        table = np.zeros((len(options), len(FEATURES)), np.float32)
        for row, option, end, label in zip(table, options, ends, labels, strict=True):
            found = dict(self._of_option(draft, option, end, label))
            row[[COLUMNS[name] for name in found]] = list(found.values())
        for rows in () if self._facts.regular else self._twins(options):
            sizes = table[rows, COLUMNS["size"]]
            table[rows, COLUMNS["twins"]] = 1 + 3 * (sizes - sizes.mean())
        return table

    def _twins(self, options: Sequence[Option]) -> list[list[int]]:
        """Where one label names two relations, as dbo: and dbp: do, the better filled one tends to be meant."""
        groups: dict[Hashable, list[int]] = defaultdict(list)
        for row, (move, _) in enumerate(options):
            if move.links:
                label = self._label(move.links[-1] // 2).removesuffix("s")
                groups[move._replace(links=()), label, move.links[-1] % 2].append(row)
        return [rows for rows in groups.values() if len(rows) > 1]

    def _label(self, relation: int) -> str:
        return self._facts.schema.labels[relation][0]

    def _of_option(self, draft: GraphDraft, option: Option, end: Profile | None, label: int) -> _Features:
        move, route = option
        yield "flag", move.value is True
        yield "property_graph", self._facts.schema.property_graph
        yield from self._of_label(draft, move, label)
        if end:
            yield from ((kind, kind == NODE_KINDS[end.kind]) for kind in ("node", "text", "number", "date"))
            yield "typed", len(end.types) > 0
            yield "years", end.kind == NUMBER and _YEAR_MAGNITUDES[0] < end.magnitude < _YEAR_MAGNITUDES[1]
        if route:
            yield from self._of_links(draft, move)
            yield from self._of_result(draft, move, route)
        if draft.pattern.spots and move.kind not in UNPLACED:
            yield from self._of_base(draft, move)
            yield from () if move.links else self._of_present(draft, move)
        if (onward := option.onward) is not None:
            yield "onward", 2 * self._evidence.similarity[onward].max()
        if move.mention:
            yield from self._of_mentions[move.mention]
        if move.kind == "entity" and (met := self._evidence.met_by(move)):
            yield "reaches", max([0, *(other.score / 3 for other, direct in met if direct)])
            yield "meets", max([0, *(other.score / 3 for other, direct in met if not direct)])
        if move.kind in ("compare", "limit", "nth", *OPERATORS):
            yield from self._of_given(move, end)

    def _of_mention(self, mention: Mention) -> _Features:
        mentions, own = self._matches.mentions, mention.evidence
        rivals = [other for other in mentions if other is not mention and other.overlaps(mention)]
        longer = [other.evidence for other in rivals if len(other.positions) > len(mention.positions)]
        alike = [other.evidence for other in rivals if other.positions == mention.positions]
        yield from own._replace(rarity=min(own.rarity, 4) / 2, degree=own.degree / 5)._asdict().items()
        yield "activation", min(mention.activation, 6) / 3
        yield "score", mention.score / 3
        yield "behind", (mentions[0].score - mention.score) / 2
        yield "behind_rival", max((other.score for other in rivals), default=mention.score - 1) - mention.score
        yield "shorter", any(other.recall > 0.9 for other in longer)
        yield "namesakes", math.log1p(sum(abs(other.recall - own.recall) < 0.15 for other in alike))
        yield "exact_rival", any(other.evidence.recall > WHOLE and other.evidence.spelling == 1 for other in rivals)
        yield "is_value", self._facts.kinds[mention.node] != NODE
        yield "first_name", not self._evidence.names[: mention.positions[0]].any()
        yield "words", min(len(mention.positions), 5) / 3

    def _of_label(self, draft: GraphDraft, move: Move, label: int) -> _Features:
        """Of the relation or type that the move is about."""
        facts, evidence = self._facts, self._evidence
        yield from zip(("link_spelling", "link_meaning"), evidence.precision[label].tolist(), strict=True)
        yield "similarity", 2 * evidence.similarity[label]
        yield "word_for_word", label >= 0 and f" {facts.schema.labels[label][0]} " in evidence.plain_text
        if move.kind in ("class", "type"):
            yield "size", scaled_size(len(facts.instances.row(move.value)))
        if move.kind == "type":
            share = draft.pattern.spots[move.base].reach.profile.share_of(move.value)
            yield "share", share
            yield "empty", not share
        if 0 <= label < evidence.relations:
            last_word = self._label(label).rpartition(" ")[2]
            yield "naming", label in facts.schema.naming or last_word in ("name", "title")
            yield "identifier", last_word == "id"
            yield "via", label in draft.pattern.reaches.via
            yield "plain_namespace", self._matches.graph.namespace_shares[label]

    def _of_links(self, draft: GraphDraft, move: Move) -> _Features:
        links, last, spots = move.links, move.links[-1], draft.pattern.spots
        written = [spot.link for spot in spots[1:]]
        from_arrival = (spots[move.base].link, *links) if spots else links
        yield "hops", len(links) / 2
        yield "two_hops", len(links) > 1
        yield "inverse", last % 2
        yield "first_inverse", links[0] % 2
        yield "uses", math.log1p(self._facts.link_uses[last]) / math.log1p(len(self._facts.keys))
        yield "turns", any(link == before ^ 1 for before, link in pairwise(from_arrival))
        yield "earlier_similarity", max((2 * self._evidence.similarity[link // 2] for link in links[:-1]), default=0)
        yield "same_link", last in written or last ^ 1 in written
        yield "same_label", any(self._label(link // 2) == self._label(last // 2) for link in written)

    def _of_result(self, draft: GraphDraft, move: Move, route: Route) -> _Features:
        """How much the route finds from the nodes that really stand at its base."""
        if draft.pattern.spots:
            start, wide = draft.pattern.spots[move.base].reach, draft.pattern.spots[move.base].wide
            yield "repeats", any(link == move.links[0] for _, link in draft.pattern.neighbours(move.base))
        else:
            assert move.mention
            start = self._evidence.reach(move.mention)
            wide = start.wide
        size = route.size
        if move.mention and move.kind in ("is", "is not"):
            size = len(start.within(self._evidence.reach(move.mention).follow(*backwards(move.links)).nodes))
            yield "kept", size / max(len(start), 1)
        elif self._facts.regular and start is not wide:
            size = len(start.follow(*move.links))
        yield "empty", not size
        yield "size", scaled_size(size)
        yield "single", 0 < size < 1.5
        yield "share", route.share

    def _of_base(self, draft: GraphDraft, move: Move) -> _Features:
        spots, at = draft.pattern.spots, move.base
        yield "at_focus", at == draft.focus
        yield "at_root", at == 0
        yield "at_last", at == draft.pattern.last
        yield "at_owner", at == spots[draft.focus].parent
        yield "at_anchor", bool(spots[at].anchors)
        yield "base_size", scaled_size(len(spots[at].reach))
        yield "base_single", len(spots[at].reach) == 1

    def _of_present(self, draft: GraphDraft, move: Move) -> _Features:
        """Of a move that is about a spot that the pattern already has."""
        spot, at = draft.pattern.spots[move.base], move.base
        calculations = [own.function for own in spot.clauses if isinstance(own, Aggregate)]
        yield "present", 1
        yield "sorted_by", bool(draft.sort and draft.sort[0] == at)
        yield "tested", any(isinstance(own, Compare | Is) for own in spot.clauses)
        yield "shown", any(own == at for own, _ in draft.columns)
        yield "grouped", bool(calculations or draft.function)
        if move.function or move.kind == "plain":
            yield "same_function", draft.sort == (at, move.function) or move.function in calculations
        if move.mention and move.kind == "is":
            yield "empty", move.mention.node not in spot.reach
        elif move.kind in OPERATORS and not draft.function:
            yield "empty", not len(passing(self._facts, spot.reach, draft.test(move.kind)[0]))

    def _of_given(self, move: Move, end: Profile | None) -> _Features:
        if not (given := move.given):
            yield "no_given", not move.mention
            return
        yield "year", given.is_year or given.kind == "decade"
        yield "given_text", given.kind == "text"
        yield "given_date", given.kind in ("date", "decade")
        yield "given_average", given.kind == "average"
        yield "any_cue", bool(given.cue)
        yield "loose", not given.binding
        if move.kind in OPERATORS and given.cue:
            yield ("cued" if given.cue == move.kind else "miscued"), 1
        if not isinstance(given.value, str):
            yield "small", given.value <= 10
            if end and end.kind == NUMBER:
                yield "distance", min(abs(math.log10(1 + abs(given.value)) - end.magnitude), 3) / 1.5
