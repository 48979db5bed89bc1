"""The engine's switches."""

from tallow.compiler import _Block, _never

set_multithreading_enabled = _Block  # a hint: backward always runs on the caller's thread
is_multithreading_enabled = _never


def kineto_available() -> bool:
    """False: the profiler is Tallow's own."""
    return False
