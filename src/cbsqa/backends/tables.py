"""StatLine: question, candidate tables, subgraph, expression, cells, answer."""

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
from cbsqa.kg_builder.stored_graph import StoredGraph
from cbsqa.models.decoders import Decoder, load_decoder
from cbsqa.models.follow_up import follow_up
from cbsqa.models.grammar import Grammar
from cbsqa.models.inputs import label_bank
from cbsqa.models.label_menus import node_list
from cbsqa.retrieval.opened_index import OpenedIndex
from cbsqa.retrieval.retriever import retrieve
from cbsqa.settings import Settings
from cbsqa.sexpr.parser import parse
from cbsqa.sexpr.tree import Dim, Expression, values_of, with_values
from cbsqa.sources.tables import TableInfo
from cbsqa.text import LANGUAGES, GraphLanguage


class TableBackend:
    def __init__(self, path: Path, settings: Settings, earlier: "TableBackend | None" = None) -> None:
        index = OpenedIndex(path, earlier.index if earlier else None)
        self.index: OpenedIndex = index
        self.settings, self.official = settings, index.source.official
        self.executor = Executor(index.graph, index.source)
        if earlier and earlier.index.manifest.encoder == index.manifest.encoder:
            self.decoder = earlier.decoder
        if earlier and earlier.index.manifest.version != index.manifest.version:
            # Keyed on the old search structures, which they would keep in memory.
            node_list.cache_clear()
            label_bank.cache_clear()

    @cached_property
    def decoder(self) -> Decoder:
        return load_decoder(self.settings, self.index.manifest.encoder)

    def load(self) -> None:
        self.search_tables("bevolking")

    def ask(self, question: str, context: str | None, today: date | None) -> Answer:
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
        return self._marked(answer)

    def run(self, expression: str, wanted: GraphLanguage | None, today: date | None) -> Answer:
        tree, today = parse(expression), today or date.today()
        language = (
            next((own for own in LANGUAGES if own == wanted), None)
            or self.index.graph.table(values_of(tree)[0].table).info.language
        )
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
        candidates = retrieve(self.index.match(question), self.settings.retriever)
        return self.decoder.rank_tables(Grammar(candidates, self.index.graph))[:limit]

    def rdf_graph(self) -> StoredGraph:
        return self.index.graph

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
