"""Collects the metadata of many tables. What was fetched is kept, so an interrupted build resumes."""

import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import msgspec

from cbsqa.errors import SourceError, SourceUnavailableError
from cbsqa.progress import Progress
from cbsqa.sources.http import PARALLEL_REQUESTS
from cbsqa.sources.tables import Source, Table, TableInfo
from cbsqa.storage import KeyValueStore

OUTAGE_AFTER = 5
"""This many unavailable tables in a row mean that the source is down, not that the tables are bad."""


class Harvest(NamedTuple):
    tables: list[Table]
    problems: dict[str, str]


def harvest(
    source: Source, infos: Sequence[TableInfo], kept: KeyValueStore, origin: str, progress: Progress
) -> Harvest:
    def collect(info: TableInfo) -> tuple[Table | None, SourceError | None]:
        key = f"{origin} {info.id}"
        stored = kept.get(key)
        earlier = msgspec.json.decode(zlib.decompress(stored), type=Table) if stored else None
        if earlier and info.modified and earlier.info.modified == info.modified:
            return replace(earlier, info=info), None
        try:
            table = source.table(info)
        except SourceError as error:
            return earlier, error
        if not table.measures or not all(dimension.members for dimension in table.dimensions):
            return None, SourceError("it has no measures, or a dimension without members")
        kept.put([(key, zlib.compress(msgspec.json.encode(table), 1))])
        return table, None

    found, unavailable = Harvest([], {}), 0
    pool = ThreadPoolExecutor(PARALLEL_REQUESTS)
    try:
        results = zip(infos, pool.map(collect, infos), strict=True)
        for info, (table, error) in progress(results, len(infos), "Reading tables"):
            unavailable = unavailable + 1 if isinstance(error, SourceUnavailableError) else 0
            if unavailable == min(OUTAGE_AFTER, len(infos)):
                raise SourceUnavailableError(f"{error}; the index is unchanged, and the next build resumes here")
            if table:
                found.tables.append(table)
            if error:
                found.problems[info.id] = f"kept as it was: {error}" if table else f"left out: {error}"
    finally:
        pool.shutdown(cancel_futures=True)
    if not found.tables:
        raise SourceError(f"No table could be read: {next(iter(found.problems.values()), 'the selection is empty')}")
    return found
