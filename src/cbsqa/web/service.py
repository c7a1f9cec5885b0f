"""What the page, the API and MCP can ask of an engine, each within a deadline."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from datetime import date
from typing import TypeVar

import flask
import msgspec
from werkzeug.exceptions import Forbidden, GatewayTimeout, HTTPException, NotFound

from cbsqa.answers.answer import Answer
from cbsqa.answers.compose import table_reference
from cbsqa.engine import Engine
from cbsqa.errors import ExpressionError, InputError
from cbsqa.execution.refusals import RefusalError
from cbsqa.retrieval.graphs.matching import read_words
from cbsqa.sexpr.graphs.parser import parse as parse_graph_expression
from cbsqa.sexpr.parser import parse
from cbsqa.sources.defaults import default_member
from cbsqa.sources.tables import Dimension, Table
from cbsqa.web import messages
from cbsqa.web.feedback import FeedbackFile
from cbsqa.web.following import follow_alias
from cbsqa.web.live_engine import LiveEngine
from cbsqa.web.members import matching_members
from cbsqa.web.options import THREADS, ServerOptions

Outcome = TypeVar("Outcome")
question_log = logging.getLogger("cbsqa.questions")


class FeedbackFull(HTTPException):
    code = 507
    description = "The feedback file is full; the operator must move it aside"


class Service:
    """The docstrings of the operations are their descriptions in OpenAPI and MCP."""

    def __init__(self, engine: Engine, options: ServerOptions) -> None:
        self._live, self.options = LiveEngine(engine), options
        follow_alias(self._live)
        # More than the server's threads, since work that is past its deadline runs on until the source gives up.
        self.workers = ThreadPoolExecutor(4 * THREADS, "cbsqa-engine")

    @property
    def engine(self) -> Engine:
        """One HTTP request sees one version of the index, from its answer to its page."""
        if not flask.has_request_context():
            return self._live.current()
        if "engine" not in flask.g:
            flask.g.engine = self._live.current()
        return flask.g.engine

    @property
    def official(self) -> bool:
        return self.engine.backend.official

    def in_time(self, work: Callable[[], Outcome], seconds: float | None = None) -> Outcome:
        seconds = seconds or self.options.deadline
        future = self.workers.submit(copy_context().run, work)
        if not wait([future], seconds).done:
            future.cancel()
            raise GatewayTimeout(f"No answer within {seconds:g} s; the data source may be slow, so try again")
        return future.result()

    def log(self, question: str) -> None:
        if self.options.log_questions:
            question_log.info(msgspec.json.encode({"question": question}).decode())

    def ask(self, request: messages.AskRequest | messages.GraphAskRequest) -> Answer:
        """Answer a question in Dutch or English with a figure of Statistics Netherlands (CBS) and its source cell.

        The status is `answer`, `clarify` (run one of the `alternatives`) or `no_answer` (see `reason`).
        """
        self.log(request.question)
        context = request.context if isinstance(request, messages.AskRequest) else None
        return self.in_time(lambda: self._answer(request.question, context))

    def run(self, request: messages.RunRequest | messages.GraphRunRequest) -> Answer:
        """Execute an expression as written, without the model.

        One cell is `(VALUE table (MSR (measure)) (DIM dimension (member)) ...)`; a list of codes gives several,
        and a dimension left out gets its default.
        """
        return self.in_time(lambda: self.engine.run(request.expression, language=request.language))

    def search_tables(self, request: messages.TableSearch) -> messages.FoundTables:
        """Find the tables about a subject, best first."""
        found = self.in_time(lambda: self.engine.search_tables(request.q, request.limit))
        return messages.FoundTables([table_reference(info, self.official) for info in found])

    def describe_table(self, request: messages.TableRequest) -> messages.TableDescription:
        """List a table's measures and dimensions."""
        table = self._table(request.table)
        measures = [
            messages.MeasureSummary(measure.code, measure.full_title, measure.unit or None, measure.description)
            for measure in table.measures
        ]
        dimensions = [
            messages.DimensionSummary(
                own.code, own.title, own.kind, len(own.members), total.code if (total := default_member(own)) else None
            )
            for own in table.dimensions
        ]
        reference = table_reference(table.info, self.official)
        return messages.TableDescription(reference, table.info.language, table.info.description, measures, dimensions)

    def search_members(self, request: messages.MemberSearch) -> messages.FoundMembers:
        """Find the members of a dimension, such as its regions or periods, and their codes."""
        dimension = self.dimension(request.table, request.dimension)
        found = matching_members(dimension, request.q)
        shown = found[request.offset : request.offset + request.limit]
        return messages.FoundMembers(
            len(found), [messages.MemberSummary(own.code, own.title, dimension.levels[own.code]) for own in shown]
        )

    def give_feedback(self, request: messages.Feedback | messages.GraphFeedback) -> messages.Receipt:
        """Say whether an expression answers a question. Both are stored on the server."""
        if not self.options.feedback:
            raise Forbidden("This server takes no feedback")
        if not self.in_time(lambda: self._store(request)):
            raise FeedbackFull
        return messages.Receipt(stored=True)

    def dimension(self, table: str, name: str) -> Dimension:
        if not (dimension := self._table(table).dimension.get(name)):
            raise NotFound(f"Table {table} has no dimension {name[:40]!r}")
        return dimension

    def _table(self, identifier: str) -> Table:
        try:
            return self.engine.index.graph.table(identifier)
        except ExpressionError as error:
            raise NotFound(str(error)) from error

    def _answer(self, question: str, context: str | None) -> Answer:
        if context and not self.engine.is_graph:
            self._checked(context)
        return self.engine.ask(question, context=context)

    def _checked(self, expression: str) -> str:
        """The expression in its printed form, if this index has its codes and it leaves no choice open."""
        try:
            self.engine.executor.selections(tree := parse(expression), date.today())
        except RefusalError as error:
            raise InputError(str(error)) from error
        return str(tree)

    def _store(self, feedback: messages.Feedback | messages.GraphFeedback) -> bool:
        file = FeedbackFile(self.engine.backend.index.folder.path)
        if isinstance(feedback, messages.GraphFeedback) or self.engine.is_graph:
            self.engine.graph.executor.statement(query := parse_graph_expression(feedback.expression))
            text, language, _ = read_words(feedback.question)
            return file.add(text, language, str(query), feedback.verdict, None)
        expression, context = self._checked(feedback.expression), feedback.context or None
        question = self.engine.index.match(feedback.question).question
        # The page sends the previous answer with every question, also with one that does not lean on it.
        if context and self._answer(question.text, context).expression == self._answer(question.text, None).expression:
            context = None
        return file.add(question.text, question.language, expression, feedback.verdict, context)
