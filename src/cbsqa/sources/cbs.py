"""Statistics Netherlands as a source: checked replies and a cache keyed on each table's date."""

import time
from collections import deque
from collections.abc import Mapping, Sequence

import urllib3

from cbsqa.errors import InputError
from cbsqa.sources.filters import Clause, halved, plan_filters
from cbsqa.sources.http import DroppedError, JsonClient, RejectedError
from cbsqa.sources.odata import V3, V4, Service, expected_shape
from cbsqa.sources.revisions import Revisions, keep
from cbsqa.sources.tables import Fetched, Observation, Table, TableInfo
from cbsqa.storage import KeyValueStore
from cbsqa.text import Language

V4_ROOT = "https://datasets.cbs.nl"
V3_ROOT = "https://opendata.cbs.nl"
DEADLINE = 30.0
RECHECK_AFTER = 3600.0
DATE_DEADLINE = 5.0
"""The longest that a cached figure waits for its table's date."""
SHORT_URL = 1000
"""A request up to this length does not fail because of its size."""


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


def services_at(base_url: str | None, client: JsonClient) -> dict[Language, Service]:
    if base_url is not None:
        _check_root(base_url)
    return {"nl": V4(base_url or V4_ROOT, client), "en": V3(base_url or V3_ROOT, client)}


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
        self._services = services_at(base_url, JsonClient(deadline))
        self._cache, self._deadline = cache, deadline
        self._revisions = Revisions(self._services, cache, listed_at, recheck_after) if cache else None

    def catalogue(self) -> list[TableInfo]:
        with expected_shape("its catalogue"):
            listed = (info for service in self._services.values() for info in service.catalogue())
            return list({info.id.lower(): info for info in listed}.values())

    def table(self, info: TableInfo) -> Table:
        with expected_shape(f"the metadata of {info.id}"):
            return self._services[info.language].table(info)

    def fetch(self, table: Table, measures: Sequence[str], members: Mapping[str, Sequence[str]]) -> Fetched:
        service, started = self._services[table.info.language], time.monotonic()
        modified, confirmed, revision = table.info.modified, True, None
        if self._revisions:
            edition, confirmed = self._revisions.edition(table.info, started + min(DATE_DEADLINE, self._deadline / 2))
            modified, revision = edition.modified, self._revisions.of(table, edition)
        # An outage that has cost the date its time leaves the cells only the rest of the deadline.
        ends = (time.monotonic() if confirmed else started) + self._deadline
        listed = {"Measure": list(table.measure)} | {name: list(table.dimension[name].by_code) for name in members}
        calls = deque(plan_filters(service.columns(measures, members), listed, service.condition_length))
        wanted_measures, wanted = set(measures), [set(members[name]) for name in table.dimension]
        fetched = Fetched([], [], modified, revision)
        while calls:
            url = service.cells_url(table, measures, clauses := calls.popleft())
            try:
                cells, cached = self._cells(table, measures, clauses, modified, ends)
            except (RejectedError, DroppedError):
                # CBS does not publish how large a filter may be. Past that, v4 refuses and v3 hangs up.
                if len(url) <= SHORT_URL or not (halves := halved(clauses)):
                    raise
                calls.extendleft(reversed(halves))
                continue
            if not cached:
                ends = time.monotonic() + self._deadline
            elif not confirmed:
                fetched = fetched._replace(unconfirmed=True)
            fetched.requests.append(url)
            fetched.observations.extend(
                cell
                for cell in cells
                if cell.measure in wanted_measures and all(map(set.__contains__, wanted, cell.members))
            )
        return fetched

    def _cells(
        self, table: Table, measures: Sequence[str], clauses: Sequence[Clause], modified: str, ends: float
    ) -> tuple[list[Observation], bool]:
        """The cells of one call, and whether they come from the cache."""
        service = self._services[table.info.language]
        cache = self._cache if modified else None  # Without a date, nothing would tell that a figure was revised.
        key = " ".join([modified, service.cells_url(table, measures, clauses), *measures])
        if cache and (cells := cache.load(key, list[Observation])) is not None:
            return cells, True
        cells = service.cells(table, measures, clauses, ends)
        if cache:
            keep(cache, key, cells)
        return cells, False
