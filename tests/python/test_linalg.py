"""Decompositions by their residuals, complex gradients by finite differences, and what bad matrices raise."""

import os

import numpy as np
import pytest
import torch
from path_table import setting
from path_table.linalg import check_decompositions, random_matrices
from torch import linalg

# Between them these reach each device's own code, with one thread and with a team, and its library.
SHAPES = [(1, 1), (70, 3, 3), (64, 6, 5), (2, 13, 20), (9, 40, 33), (45, 45), (35, 50)]
CASES = [(shape, dtype) for shape in SHAPES for dtype in (torch.float32, torch.complex128)]
CASES += [(shape, dtype) for shape in ((64, 4, 5), (35, 50)) for dtype in (torch.float64, torch.complex64)]


@pytest.mark.parametrize(("shape", "dtype"), CASES, ids=str)
def test_factors_multiply_back_to_the_matrix(shape, dtype, device):
    check_decompositions(random_matrices(shape, dtype, device))


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (0, 2, 2)], ids=str)
def test_empty_matrices(shape, device):
    a = torch.ones(shape, device=device, requires_grad=True)
    check_decompositions(a.detach())
    (gradient,) = torch.autograd.grad(linalg.pinv(a).sum() + linalg.svdvals(a).sum() + linalg.det(a @ a.mT).sum(), a)
    assert gradient.shape == shape
    assert linalg.det(torch.ones(2, 0, 0, device=device)).tolist() == [1, 1]


@pytest.mark.parametrize("scale", [0, 1e-30, 1, 1e30])
def test_many_tiny_matrices_of_low_rank_and_any_scale(scale, device):
    columns = random_matrices((64, 4, 1), torch.float32, device).round()
    a = columns @ columns.mT * scale
    for matrices in (a, a[..., :3], a[..., :3, :]):
        u, s, vh = (part.double() for part in linalg.svd(matrices))
        k = s.shape[-1]
        assert ((u[..., :k] * s[:, None]) @ vh[:, :k] - matrices).abs().max() <= 1e-4 * scale
        for square in (u, vh):
            assert (square @ square.mT - torch.eye(square.shape[-1], device=device)).abs().max() < 1e-5
    lengths = columns.double().square().sum((1, 2))
    assert (linalg.eigh(a)[0][:, -1] - lengths * scale).abs().max() <= 1e-4 * scale


def hermitian(a):
    return a + a.mH


def with_free_phases(values, vectors):
    return (vectors * values.sin()[..., None, :]) @ vectors.mH


COMPLEX_CASES = {
    "solve": lambda a: linalg.solve(a[:, :3], a[:2, 1:], left=False),
    "solve_triangular": lambda a: linalg.solve_triangular(a[:, :3], a, upper=True),
    "inv": lambda a: linalg.inv(a[:, :3]),
    "det": lambda a: linalg.det(a[:, :3]),
    "slogdet": lambda a: torch.stack([*linalg.slogdet(a[:, :3]), a[:, 1:].logdet()]),
    "cholesky": lambda a: linalg.cholesky(a @ a.mH, upper=True),
    "cholesky_solve": lambda a: a.cholesky_solve(linalg.cholesky(a @ a.mH)),
    "lu": lambda a: torch.cat([linalg.lu_factor(a)[0], linalg.lu_factor(a.mT)[0].mT]),
    "lu_solve": lambda a: linalg.lu_solve(*linalg.lu_factor(a[:, :3]), a, adjoint=True),
    "qr": lambda a: torch.cat([part.flatten() for part in (*linalg.qr(a), *linalg.qr(a.mT))]),
    "ormqr": lambda a: a.mT.ormqr(a[0, :3] / 9, linalg.householder_product(a.mT, a[1, :2] / 9), transpose=True),
    "eigh": lambda a: with_free_phases(*linalg.eigh(hermitian(a[:, :3]))),
    "eig": lambda a: with_free_phases(*linalg.eig(a[:, :3])),
    "svd": lambda a: (lambda u, s, vh: (u * s.sin()) @ vh)(*linalg.svd(a, False)),
    "pinv": lambda a: linalg.pinv(a),
    "lstsq": lambda a: linalg.lstsq(a.mT, a.mH[:, :2], driver="gelsd")[0] + linalg.lstsq(a, a[:, :2])[0][:3],
    "matrix_exp": lambda a: linalg.matrix_exp(a[:, :3]),
}


@pytest.mark.parametrize("name", COMPLEX_CASES)
def test_first_and_second_derivatives_of_complex_matrices(name, device):
    def loss(function, a):
        result = function(a)
        return (result * random_matrices(result.shape, torch.complex128, device, seed=1)).real.sin().sum()

    def gradient(function, a, create_graph=True):
        return torch.autograd.grad(loss(function, a), a, create_graph=create_graph)[0]

    a, direction = (random_matrices((3, 4), torch.complex128, device, seed) for seed in (2, 3))
    a, step = a.requires_grad_(), 1e-6
    for function in (COMPLEX_CASES[name], lambda a: gradient(COMPLEX_CASES[name], a)):
        slope = (loss(function, a + step * direction) - loss(function, a - step * direction)) / (2 * step)
        assert (gradient(function, a, False).conj() * direction).real.sum().item() == pytest.approx(
            slope.item(), rel=1e-5
        )


