"""The engine's switches."""

from tallow.compiler import _Block

set_multithreading_enabled = _Block  # a hint: backward always runs on the caller's thread
