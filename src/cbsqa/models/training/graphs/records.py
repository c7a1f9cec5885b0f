"""Questions with gold SPARQL, Cypher or expressions, as the records that training takes."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cbsqa.errors import InputError, SourceError
from cbsqa.execution.graphs.executor import GraphExecutor
from cbsqa.graph_questions import GraphQuestion
from cbsqa.models.training.graphs.examples import whole_graph
from cbsqa.models.training.graphs.refilling import Refiller
from cbsqa.retrieval.graphs.opened_graph import OpenedGraph
from cbsqa.sexpr.graphs.converting import converted
from cbsqa.sexpr.graphs.parser import parse
from cbsqa.sexpr.graphs.tree import Query

_ONE_IN = 6
"""Of the questions whose facts the graph lacks, so few are kept as examples of what it cannot answer."""


def _gold(question: GraphQuestion) -> Query:
    if question.expression:
        return parse(question.expression)
    if query := converted(question.sparql, question.cypher):
        return query
    raise InputError('It has no "expression", "sparql" or "cypher"')


class RecordMaker:
    def __init__(self, indexes: Mapping[str, OpenedGraph], seed: int) -> None:
        """`indexes` go by the questions' `set`; the one under "" serves the rest."""
        self._indexes = indexes
        self._refillers = {name: Refiller(whole_graph(index), seed) for name, index in indexes.items()}
        self.skipped: dict[str, str] = {}

    def records(self, questions: Iterable[GraphQuestion]) -> Iterator[dict[str, Any]]:
        for question in questions:
            name = question.set if question.set in self._indexes else ""
            record = {"set": name, "question": question.question, "expression": None, "generated": question.generated}
            try:
                yield from [record] if question.unanswerable else self._answered(question, record)
            except (InputError, SourceError) as error:
                self.skipped[question.question] = str(error)

    def _answered(self, question: GraphQuestion, record: dict[str, Any]) -> Iterator[dict[str, Any]]:
        gold, name = _gold(question), record["set"]
        # SPARQL tends to be written for a fuller or older graph. Its wording can still be learned on other entities.
        if not question.sparql or GraphExecutor(self._indexes[name].store).run(gold).rows not in (
            [],
            [(0,)],
            [(False,)],
        ):
            yield record | {"expression": str(gold)}
            return
        for text, query in self._refillers[name].variants(question.question, gold, 1):
            yield record | {"question": text, "expression": str(query), "refilled": True}
        if gold.form != "ASK" and zlib.crc32(question.question.encode()) % _ONE_IN == 0:
            yield record
