"""A SPARQL 1.1 server over HTTP: queries, updates and the Graph Store protocol. A reply is whole or an error."""

import re
import threading
import time
from concurrent.futures import Future
from typing import Any
from urllib.parse import urlsplit

import pyoxigraph as ox
import requests
import urllib3
from requests.auth import AuthBase, HTTPBasicAuth, HTTPDigestAuth

from cbsqa.errors import SourceError, SourceUnavailableError
from cbsqa.sources.addresses import Credentials, split_credentials
from cbsqa.sources.http import MAX_DEADLINE, MAX_REPLY_BYTES
from cbsqa.text import tidy

__all__ = ["Credentials", "SparqlEndpoint"]

_ACCEPT = "application/sparql-results+json"
# Virtuoso writes blank nodes as nodeID://b1, which is no valid label.
_NODE_ID = re.compile(rb'(?<="bnode", "value": ")nodeID://')
_PASSING_STATUSES = (408, 429, 502, 503, 504)


def _auth_asked_for(reply: requests.Response, user: str, password: str) -> AuthBase:
    if "digest" in reply.headers.get("WWW-Authenticate", "").lower():
        return HTTPDigestAuth(user, password)
    return HTTPBasicAuth(user.encode(), password.encode())


class SparqlEndpoint:
    def __init__(self, url: str, *, deadline: float, credentials: Credentials | None = None, name: str = "") -> None:
        """`deadline` is the seconds that one request may take. `self.url` is `url` without its user and password.

        Errors call the server by `name`, else by its address.
        """
        self.url, own = split_credentials(url)
        self._credentials = own or credentials
        self._deadline = min(deadline, MAX_DEADLINE)
        self._name = name or f"The SPARQL server at {self.url.partition('?')[0]}"
        self._auth: AuthBase | None = None
        self._session = requests.Session()
        self._session.headers["User-Agent"] = "cbsqa (question answering over graphs)"

    def query(self, text: str, graph: str | None = None) -> ox.QuerySolutions | ox.QueryBoolean:
        """Runs a SELECT or ASK query, on the server's default graph unless `graph` names another."""
        reply, body = self._post(data={"query": text, "default-graph-uri": graph}, headers={"Accept": _ACCEPT})
        if reply.headers.get("X-SQL-State") == "S1TAT":
            raise SourceUnavailableError(f"{self._name} ran out of time and sent only part of the result")
        if limit := reply.headers.get("X-SPARQL-MaxRows"):
            raise SourceError(f"{self._name} cut the result off at its limit of {tidy(limit)[:20]} rows")
        body, form = _NODE_ID.sub(b"", body), ox.QueryResultsFormat.JSON
        try:
            # The parser is lazy, so a first pass finds a reply that breaks off halfway.
            if isinstance(result := ox.parse_query_results(body, form), ox.QueryBoolean):
                return result
            result.serialize(format=ox.QueryResultsFormat.TSV)
        except (SyntaxError, ValueError, OSError) as error:
            kind = "HTML" if "html" in reply.headers.get("Content-Type", "") else "a broken reply"
            raise SourceUnavailableError(f"{self._name} answered with {kind} instead of SPARQL results") from error
        return ox.parse_query_results(body, form)

    def update(self, text: str) -> None:
        self._post(data={"update": text}, headers={"Accept": _ACCEPT})

    def add_to_graph(self, graph: str, turtle: bytes) -> None:
        """For the address of a Graph Store."""
        self._post(params={"graph": graph}, data=turtle, headers={"Content-Type": "text/turtle"})

    def _post(self, **content: Any) -> tuple[requests.Response, bytes]:
        ends = time.monotonic() + self._deadline
        # From None: the causes spell out the whole address, where a key may be a parameter.
        try:
            reply, body = self._exchange(ends, content)
            if reply.status_code == 401 and self._credentials:
                self._auth = _auth_asked_for(reply, *self._credentials)
                reply, body = self._exchange(ends, content)
        except (requests.Timeout, urllib3.exceptions.TimeoutError, TimeoutError):
            raise SourceUnavailableError(f"{self._name} did not answer within {self._deadline:g} s") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise SourceUnavailableError(f"{self._name} is unreachable ({type(error).__name__})") from None
        status = reply.status_code
        if status in (401, 403):
            cause = "refused the user and password" if self._credentials else "asks for a user and password"
            raise SourceError(f"{self._name} {cause} (status {status})")
        if status in _PASSING_STATUSES:
            raise SourceUnavailableError(f"{self._name} is unavailable (status {status})")
        if 300 <= status < 400:
            target = urlsplit(reply.headers.get("Location", ""))
            place = tidy(f"{target.scheme}://{target.netloc.rpartition('@')[2]}{target.path}".removeprefix("://"))
            raise SourceError(f"{self._name} redirects to {place[:200]}; use that address")
        if status >= 400:
            detail = "" if body.lstrip().startswith(b"<") else tidy(body[:200].decode(errors="replace"))
            raise SourceError(f"{self._name} refused the request with status {status}: {detail}".removesuffix(": "))
        return reply, body

    def _exchange(self, ends: float, content: dict[str, Any]) -> tuple[requests.Response, bytes]:
        """Waits for a thread, since a socket's timeout restarts with each byte."""
        outcome: Future[tuple[requests.Response, bytes]] = Future()

        def download() -> None:
            try:
                outcome.set_result(self._download(ends, content))
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=download, daemon=True).start()
        return outcome.result(ends - time.monotonic())

    def _download(self, ends: float, content: dict[str, Any]) -> tuple[requests.Response, bytes]:
        left = max(0.01, ends - time.monotonic())
        with self._session.post(
            self.url, auth=self._auth, timeout=left, stream=True, allow_redirects=False, **content
        ) as reply:
            body = bytearray()
            while chunk := reply.raw.read1(1 << 20, decode_content=True):
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise SourceError(f"{self._name} sent more than {MAX_REPLY_BYTES} bytes")
                if time.monotonic() >= ends:
                    raise TimeoutError
            reply.raw.release_conn()
            return reply, bytes(body)
