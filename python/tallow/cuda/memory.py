"""What the GPU's allocator holds. Asking runs the pending work first, since memory is taken when a kernel needs it."""

from __future__ import annotations

from tallow import _C
from tallow.cuda._devices import GPU, gpu, is_initialized

__all__ = [
    "empty_cache",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "memory_summary",
    "reset_max_memory_allocated",
    "reset_peak_memory_stats",
]

_KEYS = {
    "allocated_bytes.all.current": "allocated",
    "allocated_bytes.all.peak": "peak_allocated",
    "reserved_bytes.all.current": "reserved",
    "reserved_bytes.all.peak": "peak_reserved",
}


def _statistic(name: str, device: GPU) -> int:
    return _C._memory_stats(gpu(device))[name] if is_initialized() else 0


def memory_allocated(device: GPU = None) -> int:
    """The bytes that tensors take."""
    return _statistic("allocated", device)


def max_memory_allocated(device: GPU = None) -> int:
    """The most that memory_allocated() has been."""
    return _statistic("peak_allocated", device)


def memory_reserved(device: GPU = None) -> int:
    """The bytes that the allocator holds, in use or cached."""
    return _statistic("reserved", device)


def max_memory_reserved(device: GPU = None) -> int:
    """The most that memory_reserved() has been."""
    return _statistic("peak_reserved", device)


def memory_stats(device: GPU = None) -> dict[str, int]:
    """The allocated and reserved bytes, now and at their peak."""
    return {key: _statistic(name, device) for key, name in _KEYS.items()}


def memory_summary(device: GPU = None) -> str:
    """memory_stats() as a table."""
    return "\n".join(f"{key:30}{size / 2**20:12.1f} MiB" for key, size in memory_stats(device).items())


def mem_get_info(device: GPU = None) -> tuple[int, int]:
    """The bytes that no process holds, and all that the GPU has."""
    return _C._memory_stats(gpu(device))["device_free"], _C._device_info(gpu(device))["total_memory"]


def reset_peak_memory_stats(device: GPU = None) -> None:
    """Starts the peaks afresh."""
    _C._reset_peak_memory(gpu(device))


reset_max_memory_allocated = reset_peak_memory_stats


def empty_cache() -> None:
    """Gives the cached memory of the current GPU back to the driver, and the CPU's back to the system."""
    _C._empty_cache("cpu")
    if is_initialized():
        _C._empty_cache(gpu(None))
