"""Real servers for the tests, on loopback: Virtuoso and OpenSearch. `scripts/install-servers` installs them."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import requests
from requests.auth import HTTPDigestAuth

START_DEADLINE = 240
OPENSEARCH = Path(os.environ.get("CBSQA_OPENSEARCH", "/opt/cbsqa-opensearch"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    """A process with its own folder. `stop` and `start` keep its data and its ports."""

    def __init__(self, folder, command, ready_url, **options):
        self.folder, self.process = folder, None
        self._command, self._ready_url, self._options = command, ready_url, options

    def start(self):
        log = self.folder / "output.log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self._command, cwd=self.folder, stdout=output, stderr=output, **self._options
            )
        ends = time.monotonic() + START_DEADLINE
        while self.process.poll() is None and time.monotonic() < ends:
            with suppress(requests.RequestException):
                if requests.get(self._ready_url, timeout=5).ok:
                    return
            time.sleep(0.2)
        self.process.kill()
        raise RuntimeError(f"{self._command[0]} did not start:\n{log.read_text()[-3000:]}")

    def stop(self):
        self.process.kill()
        self.process.wait()


class Virtuoso(Server):
    """`url` takes queries from anyone. Writing, at `update_url` or `graph_store_url`, needs `user` and `password`."""

    user = password = "dba"
    installed = bool(shutil.which("virtuoso-t"))

    def __init__(self, folder, row_limit=10_000, buffers=20_000):
        self.row_limit, port = row_limit, free_port()
        root = f"http://127.0.0.1:{port}"
        self.url, self.update_url = f"{root}/sparql", f"{root}/sparql-auth"
        self.graph_store_url = f"{root}/sparql-graph-crud-auth"
        (folder / "virtuoso.ini").write_text(
            "[Database]\nDatabaseFile = virtuoso.db\nTransactionFile = virtuoso.trx\nTempStorage = TempDatabase\n"
            "[TempDatabase]\nDatabaseFile = temp.db\nTransactionFile = temp.trx\n"
            f"[Parameters]\nServerPort = 127.0.0.1:{free_port()}\nDisableUnixSocket = 1\nCaseMode = 2\n"
            f"NumberOfBuffers = {buffers}\nMaxDirtyBuffers = {buffers * 3 // 4}\nMaxQueryMem = 256M\n"
            "ThreadsPerQuery = 1\n"
            f"[HTTPServer]\nServerPort = 127.0.0.1:{port}\nServerThreads = 10\nMaxKeepAlives = 10\n"
            f"[SPARQL]\nResultSetMaxRows = {row_limit}\nMaxQueryExecutionTime = 60\n"
        )
        super().__init__(folder, ["virtuoso-t", "+foreground"], f"{self.url}?query=ASK%7B%7D")

    def load(self, turtle, graph="urn:test:graph"):
        """Adds Turtle or N-Triples, given as bytes, to a named graph."""
        requests.post(
            self.graph_store_url,
            params={"graph": graph},
            data=turtle,
            headers={"Content-Type": "text/turtle"},
            auth=HTTPDigestAuth(self.user, self.password),
            timeout=300,
        ).raise_for_status()


class OpenSearch(Server):
    home = OPENSEARCH / "libexec" / "opensearch"
    installed = home.is_dir()

    def __init__(self, folder, heap="384m"):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        config = folder / "config"
        config.mkdir()
        shutil.copy(self.home / "config" / "log4j2.properties", config)
        # Of the stock options, those that it needs; the others log into its home or tune a large heap.
        stock = (self.home / "config" / "jvm.options").read_text().splitlines()
        needed = [line.replace("agent/", f"{self.home}/agent/") for line in stock if "agent" in line or "--add" in line]
        small = [f"-Xms{heap}", f"-Xmx{heap}", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        (config / "jvm.options").write_text("\n".join([*needed, *small]))
        (config / "opensearch.yml").write_text(
            f"discovery.type: single-node\nnetwork.host: 127.0.0.1\nhttp.port: {port}\ntransport.port: {free_port()}\n"
            f"path.data: {folder}/data\npath.logs: {folder}/logs\n"
            "cluster.routing.allocation.disk.threshold_enabled: false\n"
        )
        options = {}
        if os.geteuid() == 0:  # OpenSearch refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            options = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, *folder.rglob("*")):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        environment = {
            "PATH": os.defpath,
            "OPENSEARCH_JAVA_HOME": str(OPENSEARCH / "lib" / "jvm"),
            "OPENSEARCH_PATH_CONF": str(config),
            "OPENSEARCH_TMPDIR": str(folder),
        }
        ready = f"{self.url}/_cluster/health?wait_for_status=yellow&timeout=2s"
        super().__init__(folder, [self.home / "bin" / "opensearch"], ready, env=environment, **options)


@contextmanager
def running(kind, **options):
    # Not under pytest's folder, which another user cannot enter.
    with tempfile.TemporaryDirectory(prefix="cbsqa-server-") as folder:
        server = kind(Path(folder), **options)
        try:
            server.start()
            yield server
        finally:
            if server.process:
                server.stop()


def _if_installed(kind):
    if not kind.installed:
        give_up = pytest.fail if os.environ.get("CBSQA_REQUIRE_SERVERS") == "1" else pytest.skip
        give_up(f"needs {kind.__name__}: run scripts/install-servers")
    return running(kind)


@pytest.fixture(scope="session")
def virtuoso():
    with _if_installed(Virtuoso) as server:
        yield server


@pytest.fixture(scope="session")
def opensearch():
    with _if_installed(OpenSearch) as server:
        yield server
