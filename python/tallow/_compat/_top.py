"""What libraries look for in `torch` itself. No size is ever symbolic, so the `sym_` functions are Python's own."""

# ruff: noqa: F401
from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from tallow import _core, _types
from tallow._C import Tensor, _standard_gamma
from tallow._compat._C import Tag
from tallow._compat.futures import Future
from tallow._compat.random import thread_safe_generator
from tallow._core.symbolic import SymFloat, SymInt, sym_float, sym_int, sym_max, sym_min
from tallow.compiler import _check, _check_with, _never, _nothing
from tallow.compiler import disable as _disable_dynamo
from tallow.jit import ScriptFunction, ScriptModule, fork, wait

torch = __import__("tallow")
__all__ = ["torch"]

sym_not, sym_sum = operator.not_, sum
AcceleratorError = RuntimeError  # what a fault on a GPU raises
legacy_contiguous_format = _core.contiguous_format
clear_autocast_cache = init_num_threads = set_autocast_cache_enabled = set_vital = _nothing
is_autocast_cache_enabled = _never  # casts are fused, and none is kept
has_cuda, has_mkldnn, has_mps = True, False, False

# Dtypes and quantisation schemes that can be named, as tables in libraries do, but that no tensor has.
_BYTES = "bits8 float4_e2m1fn_x2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu qint8 quint2x4 quint4x2 quint8"
_NARROW = [f"{kind}{bits}" for kind in ("int", "uint") for bits in range(1, 8)]
_SIZES = dict.fromkeys([*_BYTES.split(), *_NARROW], 1) | {"bits16": 2, "qint32": 4}
globals().update({name: _types.dtype(name, size) for name, size in _SIZES.items()})


class qscheme(_types._Named):
    """How a quantised tensor would be scaled."""


per_channel_affine, per_channel_symmetric = qscheme("per_channel_affine"), qscheme("per_channel_symmetric")
per_tensor_affine, per_tensor_symmetric = qscheme("per_tensor_affine"), qscheme("per_tensor_symmetric")
per_channel_affine_float_qparams = qscheme("per_channel_affine_float_qparams")


def sym_ite(b: bool, t: Any, f: Any) -> Any:
    """`t` if `b`, else `f`."""
    return t if b else f


def cond(pred: Any, true_fn: Callable[..., Any], false_fn: Callable[..., Any], operands: Sequence[Any] = ()) -> Any:
    """Calls one of two functions on the operands."""
    return (true_fn if pred else false_fn)(*operands)


def while_loop(cond_fn: Callable[..., Any], body_fn: Callable[..., Any], carried_inputs: Sequence[Any]) -> Any:
    """Puts the values through `body_fn` for as long as `cond_fn` holds for them."""
    while cond_fn(*carried_inputs):
        carried_inputs = body_fn(*carried_inputs)
    return tuple(carried_inputs)


def compiled_with_cxx11_abi() -> bool:
    """True: the library has no C++ in it, and extensions get the compiler's default."""
    return True


def _check_is_size(i: int, message: Callable[[], object] | None = None, *, max: int | None = None) -> None:
    _check(i >= 0 and (max is None or i <= max), message)


def _check_value(cond: object, message: Callable[[], object] | None = None) -> None:
    _check_with(ValueError, cond, message)


def _check_tensor_all_with(error_type: type[Exception], cond: Tensor, message: Any = None) -> None:
    _check_with(error_type, cond.all(), message)


def _check_tensor_all(cond: Tensor, message: Any = None) -> None:
    _check(cond.all(), message)


def _shape_as_tensor(input: Tensor) -> Tensor:
    return _core.tensor(input.shape, dtype=_core.int64, device="cpu")


def _softmax_backward_data(grad_output: Tensor, output: Tensor, dim: int, input_dtype: _core.dtype) -> Tensor:
    return (output * (grad_output - (grad_output * output).sum(dim, keepdim=True))).to(input_dtype)


def _has_compatible_shallow_copy_type(tensor: Tensor, other: Tensor) -> bool:
    return tensor.layout == other.layout and tensor.is_meta == other.is_meta


_warns_always = [False]


def set_warn_always(b: bool, /) -> None:
    """Only read back: every warning goes to Python each time it arises, and Python's filters decide what is shown."""
    _warns_always[0] = b


def is_warn_always_enabled() -> bool:
    """What set_warn_always() was last told."""
    return _warns_always[0]
