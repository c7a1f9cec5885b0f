"""What an operator can set, and the limits that are fixed."""

from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from cbsqa.errors import InputError

DEFAULT_RATE = "120/minute"
MAX_REQUEST_BYTES = 512 * 1024
"""For a body, and for a URL with its headers: room for a resolved expression over every neighbourhood."""
MAX_FEEDBACK_BYTES = 20 * 1024 * 1024
THREADS = 64


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def origin_of(url: str) -> str:
    """The scheme, host and port, as a browser writes them in its Origin header."""
    try:
        parts = urlsplit(url.lower())
        default_port = {"http": 80, "https": 443}[parts.scheme]
        if not parts.hostname or "*" in parts.netloc or "@" in parts.netloc or parts.port == 0:
            raise ValueError(url)
    except (KeyError, ValueError):
        raise InputError(f"Expected one site's address, such as https://example.org, not {url!r}") from None
    return f"{parts.scheme}://{parts.netloc.removesuffix(f':{default_port}')}"


@dataclass(frozen=True)
class ServerOptions:
    host: str = "127.0.0.1"
    port: int = 8000
    allowed_origins: tuple[str, ...] = ()
    public_url: str | None = None
    proxy: str | None = None
    rate_limit: str | None = None
    """None is DEFAULT_RATE for everyone but the operator's own machine."""
    deadline: float = 20
    log_questions: bool = False
    feedback: bool = True
    datasets: tuple[str, ...] = ()
    """The ids that /text2sparql answers for; if there are none, any."""
