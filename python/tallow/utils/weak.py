"""Weak dictionaries whose keys are compared by identity, as tensors must be: their `==` gives a tensor."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, MutableMapping
from typing import Any

__all__ = ["TensorWeakRef", "WeakIdKeyDictionary", "WeakTensorKeyDictionary"]

TensorWeakRef = weakref.ref


class WeakIdKeyDictionary(MutableMapping[Any, Any]):
    """An entry lasts as long as its key does."""

    def __init__(self, dict: Any = None) -> None:
        self._entries: MutableMapping[int, tuple[weakref.ref[Any], Any]] = {}
        self.update(dict or ())

    def __setitem__(self, key: Any, value: Any) -> None:
        owner, identity = weakref.ref(self), id(key)

        def drop(reference: object) -> None:
            if (table := owner()) is not None:
                table._entries.pop(identity, None)

        self._entries[identity] = weakref.ref(key, drop), value

    def __getitem__(self, key: Any) -> Any:
        return self._entries[id(key)][1]

    def __delitem__(self, key: Any) -> None:
        del self._entries[id(key)]

    def __iter__(self) -> Iterator[Any]:
        keys = [reference() for reference, _ in list(self._entries.values())]
        return (key for key in keys if key is not None)

    def __len__(self) -> int:
        return len(self._entries)


WeakTensorKeyDictionary = WeakIdKeyDictionary
