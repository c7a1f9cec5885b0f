"""The trained decoder: it searches the grammar with the network as its policy, then weighs its readings."""

from pathlib import Path

import numpy as np

from cbsqa.models.calibration import reading_features
from cbsqa.models.checkpoint import Checkpoint
from cbsqa.models.draft import Step
from cbsqa.models.grammar import Grammar
from cbsqa.models.inputs import TABLES, label_bank, question_input, step_input, verdict_step
from cbsqa.models.policy import NeuralPolicy, load_for_asking
from cbsqa.models.reading import Reading, distinct
from cbsqa.models.search import beam_search
from cbsqa.models.voting import decode
from cbsqa.settings import Settings
from cbsqa.sources.tables import TableInfo


class NeuralDecoder:
    def __init__(self, checkpoint: Checkpoint, settings: Settings) -> None:
        self._checkpoint, self._settings = checkpoint, settings

    @classmethod
    def load(cls, path: Path, encoder: str, settings: Settings) -> "NeuralDecoder":
        return cls(load_for_asking(path, encoder, TABLES), settings)

    def policy(self, grammar: Grammar) -> NeuralPolicy[Step]:
        return NeuralPolicy(
            self._checkpoint.network, question_input(grammar), step_input, label_bank(grammar.matches.index)
        )

    def uncalibrated(self, grammar: Grammar) -> list[Reading]:
        policy = self.policy(grammar)
        drafts = decode(grammar, policy, self._settings)
        verdicts = policy([verdict_step(grammar, draft) for draft in drafts])
        return [Reading(grammar, draft, fit=float(np.exp(own[0]))) for draft, own in zip(drafts, verdicts, strict=True)]

    def read(self, grammar: Grammar) -> list[Reading]:
        readings = self.uncalibrated(grammar)
        chances = self._checkpoint.calibration.chances(np.stack(list(map(reading_features, readings))))
        for reading, chance in zip(readings, chances.tolist(), strict=True):
            # A year or a place alone asks for nothing.
            reading.confidence, reading.fit = (chance, reading.fit) if reading.topical else (0, 0)
        return distinct(readings)

    def rank_tables(self, grammar: Grammar) -> list[TableInfo]:
        """By the chance that a table is in the expression, as its first table or as the second of a join."""
        policy, tables = self.policy(grammar), grammar.candidates.tables
        chances = np.exp(policy([grammar.step(grammar.start())])[0][:-1])
        joins = [draft for draft in beam_search(grammar, policy) if len(draft.sides) == 2][:1]
        for draft in joins:
            before = grammar.start()
            for pick in draft.picks:
                step = grammar.step(before)
                if pick.slot == "second table":
                    chances[step.rows] += np.exp(before.log_probability + policy([step])[0])
                    break
                before = grammar.advance(step, pick.row, pick.log_probability)
        return [tables[row] for row in np.argsort(-chances, kind="stable")]
