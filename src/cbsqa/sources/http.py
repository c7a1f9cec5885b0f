"""JSON over HTTP with a deadline, bounded retries and few requests at once."""

import codecs
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import urljoin, urlsplit

import msgspec
import requests
import tenacity
import urllib3

from cbsqa.errors import NotFoundError, SourceError, SourceUnavailableError
from cbsqa.sources.replies import FAILED, MAX_DEADLINE, TOO_SLOW, Reply, start_download
from cbsqa.text import tidy

ATTEMPTS = 4
PARALLEL_REQUESTS = 4
SLOT_SECONDS = 0.5
"""A request that takes longer gives its place to the next, so that hung ones hold nobody up."""
MAX_REDIRECTS = 5
MAX_PAGES = 500

Row = dict[str, Any]
_BACKOFF = tenacity.wait_exponential(multiplier=0.2)


class RejectedError(SourceError):
    """The service would not take the request as it was written."""


class DroppedError(SourceUnavailableError):
    """The connection ended without a reply."""


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return max(_BACKOFF(state), getattr(error, "retry_after", 0))


def _retry_after(reply: requests.Response) -> float:
    try:
        return urllib3.Retry().parse_retry_after(reply.headers.get("Retry-After", "0"))
    except (urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
        return 0


def _on_same_host(url: str, link: str, what: str) -> str:
    """Where a link in the reply to `url` leads. What began encrypted stays so."""
    with suppress(ValueError):
        here, there = urlsplit(url), urlsplit(urljoin(url, link))
        same_port = there.port == here.port or {there.port, here.port} <= {None, 80, 443}
        if there.scheme in ("http", "https") and there.hostname == here.hostname and same_port:
            if (here.scheme, there.scheme) != ("http", "https"):
                there = there._replace(scheme=here.scheme, netloc=here.netloc)
            if "@" not in there.netloc:
                return there.geturl()
    raise SourceError(f"CBS {what} another host: {tidy(link)[:200]}")


class _OneHostSession(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> str | None:
        if not resp.is_redirect:
            return None
        resp.close()  # Else its body is read, whatever its size.
        return _on_same_host(resp.url, resp.headers["Location"], "redirects to")


class JsonClient:
    def __init__(self, deadline: float) -> None:
        """`deadline` is the seconds that one request may take, retries included."""
        self._deadline = min(deadline, MAX_DEADLINE)
        self._slots = threading.BoundedSemaphore(PARALLEL_REQUESTS)
        self._session = _OneHostSession()
        self._session.max_redirects = MAX_REDIRECTS
        self._session.headers.update({"User-Agent": "cbsqa (question answering over StatLine)"})

    def rows(self, url: str, check: Callable[[list[Row]], object] | None = None, ends: float = math.inf) -> list[Row]:
        """Every row of an OData collection. A page for which `check` raises SourceUnavailableError is asked again."""
        found: list[Row] = []
        for _ in range(MAX_PAGES):
            page = self.page(url, check, ends)
            found += page["value"]
            if not (link := page.get("@odata.nextLink") or page.get("odata.nextLink")):
                return found
            url, ends = _on_same_host(url, str(link), "links its next page to"), math.inf
        raise SourceError(f"CBS sent more than {MAX_PAGES} pages for {url}")

    def page(self, url: str, check: Callable[[list[Row]], object] | None = None, ends: float = math.inf) -> Row:
        def read(body: Row) -> Row:
            rows = body.get("value")
            if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
                raise SourceUnavailableError(f"CBS sent no list of rows for {url}")
            if check:
                check(rows)
            return body

        return self.get(url, read, ends)

    def get(self, url: str, read: Callable[[Row], Row] = dict, ends: float = math.inf) -> Row:
        """`ends`, a time on the monotonic clock, brings the deadline forward."""
        seconds = min(self._deadline, ends - time.monotonic())
        ends = time.monotonic() + seconds
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(SourceUnavailableError),
            stop=tenacity.stop_after_attempt(ATTEMPTS) | tenacity.stop_before_delay(seconds),
            wait=_pause,
            reraise=True,
        )
        # Silent for half the time at most, so that one dead connection leaves time for another try.
        return retrying(lambda: read(self._attempt(url, ends, max(0.05, seconds / 2))))

    def _attempt(self, url: str, ends: float, silence: float) -> Row:
        place = url.partition("?")[0]
        try:
            reply, body = self._in_time(url, ends, silence)
        except TOO_SLOW as error:
            raise SourceUnavailableError(f"CBS did not answer within {self._deadline:g} s at {place}") from error
        except FAILED as error:
            kind = DroppedError if isinstance(error, requests.ConnectionError) else SourceUnavailableError
            raise kind(f"CBS is unreachable at {place} ({type(error).__name__})") from error
        return _decoded(reply, body, place)

    def _in_time(self, url: str, ends: float, silence: float) -> Reply:
        send = partial(self._session.get, url, timeout=silence, stream=True)
        if not self._slots.acquire(timeout=max(0, ends - time.monotonic())):
            raise TimeoutError
        try:
            outcome = start_download(send, ends, f"CBS at {url.partition('?')[0]}")
            wait([outcome], min(SLOT_SECONDS, ends - time.monotonic()))
        finally:
            self._slots.release()
        return outcome.result(ends - time.monotonic())


def _decoded(reply: requests.Response, body: bytes, place: str) -> Row:
    status = reply.status_code
    if status == 404:
        raise NotFoundError(f"CBS has nothing at {place} (status 404)")
    if status in (408, 429) or status >= 500:
        raise SourceUnavailableError(f"CBS is unavailable: status {status} at {place}", _retry_after(reply))
    if status != 200:
        detail = tidy(body[:200].decode(errors="replace")) or "no reason given"
        raise RejectedError(f"CBS refused the request with status {status} at {place}: {detail}")
    try:
        return msgspec.json.decode(body.removeprefix(codecs.BOM_UTF8), type=dict)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        kind = "HTML" if body.lstrip().startswith(b"<") else "a broken reply"
        raise SourceUnavailableError(f"CBS answered with {kind} instead of JSON at {place} (status 200)") from error
