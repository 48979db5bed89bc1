"""The accelerator under names that do not say which it is. For Tallow it is always an NVIDIA GPU."""

from __future__ import annotations

from tallow import _types
from tallow.cuda import current_device as current_device_index
from tallow.cuda import (
    current_stream,
    device_count,
    empty_cache,
    is_available,
    max_memory_allocated,
    max_memory_reserved,
    memory_allocated,
    memory_reserved,
    memory_stats,
    reset_peak_memory_stats,
    set_stream,
    synchronize,
)
from tallow.cuda import device as device_index
from tallow.cuda import mem_get_info as get_memory_info
from tallow.cuda import set_device as set_device_index

__all__ = [
    "current_accelerator",
    "current_device_index",
    "current_stream",
    "device_count",
    "device_index",
    "empty_cache",
    "get_memory_info",
    "is_available",
    "max_memory_allocated",
    "max_memory_reserved",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "reset_peak_memory_stats",
    "set_device_index",
    "set_stream",
    "synchronize",
]


def current_accelerator(check_available: bool = False) -> _types.device | None:
    """device('cuda') if there is a GPU, else None. It always checks."""
    return _types.device("cuda") if is_available() else None
