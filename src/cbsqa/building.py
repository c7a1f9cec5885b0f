"""Builds an index: table metadata, then the graph and the search structures, then an atomic switch."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import filelock

from cbsqa.errors import IndexUnusableError
from cbsqa.kg_builder.graph import write_graph
from cbsqa.kg_builder.harvest import harvest
from cbsqa.kg_builder.index_folder import IndexFolder, Manifest, Origin
from cbsqa.kg_builder.thesaurus import country_concepts, everyday_concepts, read_skos
from cbsqa.progress import Progress, silent
from cbsqa.retrieval.encoder import DEFAULT_ENCODER, Encoder
from cbsqa.retrieval.indexing import build_search_index
from cbsqa.settings import seconds_setting
from cbsqa.sources.catalogue import select_tables
from cbsqa.sources.cbs import CbsSource
from cbsqa.sources.demo import DemoSource
from cbsqa.sources.tables import Source
from cbsqa.storage import IN_MEMORY, KeyValueStore, cache_folder

BUILD_DEADLINE = 90.0


def _source(origin: Origin, draft: Path) -> Source:
    if origin.kind == "files":
        from cbsqa.sources.downloads import import_downloads

        return import_downloads([Path(name) for name in origin.paths], draft / "downloads")
    if origin.kind == "demo":
        return DemoSource()
    return CbsSource(origin.base_url, deadline=seconds_setting("CBSQA_DEADLINE", BUILD_DEADLINE))


def build_index(
    path: Path,
    origin: Origin,
    *,
    thesauri: Sequence[Path] = (),
    encoder: str = DEFAULT_ENCODER,
    progress: Progress = silent,
) -> Manifest:
    """Whatever index `path` held keeps working until the new one is complete."""
    concepts = [*everyday_concepts(), *country_concepts(), *(found for file in thesauri for found in read_skos(file))]
    folder = IndexFolder(path)
    with folder.new_version() as draft:
        source, listed_at = _source(origin, draft), time.time()
        infos = select_tables(source.catalogue(), origin.tables)
        # A saved file can change while its table's date stays.
        kept = KeyValueStore(IN_MEMORY if origin.kind == "files" else path / "metadata.sqlite")
        tables, problems = harvest(source, infos, kept, f"{origin.kind} {origin.base_url}", progress)
        model = Encoder(encoder, progress)
        write_graph(draft / "graph", progress(tables, len(tables), "Writing the graph"), concepts)
        build_search_index(tables, concepts, model, progress).save(draft / "search")
        manifest = Manifest(
            version=draft.name,
            origin=origin,
            listed_at=listed_at,
            encoder=model.name,
            tables=len(tables),
            skipped=problems,
        )
        folder.publish(manifest)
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
        (path / "metadata.sqlite").unlink(missing_ok=True)
        build_index(path, Origin("demo"), progress=progress)
    return path
