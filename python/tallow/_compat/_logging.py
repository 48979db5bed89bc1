"""Turns on the logs of PyTorch's compiler, of which Tallow has none."""

from tallow.compiler import _nothing as set_logs  # noqa: F401
