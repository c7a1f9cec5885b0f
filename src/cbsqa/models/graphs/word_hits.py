"""For each option of a step: how each word of the question bears on it."""

from collections.abc import Sequence

import numpy as np

from cbsqa.kg_builder.graphs.columns import Array
from cbsqa.models.graphs.draft import GraphDraft
from cbsqa.models.graphs.evidence import Evidence
from cbsqa.models.graphs.moves import Move
from cbsqa.models.graphs.offers.candidates import Option
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.graphs.matching import BY_WORD
from cbsqa.retrieval.graphs.reach import Profile

LINK = slice(0, 3)
EARLIER_LINKS = slice(3, 5)
END_TYPE = slice(5, 7)
BASE = slice(7, 9)
"""What the spot at which the move starts is called."""
SPAN = slice(9, 12)
"""In, before and after the move's name or value."""
MET = 12
"""Another name that the link leads to."""
BASE_SPAN = slice(13, 15)
"""Before and after the name that the base hangs on."""
ONWARD = 15
"""The links that could follow."""
CHANNELS = 16

_QUALIFIER, _MET_INDIRECTLY = 0.7, 0.6


def word_hits(
    evidence: Evidence, draft: GraphDraft, options: Sequence[Option], ends: Sequence[Profile | None], labels: Array
) -> Floats:
    """[option, word, channel]. `labels` has the relations along each option, and last what it is about."""
    hits = np.zeros((len(options), len(evidence.weights), CHANNELS), np.float32)
    hits[..., LINK] = evidence.hits[labels[:, -1]]
    hits[..., EARLIER_LINKS] = evidence.hits[labels[:, :-1], :, BY_WORD].max(axis=1)
    bases = [_base_hits(evidence, draft, at) for at in range(len(draft.pattern.spots))]
    for own, option, end in zip(hits, options, ends, strict=True):
        move = option.move
        if end and move.kind not in ("class", "type"):
            own[:, END_TYPE] = evidence.type_hits(end)
        if bases and move.kind != "stop":
            own[:, BASE], own[:, BASE_SPAN] = bases[move.base]
        if (onward := option.onward) is not None:
            own[:, ONWARD] = evidence.strengths[onward].max(axis=0)
        if move.positions:
            own[:, SPAN] = evidence.span(move.positions)
        if move.mention:
            own[list(move.mention.qualifiers), SPAN.start] = _QUALIFIER
        if move.kind == "entity":
            _add_start(evidence, move, own)
    return hits


def _add_start(evidence: Evidence, move: Move, hits: Floats) -> None:
    assert move.mention
    hits[:, BASE] = evidence.type_hits(evidence.reach(move.mention).profile)
    for other, direct in evidence.met_by(move):
        hits[list(other.positions), MET] = 1 if direct else _MET_INDIRECTLY


def _base_hits(evidence: Evidence, draft: GraphDraft, at: int) -> tuple[Floats, Floats]:
    spots, owner = draft.pattern.spots, draft.pattern.owner(at)
    called = np.maximum(evidence.type_hits(owner.profile), evidence.hits[owner.link // 2, :, BY_WORD])
    anchors = spots[at].anchors or spots[0].anchors
    return called, evidence.span(anchors[0].positions if anchors else ())[:, 1:]


def explained(hits: Floats) -> Floats:
    """[word] -> how far one option's span, its links and the types at its end have the word."""
    by_links = hits[:, LINK.start : EARLIER_LINKS.stop].max(axis=1)
    return np.stack([hits[:, SPAN.start], by_links, hits[:, END_TYPE].max(axis=1)], axis=1)
