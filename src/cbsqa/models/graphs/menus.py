"""The options of a step with their evidence, as the arrays that a policy reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cbsqa.kg_builder.graphs.columns import Array
from cbsqa.models.graphs.draft import GraphDraft
from cbsqa.models.graphs.evidence import Evidence
from cbsqa.models.graphs.features import COLUMNS, Features
from cbsqa.models.graphs.moves import UNPLACED, Move
from cbsqa.models.graphs.offers.candidates import Option
from cbsqa.models.graphs.word_hits import explained, word_hits
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.graphs.reach import MAX_HOPS, Profile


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
        return self.features[:, COLUMNS[name]]

    def explained(self, row: int) -> Floats:
        return explained(self.hits[row])


class MenuMaker:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._features = evidence, Features(evidence)

    def step(self, draft: GraphDraft, options: Sequence[Option]) -> GraphStep:
        moves = [option.move for option in options]
        ends = [self._end(draft, option) for option in options]
        labels = np.array([self._labels(draft, move) for move in moves], np.int64).reshape(-1, MAX_HOPS)
        hits = word_hits(self._evidence, draft, options, ends, labels)
        features = self._features.table(draft, options, ends, labels[:, -1].tolist())
        return GraphStep(draft, moves, hits, features, labels[:, -1])

    def _labels(self, draft: GraphDraft, move: Move) -> list[int]:
        """The move's type, or the relations along its route or to its spot, with -1 before them."""
        if move.kind in ("class", "type"):
            labels = [self._evidence.relations + move.value]
        elif move.links or not draft.pattern.spots or move.kind == "stop":
            labels = [link // 2 for link in move.links]
        else:
            labels = [draft.pattern.spots[move.base].link // 2]
        return [-1] * (MAX_HOPS - len(labels)) + labels

    def _end(self, draft: GraphDraft, option: Option) -> Profile | None:
        """What the move leads to."""
        move, route = option
        if move.mention and move.kind in ("is", "is not", "or"):
            return self._evidence.reach(move.mention).profile
        if route:
            return route.end
        if not draft.pattern.spots or move.kind in ("type", *UNPLACED):
            return None
        return draft.pattern.spots[move.base].profile
