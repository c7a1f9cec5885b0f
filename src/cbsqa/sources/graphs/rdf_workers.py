"""Runs SPARQL on an Oxigraph folder in other processes, since Oxigraph cannot interrupt a query."""

import faulthandler
import os
import pickle
import subprocess
import sys
import threading
import time
import weakref
from contextlib import suppress
from functools import cache
from pathlib import Path

import pyoxigraph as ox

from cbsqa.errors import CbsqaError, IndexUnusableError, SourceError, SourceUnavailableError
from cbsqa.sources.graphs.rdf_terms import rows_of
from cbsqa.sources.graphs.store import Cell
from cbsqa.text import tidy

MAX_WORKERS = 4

_Rows = list[tuple[Cell, ...]]
_Process = subprocess.Popen[bytes]


def damaged_store(folder: Path | str, cause: object) -> IndexUnusableError:
    return IndexUnusableError(f"The RDF store in {folder} is damaged ({cause}); run `cbsqa build` to make it again")


class Workers:
    """Started when first needed. Not by multiprocessing, which would run the caller's script again."""

    def __init__(self, folder: Path, deadline: float) -> None:
        self._deadline = deadline
        self._command = [sys.executable, "-P", "-m", __name__, str(folder.resolve()), str(deadline)]
        self._slots = threading.BoundedSemaphore(MAX_WORKERS)
        self._idle: dict[int, list[_Process]] = {}  # By process id: a fork must not share its parent's pipes.
        self.close = weakref.finalize(self, _stop_idle, self._idle)

    def run(self, query: str) -> _Rows:
        idle = self._idle.setdefault(os.getpid(), [])
        with self._slots:
            worker, began = self._take(idle), time.monotonic()
            try:
                reply = _exchange(worker, query)
            except BaseException as error:
                _stop(worker)
                if not isinstance(error, OSError | EOFError | pickle.UnpicklingError):
                    raise
                late = time.monotonic() - began >= self._deadline
                cause = f"took longer than {self._deadline:g} s" if late else "stopped the process that ran it"
                raise SourceUnavailableError(f"The query {cause}") from None
            idle.append(worker)
        if isinstance(reply, CbsqaError):
            raise reply
        return reply

    def _take(self, idle: list[_Process]) -> _Process:
        with suppress(IndexError):
            while (worker := idle.pop()).poll() is not None:
                _stop(worker)
            return worker
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        pipe = subprocess.PIPE
        return subprocess.Popen(self._command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)


def _exchange(worker: _Process, query: str) -> _Rows | CbsqaError:
    assert worker.stdin and worker.stdout
    pickle.dump(query, worker.stdin)
    worker.stdin.flush()
    return pickle.load(worker.stdout)


def _stop(worker: _Process) -> None:
    worker.kill()
    with suppress(OSError), worker:
        pass


def _stop_idle(idle: dict[int, list[_Process]]) -> None:
    for worker in idle.pop(os.getpid(), []):
        _stop(worker)


@cache
def _opened(folder: str) -> ox.Store:
    return ox.Store.read_only(folder)


def _answer(folder: str, query: str) -> _Rows | CbsqaError:
    try:
        result = _opened(folder).query(query)
        if isinstance(result, ox.QueryTriples):
            return SourceError("The graph refused the query: it is no SELECT or ASK")
        return rows_of(result)
    except (SyntaxError, ValueError, OSError, RuntimeError) as error:
        cause = tidy(str(error))[:200]
        if isinstance(error, OSError) or not _opened.cache_info().currsize:
            return damaged_store(folder, cause)
        return SourceError(f"The graph refused the query: {cause}")


def _serve(folder: str, deadline: float) -> None:
    """Until the pipe closes."""
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        query = pickle.load(sys.stdin.buffer)
        # This watchdog needs neither the interpreter's lock nor a living parent.
        faulthandler.dump_traceback_later(deadline, exit=True)
        reply = _answer(folder, query)
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve(sys.argv[1], float(sys.argv[2]))
