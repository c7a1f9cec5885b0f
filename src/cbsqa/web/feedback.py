"""Readers' verdicts, kept as JSON Lines in the index folder."""

from collections import Counter
from datetime import date
from pathlib import Path
from typing import Any

import filelock
import msgspec

from cbsqa.question_files import read_records
from cbsqa.text import GraphLanguage
from cbsqa.web.options import MAX_FEEDBACK_BYTES


class FeedbackFile:
    def __init__(self, index: Path) -> None:
        self.path = index / "feedback.jsonl"

    def add(self, question: str, language: GraphLanguage, expression: str, verdict: str, context: str | None) -> bool:
        """False if the file is full: what it holds is never dropped to make room."""
        record = {"question": question, "lang": language, "expression": expression, "verdict": verdict}
        line = msgspec.json.encode(record | {"context": context, "date": date.today()}) + b"\n"
        with filelock.FileLock(self.path.with_suffix(".lock")), self.path.open("ab") as file:
            if file.tell() + len(line) > MAX_FEEDBACK_BYTES:
                return False
            file.write(line)
        return True

    def records(self) -> list[dict[str, Any]]:
        return read_records(self.path) if self.path.exists() else []

    def confirmed(self) -> list[dict[str, Any]]:
        """Each question that stands on its own, with an expression that was called right more often than wrong."""
        keys = ("question", "lang", "expression")
        votes: Counter[tuple[Any, ...]] = Counter()
        for record in self.records():
            if not record.get("context"):
                votes[tuple(map(record.get, keys))] += 1 if record.get("verdict") == "right" else -1
        return [dict(zip(keys, line, strict=True)) for line, balance in votes.items() if balance > 0]
