"""Older names, and chores that Tallow's allocator does not have."""

from tallow import accelerator
from tallow.compiler import _nothing

current_device_idx, set_device_idx = accelerator.current_device_index, accelerator.set_device_index
empty_host_cache = reset_accumulated_memory_stats = _nothing
