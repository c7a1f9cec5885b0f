"""Whether CBS has changed a table since it was indexed, and how."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from cbsqa.errors import IndexUnusableError, NotFoundError, SourceError, SourceUnavailableError
from cbsqa.sources.odata import Edition, Service, expected_shape
from cbsqa.sources.tables import Revision, Table, TableInfo
from cbsqa.storage import KeyValueStore
from cbsqa.text import Language

RETRY_AFTER = 60.0
"""Seconds until a table's date is asked for again after CBS failed to give it."""
_KEPT_REVISIONS = 256


class Check(NamedTuple):
    at: float
    edition: Edition | None
    """The last one that CBS gave; None once it has withdrawn the table."""
    confirmed: bool = True


def keep(cache: KeyValueStore, key: str, value: object) -> None:
    with suppress(IndexUnusableError):  # A full disk costs a later request, not this answer.
        cache.save(key, value)


class Revisions:
    def __init__(
        self, services: Mapping[Language, Service], cache: KeyValueStore, listed_at: float, recheck_after: float
    ) -> None:
        self._services, self._cache, self._listed_at, self._recheck_after = services, cache, listed_at, recheck_after
        self.of = lru_cache(_KEPT_REVISIONS)(self._revision)

    def edition(self, info: TableInfo, ends: float) -> tuple[Edition, bool]:
        """The table's last known edition, and whether CBS confirmed that within the interval."""
        key, now = f"edition {info.id} {self._listed_at}", time.time()
        last = self._cache.load(key, Check) or Check(self._listed_at, Edition(info.modified, info.discontinued))
        interval = self._recheck_after if last.confirmed and last.edition else min(self._recheck_after, RETRY_AFTER)
        if not 0 <= now - last.at < interval:
            try:
                with expected_shape(f"the date of {info.id}"):
                    last = Check(now, self._services[info.language].edition(info.id, ends))
            except NotFoundError:
                last = Check(now, None)
            except SourceUnavailableError:
                last = Check(time.time(), last.edition, confirmed=False)
            keep(self._cache, key, last)
        if last.edition is None:
            raise NotFoundError(f"CBS no longer serves table {info.id} (status 404); update the index")
        return last.edition, last.confirmed

    def _revision(self, indexed: Table, edition: Edition) -> Revision | None:
        """A new edition can bring new periods, but also another unit or a figure that is no longer provisional."""
        if edition.modified in ("", indexed.info.modified):
            return None
        info = replace(indexed.info, modified=edition.modified, discontinued=edition.discontinued)
        key = f"table {info.id} {info.modified}"
        if not (current := self._cache.load(key, Table)):
            with expected_shape(f"the metadata of {info.id}"):
                current = self._services[info.language].table(info)
            keep(self._cache, key, current)
        if list(current.dimension) != list(indexed.dimension):
            raise SourceError(f"CBS has changed the dimensions of table {info.id}; update the index")
        measures = tuple(current.measure.get(own.code, own) for own in indexed.measures)
        dimensions, added = [], {}
        for old, new in zip(indexed.dimensions, current.dimensions, strict=True):
            dimensions.append(replace(old, members=tuple(new.by_code.get(own.code, own) for own in old.members)))
            if members := tuple(own for own in new.members if own.code not in old.by_code):
                added[old.code] = replace(old, members=members)
        return Revision(Table(info, measures, tuple(dimensions)), added)
