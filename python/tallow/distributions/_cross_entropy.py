"""Cross-entropies between families of single numbers: the mean of a log-density needs only a few means of p."""

from __future__ import annotations

import math
from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow.distributions.beta import Beta
from tallow.distributions.continuous_bernoulli import ContinuousBernoulli
from tallow.distributions.distribution import Distribution
from tallow.distributions.exponential import Exponential
from tallow.distributions.gamma import Gamma
from tallow.distributions.gumbel import Gumbel
from tallow.distributions.laplace import Laplace
from tallow.distributions.normal import Normal
from tallow.distributions.pareto import Pareto
from tallow.distributions.uniform import Uniform
from tallow.distributions.utils import euler_constant

FAMILIES = (Beta, ContinuousBernoulli, Exponential, Gamma, Gumbel, Laplace, Normal, Pareto, Uniform)


def _bounds(p: Distribution) -> tuple[Any, Any]:
    return getattr(p.support, "lower_bound", -math.inf), getattr(p.support, "upper_bound", math.inf)


def _mean_log_between(low: Tensor, high: Tensor) -> Tensor:
    low, high = low.clamp(min=0), high.clamp(min=0)
    return (_core.xlogy(high, high) - _core.xlogy(low, low)) / (high - low) - 1


def _mean_log(p: Distribution) -> Tensor | None:
    """Of log(x)."""
    match p:
        case Beta():
            return p._dirichlet._mean_of_logs()[..., 0]
        case Exponential():
            return -euler_constant - p.rate.log()
        case Gamma():
            return p.concentration.digamma() - p.rate.log()
        case Pareto():
            return p.scale.log() + 1 / p.alpha
        case Uniform():
            return _mean_log_between(p.low, p.high)
    return None


def _mean_exp(p: Distribution, t: Tensor) -> Tensor | None:
    """The logarithm of the mean of exp(-t x), for t > 0."""
    match p:
        case Exponential():
            return -(t / p.rate).log1p()
        case Gamma():
            return -p.concentration * (t / p.rate).log1p()
        case Normal():
            return (t * p.scale).square() / 2 - t * p.loc
        case Uniform():
            width = t * (p.high - p.low)
            return (-(-width).expm1() / width).log() - t * p.low
    return None


def _mean_log_prob(p: Distribution, q: Distribution) -> Tensor | None:
    """Where q's support holds p's."""
    match q:
        case Normal():
            return 0.5 - q.entropy() - (p.variance + (p.mean - q.loc).square()) / (2 * q.variance)
        case Uniform():
            return -q.entropy()
        case Exponential():
            return q.rate.log() - q.rate * p.mean
        case ContinuousBernoulli():
            return q.logits * p.mean - q._log_normalizer(q.logits)
        case Gamma() if (logs := _mean_log(p)) is not None:
            return (q.concentration - 1) * logs - q.rate * p.mean - q._log_normalizer(*q._natural_params)
        case Pareto() if (logs := _mean_log(p)) is not None:
            return q.alpha.log() + q.alpha * q.scale.log() - (q.alpha + 1) * logs
        case Beta() if isinstance(p, Uniform):
            ones, zeros = _mean_log_between(p.low, p.high), _mean_log_between(1 - p.high, 1 - p.low)
            return (
                (q.concentration1 - 1) * ones + (q.concentration0 - 1) * zeros - q._log_normalizer(*q._natural_params)
            )
        case Gumbel() if (tail := _mean_exp(p, 1 / q.scale)) is not None:
            return (q.loc - p.mean) / q.scale - (tail + q.loc / q.scale).exp() - q.scale.log()
        case Laplace() if isinstance(p, Normal):
            z = (p.loc - q.loc) / (p.scale * math.sqrt(2))
            distance = p.scale * math.sqrt(2) * (z * z.erf() + (-z.square()).exp() / math.sqrt(math.pi))
            return -distance / q.scale - (2 * q.scale).log()
    return None


def cross_entropy(p: Distribution, q: Distribution) -> Tensor | None:
    """The mean of -log(q) under p, or None if there is no formula."""
    (p_low, p_high), (q_low, q_high) = _bounds(p), _bounds(q)
    outside = _core.zeros_like(p.mean + q.mean, dtype=_core.bool) | (p_low < q_low) | (p_high > q_high)
    if (mean := _mean_log_prob(p, q)) is not None:
        return _core.where(outside, math.inf, -mean)
    return _core.full_like(outside, math.inf, dtype=p.mean.dtype) if outside.all() else None
