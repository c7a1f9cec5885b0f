"""What counts as the right query, result and entities for a question to a graph."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from cbsqa.answers.graphs.names import Names
from cbsqa.engine import Engine
from cbsqa.errors import ExpressionError, InputError, SourceError
from cbsqa.eval.graphs.outcome import Outcome
from cbsqa.graph_questions import GraphQuestion, Value
from cbsqa.kg_builder.stored_graph import refuse_service
from cbsqa.sexpr.graphs.converting import converted
from cbsqa.sexpr.graphs.from_sparql import standard_sparql
from cbsqa.sexpr.graphs.parser import parse
from cbsqa.sexpr.graphs.tree import Compare, Entity, Is, Query, Term, walk
from cbsqa.sources.graphs.cypher_text import escaped, inlined
from cbsqa.sources.graphs.store import MAX_ROWS, Statement

OfficialSets = Mapping[str, list[Value]]
FORMS = ("select", "count", "ask", "empty", "no gold", "unanswerable")
_COUNT = re.compile(r"\b(?:SELECT|RETURN)\s+(?:DISTINCT\s+)?\(?\s*COUNT\s*\(", re.IGNORECASE)
_NODE_LABEL = re.compile(r"(\(\s*\w*\s*:\s*)(\w+)(?=\s*[){])")


class GraphGold(NamedTuple):
    query: str | None = None
    expression: Query | None = None
    outcome: Outcome | None = None
    problem: str | None = None
    """Why there is no outcome."""

    @property
    def form(self) -> str:
        if self.outcome is None:
            return "no gold" if self.problem else "unanswerable"
        values = self.outcome.values
        is_count = len(values) == 1 and isinstance(values[0], int) and _COUNT.search(self.query or "")
        return "ask" if self.outcome.is_boolean else "count" if is_count else "select" if values else "empty"


def expression_of(question: GraphQuestion) -> Query | None:
    """None where the gold query says what no expression can."""
    return parse(question.expression) if question.expression else _converted(question.sparql, question.cypher)


@cache
def _converted(sparql: str | None, cypher: str | None) -> Query | None:
    with suppress(ExpressionError):
        return converted(sparql, cypher)
    return None


def entities_of(query: Query, language: str) -> set[Term]:
    """A property graph names its nodes by a text."""

    def terms(own: Query) -> Iterator[Term]:
        for clause in walk(own.clauses):
            if isinstance(clause, Is):
                yield from clause.terms
            elif isinstance(clause, Compare) and isinstance(clause.operand, Query):
                yield from terms(clause.operand)

    return {term for term in terms(query) if isinstance(term, Entity if language == "sparql" else str)}


def _runnable(query: str, language: str) -> str:
    """Oxigraph has no cast to xsd:int, and Ladybug wants a label such as Order in backticks."""
    if language == "sparql":
        return re.sub(r"\bxsd:int(?=\s*\()", "xsd:integer", standard_sparql(query))
    return _NODE_LABEL.sub(lambda match: match[1] + escaped(match[2]), query)


class GoldFinder:
    def __init__(self, engine: Engine, official: OfficialSets | None) -> None:
        self._graph, self.official = engine.graph, official
        self.language = self._graph.index.store.language
        self._names = Names(self._graph.index.whole)
        self._run = cache(self._run_query)  # Translations share their gold.

    def check(self, question: GraphQuestion) -> None:
        """Before any question is asked, so that a slip does not end a long run halfway."""
        place = f"Question {question.id} of {question.set}"
        try:
            expression = question.expression and parse(question.expression)
        except ExpressionError as error:
            raise InputError(f"{place}: {error}") from error
        if self.official is not None and _official_key(question) not in self.official:
            raise InputError(f"{place}: the official answers lack {_official_key(question)}")
        given = self._given(question) or question.unanswerable or question.gold_failed
        if not (given or expression or self._query(question)):
            raise InputError(f'{place}: no "{self.language}", "expression", "answers" or "rows" to score against')

    def gold(self, question: GraphQuestion) -> GraphGold:
        if question.unanswerable:
            return GraphGold()
        gold = GraphGold(self._query(question), expression_of(question), self._given(question))
        if question.gold_failed:
            return gold._replace(problem="The file records an error for the gold query")
        try:
            if gold.query:
                return gold if gold.outcome else gold._replace(outcome=self._run(gold.query))
            if gold.expression:
                result = self._graph.executor.run(gold.expression)
                outcome = gold.outcome or Outcome.of_rows(result.rows, self._names)
                return gold._replace(query=inlined(result.statement), outcome=outcome)
        except (InputError, SourceError) as error:
            return gold._replace(problem=str(error))
        return gold

    def _query(self, question: GraphQuestion) -> str | None:
        return question.sparql if self.language == "sparql" else question.cypher

    def _given(self, question: GraphQuestion) -> Outcome | None:
        """Answers from another copy of the graph, and the first rows of more, give way to running the query."""
        if self.official is not None:
            return Outcome.of(self.official[_official_key(question)])
        if question.rows is not None and len(question.rows) >= (question.row_count or 0):
            return Outcome.of_rows(question.rows, self._names)
        if question.answers is not None and not (question.published and self._query(question)):
            return Outcome.of(question.answers)
        return None

    def _run_query(self, query: str) -> Outcome:
        text, index = _runnable(query, self.language), self._graph.index
        if self.language == "sparql" and not index.manifest.origin.base_url:  # An endpoint has its own rules.
            refuse_service(text)
        rows = index.store.run(Statement(text))
        if len(rows) > MAX_ROWS:
            raise InputError(f"The gold query has more than {MAX_ROWS} rows")
        return Outcome.of_rows(rows, self._names)


def _official_key(question: GraphQuestion) -> str:
    return f"{question.set}:{question.id}-{question.language or 'en'}"
