"""The labels of several indexes, numbered as one list."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from cbsqa.models.batches import Labels
from cbsqa.models.inputs import StepInput
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.search_index import EMPTY_LABEL, Array


class Bank(Labels, Protocol):
    size: int


class JoinedLabels:
    def __init__(self, banks: Mapping[str, Bank]) -> None:
        sizes = [bank.size for bank in banks.values()]
        self._offsets = dict(zip(banks, np.cumsum([0, *sizes]).tolist(), strict=False))
        self._vectors = np.concatenate([bank.vectors(np.arange(bank.size)) for bank in banks.values()])
        self._buckets = np.concatenate([bank.buckets(np.arange(bank.size)) for bank in banks.values()])

    def vectors(self, labels: Array) -> Floats:
        return self._vectors[labels]

    def buckets(self, labels: Array) -> Array:
        return self._buckets[labels]

    def renumbered(self, step: StepInput, name: str) -> StepInput:
        labels, context = (
            np.where(ids == EMPTY_LABEL, ids, ids + self._offsets[name]) for ids in (step.labels, step.context_labels)
        )
        return step._replace(labels=labels, context_labels=context)
