"""Where pickles of subclasses, and some programs, look for Tensor."""

# ruff: noqa: F401
from tallow._C import Tensor
from tallow._core.pickling import _rebuild_from_type_v2
