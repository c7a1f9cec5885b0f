"""The grammar of graph expressions for one question."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

import numpy as np

from cbsqa.models.graphs.draft import GraphDraft
from cbsqa.models.graphs.evidence import Evidence
from cbsqa.models.graphs.menus import GraphStep, MenuMaker
from cbsqa.models.graphs.moves import Move, Slot
from cbsqa.models.graphs.offers import conditions, outputs, starts
from cbsqa.models.graphs.offers.candidates import Candidates, Option
from cbsqa.models.graphs.pattern import Pattern
from cbsqa.retrieval.graphs.matching import GraphMatches

_OFFERS: dict[Slot, Callable[[Candidates], Iterable[Option]]] = {
    "start": starts.starts,
    "walk": starts.walks,
    "condition": conditions.conditions,
    "test": conditions.tests,
    "function": outputs.functions,
    "sort": outputs.sorts,
    "direction": outputs.directions,
    "limit": outputs.limits,
    "column": outputs.columns,
}


class GraphGrammar:
    def __init__(self, matches: GraphMatches) -> None:
        self.matches, self.text, self.evidence = matches, matches.text, Evidence(matches)
        self._menus = MenuMaker(self.evidence)

    def start(self) -> GraphDraft:
        return GraphDraft(Pattern(self.matches.graph.reaches), np.zeros((len(self.matches.words), 3), np.float32))

    def step(self, draft: GraphDraft, required: Collection[Move] = ()) -> GraphStep:
        """The legal next moves. Those in `required` are not cut from a long menu."""
        options = _OFFERS[draft.slot](Candidates(self.evidence, draft, required))
        return self._menus.step(draft, list(options))

    def advance(self, step: GraphStep, row: int, log_probability: float = 0) -> GraphDraft:
        draft, move = step.draft, step.moves[row]
        says_more = move.links or move.positions or move.kind in ("class", "type")
        return replace(
            draft.after(move),
            coverage=np.maximum(draft.coverage, step.explained(row)) if says_more else draft.coverage,
            scores=(*draft.scores, log_probability),
            log_probability=draft.log_probability + log_probability,
        )
