"""The decoders for graphs, by name."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from cbsqa.models.causal.graph_lines import graph_line
from cbsqa.models.causal.names import open_language_model
from cbsqa.models.causal.transcripts import write_drafts
from cbsqa.models.graphs.draft import IN_SPANS
from cbsqa.models.graphs.grammar import GraphGrammar
from cbsqa.models.graphs.inputs import GRAPHS
from cbsqa.models.graphs.menus import GraphStep
from cbsqa.models.graphs.neural import NeuralGraphDecoder
from cbsqa.models.graphs.reading import GraphReading, readings_of
from cbsqa.models.policy import load_for_asking
from cbsqa.models.search import beam_search, log_softmax
from cbsqa.retrieval.encoder import Floats
from cbsqa.settings import Settings

if TYPE_CHECKING:
    from cbsqa.models.causal.language_model import LanguageModel

SHIPPED_CHECKPOINT = Path(__file__).parents[2] / "data" / "graph-decoder.safetensors"
_DEFAULTS = ("stop", "SHOW", "plain", "one", "DESC")


class GraphDecoder(Protocol):
    def read(self, grammar: GraphGrammar) -> list[GraphReading]:
        """Readings of the question, most confident first."""


class GreedyGraphDecoder:
    """The baseline: each move explains as many open words as it can, and must pay for itself."""

    def read(self, grammar: GraphGrammar) -> list[GraphReading]:
        weights = grammar.evidence.weights

        def scores(step: GraphStep) -> Floats:
            open_words = weights * (1 - step.draft.coverage.max(axis=1))
            explained = np.stack([step.explained(row) for row in step.rows])
            explained[..., IN_SPANS] *= step.feature("recall")[:, None] + step.feature("any_cue")[:, None]
            gains = explained.max(axis=2) ** 2 @ open_words + 0.3 * step.feature("score") + step.feature("cued")
            costs = 0.7 + 0.6 * step.feature("hops") + step.feature("empty") + 0.2 * step.feature("inverse")
            return log_softmax(4 * np.where([move.kind in _DEFAULTS for move in step.moves], 0, gains - costs))

        def policy(steps: Sequence[GraphStep]) -> list[Floats]:
            return list(map(scores, steps))

        readings = readings_of(grammar, beam_search(grammar, policy, width=1))
        for reading in readings:
            reading.confidence = float(1 - reading.omissions.unexplained.sum() / weights.sum()) ** 2 * (
                1 - float(reading.omissions.names.max())
            )
        return readings


class CausalGraphDecoder:
    def __init__(self, model: "LanguageModel", settings: Settings) -> None:
        self._model, self._settings = model, settings

    def read(self, grammar: GraphGrammar) -> list[GraphReading]:
        readings = readings_of(grammar, write_drafts(self._model, grammar, graph_line, self._settings))
        for reading in readings:
            reading.confidence = min(1, float(np.exp(reading.log_probability)))
        return readings


def load_graph_decoder(settings: Settings, encoder: str) -> GraphDecoder:
    if settings.model == "greedy":
        return GreedyGraphDecoder()
    path = SHIPPED_CHECKPOINT if settings.model == "neural" else Path(settings.model)
    if not path.is_file():
        return CausalGraphDecoder(open_language_model(settings.model), settings)
    return NeuralGraphDecoder(load_for_asking(path, encoder, GRAPHS), settings)
