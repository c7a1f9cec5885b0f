"""The address of a server, apart from its secrets."""

from urllib.parse import unquote, urlsplit

from cbsqa.errors import InputError

Credentials = tuple[str, str]


def split_credentials(url: str) -> tuple[str, Credentials | None]:
    """The address without a user and password, which is safe to show and to store, and those two."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise InputError("A server's address must have the form http://host:port/path or https://host/path")
    credentials = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(), credentials
