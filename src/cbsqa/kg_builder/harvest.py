"""Collects the metadata of many tables. What was fetched is kept, so an interrupted build resumes."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from cbsqa.errors import SourceError, SourceUnavailableError
from cbsqa.progress import Progress
from cbsqa.sources.http import PARALLEL_REQUESTS
from cbsqa.sources.tables import Dimension, Source, Table, TableInfo
from cbsqa.storage import KeyValueStore

OUTAGE_AFTER = 5
"""After this many unavailable tables, the build checks whether the source itself is down."""


class Harvest(NamedTuple):
    tables: list[Table]
    problems: dict[str, str]


class KeptTables:
    """The metadata fetched so far from one origin."""

    def __init__(self, store: KeyValueStore, origin: str) -> None:
        self._store, self._origin = store, origin
        self._dimensions: dict[object, Dimension] = {}

    def load(self, identifier: str) -> Table | None:
        table = self._store.load(f"{self._origin} {identifier}", Table)
        return table and self._sharing_dimensions(table)

    def save(self, table: Table) -> Table:
        self._store.save(f"{self._origin} {table.info.id}", table)
        return self._sharing_dimensions(table)

    def _sharing_dimensions(self, table: Table) -> Table:
        """Equal dimensions become one object, so that each is held and analysed once."""
        shared = (
            self._dimensions.setdefault((own.code, own.title, own.kind, own.members), own) for own in table.dimensions
        )
        return replace(table, dimensions=tuple(shared))


def _is_down(source: Source, read: Sequence[TableInfo], failed: TableInfo) -> bool:
    """Whether a table that could be read earlier now fails too. Each language comes from its own service."""
    witness = next((info for info in reversed(read) if info.language == failed.language), read[-1] if read else None)
    if witness is None:
        return True
    try:
        source.table(witness)
    except SourceError as error:
        return isinstance(error, SourceUnavailableError)
    return False


def harvest(
    source: Source,
    infos: Sequence[TableInfo],
    kept: KeptTables,
    progress: Progress,
    unchanged: Sequence[TableInfo] = (),
) -> Harvest:
    """`unchanged` are tables that the index holds besides `infos`."""

    def collect(info: TableInfo) -> tuple[Table | None, SourceError | None]:
        earlier = kept.load(info.id)
        if earlier and info.modified and earlier.info.modified == info.modified:
            return replace(earlier, info=info), None
        try:
            table = source.table(info)
        except SourceError as error:
            return earlier, error
        table = replace(table, measures=tuple(table.measure.values()))  # A code listed twice is one measure.
        if not table.measures or not all(dimension.members for dimension in table.dimensions):
            return None, SourceError("it has no measures, or a dimension without members")
        return kept.save(table), None

    found = Harvest([], {})
    read = list(unchanged)
    unavailable: list[tuple[TableInfo, SourceError]] = []
    pool = ThreadPoolExecutor(PARALLEL_REQUESTS)
    try:
        results = zip(infos, pool.map(collect, infos), strict=True)
        for info, (table, error) in progress(results, len(infos), "Reading tables"):
            if table:
                found.tables.append(table)
            if error:
                found.problems[info.id] = f"kept as it was: {error}" if table else f"left out: {error}"
            else:
                read.append(info)
            if isinstance(error, SourceUnavailableError):
                unavailable.append((info, error))
            if unavailable and (len(unavailable) == OUTAGE_AFTER or info is infos[-1]):
                failed, cause = unavailable[-1]
                if _is_down(source, read, failed):
                    raise SourceUnavailableError(f"{cause}; the index is unchanged, and the next build resumes here")
                unavailable.clear()
    finally:
        pool.shutdown(cancel_futures=True)
    if not found.tables and not unchanged:
        first = next((f"{name} was {problem}" for name, problem in found.problems.items()), "the selection is empty")
        raise SourceError(f"No table could be read: {first}")
    return found
