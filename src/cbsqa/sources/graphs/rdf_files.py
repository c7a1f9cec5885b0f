"""RDF files, loaded into an Oxigraph folder."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

import pyoxigraph as ox

from cbsqa.errors import IndexUnusableError, InputError
from cbsqa.sources.graphs.rdf_terms import fact_of
from cbsqa.sources.graphs.rdf_workers import Workers, damaged_store
from cbsqa.sources.graphs.store import QUERY_DEADLINE, Cell, Fact, Statement
from cbsqa.sources.iris import valid_iri
from cbsqa.sources.packed_files import READ_ERRORS, opened, unpacked_name
from cbsqa.text import tidy

FORMATS = {
    ".ttl": ox.RdfFormat.TURTLE,
    ".nt": ox.RdfFormat.N_TRIPLES,
    ".nq": ox.RdfFormat.N_QUADS,
    ".trig": ox.RdfFormat.TRIG,
    ".n3": ox.RdfFormat.N3,
    ".rdf": ox.RdfFormat.RDF_XML,
    ".owl": ox.RdfFormat.RDF_XML,
    ".xml": ox.RdfFormat.RDF_XML,
    ".jsonld": ox.RdfFormat.JSON_LD,
}


class RdfStore:
    """A GraphStore on a folder that `load` filled. It writes nothing there."""

    language: Literal["sparql"] = "sparql"

    def __init__(self, folder: Path, deadline: float = QUERY_DEADLINE) -> None:
        self._folder = Path(folder)
        if not (self._folder / "CURRENT").is_file():
            raise IndexUnusableError(f"There is no RDF store in {folder}")
        self._workers = Workers(self._folder, deadline)

    @classmethod
    def load(cls, paths: Iterable[Path], folder: Path) -> Self:
        """Merges files, and the RDF files under folders, into one graph in a new folder."""
        files = [file for path in paths for file in _files_at(Path(path))]
        Path(folder).mkdir(parents=True, exist_ok=True)
        store = ox.Store(folder)
        try:
            for file in files:
                _add(store, file)
            if not store.query("ASK { ?s ?p ?o }"):
                raise InputError("The RDF files hold no triples")
            store.flush()
            store.optimize()
        finally:
            del store  # Closes it, even while a traceback keeps this frame.
        return cls(folder)

    def facts(self) -> Iterator[Fact]:
        try:
            store = ox.Store.read_only(str(self._folder))
            for quad in store.quads_for_pattern(None, None, None, ox.DefaultGraph()):
                yield fact_of(quad.subject, quad.predicate, quad.object)
        except (OSError, RuntimeError) as error:
            raise damaged_store(self._folder, error) from error

    def run(self, statement: Statement) -> list[tuple[Cell, ...]]:
        return self._workers.run(statement.text)

    def close(self) -> None:
        """Ends the processes that run queries. They also end with the store, or with the program."""
        self._workers.close()


def _format_of(path: Path) -> ox.RdfFormat | None:
    return FORMATS.get(unpacked_name(path).suffix.lower())


def _files_at(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"There is no file {path}")
    candidates = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
    if files := [file for file in candidates if file.is_file() and _format_of(file)]:
        return files
    raise InputError(f"{path} is no RDF file and holds none: expected {', '.join(FORMATS)}, perhaps with .gz")


def _add(store: ox.Store, path: Path) -> None:
    form = _format_of(path)
    assert form
    base = f"file:///{quote(path.name)}"  # Not the whole path, which would show in answers.
    try:
        regular = not form.supports_datasets and form != ox.RdfFormat.N3 and _is_valid(path, form, base)
        with opened(path) as stream:
            if regular:
                store.bulk_load(stream, form, base_iri=base, lenient=True)
            else:
                quads = ox.parse(stream, form, base_iri=base, lenient=True, rename_blank_nodes=True)
                store.bulk_extend(ox.Quad(*map(_repaired, quad.triple)) for quad in quads)
    except (SyntaxError, ValueError, *READ_ERRORS) as error:
        cause = error.msg if isinstance(error, SyntaxError) else str(error)
        raise InputError(f"Cannot read {path} as {form.name}: {tidy(cause)[:200]}") from None


def _is_valid(path: Path, form: ox.RdfFormat, base: str) -> bool:
    with opened(path) as stream:
        try:
            deque(ox.parse(stream, form, base_iri=base), maxlen=0)
        except SyntaxError:
            return False
    return True


def _repaired(term: Any) -> Any:
    return ox.NamedNode(valid_iri(term.value)) if type(term) is ox.NamedNode else term
