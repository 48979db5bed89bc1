"""Saying which dimensions of the inputs may have other sizes than in the example."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Iterator
from typing import Any, ClassVar

from tallow._C import Tensor
from tallow.jit._recorder import key_of
from tallow.utils import _pytree

__all__ = ["Dim", "dims"]


@dataclasses.dataclass(frozen=True)
class _DimHint:
    """A dimension with no name: STATIC is fixed, DYNAMIC must be free, and AUTO is free if the program allows."""

    kind: str
    min: int | None = None
    max: int | None = None

    def __call__(self, min: int | None = None, max: int | None = None) -> _DimHint:
        return _DimHint(self.kind, min, max)


class Dim:
    """A named size in a range. Dimensions with one name are equal, and `2 * dim + 1` derives one from another."""

    AUTO: ClassVar[_DimHint] = _DimHint("AUTO")
    DYNAMIC: ClassVar[_DimHint] = _DimHint("DYNAMIC")
    STATIC: ClassVar[_DimHint] = _DimHint("STATIC")

    def __init__(self, name: str, *, min: int | None = None, max: int | None = None) -> None:
        self.min, self.max = min or 0, 2**63 - 1 if max is None else max
        if self.min >= self.max:
            raise ValueError(f"Dim {name}: min={min} must be below max={max}")
        self.__name__ = self._root = name
        self._scale, self._offset, self._may_be_fixed = 1, 0, False

    def _derived(self, scale: int, offset: int) -> Dim:
        if type(scale) is not int or type(offset) is not int or scale < 1:
            raise NotImplementedError("a Dim can only be multiplied by a positive integer, and shifted by an integer")
        dim = copy.copy(self)
        dim._scale, dim._offset = self._scale * scale, self._offset * scale + offset
        dim.min, dim.max = self.min * scale + offset, self.max * scale + offset
        dim.__name__ = f"{dim._scale}*{dim._root}".removeprefix("1*") + (f"{dim._offset:+}" if dim._offset else "")
        return dim

    def __add__(self, other: int) -> Dim:
        return self._derived(1, other)

    def __sub__(self, other: int) -> Dim:
        return self._derived(1, -other)

    def __mul__(self, other: int) -> Dim:
        return self._derived(other, 0)

    __radd__, __rmul__ = __add__, __mul__

    def __repr__(self) -> str:
        return f"Dim({self.__name__!r})"


def dims(*names: str, min: int | None = None, max: int | None = None) -> tuple[Dim, ...]:
    """A Dim for each name."""
    return tuple(Dim(name, min=min, max=max) for name in names)


def _free_dims(name: str, tensor: Tensor, spec: Any) -> dict[int, Dim]:
    """Reads one tensor's specification: a dict by dimension, or a sequence with an item for each."""
    if not isinstance(spec, dict) and not (isinstance(spec, list | tuple) and len(spec) == tensor.ndim):
        raise ValueError(f"dynamic_shapes has {spec!r} for {name}, which needs a dict, or {tensor.ndim} items")
    free = {}
    for axis, dim in spec.items() if isinstance(spec, dict) else enumerate(spec):
        if type(axis) is not int or not -tensor.ndim <= axis < tensor.ndim:
            raise ValueError(f"{name} has {tensor.ndim} dimensions, so dimension {axis!r} cannot be dynamic")
        axis %= tensor.ndim
        if isinstance(dim, _DimHint) and dim.kind != "STATIC":
            free[axis] = Dim(f"{name}_dim_{axis}", min=dim.min, max=dim.max)
            free[axis]._may_be_fixed = dim.kind == "AUTO"
        elif isinstance(dim, Dim | str):
            free[axis] = Dim(dim) if isinstance(dim, str) else dim
        elif not (dim is None or isinstance(dim, _DimHint) or dim == tensor.shape[axis]):
            raise ValueError(f"dynamic_shapes has {dim!r} for dimension {axis} of {name}, of shape {tensor.shape}")
    return free


def _for_each_tensor(name: str, value: Any, spec: Any) -> Iterator[dict[int, Dim]]:
    """The free dimensions of each tensor in a nest, from a specification that is nested alike."""
    if spec is None:
        yield from ({} for leaf in _pytree.tree_leaves(value) if isinstance(leaf, Tensor))
    elif isinstance(value, Tensor):
        yield _free_dims(name, value, spec)
    elif not _pytree.tree_is_leaf(value):
        keyed = _pytree.tree_leaves_with_path(value, lambda part: part is not value)
        parts = {key_of(path[0]): part for path, part in keyed}
        specs = spec if isinstance(spec, dict) else dict(zip(parts, spec))
        if specs.keys() - parts.keys() or len(spec) > len(parts):
            raise ValueError(f"dynamic_shapes has {spec!r} for {name}, whose parts are {list(parts)}")
        for key, part in parts.items():
            yield from _for_each_tensor(f"{name}_{key}".removeprefix("the inputs_"), part, specs.get(key))
