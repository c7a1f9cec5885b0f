"""Ask in Dutch or English; get the Statistics Netherlands figure and the cell it came from."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cbsqa.errors import CbsqaError

if TYPE_CHECKING:
    from cbsqa.answers.answer import Answer
    from cbsqa.engine import Engine

__all__ = ["Answer", "CbsqaError", "Engine"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `cbsqa --help` does not wait for the pipeline's libraries.
    homes = {"Answer": "cbsqa.answers.answer", "Engine": "cbsqa.engine"}
    if name not in homes:
        raise AttributeError(f"module 'cbsqa' has no attribute {name!r}")
    return getattr(import_module(homes[name]), name)
