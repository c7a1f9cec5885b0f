"""The decoders by name."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from cbsqa.models.causal.names import open_language_model
from cbsqa.models.causal.table_lines import table_line
from cbsqa.models.causal.transcripts import Transcribing, write_drafts
from cbsqa.models.gaps import unexplained_weights
from cbsqa.models.grammar import Grammar
from cbsqa.models.greedy import GreedyPolicy
from cbsqa.models.neural import NeuralDecoder
from cbsqa.models.reading import Reading, distinct
from cbsqa.models.search import beam_search
from cbsqa.settings import Settings
from cbsqa.sources.tables import TableInfo

if TYPE_CHECKING:
    from cbsqa.models.causal.language_model import LanguageModel

SHIPPED_CHECKPOINT = Path(__file__).parents[1] / "data" / "decoder.safetensors"


class Decoder(Protocol):
    def read(self, grammar: Grammar) -> list[Reading]:
        """Readings of the question, most confident first."""

    def rank_tables(self, grammar: Grammar) -> list[TableInfo]: ...


def _word_fit(reading: Reading) -> float:
    """How well a reading covers the question, going by the words that it leaves unexplained."""
    total = max(float(reading.grammar.matches.weights.sum()), 1e-6)
    left = unexplained_weights(reading.grammar, reading.draft)
    return float((1 - left.sum() / total) * (1 - 0.7 * min(1, left.max())) * min(1, reading.topical / 0.8))


class GreedyDecoder:
    def read(self, grammar: Grammar) -> list[Reading]:
        readings = [Reading(grammar, draft) for draft in beam_search(grammar, GreedyPolicy(grammar), width=3)]
        for reading in readings:
            reading.fit = _word_fit(reading)
            lead = np.exp(reading.draft.log_probability - readings[0].draft.log_probability)
            reading.confidence = float(
                lead * reading.fit * 0.8 * 0.5 ** len(reading.guesses) * 0.5 ** len(reading.gaps)
            )
        return distinct(readings)

    def rank_tables(self, grammar: Grammar) -> list[TableInfo]:
        return grammar.candidates.tables


class CausalDecoder:
    def __init__(self, model: "LanguageModel", settings: Settings) -> None:
        self._model, self._settings = model, settings

    def read(self, grammar: Grammar) -> list[Reading]:
        drafts = write_drafts(self._model, grammar, partial(table_line, grammar), self._settings)
        readings = [Reading(grammar, draft) for draft in drafts]
        for reading in readings:
            # The model only ranks what the menus offer, so the words must say whether the best of that will do.
            reading.fit = _word_fit(reading)
            reading.confidence = float(np.exp(reading.draft.log_probability)) * reading.fit
        return distinct(readings)

    def rank_tables(self, grammar: Grammar) -> list[TableInfo]:
        lines = Transcribing(grammar, partial(table_line, grammar))
        scores = self._model.policy(grammar.text)([lines.step(lines.start())])[0][:-1]
        return [grammar.candidates.tables[row] for row in np.argsort(-scores, kind="stable")]


def load_decoder(settings: Settings, encoder: str) -> Decoder:
    if settings.model == "greedy":
        return GreedyDecoder()
    path = SHIPPED_CHECKPOINT if settings.model == "neural" else Path(settings.model)
    if not path.is_file():
        return CausalDecoder(open_language_model(settings.model), settings)
    return NeuralDecoder.load(path, encoder, settings)
