"""The servers on which an index keeps its search and its graph. A manifest stores this, so it holds no secrets."""

import re
from typing import Literal

import msgspec

from cbsqa.errors import InputError
from cbsqa.settings import seconds_setting
from cbsqa.sources.addresses import check_address

SearchKind = Literal["elasticsearch", "opensearch"]

DEFAULT_NAME = "cbsqa"
READ_DEADLINE = 10.0
WRITE_DEADLINE = 600.0


def graph_name(key: str) -> str:
    return f"urn:cbsqa:graph:{key}"


def server_deadline(writing: bool) -> float:
    return WRITE_DEADLINE if writing else seconds_setting("CBSQA_SERVER_DEADLINE", READ_DEADLINE)


class SearchAddress(msgspec.Struct, frozen=True):
    kind: SearchKind
    url: str

    def __post_init__(self) -> None:
        check_address(self.url, "SEARCH")


class StoreAddress(msgspec.Struct, frozen=True):
    query_url: str
    update_url: str | None = None
    """Without it, updates go to `query_url`."""
    graph_store_url: str | None = None
    """Without it, triples are loaded by SPARQL Update."""

    def __post_init__(self) -> None:
        for url in (self.query_url, self.update_url, self.graph_store_url):
            check_address(url, "SPARQL")


class Servers(msgspec.Struct, frozen=True):
    """Whichever of the two is absent stays embedded."""

    search: SearchAddress | None = None
    store: StoreAddress | None = None
    name: str = DEFAULT_NAME
    """The alias on the search server, and the start of the names of indexes and graphs."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_-]{0,59}", self.name):
            raise InputError(f"A name has a-z, then at most 59 of a-z, 0-9, _ and -, unlike {self.name[:70]!r}")


class Deployment(msgspec.Struct, frozen=True):
    """One version of an index, as the servers hold it."""

    servers: Servers
    version: str
    key: str
    """Names this version's search index and its graph."""
    bm25_scale: float = 1.0
    """Turns the server's BM25 scores into those that the reranker was trained on."""
    server_vectors: bool = False
    replica: bool = False
    """Whether the folder was fetched from the search server, and follows its alias."""

    @property
    def graph(self) -> str:
        return graph_name(self.key)
