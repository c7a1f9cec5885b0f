"""The store behind a graph index: a copy of files, or a server."""

from collections.abc import Sequence
from pathlib import Path

from cbsqa.extras import needing
from cbsqa.settings import seconds_setting
from cbsqa.sources.graphs.store import QUERY_DEADLINE, GraphStore


def open_store(kind: str, url: str | None, folder: Path, paths: Sequence[str] = ()) -> GraphStore:
    """`kind` is "rdf" or "cypher". With `paths`, those files are loaded into `folder` first."""
    deadline, files = seconds_setting("CBSQA_DEADLINE", QUERY_DEADLINE), list(map(Path, paths))
    if kind == "rdf" and url:
        from cbsqa.sources.graphs.endpoint import EndpointStore

        return EndpointStore(url, deadline=deadline)
    if kind == "rdf":
        from cbsqa.sources.graphs.rdf_files import RdfStore

        return RdfStore.load(files, folder) if files else RdfStore(folder, deadline)
    with needing("cypher"):
        if url:
            from cbsqa.sources.graphs.bolt import BoltStore

            return BoltStore(url, deadline=deadline)
        from cbsqa.sources.graphs.ladybug import LadybugStore

    return LadybugStore.load(files, folder) if files else LadybugStore(folder, deadline)
