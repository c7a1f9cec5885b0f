"""Finds an entity's node from its IRI, without loading every IRI."""

import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cbsqa.kg_builder.graphs.columns import Array, load_columns, save_columns
from cbsqa.kg_builder.graphs.facts import NODE, Facts


class NodeFinder(NamedTuple):
    checksums: Array
    """Ascending."""
    nodes: Array

    @classmethod
    def of(cls, facts: Facts) -> "NodeFinder":
        nodes = np.flatnonzero(facts.kinds == NODE).astype(np.int32)
        checksums = np.array([zlib.crc32(facts.texts.row(node).data) for node in nodes.tolist()], np.uint32)
        order = np.argsort(checksums)
        return cls(checksums[order], nodes[order])

    def find(self, facts: Facts, iri: str) -> int | None:
        checksum = np.uint32(zlib.crc32(iri.encode(errors="replace")))
        alike = self.nodes[self.checksums.searchsorted(checksum) : self.checksums.searchsorted(checksum, "right")]
        return next((node for node in alike.tolist() if facts.texts.text(node) == iri), None)

    def save(self, folder: Path) -> None:
        save_columns(folder, self._asdict())

    @classmethod
    def load(cls, folder: Path) -> "NodeFinder":
        return cls(*load_columns(folder, cls._fields))
