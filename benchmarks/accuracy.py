"""Accuracy on the development questions: the shipped model, the ablations, the learning curve and the encoders.

WORK is the folder that training/reproduce filled; the CBS stand-ins that its indexes name must be running.
Each finished row is kept under WORK/results, so the run resumes, and parts can run side by side.
"""

import argparse
import json
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from variants import FreeVectors, free_identifiers, invalid_without_constraints, with_free_identifiers

from cbsqa import Engine
from cbsqa.eval.evaluation import evaluate
from cbsqa.eval.summary import precision_coverage_curve, report
from cbsqa.models.calibration import Calibration
from cbsqa.models.checkpoint import Checkpoint
from cbsqa.models.ensemble import Ensemble
from cbsqa.models.training import trainer
from cbsqa.models.training.adapting import adapt_encoder, text_of
from cbsqa.models.training.examples import Corpus
from cbsqa.models.training.fitting import Schedule, fit
from cbsqa.progress import silent
from cbsqa.question_files import read_records
from cbsqa.reencoding import reencode
from cbsqa.retrieval.encoder import encoder_name
from cbsqa.retrieval.opened_index import OpenedIndex

TRAINING = Path(__file__).parents[1] / "training"
FILES = {"gecko": "gecko", "locust-nl": "bench", "locust-en": "bench", "everyday": "exact"}
SHORT = Schedule(epochs=3)
ENCODER_SCHEDULE = Schedule(epochs=5)
ADAPT_STEPS = 60
ENCODERS = (
    "minilm",
    "granite",
    "FacebookAI/roberta-base",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/xlm-roberta-base",
)

Row = tuple[str, Callable[[], dict[str, Any]]]


