"""Nothing is traced."""

from tallow.compiler import _never as is_fx_tracing  # noqa: F401
