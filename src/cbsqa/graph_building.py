"""Builds the index of an RDF or Cypher graph: its store, its facts and labels, then an atomic switch."""

import time
from importlib.metadata import version
from pathlib import Path

import msgspec

from cbsqa.errors import InputError
from cbsqa.kg_builder.graphs.collecting import collect
from cbsqa.kg_builder.graphs.facts import NODE
from cbsqa.kg_builder.graphs.finder import NodeFinder
from cbsqa.kg_builder.index_folder import IndexFolder, Manifest, Origin
from cbsqa.progress import Progress, silent, stage
from cbsqa.retrieval.encoder import DEFAULT_ENCODER, Encoder
from cbsqa.retrieval.graphs.label_index import index_labels
from cbsqa.retrieval.graphs.opened_graph import SCHEMA_FACTS
from cbsqa.sources.graphs.opening import open_store
from cbsqa.sources.graphs.remote import Remote
from cbsqa.sources.graphs.store import GraphStore


def write_subgraph(store: GraphStore, draft: Path, encoder: Encoder, progress: Progress) -> dict[str, int]:
    """Returns what the graph holds. Of a large endpoint only the schema is kept; the rest is fetched per question."""
    if isinstance(store, Remote) and not store.is_small():
        with stage(progress, "Reading the schema"):
            schema = list(store.schema_facts())
        (draft / SCHEMA_FACTS).write_bytes(msgspec.json.encode(schema))
        return {"schema facts": len(schema)}
    with stage(progress, "Reading the facts"):
        facts = collect(store.facts(), property_graph=store.language == "cypher")
    if not facts.schema.relations:
        raise InputError("The graph holds no facts, apart from its schema")
    facts.save(draft / "facts")
    NodeFinder.of(facts).save(draft / "finder")
    index_labels(facts, encoder, progress).save(draft / "labels")
    return {
        "entities": len(set(facts.label_owners[facts.kinds[facts.label_owners] == NODE].tolist())),
        "facts": len(facts.targets.items) // 2,
        "relations": len(facts.schema.relations),
        "types": len(facts.schema.types),
    }


def build_graph_index(
    path: Path, origin: Origin, *, encoder: str = DEFAULT_ENCODER, progress: Progress = silent
) -> Manifest:
    """Whatever index `path` held keeps working until the new one is complete."""
    folder, started = IndexFolder(path), time.time()
    with folder.new_version() as draft:
        with stage(progress, "Opening the graph"):
            store = open_store(origin.kind, origin.base_url, draft / "store", origin.paths)
        counts = write_subgraph(store, draft, model := Encoder(encoder, progress), progress)
        manifest = Manifest(
            version=draft.name,
            origin=origin,
            listed_at=started,
            encoder=model.name,
            tables=0,
            skipped={},
            counts=counts,
            built_by=version("cbsqa"),
        )
        folder.publish(manifest)
    return manifest
