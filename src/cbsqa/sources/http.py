"""JSON over HTTP with a deadline, bounded retries and few requests at once."""

import codecs
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin, urlsplit

import msgspec
import requests
import tenacity
import urllib3

from cbsqa.errors import NotFoundError, SourceError, SourceUnavailableError
from cbsqa.text import tidy

ATTEMPTS = 4
PARALLEL_REQUESTS = 4
MAX_PAGES = 500
MAX_DEADLINE = 86_400.0
MAX_REPLY_BYTES = 200_000_000

Row = dict[str, Any]
_BACKOFF = tenacity.wait_exponential(multiplier=0.2)


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return max(_BACKOFF(state), getattr(error, "retry_after", 0))


def _retry_after(reply: requests.Response) -> float:
    try:
        return urllib3.Retry().parse_retry_after(reply.headers.get("Retry-After", "0"))
    except (urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
        return 0


def _next_page(url: str, link: str) -> str:
    with suppress(ValueError):
        if urlsplit(following := urljoin(url, link)).netloc == urlsplit(url).netloc:
            return following
    raise SourceError(f"CBS links its next page to another host: {tidy(link)[:200]}")


def _interrupt(reply: requests.Response) -> None:
    with suppress(OSError, ValueError, RuntimeError):  # The reply may have ended just now.
        reply.raw.shutdown()


class JsonClient:
    def __init__(self, deadline: float) -> None:
        """`deadline` is the seconds that one request may take, retries included."""
        self._deadline = min(deadline, MAX_DEADLINE)
        self._slots = threading.BoundedSemaphore(PARALLEL_REQUESTS)
        self._session = requests.Session()
        self._session.headers.update({"User-Agent": "cbsqa (question answering over StatLine)"})

    def rows(self, url: str, check: Callable[[list[Row]], object] | None = None) -> list[Row]:
        """Every row of an OData collection. A page for which `check` raises SourceUnavailableError is asked again."""
        found: list[Row] = []
        for _ in range(MAX_PAGES):
            page = self._page(url, check)
            found += page["value"]
            if not (link := page.get("@odata.nextLink") or page.get("odata.nextLink")):
                return found
            url = _next_page(url, str(link))
        raise SourceError(f"CBS sent more than {MAX_PAGES} pages for {url}")

    def _page(self, url: str, check: Callable[[list[Row]], object] | None) -> Row:
        def read(body: Row) -> Row:
            rows = body.get("value")
            if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
                raise SourceUnavailableError(f"CBS sent no list of rows for {url}")
            if check:
                check(rows)
            return body

        return self.get(url, read)

    def get(self, url: str, read: Callable[[Row], Row] = dict) -> Row:
        ends = time.monotonic() + self._deadline
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(SourceUnavailableError),
            stop=tenacity.stop_after_attempt(ATTEMPTS) | tenacity.stop_before_delay(self._deadline),
            wait=_pause,
            reraise=True,
        )
        return retrying(lambda: read(self._attempt(url, ends)))

    def _attempt(self, url: str, ends: float) -> Row:
        place = url.partition("?")[0]
        if not self._slots.acquire(timeout=max(0, ends - time.monotonic())):
            raise SourceUnavailableError(f"CBS is too slow: earlier requests still wait for {place}")
        try:
            reply, body = self._download(url, ends)
        except (requests.Timeout, urllib3.exceptions.TimeoutError, TimeoutError) as error:
            raise SourceUnavailableError(f"CBS did not answer within {self._deadline:g} s at {place}") from error
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise SourceUnavailableError(f"CBS is unreachable at {place} ({type(error).__name__})") from error
        finally:
            self._slots.release()
        if reply.status_code == 404:
            raise NotFoundError(f"CBS has nothing at {place} (status 404)")
        if reply.status_code == 429 or reply.status_code >= 500:
            message = f"CBS is unavailable: status {reply.status_code} at {place}"
            raise SourceUnavailableError(message, _retry_after(reply))
        if reply.status_code != 200:
            detail = tidy(body[:200].decode(errors="replace"))
            raise SourceError(f"CBS refused the request with status {reply.status_code} at {place}: {detail}")
        try:
            return msgspec.json.decode(body.removeprefix(codecs.BOM_UTF8), type=dict)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            kind = "HTML" if body.lstrip().startswith(b"<") else "a broken reply"
            raise SourceUnavailableError(f"CBS answered with {kind} instead of JSON at {place}") from error

    def _download(self, url: str, ends: float) -> tuple[requests.Response, bytes]:
        # Half the deadline at most, so that one silent connection leaves time for another try.
        silence = max(0.05, min(self._deadline / 2, ends - time.monotonic()))
        with self._session.get(url, timeout=silence, stream=True) as reply:
            # A timeout restarts with each byte that arrives, so it cannot keep the deadline by itself.
            watchdog = threading.Timer(ends - time.monotonic(), _interrupt, [reply])
            watchdog.start()
            body = bytearray()
            try:
                while chunk := reply.raw.read1(1 << 20, decode_content=True):
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise SourceError(f"CBS sent more than {MAX_REPLY_BYTES} bytes for {url}")
            finally:
                watchdog.cancel()
                if time.monotonic() >= ends:
                    raise TimeoutError
            reply.raw.release_conn()
            return reply, bytes(body)
