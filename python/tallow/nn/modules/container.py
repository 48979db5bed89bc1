"""Lists and dictionaries whose items are registered with the module."""

from __future__ import annotations

import itertools
import operator
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from tallow._C import Tensor
from tallow.nn.modules import _members
from tallow.nn.modules.module import Module
from tallow.nn.parameter import Parameter

__all__ = ["ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"]


def _position(index: int, count: int) -> int:
    if not -count <= operator.index(index) < count:
        raise IndexError(f"index {index} is out of range for {count} items")
    return operator.index(index) % count


class _ModuleSequence(Module):
    """Children addressed by position. Inserting or deleting one renames them all to their positions."""

    def _get_item_by_idx(self, iterator: Iterable[Any], idx: int) -> Any:
        return next(itertools.islice(iterator, _position(idx, len(self)), None))

    def _get_abs_string_index(self, idx: int) -> str:
        return str(_position(idx, len(self)))

    def __refill(self, modules: list[Any]) -> None:
        self._modules.clear()
        self._modules.update((str(at), module) for at, module in enumerate(modules))

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._modules.values())

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._part(list(self._modules.items())[index])
        return self._get_item_by_idx(self._modules.values(), index)

    def _part(self, items: list[tuple[str, Module]]) -> Self:
        raise NotImplementedError

    def __setitem__(self, index: int, module: Module) -> None:
        setattr(self, self._get_item_by_idx(self._modules, index), module)

    def __delitem__(self, index: int | slice) -> None:
        modules = list(self)
        del modules[index]
        self.__refill(modules)

    def __iadd__(self, modules: Iterable[Module]) -> Self:
        return self.extend(modules)

    def append(self, module: Module) -> Self:
        """Adds a module at the end."""
        self.add_module(str(len(self)), module)
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        """Adds modules at the end."""
        for module in list(modules):
            self.append(module)
        return self

    def insert(self, index: int, module: Module) -> Self:
        """Adds a module before a position."""
        _members.check_value(self, "_modules", str(index), module, Module)
        modules = list(self)
        modules.insert(index, module)
        self.__refill(modules)
        return self

    def pop(self, key: int | slice) -> Any:
        """Removes what is at a position or in a slice, and returns it."""
        taken = self[key]
        del self[key]
        return taken


class Sequential(_ModuleSequence):
    """Runs its modules in order, each on the output of the one before.

    Args:
        *args: the modules, or one OrderedDict of them by name.

    Shapes:
        What the first module takes gives what the last returns.

    Example:
        >>> nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2))(torch.randn(3, 4)).shape
        torch.Size([3, 2])
    """

    def __init__(self, *args: Any) -> None:
        super().__init__()
        named = args[0].items() if len(args) == 1 and isinstance(args[0], OrderedDict) else enumerate(args)
        for name, module in named:
            self.add_module(str(name), module)

    def forward(self, input: Any) -> Any:
        for module in self._modules.values():
            input = module(input)
        return input

    def _part(self, items: list[tuple[str, Module]]) -> Self:
        return type(self)(OrderedDict(items))

    def __add__(self, other: Sequential) -> Sequential:
        if not isinstance(other, Sequential):
            raise ValueError(f"only a Sequential can be added to a Sequential, got a {type(other).__name__}")
        return Sequential(*self, *other)

    def __mul__(self, count: int) -> Sequential:
        if operator.index(count) <= 0:
            raise ValueError(f"a Sequential can be repeated only a positive number of times, got {count}")
        return Sequential(*list(self) * count)

    __rmul__ = __mul__

    def __imul__(self, count: int) -> Self:
        return self.extend(list(self * count)[len(self) :])


class ModuleList(_ModuleSequence):
    """A list of modules.

    Unlike those in a plain list, they are trained, moved and saved with their owner. It has no `forward`.

    Args:
        modules: those to begin with.

    Example:
        >>> len(list(nn.ModuleList(nn.Linear(4, 4) for _ in range(3)).parameters()))
        6
    """

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.extend(modules)

    def _part(self, items: list[tuple[str, Module]]) -> Self:
        return type(self)([module for _, module in items])

    def __add__(self, other: Iterable[Module]) -> ModuleList:
        return ModuleList([*self, *other])

    def _child_reprs(self) -> list[str]:
        """Shows a run of modules that print alike once."""
        lines, first = [], 0
        for text, run in itertools.groupby(map(repr, self)):
            count = len(list(run))
            lines.append(f"({first}): {text}" if count == 1 else f"({first}-{first + count - 1}): {count} x {text}")
            first += count
        return lines


