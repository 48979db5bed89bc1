"""What pickles and libraries look for in `torch._C`. The extension hands on its unknown names to this module."""

# ruff: noqa: F401
from tallow._C import Tensor
from tallow._types import OutOfMemoryError, Size, device, dtype, layout, memory_format
from tallow.random import Generator, default_generator

TensorBase = _TensorBase = Tensor
_VariableFunctions = _VariableFunctionsClass = __import__("tallow")
