"""A property graph on a server that speaks Bolt and Neo4j's Cypher."""

import asyncio
import os
import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import cached_property
from typing import Any, Literal
from urllib.parse import urlsplit

from cbsqa.errors import InputError, SourceError, SourceUnavailableError
from cbsqa.extras import needing
from cbsqa.sources.graphs.cypher_text import first_line, reading_only, too_slow
from cbsqa.sources.graphs.property_graph import PropertyGraph, facts_of
from cbsqa.sources.graphs.schema import Node, Relationship, Schema, schema_of
from cbsqa.sources.graphs.store import MAX_ROWS, QUERY_DEADLINE, Cell, Fact, Record, Statement

with needing("cypher"):
    import neo4j
    from neo4j import exceptions, graph

MAX_ELEMENTS = 1_000_000
"""The schema and the facts come from the whole graph, in memory: at most this many nodes, and as many relationships."""
READ_DEADLINE = 600.0
CONNECT_DEADLINE = 5.0

_USER, _PASSWORD = "CBSQA_BOLT_USER", "CBSQA_BOLT_PASSWORD"
_NODES = "MATCH (n) RETURN elementId(n), labels(n), properties(n)"
_RELATIONSHIPS = "MATCH (a)-[r]->(b) RETURN elementId(a), type(r), elementId(b), properties(r)"


class BoltStore:
    """Connects at the first use. A `schema` that was saved earlier spares the reading of the whole graph.

    Without `database`, the address's path names it.
    """

    language: Literal["cypher"] = "cypher"

    def __init__(
        self, url: str, *, database: str | None = None, schema: Schema | None = None, deadline: float = QUERY_DEADLINE
    ) -> None:
        if "@" in url:
            raise InputError(f"Put the user and password in {_USER} and {_PASSWORD}, not in the address")
        user, password = os.environ.get(_USER), os.environ.get(_PASSWORD)
        try:
            parts = urlsplit(url)
            if parts.scheme.partition("+")[0] not in ("bolt", "neo4j") or not parts.hostname or parts.port == 0:
                raise ValueError("not a Bolt address")
            url, database = parts._replace(path="").geturl(), database or parts.path.strip("/") or None
            self._driver = neo4j.AsyncGraphDatabase.driver(
                url,
                auth=(user or "neo4j", password or "") if user or password else None,
                connection_timeout=CONNECT_DEADLINE,
                liveness_check_timeout=0,  # Else the first query after a restart fails on a dead connection.
                warn_notification_severity="OFF",
                telemetry_disabled=True,
            )
        except (ValueError, exceptions.ConfigurationError) as error:
            raise InputError("A Bolt address looks like bolt://host:7687 or neo4j+s://host") from error
        self.url, self.database, self._deadline, self._saved_schema = url, database, deadline, schema
        # Not every server keeps to a transaction's time limit, and only the driver's async form can give up waiting.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=_drive, args=(self._loop, self._driver), name="cbsqa-bolt", daemon=True)
        self._thread.start()
        # It must not wait: the garbage collector can call it on any thread, the loop's own included.
        self._stop = weakref.finalize(self, self._loop.call_soon_threadsafe, self._loop.stop)
        self._stop.atexit = False

    @cached_property
    def schema(self) -> Schema:
        return self._saved_schema or schema_of(*self._graph(), "neo4j")

    def close(self) -> None:
        """Ends the driver and its thread. They also end once nothing refers to the store."""
        self._stop()
        self._thread.join()

    def facts(self) -> Iterator[Fact]:
        whole = self._graph()
        self.schema = schema_of(*whole, "neo4j")
        return facts_of(whole, self.schema)

    def run(self, statement: Statement) -> list[tuple[Cell, ...]]:
        if "\\u" in statement.text.lower():  # Neo4j expands these before it parses, so they could close a quote.
            raise InputError("A statement for a Bolt server cannot hold \\u: pass the text as a parameter")
        rows = self._rows(reading_only(statement.text), statement.parameters, MAX_ROWS + 1, self._deadline)
        return [tuple(map(_cell, row)) for row in rows]

    def _graph(self) -> PropertyGraph:
        nodes = [Node(key, tuple(labels), own) for key, labels, own in self._all(_NODES, "nodes")]
        return PropertyGraph(nodes, [Relationship(*row) for row in self._all(_RELATIONSHIPS, "relationships")])

    def _all(self, text: str, what: str) -> list[neo4j.Record]:
        rows = self._rows(f"{text} LIMIT {MAX_ELEMENTS + 1}", {}, MAX_ELEMENTS + 1, READ_DEADLINE)
        if len(rows) > MAX_ELEMENTS:
            raise SourceError(f"The graph at {self.url} has more than {MAX_ELEMENTS:,} {what}, which is the limit")
        return rows

    def _rows(self, text: str, parameters: Mapping[str, Any], most: int, deadline: float) -> list[neo4j.Record]:
        async def read() -> list[neo4j.Record]:
            async with self._driver.session(database=self.database, default_access_mode=neo4j.READ_ACCESS) as session:
                # Never committed: closing the session rolls it back.
                transaction = await asyncio.wait_for(session.begin_transaction(timeout=deadline), 2 * CONNECT_DEADLINE)
                try:
                    async with asyncio.timeout(deadline):
                        return await (await transaction.run(text, dict(parameters))).fetch(most)
                except TimeoutError as error:
                    raise too_slow(deadline) from error

        try:
            return asyncio.run_coroutine_threadsafe(read(), self._loop).result()
        except exceptions.AuthError:
            raise SourceError(f"{self.url} refused the login: check {_USER} and {_PASSWORD}") from None
        except exceptions.Neo4jError as error:
            if "TimedOut" in (error.code or ""):
                raise too_slow(deadline) from error
            failure = SourceUnavailableError if error.is_retryable() else SourceError
            raise failure(f"{self.url} refused the query: {first_line(error.message)}") from error
        except (exceptions.DriverError, OSError, ValueError) as error:
            cause = first_line(error) or "it does not reply"
            raise SourceUnavailableError(f"Cannot reach the Bolt server at {self.url}: {cause}") from error


def _drive(loop: asyncio.AbstractEventLoop, driver: neo4j.AsyncDriver) -> None:
    with closing(loop):
        loop.run_forever()
        loop.run_until_complete(driver.close())


def _cell(value: Any) -> Any:
    if isinstance(value, graph.Node | graph.Relationship):
        label = min(value.labels, default="") if isinstance(value, graph.Node) else value.type
        return Record(label, {name: _cell(own) for name, own in value.items() if own is not None})
    if isinstance(value, list):
        return list(map(_cell, value))
    if isinstance(value, dict):
        return {name: _cell(own) for name, own in value.items()}
    return value if value is None or isinstance(value, str | int | float) else str(value)
