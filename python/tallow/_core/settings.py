"""The library's switches."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from tallow import _C

__all__ = [
    "are_deterministic_algorithms_enabled",
    "get_deterministic_debug_mode",
    "get_float32_matmul_precision",
    "get_num_interop_threads",
    "is_deterministic_algorithms_warn_only_enabled",
    "set_deterministic_debug_mode",
    "set_float32_matmul_precision",
    "set_flush_denormal",
    "set_num_interop_threads",
    "use_deterministic_algorithms",
]

# In the order of tl_setting.
FUSE, LAYOUT, CONV_TF32, MATMUL_TF32, CONV_TUNING, CONV_REPEATS, DETERMINISTIC = range(7)
SYNC, DIRECT_CONV, LEAVE_EMPTY, CUDNN, RNN_TF32 = range(7, 12)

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


# Each fp32_precision, and the one that it follows while it is "none" or has never been set.
_FOLLOWS = {"matmul": "gpu", "conv": "gpu", "rnn": "gpu", "gpu": "all", "all": None}
_precisions: dict[str, str] = {}


def precision_of(scope: str) -> str:
    link: str | None = scope
    while link and _precisions.get(link, "none") == "none":
        link = _FOLLOWS[link]
    if not link:
        return "tf32" if scope in ("conv", "rnn") and scope not in _precisions else "none"
    return "none" if _precisions[link] == "bf16" and scope != "all" else _precisions[link]


def set_precision(scope: str, precision: str) -> None:
    known = ("none", "ieee", "tf32", "bf16") if scope == "all" else ("none", "ieee", "tf32")
    if precision not in known:
        raise RuntimeError(f"fp32_precision must be one of {known}, not {precision!r}")
    _precisions[scope] = precision
    _C._set_setting(MATMUL_TF32, precision_of("matmul") == "tf32")
    _C._set_setting(CONV_TF32, precision_of("conv") == "tf32")
    _C._set_setting(RNN_TF32, precision_of("rnn") == "tf32")


def precision_switch(scope: str) -> Any:
    """A property that is one fp32_precision."""
    return property(
        lambda _: precision_of(scope),
        lambda _, precision: set_precision(scope, precision),
        doc="'tf32' lets float32 on a GPU round to TF32, 'ieee' does not, and 'none' follows the wider setting.",
    )


@contextlib.contextmanager
def precisions_restored() -> Iterator[None]:
    before = dict(_precisions)
    try:
        yield
    finally:
        _precisions.clear()
        _precisions.update(before)
        set_precision("all", precision_of("all"))


def set_deterministic_debug_mode(debug_mode: int | str) -> None:
    """use_deterministic_algorithms() by a level: 0 or 'default', 1 or 'warn', 2 or 'error'."""
    if not isinstance(debug_mode, int | str):
        raise TypeError(f"debug_mode must be str or int, not {type(debug_mode).__name__}")
    level = {"default": 0, "warn": 1, "error": 2}.get(debug_mode) if isinstance(debug_mode, str) else debug_mode
    if level not in (0, 1, 2):
        raise RuntimeError(
            f"invalid value of debug_mode, {debug_mode!r}: expected 0, 1, 2, 'default', 'warn' or 'error'"
        )
    use_deterministic_algorithms(level > 0, warn_only=level == 1)


def get_deterministic_debug_mode() -> int:
    """The level that set_deterministic_debug_mode() takes."""
    return 2 - is_deterministic_algorithms_warn_only_enabled() if are_deterministic_algorithms_enabled() else 0


def set_flush_denormal(mode: bool) -> bool:
    """Says whether the mode is now in force. Subnormal numbers are never flushed to zero, so only False can be."""
    return not mode


def set_float32_matmul_precision(precision: str) -> None:
    """'high' and 'medium' let float32 matrix products on a GPU round to TF32; 'highest' does not."""
    if precision not in ("highest", "high", "medium"):
        raise RuntimeError(f"the precision must be 'highest', 'high' or 'medium', not {precision!r}")
    set_precision("matmul", "ieee" if precision == "highest" else "tf32")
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
