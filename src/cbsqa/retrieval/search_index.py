"""The stored search structures: plain arrays and JSON, memory-mapped when opened."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import faiss
import msgspec
import numpy as np

from cbsqa.kg_builder.graphs import columns
from cbsqa.retrieval.lexicon import Lexicon
from cbsqa.sources.tables import TableInfo
from cbsqa.storage import link_or_copy
from cbsqa.text import Language

Array = columns.Array

FIELDS = ("title", "note", "measures", "members", "dimensions", "regions")
BM25_REPEATS = {"title": 5, "note": 1, "measures": 2, "members": 1, "dimensions": 1, "regions": 0}
BM25_K1, BM25_B = 1.5, 0.45
EMPTY_LABEL = 0
NO_TERM = 0


def ragged_positions(starts: Array, rows: Array) -> tuple[Array, Array]:
    """For lists stored end to end: the positions of the items of `rows`, and the length of each row."""
    lengths = starts[rows + 1] - starts[rows]
    return columns.ranges(starts[rows], lengths), lengths


class Names(msgspec.Struct):
    tables: list[TableInfo]
    terms: list[str]
    spellings: list[str]
    """The most common word for each term."""
    labels: dict[Language, dict[str, int]]
    places: dict[str, int]
    """A row of `Arrays.place_tables` for each 'name|level'."""
    lexicon: Lexicon


@dataclass(frozen=True)
class Arrays:
    """A `*_starts` array cuts the array or arrays after it into one list per row."""

    idf: Array
    label_starts: Array
    unit_terms: Array
    """Per word or compound part of a label: its term, its compound's term and its phrase's term."""
    term_label_starts: Array
    term_labels: Array
    term_field_starts: Array
    term_fields: Array
    """table * len(FIELDS) + field"""
    table_starts: Array
    entry_labels: Array
    entry_slots: Array
    """0 for a measure, else the position of the member's dimension plus one."""
    label_table_starts: Array
    label_tables: Array
    place_table_starts: Array
    place_tables: Array
    title_labels: Array
    period_bounds: Array
    """[table, grain] -> first and last day, as ordinals; 0 where the table lacks that grain."""
    region_levels: Array
    table_shapes: Array
    """[table] -> measures, ordinary dimensions, those without a default, time dimensions, region dimensions"""


class Bm25(NamedTuple):
    """The scores that bm25s computed. Read without that library, whose import a single question would notice."""

    scores: Mapping[str, Any]
    """A matrix of tables by terms, in compressed sparse columns: data, indices, indptr and num_docs."""
    save: Callable[[Path], object]

    @classmethod
    def load(cls, folder: Path, tables: int) -> "Bm25":
        parts = ("data", "indices", "indptr")
        arrays = columns.load_columns(folder, [f"{part}.csc.index" for part in parts])
        return cls(dict(zip(parts, arrays, strict=True), num_docs=tables), partial(shutil.copytree, folder))


def _check_arrays(folder: Path) -> None:
    """On a full disk, NumPy can leave the end of an array unwritten without an error."""
    for path in folder.rglob("*.npy"):
        try:
            np.load(path, mmap_mode="r")
        except (ValueError, EOFError) as error:
            raise OSError(f"{path.name} was not written in full; the disk may be full") from error


def stored_tables(folder: Path) -> list[TableInfo]:
    """`Names.tables`, without loading the rest."""
    parts = msgspec.json.decode((folder / "names.json").read_bytes(), type=dict[str, msgspec.Raw])
    return msgspec.json.decode(parts["tables"], type=list[TableInfo])


def stored_rows(folder: Path, names: Sequence[str]) -> list[dict[str, Array]]:
    """Each table's row in the named arrays."""
    return [dict(zip(names, row, strict=True)) for row in zip(*columns.load_columns(folder, names), strict=True)]


def copy_with_rows(source: Path, target: Path, rows: Mapping[int, tuple[TableInfo, Mapping[str, Any]]]) -> None:
    """Replaces some tables, and their rows in the named arrays. The two folders share all other files."""
    shutil.copytree(source, target, copy_function=link_or_copy)
    tables, arrays = stored_tables(source), dict[str, Array]()
    for row, (info, values) in rows.items():
        tables[row] = info
        for name, value in values.items():
            if name not in arrays:
                arrays[name] = np.load(source / f"{name}.npy")
            arrays[name][row] = value
    for name, array in arrays.items():
        (target / f"{name}.npy").unlink()
        np.save(target / f"{name}.npy", array)
    parts = msgspec.json.decode((source / "names.json").read_bytes(), type=dict[str, msgspec.Raw])
    (target / "names.json").unlink()
    (target / "names.json").write_bytes(msgspec.json.encode({**parts, "tables": tables}))
    _check_arrays(target)


@dataclass(frozen=True, eq=False)
class SearchIndex:
    names: Names
    arrays: Arrays
    bm25: Bm25
    label_vectors: faiss.Index
    """For the labels with the lowest numbers; notes have none."""
    term_vectors: faiss.Index

    @cached_property
    def term_ids(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.names.terms)}

    @cached_property
    def table_rows(self) -> dict[str, int]:
        return {info.id: row for row, info in enumerate(self.names.tables)}

    @cached_property
    def newest_day(self) -> int:
        """When the most recent tenth of the tables was last changed, as an ordinal."""
        days = sorted(info.modified[:10] for info in self.names.tables if info.modified)
        return (date.fromisoformat(days[len(days) * 9 // 10]) if days else date.today()).toordinal()

    @cached_property
    def title_vectors(self) -> Array:
        return self.label_vectors.reconstruct_batch(self.arrays.title_labels)

    def save(self, folder: Path) -> None:
        folder.mkdir()
        (folder / "names.json").write_bytes(msgspec.json.encode(self.names))
        for field in fields(Arrays):
            np.save(folder / f"{field.name}.npy", getattr(self.arrays, field.name))
        self.bm25.save(folder / "bm25")
        # Through Python, since faiss does not report a write that fails on closing.
        (folder / "labels.faiss").write_bytes(faiss.serialize_index(self.label_vectors).data)
        (folder / "terms.faiss").write_bytes(faiss.serialize_index(self.term_vectors).data)
        _check_arrays(folder)

    @classmethod
    def load(cls, folder: Path) -> "SearchIndex":
        names = msgspec.json.decode((folder / "names.json").read_bytes(), type=Names)
        return cls(
            names,
            Arrays(*columns.load_columns(folder, [field.name for field in fields(Arrays)])),
            Bm25.load(folder / "bm25", len(names.tables)),
            faiss.read_index(str(folder / "labels.faiss"), faiss.IO_FLAG_MMAP_IFC),
            faiss.read_index(str(folder / "terms.faiss"), faiss.IO_FLAG_MMAP_IFC),
        )
