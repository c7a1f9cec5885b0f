"""The address of a server, apart from its secrets."""

import os
from typing import Literal
from urllib.parse import unquote, urlsplit

from cbsqa.errors import InputError

Credentials = tuple[str, str]
Role = Literal["SEARCH", "SPARQL"]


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


def credentials(role: Role) -> Credentials | None:
    user = os.environ.get(f"CBSQA_{role}_USER")
    return (user, os.environ.get(f"CBSQA_{role}_PASSWORD", "")) if user else None


def check_address(url: str | None, role: Role) -> None:
    if url is not None and split_credentials(url)[1]:
        raise InputError(
            f"The index remembers this address, so give its user and password in CBSQA_{role}_USER and "
            f"CBSQA_{role}_PASSWORD"
        )
