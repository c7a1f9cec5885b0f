"""The API's endpoints, declared once for the routes, the OpenAPI document and the MCP tools."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, get_type_hints

import msgspec

from cbsqa.errors import InputError
from cbsqa.web import messages
from cbsqa.web.service import Service

API_ROOT = "/api/v1"


class Endpoint(NamedTuple):
    method: Literal["GET", "POST"]
    path: str
    request: type[msgspec.Struct]
    operation: Callable[[Service, Any], msgspec.Struct]
    about: str = ""
    """Where the operation's docstring does not apply."""

    @property
    def name(self) -> str:
        return self.operation.__name__

    @property
    def description(self) -> str:
        return self.about or inspect.getdoc(self.operation) or ""

    @property
    def reply(self) -> type[msgspec.Struct]:
        return get_type_hints(self.operation)["return"]


ENDPOINTS = (
    Endpoint("GET", "/ask", messages.AskQuery, Service.ask),
    Endpoint("POST", "/ask", messages.AskRequest, Service.ask),
    Endpoint("GET", "/run", messages.RunRequest, Service.run),
    Endpoint("POST", "/run", messages.RunRequest, Service.run),
    Endpoint("GET", "/tables", messages.TableSearch, Service.search_tables),
    Endpoint("GET", "/tables/{table}", messages.TableRequest, Service.describe_table),
    Endpoint("GET", "/tables/{table}/dimensions/{dimension}/members", messages.MemberSearch, Service.search_members),
    Endpoint("POST", "/feedback", messages.Feedback, Service.give_feedback),
)
_ASK_GRAPH = (
    "Answer a question from the knowledge graph, with the query that gave the answer.\n\n"
    "The status is `answer` (see `columns` and `records`), `clarify` (run one of the `alternatives`) or `no_answer`"
    " (see `reason`). Each question stands by itself."
)
_RUN_GRAPH = (
    "Execute a graph expression as written, without the model.\n\n"
    "`(SELECT clause...)` and `(ASK clause...)` describe one node: `(TYPE type)`, `(IS value)`, and"
    " `(OUT relation clause...)` or `(IN relation clause...)` for a neighbour or value. `(SHOW)` marks what to return."
)
GRAPH_ENDPOINTS = (
    Endpoint("GET", "/ask", messages.GraphAskQuery, Service.ask, _ASK_GRAPH),
    Endpoint("POST", "/ask", messages.GraphAskRequest, Service.ask, _ASK_GRAPH),
    Endpoint("GET", "/run", messages.GraphRunRequest, Service.run, _RUN_GRAPH),
    Endpoint("POST", "/run", messages.GraphRunRequest, Service.run, _RUN_GRAPH),
    Endpoint("POST", "/feedback", messages.GraphFeedback, Service.give_feedback),
)


def offered(service: Service) -> tuple[Endpoint, ...]:
    return GRAPH_ENDPOINTS if service.engine.is_graph else ENDPOINTS


def read_request(given: bytes | Mapping[str, Any], kind: type[msgspec.Struct]) -> Any:
    """From a JSON body, or from named values, in which a number may be text."""
    try:
        if isinstance(given, bytes):
            return msgspec.json.decode(given, type=kind)
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"Invalid request: {str(error)[:200]}") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"The body is not a JSON object in UTF-8: {error}") from error
