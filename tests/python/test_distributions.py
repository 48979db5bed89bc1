"""Each distribution's density is checked against its own moments, entropy and samples by numerical integration."""

import contextlib
import math

import numpy as np
import pytest
import torch
from torch import distributions as d


@pytest.fixture
def t(device):
    torch.manual_seed(0)
    return lambda values: torch.tensor(values, dtype=torch.float64, device=device)


def affine_sigmoid(loc, scale):
    return d.TransformedDistribution(d.Normal(loc, scale), [d.SigmoidTransform(), d.AffineTransform(1, -2)])


# A maker, two sets of parameters, and the stretch of numbers that holds the mass; whole numbers if it is a range.
SINGLE = {
    "normal": (d.Normal, (1, 2), (0, 3), (-20, 20)),
    "laplace": (d.Laplace, (1, 0.5), (0, 2), (-15, 15)),
    "gumbel": (d.Gumbel, (1, 0.5), (0, 2), (-2, 15)),
    "student": (d.StudentT, (9, 1, 0.5), None, (-30, 30)),
    "uniform": (d.Uniform, (-1, 2), (-2, 5), (-1, 2)),
    "exponential": (d.Exponential, (2,), (3,), (0, 12)),
    "gamma": (d.Gamma, (2.5, 2), (4, 1), (0, 15)),
    "chi2": (d.Chi2, (5,), (7,), (0, 60)),
    "beta": (d.Beta, (2, 3.5), (4, 2), (0, 1)),
    "log normal": (d.LogNormal, (0.2, 0.3), (0, 1), (0, 12)),
    "half normal": (d.HalfNormal, (2,), (3,), (0, 16)),
    "pareto": (d.Pareto, (2, 9), (1, 3), (2, 25)),
    "generalized pareto": (d.GeneralizedPareto, (1, 2, -0.25), None, (1, 9)),
    "flat generalized pareto": (d.GeneralizedPareto, (1, 2, 0), None, (1, 60)),
    "weibull": (d.Weibull, (2, 3), None, (0, 7)),
    "kumaraswamy": (d.Kumaraswamy, (2, 3), None, (0, 1)),
    "inverse gamma": (d.InverseGamma, (9, 4), (3, 2), (0, 12)),
    "fisher": (d.FisherSnedecor, (6, 30), None, (0, 30)),
    "continuous bernoulli": (d.ContinuousBernoulli, (0.8,), (0.1,), (0, 1)),
    "even continuous bernoulli": (d.ContinuousBernoulli, (0.5004,), (0.7,), (0, 1)),
    "negative binomial": (d.NegativeBinomial, (2.5, 0.6), None, range(99)),
    "bernoulli": (d.Bernoulli, (0.3,), (0.6,), range(2)),
    "bernoulli by logits": (lambda x: d.Bernoulli(logits=x), (2,), (-1,), range(2)),
    "binomial": (d.Binomial, (7, 0.8), (7, 0.4), range(8)),
    "large binomial": (d.Binomial, (900, 0.3), None, range(901)),
    "geometric": (d.Geometric, (0.3,), (0.5,), range(99)),
    "poisson": (d.Poisson, (0.4,), (2,), range(30)),
    "large poisson": (d.Poisson, (250,), (240,), range(500)),
}


def grid(t, where):
    """Midpoints, and the width of each cell."""
    if isinstance(where, range):
        return t(list(where)), 1
    edges, width = np.linspace(*where, 20001, retstep=True)
    return t(edges[:-1] + width / 2), width


def assert_drawn_from(samples, points, masses, width):
    """The Kolmogorov-Smirnov test, with a false alarm once in 100,000."""
    ordered = np.sort(samples.tolist())
    below = np.searchsorted(ordered, np.array(points.tolist()) + width / 2) / len(ordered)
    assert np.abs(below - np.cumsum(masses.tolist())).max() < 2.5 / math.sqrt(len(ordered))


