"""Tables that people saved from CBS, as a source that needs no network."""

from collections.abc import Sequence
from pathlib import Path

from cbsqa.sources.downloads.finding import find_downloads
from cbsqa.sources.downloads.importing import write_store
from cbsqa.sources.downloads.store import DownloadSource
from cbsqa.sources.tables import Source

__all__ = ["import_downloads", "open_downloads"]

_STORE = "tables.sqlite"


def import_downloads(paths: Sequence[Path], folder: Path) -> Source:
    """Copies the tables in `paths` into the new `folder`, after which the files themselves are not needed."""
    folder.mkdir(parents=True)
    write_store(folder / _STORE, find_downloads(paths))
    return open_downloads(folder)


def open_downloads(folder: Path) -> Source:
    return DownloadSource(folder / _STORE)
