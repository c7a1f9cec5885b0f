"""Copies an index with another encoder's vectors, without asking its source again."""

import shutil
from dataclasses import replace
from pathlib import Path

import msgspec

from cbsqa.kg_builder.index_folder import IndexFolder
from cbsqa.progress import Progress
from cbsqa.retrieval.encoder import Encoder
from cbsqa.retrieval.indexing import encode_names
from cbsqa.retrieval.opened_index import OpenedIndex


def reencode(index: OpenedIndex, encoder: str, path: Path, progress: Progress) -> OpenedIndex:
    search, model, folder = index.matcher.index, Encoder(encoder, progress), IndexFolder(path)
    with folder.new_version() as draft:
        source = index.folder.path / index.manifest.version
        shutil.copytree(source, draft, ignore=shutil.ignore_patterns("search"), dirs_exist_ok=True)
        labels, terms = encode_names(search.names, search.label_vectors.ntotal, model, progress)
        replace(search, label_vectors=labels, term_vectors=terms).save(draft / "search")
        folder.publish(msgspec.structs.replace(index.manifest, version=draft.name, encoder=model.name))
    return OpenedIndex(path)
