"""The dictionary behind a module's `_parameters`, `_buffers` and `_modules`."""

from __future__ import annotations

import weakref
from collections import OrderedDict
from typing import Any, Self

REGISTRIES = ("_parameters", "_buffers", "_modules")


class Registry(dict[str, Any]):
    """Copies each entry into its owner's `__dict__`, so that `self.weight` is found without calling `__getattr__`.

    The copies are only a cache: `Module.__getattr__` finds an entry that has none. The owner is held weakly, so that
    dropping a model frees its memory at once, without the cycle collector.
    """

    __slots__ = ("_owner",)

    def __init__(self, owner: object) -> None:
        self._owner = weakref.ref(owner)

    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(name, value)
        owner = self._owner()
        if owner is not None and not hasattr(type(owner), str(name)):  # a class's attribute comes before an entry
            owner.__dict__[name] = value

    def __delitem__(self, name: str) -> None:
        value = super().pop(name)
        owner = self._owner()
        if owner is not None and name in owner.__dict__ and owner.__dict__[name] is value:
            del owner.__dict__[name]

    # dict's own methods would go past the two above.

    def pop(self, name: str, /, *default: Any) -> Any:
        if name not in self:
            return super().pop(name, *default)
        value = self[name]
        del self[name]
        return value

    def popitem(self) -> tuple[str, Any]:
        name = next(reversed(self), "")
        return name, self.pop(name)

    def clear(self) -> None:
        for name in list(self):
            del self[name]

    def setdefault(self, name: str, default: Any = None, /) -> Any:
        if name not in self:
            self[name] = default
        return self[name]

    def update(self, *args: Any, **kwargs: Any) -> None:
        for name, value in dict(*args, **kwargs).items():
            self[name] = value

    def __ior__(self, other: Any) -> Self:  # type: ignore[override,misc]
        self.update(other)
        return self

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A copy has no owner, so it is an ordinary dictionary."""
        return OrderedDict, (), None, None, iter(self.items())


def drop_copies(attributes: dict[str, Any], entries: dict[str, Any]) -> None:
    """Removes from a module's attributes those that are only copies of a registry's entries."""
    for name, value in entries.items():
        if name in attributes and attributes[name] is value:
            del attributes[name]
