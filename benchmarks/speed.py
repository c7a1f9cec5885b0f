"""Times library, command line, HTTP, builds and updates, each beside its target and a yardstick from the same run.

Y is the median time of one fp32 sentence-transformers encoding of the same questions. StatLine tables come from the
CBS stand-in, on loopback. The shipped questions were written for this benchmark; nothing is trained or tuned on them.
"""

import argparse
import itertools
import json
import os
import platform
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median, quantiles
from unittest.mock import patch
from urllib.parse import urlsplit

import psutil
import requests
import speed_timing as timing
from http_overhead import post, running_server
from speed_timing import Process, apart

from cbsqa.question_files import read_records

ROWS = ("build", "growth", "update", "library", "cli", "http", "memory")
SETS = ("exact", "bench", "all")
ONE_SHOTS = 5
REVISED = 10


def report(what: str, measured: str, ratio: float | None = None, most: float | None = None, unit: str = "") -> None:
    cells = [what, measured, "" if ratio is None else f"{ratio:.3g}{unit}", ""]
    if ratio is not None and most is not None:
        cells[-1] = f"{most:g}{unit}: {'met' if ratio <= most else 'MISSED'}"
    print("|", " | ".join(cells), "|", flush=True)


@contextmanager
def standin(shared: Path, name: str, port: int = 0) -> Iterator[str]:
    command = [sys.executable, str(shared / "tools" / "cbs_standin.py"), "--set", name, "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not process.stdout or not (url := process.stdout.readline().strip()):
                sys.exit("The stand-in did not start")
            yield url
        finally:
            process.kill()


def made_up_export(path: Path, groups: int) -> int:
    """Returns its number of cells."""
    cells = list(itertools.product(range(groups), range(25), range(2001, 2021)))
    head = ['"Verzonnen tabel"', '"";"";"";"Onderwerp"', '"";"";"";"Aantal"', '"Groep";"Soort";"Perioden";"aantal"']
    rows = (f'"Groep {group}";"Soort {sort}";"{year}";"{n}"' for n, (group, sort, year) in enumerate(cells))
    path.write_text("\n".join([*head, *rows, '"Bron: CBS"']))
    return len(cells)


class Benchmark:
    def __init__(self, given: argparse.Namespace, scratch: Path, running: ExitStack) -> None:
        self.given, self.scratch, self.running, self.clock = given, scratch, running, given.clock
        self.work: Path = given.indexes or scratch
        self.records = read_records(given.questions)
        self.opened: dict[str, Path] = {path.name: path for path in given.graph}
        self._source = running.enter_context(ExitStack())
        self.names = [*given.sets, *self.opened]

    def cbsqa(self, *arguments: object) -> Process:
        return timing.run_python(self.clock, "-m", "cbsqa", *arguments)

    def build_cbs(self, url: str, index: Path, tables: str = "all") -> Process:
        return self.cbsqa("build", "cbs", "--base-url", url, "--tables", tables, "--index", index)

    def questions(self, name: str, kind: str | None = None) -> list[str]:
        own = name if any(path.name == name for path in self.given.graph) else "statline"
        found = (record for record in self.records if record.get("set", "statline") == own)
        return [record["question"] for record in found if kind in (None, record.get("kind"))]

    def index(self, name: str) -> Path:
        """Built unless it is ready, with its stand-in running and the cells of the questions cached."""
        if name not in self.opened:
            self.opened[name] = path = self.work / name
            if (manifest := path / "cbsqa-index.json").exists():
                self._serve_again(name, json.loads(manifest.read_text())["origin"]["base_url"])
            else:
                self.build_cbs(self.running.enter_context(standin(self.given.shared, name)), path)
            apart(timing.library_rounds, path, self.given.model, self.questions(name), 1, self.clock)
        return self.opened[name]

    def _serve_again(self, name: str, base_url: str | None) -> None:
        url = urlsplit(base_url or "")
        if url.hostname != "127.0.0.1" or not url.port:
            sys.exit(f"{self.work / name} was not built from the stand-in")
        with socket.socket() as probe:
            if probe.connect_ex((url.hostname, url.port)):
                self.running.enter_context(standin(self.given.shared, name, url.port))

    @cached_property
    def _yardsticks(self) -> dict[str, float]:
        return apart(timing.yardsticks, [record["question"] for record in self.records], self.clock)

    def report_times(self, what: str, times: dict[str, float], has_target: bool = False) -> None:
        yardstick = median(self._yardsticks[question] for question in times)
        slow = quantiles(times.values(), n=20, method="inclusive")[-1]
        for part, value, most in (("median", median(times.values()), 3), ("95th percentile", slow, 8)):
            measured = f"{value:.0f} ms; Y = {yardstick:.1f} ms"
            report(f"{what}, {part}", measured, value / yardstick, most if has_target else None, " Y")

    def library(self) -> None:
        medians = {}
        for name in [*self.names, *["gecko"] * ("all" in self.names)]:
            questions = self.questions(name)
            rounds = apart(timing.library_rounds, self.index(name), self.given.model, questions, 2, self.clock)
            for state, own in zip(("new to the process", "asked before"), rounds, strict=True):
                times, medians[name, state] = dict(zip(questions, own, strict=True)), median(own)
                self.report_times(f"Library, {name}, {state}", times, name == "bench")
                if name == "gecko":
                    ours, theirs = medians["all", state], medians[name, state]
                    report(
                        f"Library, all against gecko, {state}", f"{ours:.0f} and {theirs:.0f} ms", ours / theirs, 1.5
                    )
            for kind in ("cell", "complex") if name in SETS else ():
                if len(chosen := self.questions(name, kind)) > 1:
                    self.report_times(f"Library, {name}, asked before, {kind}", {own: times[own] for own in chosen})

    def cli(self) -> None:
        run = partial(timing.run_python, self.clock, "-c", "import sentence_transformers")
        yardstick = median(run().seconds for _ in range(3))
        report("`import sentence_transformers`", f"{yardstick:.2f} s")
        seconds = median(self.cbsqa("--help").seconds for _ in range(3))
        report("`cbsqa --help`", f"{seconds:.2f} s", seconds / yardstick, 0.1)
        for name in self.names:
            questions = self.questions(name)
            spread = questions[:: max(1, len(questions) // ONE_SHOTS)][:ONE_SHOTS]
            ask = partial(self.cbsqa, "ask", "--index", self.index(name), "--model", self.given.model)
            times = [ask(question).seconds for question in spread]
            measured = f"{median(times):.2f} s ({min(times):.2f} to {max(times):.2f})"
            report(f"`cbsqa ask`, {name}", measured, median(times) / yardstick, 0.4 if name == "bench" else None)

    @contextmanager
    def warm_server(self, name: str) -> Iterator[tuple[HTTPConnection, psutil.Process]]:
        server = running_server(self.index(name), self.given.model)
        with server as (address, pid), closing(HTTPConnection(address)) as client:
            if failed := [question for question in self.questions(name) if post(client, question)[0] != 200]:
                sys.exit(f"The server failed on: {failed[0]}")
            yield client, psutil.Process(pid)

    def http(self) -> None:
        for name in self.names:
            with self.warm_server(name) as (client, _):
                times = timing.milliseconds(partial(post, client), questions := self.questions(name), "wall")
            self.report_times(f"HTTP (wall clock), {name}, asked before", dict(zip(questions, times, strict=True)))

    def memory(self) -> None:
        with self.warm_server("bench") as (_, first), self.warm_server("bench") as (_, second):
            uses = [server.memory_full_info() for server in (first, second)]
        resident, private = max(use.rss for use in uses) / 1e9, max(use.uss for use in uses) / 1e9
        report("Server memory, each of two", f"{private:.2f} GB of it private", resident, 1.5, " GB")

    @cached_property
    def _first_build(self) -> tuple[str, Path, Process]:
        """With an empty cache, so that it prepares the encoder too. Later builds in this run share that cache."""
        self.running.enter_context(patch.dict(os.environ, CBSQA_CACHE=str(self.scratch / "cache")))
        url, path = self._source.enter_context(standin(self.given.shared, self.given.build_set)), self.scratch / "first"
        built = self.build_cbs(url, path)
        if not (ready := self.work / self.given.build_set).exists():
            shutil.copytree(path, ready)
        return url, path, built

    def build(self) -> None:
        _, path, built = self._first_build
        labels, seconds = apart(timing.label_encoding, path, self.clock)
        measured = f"{built.seconds:.0f} s; fp32 encoding of its {labels} labels {seconds:.0f} s"
        report(f"First build, {self.given.build_set}", measured, built.seconds / seconds, 1)
        report("First build, peak memory", "", built.megabytes / 1000, 4, " GB")

    def update(self) -> None:
        url, path, built = self._first_build
        tables = apart(timing.table_ids, path)
        for count, most in ((0, 2), (REVISED, 5)):
            for table in tables[:: len(tables) // REVISED][:count]:
                requests.get(f"{url}/_revise", params={"table": table, "add": "1"}, timeout=60).raise_for_status()
            seconds = self.cbsqa("update", "--index", path).seconds
            report(f"Update, {count} tables revised", f"{seconds:.1f} s", 100 * seconds / built.seconds, most, "%")
        self._source.close()  # Questions go to a stand-in without the revisions.

    def growth(self) -> None:
        url, path, whole = self._first_build
        tables = apart(timing.table_ids, path)
        with patch.dict(os.environ, CBSQA_CACHE=str(self.scratch / "other cache")):
            tenth = self.build_cbs(url, self.scratch / "tenth", ",".join(tables[::10]))
        self.report_growth(f"Build of {len(tables[::10])} and {len(tables)} tables", tenth, whole)
        cells, builds, runs = [], [], []
        for groups in (20, 200):
            export, index = self.scratch / f"{groups}.csv", self.scratch / f"groups-{groups}"
            cells.append(made_up_export(export, groups))
            builds.append(self.cbsqa("build", "files", export, "--index", index))
            runs.append(self.cbsqa("run", "--json", "--index", index, apart(timing.expression_for_all_cells, index)))
        self.report_growth(f"Build from a file of {cells[0]} and {cells[1]} cells", *builds)
        self.report_growth(f"`cbsqa run` of {cells[0] // 20} and {cells[1] // 20} cells", *runs)

    def report_growth(self, what: str, small: Process, large: Process) -> None:
        report(f"{what}, time", f"{small.seconds:.1f} and {large.seconds:.1f} s", large.seconds / small.seconds, 10)
        measured = f"{small.megabytes:.0f} and {large.megabytes:.0f} MB"
        report(f"{what}, memory", measured, large.megabytes / small.megabytes, 10)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("shared", type=Path, help="the folder with the stand-in")
    add("--rows", nargs="+", choices=ROWS, default=ROWS)
    add("--sets", nargs="*", choices=SETS, default=SETS)
    add("--graph", nargs="+", type=Path, default=[], metavar="INDEX", help="its folder's name is its questions' set")
    add("--indexes", type=Path, metavar="DIR", help="use DIR/exact, DIR/bench and so on, and keep those that get built")
    add("--questions", type=Path, default=Path(__file__).with_name("speed_questions.csv"), help="default: %(default)s")
    add("--build-set", choices=(*SETS, "gecko"), default="bench", help="for the rows build, update and growth")
    add("--model", default="neural", help="neural, greedy or a checkpoint")
    add("--clock", choices=list(timing.CLOCKS), default="wall", help="cpu suits a busy machine")
    return parser.parse_args()


def main() -> None:
    given = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        benchmark = Benchmark(given, Path(scratch), running)
        if lacking := [name for name in benchmark.names if len(benchmark.questions(name)) < 2]:
            sys.exit(f"{given.questions} has too few questions for {', '.join(lacking)}")
        threads = os.environ.get("OMP_NUM_THREADS", "unset")
        machine = f"{platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}"
        print(f"{machine}, OMP_NUM_THREADS {threads}, {given.clock} clock\n")
        print("| What | Measured | Ratio | Target |\n|---|---|---|---|")
        for row in (row for row in ROWS if row in given.rows):
            getattr(benchmark, row)()


if __name__ == "__main__":
    main()
