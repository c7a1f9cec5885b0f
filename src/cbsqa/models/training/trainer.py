"""From question records to a calibrated checkpoint."""

import hashlib
import random
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec
import numpy as np

from cbsqa.errors import InputError
from cbsqa.models.batches import Labels
from cbsqa.models.calibration import Calibration
from cbsqa.models.checkpoint import Checkpoint
from cbsqa.models.ensemble import Ensemble
from cbsqa.models.protocols import Shape
from cbsqa.models.training.examples import Example, Record
from cbsqa.models.training.fitting import Schedule, fit
from cbsqa.progress import Progress, silent
from cbsqa.retrieval.search_index import Array

CALIBRATION_SHARE = 0.07
GENERATED_PER_EPOCH = 0.5
"""Templates repeat themselves, so each epoch sees only this share of the generated questions."""

Prepared = list[tuple[Record, Example]]


class Material(Labels, Protocol):
    """The indexes that training draws on, of tables or of graphs."""

    shape: Shape
    encoders: set[str]

    def example(self, record: Record) -> Example: ...

    def judged(self, checkpoint: Checkpoint, record: Record) -> tuple[Array, Array] | None:
        """The features of the decoder's readings, and which of them are right."""


class Report(NamedTuple):
    trained_on: int
    calibrated_on: int
    skipped: dict[str, str]


def is_for_calibration(record: Record) -> bool:
    """By expression, so that paraphrases stay together. Calibration needs questions as people write them."""
    key = record.get("expression") or record["question"]
    trusted = not any(record.get(mark) for mark in ("generated", "doubtful", "refilled"))
    return trusted and zlib.crc32(key.encode()) / 2**32 < CALIBRATION_SHARE


def prepare(
    corpus: Material, records: Sequence[Record], progress: Progress = silent
) -> tuple[Prepared, dict[str, str]]:
    """The examples, and the cause for each question that cannot be one. A repeated record counts each time."""
    prepared, skipped, known = [], {}, dict[bytes, Example]()
    for record in progress(records, len(records), "Preparing questions"):
        try:
            if (key := msgspec.json.encode(record)) not in known:
                known[key] = corpus.example(record)
            prepared.append((record, known[key]))
        except InputError as error:
            skipped[record["question"]] = str(error)
    return prepared, skipped


def epoch_sampler(prepared: Prepared) -> Callable[[random.Random], list[Example]]:
    usable = [(record, example) for record, example in prepared if example.targets and not is_for_calibration(record)]
    if not usable:
        raise InputError("None of the questions can be trained on: each needs an expression that fits its index")
    # Paraphrases of one expression share their weight, or the decoder learns which cells were asked about.
    pairs = {(record["expression"], record["question"]) for record, _ in usable if record.get("expression")}
    paraphrases = Counter(expression for expression, _ in pairs)
    written = [
        example._replace(cell_weight=1 / (paraphrases[record.get("expression")] or 1))
        for record, example in usable
        if not record.get("generated")
    ]
    generated = [example for record, example in usable if record.get("generated")]
    return lambda chance: [*written, *chance.sample(generated, int(np.ceil(GENERATED_PER_EPOCH * len(generated))))]


def train_prepared(
    corpus: Material, prepared: Prepared, output: Path, schedule: Schedule, progress: Progress = silent
) -> int:
    """Writes the checkpoint, and returns how many questions calibrated it."""
    if len(encoders := set(corpus.encoders)) > 1:
        raise InputError(f"The indexes were built with different encoders: {', '.join(sorted(encoders))}")
    identity = msgspec.json.encode([asdict(schedule), list(encoders), [record for record, _ in prepared]])
    stem = f"{output.stem}.{hashlib.sha256(identity).hexdigest()[:8]}"
    seeds = range(schedule.seed, schedule.seed + schedule.networks)
    state_files = {seed: output.with_name(f"{stem}.{seed}.resume") for seed in seeds}
    output.parent.mkdir(parents=True, exist_ok=True)
    networks = [
        fit(epoch_sampler(prepared), corpus, replace(schedule, seed=seed), path, progress, corpus.shape).frozen()
        for seed, path in state_files.items()
    ]
    checkpoint = Checkpoint(Ensemble(networks), encoders.pop(), Calibration())
    held_back = list({record["question"]: record for record, _ in prepared if is_for_calibration(record)}.values())
    verdicts = (corpus.judged(checkpoint, record) for record in progress(held_back, len(held_back), "Calibrating"))
    judged = [own for own in verdicts if own]
    checkpoint.calibration = Calibration.fit(judged)
    checkpoint.save(output)
    for path in state_files.values():
        path.unlink(missing_ok=True)
    return len(judged)


def train(
    corpus: Material, records: Sequence[Record], output: Path, schedule: Schedule, progress: Progress = silent
) -> Report:
    prepared, skipped = prepare(corpus, records, progress)
    calibrated = train_prepared(corpus, prepared, output, schedule, progress)
    return Report(sum(not is_for_calibration(record) for record, _ in prepared), calibrated, skipped)