@pytest.mark.parametrize("name", SINGLE)
def test_density_moments_entropy_and_samples_agree(name, t):
    make, first, second, where = SINGLE[name]
    p = make(*map(t, first))
    x, width = grid(t, where)
    logs = p.log_prob(x)
    mass = logs.exp() * width
    integrals = {"mean": mass * x, "variance": mass * (x - p.mean) ** 2}
    assert mass.sum().item() == pytest.approx(1, abs=1e-5)
    for moment, terms in integrals.items():
        assert getattr(p, moment).item() == pytest.approx(terms.sum().item(), rel=1e-4)
    if not name.endswith(("poisson", "fisher", "negative binomial")):
        assert p.entropy().item() == pytest.approx(-(mass * logs).sum().item(), abs=1e-4)
    if second:
        q = make(*map(t, second))
        assert d.kl_divergence(p, q).item() == pytest.approx((mass * (logs - q.log_prob(x))).sum().item(), abs=1e-4)
    assert_drawn_from(p.sample((20000,)), x, mass, width)
    wide = p.expand((3, 2))
    assert (wide.sample((4,)).shape, wide.mean.shape, wide.log_prob(x[0]).shape) == ((4, 3, 2), (3, 2), (3, 2))


@pytest.mark.parametrize("make", [d.Normal, d.Laplace, d.Cauchy, d.Gumbel, d.Uniform, d.LogNormal, affine_sigmoid])
def test_quantiles_invert_the_cdf_whose_slope_is_the_density(make, t):
    p, levels = make(t(0.5), t(2)), t([0.05, 0.4, 0.9])
    x = p.icdf(levels)
    np.testing.assert_allclose(p.cdf(x).tolist(), levels.tolist())
    np.testing.assert_allclose(
        ((p.cdf(x + 1e-7) - p.cdf(x - 1e-7)) / 2e-7).tolist(), p.log_prob(x).exp().tolist(), 1e-5
    )
    np.testing.assert_allclose((p.sample((20000, 1)) < x).double().mean(0).tolist(), levels.tolist(), atol=0.015)


@pytest.mark.parametrize(
    ("make", "recorded"),
    [
        (lambda: d.Normal(1, 2.0), [2.606552, 1.349667, 1.177956]),
        (lambda: d.Uniform(1.0, 2.0), [1.004264, 1.105569, 1.285842]),
        (lambda: d.Laplace(0.0, 1.0), [-4.764499, -1.555239, -0.559167]),
        (lambda: d.Cauchy(0.0, 1.0), [-9.296613, -0.792214, 1.155437]),
        (lambda: d.Gumbel(0.0, 1.0), [-1.69702, -0.810213, -0.224993]),
        (lambda: d.Exponential(2.0), [0.017352, 0.168955, 0.741215]),
        (lambda: d.Geometric(0.05), [106.0, 43.0, 24.0]),
        (lambda: d.Bernoulli(torch.tensor([0.5, 0.3])), [[1.0, 1.0], [1.0, 1.0], [1.0, 1.0]]),
        (lambda: d.Categorical(torch.ones(2, 9)), [[0.0, 1.0], [2.0, 6.0], [6.0, 5.0]]),
        (lambda: d.Multinomial(9, torch.ones(2)), [[6.0, 3.0], [8.0, 1.0], [3.0, 6.0]]),
    ],
)
def test_seeded_samples_are_pytorchs(make, recorded):
    torch.manual_seed(3)
    np.testing.assert_allclose(make().sample((3,)).tolist(), recorded, rtol=1e-4)


def gamma_cdf(a, x):
    return math.fsum(math.exp((a + n) * math.log(x) - x - math.lgamma(a + n + 1)) for n in range(900))


