"""Norms and products. What needs a decomposition is not built."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from tallow import _C, _types, _unbuilt
from tallow._C import Tensor, matmul, matrix_power

__all__ = ["cross", "diagonal", "matmul", "matrix_norm", "matrix_power", "multi_dot", "norm", "vecdot", "vector_norm"]

_Dims = int | Sequence[int] | None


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
    return _C.norm(x, ord, dim, keepdim, dtype=dtype, out=out)


def matrix_norm(
    A: Tensor,
    ord: float | str = "fro",
    dim: Sequence[int] = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: _types.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The Frobenius norm of each matrix, or its largest or smallest sum over a row or a column."""
    if isinstance(dim, int) or len(dim) != 2 or A.ndim < 2:
        raise RuntimeError(f"matrix_norm: expected two dimensions of a matrix, got {dim} of shape {tuple(A.shape)}")
    if isinstance(ord, str):
        return _C.norm(A, ord, dim, keepdim, dtype=dtype, out=out)
    return _C._matrix_norm(A, ord, dim, keepdim, dtype, out=out)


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
    dims = list(range(input.ndim)) if dim is None else [dim] if isinstance(dim, int) else list(dim)
    if len(dims) not in (1, 2) and (dim is not None or ord is not None):
        raise RuntimeError(f"norm: expected one or two dimensions, got {dims}")
    if isinstance(ord, str) or (ord is not None and len(dims) == 2):
        return matrix_norm(input, ord, dims, keepdim, dtype=dtype, out=out)
    return vector_norm(input, 2 if ord is None else ord, dim, keepdim, dtype=dtype, out=out)


def cross(input: Tensor, other: Tensor, *, dim: int = -1, out: Tensor | None = None) -> Tensor:
    """The cross products along a dimension of size 3."""
    return _C.cross(input, other, dim, out=out)


def diagonal(A: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """A view of the diagonal of the last two dimensions."""
    return A.diagonal(offset, dim1, dim2)


def vecdot(x: Tensor, y: Tensor, *, dim: int = -1, out: Tensor | None = None) -> Tensor:
    """The dot products along a dimension."""
    return _C.sum(x * y, dim, out=out)


def multi_dot(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """The product of two or more matrices, of which the first and the last may be vectors."""
    if len(tensors) < 2 or any(t.ndim not in (1, 2) for t in tensors) or any(t.ndim != 2 for t in tensors[1:-1]):
        raise RuntimeError("multi_dot: expected two or more matrices, of which the first and the last may be vectors")
    return matmul(functools.reduce(matmul, tensors[:-1]), tensors[-1], out=out)


def __getattr__(name: str) -> Any:
    return _unbuilt.lookup(__name__, name)
