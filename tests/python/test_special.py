"""The special functions where the table of ops does not reach: ends of ranges, large shapes, derivatives by shapes."""

import math

import numpy as np
import pytest
import torch

INF, NAN = math.inf, math.nan


def doubles(values, device):
    return torch.tensor(values, dtype=torch.float64, device=device)


def test_the_ends_of_each_range(device):
    special, x = torch.special, doubles([-1, 0, INF, NAN], device)
    np.testing.assert_equal(special.modified_bessel_k0(x).tolist(), [NAN, INF, 0, NAN])
    np.testing.assert_equal(special.i0e(x[1:]).tolist(), [1, 0, NAN])
    np.testing.assert_equal(special.ndtri(doubles([-1, 0, 0.5, 1], device)).tolist(), [NAN, -INF, 0, INF])
    np.testing.assert_equal(torch.igamma(x.new_ones(()), x).tolist(), [NAN, 0, 1, NAN])
    np.testing.assert_equal(special.zeta(2, x[:2]).tolist(), [INF, INF])
    assert special.legendre_polynomial_p(0.5, doubles([-1, 0, 2.7], device)).tolist() == [0, 1, -0.125]


def test_the_derivative_of_erfcx_keeps_its_digits_far_out(device):
    x = doubles([30, 99, 101, 1e4, 1e8, 1e100], device).requires_grad_()
    (slope,) = torch.autograd.grad(torch.special.erfcx(x).sum(), x)
    above, below = (torch.special.erfcx(x.detach() * (1 + step)) for step in (1e-5, -1e-5))
    np.testing.assert_allclose(slope.tolist(), ((above - below) / (2e-5 * x)).tolist(), rtol=1e-8)


@pytest.mark.parametrize("shape", [60, 3000, 2_000_000])
def test_the_upper_gamma_function_of_a_large_shape_is_a_poisson_sum(shape, device):
    counts = np.arange(max(0, shape - 20000), shape)
    log_factorials = np.array([math.lgamma(count + 1) for count in counts])
    for x in (shape - shape**0.5, shape, shape + 2 * shape**0.5):
        expected = np.exp(counts * np.log(x) - x - log_factorials).sum()
        assert torch.igammac(doubles(shape, device), doubles(x, device)).item() == pytest.approx(expected, rel=1e-7)


@pytest.mark.tallow_only
def test_the_incomplete_gamma_function_has_a_derivative_by_its_shape(device):
    a, x = doubles([[0.01], [0.7], [3], [80]], device).requires_grad_(), doubles([0.2, 2.5, 9, 85], device)
    torch.igamma(a, x).sum().backward()
    expected = (torch.igamma(a + 1e-6, x) - torch.igamma(a - 1e-6, x)).sum(1, keepdim=True) / 2e-6
    torch.testing.assert_close(a.grad, expected, rtol=1e-6, atol=1e-8)


def test_a_dirichlet_sample_keeps_its_quantile(device):
    """With concentrations a and 1 the distribution function is x^a, and with 1 and b it is 1 - (1 - x)^b."""
    torch.manual_seed(0)
    for a in (0.3, 2.0, 40.0):
        concentration = doubles([[a, 1]] * 50, device).requires_grad_()
        x = torch.distributions.Dirichlet(concentration).rsample()[:, 0]
        (slope,) = torch.autograd.grad(x.sum(), concentration)
        torch.testing.assert_close(slope[:, 0], -x * x.log() / a, rtol=1e-6, atol=1e-9)
