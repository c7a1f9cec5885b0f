"""What the pipeline needs from a store that may be too large to read whole."""

from collections.abc import Iterator, Sequence
from typing import Protocol, runtime_checkable

from cbsqa.sources.graphs.store import Fact


@runtime_checkable
class Remote(Protocol):
    def is_small(self) -> bool: ...

    def schema_facts(self) -> Iterator[Fact]: ...

    def neighbourhood(self, phrases: Sequence[str]) -> Iterator[Fact]:
        """The facts around whatever the phrases name."""
