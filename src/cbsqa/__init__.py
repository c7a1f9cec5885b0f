"""Ask in Dutch or English; get the Statistics Netherlands figure and the cell it came from."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cbsqa.errors import CbsqaError

__all__ = ["Answer", "CbsqaError", "Engine", "demo_index"]

if TYPE_CHECKING:
    from cbsqa.answers.answer import Answer
    from cbsqa.building import demo_index
    from cbsqa.engine import Engine
else:
    # Hidden from type checkers, which would otherwise accept any name.
    def __getattr__(name: str) -> Any:
        # Loaded on first use, so that `cbsqa --help` does not wait for the pipeline's libraries.
        homes = {"Answer": "cbsqa.answers.answer", "Engine": "cbsqa.engine", "demo_index": "cbsqa.building"}
        if name not in homes:
            raise AttributeError(f"module 'cbsqa' has no attribute {name!r}")
        return getattr(import_module(homes[name]), name)
