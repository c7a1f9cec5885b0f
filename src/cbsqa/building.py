"""Builds an index: table metadata, then the graph and the search structures, then an atomic switch."""

import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import filelock
import msgspec

from cbsqa.deploying import publisher
from cbsqa.errors import IndexUnusableError
from cbsqa.kg_builder.code_lists import CodeLists
from cbsqa.kg_builder.graph import write_graph
from cbsqa.kg_builder.harvest import Harvest, KeptTables, harvest
from cbsqa.kg_builder.index_folder import KEPT_METADATA, IndexFolder, Manifest, Origin
from cbsqa.kg_builder.servers import Servers
from cbsqa.kg_builder.thesaurus import Concept, built_in_concepts, read_skos
from cbsqa.progress import Progress, silent
from cbsqa.retrieval.encoder import DEFAULT_ENCODER, Encoder
from cbsqa.retrieval.indexing import build_search_index
from cbsqa.settings import seconds_setting
from cbsqa.sources.catalogue import select_tables
from cbsqa.sources.cbs import CbsSource
from cbsqa.sources.demo import DemoSource
from cbsqa.sources.tables import Source, TableInfo
from cbsqa.storage import IN_MEMORY, KeyValueStore, cache_folder

BUILD_DEADLINE = 90.0
THESAURI_FILE = "thesauri.json"


class Thesauri(msgspec.Struct):
    """What the user's thesaurus files held. A version keeps it, so that an update does without the files."""

    names: tuple[str, ...]
    concepts: list[Concept]

    def with_built_in(self) -> list[Concept]:
        return [*built_in_concepts(), *self.concepts]


class Listing(NamedTuple):
    """A source, and its catalogue at one moment."""

    origin: Origin
    source: Source
    listed_at: float
    catalogue: list[TableInfo]


def list_service(origin: Origin) -> Listing:
    deadline = seconds_setting("CBSQA_DEADLINE", BUILD_DEADLINE)
    source = DemoSource() if origin.kind == "demo" else CbsSource(origin.base_url, deadline=deadline)
    return Listing(origin, source, time.time(), source.catalogue())


def list_files(origin: Origin, draft: Path) -> Listing:
    from cbsqa.sources.downloads import import_downloads

    source = import_downloads([Path(name) for name in origin.paths], draft / "downloads")
    return Listing(origin, source, time.time(), source.catalogue())


def kept_tables(origin: Origin, path: Path) -> KeptTables:
    # A saved file can change while its table's date stays.
    store = KeyValueStore(IN_MEMORY if origin.kind == "files" else path / KEPT_METADATA)
    return KeptTables(store, f"{origin.kind} {origin.base_url}")


def write_version(
    draft: Path, listing: Listing, found: Harvest, thesauri: Thesauri, encoder: str, progress: Progress
) -> Manifest:
    tables, concepts, model = found.tables, thesauri.with_built_in(), Encoder(encoder, progress)
    (draft / THESAURI_FILE).write_bytes(msgspec.json.encode(thesauri))
    write_graph(draft / "graph", progress(tables, len(tables), "Writing the graph"), concepts)
    CodeLists(draft.parent).add(tables)
    build_search_index(tables, concepts, model, progress).save(draft / "search")
    return Manifest(
        version=draft.name,
        origin=listing.origin,
        listed_at=listing.listed_at,
        encoder=model.name,
        tables=len(tables),
        skipped=found.problems,
        thesauri=thesauri.names,
        built_by=version("cbsqa"),
    )


def build_version(draft: Path, listing: Listing, thesauri: Thesauri, encoder: str, progress: Progress) -> Manifest:
    infos = select_tables(listing.catalogue, listing.origin.tables)
    found = harvest(listing.source, infos, kept_tables(listing.origin, draft.parent), progress)
    return write_version(draft, listing, found, thesauri, encoder, progress)


def build_index(
    path: Path,
    origin: Origin,
    *,
    thesauri: Sequence[Path] = (),
    encoder: str = DEFAULT_ENCODER,
    servers: Servers | None = None,
    progress: Progress = silent,
) -> Manifest:
    """Whatever index `path` held keeps working until the new one is complete."""
    own = Thesauri(tuple(file.name for file in thesauri), [found for file in thesauri for found in read_skos(file)])
    # Asked first, so that a service that cannot be reached leaves no folder behind.
    listing = None if origin.kind == "files" else list_service(origin)
    folder = IndexFolder(path)
    with folder.new_version() as draft:
        publish = publisher(folder, servers, progress)
        manifest = build_version(draft, listing or list_files(origin, draft), own, encoder, progress)
        publish(manifest)
    return manifest


def demo_index(progress: Progress = silent) -> Path:
    """The index of the made-up tables, built on first use and again whenever the code that builds it changes."""
    package = Path(__file__).parent
    sources = [*package.rglob("*.txt"), *package.rglob("*.py")]
    path = cache_folder() / "demo"
    path.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(path / "demo.lock"):
        with suppress(IndexUnusableError):
            if IndexFolder(path).manifest().listed_at > max(source.stat().st_mtime for source in sources):
                return path
        (path / KEPT_METADATA).unlink(missing_ok=True)
        build_index(path, Origin("demo"), progress=progress)
    return path
