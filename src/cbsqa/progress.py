"""How long jobs report progress."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Progress(Protocol):
    def __call__(self, items: Iterable[Item], total: int, description: str) -> Iterable[Item]: ...


def silent(items: Iterable[Item], total: int, description: str) -> Iterable[Item]:
    return items
