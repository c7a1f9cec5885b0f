"""The store behind a graph index: a copy of files, or a server."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from cbsqa.extras import needing
from cbsqa.settings import seconds_setting
from cbsqa.sources.addresses import check_address, credentials
from cbsqa.sources.graphs.store import QUERY_DEADLINE, GraphStore


def _bolt_store(url: str, saved: Path, deadline: float) -> GraphStore:
    """Finding the schema means reading the graph, so a build saves it."""
    from cbsqa.sources.graphs.bolt import BoltStore
    from cbsqa.sources.graphs.schema import Schema

    schema = msgspec.json.decode(saved.read_bytes(), type=Schema) if saved.exists() else None
    store = BoltStore(url, schema=schema, deadline=deadline)
    if schema is None:
        saved.parent.mkdir()
        saved.write_bytes(msgspec.json.encode(store.schema))
    return store


def open_store(kind: str, url: str | None, folder: Path, paths: Sequence[str] = ()) -> GraphStore:
    """`kind` is "rdf" or "cypher". With `paths`, those files are loaded into `folder` first."""
    deadline, files = seconds_setting("CBSQA_DEADLINE", QUERY_DEADLINE), list(map(Path, paths))
    if kind == "rdf" and url:
        from cbsqa.sources.graphs.endpoint import EndpointStore

        check_address(url, "SPARQL")
        return EndpointStore(url, deadline, credentials("SPARQL"))
    if kind == "rdf":
        from cbsqa.sources.graphs.rdf_files import RdfStore

        return RdfStore.load(files, folder) if files else RdfStore(folder, deadline)
    with needing("cypher"):
        if url:
            return _bolt_store(url, folder / "schema.json", deadline)
        from cbsqa.sources.graphs.ladybug import LadybugStore

    return LadybugStore.load(files, folder) if files else LadybugStore(folder, deadline)
