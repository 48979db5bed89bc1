"""Linear algebra, on batches of two. Where vectors are unique only up to sign, rows compare what does not change."""

import numpy as np
import torch
from torch import linalg

from op_table import Op

SQUARE, TALL, WIDE, SIDES = (2, 3, 3), (2, 4, 3), (2, 3, 4), (2, 3, 2)


def row(name, call, reference, *shapes, **options):
    return Op(name, call, reference, shapes or (SQUARE,), **{"scalar": False, **options})


def turned(a):
    return a.swapaxes(-1, -2)


def dominant(a):
    """Far from singular, with a positive determinant."""
    eye = np.eye(*a.shape[-2:])
    return a + 6 * (eye if isinstance(a, np.ndarray) else a.new_tensor(eye))


def definite(a):
    return dominant(a @ turned(a).conj())


def each(function, *batches):
    """A function of single matrices over a batch."""
    return np.array([function(*matrices) for matrices in zip(*batches)])


def exponential(a):
    values, vectors = np.linalg.eig(a)
    return ((vectors * np.exp(values)[..., None, :]) @ np.linalg.inv(vectors)).real


def eliminated(a):
    """P, L and U of one matrix, by Gaussian elimination with partial pivoting."""
    u, k = a.copy(), min(a.shape)
    order, lower = np.arange(len(a)), np.zeros((len(a), k))
    for j in range(k):
        best = j + abs(u[j:, j]).argmax()
        for array in (u, order, lower):
            array[[j, best]] = array[[best, j]]
        lower[j + 1 :, j] = u[j + 1 :, j] / u[j, j]
        u[j + 1 :] -= np.outer(lower[j + 1 :, j], u[j])
    return np.eye(len(a))[:, order], lower + np.eye(len(a), k), u[:k]


def lu_reference(a):
    return [np.array(parts) for parts in zip(*map(eliminated, a))]


def reflections(a, tau):
    q = np.eye(len(a))
    for v, scale in zip((np.tril(a, -1) + np.eye(*a.shape)).T, tau):
        q = q @ (np.eye(len(a)) - scale * np.outer(v, v))
    return q


def spectrum(values, vectors):
    """Sums over the eigenvalues, whose order is arbitrary."""
    return (values**3).real.sum(-1), (abs(vectors) ** 2 * values.real[..., None, :]).sum(-1)


def singular_parts(u, s, vh):
    k = s.shape[-1]
    return abs(u[..., :k]) ** 2, s, u[..., :k] @ vh[..., :k, :]


def squared_vectors(values, vectors):
    return values, abs(vectors) ** 2


def least_squares(a, b):
    x = np.linalg.pinv(a) @ b
    return x, ((a @ x - b) ** 2).sum(-2)


