"""The grammar of graph expressions for one question."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from cbsqa.models.graphs.draft import GraphDraft
from cbsqa.models.graphs.evidence import Evidence
from cbsqa.models.graphs.menus import GraphStep, MenuMaker
from cbsqa.models.graphs.moves import Move
from cbsqa.models.graphs.offers import Offers
from cbsqa.models.graphs.pattern import Pattern
from cbsqa.retrieval.graphs.matching import GraphMatches


class GraphGrammar:
    def __init__(self, matches: GraphMatches) -> None:
        self.matches, self.text, self.evidence = matches, matches.text, Evidence(matches)
        self._menus = MenuMaker(self.evidence)

    def start(self) -> GraphDraft:
        return GraphDraft(Pattern(self.matches.graph.reaches), np.zeros((len(self.matches.words), 3), np.float32))

    def step(self, draft: GraphDraft, required: Collection[Move] = ()) -> GraphStep:
        """The legal next moves. Those in `required` are not cut from a long menu."""
        return self._menus.step(draft, Offers(self.evidence, draft, required).options())

    def advance(self, step: GraphStep, row: int, log_probability: float = 0) -> GraphDraft:
        draft, move = step.draft, step.moves[row]
        says_more = move.links or move.positions or move.kind in ("class", "type")
        return replace(
            draft.after(move),
            coverage=np.maximum(draft.coverage, step.explained(row)) if says_more else draft.coverage,
            scores=(*draft.scores, log_probability),
            log_probability=draft.log_probability + log_probability,
        )
