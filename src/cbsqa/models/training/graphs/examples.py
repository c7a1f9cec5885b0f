"""Turns questions to graphs into the steps that the network learns from."""

from collections.abc import Mapping

import numpy as np

from cbsqa.errors import InputError, SourceError
from cbsqa.execution.graphs.executor import GraphExecutor
from cbsqa.kg_builder.graphs.columns import Array
from cbsqa.models.checkpoint import Checkpoint
from cbsqa.models.graphs.grammar import GraphGrammar
from cbsqa.models.graphs.inputs import GRAPHS, question_input, schema_bank, step_input
from cbsqa.models.graphs.menus import GraphStep
from cbsqa.models.graphs.neural import NeuralGraphDecoder
from cbsqa.models.training.examples import Example, Record, Target
from cbsqa.models.training.graphs.gold import UnreachableError
from cbsqa.models.training.graphs.teacher import GraphTeacher
from cbsqa.models.training.labels import JoinedLabels
from cbsqa.retrieval.graphs.matching import Subgraph, match_question
from cbsqa.retrieval.graphs.opened_graph import OpenedGraph
from cbsqa.settings import Settings
from cbsqa.sexpr.graphs.parser import parse
from cbsqa.sexpr.graphs.tree import Query
from cbsqa.sources.graphs import store

UNANSWERABLE_WEIGHT = 0.4
_MOSTLY = 0.7


def whole_graph(index: OpenedGraph) -> Subgraph:
    if index.whole is None:
        raise InputError("Training needs a graph that the index holds whole; build one from files or a small endpoint")
    return index.whole


def taught(grammar: GraphGrammar, expression: str) -> GraphTeacher:
    """Where the menus cannot reach the gold, the steps up to there are still learned."""
    teacher = GraphTeacher(grammar, parse(expression))
    try:
        teacher.teach()
    except UnreachableError:
        if not teacher.lessons:
            raise
    return teacher


def _text(graph: Subgraph, cell: store.Cell) -> str:
    """A property graph's node is the same as its name."""
    if isinstance(cell, store.Record):
        return str(cell.properties.get(graph.naming_by_type.get(cell.label, "")))
    return str(cell)


class GraphCorpus(JoinedLabels):
    def __init__(self, indexes: Mapping[str, OpenedGraph]) -> None:
        """`indexes` go by the records' `set`; the one under "" serves the rest."""
        super().__init__({name: schema_bank(whole_graph(index)) for name, index in indexes.items()})
        self.indexes, self._encoder = indexes, next(iter(indexes.values())).encoder
        self.shape, self.encoders = GRAPHS, {index.manifest.encoder for index in indexes.values()}

    def set_of(self, record: Record) -> str:
        return record["set"] if record.get("set") in self.indexes else ""

    def grammar(self, record: Record) -> GraphGrammar:
        return GraphGrammar(
            match_question(whole_graph(self.indexes[self.set_of(record)]), self._encoder, record["question"])
        )

    def example(self, record: Record) -> Example:
        grammar = self.grammar(record)
        question = question_input(grammar)

        def target(step: GraphStep, right: list[int]) -> Target:
            own = self.renumbered(step_input(grammar, step, question.active), self.set_of(record))
            return Target(own, np.isin(step.rows, right))

        if not record.get("expression"):
            return Example(question, [target(grammar.step(grammar.start()), [0])], UNANSWERABLE_WEIGHT)
        teacher = taught(grammar, record["expression"])
        targets = [target(step, right) for step, right in teacher.lessons if len(step.moves) > 1]
        return Example(question, targets, 1)

    def judged(self, checkpoint: Checkpoint, record: Record) -> tuple[Array, Array] | None:
        """A reading is right if it finds mostly the same things as the gold, whatever else it shows of them."""
        readings = NeuralGraphDecoder(checkpoint, Settings()).read(self.grammar(record))
        index = self.indexes[self.set_of(record)]
        executor, graph = GraphExecutor(index.store), whole_graph(index)

        def found(query: Query) -> set[str]:
            try:
                firsts = [row[0] for row in executor.run(query).rows]
            except SourceError:
                return set()
            return {_text(graph, cell) for cell in firsts}

        right = np.zeros(len(readings), bool)
        if record.get("expression"):
            gold = found(parse(record["expression"]))
            results = (found(own.expression) if own.confidence > 1e-3 else {""} for own in readings)
            right = np.array([2 * len(own & gold) >= _MOSTLY * (len(own) + len(gold)) for own in results])
        return (np.stack([own.features for own in readings]), right) if readings else None
