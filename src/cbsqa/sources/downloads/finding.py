"""Finds the downloads among files, folders and zips."""

import logging
import os
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath

from cbsqa.errors import InputError
from cbsqa.sources.downloads.coded import folder_resources, portal_resources, read_v3, read_v4
from cbsqa.sources.downloads.download import Download
from cbsqa.sources.downloads.export_layouts import is_export
from cbsqa.sources.downloads.exports import read_export
from cbsqa.sources.downloads.files import SavedFile, is_hidden, zipped_files

_FORMS = (
    "cbsqa reads the bulk zip or its folder, the portal's data and metadata files, "
    "cbsodata and cbsodataR folders, and StatLine's CSV exports"
)
_PORTAL_FILE = re.compile(r"([0-9]{2}\w{3,10}?)_(metadata|(?:un)?typeddataset).*\.csv")
_V3_DATA = re.compile(r"data\.csv|(un)?typeddataset\.(json|csv)")
_MARKERS = {"measurecodes": "Observations.csv", "dataproperties": "data.csv or TypedDataSet.json"}
_log = logging.getLogger(__name__)


def find_downloads(paths: Sequence[Path]) -> Iterator[Download]:
    """Each download must be read before the next is asked for, since its zip is then closed."""
    seen: set[Path] = set()
    for path in (Path(os.path.normpath(own.absolute())) for own in paths):
        if not (path.is_dir() or path.is_file()):
            raise InputError(f"{path} is not a file or a folder")
        found = False
        for download in _in_tree(path) if path.is_dir() else _around(path, seen):
            found = True
            yield download
        if not found and path.parent not in seen:
            raise InputError(f"{path} holds no CBS download: {_FORMS}")


def _listed(folder: Path, shown: PurePosixPath) -> list[SavedFile]:
    paths = (path for path in sorted(folder.iterdir()) if not is_hidden(path.name) and path.is_file())
    return [SavedFile.on_disk(path, shown / path.name) for path in paths]


def _in_tree(root: Path) -> Iterator[Download]:
    for folder, subfolders, _ in os.walk(root, onerror=lambda error: _log.warning("Skipped: %s", error)):
        subfolders[:] = sorted(name for name in subfolders if not is_hidden(name))
        files = _listed(Path(folder), PurePosixPath(Path(folder).relative_to(root.parent)))
        yield from _in_folder([file for file in files if not _is_zip(file)])
        for file in filter(_is_zip, files):
            with ExitStack() as opened:
                try:
                    members = opened.enter_context(zipped_files(file))
                except InputError as error:
                    _log.warning("Skipped: %s", error)
                else:
                    yield from _in_zip(file, members)


def _around(path: Path, read_folders: set[Path]) -> Iterator[Download]:
    """A named file, or the download that it is part of. `folder/*` reads that download once."""
    file = SavedFile.on_disk(path, PurePosixPath(path.name))
    if file.suffix in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{file} is a spreadsheet; download the table from StatLine as CSV")
    if _is_zip(file):
        with zipped_files(file) as members:
            yield from _in_zip(file, members)
    elif portal := _PORTAL_FILE.fullmatch(path.name.lower()):
        pair = [own for own in _listed(path.parent, PurePosixPath()) if _portal_table(own) == portal[1]]
        named = [own for own in pair if "metadata" in (portal[2], _portal_part(own)) or own.path == file.path]
        yield from _portal_pairs(named)
    elif file.suffix != ".json" and is_export(file):
        yield read_export(file)
    elif path.parent not in read_folders:
        for download in _coded(_listed(path.parent, PurePosixPath(path.parent.name))):
            read_folders.add(path.parent)
            yield download


def _is_zip(file: SavedFile) -> bool:
    if file.suffix:
        return file.suffix == ".zip"
    with file.open() as content:  # The bulk URL has no extension, and curl saves it so.
        return zipfile.is_zipfile(content)


def _in_zip(archive: SavedFile, members: Sequence[SavedFile]) -> Iterator[Download]:
    found = False
    for folder in _grouped(members, lambda file: str(file.path.parent)).values():
        for download in _in_folder(folder):
            found = True
            yield download
    if not found:
        _log.warning("Skipped: %s holds no CBS download", archive)


def _grouped(files: Iterable[SavedFile], key: Callable[[SavedFile], str]) -> dict[str, list[SavedFile]]:
    groups = defaultdict(list)
    for file in files:
        groups[key(file)].append(file)
    return groups


def _in_folder(files: Sequence[SavedFile]) -> Iterator[Download]:
    has_parts = False
    for download in _coded(files):
        has_parts = True
        yield download
    by_table = _grouped(files, _portal_table)
    others = by_table.pop("", [])
    for pair in by_table.values():
        yield from _portal_pairs(pair)
    for file in others:
        try:
            readable = file.suffix == ".csv" and is_export(file)
        except InputError as error:  # A folder of downloads can hold any other file too.
            _log.warning("Skipped: %s", error)
            continue
        if readable:
            yield read_export(file)
        elif file.suffix in (".csv", ".zip", ".xlsx") and not has_parts:
            _log.warning("Skipped: %s is not a CBS download that cbsqa reads", file)


def _coded(files: Sequence[SavedFile]) -> Iterator[Download]:
    """The download whose parts lie side by side, each under a fixed name."""
    stems = {file.path.stem.lower() for file in files if file.suffix in (".csv", ".json")}
    readers = []
    for file in files:
        name = file.path.name.lower()
        if name == "observations.csv" and stems & {"measurecodes", "dimensions", "properties"}:
            readers.append(partial(read_v4, file, folder_resources(file, files)))
        elif _V3_DATA.fullmatch(name) and stems & {"dataproperties", "tableinfos"}:
            readers.append(partial(read_v3, file, folder_resources(file, files)))
    if not readers and (markers := sorted(stems & _MARKERS.keys())):
        raise InputError(f"{files[0].path.parent} has a table's metadata, but not its cells ({_MARKERS[markers[0]]})")
    return (read() for read in readers)


def _portal_table(file: SavedFile) -> str:
    return match[1] if (match := _PORTAL_FILE.fullmatch(file.path.name.lower())) else ""


def _portal_part(file: SavedFile) -> str:
    return match[2] if (match := _PORTAL_FILE.fullmatch(file.path.name.lower())) else ""


def _portal_pairs(files: Sequence[SavedFile]) -> Iterator[Download]:
    metadata = [file for file in files if _portal_part(file) == "metadata"]
    data = [file for file in files if _portal_part(file) != "metadata"]
    if not metadata or not data:
        missing = "its _metadata.csv" if data else "its _TypedDataSet or _UntypedDataSet file"
        raise InputError(f"{files[0]} is half of a download from the portal; save {missing} beside it")
    if len(metadata) > 1:
        raise InputError(f"{metadata[0]} and {metadata[1]} describe the same table; keep one")
    resources = portal_resources(metadata[0])
    return (read_v3(file, resources) for file in data)
