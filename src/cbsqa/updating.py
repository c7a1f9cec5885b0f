"""Brings an index up to date with its source, doing only the work that the changes call for."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import msgspec

from cbsqa.building import (
    THESAURI_FILE,
    Listing,
    Thesauri,
    build_version,
    kept_tables,
    list_files,
    list_service,
    write_version,
)
from cbsqa.deploying import publisher
from cbsqa.errors import InputError, SourceError, SourceUnavailableError
from cbsqa.kg_builder.code_lists import CodeLists
from cbsqa.kg_builder.graph import KnowledgeGraph
from cbsqa.kg_builder.graph_patch import patch_graph
from cbsqa.kg_builder.harvest import Harvest, KeptTables, harvest
from cbsqa.kg_builder.index_folder import IndexFolder, Manifest
from cbsqa.kg_builder.thesaurus import Concept, built_in_concepts
from cbsqa.progress import Progress, silent
from cbsqa.retrieval.encoder import Encoder
from cbsqa.retrieval.indexing import ROW_ARRAYS, build_search_index, same_text, table_rows
from cbsqa.retrieval.replica import Replica
from cbsqa.retrieval.search_index import copy_with_rows, stored_rows, stored_tables
from cbsqa.sources.catalogue import select_tables
from cbsqa.sources.tables import Source, Table, TableInfo
from cbsqa.storage import link_or_copy

MOST_PATCHED = 200
"""With more changed tables than this, the graph is written afresh."""


class Changes(NamedTuple):
    added: list[str]
    changed: list[str]
    dropped: list[str]


class Update(NamedTuple):
    manifest: Manifest
    changes: Changes | None
    """None for a source that cannot say what changed, and was read again in full."""


class _Current:
    """The published version."""

    def __init__(self, folder: IndexFolder) -> None:
        self.manifest = folder.manifest()
        self.path = folder.path / self.manifest.version

    @cached_property
    def infos(self) -> dict[str, TableInfo]:
        return {info.id: info for info in stored_tables(self.path / "search")}

    @cached_property
    def graph(self) -> KnowledgeGraph:
        return KnowledgeGraph(self.path / "graph")

    @cached_property
    def thesauri(self) -> Thesauri:
        if (self.path / THESAURI_FILE).exists():
            return msgspec.json.decode((self.path / THESAURI_FILE).read_bytes(), type=Thesauri)

        def unordered(concept: Concept) -> tuple[frozenset[object], ...]:
            return tuple(map(frozenset, concept))

        built_in = set(map(unordered, built_in_concepts()))
        return Thesauri((), [concept for concept in self.graph.concepts() if unordered(concept) not in built_in])

    def is_up_to_date(self, info: TableInfo) -> bool:
        return bool(info.modified) and self.infos.get(info.id) == info


def _selection(listing: Listing, current: _Current) -> list[TableInfo]:
    if {info.language for info in current.infos.values()} - {info.language for info in listing.catalogue}:
        raise SourceUnavailableError("The catalogue lists no table at all in one language; the index is unchanged")
    try:
        infos = select_tables(listing.catalogue, listing.origin.tables)
    except InputError:  # A table that was asked for by name has been withdrawn.
        names = set(re.findall(r"[^\s,;]+", listing.origin.tables.lower()))
        infos = [info for info in listing.catalogue if info.id.lower() in names]
    if not infos:
        raise SourceError("The source has none of the selected tables any more; the index is unchanged")
    return infos


def _fetch_changed(
    source: Source, kept: KeptTables, current: _Current, infos: Sequence[TableInfo], progress: Progress
) -> Harvest:
    unchanged = [info for info in infos if current.is_up_to_date(info)]
    wanted = [info for info in infos if not current.is_up_to_date(info)]
    found = harvest(source, wanted, kept, progress, unchanged)
    read = {table.info.id for table in found.tables}
    for info in wanted:
        if info.id in current.infos and info.id not in read:  # Only the graph has it still.
            found.tables.append(current.graph.table(info.id))
            found.problems[info.id] = found.problems[info.id].replace("left out", "kept as it was", 1)
    return found


def _content(table: Table) -> bytes:
    return msgspec.json.encode(table)


def _update_search(
    current: _Current,
    target: Path,
    changes: Changes,
    fresh: Mapping[str, Table],
    all_tables: Callable[[], list[Table]],
    progress: Progress,
) -> None:
    source = current.path / "search"
    reworded = any(not same_text(current.graph.table(name), fresh[name]) for name in changes.changed)
    if changes.added or changes.dropped or reworded:
        # Word counts decide how every other label is split and weighed, so all of them are indexed again.
        stored = zip(current.infos, stored_rows(source, ROW_ARRAYS), strict=True)
        known_rows = {name: rows for name, rows in stored if name not in fresh}
        concepts, encoder = current.thesauri.with_built_in(), Encoder(current.manifest.encoder, progress)
        build_search_index(all_tables(), concepts, encoder, progress, known_rows).save(target)
    else:
        places = ((row, fresh[name]) for row, name in enumerate(current.infos) if name in fresh)
        copy_with_rows(source, target, {row: (table.info, table_rows(table)) for row, table in places})


def _update_tables(current: _Current, draft: Path, progress: Progress) -> Update:
    listing, kept = list_service(current.manifest.origin), kept_tables(current.manifest.origin, draft.parent)
    infos = _selection(listing, current)
    found = _fetch_changed(listing.source, kept, current, infos, progress)
    fresh = {
        table.info.id: table
        for table in found.tables
        if current.infos.get(table.info.id) != table.info
        or _content(current.graph.table(table.info.id)) != _content(table)
    }
    known = current.infos | {name: table.info for name, table in fresh.items()}
    infos = [known[info.id] for info in infos if info.id in known]
    changes = Changes(
        sorted(fresh.keys() - current.infos.keys()),
        sorted(fresh.keys() & current.infos.keys()),
        sorted(current.infos.keys() - {info.id for info in infos}),
    )

    def unchanged_table(info: TableInfo) -> Table:
        table = kept.load(info.id)  # Quicker than the graph, but it may be lost, or ahead of the index.
        if table and table.info.modified == info.modified:
            return replace(table, info=info)
        return current.graph.table(info.id)

    def all_tables() -> list[Table]:
        return [fresh.get(info.id) or unchanged_table(info) for info in infos]

    encoder = current.manifest.encoder
    if current.manifest.built_by != version("cbsqa") or sum(map(len, changes)) > MOST_PATCHED:
        everything = Harvest(all_tables(), found.problems)
        return Update(write_version(draft, listing, everything, current.thesauri, encoder, progress), changes)
    manifest = msgspec.structs.replace(
        current.manifest, listed_at=listing.listed_at, tables=len(infos), skipped=found.problems
    )
    if any(changes):
        manifest.version, concepts = draft.name, current.thesauri.with_built_in()
        link_or_copy(current.path / THESAURI_FILE, draft / THESAURI_FILE)
        patch_graph(current.path / "graph", draft / "graph", list(fresh.values()), changes.dropped, concepts)
        CodeLists(draft.parent).add(fresh.values())
        _update_search(current, draft / "search", changes, fresh, all_tables, progress)
    return Update(manifest, changes)


def update_index(path: Path, progress: Progress = silent) -> Update:
    """Keeps the selection, thesauri, encoder and servers of the build. The index keeps working throughout."""
    folder = IndexFolder(path)
    manifest = folder.manifest()
    if manifest.origin.is_graph:
        from cbsqa.graph_building import build_graph_index

        return Update(build_graph_index(path, manifest.origin, encoder=manifest.encoder, progress=progress), None)
    if (deployed := manifest.deployed) and deployed.replica and deployed.servers.search:
        fetched = Replica(path, deployed.servers.search, deployed.servers.name).fetch(deployed.key)
        return Update(fetched, None) if fetched else Update(manifest, Changes([], [], []))
    with folder.new_version() as draft:
        current = _Current(folder)  # Read again, now that no other build can replace it.
        origin, encoder = current.manifest.origin, current.manifest.encoder
        if origin.kind == "files":
            update = Update(build_version(draft, list_files(origin, draft), current.thesauri, encoder, progress), None)
        else:
            update = _update_tables(current, draft, progress)
        deployed = current.manifest.deployed if update.manifest.version == draft.name else None
        publisher(folder, deployed.servers if deployed else None, progress)(update.manifest)
    return update
