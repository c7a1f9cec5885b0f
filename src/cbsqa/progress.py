"""How long jobs report progress."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Progress(Protocol):
    def __call__(self, items: Iterable[Item], total: int, description: str) -> Iterable[Item]: ...


def silent(items: Iterable[Item], total: int, description: str) -> Iterable[Item]:
    return items


@contextmanager
def stage(progress: Progress, description: str) -> Iterator[None]:
    """Reports one piece of work whose length is not known."""
    for _ in progress([description], 1, description):
        yield
