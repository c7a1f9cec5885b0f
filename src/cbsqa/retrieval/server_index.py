"""One version of the search index on a server: a document per table for BM25, and one per label for its vector."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from cbsqa.errors import SourceError
from cbsqa.kg_builder.servers import Deployment
from cbsqa.progress import Progress
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.search_index import BM25_B, BM25_K1, BM25_REPEATS, FIELDS, Array, SearchIndex
from cbsqa.retrieval.search_server import Json, RefusedRequestError, SearchServer
from cbsqa.text import Language

_SCORED_TABLES = 500
_MAX_CLAUSES = 900  # Servers allow 1,024 by default.
_ANALYSERS = {"nl": "dutch", "en": "english"}


def _token(spelling: str) -> str:
    """A thesaurus phrase stays one token."""
    return spelling.replace(" ", "_")


def _layout() -> tuple[Json, Json]:
    settings = {
        # One shard holds all of StatLine, and gives every table the same term statistics.
        "number_of_shards": 1,
        "auto_expand_replicas": "0-2",
        "similarity": {"default": {"type": "BM25", "k1": BM25_K1, "b": BM25_B}},
        # The analysers' own stop lists would drop negations such as "zonder", which labels turn on.
        "analysis": {"analyzer": {own: {"type": kind, "stopwords": "_none_"} for own, kind in _ANALYSERS.items()}},
    }
    fields = {
        "row": {"type": "integer"},
        "table": {"type": "text", "analyzer": "keyword"},
        "words": {
            "type": "text",
            "index": False,
            "fields": {own: {"type": "text", "analyzer": own} for own in _ANALYSERS},
        },
    }
    return settings, {"dynamic": False, "properties": fields}


def _table_documents(search: SearchIndex) -> Iterator[tuple[str, Json]]:
    """Each distinct word, compound part and phrase of a field, repeated by the field's weight."""
    arrays, words = search.arrays, [list[str]() for _ in search.names.tables]
    terms = np.repeat(np.arange(len(arrays.term_field_starts) - 1), np.diff(arrays.term_field_starts))
    for term, place in zip(terms.tolist(), arrays.term_fields.tolist(), strict=True):
        row, field = divmod(place, len(FIELDS))
        words[row] += [_token(search.names.spellings[term])] * BM25_REPEATS[FIELDS[field]]
    for row, info in enumerate(search.names.tables):
        yield f"table-{row}", {"row": row, "table": info.id, "title": info.title, "words": " ".join(words[row])}


def _label_documents(search: SearchIndex, progress: Progress) -> Iterator[tuple[str, Json]]:
    count = search.label_vectors.ntotal
    for row in progress(range(count), count, "Sending label vectors"):
        vector = np.asarray(search.label_vectors.reconstruct(row), float).round(4)
        yield f"label-{row}", {"row": row, "vector": vector.tolist()}


def write_server_index(server: SearchServer, name: str, search: SearchIndex, progress: Progress) -> tuple[float, bool]:
    """Returns `Deployment.bm25_scale`, and whether the server took the vectors."""
    settings, mappings = _layout()
    fields = mappings["properties"] | {"vector": server.dialect.vector_field(search.label_vectors.d)}
    try:
        server.create(name, settings | server.dialect.vector_settings, mappings | {"properties": fields})
        has_vectors = True
    except RefusedRequestError:
        server.create(name, settings, mappings)
        has_vectors = False
    tables = search.names.tables
    server.add(name, progress(_table_documents(search), len(tables), "Sending tables to search"))
    if has_vectors:
        server.add(name, _label_documents(search, progress))
        if not server.ranked_rows(name, server.dialect.nearest_query(search.title_vectors[0].tolist(), 10), 10):
            raise SourceError(f"{server.title} took the label vectors, but finds none of them")
    # Some servers' BM25 has the factor k1 + 1, others not. With it, a field's only and unique word scores its idf.
    if not (found := server.ranked_rows(name, {"match": {"table": tables[0].id}}, 1)):
        raise SourceError(f"{server.title} took the tables, but finds none of them")
    return math.log((len(tables) + 1) / 1.5) / found[0][0], has_vectors


class ServerIndex:
    """Asks for its own version and not for the alias, since row numbers must agree with the local arrays."""

    def __init__(self, server: SearchServer, deployment: Deployment) -> None:
        self._server, self._name, self._scale = server, deployment.key, deployment.bm25_scale
        self.has_vectors = deployment.server_vectors

    def bm25_scores(self, words: Sequence[Mapping[str, float]], language: Language, tables: int) -> Floats:
        """`words` gives each word's spellings and synonyms with their weights. A word counts once, by its best one."""
        scores = np.zeros(tables, np.float32)
        clauses = [
            [
                {"match": {f"words.{language}": {"query": _token(spelling), "boost": weight}}}
                for spelling, weight in sorted(own.items(), key=lambda pair: -pair[1])[: _MAX_CLAUSES // len(words)]
            ]
            for own in words
        ]
        if any(clauses):
            query = {"bool": {"should": [{"dis_max": {"queries": own}} for own in clauses if own]}}
            for score, row in self._server.ranked_rows(self._name, query, _SCORED_TABLES):
                scores[row] = score * self._scale
        return scores

    def nearest_labels(self, vector: Floats, count: int) -> Array:
        found = self._server.ranked_rows(self._name, self._server.dialect.nearest_query(vector.tolist(), count), count)
        if not found:
            raise SourceError(f"{self._server.title} has lost the label vectors; run `cbsqa build` again")
        return np.array([row for _, row in found], np.int64)
