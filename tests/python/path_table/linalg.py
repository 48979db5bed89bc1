"""The ways to decompose matrices, each checked by what its factors multiply back to."""

import numpy as np
import torch
from torch import linalg

from path_table import Row, four_threads


def random_matrices(shape, dtype, device, seed=0):
    real, imag = np.random.default_rng(seed).standard_normal((2, *shape))
    return torch.tensor(real + 1j * imag if dtype.is_complex else real, dtype=dtype, device=device)


def check_decompositions(a):
    """Each kind of the primitive, on the matrices or on squares that are made from them. NumPy does the checking."""
    m, n = a.shape[-2:]
    k, tolerance = min(m, n), 30 * max(m, n, 1) * torch.finfo(a.dtype).eps

    def arrays(*tensors):
        return [t.cpu().resolve_conj().numpy().astype(np.complex128) for t in tensors]

    def adjoint(x):
        return x.conj().swapaxes(-1, -2)

    def check(name, got, expected, scale=None):
        size = abs(expected).max(initial=1) if scale is None else scale
        assert abs(got - expected).max(initial=0) <= tolerance * size, name

    def check_orthonormal(name, columns):
        check(name, adjoint(columns) @ columns, np.eye(columns.shape[-1]))

    def check_solution(name, matrix, x, b):
        matrix, x, b = arrays(matrix, x, b)
        check(name, matrix @ x, b, abs(matrix).max(initial=0) * abs(x).max(initial=0))

    (whole,) = arrays(a)
    p, lower, upper = arrays(*linalg.lu(a))
    check("lu", p @ lower @ upper, whole)
    assert abs(lower).max(initial=0) < 1.5
    for mode in ("reduced", "complete"):
        q, r = arrays(*linalg.qr(a, mode))
        check("qr", q @ np.triu(r), whole)
        check_orthonormal("qr", q)
        u, s, vh = arrays(*linalg.svd(a, mode == "complete"))
        check("svd", (u[..., :k] * s[..., None, :]) @ vh[..., :k, :], whole)
        check_orthonormal("svd", u)
        check_orthonormal("svd", adjoint(vh))
    for values in (s, *arrays(linalg.svdvals(a))):
        check("singular values", values, np.linalg.svd(whole, compute_uv=False))

    square, b, definite = a[..., :k, :k], a[..., :k, :], a @ a.mH + torch.eye(m, device=a.device)
    check_solution("solve", square, linalg.solve(square, b), b)
    check_solution("solve from the right", square.mT, linalg.solve(square, b.mT, left=False).mT, b)
    symmetric = square + square.mT
    check_solution("ldl", symmetric, linalg.ldl_solve(*linalg.ldl_factor(symmetric), b), b)
    if not a.is_cuda:
        factors = linalg.ldl_factor(square + square.mH, hermitian=True)
        check_solution("Hermitian ldl", square + square.mH, linalg.ldl_solve(*factors, b, hermitian=True), b)
    factor = linalg.cholesky(definite)
    check("cholesky", *arrays(factor @ factor.mH, definite))
    check_solution("cholesky_solve", definite, a.cholesky_solve(factor.contiguous()), a)
    for half, triangle in (("L", definite.tril()), ("U", definite.triu())):
        values, vectors, matrix, alone = arrays(*linalg.eigh(triangle, half), definite, linalg.eigvalsh(triangle, half))
        check("eigh", (vectors * values[..., None, :]) @ adjoint(vectors), matrix)
        check_orthonormal("eigh", vectors)
        check("eigh's values", np.stack([values, alone]), np.linalg.eigvalsh(matrix))
    values, vectors, matrix, alone = arrays(*linalg.eig(square), square, linalg.eigvals(square))
    check("eig", matrix @ vectors, vectors * values[..., None, :])
    check("eig's lengths", np.linalg.norm(vectors, axis=-2), np.ones(k))
    check("eigvals", np.sort(abs(alone)), np.sort(abs(values)), 10 * abs(values).max(initial=1))


def decomposing(*shape):
    return lambda device: check_decompositions(random_matrices(shape, torch.float32, device))


def shifted(a):
    return a + len(a) * (np.eye(len(a)) if isinstance(a, np.ndarray) else torch.eye(len(a), device=a.device))


def solving_a_large_system(device):
    a, x = shifted(random_matrices((650, 650), torch.float64, device)), torch.arange(650.0).double()
    np.testing.assert_allclose(linalg.solve(a, (a * x).sum(1)).numpy(), x.numpy(), atol=1e-8)


def reflecting_by_panels(device):
    for shape in (100, 233), (2, 233, 97):
        a = random_matrices(shape, torch.complex64, device)
        for got, expected in zip(linalg.qr(a, "complete"), np.linalg.qr(a.numpy(), "complete")):
            np.testing.assert_allclose(got.numpy(), expected, atol=3e-4)
    hermitian = (a.mH @ a).numpy()
    for scale in 1e-30, 1e30:
        values, vectors = (part.numpy() for part in linalg.eigh(torch.from_numpy(hermitian) * scale))
        np.testing.assert_allclose(
            vectors * (values[:, None] / scale) @ vectors.conj().swapaxes(1, 2), hermitian, atol=3e-3
        )


ROWS = [
    Row("cpu: decomposition by own loops", decomposing(64, 4, 3)),
    Row("cpu: decomposition by LAPACK", decomposing(3, 20, 18), within=four_threads),
    Row("cpu: decomposition on LAPACK's threads", solving_a_large_system, within=four_threads),
    Row(
        "cpu: triangular solve in slices",
        lambda a, b: linalg.solve(shifted(a), b),
        lambda a, b: np.linalg.solve(shifted(a), b),
        ((330, 330), (330, 70)),
        within=four_threads,
    ),
    Row(
        "cpu: decomposition by panels",
        lambda a: torch.cat(linalg.qr(a)),
        lambda a: np.concatenate(np.linalg.qr(a)),
        ((210, 131),),
        dtype=torch.float64,
        within=four_threads,
    ),
    Row(
        "cpu: decomposition by panels",
        lambda a: linalg.eigh(a + a.T + torch.arange(131).diag() * 9)[1] ** 2,
        lambda a: np.linalg.eigh(a + a.T + np.diag(np.arange(131)) * 9)[1] ** 2,
        ((131, 131),),
        dtype=torch.float64,
        within=four_threads,
        note="eigh",
    ),
    Row("cpu: decomposition by panels", reflecting_by_panels, within=four_threads, note="complex, wide and complete"),
    Row("cuda: decomposition with a thread each", decomposing(300, 4, 3)),
    Row("cuda: decomposition with a block each", decomposing(20, 60, 50)),
    Row("cuda: decomposition with a block each", decomposing(24, 150, 40), note="longer than a block"),
    Row("cuda: decomposition by cuSOLVER", decomposing(2, 300, 260)),
]
