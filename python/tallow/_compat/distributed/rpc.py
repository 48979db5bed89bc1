"""Remote calls are not built, and say so to whoever asks."""

from tallow.compiler import _never as is_available  # noqa: F401
