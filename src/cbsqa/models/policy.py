"""The network as the policy of a search."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic

import numpy as np
from threadpoolctl import threadpool_limits

from cbsqa.errors import InputError
from cbsqa.models.batches import Labels, question_batch, step_batch
from cbsqa.models.checkpoint import Checkpoint
from cbsqa.models.ensemble import Ensemble
from cbsqa.models.inputs import QuestionInput, StepInput
from cbsqa.models.protocols import Shape, StepT
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.search_index import Array


def load_for_asking(path: Path, encoder: str, shape: Shape) -> Checkpoint:
    checkpoint = Checkpoint.load(path, shape)
    if Path(checkpoint.encoder).name != Path(encoder).name:
        raise InputError(
            f"The model was trained on the encoder {checkpoint.encoder}, but the index was built with {encoder}; "
            "train a model on this index with `cbsqa train`, or use --model greedy"
        )
    threadpool_limits(1, "blas")  # One question's matrices are too small to share out.
    return checkpoint


class NeuralPolicy(Generic[StepT]):
    def __init__(
        self, network: Ensemble, question: QuestionInput, step_input: Callable[[StepT, Array], StepInput], bank: Labels
    ) -> None:
        self._network, self._active, self._step_input, self._bank = network, question.active, step_input, bank
        self._read = self._network.read(question_batch([question]))

    def __call__(self, steps: Sequence[StepT]) -> list[Floats]:
        scores = [np.zeros(1, np.float32) for _ in steps]
        inputs = {n: self._step_input(step, self._active) for n, step in enumerate(steps) if len(step.rows) > 1}
        # Table steps have other evidence than the rest, and a scorer of their own.
        for channels in {own.hits.shape[2] for own in inputs.values()}:
            alike = {n: own for n, own in inputs.items() if own.hits.shape[2] == channels}
            batch = step_batch(list(alike.values()), [0] * len(alike), len(self._active), self._bank)
            rows = self._network(self._read, batch)
            ends = np.cumsum([len(own.kinds) for own in alike.values()])
            for n, own in zip(alike, np.split(rows, ends[:-1]), strict=True):
                scores[n] = own
        return scores
