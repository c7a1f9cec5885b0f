"""RDF and Cypher graphs: question, linked names, subgraph, expression, query, answer."""

from datetime import date
from functools import cached_property
from pathlib import Path

from cbsqa.answers.answer import Answer
from cbsqa.answers.graphs.compose import compose
from cbsqa.answers.graphs.names import Names
from cbsqa.answers.graphs.verdict import verdict
from cbsqa.errors import InputError
from cbsqa.execution.graphs.executor import GraphExecutor
from cbsqa.kg_builder.stored_graph import StoredGraph
from cbsqa.models.graphs.decoders import GraphDecoder, load_graph_decoder
from cbsqa.models.graphs.grammar import GraphGrammar
from cbsqa.models.graphs.reading import GraphReading
from cbsqa.retrieval.graphs.matching import read_words
from cbsqa.retrieval.graphs.opened_graph import OpenedGraph
from cbsqa.settings import Settings
from cbsqa.sexpr.graphs.parser import parse
from cbsqa.sexpr.graphs.tree import PREFIXES
from cbsqa.text import GraphLanguage


class GraphBackend:
    official = True

    def __init__(self, path: Path, settings: Settings) -> None:
        self.index, self.settings = OpenedGraph(path), settings
        with self.index.folder.reading():
            _ = self.index.whole

    @cached_property
    def executor(self) -> GraphExecutor:
        with self.index.folder.reading():
            return GraphExecutor(self.index.store)

    @cached_property
    def decoder(self) -> GraphDecoder:
        return load_graph_decoder(self.settings, self.index.manifest.encoder)

    def load(self) -> None:
        _ = self.decoder, self.executor, self.index.encoder
        if self.index.whole:
            self.read("name")

    def read(self, question: str) -> list[GraphReading]:
        """Most confident first."""
        matches = self.index.match(question)
        return self.decoder.read(GraphGrammar(matches)) if matches else []

    def ask(self, question: str, context: str | None, today: date | None) -> Answer:
        """Each question to a graph stands by itself, and has no date."""
        readings = self.read(question)
        matches = readings[0].grammar.matches if readings else None
        graph, language = (matches.graph, matches.language) if matches else (None, read_words(question)[1])
        return verdict(readings, self.executor, Names(graph), language)

    def run(self, expression: str, language: GraphLanguage | None, today: date | None) -> Answer:
        query = parse(expression)
        return compose(query, self.executor.run(query), Names(self.index.whole), language or "en")

    def rdf_graph(self) -> StoredGraph:
        manifest = self.index.manifest
        if manifest.origin.kind == "cypher":
            raise InputError("This index holds a property graph, which has no Turtle or SPARQL; use `cbsqa run`")
        if url := manifest.origin.base_url:
            raise InputError(f"This index has no copy of its graph; send SPARQL to {url.partition('?')[0]}")
        return StoredGraph(self.index.folder.path / manifest.version / "store", PREFIXES)
