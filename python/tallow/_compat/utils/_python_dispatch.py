"""No subclass can be traced."""

from tallow.compiler import _never as is_traceable_wrapper_subclass  # noqa: F401