class _MemberDict(Module):
    """What the two dictionaries share. A subclass has item access, and `_names` for the keys in order."""

    def _names(self) -> dict[str, Any]:
        raise NotImplementedError

    def __getitem__(self, key: str) -> Any:
        raise NotImplementedError

    def __setitem__(self, key: str, value: Any) -> None:
        raise NotImplementedError

    def __delitem__(self, key: str) -> None:
        self._names().pop(key)
        _members.forget(self, key)

    def __len__(self) -> int:
        return len(self._names())

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __contains__(self, key: str) -> bool:
        return key in self._names()

    def keys(self) -> Iterable[str]:
        """The keys, in order."""
        return self._names().keys()

    def values(self) -> Iterable[Any]:
        """The values, in order."""
        return {key: self[key] for key in self}.values()

    def items(self) -> Iterable[tuple[str, Any]]:
        """The (key, value) pairs, in order."""
        return {key: self[key] for key in self}.items()

    def pop(self, key: str) -> Any:
        """Removes a key, and returns its value."""
        value = self[key]
        del self[key]
        return value

    def clear(self) -> None:
        """Removes everything."""
        for key in list(self):
            del self[key]

    def update(self, items: Any) -> None:
        """Adds the entries of a mapping, or (key, value) pairs."""
        for key, value in items.items() if isinstance(items, (Mapping, _MemberDict)) else items:
            self[key] = value


class ModuleDict(_MemberDict):
    """A dictionary of modules."""

    def __init__(self, modules: Any = None) -> None:
        super().__init__()
        if modules is not None:
            self.update(modules)

    def _names(self) -> dict[str, Any]:
        return self._modules

    def __getitem__(self, key: str) -> Any:
        return self._modules[key]

    def __setitem__(self, key: str, module: Module) -> None:
        self.add_module(key, module)


def _as_parameter(value: Any) -> Any:
    return Parameter(value) if isinstance(value, Tensor) and not isinstance(value, Parameter) else value


def _describe(key: object, value: Any, kind_of: Any) -> str:
    if not isinstance(value, Tensor):
        return f"  ({key}): Object of type: {type(value).__name__}"
    size, place = "x".join(map(str, value.shape)), f" ({value.device})" if value.is_cuda else ""
    name = "Parameter" if isinstance(value, Parameter) else "Tensor"
    return f"  ({key}): {name} containing: [{kind_of(value)} of size {size}{place}]"


class ParameterList(Module):
    """A list in which tensors become parameters."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self._size = 0
        if values is not None:
            self.extend(values)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"_size": len(state["_parameters"]), **state})

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        return (self[at] for at in range(len(self)))

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return type(self)(list(self)[index])
        return getattr(self, str(_position(index, len(self))))

    def __setitem__(self, index: int, value: Any) -> None:
        setattr(self, str(_position(index, len(self))), _as_parameter(value))

    def __iadd__(self, values: Iterable[Any]) -> Self:
        return self.extend(values)

    def append(self, value: Any) -> Self:
        """Adds a value at the end."""
        self._size += 1
        self[-1] = value
        return self

    def extend(self, values: Iterable[Any]) -> Self:
        """Adds values at the end."""
        if isinstance(values, Tensor):
            raise TypeError("ParameterList.extend takes an iterable of tensors, not one tensor")
        for value in list(values):
            self.append(value)
        return self

    def extra_repr(self) -> str:
        return "\n".join(_describe(at, value, lambda tensor: tensor.dtype) for at, value in enumerate(self))


class ParameterDict(_MemberDict):
    """A dictionary in which tensors become parameters."""

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self._keys: dict[str, None] = {}
        if parameters is not None:
            self.update(parameters)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"_keys": dict.fromkeys(state["_parameters"]), **state})

    def _names(self) -> dict[str, Any]:
        return self._keys

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key)

    def __setitem__(self, key: str, value: Any) -> None:
        setattr(self, key, _as_parameter(value))
        self._keys[key] = None

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._keys)

    def __or__(self, other: ParameterDict) -> ParameterDict:
        return self.copy().__ior__(other)

    def __ior__(self, other: ParameterDict) -> Self:
        self.update(other)
        return self

    def update(self, items: Any) -> None:
        """Adds entries. Those of a mapping other than an OrderedDict or a ParameterDict go in sorted by key."""
        unordered = isinstance(items, Mapping) and not isinstance(items, OrderedDict)
        super().update([(key, items[key]) for key in sorted(items)] if unordered else items)

    def copy(self) -> ParameterDict:
        """A new dictionary of the same values."""
        return ParameterDict(self)

    def get(self, key: str, default: Any = None) -> Any:
        """The value of a key, or `default` if it has none."""
        return self[key] if key in self._keys else default

    def setdefault(self, key: str, default: Any = None) -> Any:
        """The value of a key, which is first set to `default` if it has none."""
        if key not in self:
            self[key] = default
        return self[key]

    def popitem(self) -> tuple[str, Any]:
        """Removes the last entry, and returns it."""
        if not self._keys:
            raise KeyError("popitem: the ParameterDict is empty")
        key = next(reversed(self))
        return key, self.pop(key)

    def fromkeys(self, keys: Iterable[str], default: Any = None) -> ParameterDict:
        """A new dictionary with the same value under each key."""
        return ParameterDict((key, default) for key in keys)

    def extra_repr(self) -> str:
        return "\n".join(_describe(key, value, Tensor.type) for key, value in self.items())
