"""The table that turns ops into ONNX nodes.

A rule has the name of a row in the table of signatures, and takes its arguments by name; `dtype`, if it asks for that,
is the result's. It gives an `Op`, or a tensor that it has computed with simpler ops, which are exported in their turn.
Sizes are symbolic in a rule as they are in the program, so taking `int()` of one is checked in the same way. A rule
raises NotImplementedError for a form that it cannot export.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

from tallow import _C, _core
from tallow._C import Tensor
from tallow._core.entrance import DisableTorchFunction
from tallow._core.symbolic import Symbolic, plain

_F = TypeVar("_F", bound=Callable[..., Any])

RULES: dict[str, Callable[..., Any]] = {}
OPSET: ContextVar[int] = ContextVar("opset")
LAST = 2**63 - 1


class Op:
    """A node to be. An input is a tensor, another Op, an integer or a list of them (int64), or None if left out."""

    def __init__(self, kind: str, *inputs: Any, results: int = 1, **attributes: Any) -> None:
        self.kind, self.inputs, self.results, self.attributes = kind, inputs, results, attributes
        self.names: list[str] = []  # of its results, once it is in the graph

    def __getitem__(self, index: int) -> Op:
        return Op("Result", self, index=index)


def refused(what: str) -> Op:
    """A value that ONNX cannot compute. That is an error only if an output needs it."""
    return Op("Refused", what=what)


def rule(names: str) -> Callable[[_F], _F]:
    def enter(function: _F) -> _F:
        RULES.update(dict.fromkeys(names.split(), function))
        return function

    return enter


def typed(value: Any, dtype: _core.dtype) -> Tensor:
    """A tensor or a number as a tensor of this dtype."""
    if isinstance(value, Tensor):
        return value.to(dtype)
    wide = _core.float64 if isinstance(value, float) else _core.int64
    return _C.scalar_tensor(value, dtype=dtype if isinstance(value, Symbolic) else wide, device="cpu").to(dtype)


def common_dtype(a: Any, b: Any) -> _core.dtype:
    with DisableTorchFunction():
        return _C.add(
            *(
                _C.empty([1] * x.ndim, dtype=x.dtype, device="meta") if isinstance(x, Tensor) else plain(x)
                for x in (a, b)
            )
        ).dtype


def listed(values: Any, count: int = 1) -> list[Any]:
    """An argument of type `ints` as a list. One number stands for `count` of itself."""
    items = list(values) if isinstance(values, Sequence) else [values]
    return items * count if len(items) == 1 else items


def fixed(values: Any, count: int = 1) -> list[int]:
    """The same, for an attribute, which cannot be computed at run time."""
    return [int(value) for value in listed(values, count)]


def axis(dim: Any, tensor: Tensor, added: int = 0) -> int:
    return int(dim) % max(tensor.ndim + added, 1)


def number(value: Any) -> Any:
    """An integer argument that may have come as a tensor."""
    return value.item() if isinstance(value, Tensor) else value
