"""The library's switches."""

from __future__ import annotations

from typing import Any

from tallow import _C

__all__ = [
    "are_deterministic_algorithms_enabled",
    "get_float32_matmul_precision",
    "get_num_interop_threads",
    "is_deterministic_algorithms_warn_only_enabled",
    "set_float32_matmul_precision",
    "set_num_interop_threads",
    "use_deterministic_algorithms",
]

# In the order of tl_setting.
FUSE, LAYOUT, CONV_TF32, MATMUL_TF32, CONV_TUNING, CONV_REPEATS, DETERMINISTIC = range(7)

_told: dict[str, Any] = {"warn_only": False, "precision": "high", "interop": 1}  # what is only read back


def switch(setting: int, doc: str) -> Any:
    """A property that is one of the switches."""
    return property(lambda _: _C._get_setting(setting), lambda _, on: _C._set_setting(setting, bool(on)), doc=doc)


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Makes every op give the same bits each time. Each has such an algorithm, so there is nothing to warn of."""
    _C._set_setting(DETERMINISTIC, mode)
    _told["warn_only"] = warn_only


def is_deterministic_algorithms_warn_only_enabled() -> bool:
    """The warn_only that use_deterministic_algorithms() was last told."""
    return bool(_told["warn_only"])


def are_deterministic_algorithms_enabled() -> bool:
    """What use_deterministic_algorithms() was last told."""
    return _C._get_setting(DETERMINISTIC)


def set_float32_matmul_precision(precision: str) -> None:
    """'high' and 'medium' let float32 matrix products on a GPU round to TF32; 'highest' does not."""
    if precision not in ("highest", "high", "medium"):
        raise RuntimeError(f"the precision must be 'highest', 'high' or 'medium', not {precision!r}")
    _C._set_setting(MATMUL_TF32, precision != "highest")
    _told["precision"] = "medium" if precision == "medium" else "high"


def get_float32_matmul_precision() -> str:
    """'high' or 'medium' if float32 matrix products on a GPU may round to TF32, else 'highest'."""
    return str(_told["precision"]) if _C._get_setting(MATMUL_TF32) else "highest"


def set_num_interop_threads(count: int, /) -> None:
    """A hint: ops run on the thread that calls them, and set_num_threads() says how many help it."""
    if count < 1:
        raise RuntimeError(f"set_num_interop_threads: expected a positive number, not {count}")
    _told["interop"] = count


def get_num_interop_threads() -> int:
    """What set_num_interop_threads() was last told, or 1."""
    return int(_told["interop"])
