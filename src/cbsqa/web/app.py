"""The WSGI application."""

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException

from cbsqa.engine import Engine
from cbsqa.web.api import api_routes, json_response
from cbsqa.web.failures import failure_of
from cbsqa.web.guards import Guards
from cbsqa.web.options import MAX_REQUEST_BYTES, ServerOptions
from cbsqa.web.page import failure_page, page_routes
from cbsqa.web.service import Service
from cbsqa.web.text2sparql import check_is_rdf, text2sparql_routes


def create_app(engine: Engine, options: ServerOptions | None = None) -> Flask:
    options = options or ServerOptions()
    if options.datasets:
        check_is_rdf(engine)
    service, guards = Service(engine, options), Guards(options)
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = app.config["MAX_FORM_MEMORY_SIZE"] = MAX_REQUEST_BYTES
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.url_map.merge_slashes = False
    app.before_request(guards.check_request)
    app.after_request(guards.add_headers)
    app.register_blueprint(api_routes(service))
    app.register_blueprint(page_routes(service))
    app.register_blueprint(text2sparql_routes(service))

    @app.get("/healthz")
    def health() -> Response:
        manifest = service.engine.backend.index.manifest
        graph = {"graph": manifest.origin.kind, **manifest.counts}
        held = graph if service.engine.is_graph else {"tables": manifest.tables}
        return json_response({"status": "ok", **held, "demo": not service.official})

    @app.errorhandler(Exception)
    def fail(error: Exception) -> Response:
        failure = failure_of(error)
        for_programs = request.path.startswith(("/api/", "/healthz", "/suggestions", "/text2sparql"))
        response = (
            json_response(failure, failure.error.status) if for_programs else failure_page(service, failure.error)
        )
        if isinstance(error, HTTPException):
            response.headers.extend(header for header in error.get_headers() if header[0] != "Content-Type")
        return response

    return app
