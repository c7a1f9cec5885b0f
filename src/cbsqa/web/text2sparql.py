"""The protocol of the Text2SPARQL challenge: a question in, a query out."""

import msgspec
from flask import Blueprint, Response, request
from werkzeug.exceptions import NotFound, UnprocessableEntity

from cbsqa.engine import Engine
from cbsqa.errors import InputError
from cbsqa.web.api import json_response
from cbsqa.web.service import Service

NO_RESULTS = "SELECT ?answer WHERE { ?answer <urn:cbsqa:no-reading> ?value }"


class Translation(msgspec.Struct):
    dataset: str
    question: str
    query: str


def check_is_rdf(engine: Engine) -> None:
    if (kind := engine.backend.index.manifest.origin.kind) != "rdf":
        held = "a Cypher graph" if kind == "cypher" else "tables"
        raise InputError(f"Text2SPARQL needs an index of an RDF graph, and this index holds {held}")


def _best_query(engine: Engine, question: str) -> str:
    """However unsure the reading is: the protocol has no way to ask back."""
    readings = engine.graph.read(question)
    return engine.graph.executor.statement(readings[0].expression).text if readings else NO_RESULTS


def _required(name: str) -> str:
    if not (value := request.args.get(name, "")).strip():
        raise UnprocessableEntity(f"The parameter `{name}` is missing")
    return value


def text2sparql_routes(service: Service) -> Blueprint:
    routes = Blueprint("text2sparql", __name__)

    @routes.get("/text2sparql")
    def translate() -> Response:
        check_is_rdf(engine := service.engine)
        dataset, question, known = _required("dataset"), _required("question"), service.options.datasets
        if known and dataset not in known:
            raise NotFound(f"Unknown dataset {dataset[:200]!r}; this server has {', '.join(known)}")
        service.log(question)
        return json_response(Translation(dataset, question, service.in_time(lambda: _best_query(engine, question))))

    return routes