@pytest.mark.parametrize("shape", [0.1, 1, 7, 29, 31, 300])
def test_a_gamma_sample_keeps_its_quantile_as_the_concentration_moves(shape, t):
    a = t([shape] * 8).requires_grad_()
    x = d.Gamma(a, 1).rsample()
    x.sum().backward()
    for value, slope in zip(x.tolist(), a.grad.tolist()):
        density = math.exp((shape - 1) * math.log(value) - value - math.lgamma(shape))
        expected = (gamma_cdf(shape - 1e-4, value) - gamma_cdf(shape + 1e-4, value)) / 2e-4 / density
        assert slope == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("shape", [0.3, 1, 7, 90])
def test_float32_gamma_samples_have_their_quantiles(shape, t):
    drawn = np.sort(d.Gamma(t(shape).float(), 1).sample((100_000,)).cpu().numpy())
    for rank in (1000, 20_000, 50_000, 90_000, 99_900):
        share = rank / len(drawn)
        assert gamma_cdf(shape, float(drawn[rank])) == pytest.approx(
            share, abs=4 * math.sqrt(share * (1 - share) / len(drawn))
        )


def test_small_gamma_concentrations(t):
    x = d.Gamma(t(0.2), 1).sample((20000,))
    for point in (1e-6, 0.01, 1):
        assert (x < point).double().mean().item() == pytest.approx(gamma_cdf(0.2, point), abs=0.015)


def test_dirichlet_samples_have_the_mean_and_its_gradient(t):
    a = t([0.5, 1.5, 3]).requires_grad_()
    p = d.Dirichlet(a)
    x = p.rsample((20000,))
    x[:, 0].mean().backward()
    np.testing.assert_allclose(x.mean(0).tolist(), [0.1, 0.3, 0.6], atol=0.01)
    np.testing.assert_allclose(x.var(0).tolist(), p.variance.tolist(), rtol=0.1)
    np.testing.assert_allclose(a.grad.tolist(), [0.18, -0.02, -0.02], atol=0.005)


@pytest.mark.parametrize(
    ("count", "mean"), [(None, 0.3), (None, 19.5), (None, 20), (None, 1e4), (30, 27), (41, 20.2), (1e9, 500)]
)
def test_counts_have_their_frequencies(count, mean, t):
    size, k = 100_000, np.arange(min(2 * mean + 30, count or math.inf) + 1)
    means, log_factorial = t(mean).expand(size), np.vectorize(lambda n: math.lgamma(n + 1))
    if count:
        drawn, p = torch.binomial(t(count), means / count), mean / count
        logs = k * math.log(p) + (count - k) * math.log1p(-p) + log_factorial(count) - log_factorial(count - k)
    else:
        drawn, logs = torch.poisson(means), k * math.log(mean) - mean
    drawn = drawn.long().cpu().numpy()
    found = np.bincount(drawn, minlength=len(k)).cumsum() / size
    assert abs(found - np.exp(logs - log_factorial(k)).cumsum()).max() < 2 / math.sqrt(size)
    assert abs(np.corrcoef(drawn[1:], drawn[:-1])[0, 1]) < 4 / math.sqrt(size)


def test_counts_that_are_certain(t):
    assert torch.poisson(t([0, 0])).tolist() == [0, 0]
    assert torch.binomial(t([5, 5, 0]), t([0, 1, 0.5])).tolist() == [0, 5, 0]
    with pytest.raises(RuntimeError):
        torch.poisson(torch.tensor([-1.0]))


def test_categories_with_a_masked_logit(t):
    logits = t([[0, math.log(3), -math.inf], [0, 0, math.log(2)]]).requires_grad_()
    p = d.Categorical(logits=logits)
    counts = d.OneHotCategorical(logits=logits).sample((10000,)).mean(0)
    np.testing.assert_allclose(counts.tolist(), [[0.25, 0.75, 0], [0.25, 0.25, 0.5]], atol=0.02)
    np.testing.assert_allclose(p.log_prob(p.enumerate_support()).exp().T.tolist(), p.probs.tolist())
    assert p.entropy().tolist() == pytest.approx([math.log(4) - 0.75 * math.log(3), 1.5 * math.log(2)])
    assert d.kl_divergence(p, d.Categorical(t([1, 1, 0]))).tolist() == pytest.approx([0.1308120, math.inf])
    p.sample()
    p.entropy().sum().backward()
    assert logits.grad[0].tolist() == pytest.approx([3 / 16 * math.log(3), -3 / 16 * math.log(3), 0])


