"""The decoders by name."""

from pathlib import Path
from typing import Protocol

import numpy as np

from cbsqa.errors import InputError
from cbsqa.models.gaps import unexplained_weights
from cbsqa.models.grammar import Grammar
from cbsqa.models.greedy import GreedyPolicy
from cbsqa.models.neural import NeuralDecoder
from cbsqa.models.reading import Reading, distinct
from cbsqa.models.search import beam_search
from cbsqa.settings import Settings
from cbsqa.sources.tables import TableInfo

SHIPPED_CHECKPOINT = Path(__file__).parents[1] / "data" / "decoder.safetensors"


class Decoder(Protocol):
    def read(self, grammar: Grammar) -> list[Reading]:
        """Readings of the question, most confident first."""

    def rank_tables(self, grammar: Grammar) -> list[TableInfo]: ...


class GreedyDecoder:
    def read(self, grammar: Grammar) -> list[Reading]:
        readings = [Reading(grammar, draft) for draft in beam_search(grammar, GreedyPolicy(grammar), width=3)]
        total = max(float(grammar.matches.weights.sum()), 1e-6)
        for reading in readings:
            left = unexplained_weights(grammar, reading.draft)
            reading.fit = float(
                (1 - left.sum() / total) * (1 - 0.7 * min(1, left.max())) * min(1, reading.topical / 0.8)
            )
            lead = np.exp(reading.draft.log_probability - readings[0].draft.log_probability)
            reading.confidence = float(
                lead * reading.fit * 0.8 * 0.5 ** len(reading.guesses) * 0.5 ** len(reading.gaps)
            )
        return distinct(readings)

    def rank_tables(self, grammar: Grammar) -> list[TableInfo]:
        return grammar.candidates.tables


def load_decoder(settings: Settings, encoder: str) -> Decoder:
    if settings.model == "greedy":
        return GreedyDecoder()
    path = SHIPPED_CHECKPOINT if settings.model == "neural" else Path(settings.model)
    if not path.is_file():
        raise InputError(f"Unknown model {settings.model!r}: give neural, greedy, or the path of a checkpoint")
    return NeuralDecoder.load(path, encoder, settings)
