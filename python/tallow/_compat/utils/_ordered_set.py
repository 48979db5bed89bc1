"""A container that libraries borrow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableSet
from typing import TypeVar

_T = TypeVar("_T")


class OrderedSet(MutableSet[_T]):
    """A set that keeps the order in which its items came."""

    def __init__(self, iterable: Iterable[_T] | None = None) -> None:
        self._items = dict.fromkeys(iterable or ())

    def __contains__(self, item: object) -> bool:
        return item in self._items

    def __iter__(self) -> Iterator[_T]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def add(self, value: _T) -> None:
        self._items[value] = None

    def discard(self, value: _T) -> None:
        self._items.pop(value, None)

    def update(self, *others: Iterable[_T]) -> None:
        self._items.update((item, None) for other in others for item in other)
