"""The choices that change how an engine reads questions."""

import os
from dataclasses import dataclass
from typing import Any, Literal, get_args

from cbsqa.errors import InputError

Retriever = Literal["fused", "bm25", "dense", "cacao"]
Voting = Literal["beam", "offline", "online"]
Diversity = Literal["light", "moderate", "high"]
CHOICES = {"retriever": get_args(Retriever), "voting": get_args(Voting), "diversity": get_args(Diversity)}


@dataclass(frozen=True)
class Settings:
    model: str = "neural"
    """`neural`, `greedy`, a checkpoint's path, or a language model's folder or Hugging Face name."""
    retriever: Retriever = "fused"
    voting: Voting = "beam"
    diversity: Diversity = "moderate"

    @classmethod
    def checked(cls, **given: Any) -> "Settings":
        for name, allowed in CHOICES.items():
            if given.get(name, allowed[0]) not in allowed:
                raise InputError(f"Unknown {name} {given[name]!r}: choose from {', '.join(allowed)}")
        return cls(**given)


def seconds_setting(name: str, default: float) -> float:
    text = os.environ.get(name, str(default))
    if not text.replace(".", "", 1).isdecimal():
        raise InputError(f"{name} must be a number of seconds, not {text!r}")
    return float(text)
