"""Who may call, how often, and what a browser may do with the reply."""

import math
import time
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

import limits
from flask import Response, request
from werkzeug.exceptions import BadRequest, Forbidden, RequestEntityTooLarge, TooManyRequests

from cbsqa.errors import InputError
from cbsqa.web.options import DEFAULT_RATE, MAX_REQUEST_BYTES, ServerOptions, is_loopback, origin_of

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_FREE = ("static", "page.widget", "health")
_SUGGESTIONS_PER_REQUEST = 5


def _client() -> str:
    """The caller's address; for IPv6 its network, since one subscriber has all addresses in it."""
    try:
        address = ip_address(request.remote_addr or "")
    except ValueError:
        return "unknown"
    if address.version == 4:
        return str(address)
    return str(address.ipv4_mapped or ip_network((int(address), 64), strict=False))


class Guards:
    def __init__(self, options: ServerOptions) -> None:
        self._on_loopback = is_loopback(options.host)
        self._public_origin = origin_of(options.public_url) if options.public_url else ""
        self._origins = set(map(origin_of, options.allowed_origins))
        # Behind a proxy, a call from this machine can be anyone's.
        self._spares_loopback = not (options.rate_limit or options.proxy or options.public_url)
        try:
            self._rate = limits.parse(options.rate_limit or DEFAULT_RATE)
        except ValueError:
            raise InputError(f"Write the rate limit as {DEFAULT_RATE}, not as {options.rate_limit!r}") from None
        self._typing_rate = type(self._rate)(self._rate.amount * _SUGGESTIONS_PER_REQUEST, self._rate.multiples)
        self._limiter = limits.strategies.FixedWindowRateLimiter(limits.storage.MemoryStorage())

    def check_request(self) -> None:
        self._check_host()
        if request.endpoint in _FREE or request.method == "OPTIONS":
            return
        self._check_rate()
        if request.method == "POST":
            self._check_origin()
        if (request.content_length or 0) > MAX_REQUEST_BYTES:
            raise RequestEntityTooLarge(f"The body has more than {MAX_REQUEST_BYTES} bytes")

    def add_headers(self, response: Response) -> Response:
        headers = response.headers
        headers["Content-Security-Policy"] = _POLICY
        headers["X-Content-Type-Options"] = "nosniff"
        # A page's address holds the question, which the sites it links to need not know.
        headers["Referrer-Policy"] = "same-origin"
        headers["Vary"] = "Origin, Accept-Language"
        if request.origin in self._origins:
            headers["Access-Control-Allow-Origin"] = request.origin
            headers["Access-Control-Allow-Headers"] = "Content-Type"
            headers["Access-Control-Expose-Headers"] = "Retry-After"
        return response

    def _check_host(self) -> None:
        """A site can point its own name at 127.0.0.1, and so read a private server through its visitor's browser."""
        if not self._on_loopback or "Host" not in request.headers:
            return
        name = urlsplit(origin_of(f"http://{request.host}")).hostname or ""
        if not is_loopback(name) and name != urlsplit(self._public_origin).hostname:
            raise BadRequest(f"This server does not answer to the name {name[:80]!r}; see its option --public-url")

    def _check_origin(self) -> None:
        origin = request.origin
        if (
            origin
            and origin not in (*self._origins, self._public_origin)
            and origin.partition("://")[2] != request.host
        ):
            raise Forbidden(f"The site {origin[:80]!r} is not allowed; see the server's option --allow-origin")

    def _check_rate(self) -> None:
        if self._spares_loopback and is_loopback(request.remote_addr or ""):
            return
        rate, client = self._typing_rate if request.endpoint == "page.suggestions" else self._rate, _client()
        if not self._limiter.hit(rate, client):
            wait = self._limiter.get_window_stats(rate, client).reset_time - time.time()
            raise TooManyRequests(f"The limit is {rate}", retry_after=max(1, math.ceil(wait)))
