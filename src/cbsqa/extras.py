"""Optional parts of the installation."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from cbsqa.errors import CbsqaError

Extra = Literal["causal", "cypher", "elasticsearch", "eval", "mcp", "opensearch", "train"]


@contextmanager
def needing(extra: Extra) -> Iterator[None]:
    """Around the imports of an optional part."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise CbsqaError(
            f'This needs the package {error.name}; in the cbsqa folder, run: pip install ".[{extra}]"'
        ) from error
