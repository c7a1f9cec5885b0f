"""The OpenAPI document, made from the endpoints and their types."""

from collections import defaultdict
from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec

from cbsqa.web.endpoints import API_ROOT, ENDPOINTS, Endpoint
from cbsqa.web.messages import Failure
from cbsqa.web.options import MAX_REQUEST_BYTES

_SCHEMAS = "#/components/schemas/"
FAILURES = {
    400: "A question, expression, parameter or Host header cannot be used.",
    403: "A POST from a site that is not allowed, or feedback where that is off.",
    404: "The path names something that does not exist.",
    413: f"The body has more than {MAX_REQUEST_BYTES // 1024} KiB.",
    429: "Over the rate limit; see the Retry-After header.",
    431: f"The URL and headers have more than {MAX_REQUEST_BYTES // 1024} KiB.",
    502: "The data source refused, or sent a reply that cannot be trusted.",
    503: "The data source is unavailable.",
    504: "The deadline passed.",
    507: "The feedback file is full.",
}


def _json(kind: type) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": {"$ref": _SCHEMAS + kind.__name__}}}}


def _operation(endpoint: Endpoint, request: dict[str, Any]) -> dict[str, Any]:
    summary, _, details = endpoint.description.partition("\n\n")
    failures = {str(status): {"description": text, **_json(Failure)} for status, text in FAILURES.items()}
    operation: dict[str, Any] = {
        "operationId": f"{endpoint.method.lower()}_{endpoint.name}",
        "summary": summary,
        "description": details,
        "responses": {"200": {"description": "Success.", **_json(endpoint.reply)}, **failures},
    }
    if endpoint.method == "POST":
        return operation | {"requestBody": {"required": True, **_json(endpoint.request)}}
    parameters = [
        {
            "name": name,
            "in": "path" if f"{{{name}}}" in endpoint.path else "query",
            "required": name in request["required"],
            # A URL cannot say null: an optional parameter is left out.
            "schema": {key: value for key, value in schema.items() if key != "anyOf" and value is not None}
            | next((option for option in schema.get("anyOf", ()) if option.get("type") != "null"), {}),
        }
        for name, schema in request["properties"].items()
    ]
    return operation | {"parameters": parameters}


@cache
def document(endpoints: tuple[Endpoint, ...] = ENDPOINTS) -> dict[str, Any]:
    types = [Failure, *(kind for endpoint in endpoints for kind in (endpoint.request, endpoint.reply))]
    _, schemas = msgspec.json.schema_components(types, ref_template=_SCHEMAS + "{name}")
    paths: dict[str, dict[str, Any]] = defaultdict(dict)
    for endpoint in endpoints:
        request = schemas[endpoint.request.__name__]
        paths[API_ROOT + endpoint.path][endpoint.method.lower()] = _operation(endpoint, request)
    return {
        "openapi": "3.1.0",
        "info": {"title": "cbsqa", "version": version("cbsqa")},
        "paths": paths,
        "components": {"schemas": schemas},
    }
