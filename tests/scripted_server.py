"""A loopback server whose replies a test writes, for what the CBS stand-in cannot do."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

FAULTS = {
    "reset": "unreachable",
    "429": "status 429",
    "503": "status 503",
    "html": "HTML instead of JSON",
    "truncate": "unreachable|broken reply",
    "hang": "did not answer within",
    "ignore-filter": "ignored the filter",
    "duplicate": "conflicting values",
}
"""The stand-in's faults, each with a pattern for the error that it gives when it lasts."""


class Reply(NamedTuple):
    body: object = b""
    """Bytes, JSON data, or a function that yields pieces of a body without end."""
    status: int | None = 200
    """With None, the body is all that is sent."""
    headers: tuple = ()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.seen.append(self.path)
        reply = self.server.script(self.path)
        body, status, headers = reply if isinstance(reply, Reply) else Reply(reply)
        with suppress(OSError):  # The client may have given up.
            if status:
                self.send_response(status)
                for header in headers:
                    self.send_header(*header)
                self.end_headers()
            for piece in body() if callable(body) else [body]:
                self.wfile.write(piece if isinstance(piece, bytes) else json.dumps(piece).encode())

    do_POST = do_GET


@contextmanager
def scripted_server(script):
    """`script` turns a path into a Reply or a body. The server has `url`, `seen` and a replaceable `script`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.script, server.seen, server.url = script, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def small_cbs(path, tables=("T1", "T2", "T3"), modified="2025-01-01T00:00:00"):
    """A script for Dutch tables that each have one measure, two years and one cell."""
    resource = path.partition("?")[0].rpartition("/")[2]
    rows = {
        "Datasets": [{"Identifier": name, "Title": f"Fietsen; {name}", "Modified": modified} for name in tables],
        "Tables": [],
        "MeasureCodes": [{"Identifier": "M1", "Title": "Fietsen", "Unit": "aantal"}],
        "Dimensions": [{"Identifier": "Perioden", "Title": "Perioden", "Kind": "TimeDimension"}],
        "PeriodenCodes": [{"Identifier": f"{year}JJ00", "Title": str(year)} for year in (2022, 2023)],
        "Observations": [{"Measure": "M1", "Perioden": "2023JJ00", "Value": 7, "ValueAttribute": "None"}],
    }
    if resource == "Properties":
        return {"Modified": modified}
    return {"value": rows[resource]} if resource in rows else Reply(status=404)
