"""Overriding ops."""

from tallow._core.entrance import *  # noqa: F403
from tallow._core.entrance import DisableTorchFunctionSubclass as DisableTorchFunctionSubclass
from tallow._core.entrance import __all__ as __all__
