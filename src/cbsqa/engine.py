"""The pipeline: question, candidates, subgraph, expression, query, answer."""

import os
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, cast

from cbsqa.answers.answer import Answer
from cbsqa.errors import InputError
from cbsqa.kg_builder.index_folder import IndexFolder
from cbsqa.settings import Settings
from cbsqa.storage import default_index
from cbsqa.text import GraphLanguage

if TYPE_CHECKING:
    from cbsqa.backends.graphs import GraphBackend
    from cbsqa.backends.tables import TableBackend
    from cbsqa.execution.executor import Executor
    from cbsqa.retrieval.opened_index import OpenedIndex
    from cbsqa.sources.tables import TableInfo


class Engine:
    """Answers questions from one index, of tables or of a graph. One engine can serve several threads."""

    def __init__(self, path: Path, settings: Settings, earlier: "Engine | None" = None) -> None:
        """From `earlier`, the same folder before an update, this takes over whatever still holds."""
        self.settings, self.is_graph = settings, IndexFolder(path).unchecked_manifest().origin.is_graph
        self.backend: TableBackend | GraphBackend
        # Only the one that is needed is imported, which a single question from the command line notices.
        if self.is_graph:
            from cbsqa.backends import graphs

            self.backend = graphs.GraphBackend(path, settings)
        else:
            from cbsqa.backends import tables

            self.backend = tables.TableBackend(
                path, settings, earlier.tables if earlier and not earlier.is_graph else None
            )

    @classmethod
    def open(cls, index: str | os.PathLike[str] | None = None, **settings: str) -> "Engine":
        """`settings` are the fields of `Settings`: model, retriever, voting and diversity."""
        return cls(default_index() if index is None else Path(index), Settings.checked(**settings))

    def load(self) -> None:
        """Loads now what the first question would otherwise wait for."""
        self.backend.load()

    def ask(self, question: str, *, context: str | None = None, today: date | None = None) -> Answer:
        """`context` is the previous answer's expression, which a follow-up such as "and in 2019?" amends."""
        answer = self.backend.ask(question, context, today)
        answer.question = question.encode(errors="replace").decode()
        return answer

    def run(self, expression: str, *, language: GraphLanguage | None = None, today: date | None = None) -> Answer:
        """Executes an expression as written, in the language of its table unless another is given."""
        return self.backend.run(expression, language, today)

    def search_tables(self, question: str, limit: int = 10) -> "list[TableInfo]":
        """The tables that the question is most likely about, best first."""
        return self.tables.search_tables(question, limit)

    @property
    def tables(self) -> "TableBackend":
        if self.is_graph:
            raise InputError("This needs an index of tables, and this index holds a graph")
        return cast("TableBackend", self.backend)

    @property
    def graph(self) -> "GraphBackend":
        if not self.is_graph:
            raise InputError("This needs an index of an RDF or Cypher graph, and this index holds tables")
        return cast("GraphBackend", self.backend)

    @property
    def index(self) -> "OpenedIndex":
        return self.tables.index

    @property
    def executor(self) -> "Executor":
        return self.tables.executor
