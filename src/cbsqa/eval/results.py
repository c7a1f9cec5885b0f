"""What is kept of each question, and its JSON Lines file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec

from cbsqa.answers.answer import Number, Status

Miss = Literal[
    "failed",
    "doubtful gold",
    "table not indexed",
    "table not retrieved",
    "wrong table",
    "measure",
    "member",
    "period",
    "operator",
    "rules not written out",
    "value",
    "held back although right",
    "answered although unanswerable",
]


class Result(msgspec.Struct, kw_only=True):
    """What the results on tables and on graphs have in common."""

    question: str
    status: Status | Literal["failed"]
    confidence: float
    gold: str | None
    reading: str | None
    text: str
    seconds: float = 0
    marks: dict[str, float] = {}
    """Only the metrics that apply to this question."""
    compared: dict[str, tuple[str, str]] = {}
    """For each BLEU score, the gold and the found text."""


class QuestionResult(Result, kw_only=True):
    kind: str
    miss: Miss | None = None
    right: bool = False
    """Whether the best reading is right, stated or not. For an unanswerable question, whether it was refused."""
    gold_value: float | None
    value: Number | str | None
    gold_tables: list[str] = []
    gold_ranks: list[int | None] = []
    """Where each gold table stands among the candidates, from 1."""
    retrieved: list[str] = []


def write_results(results: Iterable[Result], path: Path) -> None:
    path.write_bytes(msgspec.json.Encoder().encode_lines(results))


def read_results(path: Path) -> list[QuestionResult]:
    return msgspec.json.Decoder(QuestionResult).decode_lines(path.read_bytes())
