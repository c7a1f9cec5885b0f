"""An HTTP reply, read whole within a deadline and a size limit."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

import requests
import urllib3

from cbsqa.errors import SourceError

MAX_DEADLINE = 86_400.0
MAX_REPLY_BYTES = 200_000_000
TOO_SLOW = (requests.Timeout, urllib3.exceptions.TimeoutError, TimeoutError)
FAILED = (requests.RequestException, urllib3.exceptions.HTTPError, UnicodeError)

Reply = tuple[requests.Response, bytes]


def start_download(send: Callable[[], requests.Response], ends: float, sender: str) -> Future[Reply]:
    """`send` makes a streaming request, and `ends` is a time on the monotonic clock.

    In a thread, since a socket's timeout restarts with each byte and does not cover a name look-up.
    """
    outcome: Future[Reply] = Future()

    def download() -> None:
        try:
            with send() as reply:
                body = _body(reply, ends, sender)
            outcome.set_result((reply, body))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=download, daemon=True).start()  # A pool's threads would hold up the exit.
    return outcome


def _body(reply: requests.Response, ends: float, sender: str) -> bytes:
    body = bytearray()
    while chunk := reply.raw.read1(1 << 20, decode_content=True):
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise SourceError(f"{sender} sent more than {MAX_REPLY_BYTES} bytes")
        if time.monotonic() >= ends:
            raise TimeoutError
    reply.raw.release_conn()
    return bytes(body)
