"""The _foreach_ functions: an op applied to each tensor of a list.

Fusion already gathers the work on each tensor into few kernels, so they are plain loops.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tallow import _C
from tallow._C import Tensor

_WITH_IN_PLACE_FORM = (
    "abs", "acos", "add", "addcdiv", "addcmul", "asin", "atan", "ceil", "clamp_max", "clamp_min", "cos", "cosh", "div",
    "erf", "erfc", "exp", "expm1", "floor", "frac", "lerp", "lgamma", "log", "log10", "log1p", "log2", "maximum",
    "minimum", "mul", "neg", "pow", "reciprocal", "round", "rsqrt", "sigmoid", "sign", "sin", "sinh", "sqrt", "sub",
    "tan", "tanh", "trunc",
)  # fmt: skip
_NAMES = [
    *_WITH_IN_PLACE_FORM,
    *(f"{op}_" for op in _WITH_IN_PLACE_FORM),
    "clone",
    "copy_",
    "max",
    "mm",
    "norm",
    "zero_",
]

# Tensor's methods for these take neither a number nor the in-place form.
_OTHER_METHODS = {"maximum": "clamp_min", "maximum_": "clamp_min_", "minimum": "clamp_max", "minimum_": "clamp_max_"}


def _rows(name: str, arguments: Sequence[Any]) -> list[tuple[Any, ...]]:
    """The arguments of each call: lists give one item each, and anything else is repeated."""
    lengths = {len(argument) for argument in arguments if isinstance(argument, (list, tuple))}
    if len(lengths) != 1 or 0 in lengths:
        raise RuntimeError(f"{name}: expected lists of one length, with at least one tensor, but got {sorted(lengths)}")
    count = lengths.pop()
    return list(zip(*(item if isinstance(item, (list, tuple)) else [item] * count for item in arguments), strict=True))


def _single(op: str) -> Callable[..., Tensor]:
    """The op for one tensor, taking its arguments as the list form does."""
    if op == "pow":
        return _C.pow
    if op == "norm":
        return lambda tensor, ord=2, dtype=None: tensor.norm(ord, dtype=dtype)
    method: Callable[..., Tensor] = getattr(Tensor, _OTHER_METHODS.get(op, op))
    if op.startswith("addc"):
        return lambda tensor, first, second, value=1: method(tensor, first, second, value=value)
    return method


def _make(op: str) -> Callable[..., Any]:
    name = f"_foreach_{op}"

    def foreach(*arguments: Any, **options: Any) -> Any:
        if op.startswith("addc") and len(arguments) == 4 and isinstance(arguments[3], Tensor):
            arguments = (*arguments[:3], arguments[3].tolist())
        single = _single(op)
        results = tuple(single(*row, **options) for row in _rows(name, arguments))
        return arguments[0] if op.endswith("_") else results

    foreach.__name__ = foreach.__qualname__ = name
    foreach.__doc__ = f"Applies {op} to each tensor of a list, with the matching items of any other lists."
    return foreach


__all__ = [f"_foreach_{op}" for op in _NAMES]
globals().update({f"_foreach_{op}": _make(op) for op in _NAMES})
