"""The index of an RDF or Cypher graph, opened."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import msgspec

from cbsqa.kg_builder.graphs.collecting import collect
from cbsqa.kg_builder.graphs.facts import Facts
from cbsqa.kg_builder.graphs.finder import NodeFinder
from cbsqa.kg_builder.graphs.naming import in_english
from cbsqa.kg_builder.index_folder import IndexFolder
from cbsqa.retrieval.encoder import Encoder
from cbsqa.retrieval.graphs.label_index import LabelIndex, index_labels
from cbsqa.retrieval.graphs.matching import GraphMatches, Subgraph, match_question, read_words
from cbsqa.sources.graphs.opening import open_store
from cbsqa.sources.graphs.remote import Remote
from cbsqa.sources.graphs.store import Fact, GraphStore

SCHEMA_FACTS = "schema-facts.json"
_LONGEST_PHRASE = 7
_PHRASES = 40


def phrases_of(question: str) -> list[str]:
    """The runs of words that may be a label, likeliest first."""
    text, _, words = read_words(question)

    def runs() -> Iterator[tuple[float, str]]:
        for first, word in enumerate(words):
            for last, end in enumerate(words[first : first + _LONGEST_PHRASE], first):
                if not end.stop and (not word.stop or word.capital):
                    main = [own.capital or own.quoted for own in words[first : last + 1] if not own.stop]
                    yield (sum(main) - 1.5 * main.count(False), text[word.start : end.end])

    found = [phrase for _, phrase in sorted(runs(), reverse=True)[:_PHRASES]]
    return list(dict.fromkeys([*found, *(label for phrase in found for label in in_english(phrase))]))


class OpenedGraph:
    def __init__(self, path: Path) -> None:
        self.folder = IndexFolder(path)
        self.edition = self.folder.edition()
        self.manifest, self._lease = self.folder.leased()
        self._version = path / self.manifest.version

    @cached_property
    def store(self) -> GraphStore:
        return open_store(self.manifest.origin.kind, self.manifest.origin.base_url, self._version / "store")

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.manifest.encoder)

    @cached_property
    def whole(self) -> Subgraph | None:
        """None for an endpoint that is too large to hold."""
        if (self._version / SCHEMA_FACTS).exists():
            return None
        version = self._version
        return Subgraph(
            Facts.load(version / "facts"), LabelIndex.load(version / "labels"), NodeFinder.load(version / "finder")
        )

    @cached_property
    def _schema_facts(self) -> list[Fact]:
        return msgspec.json.decode((self._version / SCHEMA_FACTS).read_bytes(), type=list[Fact])

    def subgraph(self, question: str) -> Subgraph | None:
        """None where a large endpoint knows nothing that the question names."""
        if self.whole:
            return self.whole
        assert isinstance(self.store, Remote)
        near = list(self.store.neighbourhood(phrases_of(question)))
        named = {name for fact in near for name in (fact.relation, fact.object)}
        facts = collect([*near, *(fact for fact in self._schema_facts if fact.subject in named)], False, partial=True)
        if not facts.schema.relations:
            return None
        return Subgraph(facts, index_labels(facts, self.encoder, encoded=0), NodeFinder.of(facts))

    def match(self, question: str) -> GraphMatches | None:
        graph = self.subgraph(question)
        return match_question(graph, self.encoder, question) if graph else None
