"""Statistics Netherlands as a source: checked replies and a cache keyed on each table's date."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import urllib3

from cbsqa.errors import InputError, SourceError, SourceUnavailableError
from cbsqa.sources.filters import Clause, plan_filters
from cbsqa.sources.http import JsonClient, Row
from cbsqa.sources.odata import V3, V4, Service, encode
from cbsqa.sources.tables import Fetched, Observation, Table, TableInfo
from cbsqa.storage import KeyValueStore

V4_ROOT = "https://datasets.cbs.nl"
V3_ROOT = "https://opendata.cbs.nl"
DEADLINE = 30.0
RECHECK_AFTER = 3600.0
_RETRY_CHECK_AFTER = 60.0


@contextmanager
def _expected_shape(what: str) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError, OverflowError) as error:
        raise SourceError(f"CBS sent {what} in an unexpected shape ({type(error).__name__}: {error})") from error


def _check_root(base_url: str) -> None:
    # The URL stays out of these messages, since it may hold a password.
    if "@" in base_url:
        raise InputError("The base URL cannot hold a user name or password, since every answer shows its requests")
    try:
        parts = urllib3.util.parse_url(base_url)
    except ValueError as error:
        raise InputError("The base URL has a malformed host or port") from error
    if parts.scheme not in ("http", "https") or not parts.host:
        raise InputError("The base URL must start with http:// or https:// and a host")
    if parts.query is not None or parts.fragment is not None:
        raise InputError("The base URL must be a root without a query")


class CbsSource:
    official = True

    def __init__(
        self,
        base_url: str | None = None,
        *,
        cache: KeyValueStore | None = None,
        listed_at: float = 0,
        deadline: float = DEADLINE,
        recheck_after: float = RECHECK_AFTER,
    ) -> None:
        """`listed_at` is when the tables' dates were read from the catalogue; they hold for `recheck_after` seconds."""
        if base_url is not None:
            _check_root(base_url)
        self._client = JsonClient(deadline)
        self._services: dict[str, Service] = {
            "nl": V4(base_url or V4_ROOT, self._client),
            "en": V3(base_url or V3_ROOT, self._client),
        }
        self._cache, self._listed_at, self._recheck_after = cache, listed_at, recheck_after

    def catalogue(self) -> list[TableInfo]:
        with _expected_shape("its catalogue"):
            listed = (info for service in self._services.values() for info in service.catalogue())
            return list({info.id.lower(): info for info in listed}.values())

    def table(self, info: TableInfo) -> Table:
        with _expected_shape(f"the metadata of {info.id}"):
            return self._services[info.language].table(info)

    def fetch(self, table: Table, measures: Sequence[str], members: Mapping[str, Sequence[str]]) -> Fetched:
        service, modified = self._services[table.info.language], self._modified(table.info)
        listed = {"Measure": list(table.measure)} | {name: list(table.dimension[name].by_code) for name in members}
        calls = plan_filters(
            service.columns(measures, members), listed, lambda clause: len(encode({"": service.condition(clause)})) + 8
        )
        wanted_measures, wanted = set(measures), [set(members[name]) for name in table.dimension]
        fetched = Fetched([], [], modified)
        cache = self._cache if modified else None  # Without a date, nothing would tell that a figure was revised.
        for clauses in calls:
            url = service.cells_url(table, measures, clauses)
            key = " ".join([modified, url, *measures])
            found = cache.load(key, list[Observation]) if cache else None
            if found is None:
                found = self._download(table, measures, clauses, url)
                if cache:
                    cache.save(key, found)
            fetched.requests.append(url)
            fetched.observations.extend(
                cell
                for cell in found
                if cell.measure in wanted_measures and all(map(set.__contains__, wanted, cell.members))
            )
        return fetched

    def _download(
        self, table: Table, measures: Sequence[str], clauses: Sequence[Clause], url: str
    ) -> list[Observation]:
        def checked(rows: list[Row]) -> list[Observation]:
            for clause in clauses:
                if not all(map(clause.admits, {row[clause.column].strip() for row in rows})):
                    raise SourceUnavailableError(f"CBS ignored the filter on {clause.column} of {table.info.id}")
            cells: dict[tuple[str, tuple[str, ...]], Observation] = {}
            for cell in self._services[table.info.language].observations(table, measures, rows):
                if cells.setdefault(cell[:2], cell) != cell:
                    raise SourceUnavailableError(f"CBS sent conflicting values for one cell of {table.info.id}")
            return list(cells.values())

        with _expected_shape(f"the cells of {table.info.id}"):
            # Each page is checked on arrival, so that it can be asked again; then all of them together.
            return checked(self._client.rows(url, checked))

    def _modified(self, info: TableInfo) -> str:
        if self._cache is None:
            return info.modified
        key, now = f"date {info.id} {self._listed_at}", time.time()
        checked_at, modified = self._cache.load(key, tuple[float, str]) or (self._listed_at, info.modified)
        if not 0 <= now - checked_at < self._recheck_after:
            try:
                with _expected_shape(f"the date of {info.id}"):
                    modified = self._services[info.language].modified(info.id) or modified
            except SourceUnavailableError:
                now -= max(0, self._recheck_after - _RETRY_CHECK_AFTER)  # Cached cells serve while CBS is down.
            self._cache.save(key, (now, modified))
        return modified
