"""The trained decoder on the grammar of graphs."""

from functools import partial

import numpy as np

from cbsqa.models.checkpoint import Checkpoint
from cbsqa.models.graphs.grammar import GraphGrammar
from cbsqa.models.graphs.inputs import question_input, schema_bank, step_input
from cbsqa.models.graphs.reading import GraphReading, readings_of, supported
from cbsqa.models.policy import NeuralPolicy
from cbsqa.models.voting import decode
from cbsqa.settings import Settings

BEAM_WIDTH = 10


class NeuralGraphDecoder:
    def __init__(self, checkpoint: Checkpoint, settings: Settings) -> None:
        self._checkpoint, self._settings = checkpoint, settings

    def read(self, grammar: GraphGrammar) -> list[GraphReading]:
        bank = schema_bank(grammar.matches.graph)
        policy = NeuralPolicy(self._checkpoint.network, question_input(grammar), partial(step_input, grammar), bank)
        if not (readings := readings_of(grammar, decode(grammar, policy, self._settings, BEAM_WIDTH))):
            return []
        chances = self._checkpoint.calibration.chances(np.stack([reading.features for reading in readings]))
        return supported(readings, chances.tolist())
