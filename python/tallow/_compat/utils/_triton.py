"""These ask whether the compiler can write Triton kernels, and there is no compiler."""

from tallow.compiler import _never

has_triton = has_triton_package = _never
