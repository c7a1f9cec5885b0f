"""The pipeline: question, candidates, subgraph, expression, cells, answer."""

import os
from dataclasses import replace
from datetime import date
from functools import cached_property
from pathlib import Path

from cbsqa.answers.alternatives import MAX_ALTERNATIVES, alternative
from cbsqa.answers.answer import Answer
from cbsqa.answers.compose import DEMO_MARK, compose
from cbsqa.answers.verdict import Verdict
from cbsqa.execution.executor import Executor
from cbsqa.execution.refusals import ChoiceNeededError, RefusalError
from cbsqa.models.decoders import Decoder, load_decoder
from cbsqa.models.follow_up import follow_up
from cbsqa.models.grammar import Grammar
from cbsqa.retrieval.opened_index import OpenedIndex
from cbsqa.retrieval.retriever import retrieve
from cbsqa.settings import Settings
from cbsqa.sexpr.parser import parse
from cbsqa.sexpr.tree import Dim, Expression, values_of, with_values
from cbsqa.sources.tables import TableInfo
from cbsqa.storage import default_index
from cbsqa.text import Language


class Engine:
    """Answers questions from one index. One engine can serve several threads."""

    def __init__(self, index: OpenedIndex, settings: Settings) -> None:
        self.index, self.settings = index, settings
        self.executor = Executor(index.graph, index.source)

    @classmethod
    def open(cls, index: str | os.PathLike[str] | None = None, **settings: str) -> "Engine":
        """`settings` are the fields of `Settings`: model, retriever, voting and diversity."""
        return cls(OpenedIndex(default_index() if index is None else Path(index)), Settings.checked(**settings))

    @cached_property
    def decoder(self) -> Decoder:
        return load_decoder(self.settings, self.index.manifest.encoder)

    def load(self) -> None:
        """Loads now what the first question would otherwise wait for."""
        self.search_tables("bevolking")

    def ask(self, question: str, *, context: str | None = None, today: date | None = None) -> Answer:
        """`context` is the previous answer's expression, which a follow-up such as "and in 2019?" amends."""
        matches = self.index.match(question, today)
        reading = None
        if context:
            previous = parse(context)
            table = self.executor.selections(previous, matches.question.today)[0].table
            candidates = retrieve(matches, include=[matches.index.table_rows[table.info.id]])
            reading = follow_up(Grammar(candidates, self.index.graph), previous)
        readings = (
            [reading]
            if reading
            else self.decoder.read(Grammar(retrieve(matches, self.settings.retriever), self.index.graph))
        )
        answer = Verdict(readings, self.executor, self.index.source.official).answer()
        answer.question = question.encode(errors="replace").decode()
        return self._marked(answer)

    def run(self, expression: str, *, language: Language | None = None, today: date | None = None) -> Answer:
        """Executes an expression as written, in the language of its table unless another is given."""
        tree, today = parse(expression), today or date.today()
        language = language or self.index.graph.table(values_of(tree)[0].table).info.language
        try:
            return self._marked(compose(self.executor.run(tree, today), language, self.index.source.official))
        except RefusalError as error:
            reason = error.reason.say(language)
            answer = Answer(status="no_answer", language=language, text=reason, reason=reason)
            if isinstance(error, ChoiceNeededError):
                choices = [
                    _with_member(tree, error, member.code) for member in error.dimension.members[: 2 * MAX_ALTERNATIVES]
                ]
                answer.status = "clarify"
                answer.alternatives = [
                    alternative(self.executor, own, 1 / len(choices), language, today) for own in choices
                ]
            return self._marked(answer)

    def search_tables(self, question: str, limit: int = 10) -> list[TableInfo]:
        """The tables that the question is most likely about, best first."""
        candidates = retrieve(self.index.match(question), self.settings.retriever)
        return self.decoder.rank_tables(Grammar(candidates, self.index.graph))[:limit]

    def _marked(self, answer: Answer) -> Answer:
        if not self.index.source.official:
            answer.demo, answer.text = True, f"{DEMO_MARK.say(answer.language)} {answer.text}"
        return answer


def _with_member(expression: Expression, needed: ChoiceNeededError, code: str) -> Expression:
    name, table = needed.dimension.code, needed.table.info.id.lower()
    values = tuple(
        replace(value, dims=(*value.dims, Dim(name, (code,))))
        if value.table.lower() == table and all(dim.name != name for dim in value.dims)
        else value
        for value in values_of(expression)
    )
    return with_values(expression, values)
