"""Solving systems of equations, and inverses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow._core.entrance import make_entries
from tallow._core.matrices import Outs, named, stored

__all__ = [
    "inv", "inv_ex", "ldl_solve", "lstsq", "lu_solve", "matrix_rank", "pinv", "solve", "solve_ex", "solve_triangular",
    "tensorinv", "tensorsolve",
]  # fmt: skip

_Tolerance = Tensor | float | None


def solve(A: Tensor, B: Tensor, *, left: bool = True, out: Tensor | None = None) -> Tensor:
    """X with A @ X = B, or unless `left` with X @ A = B. B may be one vector, or one for each matrix."""
    return stored(_C._solve(A, B, left), out)


def solve_ex(A: Tensor, B: Tensor, *, left: bool = True, check_errors: bool = False, out: Outs = None) -> Any:
    """solve(), and the place of the first zero pivot."""
    return named("linalg_solve_ex", "result info", _C._solve_ex(A, B, left, check_errors), out)


def solve_triangular(
    input: Tensor, B: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False, out: Tensor | None = None
) -> Tensor:
    """solve() for a triangular matrix. The other triangle is not read, nor the diagonal if `unitriangular`."""
    return stored(_C._solve_triangular(input, B, upper, left, unitriangular), out)


def lu_solve(
    LU: Tensor, pivots: Tensor, B: Tensor, *, left: bool = True, adjoint: bool = False, out: Tensor | None = None
) -> Tensor:
    """solve() for A or A.mH, from the results of lu_factor(A)."""
    return stored(_C._lu_solve(LU, pivots, B, left, adjoint), out)


def ldl_solve(LD: Tensor, pivots: Tensor, B: Tensor, *, hermitian: bool = False, out: Tensor | None = None) -> Tensor:
    """solve() from the results of ldl_factor(A)."""
    return stored(_C._ldl_solve(LD, pivots, B, hermitian), out)


def inv(A: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The inverse."""
    return stored(_C._inv(A), out)


def inv_ex(A: Tensor, *, check_errors: bool = False, out: Outs = None) -> Any:
    """inv(), and the place of the first zero pivot."""
    return named("linalg_inv_ex", "inverse info", _C._inv_ex(A, check_errors), out)


def tensorinv(input: Tensor, ind: int = 2, *, out: Tensor | None = None) -> Tensor:
    """The inverse under tensordot() over the first `ind` dimensions."""
    return stored(_C._tensorinv(input, ind), out, may_cast=True)


def tensorsolve(
    input: Tensor, other: Tensor, dims: Sequence[int] | None = None, *, out: Tensor | None = None
) -> Tensor:
    """X with tensordot(input, X, X.ndim) = other, once the `dims` of input have been moved to its end."""
    return stored(_C._tensorsolve(input, other, dims), out, may_cast=True)


def lstsq(input: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None, out: Outs = None) -> Any:
    """The shortest X that minimises the norm of input @ X - b, the squared residuals, the rank and the singular values.

    The driver 'gelsy', which is the CPU's default, leaves out the residuals and the values. 'gels', a GPU's default,
    needs full rank, and leaves out the rank and the values. 'gelsd' and 'gelss' give all, but residuals only for a tall
    matrix of full rank.
    """
    results = _C._lstsq(input, b, rcond, driver.lower() if driver else "gels" if input.is_cuda else None)
    return named("linalg_lstsq", "solution residuals rank singular_values", results, out, may_cast=True)


def pinv(
    input: Tensor,
    rcond: _Tolerance = None,
    hermitian: bool = False,
    *,
    atol: _Tolerance = None,
    rtol: _Tolerance = None,
    out: Tensor | None = None,
) -> Tensor:
    """The pseudo-inverse. Singular values count as in matrix_rank(); `rcond` is the older name of `rtol`."""
    if rcond is not None and (atol is not None or rtol is not None):
        raise TypeError("pinv(): rcond cannot be combined with atol or rtol")
    return stored(_C._pinv(input, atol, rtol if rcond is None else rcond, hermitian), out, may_cast=True)


def matrix_rank(
    input: Tensor,
    tol: _Tolerance = None,
    hermitian: bool = False,
    *,
    atol: _Tolerance = None,
    rtol: _Tolerance = None,
    out: Tensor | None = None,
) -> Tensor:
    """How many singular values exceed both `atol` and `rtol` times the largest; `tol` is an `atol` with no `rtol`.

    Unless `atol` is positive, `rtol` defaults to the dtype's precision times the longer side.
    """
    if tol is not None:
        if atol is not None or rtol is not None:
            raise TypeError("matrix_rank(): tol cannot be combined with atol or rtol")
        atol, rtol = tol, 0.0
    return stored(_C._matrix_rank(input, atol, rtol, hermitian), out, may_cast=True)


make_entries(globals(), __all__)
