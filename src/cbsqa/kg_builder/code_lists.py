"""A cache of the graph's code lists, since SPARQL takes longer over a long one than all the rest of a question."""

from collections.abc import Callable, Iterable
from pathlib import Path

from cbsqa.kg_builder.index_folder import CODE_LISTS
from cbsqa.kg_builder.triples import code_list_name
from cbsqa.kg_builder.vocabulary import resource
from cbsqa.sources.tables import Member, Table
from cbsqa.storage import KeyValueStore

_CAPACITY = 100_000


class CodeLists:
    """A list's IRI is a digest of its content, so an entry holds for every version of the index."""

    def __init__(self, index: Path) -> None:
        self._store = KeyValueStore.dispensable(index / CODE_LISTS, _CAPACITY)

    def add(self, tables: Iterable[Table]) -> None:
        for dimension, language in {(own, table.info.language) for table in tables for own in table.dimensions}:
            self._store.save(resource("codes", code_list_name(dimension, language)).value, dimension.members)

    def members(self, iri: str, read: Callable[[str], tuple[Member, ...]]) -> tuple[Member, ...]:
        members = self._store.load(iri, tuple[Member, ...])
        if members is None:
            self._store.save(iri, members := read(iri))
        return members
