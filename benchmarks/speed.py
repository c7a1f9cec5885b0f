"""Time per question through the library and the command line, beside a yardstick measured in the same run.

The yardstick Y is one fp32 sentence-transformers encoding of the question. The index's source must be running.
"""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from cbsqa import Engine
from cbsqa.question_files import read_records
from cbsqa.retrieval.encoder import DEFAULT_ENCODER

PROCESS_RUNS = 3


def milliseconds(call: Callable[[str], object], questions: Sequence[str]) -> list[float]:
    times = []
    for question in questions:
        started = time.perf_counter()
        call(question)
        times.append(1000 * (time.perf_counter() - started))
    return times


def process_seconds(*arguments: str) -> float:
    def run(_: str) -> None:
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    return statistics.median(milliseconds(run, [""] * PROCESS_RUNS)) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index")
    parser.add_argument("files", nargs="+", type=Path)
    arguments = parser.parse_args()
    questions = [record["question"] for path in arguments.files for record in read_records(path)]

    encoder = SentenceTransformer(DEFAULT_ENCODER, device="cpu")
    encoder.encode(questions[0])
    yardstick = statistics.median(milliseconds(encoder.encode, questions))
    print(f"{len(questions)} questions; Y = {yardstick:.1f} ms on {torch.get_num_threads()} threads")

    for model in ("neural", "greedy"):
        milliseconds(Engine.open(arguments.index, model=model).ask, questions)  # Fills the cache of cells.
        engine = Engine.open(arguments.index, model=model)
        engine.load()
        for state in ("new to the process", "asked before"):
            median, slow = np.percentile(milliseconds(engine.ask, questions), [50, 95])
            print(
                f"{model}, {state}: median {median:.0f} ms ({median / yardstick:.1f} Y), 95th percentile {slow:.0f} ms"
            )

    print(f"import sentence_transformers: {process_seconds('-c', 'import sentence_transformers'):.2f} s")
    for model in ("neural", "greedy"):
        seconds = process_seconds("-m", "cbsqa", "ask", "--index", arguments.index, "--model", model, questions[0])
        print(f"cbsqa ask --model {model}: {seconds:.2f} s")
    print(f"cbsqa --help: {process_seconds('-m', 'cbsqa', '--help'):.2f} s")


if __name__ == "__main__":
    main()
