"""The ways to decompose matrices, each checked by what its factors multiply back to."""

import itertools

import numpy as np
import pytest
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


def factoring_a_large_matrix(device):
    a = random_matrices((650, 650), torch.float64, device).numpy()
    definite = shifted(a @ a.T)
    np.testing.assert_allclose(linalg.cholesky(torch.from_numpy(definite)), np.linalg.cholesky(definite), atol=1e-10)


def solving_triangles(dtype, columns):
    """Of each shape and storage order. What must not be read is NaN."""

    def check(device):
        a, b = shifted(random_matrices((83, 83), dtype, device)) / 83, random_matrices((83, columns), dtype, device, 1)
        for upper, unit, turned in itertools.product((False, True), repeat=3):
            is_read = np.tri(83, k=-unit, dtype=bool)
            is_read = is_read.T if upper else is_read
            given = np.where(is_read, a.numpy(), np.nan).copy("F" if turned else "C")
            got = linalg.solve_triangular(torch.from_numpy(given), b, upper=upper, unitriangular=unit)
            expected = np.linalg.solve(np.where(is_read, a.numpy(), 0) + unit * np.eye(83), b.numpy())
            np.testing.assert_allclose(got.numpy(), expected, atol=100 * torch.finfo(dtype).eps)

    return check


def eliminating_by_panels(device):
    for shape, dtype in [((2, 301, 97), torch.complex128), ((100, 333), torch.float32), ((1030, 1030), torch.float64)]:
        a = random_matrices(shape, dtype, device)
        p, lower, upper = (part.numpy() for part in linalg.lu(a))
        np.testing.assert_allclose(p @ lower @ upper, a.numpy(), atol=3000 * torch.finfo(dtype).eps)
        assert abs(lower).max() < 1.5
    a = random_matrices((200, 200), torch.float32, device)
    a[:, [70, 150]] = 0
    assert linalg.lu_factor_ex(a).info == 71


def decomposing_long_matrices(device):
    for shape, dtype in [((2, 400, 19), torch.complex64), ((19, 400), torch.complex64), ((33, 500), torch.float32)]:
        a = random_matrices(shape, dtype, device)
        u, s, vh = (part.cpu().resolve_conj().numpy() for part in linalg.svd(a, full_matrices=False))
        np.testing.assert_allclose((u * s[..., None, :]) @ vh, a.cpu().numpy(), atol=1e-4)
        for values in s, linalg.svdvals(a).cpu().numpy():
            np.testing.assert_allclose(values, np.linalg.svd(a.cpu().numpy(), compute_uv=False), rtol=2e-5)
    for value in torch.inf, torch.nan:
        a[-1, -1] = value
        with pytest.raises(linalg.LinAlgError, match="svd"):
            linalg.svdvals(a)


def reflecting_by_panels(device):
    for shape in (100, 233), (400, 21), (2, 233, 97):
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
    Row("cpu: decomposition on LAPACK's threads", factoring_a_large_matrix, within=four_threads),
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
    Row("cpu: decomposition by panels", solving_a_large_system, within=four_threads, note="solve"),
    Row("cpu: decomposition by panels", eliminating_by_panels, within=four_threads, note="LU"),
    Row("cpu: decomposition by LAPACK", solving_triangles(torch.complex64, 9), note="complex triangles"),
    Row("cpu: triangular solve column by column", solving_triangles(torch.complex128, 3)),
    *[
        Row("cpu: triangular solve by own loops", solving_triangles(dtype, columns), note=str(dtype))
        for dtype, columns in [(torch.float32, 70), (torch.float64, 5)]
    ],
    Row("any: svd of a long matrix", decomposing_long_matrices),
    Row("any: svd of a long matrix", linalg.pinv, np.linalg.pinv, ((400, 17),), torch.float64, note="gradient"),
    Row("cuda: decomposition with a thread each", decomposing(300, 4, 3)),
    Row("cuda: decomposition with a block each", decomposing(20, 60, 50)),
    Row("cuda: decomposition with a block each", decomposing(24, 150, 40), note="longer than a block"),
    Row("cuda: Jacobi's method in shared memory", decomposing(30, 33, 29)),
    Row("cuda: decomposition by cuSOLVER", decomposing(2, 300, 260)),
]
