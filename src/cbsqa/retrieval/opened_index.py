"""An index, opened: its graph and its source at once, its search structures on first use."""

from datetime import date
from functools import cached_property
from pathlib import Path

from cbsqa.kg_builder.code_lists import CodeLists
from cbsqa.kg_builder.graph import KnowledgeGraph
from cbsqa.kg_builder.index_folder import IndexFolder
from cbsqa.kg_builder.remote_graph import RemoteGraph
from cbsqa.retrieval.encoder import Encoder
from cbsqa.retrieval.matching import Matcher, Matches
from cbsqa.retrieval.search_index import SearchIndex, stored_tables
from cbsqa.retrieval.search_server import SearchServer
from cbsqa.retrieval.server_index import ServerIndex
from cbsqa.settings import seconds_setting
from cbsqa.sources.cbs import DEADLINE, RECHECK_AFTER, CbsSource
from cbsqa.sources.demo import DemoSource
from cbsqa.sources.tables import Source
from cbsqa.storage import KeyValueStore

CACHED_REPLIES = 50_000


class OpenedIndex:
    def __init__(self, path: Path, earlier: "OpenedIndex | None" = None) -> None:
        """From `earlier`, the same folder before an update, this takes over whatever still holds."""
        self.folder = IndexFolder(path)
        self.edition = self.folder.edition()
        manifest, self._lease = self.folder.leased()
        self.manifest = manifest
        self._encoder: Encoder | None = None
        self._cells: KeyValueStore | None = earlier._cells if earlier else None
        if earlier and earlier.manifest.encoder == manifest.encoder:
            self._encoder = earlier._encoder
        self.graph: KnowledgeGraph
        if earlier and earlier.manifest.version == manifest.version:
            self.graph, self.matcher = earlier.graph, earlier.matcher
        else:
            with self.folder.reading():
                self.graph = self._open_graph(earlier.graph if earlier else None)
        self.source: Source = DemoSource()
        if manifest.origin.kind == "cbs":
            self._cells = self._cells or KeyValueStore.dispensable(path / "cells.sqlite", CACHED_REPLIES)
            recheck_after = seconds_setting("CBSQA_RECHECK_AFTER", RECHECK_AFTER)
            # A table that was kept as it was has a date that is known to be old.
            outdated = not manifest.skipped.keys().isdisjoint(self.graph.table_ids)
            self.source = CbsSource(
                manifest.origin.base_url,
                cache=self._cells,
                listed_at=manifest.listed_at - recheck_after if outdated else manifest.listed_at,
                deadline=seconds_setting("CBSQA_DEADLINE", DEADLINE),
                recheck_after=recheck_after,
            )
        elif manifest.origin.kind == "files":
            from cbsqa.sources.downloads import open_downloads

            with self.folder.reading():
                self.source = open_downloads(path / manifest.version / "downloads")

    def _open_graph(self, earlier: KnowledgeGraph | None) -> KnowledgeGraph:
        version, deployed = self.folder.path / self.manifest.version, self.manifest.deployed
        if not (deployed and deployed.servers.store):
            return KnowledgeGraph(version / "graph", earlier, CodeLists(self.folder.path))
        ids = [info.id for info in stored_tables(version / "search")]
        return RemoteGraph(deployed.servers.store, deployed.key, ids, version / "graph", earlier)

    @cached_property
    def matcher(self) -> Matcher:
        with self.folder.reading():
            search = SearchIndex.load(self.folder.path / self.manifest.version / "search")
        self._encoder = self._encoder or Encoder(self.manifest.encoder)
        if (deployed := self.manifest.deployed) and deployed.servers.search:
            return Matcher(search, self._encoder, ServerIndex(SearchServer(deployed.servers.search), deployed))
        return Matcher(search, self._encoder)

    def match(self, question: str, today: date | None = None) -> Matches:
        return self.matcher.match(question, today)
