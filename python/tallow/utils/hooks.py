"""The handle that registering a hook returns."""

from __future__ import annotations

import weakref
from collections import OrderedDict
from typing import Any, Self

__all__ = ["RemovableHandle"]


class RemovableHandle:
    """Takes a hook out of its table again. The table, and any others that know its id, are held weakly."""

    next_id = 0

    def __init__(self, hooks_dict: Any, *, extra_dict: Any = None) -> None:
        extras = [extra_dict] if isinstance(extra_dict, dict) else extra_dict or []
        self.__setstate__((hooks_dict, RemovableHandle.next_id, extras))

    def remove(self) -> None:
        """Removes the hook, if it is still there."""
        for table in self._tables():
            table.pop(self.id, None)

    def _tables(self) -> list[Any]:
        tables = (reference() for reference in (self.hooks_dict_ref, *self.extra_dict_ref))
        return [OrderedDict() if table is None else table for table in tables]

    def __getstate__(self) -> tuple[Any, ...]:
        hooks, *extras = self._tables()
        return hooks, self.id, tuple(extras)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        hooks, key, *newer = state
        self.id: int = key
        RemovableHandle.next_id = max(RemovableHandle.next_id, key + 1)
        self.hooks_dict_ref = weakref.ref(OrderedDict[int, Any]() if hooks is None else hooks)
        self.extra_dict_ref = tuple(weakref.ref(table) for table in (newer and newer[0]) or ())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()
