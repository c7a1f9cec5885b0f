"""Accuracy, time and size with search on OpenSearch and the graph in Virtuoso, beside the embedded default.

Starts the CBS stand-in and both servers on loopback (see scripts/install-servers). The questions go to a replica.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import psutil
import pyoxigraph as ox
import requests

from cbsqa import Engine
from cbsqa.building import build_index
from cbsqa.deploying import publisher
from cbsqa.kg_builder.graph_store import GraphStore
from cbsqa.kg_builder.index_folder import IndexFolder, Origin
from cbsqa.kg_builder.servers import SearchAddress, Servers, StoreAddress
from cbsqa.progress import silent
from cbsqa.question_files import read_records
from cbsqa.retrieval.replica import Replica
from cbsqa.sources.sparql_endpoint import SparqlEndpoint

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import OpenSearch, Virtuoso, running

QUESTIONS = {"exact": "everyday-dev", "gecko": "gecko-dev", "bench": "locust-nl-dev"}
TOLERANCE = 0.03
_ANY = "ASK { ?s ?p ?o }"


def megabytes(folder: Path) -> int:
    return round(sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6)


def cpu_seconds(processes: dict[str, psutil.Process]) -> np.ndarray:
    return np.array([sum(process.cpu_times()[:2]) for process in processes.values()])


def answer_all(index: Path, records: list[Any], score: Any, processes: dict[str, psutil.Process]) -> dict[str, Any]:
    """Once, from a new engine: so with no table and no cell cached."""
    engine, answers, times = Engine.open(index), [], []
    engine.load()
    before = cpu_seconds(processes)
    for record in records:
        started = time.perf_counter()
        answers.append(msgspec.to_builtins(engine.ask(record["question"])))
        times.append(1000 * (time.perf_counter() - started))
    spent = 1000 * (cpu_seconds(processes) - before) / len(records)
    return score(records, answers) | {
        "median_and_95th_ms": np.percentile(times, [50, 95]).round().tolist(),
        "cpu_ms_per_question": dict(zip(processes, spent.round(1).tolist(), strict=True)),
    }


def measure(name: str, shared: Path, source: str, work: Path) -> bool:
    score = runpy.run_path(str(shared / "tools" / "score.py"))["score"]
    records = read_records(shared / "cbs" / "questions" / f"{QUESTIONS[name]}.jsonl")
    manifest, folder = build_index(work / "builder", Origin("cbs", source)), IndexFolder(work / "builder")
    embedded = answer_all(folder.path, records, score, {"cbsqa": psutil.Process()})
    print(name, "embedded", json.dumps(embedded), flush=True)

    with running(OpenSearch) as search, running(Virtuoso, buffers=60_000) as store:
        os.environ.update(CBSQA_SPARQL_USER=store.user, CBSQA_SPARQL_PASSWORD=store.password)
        processes = {"cbsqa": psutil.Process()}
        processes |= {"search": psutil.Process(search.process.pid), "store": psutil.Process(store.process.pid)}
        address = SearchAddress("opensearch", search.url)
        servers = Servers(address, StoreAddress(store.url, store.update_url, store.graph_store_url))
        started, before = time.perf_counter(), cpu_seconds(processes)
        publisher(folder, servers, silent)(manifest)
        loaded, spent = time.perf_counter(), cpu_seconds(processes) - before
        Replica(work / "replica", address, servers.name).fetch()
        sizes = {
            "tables": manifest.tables,
            "load_s": round(loaded - started, 1),
            "load_cpu_s": dict(zip(processes, spent.round(1).tolist(), strict=True)),
            "replica_s": round(time.perf_counter() - loaded, 1),
            "triples": len(ox.Store.read_only(str(folder.path / manifest.version / "graph"))),
            "builder_mb": megabytes(folder.path),
            "replica_mb": megabytes(work / "replica"),
            "store_mb": megabytes(store.folder),
        }
        clustered = answer_all(work / "replica", records, score, processes)
        print(name, "servers", json.dumps(clustered), flush=True)
        requests.post(f"{search.url}/{servers.name}/_flush", timeout=60)
        sizes["search_mb"] = megabytes(search.folder / "data")
        sizes["resident_mb"] = {own: round(processes[own].memory_info().rss / 1e6) for own in ("search", "store")}
        started = time.perf_counter()
        GraphStore(servers.store, "benchmark").drop([manifest.deployment.key])
        sizes["drop_s"] = round(time.perf_counter() - started, 1)
        sizes["left_after_drop"] = bool(SparqlEndpoint(store.url, deadline=60).query(_ANY, manifest.deployment.graph))
        print(name, "sizes", json.dumps(sizes), flush=True)
    return abs(clustered["exact"] - embedded["exact"]) <= TOLERANCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with the stand-in, the scorer and the questions")
    parser.add_argument("sets", nargs="+", choices=list(QUESTIONS))
    arguments = parser.parse_args()
    apart = []
    for name in arguments.sets:
        command = [sys.executable, arguments.shared / "tools" / "cbs_standin.py", "--set", name]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as standin:
            try:
                with tempfile.TemporaryDirectory() as work:
                    if not measure(name, arguments.shared, standin.stdout.readline().strip(), Path(work)):
                        apart.append(name)
            finally:
                standin.kill()
    if apart:
        sys.exit(f"The exact match differs by more than {TOLERANCE} on: {', '.join(apart)}")


if __name__ == "__main__":
    main()
