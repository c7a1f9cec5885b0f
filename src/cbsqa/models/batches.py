"""Pads questions and steps into arrays, or into tensors on a torch device."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

import numpy as np

from cbsqa.models.inputs import QuestionInput, StepInput
from cbsqa.models.layers import Tensor
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.search_index import Array

if TYPE_CHECKING:
    import torch

Device: TypeAlias = "torch.device | None"


class Labels(Protocol):
    def vectors(self, labels: Array) -> Floats: ...

    def buckets(self, labels: Array) -> Array: ...


class QuestionBatch(NamedTuple):
    vectors: Tensor
    features: Tensor
    word_vectors: Tensor
    word_buckets: Tensor
    word_features: Tensor
    lengths: list[int]
    active: Tensor
    active_mask: Tensor


class StepBatch(NamedTuple):
    """The choices of all steps, end to end, as rows."""

    questions: Tensor
    slots: Tensor
    states: Tensor
    context_labels: Tensor
    coverage: Tensor
    row_steps: Tensor
    kinds: Tensor
    labels: Tensor
    features: Tensor
    hits: Tensor
    label_vectors: Tensor
    label_buckets: Tensor


def _tensor(array: Array, device: Device) -> Tensor:
    array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64, copy=False)
    if device is None:
        return array
    import torch

    return torch.from_numpy(array).to(device)


def _padded(arrays: Sequence[Array], width: int = 0) -> Array:
    stacked = np.zeros((len(arrays), width or max(map(len, arrays)), *arrays[0].shape[1:]), arrays[0].dtype)
    for row, array in enumerate(arrays):
        stacked[row, : len(array)] = array
    return stacked


def question_batch(questions: Sequence[QuestionInput], device: Device = None) -> QuestionBatch:
    columns = [_tensor(_padded(column), device) for column in zip(*questions, strict=True)]
    lengths = [len(question.word_buckets) for question in questions]
    mask = _tensor(_padded([np.ones(len(question.active), np.float32) for question in questions]), device)
    vectors, features, word_vectors, word_buckets, word_features, active = columns
    return QuestionBatch(vectors, features, word_vectors, word_buckets, word_features, lengths, active, mask)


def step_batch(
    steps: Sequence[StepInput], questions: Sequence[int], words: int, bank: Labels, device: Device = None
) -> StepBatch:
    """`questions` has each step's place in its question batch, whose widest has `words` active words."""
    sizes = [len(step.kinds) for step in steps]
    hits, start = np.zeros((sum(sizes), words, steps[0].hits.shape[2]), np.uint8), 0
    for step, size in zip(steps, sizes, strict=True):
        hits[start : start + size, : step.hits.shape[1]] = step.hits
        start += size
    every_label = np.concatenate([*(step.context_labels for step in steps), *(step.labels for step in steps)])
    distinct, places = np.unique(every_label, return_inverse=True)
    context, labels = np.split(places, [len(every_label) - sum(sizes)])
    return StepBatch(
        _tensor(np.array(questions), device),
        _tensor(np.array([step.slot for step in steps]), device),
        _tensor(np.stack([step.state for step in steps]), device),
        _tensor(context.reshape(len(steps), -1), device),
        _tensor(_padded([step.coverage for step in steps], words), device),
        _tensor(np.repeat(np.arange(len(steps)), sizes), device),
        _tensor(np.concatenate([step.kinds for step in steps]), device),
        _tensor(labels, device),
        _tensor(np.concatenate([step.features for step in steps]), device),
        _tensor(hits * np.float32(1 / 255), device),
        _tensor(bank.vectors(distinct), device),
        _tensor(bank.buckets(distinct), device),
    )
