"""The trained decoder: it searches the grammar with the network as its policy, then weighs its readings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from cbsqa.errors import InputError
from cbsqa.models.batches import question_batch, step_batch
from cbsqa.models.calibration import reading_features
from cbsqa.models.checkpoint import Checkpoint
from cbsqa.models.draft import Step
from cbsqa.models.grammar import Grammar
from cbsqa.models.inputs import label_bank, question_input, step_input, verdict_step
from cbsqa.models.network import Network
from cbsqa.models.reading import Reading, distinct
from cbsqa.models.search import BEAM_WIDTH, beam_search
from cbsqa.models.voting import vote
from cbsqa.retrieval.encoder import Floats
from cbsqa.settings import Settings
from cbsqa.sources.tables import TableInfo

_CPU = torch.device("cpu")


class NeuralPolicy:
    def __init__(self, network: Network, grammar: Grammar) -> None:
        self._network, self._bank = network, label_bank(grammar.matches.index)
        self._input = question_input(grammar)
        with torch.inference_mode():
            self._read = network.read(question_batch([self._input], _CPU))

    def __call__(self, steps: Sequence[Step]) -> list[Floats]:
        scores = [np.zeros(1, np.float32) for _ in steps]
        for tables in (True, False):
            open_steps = [
                n for n, step in enumerate(steps) if ("table" in step.draft.slot) == tables and len(step.rows) > 1
            ]
            if open_steps:
                inputs = [step_input(steps[n], self._input.active) for n in open_steps]
                batch = step_batch(inputs, [0] * len(inputs), len(self._input.active), self._bank, _CPU)
                with torch.inference_mode():
                    rows = self._network(self._read, batch).numpy()
                for n, own in zip(
                    open_steps, np.split(rows, np.cumsum([len(i.kinds) for i in inputs])[:-1]), strict=True
                ):
                    scores[n] = own
        return scores


class NeuralDecoder:
    def __init__(self, checkpoint: Checkpoint, settings: Settings) -> None:
        self._checkpoint, self._settings = checkpoint, settings

    @classmethod
    def load(cls, path: Path, encoder: str, settings: Settings) -> "NeuralDecoder":
        checkpoint = Checkpoint.load(path)
        if Path(checkpoint.encoder).name != Path(encoder).name:
            raise InputError(
                f"The model was trained on the encoder {checkpoint.encoder}, but the index was built with {encoder}; "
                "train a model on this index with `cbsqa train`, or use --model greedy"
            )
        torch.set_num_threads(1)  # One question's matrices are too small to share out.
        return cls(checkpoint, settings)

    def policy(self, grammar: Grammar) -> NeuralPolicy:
        return NeuralPolicy(self._checkpoint.network, grammar)

    def uncalibrated(self, grammar: Grammar) -> list[Reading]:
        policy, voting = self.policy(grammar), self._settings.voting
        if voting == "beam":
            drafts = beam_search(grammar, policy)
        else:
            drafts = vote(grammar, policy, voting == "online", self._settings.diversity)[:BEAM_WIDTH]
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
