"""The library's switches."""

from __future__ import annotations

from typing import Any

import tallow
from tallow import _C

__all__ = [
    "are_deterministic_algorithms_enabled",
    "get_device_module",
    "get_float32_matmul_precision",
    "set_float32_matmul_precision",
    "use_deterministic_algorithms",
]

# In the order of tl_setting.
FUSE, LAYOUT, CONV_TF32, MATMUL_TF32, CONV_TUNING, CONV_REPEATS, DETERMINISTIC = range(7)


def switch(setting: int, doc: str) -> Any:
    """A property that is one of the switches."""
    return property(lambda _: _C._get_setting(setting), lambda _, on: _C._set_setting(setting, bool(on)), doc=doc)


def get_device_module(device: tallow.device | str | None = None) -> Any:
    """`cuda` or `cpu`, as the device is; by default `cuda` if there is a GPU."""
    return getattr(tallow, tallow.device(device or ("cuda" if tallow.cuda.is_available() else "cpu")).type)


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Makes every op give the same bits each time. Each has such an algorithm, so there is nothing to warn of."""
    _C._set_setting(DETERMINISTIC, mode)


def are_deterministic_algorithms_enabled() -> bool:
    """What use_deterministic_algorithms() was last told."""
    return _C._get_setting(DETERMINISTIC)


def set_float32_matmul_precision(precision: str) -> None:
    """'high' and 'medium' let float32 matrix products on a GPU round to TF32; 'highest' does not."""
    if precision not in ("highest", "high", "medium"):
        raise RuntimeError(f"the precision must be 'highest', 'high' or 'medium', not {precision!r}")
    _C._set_setting(MATMUL_TF32, precision != "highest")


def get_float32_matmul_precision() -> str:
    """'high' if float32 matrix products on a GPU may round to TF32, else 'highest'."""
    return "high" if _C._get_setting(MATMUL_TF32) else "highest"
