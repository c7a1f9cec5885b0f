"""A loopback proxy before OpenSearch, for what that server cannot show.

It lets the official Elasticsearch client in, which wants its own product header and media types. And it stands in for
vector search, which this OpenSearch lacks: it keeps the vectors that pass, and answers both servers' k-NN queries.
"""

import json
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import requests


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.headers_seen = self.headers
        status, content = proxy.fault or self._answer(body)
        with suppress(OSError):  # The client may have given up.
            self.send_response(status)
            self.send_header("X-Elastic-Product", "Elasticsearch")
            self.send_header("Content-Type", "text/html" if content.startswith(b"<") else "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_PUT = do_DELETE = do_GET

    def _answer(self, body):
        proxy = self.server
        index, _, action = self.path[1:].partition("?")[0].partition("/")
        if self.command == "PUT" and not action:
            layout = json.loads(body)
            layout["settings"].pop("knn", None)
            proxy.vector_field = layout["mappings"]["properties"].pop("vector")
            body = json.dumps(layout)
        elif action == "_bulk":
            documents = map(json.loads, body.splitlines()[1::2])
            proxy.vectors[index] |= {own["row"]: np.array(own["vector"]) for own in documents if "vector" in own}
        elif action == "_search" and (knn := (search := json.loads(body))["query"].get("knn")):
            proxy.vector_queries += 1
            vector = knn["query_vector"] if "field" in knn else knn["vector"]["vector"]
            rows, vectors = list(proxy.vectors[index]), np.stack(list(proxy.vectors[index].values()))
            scores = (1 + vectors @ vector / np.linalg.norm(vectors, axis=1)) / 2
            hits = [{"sort": [scores[at], rows[at]]} for at in np.argsort(-scores)[: search["size"]]]
            return 200, json.dumps({"timed_out": False, "_shards": {"failed": 0}, "hits": {"hits": hits}}).encode()
        kind = "application/x-ndjson" if action == "_bulk" else "application/json"
        reply = requests.request(
            self.command, proxy.target + self.path, data=body, headers={"Content-Type": kind}, timeout=120
        )
        return reply.status_code, reply.content


@contextmanager
def search_proxy(target):
    """While its `fault` is a status and a body, the proxy answers with those."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as proxy:
        proxy.target, proxy.url, proxy.fault = target, f"http://127.0.0.1:{proxy.server_port}", None
        proxy.vectors, proxy.vector_queries = defaultdict(dict), 0
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
