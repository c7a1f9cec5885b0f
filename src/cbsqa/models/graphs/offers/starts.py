"""Where an expression starts, and how it walks to its first column."""

import math
from collections.abc import Iterator

import numpy as np

from cbsqa.kg_builder.graphs.facts import NODE, NUMBER
from cbsqa.models.graphs.moves import ARITHMETIC, Move
from cbsqa.models.graphs.offers.candidates import Candidates, Option
from cbsqa.retrieval.graphs.linking import Mention
from cbsqa.retrieval.graphs.reach import MAX_HOPS

_STARTS, _WALKS = 70, 40
_BARE_NAMES = 6
"""This many of the best names may also start without a link."""
_BARE_SCORE, _REQUIRED_BONUS = 9, 99
"""Both outweigh any evidence, so such starts are never cut."""


def starts(candidates: Candidates) -> Iterator[Option]:
    yield Option(Move("nothing"))
    yield from (Option(Move("class", value=own)) for own in candidates.types(12 if candidates.facts.regular else 6))
    scored: list[tuple[float, Option]] = []
    for rank, mention in enumerate(candidates.mentions):
        if candidates.facts.kinds[mention.node] == NODE and rank < _BARE_NAMES:
            scored.append((_BARE_SCORE, Option(Move("entity", mention=mention))))
        scored += _first_hops(candidates, mention)
    yield from (option for _, option in sorted(scored, key=lambda own: -own[0])[:_STARTS])


def _first_hops(candidates: Candidates, mention: Mention) -> Iterator[tuple[float, Option]]:
    """A link ranks higher for a better name, for its place among that name's links, and for meeting another name."""
    evidence, weights = candidates.evidence, candidates.open_words.copy()
    weights[list(mention.positions)] = 0
    wide, meetings = evidence.reach(mention).wide, evidence.meetings(mention)
    scores, _ = evidence.route_scores(wide, weights, first_hops=True)
    places = np.argsort(np.argsort(-scores)).tolist()
    for (link, route), score, place in zip(wide.hops.items(), scores.tolist(), places, strict=True):
        if link // 2 not in candidates.via:
            move = Move("entity", 0, route.links, mention)
            score += 0.6 * mention.score - 0.2 * math.log1p(place) + 0.5 * (link in meetings)
            yield score + _REQUIRED_BONUS * (move in candidates.required), Option(move, route)


def walks(candidates: Candidates) -> Iterator[Option]:
    """Says what to do with the spot in focus, or goes further."""
    draft, spots, regular = candidates.draft, candidates.spots, candidates.facts.regular
    # Two populations of one town are rival figures, not parts of a sum.
    focus = spots[draft.focus]
    calculable = focus.kind == NUMBER and len(spots[focus.parent].anchors) != 1
    forms = ("SHOW", "COUNT", "ASK", *(ARITHMETIC if calculable else ()))
    yield from (Option(Move(form, draft.focus)) for form in forms)
    # A regular graph offers whole routes, so only one of full length can be the first part of a longer one.
    last = draft.moves[-1]
    full_length = MAX_HOPS if last.kind == "walk" and regular else 1
    has_room = len(spots) < (6 if regular else 4)
    if has_room and (last.kind == "class" or len(last.links) == full_length):
        yield from candidates.routes(Move("walk"), _WALKS)
