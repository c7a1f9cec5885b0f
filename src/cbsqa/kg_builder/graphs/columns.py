"""Lists of lists and of texts as flat arrays, which are memory-mapped when opened."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]


def ranges(starts: Array, lengths: Array) -> Array:
    """The numbers of each range, end to end."""
    ends = np.cumsum(lengths)
    return np.repeat(starts - ends + lengths, lengths) + np.arange(ends[-1] if len(ends) else 0)


def packed(first: npt.ArrayLike, second: npt.ArrayLike) -> Array:
    """Pairs of 32-bit numbers as single ones, which sort as the pairs do."""
    return np.asarray(first, np.int64) << 32 | np.asarray(second, np.int64)


def unpacked(pairs: Array) -> tuple[Array, Array]:
    return pairs >> 32, pairs & 0xFFFFFFFF


class Lists(NamedTuple):
    starts: Array
    items: Array

    @classmethod
    def of_pairs(cls, rows: npt.ArrayLike, items: npt.ArrayLike, count: int) -> "Lists":
        """Each row's distinct items, in ascending order."""
        owners, distinct = unpacked(np.unique(packed(rows, items)))
        return cls(np.searchsorted(owners, np.arange(count + 1)), distinct.astype(np.int32))

    @classmethod
    def of_texts(cls, texts: Iterable[str]) -> "Lists":
        encoded = [text.encode(errors="replace") for text in texts]
        return cls(np.cumsum([0, *map(len, encoded)]), np.frombuffer(b"".join(encoded), np.uint8))

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def row(self, row: int) -> Array:
        return self.items[self.starts[row] : self.starts[row + 1]]

    def text(self, row: int) -> str:
        return self.row(row).tobytes().decode()

    def lengths(self, rows: Array) -> Array:
        return self.starts[rows + 1] - self.starts[rows]

    def gather(self, rows: Array) -> tuple[Array, Array]:
        """The items of `rows`, and for each item its row's place in `rows`."""
        lengths = self.lengths(rows)
        return self.items[ranges(self.starts[rows], lengths)], np.repeat(np.arange(len(rows)), lengths)


def save_columns(folder: Path, columns: dict[str, Array | Lists]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, column in columns.items():
        if isinstance(column, Lists):
            np.save(folder / f"{name}.starts.npy", column.starts)
        np.save(folder / f"{name}.npy", column.items if isinstance(column, Lists) else column)


def load_columns(folder: Path, names: Sequence[str]) -> list[Any]:
    def load(name: str) -> Array:
        return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))

    return [Lists(load(f"{n}.starts"), load(n)) if (folder / f"{n}.starts.npy").exists() else load(n) for n in names]
