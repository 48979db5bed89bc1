"""Norms of vectors and matrices, and condition numbers."""

from __future__ import annotations

from collections.abc import Sequence

from tallow import _C, _types
from tallow._C import Tensor
from tallow._core.entrance import make_entries
from tallow._core.matrices import stored
from tallow.linalg._keywords import numpy_keywords

__all__ = ["cond", "matrix_norm", "norm", "vector_norm"]

_Dims = int | Sequence[int] | None


def _check_dtype(x: Tensor, dtype: _types.dtype | None) -> None:
    if dtype is not None and (dtype.is_complex != x.is_complex() or _C.promote_types(x.dtype, dtype) != dtype):
        raise RuntimeError(f"norm: the dtype must be {x.dtype} or a wider one of its kind, not {dtype}")


@numpy_keywords
def vector_norm(
    x: Tensor,
    ord: float = 2,
    dim: _Dims = None,
    keepdim: bool = False,
    *,
    dtype: _types.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The norm of all the elements, or along some dimensions."""
    if isinstance(ord, str):
        raise TypeError(f"vector_norm(): ord must be a number, not {ord!r}")
    if isinstance(ord, complex):
        raise RuntimeError(f"vector_norm: ord must be real, not {ord}")
    _check_dtype(x, dtype)
    return stored(_C.norm(x, ord, dim, keepdim, dtype=dtype), out)


@numpy_keywords
def matrix_norm(
    A: Tensor,
    ord: float | str = "fro",
    dim: Sequence[int] = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: _types.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The norm of each matrix: 'fro', 'nuc', or by its singular values (2), column sums (1) or row sums (inf).

    A positive order takes the largest of those, and a negative one the smallest.
    """
    if isinstance(dim, int) or len(dim) != 2 or A.ndim < 2:
        raise RuntimeError(f"matrix_norm: expected two dimensions of a matrix, got {dim} of shape {tuple(A.shape)}")
    if isinstance(ord, complex):
        raise RuntimeError(f"matrix_norm: ord must be real, not {ord}")
    _check_dtype(A, dtype)
    if isinstance(ord, str):
        return stored(_C.norm(A, ord, dim, keepdim, dtype=dtype), out)
    return stored(_C._matrix_norm(A, ord, dim, keepdim, dtype), out)


def norm(
    input: Tensor,
    ord: float | str | None = None,
    dim: _Dims = None,
    keepdim: bool = False,
    *,
    dtype: _types.dtype | None = None,
    out: Tensor | None = None,
    axis: _Dims = None,
    keepdims: bool = False,
) -> Tensor:
    """vector_norm() over one dimension and matrix_norm() over two; with no order, the 2-norm of the elements."""
    dim, keepdim = axis if dim is None else dim, keepdim or keepdims
    dims = list(range(input.ndim)) if dim is None else list(dim) if isinstance(dim, Sequence) else [dim]
    if len(dims) not in (1, 2) and (dim is not None or ord is not None):
        raise RuntimeError(f"norm: expected one or two dimensions, got {dims}")
    if isinstance(ord, str) or (ord is not None and len(dims) == 2):
        return matrix_norm(input, ord, dims, keepdim, dtype=dtype, out=out)
    return vector_norm(input, 2 if ord is None else ord, dim, keepdim, dtype=dtype, out=out)


def cond(input: Tensor, p: float | str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The matrix_norm() of a matrix times that of its inverse. For the default, 2, and for -2 it need not be square."""
    return stored(_C._cond(input, 2 if p is None else p), out, may_cast=True)


make_entries(globals(), __all__)
