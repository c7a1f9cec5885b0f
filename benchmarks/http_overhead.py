"""What HTTP adds to the library's time per question, and how the server holds up under many clients.

Both sides answer every question once before timing, so that cells come from the cache and the source's speed drops out.
"""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import cycle, islice
from pathlib import Path
from urllib.parse import urlsplit

import cbsqa
from cbsqa.question_files import read_records


@contextmanager
def running_server(index: Path, model: str) -> Iterator[tuple[str, int]]:
    """Its address and its process number."""
    command = [sys.executable, "-m", "cbsqa", "serve", "--index", str(index), "--model", model, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not process.stdout or not (announcement := process.stdout.readline()):
                sys.exit("The server did not start")
            yield urlsplit(announcement.split()[-1]).netloc, process.pid
        finally:
            process.kill()


def post(connection: HTTPConnection, question: str) -> tuple[int, object]:
    connection.request("POST", "/api/v1/ask", json.dumps({"question": question}).encode())
    reply = connection.getresponse()
    return reply.status, json.loads(reply.read())


def milliseconds(ask: Callable[[str], object], question: str) -> float:
    start = time.perf_counter()
    ask(question)
    return 1000 * (time.perf_counter() - start)


def overhead(engine: "cbsqa.Engine", address: str, questions: Sequence[str], rounds: int) -> dict[str, float]:
    """The two take turns on each question, and take turns going first, so that a busy moment slows both."""
    with closing(HTTPConnection(address)) as connection:
        sides: dict[str, Callable[[str], object]] = {"library": engine.ask, "http": lambda q: post(connection, q)}
        different = sum((200, engine.ask(question).to_dict()) != post(connection, question) for question in questions)
        times: dict[str, list[float]] = {name: [] for name in sides}
        for number, question in enumerate([*questions] * rounds):
            for name in sorted(sides, reverse=number % 2 == 1):
                times[name].append(milliseconds(sides[name], question))
    report: dict[str, float] = {"different_answers": different}
    for name, average in (("mean", statistics.mean), ("median", statistics.median)):
        library, http = average(times["library"]), average(times["http"])
        report |= {f"library_{name}_ms": library, f"http_{name}_ms": http}
        report[f"{name}_overhead_percent"] = 100 * (http / library - 1)
    return report


def load(address: str, questions: Sequence[str], clients: int, seconds: float) -> dict[str, object]:
    start = time.monotonic()

    def client(number: int) -> list[tuple[str, float]]:
        outcomes = []
        with closing(HTTPConnection(address, timeout=60)) as connection:
            for question in islice(cycle(questions), number * len(questions) // clients, None):
                began = time.monotonic()
                try:
                    status = str(post(connection, question)[0])
                except (OSError, HTTPException, ValueError) as error:
                    status = type(error).__name__
                    connection.close()
                outcomes.append((status, 1000 * (time.monotonic() - began)))
                if time.monotonic() - start > seconds:
                    break
        return outcomes

    with ThreadPoolExecutor(clients) as pool:
        statuses, times = zip(*(outcome for own in pool.map(client, range(clients)) for outcome in own), strict=True)
    return {
        "requests": len(times),
        "errors": Counter(status for status in statuses if status != "200"),
        "per_second": len(times) / (time.monotonic() - start),
        "median_ms": statistics.median(times),
        "slowest_ms": max(times),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path)
    parser.add_argument("questions", type=Path, help='JSON Lines with "question"')
    parser.add_argument("--model", default="neural")
    parser.add_argument("--limit", type=int, help="use only the first questions")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=60)
    given = parser.parse_args()
    questions = [record["question"] for record in read_records(given.questions)][: given.limit]
    conditions = {name: str(value) if isinstance(value, Path) else value for name, value in vars(given).items()}
    with running_server(given.index, given.model) as (address, _):
        report = {
            "conditions": conditions
            | {"asked": len(questions), "machine": platform.machine(), "cores": os.cpu_count()},
            "overhead": overhead(cbsqa.Engine.open(given.index, model=given.model), address, questions, given.rounds),
            "load": load(address, questions, given.clients, given.seconds),
        }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
