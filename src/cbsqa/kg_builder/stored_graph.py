"""An RDF graph in an Oxigraph folder: writing it, a user's queries, and export."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import pyoxigraph as ox

from cbsqa.errors import IndexUnusableError, InputError
from cbsqa.text import tidy

QueryResult = ox.QuerySolutions | ox.QueryBoolean | ox.QueryTriples


def damaged_graph(cause: Exception) -> IndexUnusableError:
    return IndexUnusableError(f"The index's graph is damaged; build it again ({cause})")


@contextmanager
def writing_store(folder: Path) -> Iterator[ox.Store]:
    try:
        store = ox.Store(folder)
        yield store
        store.flush()
    except RuntimeError as error:  # How the store reports some failed writes.
        raise OSError(tidy(str(error))) from error


def refuse_service(sparql: str, prefixes: dict[str, str] | None = None) -> None:
    """For a query that cbsqa did not write, since Oxigraph calls any host that SERVICE names.

    Misspelling the word leaves a valid query valid, unless it is the keyword. So the real parser decides.
    """
    # Random, or the query could declare a prefix with the same spelling and so turn the keyword into a name.
    misspelt = re.sub(r"(?i)(?<=ser)(?=vice)", secrets.token_hex(8), sparql)
    if misspelt != sparql:
        try:
            ox.Store().query(misspelt, prefixes=prefixes)
        except (SyntaxError, UnicodeError, RuntimeError) as error:
            raise InputError("The query is malformed or uses SERVICE; a query reads the local graph only") from error


class StoredGraph:
    def __init__(self, folder: Path, prefixes: dict[str, str]) -> None:
        self._folder, self._prefixes = folder, prefixes

    def query(self, sparql: str) -> QueryResult:
        """Run a user's read-only query, with the graph's prefixes declared."""
        try:
            refuse_service(sparql, self._prefixes)
            return self._run(sparql)
        except (SyntaxError, UnicodeError) as error:
            raise InputError(f"Not a SPARQL query (updates are not allowed): {tidy(str(error))[:200]}") from error
        except RuntimeError as error:
            raise InputError(f"Cannot run the query: {tidy(str(error))[:200]}") from error

    def export_turtle(self, output: BinaryIO) -> None:
        self._store.dump(output, ox.RdfFormat.TURTLE, from_graph=ox.DefaultGraph(), prefixes=self._prefixes)

    @cached_property
    def _store(self) -> ox.Store:
        try:
            return ox.Store.read_only(str(self._folder))
        except (OSError, RuntimeError) as error:
            raise damaged_graph(error) from error

    def _run(self, sparql: str) -> QueryResult:
        return self._store.query(sparql, prefixes=self._prefixes)