OPS = [
    row("det", torch.det, np.linalg.det),
    row("det of rank 2", lambda a, b: torch.det(a @ b), lambda a, b: np.zeros(len(a)), SIDES, (2, 2, 3)),
    row("slogdet", torch.slogdet, np.linalg.slogdet),
    row("logdet", lambda a: dominant(a).logdet(), lambda a: np.log(np.linalg.det(dominant(a)))),
    row("inverse", lambda a: dominant(a).inverse(), lambda a: np.linalg.inv(dominant(a))),
    row("matrix_power -2", lambda a: dominant(a).matrix_power(-2), lambda a: np.linalg.matrix_power(dominant(a), -2)),
    row("matrix_exp", torch.matrix_exp, exponential),
    row(
        "linalg.solve",
        lambda a, b: linalg.solve(dominant(a), b),
        lambda a, b: np.linalg.solve(dominant(a), b),
        SQUARE,
        SIDES,
    ),
    row(
        "linalg.solve broadcast from the right",
        lambda a, b: linalg.solve(dominant(a), b, left=False),
        lambda a, b: b @ np.linalg.inv(dominant(a)),
        (2, 1, 3, 3),
        (2, 4, 3),
    ),
    row(
        "linalg.solve_triangular",
        lambda a, b: linalg.solve_triangular(a, b, upper=False, left=False, unitriangular=True),
        lambda a, b: b @ np.linalg.inv(np.tril(a, -1) + np.eye(3)),
        (3, 3),
        TALL,
        empty=((3, 3), (0, 4, 3)),
    ),
    row(
        "triangular_solve",
        lambda b, a: torch.triangular_solve(b, dominant(a), transpose=True),
        lambda b, a: (np.linalg.solve(turned(np.triu(dominant(a))), b), dominant(a)),
        SIDES,
        SQUARE,
    ),
    row("cholesky", lambda a: linalg.cholesky(definite(a)), lambda a: np.linalg.cholesky(definite(a))),
    row("cholesky upper", lambda a: definite(a).cholesky(True), lambda a: turned(np.linalg.cholesky(definite(a)))),
    row(
        "cholesky_solve",
        lambda a, b: b.cholesky_solve(linalg.cholesky(definite(a))),
        lambda a, b: np.linalg.solve(definite(a), b),
        SQUARE,
        SIDES,
    ),
    row(
        "cholesky_inverse",
        lambda a: linalg.cholesky(definite(a), upper=True).cholesky_inverse(upper=True),
        lambda a: np.linalg.inv(definite(a)),
    ),
    *(row(f"linalg.lu {shape}", linalg.lu, lu_reference, shape, empty=(shape,)) for shape in (SQUARE, TALL, WIDE)),
    row("lu_solve", lambda a, b: b.lu_solve(*linalg.lu_factor(a)), np.linalg.solve, SQUARE, SIDES),
    row(
        "linalg.ldl_solve",
        lambda a, b: linalg.ldl_solve(*linalg.ldl_factor(a + a.mT), b),
        lambda a, b: np.linalg.solve(a + turned(a), b),
        SQUARE,
        SIDES,
        differentiable=False,
    ),
    *(row(f"qr {shape}", torch.qr, np.linalg.qr, shape) for shape in (SQUARE, TALL, WIDE)),
    row("geqrf", lambda a: a.geqrf()[0].mT, lambda a: np.linalg.qr(a, "raw")[0], TALL, differentiable=False),
    row("orgqr", torch.orgqr, lambda a, tau: each(reflections, a, tau).reshape(-1, 4, 4)[..., :3], TALL, (2, 2)),
    row(
        "ormqr",
        lambda a, tau, b: torch.ormqr(a, tau, b, left=False, transpose=True),
        lambda a, tau, b: b @ turned(each(reflections, a, tau).reshape(-1, 4, 4)),
        TALL,
        (2, 3),
        WIDE,
    ),
    row(
        "linalg.eigh",
        lambda a: squared_vectors(*linalg.eigh(a + a.mH)),
        lambda a: squared_vectors(*np.linalg.eigh(a + turned(a))),
    ),
    row("linalg.eigvalsh", lambda a: linalg.eigvalsh(a + a.mH, "U"), lambda a: np.linalg.eigvalsh(a + turned(a))),
    row("linalg.eig", lambda a: spectrum(*linalg.eig(a)), lambda a: spectrum(*np.linalg.eig(a))),
    *(
        row(
            f"linalg.svd {shape}",
            lambda a: singular_parts(*linalg.svd(a)),
            lambda a: singular_parts(*np.linalg.svd(a)),
            shape,
        )
        for shape in (TALL, WIDE)
    ),
    row(
        "linalg.norm nuc",
        lambda a: linalg.norm(a, "nuc", (2, 1), True),
        lambda a: np.linalg.norm(a, "nuc", (2, 1), True),
        WIDE,
    ),
    row("linalg.norm -2", lambda a: linalg.matrix_norm(a, -2), lambda a: np.linalg.norm(a, -2, (1, 2)), TALL),
    *(
        row(f"linalg.cond {p}", lambda a, p=p: linalg.cond(a, p), lambda a, p=p: np.linalg.cond(a, p), empty=(SQUARE,))
        for p in (2, "fro")
    ),
    row("nuclear_norm", lambda a: torch.nuclear_norm(a, (0, 2)), lambda a: np.linalg.norm(a, "nuc", (0, 2))),
    row("frobenius_norm", lambda a: torch.frobenius_norm(a, (0, 2)), lambda a: np.linalg.norm(a, "fro", (0, 2))),
    row("pinverse", torch.pinverse, np.linalg.pinv, WIDE),
    row(
        "linalg.pinv of rank 2",
        lambda a, b: linalg.pinv(a @ b, rtol=1e-9),
        lambda a, b: np.linalg.pinv(a @ b, 1e-9),
        (2, 4, 2),
        (2, 2, 3),
    ),
    row("linalg.lstsq gels", lambda a, b: linalg.lstsq(a, b, driver="gels")[:2], least_squares, TALL, (2, 4, 2)),
    row("linalg.lstsq gelsd", lambda a, b: linalg.lstsq(a, b, driver="gelsd")[:2], least_squares, TALL, (2, 4, 2)),
    row("linalg.lstsq wide", lambda a, b: linalg.lstsq(a, b)[0], lambda a, b: np.linalg.pinv(a) @ b, WIDE, SIDES),
    row(
        "linalg.tensorinv",
        lambda a: linalg.tensorinv(a, 1),
        lambda a: np.linalg.tensorinv(a, 1),
        (4, 2, 2),
        empty=False,
    ),
    row(
        "linalg.tensorsolve",
        lambda a, b: linalg.tensorsolve(a, b, (0,)),
        lambda a, b: np.linalg.tensorsolve(a, b, (0,)),
        (4, 2, 2),
        (2, 2),
        empty=False,
    ),
    row(
        "linalg.multi_dot",
        lambda *factors: linalg.multi_dot(factors),
        lambda *factors: np.linalg.multi_dot(factors),
        (4, 2),
        (2, 5),
        (5, 3),
        (3,),
        empty=((4, 0), (0, 5), (5, 3), (3,)),
    ),
    row(
        "linalg.vander", lambda x: linalg.vander(x, N=4), lambda x: x[..., None] ** np.arange(4), (2, 3), scalar=((1,),)
    ),
]
