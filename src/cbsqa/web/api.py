"""The routes under /api/v1."""

from functools import partial

import msgspec
from flask import Blueprint, Response, render_template, request

from cbsqa.web import openapi
from cbsqa.web.endpoints import API_ROOT, ENDPOINTS, Endpoint, offered, read_request
from cbsqa.web.service import Service


def json_response(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, mimetype="application/json")


def api_routes(service: Service) -> Blueprint:
    routes = Blueprint("api", __name__, url_prefix=API_ROOT)

    def call(route: Endpoint, **path: str) -> Response:
        # On a graph, an operation on tables is not offered; whoever calls it learns why from the engine.
        endpoint = next(
            (own for own in offered(service) if (own.method, own.path) == (route.method, route.path)), route
        )
        given = request.get_data() if endpoint.method == "POST" else request.args.to_dict() | path
        return json_response(endpoint.operation(service, read_request(given, endpoint.request)))

    for endpoint in ENDPOINTS:
        rule = endpoint.path.replace("{", "<").replace("}", ">")
        name = f"{endpoint.method}_{endpoint.name}"
        routes.add_url_rule(rule, name, partial(call, endpoint), methods=[endpoint.method])

    @routes.get("/openapi.json")
    def specification() -> Response:
        servers = [{"url": service.options.public_url or "/"}]
        return json_response(openapi.document(offered(service)) | {"servers": servers})

    @routes.get("/docs")
    def docs() -> str:
        endpoints = offered(service)
        return render_template(
            "api.html",
            language="en",
            endpoints=endpoints,
            document=openapi.document(endpoints),
            failures=openapi.FAILURES,
        )

    return routes
