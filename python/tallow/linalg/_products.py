"""Products, powers and the exponential."""

from __future__ import annotations

from collections.abc import Sequence

from tallow import _C
from tallow._C import Tensor, matmul, matrix_exp, matrix_power
from tallow._core.entrance import make_entries
from tallow._core.matrices import stored
from tallow.linalg._keywords import numpy_keywords

__all__ = ["cross", "diagonal", "matmul", "matrix_exp", "matrix_power", "multi_dot", "vander", "vecdot"]


@numpy_keywords
def cross(input: Tensor, other: Tensor, *, dim: int = -1, out: Tensor | None = None) -> Tensor:
    """The cross products along a dimension of size 3."""
    return stored(_C.cross(input, other, dim), out)


def diagonal(A: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """A view of the diagonal of the last two dimensions."""
    return A.diagonal(offset, dim1, dim2)


@numpy_keywords
def vecdot(x: Tensor, y: Tensor, *, dim: int = -1, out: Tensor | None = None) -> Tensor:
    """The sums of x.conj() * y along a dimension."""
    return stored(_C._vecdot(x, y, dim), out)


def multi_dot(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """The product of two or more matrices, in the cheapest order. The first and the last may be vectors."""
    return stored(_C._multi_dot(tensors), out)


def vander(x: Tensor, *, N: int | None = None) -> Tensor:
    """The powers 0 to N - 1 of each element, along a new last dimension. By default that makes a square."""
    return _C._vander(x, N)


make_entries(globals(), __all__)