def test_a_multinomial_counts_picks(t):
    p = d.Multinomial(4, t([1, 3]))
    assert p.log_prob(t([1, 3])).exp().item() == pytest.approx(27 / 64)
    assert p.entropy().item() == pytest.approx(d.Binomial(4, t(0.25)).entropy().item())
    np.testing.assert_allclose(p.sample((5000,)).mean(0).tolist(), [1, 3], atol=0.05)


def test_a_mixture_of_independent_gaussians(t):
    parts = d.Independent(d.Normal(t([[0, 0], [4, -4]]), 1), 1)
    p = d.MixtureSameFamily(d.Categorical(t([1, 3])), parts)
    assert (p.mean.tolist(), p.variance.tolist(), p.event_shape) == ([3, -3], [4, 4], (2,))
    assert p.log_prob(t([0, 0])).exp().item() == pytest.approx((0.25 + 0.75 * math.exp(-16)) / (2 * math.pi))
    np.testing.assert_allclose(p.expand((2,)).sample((5000,)).mean(0).tolist(), [[3, -3]] * 2, atol=0.15)


def test_a_squashed_gaussian_scores_samples_that_round_to_one(t):
    p = d.TransformedDistribution(d.Independent(d.Normal(t([30, 0]), 1e-3), 1), d.TanhTransform(cache_size=1))
    y = p.rsample()
    x = p.transforms[0].inv(y)
    expected = p.base_dist.log_prob(x) + 2 * x.cosh().log().sum()
    assert (y[0].item(), p.log_prob(y).item()) == (1, pytest.approx(expected.item()))


