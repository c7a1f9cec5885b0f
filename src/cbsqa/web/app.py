"""The WSGI application, and the server that runs it."""

import logging
import socket
from collections.abc import Callable
from ipaddress import ip_address
from typing import Any

from flask import Flask, Response, request
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from cbsqa.engine import Engine
from cbsqa.errors import CbsqaError, InputError
from cbsqa.web.api import api_routes, json_response
from cbsqa.web.failures import failure_of
from cbsqa.web.guards import Guards
from cbsqa.web.options import MAX_REQUEST_BYTES, THREADS, ServerOptions
from cbsqa.web.page import failure_page, page_routes
from cbsqa.web.service import Service


def create_app(engine: Engine, options: ServerOptions | None = None) -> Flask:
    options = options or ServerOptions()
    service, guards = Service(engine, options), Guards(options)
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = app.config["MAX_FORM_MEMORY_SIZE"] = MAX_REQUEST_BYTES
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.url_map.merge_slashes = False
    app.before_request(guards.check_request)
    app.after_request(guards.add_headers)
    app.register_blueprint(api_routes(service))
    app.register_blueprint(page_routes(service))

    @app.get("/healthz")
    def health() -> Response:
        return json_response({"status": "ok", "tables": engine.index.manifest.tables, "demo": not service.official})

    @app.errorhandler(Exception)
    def fail(error: Exception) -> Response:
        failure = failure_of(error)
        for_programs = request.path.startswith(("/api/", "/healthz", "/suggestions"))
        response = json_response(failure, failure.error.status) if for_programs else failure_page(failure.error)
        if isinstance(error, HTTPException):
            response.headers.extend(header for header in error.get_headers() if header[0] != "Content-Type")
        return response

    return app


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
        # Waitress refuses in plain text, so a body that is merely too large is left to the application.
        max_request_body_size=32 * MAX_REQUEST_BYTES,
        **proxy_settings,
    )
    announce(f"http://{name}:{listener.getsockname()[1]}/")
    server.run()
