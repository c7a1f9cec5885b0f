"""Tells the name of a language model from the path of a checkpoint, without importing torch."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from cbsqa.errors import InputError
from cbsqa.extras import needing

if TYPE_CHECKING:
    from cbsqa.models.causal.language_model import LanguageModel


def is_hub_name(name: str) -> bool:
    """What looks like a mistyped path is not sent to the hub."""
    path = Path(name)
    return (
        bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)) and path.suffix != ".safetensors" and not path.parent.exists()
    )


def open_language_model(name: str) -> "LanguageModel":
    """For a `--model` that is neither a built-in name nor a file."""
    if not (is_hub_name(name) or (name and Path(name).is_dir())):
        raise InputError(
            f"Unknown model {name!r}: give neural, greedy, the path of a checkpoint, "
            "or a language model's folder or Hugging Face name (owner/model)"
        )
    with needing("causal"):
        from cbsqa.models.causal.loading import load_language_model

        return load_language_model(name)
