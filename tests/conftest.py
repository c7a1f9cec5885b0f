"""Real parts for the tests: the CBS stand-in on loopback, and indexes built from it."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests
from bolt_server import bolt_server  # noqa: F401
from hypothesis import settings
from servers import opensearch, virtuoso  # noqa: F401

from cbsqa import Engine
from cbsqa.building import build_index, demo_index
from cbsqa.kg_builder.index_folder import Origin

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
SERVERS = {"bolt_server", "opensearch", "virtuoso"}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


def pytest_configure():
    # Kept between runs, so that the encoder is prepared once.
    os.environ["CBSQA_CACHE"] = str(ROOT / ".test_cache")


def pytest_sessionstart(session):
    if session.config.getoption("numprocesses"):
        demo_index()  # Fills the cache before the workers start.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file stays on one worker, and the files that use a server share one, so that nothing starts twice."""
    with_servers = {item.path for item in items if SERVERS.intersection(item.fixturenames)}
    for item in items:
        item.add_marker(pytest.mark.xdist_group("servers" if item.path in with_servers else item.path.stem))


class StandIn:
    def __init__(self, url):
        self.url = url

    def control(self, path, **parameters):
        return requests.get(f"{self.url}/{path}", params=parameters, timeout=10).json()

    def requests_seen(self):
        """The paths requested since the last call."""
        return self.control("_log")

    def spoil(self, kind, times=1):
        self.control("_fault", kind=kind, times=times)


@contextmanager
def running_standin(*options):
    command = [sys.executable, SHARED / "tools" / "cbs_standin.py", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield StandIn(process.stdout.readline().strip())
        finally:
            process.kill()


@pytest.fixture(scope="session", autouse=True)
def away_from_cbs(tmp_path_factory):
    """No test touches the user's index, and a default build meets a closed loopback port."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.setenv("CBSQA_BASE_URL", "http://127.0.0.1:9")
        patch.delenv("CBSQA_INDEX", raising=False)
        yield


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "tools" / "cbs_standin.py").exists():
        if os.environ.get("CBSQA_REQUIRE_SHARED"):
            pytest.fail(f"{SHARED} is missing")
        pytest.skip("needs the real tables and the CBS stand-in in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def standin(shared):
    """Serves the 40 tables with full metadata. A test that revises or withdraws a table starts its own."""
    with running_standin("--set", "exact") as server:
        yield server


@pytest.fixture(scope="session")
def exact_index(standin, tmp_path_factory):
    path = tmp_path_factory.mktemp("exact")
    build_index(path, Origin("cbs", standin.url))
    return path


@pytest.fixture(scope="session")
def greedy(exact_index):
    return Engine.open(exact_index, model="greedy")


@pytest.fixture(scope="session")
def demo():
    return Engine.open(demo_index(), model="greedy")
