"""Triton's kernels need libtorch's streams and tensors."""

from tallow.compiler import _never

has_triton = has_triton_package = _never
