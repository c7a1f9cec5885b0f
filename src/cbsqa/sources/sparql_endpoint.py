"""A SPARQL 1.1 server over HTTP: queries, updates and the Graph Store protocol. A reply is whole or an error."""

import json
import re
import time
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import pyoxigraph as ox
import requests
from requests.auth import AuthBase, HTTPBasicAuth, HTTPDigestAuth

from cbsqa.errors import SourceError, SourceUnavailableError
from cbsqa.sources.addresses import Credentials, split_credentials
from cbsqa.sources.iris import valid_iri
from cbsqa.sources.replies import FAILED, MAX_DEADLINE, TOO_SLOW, Reply, start_download
from cbsqa.text import tidy

_ACCEPT = "application/sparql-results+json"
# Virtuoso writes blank nodes as nodeID://b1, which is no valid label.
_NODE_ID = re.compile(rb'(?<="bnode", "value": ")nodeID://')
_PASSING_STATUSES = (408, 429, 502, 503, 504)


class RowLimitError(SourceError):
    """The server sent only the first `limit` rows."""

    def __init__(self, message: str, limit: int) -> None:
        super().__init__(message)
        self.limit = limit


def _parsed(body: bytes) -> ox.QuerySolutions | ox.QueryBoolean:
    # The parser is lazy, so a first pass finds a reply that breaks off halfway.
    ox.parse_query_results(body, ox.QueryResultsFormat.JSON).serialize(format=ox.QueryResultsFormat.TSV)
    return ox.parse_query_results(body, ox.QueryResultsFormat.JSON)


def _with_valid_iris(term: dict[str, Any]) -> dict[str, Any]:
    key = "value" if term.get("type") == "uri" else "datatype"
    return term | {key: valid_iri(term[key])} if isinstance(term.get(key), str) else term


def _results(body: bytes) -> ox.QuerySolutions | ox.QueryBoolean:
    try:
        return _parsed(body)
    except (SyntaxError, ValueError):
        return _parsed(json.dumps(json.loads(body, object_hook=_with_valid_iris)).encode())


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
        if limit := tidy(reply.headers.get("X-SPARQL-MaxRows"))[:20]:
            message = f"{self._name} cut the result off at its limit of {limit} rows"
            raise RowLimitError(message, int(limit)) if limit.isdecimal() else SourceError(message)
        try:
            return _results(_NODE_ID.sub(b"", body))
        except (SyntaxError, ValueError, OSError, RecursionError) as error:
            kind = "HTML" if "html" in reply.headers.get("Content-Type", "") else "a broken reply"
            raise SourceUnavailableError(f"{self._name} answered with {kind} instead of SPARQL results") from error

    def update(self, text: str) -> None:
        self._post(data={"update": text}, headers={"Accept": _ACCEPT})

    def add_to_graph(self, graph: str, turtle: bytes) -> None:
        """For the address of a Graph Store."""
        self._post(params={"graph": graph}, data=turtle, headers={"Content-Type": "text/turtle"})

    def _post(self, **content: Any) -> Reply:
        ends = time.monotonic() + self._deadline
        # From None: the causes spell out the whole address, where a key may be a parameter.
        try:
            reply, body = self._exchange(ends, content)
            if reply.status_code == 401 and self._credentials:
                self._auth = _auth_asked_for(reply, *self._credentials)
                reply, body = self._exchange(ends, content)
        except TOO_SLOW:
            raise SourceUnavailableError(f"{self._name} did not answer within {self._deadline:g} s") from None
        except FAILED as error:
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

    def _exchange(self, ends: float, content: dict[str, Any]) -> Reply:
        left = max(0.01, ends - time.monotonic())
        send = partial(
            self._session.post, self.url, auth=self._auth, timeout=left, stream=True, allow_redirects=False, **content
        )
        return start_download(send, ends, self._name).result(ends - time.monotonic())
