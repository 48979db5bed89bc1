"""Numbers that are being traced: sizes, items, and arithmetic on them.

Each has its value in the example, and a node in the graph of a recorder (tallow.jit._recorder). When Python needs the
plain value, to branch or to count, the recorder is told, so that nothing is ever fixed in a graph unnoticed.
"""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable
from typing import Any

from tallow import _C

__all__ = ["SymFloat", "SymInt", "sym_float", "sym_int", "sym_max", "sym_min"]


class Symbolic:
    """A traced number. Once its trace has ended it acts as its value."""

    __slots__ = ("node", "recorder", "value")
    _is_symbolic = True
    __array_priority__ = 100

    def __init__(self, value: Any, node: Any, recorder: Any) -> None:
        self.value, self.node, self.recorder = value, node, recorder

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Programs tell a size from a list of sizes with `isinstance(size, int)`."""
        return type(self.value)

    def _fixed(self) -> Any:
        self.recorder.rely_on(self.node, self.value)
        return self.value

    def __int__(self) -> int:
        return int(self._fixed())

    def __float__(self) -> float:
        return float(self._fixed())

    def __hash__(self) -> int:
        return hash(self._fixed())

    def __bool__(self) -> bool:
        return bool(_apply(operator.ne, self, 0))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy

        return numpy.asarray(self._fixed(), dtype)

    def __divmod__(self: Any, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __repr__(self) -> str:
        return repr(self.value)

    def __format__(self, spec: str) -> str:
        return format(self.value, spec)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return type(self.value), (self._fixed(),)

    def __deepcopy__(self, memo: Any) -> Symbolic:
        return self

    def __getattr__(self, name: str) -> Any:
        """Code for PyTorch's `jit.trace` takes a size for a tensor, and calls such methods as `float()`."""
        if not name.startswith("_") and hasattr(self.value, name):
            return getattr(self._fixed(), name)
        if name not in ("to", "float", "double", "long", "int", "item", "type_as", "clamp", "unsqueeze"):
            raise AttributeError(f"{type(self.value).__name__!r} object has no attribute {name!r}")
        return getattr(tensor_of(self), name)


class SymInt(Symbolic):
    """A traced integer, such as a size."""

    __slots__ = ()
    __index__ = Symbolic.__int__


class SymFloat(Symbolic):
    """A traced real number."""

    __slots__ = ()


def plain(item: Any) -> Any:
    """The value in the example. For a recorder's own use: nothing is told."""
    return item.value if isinstance(item, Symbolic) else item


def tensor_of(number: Any) -> _C.Tensor:
    """A number as a tensor with no dimensions."""
    return _C.full((), number)


def _apply(function: Callable[..., Any], *operands: Any) -> Any:
    operands = tuple(item.item() if type(item).__module__ == "numpy" else item for item in operands)
    value = function(*map(plain, operands))
    traced = (item.recorder for item in operands if isinstance(item, Symbolic) and item.recorder.is_open)
    recorder = next(traced, None)
    return value if recorder is None else recorder.number(function, operands, value)


def _operator(function: Callable[..., Any], step: int = 1) -> Callable[..., Any]:
    def method(self: Symbolic, *others: Any) -> Any:
        if not all(isinstance(other, numbers.Real) for other in others):
            return NotImplemented
        return _apply(function, *(self, *others)[::step])

    return method


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
    setattr(Symbolic, f"__r{_name}__", _operator(getattr(operator, _name), -1))
    setattr(Symbolic, f"__{_name}__", _operator(getattr(operator, _name)))
for _name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "abs"):
    setattr(Symbolic, f"__{_name}__", _operator(getattr(operator, _name)))
for _function in (math.floor, math.ceil, math.trunc, round):
    setattr(Symbolic, f"__{_function.__name__}__", _operator(_function))


def _on_value(name: str, self: Symbolic, other: Any) -> Any:
    return getattr(self._fixed(), name)(operator.index(other)) if isinstance(other, int) else NotImplemented


for _name in ("and", "or", "xor", "lshift", "rshift"):
    for _form in (f"__{_name}__", f"__r{_name}__"):
        setattr(SymInt, _form, lambda self, other, name=_form: _on_value(name, self, other))


def sym_int(a: Any) -> Any:
    """int(), which keeps a traced number traced."""
    return _apply(math.trunc, a) if isinstance(a, Symbolic) else int(a)


def sym_float(a: Any) -> Any:
    """float(), which keeps a traced number traced."""
    return _apply(float, a) if isinstance(a, Symbolic) else float(a)


def sym_max(a: Any, b: Any) -> Any:
    """max(), which keeps traced numbers traced."""
    return _apply(max, a, b)


def sym_min(a: Any, b: Any) -> Any:
    """min(), which keeps traced numbers traced."""
    return _apply(min, a, b)
