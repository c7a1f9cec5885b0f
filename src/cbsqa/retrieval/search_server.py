"""Elasticsearch and OpenSearch, each through its own client, behind one set of calls and errors."""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from cbsqa.errors import NotFoundError, SourceError, SourceUnavailableError
from cbsqa.extras import needing
from cbsqa.kg_builder.servers import SearchAddress, server_deadline
from cbsqa.sources.addresses import credentials
from cbsqa.text import tidy

Json = dict[str, Any]

_BULK_BYTES = 4_000_000
_CONNECTIONS = 32


class RefusedRequestError(SourceError):
    """The search server does not understand a request, such as one for a field type that it lacks."""


class _Dialect(NamedTuple):
    """All that differs between the two."""

    client: Any
    errors: tuple[type[Exception], ...]
    vector_settings: Json
    vector_field: Callable[[int], Json]
    nearest_query: Callable[[list[float], int], Json]


def _elasticsearch(url: str, deadline: float, ca: Json) -> _Dialect:
    with needing("elasticsearch"):
        import elasticsearch

    key = os.environ.get("CBSQA_SEARCH_API_KEY")
    login: Json = {"api_key": key} if key else {"basic_auth": credentials("SEARCH")}
    return _Dialect(
        elasticsearch.Elasticsearch(
            url, request_timeout=deadline, max_retries=1, connections_per_node=_CONNECTIONS, **login, **ca
        ),
        (elasticsearch.ApiError, elasticsearch.TransportError),
        {},
        lambda size: {"type": "dense_vector", "dims": size, "index": True, "similarity": "cosine"},
        lambda vector, count: {"knn": {"field": "vector", "query_vector": vector, "num_candidates": count}},
    )


def _opensearch(url: str, deadline: float, ca: Json) -> _Dialect:
    with needing("opensearch"):
        import opensearchpy

    method = {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"}
    return _Dialect(
        opensearchpy.OpenSearch(
            url, timeout=deadline, max_retries=1, pool_maxsize=_CONNECTIONS, http_auth=credentials("SEARCH"), **ca
        ),
        (opensearchpy.OpenSearchException,),
        {"knn": True},
        lambda size: {"type": "knn_vector", "dimension": size, "method": method},
        lambda vector, count: {"knn": {"vector": {"vector": vector, "k": count}}},
    )


class SearchServer:
    def __init__(self, address: SearchAddress, *, writing: bool = False, named: bool = False) -> None:
        # Readers of a public site see these errors, so only those for the operator give the address.
        self.title = f"The search server at {address.url}" if writing or named else "The search server"
        self._deadline = server_deadline(writing)
        ca = {"ca_certs": path} if (path := os.environ.get("CBSQA_SEARCH_CA")) else {}
        for name in ("opensearch", "elastic_transport"):  # They log a traceback for what they also raise.
            logging.getLogger(name).setLevel(logging.ERROR)
        connect = _elasticsearch if address.kind == "elasticsearch" else _opensearch
        try:
            self.dialect = connect(address.url, self._deadline, ca)
        except ValueError as error:
            raise SourceError(f"{self.title} cannot be used: {tidy(str(error))[:200]}") from error
        self._client = self.dialect.client

    def create(self, index: str, settings: Json, mappings: Json) -> None:
        self._call(self._client.indices.create, index=index, body={"settings": settings, "mappings": mappings})

    def add(self, index: str, documents: Iterable[tuple[str, Json]]) -> None:
        """Stores documents by their identifiers, and makes them searchable."""
        lines = bytearray()
        for identifier, document in documents:
            lines += msgspec.json.Encoder().encode_lines([{"index": {"_id": identifier}}, document])
            if len(lines) > _BULK_BYTES:
                self._bulk(index, lines)
                lines.clear()
        if lines:
            self._bulk(index, lines)
        self._call(self._client.indices.refresh, index=index)

    def document(self, index: str, identifier: str) -> Json:
        return self._call(self._client.get, index=index, id=identifier)["_source"]

    def ranked_rows(self, index: str, query: Json, count: int) -> list[tuple[float, int]]:
        """The score and the `row` field of the best documents."""
        body = {"query": query, "size": count, "sort": ["_score", "row"], "track_total_hits": False}
        reply = self._call(
            self._client.search,
            index=index,
            body=body | {"stored_fields": "_none_"},
            filter_path="timed_out,_shards.failed,hits.hits.sort",
        )
        if reply.get("timed_out", True) or reply["_shards"]["failed"]:
            raise SourceUnavailableError(f"{self.title} sent an incomplete result")
        return [tuple(hit["sort"]) for hit in reply.get("hits", {}).get("hits", [])]

    def indexes(self, prefix: str) -> list[str]:
        return list(self._call(self._client.indices.get_alias, index=f"{prefix}*"))

    def target(self, alias: str) -> str | None:
        try:
            return next(iter(self._call(self._client.indices.get_alias, name=alias)), None)
        except NotFoundError:
            return None

    def switch(self, alias: str, old: str | None, new: str) -> None:
        """In one step, so that the alias always names one whole index."""
        removal = [{"remove": {"index": old, "alias": alias}}] if old else []
        actions = [*removal, {"add": {"index": new, "alias": alias}}]
        self._call(self._client.indices.update_aliases, body={"actions": actions})

    def delete(self, indexes: Sequence[str]) -> None:
        for index in indexes:
            self._call(self._client.indices.delete, index=index)

    def _bulk(self, index: str, lines: bytearray) -> None:
        reply = self._call(self._client.bulk, index=index, body=lines.decode(), filter_path="errors,items.*.error")
        if reply.get("errors", True):
            cause = next((item["index"]["error"].get("reason") for item in reply.get("items", [])), "no reason given")
            raise SourceError(f"{self.title} refused a document: {tidy(str(cause))[:200]}")

    def _call(self, method: Callable[..., Any], **arguments: Any) -> Json:
        try:
            reply = method(**arguments)
        except self.dialect.errors as error:
            raise self._failure(error) from error
        if not isinstance(body := getattr(reply, "body", reply), dict):
            raise SourceUnavailableError(f"{self.title} did not answer with JSON")
        return body

    def _failure(self, error: Exception) -> SourceError:
        kind, status = type(error).__name__, getattr(error, "status_code", None)
        if kind == "UnsupportedProductError":
            return SourceError(f"{self.title} is not Elasticsearch; for OpenSearch, build with --opensearch")
        if kind == "ConnectionTimeout":
            return SourceUnavailableError(f"{self.title} did not answer within {self._deadline:g} s")
        if kind == "SerializationError":
            return SourceUnavailableError(f"{self.title} did not answer with JSON")
        if not isinstance(status, int):
            return SourceUnavailableError(f"{self.title} is unreachable ({kind})")
        if status == 429 or status >= 500:
            return SourceUnavailableError(f"{self.title} is unavailable (status {status})")
        if status in (401, 403):
            return SourceError(f"{self.title} denies access (status {status}); check CBSQA_SEARCH_USER and its rights")
        if status == 404:
            return NotFoundError(f"{self.title} does not hold this version of the index; run `cbsqa build` again")
        hint = "; if it is OpenSearch, build with --opensearch" if status == 406 else ""
        return RefusedRequestError(f"{self.title} refused a request{hint}: {tidy(str(error))[:200]}")
