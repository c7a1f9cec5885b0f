"""The layers and array operations that the network is written in. Training has them in torch, asking in NumPy."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, Protocol, TypeAlias

import numpy as np

from cbsqa.retrieval.search_index import Array

Tensor: TypeAlias = Any
"""A NumPy array or a torch tensor. Indexing, arithmetic, `reshape`, `clip`, `sum` and `mean` work alike on both."""
Layer = Callable[..., Tensor]


class Layers(Protocol):
    """A layer's name is that of its weights in a checkpoint. `spread` is the deviation of the initial weights."""

    def linear(self, name: str, inputs: int, outputs: int, bias: bool = True, spread: float | None = None) -> Layer: ...

    def embedding(self, name: str, rows: int, size: int, spread: float) -> Layer: ...

    def weighted_bag(self, name: str, rows: int, size: int) -> Layer:
        """([bag, item] rows, [bag, item] weights) -> [bag, size]. Row 0 is padding."""

    def two_way_gru(self, name: str, inputs: int, size: int) -> Layer:
        """([text, word, inputs], lengths) -> [text, word, 2 * size], with -1 past the end of a text."""

    def dropout(self, x: Tensor, share: float) -> Tensor: ...

    def relu(self, x: Tensor) -> Tensor:
        """May overwrite `x`."""

    def sigmoid(self, x: Tensor) -> Tensor: ...

    def softmax(self, x: Tensor) -> Tensor: ...

    def unit(self, x: Tensor) -> Tensor:
        """Scaled to length one along the last axis."""

    def floats(self, x: Tensor) -> Tensor: ...

    def join(self, parts: Sequence[Tensor], axis: int = -1) -> Tensor: ...

    def split(self, x: Tensor, sizes: Sequence[int]) -> Sequence[Tensor]:
        """Along the last axis."""

    def rows(self, x: Tensor, chosen: Tensor) -> Tensor:
        """`x[chosen]`"""

    def own_rows(self, x: Tensor, chosen: Tensor) -> Tensor:
        """`x[n][chosen[n]]` for each n."""

    def largest(self, x: Tensor, axis: int) -> Tensor: ...

    def group_largest(self, x: Tensor, groups: Tensor, count: int) -> Tensor:
        """`groups` has each row's group: ascending from 0, none empty."""

    def group_log_sum(self, x: Tensor, groups: Tensor, count: int) -> Tensor: ...


class NumpyLayers:
    """Layers with fixed weights. Raises KeyError for a weight that is missing, or has another shape."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = weights

    def _weight(self, name: str, *shape: int) -> Array:
        if self._weights[name].shape != shape:
            raise KeyError(name)
        return self._weights[name].astype(np.float32, copy=False)

    def linear(self, name: str, inputs: int, outputs: int, bias: bool = True, spread: float | None = None) -> Layer:
        weight = self._weight(f"{name}.weight", outputs, inputs).T.copy()
        offset = self._weight(f"{name}.bias", outputs) if bias else None

        def apply(x: Array) -> Array:
            y = x.reshape(-1, inputs) @ weight
            if offset is not None:
                y += offset
            return y.reshape(*x.shape[:-1], outputs)

        return apply

    def embedding(self, name: str, rows: int, size: int, spread: float) -> Layer:
        return self._weight(f"{name}.weight", rows, size).__getitem__

    def weighted_bag(self, name: str, rows: int, size: int) -> Layer:
        table = self._weight(f"{name}.weight", rows, size)
        return lambda items, weights: (weights[:, None] @ table.take(items, axis=0))[:, 0]

    def two_way_gru(self, name: str, inputs: int, size: int) -> Layer:
        def both(kind: str, *shape: int) -> Array:
            return np.stack([self._weight(f"{name}.{kind}_l0{way}", 3 * size, *shape) for way in ("", "_reverse")])

        from_input, from_state = both("weight_ih", inputs).mT, both("weight_hh", size).mT
        input_bias, state_bias = both("bias_ih")[:, None], both("bias_hh")[:, None]

        def apply(texts: Array, lengths: Sequence[int]) -> Array:
            states = np.full((*texts.shape[:2], 2, size), -1, np.float32)
            for own, text, length in zip(states, texts, lengths, strict=True):
                seen = np.stack([text[:length], text[:length][::-1]]) @ from_input + input_bias
                state = np.zeros((2, 1, size), np.float32)
                for at in range(length):
                    new, old = seen[:, at, None], state @ from_state + state_bias
                    gates = self.sigmoid(new[..., :-size] + old[..., :-size])
                    candidate = np.tanh(new[..., -size:] + gates[..., :size] * old[..., -size:])
                    state = candidate + gates[..., size:] * (state - candidate)
                    own[at, 0], own[length - 1 - at, 1] = state[:, 0]
            return states.reshape(*texts.shape[:2], -1)

        return apply

    def dropout(self, x: Array, share: float) -> Array:
        return x

    def relu(self, x: Array) -> Array:
        return np.maximum(x, 0, out=x)

    def sigmoid(self, x: Array) -> Array:
        return 0.5 + 0.5 * np.tanh(0.5 * x)  # Unlike the usual form, this cannot overflow.

    def softmax(self, x: Array) -> Array:
        odds = np.exp(x - x.max(-1, keepdims=True))
        return odds / odds.sum(-1, keepdims=True)

    def unit(self, x: Array) -> Array:
        return x / np.maximum(np.sqrt(np.vecdot(x, x)), 1e-12)[..., None]

    def floats(self, x: Array) -> Array:
        return x.astype(np.float32)

    def join(self, parts: Sequence[Array], axis: int = -1) -> Array:
        return np.concatenate(parts, axis)

    def split(self, x: Array, sizes: Sequence[int]) -> list[Array]:
        return [x[..., end - size : end] for size, end in zip(sizes, accumulate(sizes), strict=True)]

    def rows(self, x: Array, chosen: Array) -> Array:
        return x.take(chosen, axis=0)

    def own_rows(self, x: Array, chosen: Array) -> Array:
        return x[np.arange(len(x))[:, None], chosen]

    def largest(self, x: Array, axis: int) -> Array:
        # NumPy is several times slower along a short inner axis.
        return np.moveaxis(x, axis, 0).copy().max(0)

    def group_largest(self, x: Array, groups: Array, count: int) -> Array:
        bounds = groups.searchsorted(np.arange(count + 1)).tolist()
        return np.array([x[start:end].max(0) for start, end in pairwise(bounds)])

    def group_log_sum(self, x: Array, groups: Array, count: int) -> Array:
        return np.logaddexp.reduceat(x, groups.searchsorted(np.arange(count)))
