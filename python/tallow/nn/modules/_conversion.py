"""How a module's parameters take new values, when it is moved, cast or loaded."""

from __future__ import annotations

from collections.abc import Callable

from tallow import _C
from tallow._C import Tensor
from tallow.nn.parameter import Parameter, is_lazy

switches = {"overwrite": False, "swap": False}  # set through `__future__`


def _refuse_stale(grad: Tensor) -> None:
    raise RuntimeError("a parameter was swapped after this graph was recorded, and would not get its gradient")


def swap_into(current: Tensor, value: Tensor) -> None:
    """Has an object become another tensor, class and all, for everyone who holds it."""
    if isinstance(current, Parameter) and not isinstance(value, Parameter):
        value = Parameter(value, current.requires_grad)
    value.requires_grad_(current.requires_grad)
    current.__class__, value.__class__ = type(value), type(current)
    _C._swap_tensors(current, value)
    if value.requires_grad:
        _C._add_hook(value, _refuse_stale, False)


def converted(parameter: Parameter, convert: Callable[[Tensor], Tensor]) -> Parameter:
    """By default the same object, which optimizers hold, unless it gains or loses its elements or changes layout."""
    grad, value = parameter.grad, convert(parameter)
    changes_kind = value.is_meta != parameter.is_meta or value.layout is not parameter.layout
    if is_lazy(parameter) or not (changes_kind or any(switches.values())):
        if value is not parameter:
            parameter.data = value
            if grad is not None:
                grad.data = convert(grad)
        return parameter
    if switches["swap"] and value is parameter:
        return parameter
    fresh = Parameter(value, parameter.requires_grad)
    fresh.grad = None if grad is None else convert(grad).requires_grad_(grad.requires_grad)
    if not switches["swap"]:
        return fresh
    swap_into(parameter, fresh)
    return parameter
