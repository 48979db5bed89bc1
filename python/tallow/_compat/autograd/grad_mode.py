"""Other paths to the modes and their base."""

# ruff: noqa: F401
from tallow._compat.autograd import set_multithreading_enabled
from tallow._compat.utils._contextlib import _DecoratorContextManager, _NoParamDecoratorContextManager
