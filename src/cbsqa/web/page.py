"""The search page. `/fragment` is the same search box without the page around it, for the script and the widget."""

from datetime import date
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, Response, current_app, render_template, request

from cbsqa.answers.answer import Answer
from cbsqa.answers.compose import DEMO_MARK, interface_language
from cbsqa.answers.export import as_csv, records_as_csv
from cbsqa.errors import InputError
from cbsqa.retrieval.question import MAX_QUESTION_LENGTH
from cbsqa.sexpr.parser import parse
from cbsqa.text import GRAPH_LANGUAGES, LANGUAGES, GraphLanguage, Language
from cbsqa.web import messages
from cbsqa.web.api import json_response
from cbsqa.web.card import Card, card_of, question_back
from cbsqa.web.controls import UnclearMemberError, amended
from cbsqa.web.endpoints import read_request
from cbsqa.web.examples import Examples
from cbsqa.web.service import Service
from cbsqa.web.suggestions import member_suggestions, question_suggestions

_LONGEST_CONTEXT = 3500
"""Room for all municipalities. With more, a proxy would refuse the URL of every next question."""


def _answer_language(service: Service, fallback: Language | None = None) -> GraphLanguage:
    known = GRAPH_LANGUAGES if service.engine.is_graph else LANGUAGES
    wishes = (request.args.get("lang"), fallback, request.accept_languages.best_match(LANGUAGES))
    return next((own for wish in wishes for own in known if own == wish), known[0])


def _language(service: Service, fallback: Language | None = None) -> Language:
    return interface_language(_answer_language(service, fallback))


def _render(service: Service, status: int = 200, card: Card | None = None, **shown: Any) -> Response:
    template = "box.html" if request.path == "/fragment" else "page.html"
    language = _language(service, card.language if card else None)
    return Response(render_template(template, language=language, card=card, **shown), status)


def failure_page(service: Service, problem: messages.Problem) -> Response:
    return _render(service, problem.status, problem=problem)


def _query(**parameters: str | None) -> str:
    return "?" + urlencode({name: value for name, value in parameters.items() if value}, safe="()")


def page_routes(service: Service) -> Blueprint:
    routes, examples = Blueprint("page", __name__), Examples(service)

    @routes.app_context_processor
    def everywhere() -> dict[str, Any]:
        return {
            # Links are relative, so that a proxy can put the site under any path.
            "root": "../" * (request.path.count("/") - 1) or "./",
            "site": lambda: (service.options.public_url or request.url_root).rstrip("/") + "/",
            "query": _query,
            "question": request.args.get("q", "")[:MAX_QUESTION_LENGTH].strip(),
            "context": request.args.get("context", ""),
            "options": service.options,
            "manifest": service.engine.backend.index.manifest,
            "is_graph": service.engine.is_graph,
            "demo_mark": None if service.official else DEMO_MARK,
            "longest_question": MAX_QUESTION_LENGTH,
            "longest_context": _LONGEST_CONTEXT,
            "today": date.today(),
        }

    def run(expression: str) -> Answer:
        if service.engine.is_graph:
            return service.run(messages.GraphRunRequest(expression, _answer_language(service)))
        return service.run(messages.RunRequest(expression, _language(service)))

    def run_card(expression: str) -> Card:
        if service.engine.is_graph:
            return card_of(service, run(expression))
        tree, language = parse(expression), _language(service)
        try:
            tree = amended(tree, service.engine.index.graph.table, request.args.getlist)
        except UnclearMemberError as error:
            return card_of(service, question_back(error, language), tree)
        return card_of(service, run(str(tree)), tree)

    @routes.get("/")
    @routes.get("/fragment")
    def search() -> Response:
        if expression := request.args.get("e"):
            return _render(service, card=run_card(expression))
        if question := request.args.get("q", "").strip():
            answer = service.ask(messages.AskRequest(question, request.args.get("context")))
            return _render(service, card=card_of(service, answer, context=request.args.get("context", "")))
        return _render(service, examples=examples.get(_language(service)))

    @routes.get("/answer.csv")
    def download() -> Response:
        answer = run(request.args.get("e", ""))
        if answer.status != "answer":
            raise InputError(answer.text)
        text = records_as_csv(answer) if service.engine.is_graph else as_csv(answer)
        # Without the byte order mark, Excel misreads accents.
        content, headers = text.encode("utf-8-sig"), {"Content-Disposition": "attachment; filename=cbsqa.csv"}
        return Response(content, mimetype="text/csv", headers=headers)

    @routes.post("/feedback")
    def feedback() -> Response:
        service.give_feedback(read_request(request.form.to_dict(), messages.Feedback))
        return _render(service, thanked=request.form["expression"])

    @routes.get("/suggestions")
    def suggestions() -> Response:
        typed, language = request.args.get("q", "")[:MAX_QUESTION_LENGTH], _language(service)
        if table := request.args.get("table"):
            dimension = service.dimension(table, request.args.get("dimension", ""))
            return json_response(member_suggestions(dimension, typed, language))
        known = examples.known(language)
        return json_response(service.in_time(lambda: question_suggestions(service.engine, typed, language, known)))

    @routes.get("/widget.js")
    def widget() -> Response:
        return current_app.send_static_file("widget.js")

    return routes
