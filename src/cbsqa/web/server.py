"""Runs the application on waitress."""

import logging
import socket
from collections.abc import Callable
from ipaddress import ip_address
from typing import Any, cast

import msgspec
from waitress.channel import HTTPChannel
from waitress.server import BaseWSGIServer, create_server
from waitress.task import ErrorTask

from cbsqa.engine import Engine
from cbsqa.errors import CbsqaError, InputError
from cbsqa.web.app import create_app
from cbsqa.web.failures import failure
from cbsqa.web.options import MAX_REQUEST_BYTES, THREADS, ServerOptions


class _JsonErrorTask(ErrorTask):
    """Gives what waitress refuses by itself the shape of every other error."""

    request: Any

    def execute(self) -> None:
        error = self.request.error
        body = msgspec.json.encode(failure(error.code, f"{error.reason}: {error.body}"))
        error.to_response = lambda *_: (f"{error.code} {error.reason}", [("Content-Type", "application/json")], body)
        super().execute()


class _Channel(HTTPChannel):
    error_task_class = _JsonErrorTask


def _proxy_settings(proxy: str | None) -> dict[str, Any]:
    if not proxy:
        return {}
    try:
        address = str(ip_address(proxy))
    except ValueError:
        raise InputError(f"The proxy must be an IP address, such as 127.0.0.1, not {proxy!r}") from None
    return {"trusted_proxy": address, "trusted_proxy_headers": "x-forwarded-for x-forwarded-proto"}


def serve(engine: Engine, options: ServerOptions, announce: Callable[[str], None]) -> None:
    """Runs until interrupted. `announce` gets the address once questions can be answered."""
    app, proxy_settings = create_app(engine, options), _proxy_settings(options.proxy)
    engine.load()
    del engine  # Or it would keep its version of the index in memory after an update.
    family, name = (socket.AF_INET6, f"[{options.host}]") if ":" in options.host else (socket.AF_INET, options.host)
    try:
        listener = socket.create_server((options.host, options.port), family=family)
    except (OSError, TypeError) as error:
        raise CbsqaError(f"Cannot listen on {name}:{options.port}: {error}") from error
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        app,
        sockets=[listener],
        threads=THREADS,
        ident="cbsqa",
        connection_limit=500,
        channel_timeout=30,
        asyncore_use_poll=True,
        max_request_header_size=MAX_REQUEST_BYTES,
        # Waitress hangs up while the client still sends, which hides its reason; the application refuses sooner.
        max_request_body_size=32 * MAX_REQUEST_BYTES,
        **proxy_settings,
    )
    cast(BaseWSGIServer, server).channel_class = _Channel
    announce(f"http://{name}:{listener.getsockname()[1]}/")
    server.run()
