"""Autocast: running matrix products and convolutions in 16 bits, and what needs range in 32."""

from __future__ import annotations

import functools
from _thread import _local
from collections.abc import Callable
from typing import Any, Self

from tallow import _C, _types, cuda
from tallow._caller import warn
from tallow.autograd.grad_mode import Mode

__all__ = [
    "autocast",
    "get_autocast_cpu_dtype",
    "get_autocast_dtype",
    "get_autocast_gpu_dtype",
    "is_autocast_cpu_enabled",
    "is_autocast_enabled",
]

_DEFAULT_DTYPES = {"cpu": _types.DTYPES["bfloat16"], "cuda": _types.DTYPES["float16"]}
_asked = _local()  # for each type of device, the dtype of the innermost block, enabled or not


def is_autocast_available(device_type: str) -> bool:
    """Whether a type of device has autocast."""
    return device_type in _DEFAULT_DTYPES


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Whether this thread is inside an enabled autocast block for that type of device."""
    return is_autocast_available(device_type) and _C._autocast_dtype(device_type) is not None


def is_autocast_cpu_enabled() -> bool:
    """is_autocast_enabled('cpu')."""
    return is_autocast_enabled("cpu")


def get_autocast_dtype(device_type: str) -> _types.dtype:
    """The dtype that autocast uses, or would use, on that type of device."""
    if not is_autocast_available(device_type):
        raise RuntimeError(f"autocast's device_type must be 'cpu' or 'cuda', not {device_type!r}")
    return getattr(_asked, device_type, _DEFAULT_DTYPES[device_type])


def get_autocast_gpu_dtype() -> _types.dtype:
    """get_autocast_dtype('cuda')."""
    return get_autocast_dtype("cuda")


def get_autocast_cpu_dtype() -> _types.dtype:
    """get_autocast_dtype('cpu')."""
    return get_autocast_dtype("cpu")


class autocast(Mode):
    """Mixed precision for a block or a function. Casts are fused, so `cache_enabled` is only a hint."""

    def __init__(
        self,
        device_type: str,
        dtype: _types.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        self.device = device_type
        self.fast_dtype = get_autocast_dtype(device_type) if dtype is None else dtype
        self._outer: tuple[tuple[_types.dtype | None, _types.dtype], ...] = ()
        if enabled and device_type == "cuda" and not cuda.is_available():
            warn("autocast was asked for on 'cuda', but there is no GPU, so it is off")
            enabled = False
        if enabled and self.fast_dtype not in _DEFAULT_DTYPES.values() and device_type == "cpu":
            warn(f"autocast on the CPU takes bfloat16 or float16, not {dtype}, so it is off")
            enabled = False
        self._enabled = enabled

    def __enter__(self) -> Self:
        outer = _C._autocast_dtype(self.device), get_autocast_dtype(self.device)
        _C._set_autocast(self.device, self.fast_dtype if self._enabled else None)
        setattr(_asked, self.device, self.fast_dtype)
        self._outer += (outer,)
        return self

    def __exit__(self, *exception: object) -> None:
        active, asked = self._outer[-1]
        self._outer = self._outer[:-1]
        _C._set_autocast(self.device, active)
        setattr(_asked, self.device, asked)


def _cast(value: Any, device_type: str, dtype: _types.dtype) -> Any:
    if isinstance(value, _C.Tensor):
        eligible = value.is_floating_point() and value.device.type == device_type and value.element_size() < 8
        return value.to(dtype) if eligible else value
    if isinstance(value, dict):
        return {key: _cast(item, device_type, dtype) for key, item in value.items()}
    return type(value)(_cast(item, device_type, dtype) for item in value) if type(value) in (list, tuple) else value


def custom_fwd(
    fwd: Callable[..., Any] | None = None, *, device_type: str, cast_inputs: _types.dtype | None = None
) -> Any:
    """Decorates a Function's forward. With `cast_inputs`, under autocast it gets that dtype and runs without."""
    if fwd is None:
        return functools.partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)

    @functools.wraps(fwd)
    def forward(ctx: Any, *args: Any, **keywords: Any) -> Any:
        active = is_autocast_enabled(device_type)
        if active and cast_inputs is not None:
            args, keywords = _cast((args, keywords), device_type, cast_inputs)
        ctx._autocast = autocast(device_type, enabled=active and cast_inputs is None)
        with ctx._autocast:
            return fwd(ctx, *args, **keywords)

    return forward


def custom_bwd(bwd: Callable[..., Any] | None = None, *, device_type: str) -> Any:
    """Decorates a Function's backward, which then runs with the autocast that its forward had."""
    if bwd is None:
        return functools.partial(custom_bwd, device_type=device_type)

    @functools.wraps(bwd)
    def backward(ctx: Any, *args: Any) -> Any:
        with ctx._autocast:
            return bwd(ctx, *args)

    return backward
