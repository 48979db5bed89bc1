"""Apple's, Intel's and Meta's accelerators, which Tallow does not support. Programs ask, seed and tidy all of them."""

from tallow.compiler import _never, _nothing

is_available = is_bf16_supported = is_current_stream_capturing = is_initialized = _is_compiled = _never
empty_cache = manual_seed = manual_seed_all = seed = seed_all = _nothing


def device_count() -> int:
    """Always 0."""
    return 0
