"""An index, opened: its graph and its source at once, its search structures on first use."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import cached_property
from pathlib import Path

import msgspec

from cbsqa.errors import IndexUnusableError
from cbsqa.kg_builder.graph import KnowledgeGraph
from cbsqa.kg_builder.index_folder import IndexFolder
from cbsqa.retrieval.encoder import Encoder
from cbsqa.retrieval.matching import Matcher, Matches
from cbsqa.retrieval.search_index import SearchIndex
from cbsqa.settings import seconds_setting
from cbsqa.sources.cbs import DEADLINE, RECHECK_AFTER, CbsSource
from cbsqa.sources.demo import DemoSource
from cbsqa.sources.tables import Source
from cbsqa.storage import IN_MEMORY, KeyValueStore
from cbsqa.text import tidy

CACHED_REPLIES = 50_000


def _cell_cache(path: Path) -> KeyValueStore:
    try:
        return KeyValueStore(path / "cells.sqlite", CACHED_REPLIES)
    except IndexUnusableError:  # An index in a read-only folder still answers.
        return KeyValueStore(IN_MEMORY, CACHED_REPLIES)


class OpenedIndex:
    def __init__(self, path: Path) -> None:
        self.folder = IndexFolder(path)
        self.manifest = manifest = self.folder.manifest()
        with self._reading():
            self.graph = KnowledgeGraph(path / manifest.version / "graph")
        self.source: Source = DemoSource()
        if manifest.origin.kind == "cbs":
            self.source = CbsSource(
                manifest.origin.base_url,
                cache=_cell_cache(path),
                listed_at=manifest.listed_at,
                deadline=seconds_setting("CBSQA_DEADLINE", DEADLINE),
                recheck_after=seconds_setting("CBSQA_RECHECK_AFTER", RECHECK_AFTER),
            )
        elif manifest.origin.kind == "files":
            from cbsqa.sources.downloads import open_downloads

            with self._reading():
                self.source = open_downloads(path / manifest.version / "downloads")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, RuntimeError, EOFError, KeyError, TypeError, msgspec.DecodeError) as error:
            raise self.folder.damaged(tidy(str(error))[:120]) from error

    @cached_property
    def matcher(self) -> Matcher:
        with self._reading():
            search = SearchIndex.load(self.folder.path / self.manifest.version / "search")
        return Matcher(search, Encoder(self.manifest.encoder))

    def match(self, question: str, today: date | None = None) -> Matches:
        return self.matcher.match(question, today)
