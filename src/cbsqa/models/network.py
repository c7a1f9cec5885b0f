"""The architecture on torch layers, for training."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from cbsqa.models.architecture import Architecture, FrozenNetwork, ReadQuestion
from cbsqa.models.batches import QuestionBatch, StepBatch
from cbsqa.models.inputs import TABLES
from cbsqa.models.layers import Layer
from cbsqa.models.protocols import Shape


class _TwoWayGru(nn.GRU):
    def states(self, texts: Tensor, lengths: list[int]) -> Tensor:
        packed = nn.utils.rnn.pack_padded_sequence(texts, lengths, batch_first=True, enforce_sorted=False)
        return nn.utils.rnn.pad_packed_sequence(self(packed)[0], batch_first=True, padding_value=-1)[0]


class _WeightedBag(nn.EmbeddingBag):
    def sums(self, items: Tensor, weights: Tensor) -> Tensor:
        return self(items, per_sample_weights=weights)


class TorchLayers:
    """Adds each layer to `owner`, under its dotted name."""

    def __init__(self, owner: nn.Module) -> None:
        self._owner = owner

    def _add(self, name: str, layer: nn.Module) -> None:
        *path, last = name.split(".")
        parent = self._owner
        for part in path:
            if not hasattr(parent, part):
                parent.add_module(part, nn.Module())
            parent = parent.get_submodule(part)
        parent.add_module(last, layer)

    def linear(self, name: str, inputs: int, outputs: int, bias: bool = True, spread: float | None = None) -> Layer:
        self._add(name, layer := nn.Linear(inputs, outputs, bias))
        if spread:
            nn.init.normal_(layer.weight, std=spread)
        return layer

    def embedding(self, name: str, rows: int, size: int, spread: float) -> Layer:
        self._add(name, layer := nn.Embedding(rows, size))
        nn.init.normal_(layer.weight, std=spread)
        return layer

    def weighted_bag(self, name: str, rows: int, size: int) -> Layer:
        self._add(name, layer := _WeightedBag(rows, size, mode="sum", padding_idx=0))
        nn.init.zeros_(layer.weight)
        return layer.sums

    def two_way_gru(self, name: str, inputs: int, size: int) -> Layer:
        self._add(name, layer := _TwoWayGru(inputs, size, batch_first=True, bidirectional=True))
        return layer.states

    def dropout(self, x: Tensor, share: float) -> Tensor:
        return functional.dropout(x, share, self._owner.training)

    def relu(self, x: Tensor) -> Tensor:
        return x.relu_()

    def sigmoid(self, x: Tensor) -> Tensor:
        return x.sigmoid()

    def softmax(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def unit(self, x: Tensor) -> Tensor:
        return functional.normalize(x, dim=-1)

    def floats(self, x: Tensor) -> Tensor:
        return x.float()

    def join(self, parts: Sequence[Tensor], axis: int = -1) -> Tensor:
        return torch.cat(list(parts), axis)

    def split(self, x: Tensor, sizes: Sequence[int]) -> Sequence[Tensor]:
        return x.split(list(sizes), -1)

    def rows(self, x: Tensor, chosen: Tensor) -> Tensor:
        return x.index_select(0, chosen)

    def own_rows(self, x: Tensor, chosen: Tensor) -> Tensor:
        return x[torch.arange(len(x), device=x.device)[:, None], chosen]

    def largest(self, x: Tensor, axis: int) -> Tensor:
        return x.max(axis).values

    @staticmethod
    def group_largest(x: Tensor, groups: Tensor, count: int) -> Tensor:
        places = groups.reshape(-1, *[1] * (x.dim() - 1)).expand_as(x)
        return x.new_zeros(count, *x.shape[1:]).scatter_reduce_(0, places, x, "amax", include_self=False)

    @classmethod
    def group_log_sum(cls, x: Tensor, groups: Tensor, count: int) -> Tensor:
        top = cls.group_largest(x.detach(), groups, count)
        return top + torch.zeros_like(top).index_add(0, groups, (x - top[groups]).exp()).log()


class Network(nn.Module):
    def __init__(self, encoder_size: int, shape: Shape = TABLES) -> None:
        super().__init__()
        self._architecture, self.shape = Architecture(TorchLayers(self), encoder_size, shape), shape

    def read(self, batch: QuestionBatch) -> ReadQuestion:
        return self._architecture.read(batch)

    def forward(self, read: ReadQuestion, batch: StepBatch) -> Tensor:
        return self._architecture(read, batch)

    def frozen(self) -> FrozenNetwork:
        return FrozenNetwork({name: weight.cpu().numpy() for name, weight in self.state_dict().items()}, self.shape)


def step_log_sum(scores: Tensor, batch: StepBatch) -> Tensor:
    """logsumexp over the rows of each step."""
    return TorchLayers.group_log_sum(scores, batch.row_steps, len(batch.slots))
