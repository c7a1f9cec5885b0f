"""Optional parts of the installation."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from cbsqa.errors import CbsqaError

Extra = Literal["causal", "cypher", "elasticsearch", "opensearch", "train"]
_WITH_TORCH = ("causal", "train")
_CPU_ADVICE = " (on Linux without a GPU, first install PyTorch's CPU build: https://pytorch.org/get-started/locally/)"


@contextmanager
def needing(extra: Extra) -> Iterator[None]:
    """Around the imports of an optional part."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = _CPU_ADVICE if extra in _WITH_TORCH else ""
        raise CbsqaError(
            f'This needs the package {error.name}; in the cbsqa folder, run: pip install ".[{extra}]"{advice}'
        ) from error
