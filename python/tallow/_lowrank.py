"""A few singular values or eigenvalues of a large matrix, found by multiplying it with thin ones. It may be sparse."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tallow import _core, linalg
from tallow._C import Tensor
from tallow._core.entrance import make_entries
from tallow.autograd.grad_mode import no_grad
from tallow.functional import broadcast_shapes

__all__ = ["lobpcg", "pca_lowrank", "svd_lowrank"]

_Product = Callable[[Tensor], Tensor]


def _orthonormal(columns: Tensor) -> Tensor:
    return linalg.qr(columns)[0]  # type: ignore[no-any-return]


def _adjoint(A: Tensor) -> Tensor:
    return (A.conj() if A.is_complex() else A).transpose(-2, -1)


def _sampled_svd(A: Tensor, times: _Product, adjoint_times: _Product, q: int, niter: int) -> tuple[Tensor, ...]:
    """Of the matrix of A's shape that the two functions multiply by, after Halko, Martinsson and Tropp (2011)."""
    is_wide = A.shape[-2] < A.shape[-1]
    if is_wide:
        times, adjoint_times = adjoint_times, times
    basis = _orthonormal(times(_core.randn(min(A.shape[-2:]), q, dtype=A.dtype, device=A.device)))
    for _ in range(niter):
        basis = _orthonormal(times(_orthonormal(adjoint_times(basis))))
    U, S, Vh = linalg.svd(adjoint_times(basis).mH, full_matrices=False)
    return (Vh.mH, S, basis @ U) if is_wide else (basis @ U, S, Vh.mH)


def svd_lowrank(A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor | None = None) -> tuple[Tensor, ...]:
    """U, S and V for about the `q` largest singular values of A - M, from a random sample refined `niter` times."""
    turned = _adjoint(A)
    if M is not None and M.shape[-2:] != A.shape[-2:]:  # one row for all is never spread out
        M = M.expand(broadcast_shapes(M.shape, (1, A.shape[-1])))

    def times(x: Tensor) -> Tensor:
        return A @ x if M is None else A @ x - M @ x

    def adjoint_times(x: Tensor) -> Tensor:
        return turned @ x if M is None else turned @ x - _adjoint(M) @ (x.sum(-2, True) if M.shape[-2] == 1 else x)

    return _sampled_svd(A, times, adjoint_times, 6 if q is None else q, 2 if niter is None else niter)


def pca_lowrank(A: Tensor, q: int | None = None, center: bool = True, niter: int = 2) -> tuple[Tensor, ...]:
    """svd_lowrank() of samples in rows, less their mean if `center`. The columns of V are the principal directions."""
    most = min(A.shape[-2:])
    q = min(6, most) if q is None else q
    if not 0 <= q <= most or niter < 0:
        raise ValueError(f"pca_lowrank: expected 0 <= q <= {most} and niter >= 0, got q={q} and niter={niter}")
    if not center:
        return svd_lowrank(A, q, niter)
    if A.layout is _core.strided:
        return svd_lowrank(A - A.mean(-2, keepdim=True), q, niter)
    shares = _core.full((A.shape[-2], 1), 1 / A.shape[-2], dtype=A.dtype, device=A.device)
    return svd_lowrank(A, q, niter, (A.transpose(-2, -1) @ shares).mT)


def _ritz_pairs(projected: Tensor, gram: Tensor | None, largest: bool) -> tuple[Tensor, Tensor]:
    """All solutions of projected @ v = value * gram @ v, the wanted ones first."""
    if gram is None:
        values, vectors = linalg.eigh(projected)
    else:
        upper = linalg.cholesky(gram, upper=True)
        half = linalg.solve_triangular(upper, projected, upper=True, left=False)
        values, vectors = linalg.eigh(linalg.solve_triangular(upper.mH, half, upper=False))
        vectors = linalg.solve_triangular(upper, vectors, upper=True)
    return (values.flip(-1), vectors.flip(-1)) if largest else (values, vectors)


def _densely(A: Tensor) -> Tensor:
    dense = A if A.layout is _core.strided else A @ _core.eye(A.shape[-1], dtype=A.dtype, device=A.device)
    return dense.add(dense.mH).div(2)


def lobpcg(
    A: Tensor,
    k: int | None = None,
    B: Tensor | None = None,
    X: Tensor | None = None,
    n: int | None = None,
    iK: Tensor | None = None,
    niter: int | None = None,
    tol: float | None = None,
    largest: bool | None = None,
    method: str | None = None,
    tracker: Any = None,
    ortho_iparams: Any = None,
    ortho_fparams: Any = None,
    ortho_bparams: Any = None,
) -> tuple[Tensor, Tensor]:
    """The k largest, or smallest, solutions of A @ v = value * B @ v, for a symmetric A and a positive-definite B.

    Knyazev's iteration improves the n vectors X, with the preconditioner iK, until the residuals are within `tol` or
    `niter` steps have passed; -1 sets no limit. Both methods keep the basis orthonormal. Where a gradient is needed,
    the whole problem is solved by eigh() instead.
    """
    if any(option is not None for option in (tracker, ortho_iparams, ortho_fparams, ortho_bparams)):
        raise NotImplementedError("lobpcg: tracker and the ortho_ parameters are not built")
    side, largest = A.shape[-1], largest is None or largest
    k = (1 if X is None else X.shape[-1]) if k is None else k
    n = (k if n is None else n) if X is None else X.shape[-1]
    if method not in (None, "ortho", "basic") or A.shape[-2] != side or not 0 < k <= n <= side // 3:
        raise ValueError(
            "lobpcg: expected a square matrix with at least 3 n rows, 0 < k <= n, and the method 'ortho' or 'basic'; "
            f"got shape {tuple(A.shape)}, k={k}, n={n} and {method!r}"
        )
    if _core.is_grad_enabled() and (A.requires_grad or (B is not None and B.requires_grad)):
        values, X = _ritz_pairs(_densely(A), None if B is None else _densely(B), largest)
        return values[..., :k], X[..., :k]

    tol = _core.finfo(A.dtype).eps ** 0.5 if tol is None else tol
    steps, limit = 0, 1000 if niter is None else niter
    with no_grad():
        space = _core.randn(*A.shape[:-1], n, dtype=A.dtype, device=A.device) if X is None else X
        norm_A, norm_B = (1 if M is None else (M @ space).norm(dim=(-2, -1)) / space.norm(dim=(-2, -1)) for M in (A, B))
        while True:
            basis = _orthonormal(space)
            A_basis, B_basis = A @ basis, basis if B is None else B @ basis
            values, mix = _ritz_pairs(basis.mH @ A_basis, None if B is None else basis.mH @ B_basis, largest)
            values, mix = values[..., :n], mix[..., :n]
            X, residuals = basis @ mix, A_basis @ mix - B_basis @ mix * values.unsqueeze(-2)
            errors = (residuals.norm(dim=-2) / X.norm(dim=-2)).movedim(-1, 0) / (
                norm_A + norm_B * values.abs().movedim(-1, 0)
            )
            if steps == limit or not (errors[:k] > tol).any():
                return values[..., :k], X[..., :k]
            moves = [basis[..., n:] @ mix[..., n:, :]] if steps else []  # the first n columns span the last X
            space, steps = _core.cat([X, residuals if iK is None else iK @ residuals, *moves], -1), steps + 1


make_entries(globals(), __all__)
