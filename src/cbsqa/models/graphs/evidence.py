"""What a question's words say about a graph's names, links and types. It is worked out once per question."""

import re
from functools import reduce
from typing import NamedTuple

import numpy as np

from cbsqa.kg_builder.graphs.columns import Array
from cbsqa.kg_builder.graphs.facts import NODE
from cbsqa.models.graphs.moves import Move
from cbsqa.models.graphs.pattern import Pattern
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.graphs.linking import Mention
from cbsqa.retrieval.graphs.matching import BY_WORD, WORD_MEANING, GraphMatches
from cbsqa.retrieval.graphs.reach import Profile, Reach, common

_THAN = re.compile(r"than|before|after|dan|voor|na|que|antes|despues|daha|once|sonra")
_OR = frozenset("or and of en o u y veya ya ve".split())
_MEETING_NAMES = 6
_WORDS_BETWEEN_PEERS = 4
_STOP_WEIGHT = 0.15
_NEARNESS = 0.7
"""What is left of a word's nearness to a span after each further word."""


class Meeting(NamedTuple):
    other: Mention
    direct: bool
    """Whether the link leads to the other name itself, rather than next to it."""


class Evidence:
    def __init__(self, matches: GraphMatches) -> None:
        self.matches, self.facts = matches, matches.graph.facts
        self.relations = len(self.facts.schema.relations)
        # One more row, of zeros, answers for the -1 that stands for no link or type.
        self.hits = np.concatenate([matches.hits, np.zeros_like(matches.hits[:1])])
        self.strengths = reduce(np.maximum, np.moveaxis(self.hits, 2, 0))
        self.precision = np.concatenate([matches.precision, np.zeros((1, 2), np.float32)])
        self.similarity = np.append(matches.similarity, 0)
        self.weights = np.array([_STOP_WEIGHT if word.stop else 1 for word in matches.words], np.float32)
        self.names, self.plain_text = matches.names, " ".join(["", *(word.text for word in matches.words), ""])
        self.compares = any(_THAN.fullmatch(word.text) for word in matches.words)
        self._reaches: dict[int, Reach] = {}
        self._meetings: dict[Mention, dict[int, list[Meeting]]] = {}
        self._type_hits: dict[int, tuple[Profile, Floats]] = {}
        self._spans: dict[tuple[int, ...], Floats] = {}

    def reach(self, mention: Mention) -> Reach:
        if mention.node not in self._reaches:
            self._reaches[mention.node] = self.matches.graph.reaches.of_nodes(mention.node)
        return self._reaches[mention.node]

    def route_scores(self, reach: Reach, weights: Floats, first_hops: bool = False) -> tuple[Array, Array]:
        """A rough score for each route, to cut long menus, and how well a word names it."""
        links = np.array(list(reach.hops), np.int64)[:, None] if first_hops else reach.route_links
        rows, types = links // 2, np.full(len(links), -1) if first_hops else reach.route_types
        by_link = self.strengths[rows] * weights
        by_end_type = 0.8 * weights * self.strengths[np.where(types < 0, -1, types + self.relations)]
        named = np.maximum(by_link.max(axis=1), by_end_type)
        last, hops = rows[:, -1], (links >= 0).sum(axis=1)
        scores = (named**2).sum(axis=1) * 0.5 + by_link[:, -1].max(axis=1) + 0.4 * self.precision[last, WORD_MEANING]
        common_use = 0.04 * np.log1p(self.facts.link_uses[links[:, -1]])
        scores += self.similarity[last] + common_use - 0.45 * hops + 0.4 * (hops == 1)
        if self.facts.schema.property_graph:  # Its nodes are mostly shown by their names.
            scores += np.isin(last, self.facts.schema.naming) * (2.5 / hops**2)
        return scores, named.max(axis=1)

    def type_scores(self, weights: Floats) -> Array:
        rows = slice(self.relations, -1)
        sizes = 0.03 * np.log1p(np.diff(self.facts.instances.starts))
        named = reduce(np.maximum, self.strengths[rows].T * weights[:, None])
        return named + 0.5 * self.precision[rows, WORD_MEANING] + self.similarity[rows] + sizes

    def type_hits(self, profile: Profile) -> Floats:
        """[word] -> how its spelling and its meaning match the types of a set of nodes."""
        if id(profile) not in self._type_hits:
            hits = self.hits[profile.types + self.relations, :, BY_WORD] * np.sqrt(profile.shares)[:, None, None]
            # Keeping the profile keeps its id from being used again.
            self._type_hits[id(profile)] = profile, hits.max(axis=0, initial=0)
        return self._type_hits[id(profile)][1]

    def span(self, positions: tuple[int, ...]) -> Floats:
        """[word] -> whether it is in the span, how near before it, and how near after it."""
        if positions not in self._spans:
            places, found = np.arange(len(self.weights)), np.zeros((len(self.weights), 3), np.float32)
            if positions:
                found[positions[0] : positions[-1] + 1, 0] = 1
                found[:, 1] = (places < positions[0]) * _NEARNESS ** np.abs(positions[0] - places - 1.0)
                found[:, 2] = (places > positions[-1]) * _NEARNESS ** np.abs(places - positions[-1] - 1.0)
            self._spans[positions] = found
        return self._spans[positions]

    def meetings(self, mention: Mention) -> dict[int, list[Meeting]]:
        """Per link of a name: the other names that it leads to, or that are next to where it leads."""
        if mention not in self._meetings:
            found: dict[int, list[Meeting]] = {}
            own = self.reach(mention)
            for other in [other for other in self.matches.mentions if not other.overlaps(mention)][:_MEETING_NAMES]:
                theirs = self.reach(other)
                shared = common(own.edges[0], theirs.edges[0])
                for nodes, direct in ((theirs.nodes, True), (shared[self.facts.kinds[shared] == NODE], False)):
                    for link in own.links_to(nodes) if len(nodes) else ():
                        found.setdefault(link, []).append(Meeting(other, direct))
            self._meetings[mention] = found
        return self._meetings[mention]

    def met_by(self, start: Move) -> list[Meeting]:
        return self.meetings(start.mention).get(start.links[0], []) if start.mention and start.links else []

    def are_peers(self, first: Mention, other: Mention, pattern: Pattern, at: int) -> bool:
        """Whether the question lists two names together, and both fit the spot."""
        before, after = sorted((first.positions, other.positions))
        between = [word.text for word in self.matches.words[before[-1] + 1 : after[0]]]
        listed = len(between) <= _WORDS_BETWEEN_PEERS and not _OR.isdisjoint(between)
        links = {link for _, link in pattern.neighbours(at)}
        alike = len({(self.facts.kinds[own.node], self.facts.has_iri(own.node)) for own in (first, other)}) == 1
        return listed and alike and links <= self.reach(other).wide.hops.keys()
