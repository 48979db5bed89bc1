"""What copies of PyTorch's own functions and attention layers call."""

# ruff: noqa: F401
from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow.nn import grad
from tallow.nn.functional import threshold
from tallow.nn.functional.attention import _additive
from tallow.overrides import handle_torch_function, has_torch_function, has_torch_function_variadic

__all__ = ["grad"]

has_torch_function_unary = has_torch_function_variadic
_threshold = threshold


def boolean_dispatch(
    arg_name: str,
    arg_index: int,
    default: bool,
    if_true: Callable[..., Any],
    if_false: Callable[..., Any],
    module_name: str,
    func_name: str,
) -> Callable[..., Any]:
    """A function that passes its call to one of two, by the value of one argument."""

    def choose(*args: Any, **keywords: Any) -> Any:
        flag = keywords.get(arg_name, args[arg_index] if arg_index < len(args) else default)
        return (if_true if flag else if_false)(*args, **keywords)

    choose.__module__, choose.__name__, choose.__doc__ = module_name, func_name, if_true.__doc__ or if_false.__doc__
    return choose


def _none_or_dtype(input: Tensor | None) -> _core.dtype | None:
    return None if input is None else input.dtype


def _canonical_mask(
    mask: Tensor | None,
    mask_name: str,
    other_type: Any,
    other_name: str,
    target_type: _core.dtype,
    check_other: bool = True,
) -> Tensor | None:
    """A mask as numbers to add. The other mask concerns only PyTorch's warning that their types differ."""
    return None if mask is None else _additive(mask, mask_name, [mask.shape], target_type)
