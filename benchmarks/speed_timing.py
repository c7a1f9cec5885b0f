"""Clocks for the speed benchmark. Whatever is timed runs in a process of its own."""

import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
SAMPLED_LABELS = 1500


class Process(NamedTuple):
    seconds: float
    megabytes: float


def run_python(clock: str, *arguments: object) -> Process:
    with tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode, wall = os.waitstatus_to_exitcode(status), time.perf_counter() - started
        if child.returncode:
            errors.seek(0)
            sys.exit(f"python {' '.join(map(str, arguments))[:200]} failed: {errors.read()[-1000:]}")
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Process(wall if clock == "wall" else usage.ru_utime + usage.ru_stime, peak)


def apart(function: Callable[..., T], *arguments: Any) -> T:
    """In a new process, with nothing cached. This one stays small, since a child's peak memory starts from it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def milliseconds(call: Callable[[Any], object], items: Sequence[Any], clock: str) -> list[float]:
    times = []
    for item in items:
        started = CLOCKS[clock]()
        call(item)
        times.append(1000 * (CLOCKS[clock]() - started))
    return times


def _reference_encoder() -> Any:
    import transformers
    from sentence_transformers import SentenceTransformer

    from cbsqa.retrieval.encoder import DEFAULT_ENCODER

    transformers.logging.disable_progress_bar()
    encoder = SentenceTransformer(DEFAULT_ENCODER, device="cpu")
    encoder.encode("warming up")
    return encoder


def yardsticks(questions: Sequence[str], clock: str) -> dict[str, float]:
    return dict(zip(questions, milliseconds(_reference_encoder().encode, questions, clock), strict=True))


def label_encoding(index: Path, clock: str) -> tuple[int, float]:
    """How many distinct labels have a vector, and the seconds that fp32 encoding would take, from a sample."""
    from cbsqa.retrieval.opened_index import OpenedIndex

    search = OpenedIndex(index).matcher.index
    numbered = (pair for own in search.names.labels.values() for pair in own.items())
    labels = sorted({text for text, number in numbered if number < search.label_vectors.ntotal})
    sample = random.Random(0).sample(labels, min(SAMPLED_LABELS, len(labels)))
    return len(labels), milliseconds(_reference_encoder().encode, [sample], clock)[0] / 1000 * len(labels) / len(sample)


def library_rounds(index: Path, model: str, questions: Sequence[str], rounds: int, clock: str) -> list[list[float]]:
    from cbsqa import Engine

    engine = Engine.open(index, model=model)
    engine.load()
    return [milliseconds(engine.ask, questions, clock) for _ in range(rounds)]


def expression_for_all_cells(index: Path) -> str:
    """For the index's first table, in its latest period."""
    from cbsqa.retrieval.opened_index import OpenedIndex
    from cbsqa.sexpr.tree import Dim, Value

    graph = OpenedIndex(index).graph
    table = graph.table(graph.table_ids[0])
    dims = tuple(Dim(dimension.code, tuple(dimension.by_code)) for dimension in table.of_kind("other"))
    return str(Value(table.info.id, (table.measures[0].code,), dims))


def table_ids(index: Path) -> list[str]:
    from cbsqa.retrieval.opened_index import OpenedIndex

    return OpenedIndex(index).graph.table_ids