def test_a_loss_may_not_depend_on_the_phase_of_a_vector(device):
    a = random_matrices((3, 3), torch.complex128, device).requires_grad_()
    for vectors in (linalg.svd(a)[0], linalg.eigh(hermitian(a))[1], linalg.eig(a)[1]):
        with pytest.raises(RuntimeError, match="ill-defined"):
            vectors.sum().abs().backward()


def test_the_gradient_of_a_singular_determinant_is_its_cofactors(device):
    def det_by_cofactors(a):
        return (a[:, 0] * linalg.cross(a[:, 1], a[:, 2])).sum(-1)

    rows = [[[1, 2, 3], [2, 4, 6], [1, 0, 1]], [[2, 0, 1], [1, 3, 0], [0, 1, 5]], [[1, 1, 1]] * 3, [[0, 0, 0]] * 3]
    a = torch.tensor(rows, dtype=torch.float64, device=device, requires_grad=True)
    got, expected = (
        torch.autograd.grad(det(a).sum(), a, create_graph=True)[0] for det in (linalg.det, det_by_cofactors)
    )
    torch.testing.assert_close(got, expected)
    torch.testing.assert_close(torch.autograd.grad(linalg.det(a).sum(), a)[0], expected)
    torch.testing.assert_close(*(torch.autograd.grad(first.exp().log1p().sum(), a)[0] for first in (got, expected)))


@pytest.mark.parametrize("side", [3, 40])
def test_a_bad_matrix_is_named(side, device):
    a = torch.eye(side, device=device).repeat(2, 2, 1, 1)
    a[1, 0, 1, 1] = 0
    for function in (linalg.inv, linalg.cholesky, torch.cholesky_inverse, lambda a: linalg.solve(a, a)):
        with pytest.raises(linalg.LinAlgError, match=r"Batch element 2\).*(singular|positive-definite)"):
            function(a)
    for function in (linalg.inv_ex, linalg.cholesky_ex, linalg.lu_factor_ex):
        assert function(a).info.tolist() == [[0, 0], [2, 0]]
    assert linalg.cond(a, 1).tolist() == [[1, 1], [np.inf, 1]]
    assert linalg.matrix_rank(a).tolist() == [[side, side], [side - 1, side]]


@pytest.mark.tallow_only
@pytest.mark.parametrize("side", [3, 40])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_that_are_not_finite_raise_or_spread(side, bad, device):
    a = torch.eye(side, device=device).repeat(2, 1, 1) + 0.01
    a[1, 2, 1] = bad
    for function in (linalg.svd, linalg.svdvals, linalg.eigh, linalg.eigvals, linalg.pinv, linalg.cholesky):
        with pytest.raises(linalg.LinAlgError, match=r"Batch element 1\)"):
            function(a)
    for result in (linalg.det(a), linalg.qr(a)[1], linalg.matrix_exp(a)):
        assert result[0].isfinite().all()
        assert not result[1].isfinite().all()
    assert linalg.eigvalsh(a, "U").isfinite().all()  # that triangle is not read


def test_pivots_that_no_factorization_gives_are_refused():
    a = torch.eye(3)
    for pivots in ([0, 2, 3], [1, 2, 4], [1, 2, -3]):
        for solve in (linalg.lu_solve, linalg.ldl_solve):
            with pytest.raises(RuntimeError, match="(?i)pivot"):
                solve(a, torch.tensor(pivots, dtype=torch.int32), a)


@pytest.mark.tallow_only
def test_least_squares_of_low_rank_is_the_shortest_solution(device):
    a = random_matrices((6, 2), torch.float64, device) @ random_matrices((2, 4), torch.float64, device)
    b = random_matrices((6,), torch.float64, device)
    expected, _, rank, values = np.linalg.lstsq(a.cpu().numpy(), b.cpu().numpy(), rcond=None)
    for driver in ("gelsy", "gelsd"):
        got = linalg.lstsq(a, b, driver=driver)
        np.testing.assert_allclose(got.solution.cpu(), expected)
        assert (got.rank.item(), got.residuals.shape) == (rank, (0,))
    np.testing.assert_allclose(got.singular_values.cpu(), values, atol=1e-12)
    with pytest.raises(linalg.LinAlgError, match="full rank"):
        linalg.lstsq(a * torch.arange(4, device=device), b, driver="gels")