def test_a_multivariate_normal_from_its_factor(t):
    lower, loc, x = np.array([[2, 0, 0], [1, 0.5, 0], [-1, 0.3, 1]]), np.array([1, 2, 3]), np.array([0, 1, 5])
    p, covariance = d.MultivariateNormal(t(loc), scale_tril=t(lower)), lower @ lower.T
    expected = -((x - loc) @ np.linalg.solve(covariance, x - loc) + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
    assert p.log_prob(t(x)).item() == pytest.approx(expected)
    np.testing.assert_allclose(p.precision_matrix.tolist(), np.linalg.inv(covariance))
    np.testing.assert_allclose(np.cov(p.sample((20000,)).T.tolist()), covariance, atol=0.15)
    standard = d.MultivariateNormal(t([0, 0, 0]), t(np.eye(3)))
    assert d.kl_divergence(p, standard).item() == pytest.approx((np.trace(covariance) + 14 - 3) / 2)


@pytest.mark.parametrize("name", ["covariance_matrix", "precision_matrix"])
def test_the_gradient_of_a_multivariate_normal_by_its_matrix(name, t):
    values, x = np.array([[2, 0.3], [0.3, 0.5]]), np.array([1.0, 3.0])
    matrix, inverse = t(values).requires_grad_(), np.linalg.inv(values)
    d.MultivariateNormal(t([0, 0]), **{name: matrix}).log_prob(t(x)).backward()
    expected = inverse - np.outer(x, x) if name == "precision_matrix" else np.outer(inverse @ x, inverse @ x) - inverse
    np.testing.assert_allclose(matrix.grad.tolist(), expected / 2)


def test_a_low_rank_normal_is_the_full_one(t):
    factor, x = t([[1, 0], [0.5, -2], [0.3, 1]]), t([[0, 1, 5], [2, 2, 2]])
    low, other = d.LowRankMultivariateNormal(x[1], factor, t([1, 2, 3])), d.MultivariateNormal(x, t(np.eye(3) + 1))
    full = d.MultivariateNormal(x[1], factor @ factor.T + t([1, 2, 3]).diag())
    for use in (
        lambda p: p.log_prob(x),
        lambda p: p.entropy() + p.precision_matrix,
        lambda p: d.kl_divergence(p, other) + 2 * d.kl_divergence(other, p) + d.kl_divergence(p, p),
    ):
        torch.testing.assert_close(use(low), use(full))
    torch.testing.assert_close(low.sample((20000,)).T.cov(), full.covariance_matrix, atol=0.25, rtol=0)


def test_wishart_matrices(t):
    p = d.Wishart(t(5), t([[2, 1], [1, 3]]))
    x = p.sample((20000,))
    torch.testing.assert_close(
        (x.mean(0), x.var(0), -p.log_prob(x).mean()), (p.mean, p.variance, p.entropy()), rtol=0.06, atol=0
    )
    assert d.Wishart(t(5), t([[2]])).log_prob(t([[3]])).item() == pytest.approx(
        d.Gamma(t(2.5), 0.25).log_prob(3).item()
    )


def test_each_correlation_of_an_lkj_sample_is_a_stretched_beta(t):
    factors, (x, width) = d.LKJCholesky(4, t(1.5)).sample((10000,)), grid(t, (0, 1))
    for i, j in ((1, 0), (3, 2)):
        assert_drawn_from(
            ((factors @ factors.mT)[:, i, j] + 1) / 2, x, d.Beta(t(2.5), 2.5).log_prob(x).exp() * width, width
        )
    density = d.LKJCholesky(2, t(1.5)).log_prob(t([[1, 0], [0.6, 0.8]])).exp()
    assert density.item() == pytest.approx(d.Beta(t(1.5), 1.5).log_prob(t(0.8)).exp().item() / 2)


@pytest.mark.parametrize(
    ("make", "where"),
    [
        (lambda t: d.VonMises(t(3), 2.5), (-math.pi, math.pi)),
        (lambda t: d.VonMises(t(0), 1e-9), (-math.pi, math.pi)),
        (lambda t: d.HalfCauchy(t(0.01)), (0, 20)),
        (lambda t: d.RelaxedBernoulli(t(2), t(0.3)), (0, 1)),
    ],
)
def test_samples_follow_the_density_where_there_are_no_moments(make, where, t):
    x, width = grid(t, where)
    assert_drawn_from(make(t).sample((10000,)), x, make(t).log_prob(x).exp() * width, width)


def test_a_relaxed_choice_of_two_is_a_relaxed_bernoulli(t):
    pair, single = d.RelaxedOneHotCategorical(t(2), t([0.3, 0.7])), d.RelaxedBernoulli(t(2), t(0.3))
    x = pair.sample((5000,))
    torch.testing.assert_close(pair.log_prob(x), single.log_prob(x[:, 0]))
    assert (x[:, 0] > 0.5).double().mean().item() == pytest.approx(0.3, abs=0.03)


def test_divergences_between_families_are_their_integrals(t):
    names = ["beta", "continuous bernoulli", "exponential", "gamma", "gumbel", "laplace", "normal", "pareto", "uniform"]
    sources = [(make(*map(t, first)), where) for make, first, _, where in map(SINGLE.get, names)]
    targets = [make(*map(t, second), validate_args=False) for make, _, second, _ in map(SINGLE.get, names)]
    known = 0
    for p, where in [*sources, (d.Uniform(t(0.2), 0.7), (0.2, 0.7))]:
        x, width = grid(t, where)
        for q in targets:
            with contextlib.suppress(NotImplementedError):
                terms = p.log_prob(x).exp() * width * (p.log_prob(x) - q.log_prob(x))
                expected = terms.sum().item() if q.support.check(x).all() else math.inf
                assert d.kl_divergence(p, q).item() == pytest.approx(expected, abs=2e-3), (
                    p,
                    q,
                )  # the grid meets log(0)
                known += 1
    assert known >= 75


def test_an_exponential_family_finds_its_entropy_and_divergence(t):
    for make in (d.Normal, d.Gamma):
        p, q = make(t([1, 2]).requires_grad_(), 3), make(t([[2], [4]]), 1)
        torch.testing.assert_close(d.ExponentialFamily.entropy(p), p.entropy())
        torch.testing.assert_close(d.kl._kl_expfamily_expfamily(p, q), d.kl_divergence(p, q))


c = d.constraints
SETS = [
    c.real,
    c.greater_than(2),
    c.less_than(-1),
    c.interval(1, 4),
    c.independent(c.unit_interval, 1),
    c.simplex,
    c.corr_cholesky,
]
SETS += [c.cat([c.positive, c.unit_interval], -1, [2, 4]), c.stack([c.positive, c.real] * 3, -1)]


@pytest.mark.parametrize("constraint", SETS, ids=lambda constraint: type(constraint).__name__)
def test_a_bijection_lands_in_its_set_and_knows_its_jacobian(constraint, t):
    transform, x = d.biject_to(constraint), t(np.linspace(-1.5, 2, 6))
    y = transform(x)
    assert constraint.check(y).all()
    assert transform.inv.inv is transform
    torch.testing.assert_close(transform.inv(y), x)
    free = d.utils.tril_matrix_to_vec if y.ndim == 2 else lambda y, _: y[:6]
    slopes = torch.autograd.functional.jacobian(lambda x: free(transform(x), -1), x)
    assert transform.log_abs_det_jacobian(x, y).sum().item() == pytest.approx(np.linalg.slogdet(slopes.tolist())[1])


@pytest.mark.parametrize(
    "constraint", [c.simplex, c.lower_cholesky, c.positive_definite, c.positive_semidefinite], ids=str
)
def test_transforms_for_optimisation_land_in_their_sets(constraint, t):
    transform, x = d.transform_to(constraint), t([[1, -2, 0.5], [-3, -0.1, 1], [2, 1, -1]])
    assert (constraint.check(x).any().item(), constraint.check(transform(x)).all().item()) == (False, True)
    torch.testing.assert_close(transform(transform.inv(transform(x))), transform(x))


def test_sobol_points_are_pytorchs():
    engine = torch.quasirandom.SobolEngine
    assert engine(3).fast_forward(2).draw(3).tolist() == [[0.75, 0.25, 0.25], [0.25, 0.75, 0.75], [0.375, 0.375, 0.625]]
    scrambled = engine(2, scramble=True, seed=7).draw_base2(4)
    assert (scrambled * 16).long().sort(0).values.T.tolist() == [list(range(16))] * 2
    np.testing.assert_allclose(scrambled[5].tolist(), [0.5350488, 0.5649721], rtol=1e-6)


def test_bad_parameters_and_values_are_refused_unless_validation_is_off(t):
    for attempt in (
        lambda: d.Normal(t(0), -1),
        lambda: d.Categorical(logits=t([math.nan, 0])),
        lambda: d.Bernoulli(t(0.5), t(0)),
        lambda: d.Poisson(t(1)).log_prob(t(0.5)),
        lambda: d.Normal(t([0, 0]), 1).log_prob(t([0, 0, 0])),
    ):
        with pytest.raises(ValueError):
            attempt()
    assert d.Uniform(t(0), 1, validate_args=False).log_prob(t(2)).item() == -math.inf


def test_users_register_divergences_for_their_subclasses(t):
    class Mine(d.Normal):
        pass

    assert d.kl_divergence(Mine(t(1), 1), d.Normal(t(0), 1)).item() == 0.5
    d.register_kl(Mine, d.Normal)(lambda p, q: t(7))
    assert d.kl_divergence(Mine(t(1), 1), d.Normal(t(0), 1)).item() == 7
    with pytest.raises(NotImplementedError):
        d.kl_divergence(Mine(t(1), 1), d.Poisson(t(1)))
