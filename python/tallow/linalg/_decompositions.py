"""Matrices as products of simpler ones, and the determinants that follow."""

from __future__ import annotations

from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow._core.entrance import make_entries
from tallow._core.matrices import Outs, named, stored

__all__ = [
    "cholesky", "cholesky_ex", "det", "eig", "eigh", "eigvals", "eigvalsh", "householder_product", "ldl_factor",
    "ldl_factor_ex", "lu", "lu_factor", "lu_factor_ex", "qr", "slogdet", "svd", "svdvals",
]  # fmt: skip


def cholesky(input: Tensor, *, upper: bool = False, out: Tensor | None = None) -> Tensor:
    """The lower triangular L with L @ L.mH equal to a positive-definite matrix; or its adjoint, from the upper half."""
    return stored(_C.cholesky(input, upper), out)


def cholesky_ex(input: Tensor, *, upper: bool = False, check_errors: bool = False, out: Outs = None) -> Any:
    """cholesky(), and the order of the first leading minor that is not positive-definite."""
    return named("linalg_cholesky_ex", "L info", _C._cholesky_ex(input, upper, check_errors), out)


def lu(A: Tensor, *, pivot: bool = True, out: Outs = None) -> Any:
    """A permutation P, a lower triangular L and an upper triangular U, with A = P @ L @ U."""
    return named("linalg_lu", "P L U", _C._lu(A, pivot), out)


def lu_factor(A: Tensor, *, pivot: bool = True, out: Outs = None) -> Any:
    """L and U in one matrix, and the row that each was swapped with, counted from 1."""
    return named("linalg_lu_factor", "LU pivots", _C._lu_factor(A, pivot, True)[:2], out)


def lu_factor_ex(A: Tensor, *, pivot: bool = True, check_errors: bool = False, out: Outs = None) -> Any:
    """lu_factor(), and the place of the first zero on U's diagonal."""
    return named("linalg_lu_factor_ex", "LU pivots info", _C._lu_factor(A, pivot, check_errors), out)


def ldl_factor(input: Tensor, *, hermitian: bool = False, out: Outs = None) -> Any:
    """The factors and pivots of a symmetric or Hermitian matrix, packed as LAPACK's sytrf packs them."""
    return named("linalg_ldl_factor", "LD pivots", _C._ldl_factor(input, hermitian, True)[:2], out)


def ldl_factor_ex(input: Tensor, *, hermitian: bool = False, check_errors: bool = False, out: Outs = None) -> Any:
    """ldl_factor(), and the place of the first zero on D's diagonal."""
    return named("linalg_ldl_factor_ex", "LD pivots info", _C._ldl_factor(input, hermitian, check_errors), out)


def qr(A: Tensor, mode: str = "reduced", *, out: Outs = None) -> Any:
    """Q with orthonormal columns and an upper triangular R. Q is square in mode 'complete', and empty in mode 'r'."""
    return named("linalg_qr", "Q R", _C._qr(A, mode), out)


def householder_product(input: Tensor, tau: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The first columns of the product of the reflectors below the diagonal, whose scales are tau."""
    return stored(_C._householder_product(input, tau), out, may_cast=True)


def _is_upper(UPLO: str) -> bool:
    if UPLO not in ("L", "l", "U", "u"):
        raise RuntimeError(f"eigh: UPLO must be 'L' or 'U', not {UPLO!r}")
    return UPLO in "Uu"


def eigh(input: Tensor, UPLO: str = "L", *, out: Outs = None) -> Any:
    """The rising eigenvalues of a Hermitian matrix, of which one triangle is read, and its eigenvectors in columns."""
    return named("linalg_eigh", "eigenvalues eigenvectors", _C._eigh(input, _is_upper(UPLO)), out)


def eigvalsh(input: Tensor, UPLO: str = "L", *, out: Tensor | None = None) -> Tensor:
    """The eigenvalues of eigh()."""
    return stored(_C._eigvalsh(input, _is_upper(UPLO)), out)


def eig(input: Tensor, *, out: Outs = None) -> Any:
    """The complex eigenvalues of any square matrix, in no order, and its eigenvectors of length 1 in columns."""
    return named("linalg_eig", "eigenvalues eigenvectors", _C._eig(input), out, may_cast=True)


def eigvals(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The eigenvalues of eig()."""
    return stored(_C._eigvals(input), out, may_cast=True)


def _check_driver(A: Tensor, driver: str | None) -> None:
    if driver is not None and not (driver in ("gesvd", "gesvdj", "gesvda") and A.is_cuda):
        raise RuntimeError(
            f"svd: a driver is 'gesvd', 'gesvdj' or 'gesvda', and for a GPU; got {driver!r} on {A.device}"
        )


def svd(A: Tensor, full_matrices: bool = True, *, driver: str | None = None, out: Outs = None) -> Any:
    """U, the falling S, and Vh, with A = U @ diag(S) @ Vh. A `driver` is a hint of speed, and changes nothing."""
    _check_driver(A, driver)
    return named("linalg_svd", "U S Vh", _C._svd(A, full_matrices), out)


def svdvals(A: Tensor, *, driver: str | None = None, out: Tensor | None = None) -> Tensor:
    """The singular values of svd()."""
    _check_driver(A, driver)
    return stored(_C._svdvals(A), out)


def det(A: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The determinant."""
    return stored(_C.det(A), out)


def slogdet(A: Tensor, *, out: Outs = None) -> Any:
    """The sign of the determinant, and the logarithm of its size."""
    return named("linalg_slogdet", "sign logabsdet", _C.slogdet(A), out)


make_entries(globals(), __all__)
