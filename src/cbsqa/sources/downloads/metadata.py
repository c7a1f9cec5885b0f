"""Saved OData resources, read by the code that reads them from the services."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import cast

from cbsqa.errors import InputError, NotFoundError
from cbsqa.sources.downloads.files import Line, SavedFile, below_header, plain_name
from cbsqa.sources.http import JsonClient, Row
from cbsqa.sources.odata import V3, V4
from cbsqa.sources.tables import Table

_FIELDS = """Identifier Key Title Description ShortDescription Language Status OutputStatus Frequency Modified
    ObservationsModified Kind Type ContainsGroups Unit Decimals Id ParentId MeasureGroupId DimensionGroupId
    CategoryGroupID""".split()
_SPELLINGS = {name: plain_name(name) for name in (*_FIELDS, "ID", "ParentID", "DataType")}


def spelled(row: Row) -> Row:
    """A row under the field names of the services, however the file spells them."""
    plain = {plain_name(name): value for name, value in row.items()}
    return {name: plain[own] for name, own in _SPELLINGS.items() if own in plain}


def csv_records(file: SavedFile, lines: Iterable[Line]) -> list[Row]:
    header, rows = below_header(file, lines, ["Title"])
    columns = {name: header.index(own) for name, own in _SPELLINGS.items() if own in header}
    return [{name: row[column] for name, column in columns.items()} for _, row in rows]


class Resources:
    """Takes the place of the HTTP client, with a resource's name for its URL."""

    def __init__(self, where: str, readers: Mapping[str, Callable[[], list[Row]]]) -> None:
        self.where, self._readers = where, {plain_name(name): read for name, read in readers.items()}

    def rows(self, resource: str) -> list[Row]:
        if not (read := self._readers.get(plain_name(resource))):
            raise NotFoundError(f"{self.where} lacks {resource[:60]!r}, which is part of the download")
        return read()

    def only_row(self, resource: str) -> Row:
        if len(rows := self.rows(resource)) != 1:
            raise InputError(f"{resource} in {self.where} should describe one table, and has {len(rows)} rows")
        return rows[0]


class _SavedV4(V4):
    def url(self, table: str, resource: str, options: Mapping[str, str] | None = None) -> str:
        return resource

    def described(self, row: Row) -> Table:
        return self.table(self._info(row, row.get("Description")))


class _SavedV3(V3):
    def url(self, table: str, resource: str, options: Mapping[str, str] | None = None) -> str:
        return resource

    def described(self, row: Row) -> Table:
        return self.table(self._info(row, row.get("ShortDescription")))


def v4_table(resources: Resources) -> Table:
    return _table(_SavedV4, resources, "Properties")


def v3_table(resources: Resources) -> Table:
    return _table(_SavedV3, resources, "TableInfos")


def _table(service: type[_SavedV3 | _SavedV4], resources: Resources, about: str) -> Table:
    try:
        row = resources.only_row(about)
        table = service("", cast(JsonClient, resources)).described(row)
    except NotFoundError as error:
        raise InputError(str(error)) from error
    except KeyError as error:
        raise InputError(f"The metadata in {resources.where} lacks the field {error}") from error
    except (TypeError, AttributeError) as error:
        raise InputError(f"The metadata in {resources.where} has a value of the wrong type ({error})") from error
    if not table.info.id:
        raise InputError(f"{about} in {resources.where} needs the table's Identifier")
    english = str(row.get("Language")).lower() == "en" or table.info.id.upper().endswith("ENG")
    return replace(table, info=replace(table.info, language="en" if english else "nl"))