class Benchmark:
    def __init__(self, questions: Path, work: Path) -> None:
        self.questions, self.work = questions, work
        self.held_out = (TRAINING / "held-out-tables.txt").read_text().split()

    def scores(self, files: Sequence[str] = tuple(FILES), index: Path | None = None, **settings: str) -> dict[str, Any]:
        engines = {name: Engine.open(index or self.work / name, **settings) for name in {FILES[file] for file in files}}
        found = {}
        for file in files:
            results = evaluate(engines[FILES[file]], read_records(self.questions / f"{file}-dev.jsonl"))
            found[file] = report(results, self.held_out) | {"curve": precision_coverage_curve(results)}
        return found

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus({name: OpenedIndex(self.work / name) for name in ("exact", "gecko", "bench")}, self.held_out)

    @cached_property
    def prepared(self) -> dict[str, trainer.Prepared]:
        parts = {
            "public": sorted([*self.questions.glob("*-train.jsonl"), *self.questions.glob("locust-*-train.jsonl")]),
            "written": sorted(TRAINING.glob("questions/*.jsonl")),
            "generated": sorted(self.work.glob("generated-*.jsonl")),
        }
        records = {name: [record for path in paths for record in read_records(path)] for name, paths in parts.items()}
        return {name: trainer.prepare(self.corpus, own)[0] for name, own in records.items()}

    def trained(
        self, corpus: Corpus, prepared: trainer.Prepared, schedule: Schedule, name: str, free: bool = False
    ) -> str:
        """The path of an uncalibrated checkpoint: the ablations compare best readings, not confidence."""
        path = self.work / "results" / f"{name}.safetensors"
        labels = FreeVectors(corpus) if free else corpus  # type: ignore[arg-type]
        network = fit(trainer.epoch_sampler(prepared), labels, schedule, path.with_suffix(".resume"), silent)
        Checkpoint(Ensemble([network.frozen()]), next(iter(corpus.encoders)), Calibration()).save(path)
        return str(path)

    def retrained(self, name: str, parts: Sequence[str], share: float = 1, free: bool = False) -> dict[str, Any]:
        prepared = [
            pair
            for part in parts
            for pair in self.prepared[part]
            if random.Random(pair[0]["question"]).random() < share
        ]
        if free:
            prepared = [(record, with_free_identifiers(example)) for record, example in prepared]
        everything = sum(map(len, self.prepared.values()))
        # Less data gets more passes, up to three times as many, so that it is not also less training.
        epochs = round(SHORT.epochs * min(3, everything / len(prepared)))
        model = self.trained(self.corpus, prepared, Schedule(epochs), name, free)
        with free_identifiers() if free else nullcontext():
            return self.scores(model=model) | {"questions": len({record["question"] for record, _ in prepared})}

    def with_encoder(self, name: str, encoder: str, adapted: bool) -> dict[str, Any]:
        index = OpenedIndex(self.work / "gecko")
        if adapted and not (folder := self.work / "results" / f"{name}.encoder").exists():
            adapt_encoder(encoder_name(encoder), text_of([index]), folder, ADAPT_STEPS, 0, silent)
        path = self.work / "results" / f"{name}.index"
        corpus = Corpus({"": reencode(index, str(path.with_suffix(".encoder")) if adapted else encoder, path, silent)})
        records = [
            *read_records(self.questions / "gecko-train.jsonl"),
            *read_records(TRAINING / "questions" / "key-tables.jsonl"),
        ]
        model = self.trained(corpus, trainer.prepare(corpus, records)[0], ENCODER_SCHEDULE, name)
        return self.scores(["gecko"], path, model=model)

    def unconstrained(self) -> dict[str, Any]:
        found = {}
        for file, name in FILES.items():
            records = [record for record in read_records(self.questions / f"{file}-dev.jsonl") if record["expression"]]
            invalid = invalid_without_constraints(
                Engine.open(self.work / name), [record["question"] for record in records]
            )
            found[file] = {"invalid": round(sum(invalid) / len(invalid), 3)}
        return found

    def shipped_rows(self) -> Iterator[Row]:
        for model in ("neural", "greedy"):
            for retriever in ("fused", "bm25", "dense"):
                yield f"{model}-{retriever}", partial(self.scores, model=model, retriever=retriever)
        for voting in ("offline", "online"):
            for diversity in ("light", "moderate", "high"):
                yield f"{voting}-{diversity}", partial(self.scores, voting=voting, diversity=diversity)
        yield "unconstrained", self.unconstrained

    def retrained_rows(self) -> Iterator[Row]:
        everything = ("public", "written", "generated")
        rows = {
            "all-data": partial(self.retrained, parts=everything),
            "no-generated": partial(self.retrained, parts=everything[:2]),
            "public-only": partial(self.retrained, parts=everything[:1]),
            "free-identifiers": partial(self.retrained, parts=everything, free=True),
            **{f"one-in-{n}": partial(self.retrained, parts=everything, share=1 / n) for n in (4, 16, 64)},
        }
        yield from ((name, partial(run, name)) for name, run in rows.items())

    def encoder_rows(self) -> Iterator[Row]:
        for encoder in ENCODERS:
            for adapted in (False, True):
                name = encoder.rpartition("/")[2] + "-adapted" * adapted
                yield name, partial(self.with_encoder, name, encoder, adapted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path, help="the folder with the train and dev question files")
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="+", choices=["shipped", "retrained", "encoder"])
    arguments = parser.parse_args()
    benchmark, results = Benchmark(arguments.questions, arguments.work), arguments.work / "results"
    results.mkdir(exist_ok=True)
    for part in arguments.parts:
        for name, run in getattr(benchmark, f"{part}_rows")():
            if not (path := results / f"{name}.json").exists():
                path.write_text(json.dumps(run()))
            figures = {file: own for file, own in json.loads(path.read_text()).items() if file in FILES}
            shown = ("table", "measure", "dim_f1", "obs_f1", "exact", "accuracy@10", "invalid")
            print(
                name,
                {file: {key: own[key] for key in shown if key in own} for file, own in figures.items()},
                flush=True,
            )


if __name__ == "__main__":
    main()