def test_only_a_gpu_factors_without_pivoting(device):
    for side in (3, 40):
        a = random_matrices((side, side), torch.float64, device) + side * torch.eye(side, device=device).flip(0) / 8
        if device == "cpu":
            with pytest.raises(RuntimeError, match="without pivoting"):
                linalg.lu(a, pivot=False)
            continue
        p, lower, upper = linalg.lu(a, pivot=False)
        assert p.shape == (0,)
        torch.testing.assert_close(lower @ upper, a)


def test_results_are_named_and_go_to_out():
    a = torch.tensor([[4.0, 0.0], [0.0, 9.0]])
    out = tuple(torch.empty(0) for _ in range(3))
    result = linalg.svd(a, out=out)
    assert result.S is out[1]
    assert out[1].tolist() == [9, 4]
    assert linalg.norm(a, axis=0, keepdims=True).tolist() == [[4, 9]]
    assert linalg.cholesky(a).stride() == (1, 2)
    with pytest.raises(RuntimeError, match="(?i)float"):
        linalg.inv(a, out=torch.empty(0, dtype=torch.float64))


def test_tf32_does_not_reach_the_products_inside(device):
    a = random_matrices((256, 256), torch.float64, device) / 16

    def results(a):
        exponential = linalg.matrix_exp(a.requires_grad_())
        return exponential, torch.autograd.grad(exponential.square().sum(), a)[0], linalg.lstsq(a[:, :64], a)[0]

    with setting(torch.backends.cuda.matmul, "allow_tf32", True):
        for got, expected in zip(results(a.float()), results(a)):
            assert (got - expected).norm() < 2e-5 * expected.norm()


def test_autocast_computes_in_float32():
    with torch.autocast("cpu"):
        assert linalg.inv(torch.eye(2, dtype=torch.bfloat16)).dtype == torch.float32


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.tallow_only
def test_lapack_works_in_a_forked_child():
    a = torch.eye(330) * 2
    assert linalg.slogdet(a)[0] == 1  # large enough for LAPACK's own threads
    if (child := os.fork()) == 0:
        os._exit(int(linalg.inv(a)[5, 5] != 0.5))
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("shape", [(3, 3), (5, 2), (2, 5)], ids=str)
@pytest.mark.parametrize("name", ["matrix_exp", "cayley", "householder"])
def test_an_orthogonal_weight_stays_so_in_training(name, shape, device):
    layer = torch.nn.Linear(*shape, bias=False, device=device)
    start = torch.nn.init.orthogonal_(layer.weight).detach().clone()
    torch.nn.utils.parametrizations.orthogonal(layer, orthogonal_map=name)
    torch.testing.assert_close(layer.weight, start)
    layer.weight.exp().sum().backward()
    torch.optim.SGD(layer.parameters(), 0.1).step()
    assert layer.weight.exp().sum() < start.exp().sum()
    np.testing.assert_allclose(np.linalg.svd(layer.weight.tolist())[1], 1, rtol=1e-5)
    if name == "householder":
        layer = torch.nn.utils.parametrizations.orthogonal(
            torch.nn.Linear(*shape, device=device), orthogonal_map=name, use_trivialization=False
        )
        layer.weight = start
        torch.testing.assert_close(layer.weight, start)


def with_spectrum(values, rows, device):
    """A matrix with these singular values, which is symmetric if it is square."""
    left, right = (linalg.qr(random_matrices((n, len(values)), torch.float64, device))[0] for n in (rows, len(values)))
    return left * torch.tensor(values, dtype=torch.float64, device=device) @ right.mT


def test_low_rank_approximations_find_the_largest_values(device):
    a = with_spectrum([9, 5, 2] + [0] * 9, 30, device)
    for matrix in (a, a.mT):
        u, s, v = torch.svd_lowrank(matrix + 1, 4, M=matrix.new_ones(1))
        np.testing.assert_allclose(s.cpu(), [9, 5, 2, 0], atol=1e-12)
        torch.testing.assert_close(u * s @ v.mT, matrix)
    centered = (a - a.mean(0)).cpu().numpy()
    np.testing.assert_allclose(torch.pca_lowrank(a + 7, 3)[1].cpu(), np.linalg.svd(centered)[1][:3])


def test_lobpcg_finds_the_extreme_eigenvalues(device):
    a = with_spectrum(list(range(1, 21)), 20, device)
    b = torch.eye(20, dtype=a.dtype, device=device) + a / 10
    np.testing.assert_allclose(torch.lobpcg(a, 2)[0].cpu(), [20, 19])
    values, vectors = torch.lobpcg(a, 2, B=b, largest=False, tol=1e-10)
    np.testing.assert_allclose(values.cpu(), [1 / 1.1, 2 / 1.2])
    torch.testing.assert_close(a @ vectors, b @ vectors * values)
    values, vectors = torch.lobpcg(a.requires_grad_())
    torch.testing.assert_close(torch.autograd.grad(values.sum(), a)[0], vectors @ vectors.mT)
