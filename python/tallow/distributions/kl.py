"""Kullback-Leibler divergences that have a closed form."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import TypeVar

from tallow import _core
from tallow._C import Tensor
from tallow.distributions._covariance import log_volume, solve_lower
from tallow.distributions._cross_entropy import FAMILIES, cross_entropy
from tallow.distributions._families import Odds
from tallow.distributions.bernoulli import Bernoulli
from tallow.distributions.beta import Beta
from tallow.distributions.binomial import Binomial
from tallow.distributions.categorical import Categorical
from tallow.distributions.cauchy import Cauchy
from tallow.distributions.dirichlet import Dirichlet
from tallow.distributions.distribution import Distribution
from tallow.distributions.exp_family import ExponentialFamily
from tallow.distributions.exponential import Exponential
from tallow.distributions.gamma import Gamma
from tallow.distributions.geometric import Geometric
from tallow.distributions.gumbel import Gumbel
from tallow.distributions.independent import Independent
from tallow.distributions.laplace import Laplace
from tallow.distributions.lowrank_multivariate_normal import LowRankMultivariateNormal
from tallow.distributions.multivariate_normal import MultivariateNormal, _batch_mahalanobis
from tallow.distributions.normal import Normal
from tallow.distributions.one_hot_categorical import OneHotCategorical
from tallow.distributions.poisson import Poisson
from tallow.distributions.transformed_distribution import TransformedDistribution
from tallow.distributions.uniform import Uniform
from tallow.distributions.utils import _softplus, _sum_rightmost

__all__ = ["kl_divergence", "register_kl"]

_Rule = TypeVar("_Rule", bound=Callable[..., Tensor])
_KL_REGISTRY: dict[tuple[type, type], Callable[..., Tensor]] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[_Rule], _Rule]:
    """A decorator that makes a function the divergence for two classes, and for their subclasses."""
    if not all(isinstance(kind, type) for kind in (type_p, type_q)):
        raise TypeError(f"expected two classes of distributions, not {type_p} and {type_q}")

    def register(rule: _Rule) -> _Rule:
        _KL_REGISTRY[type_p, type_q] = rule
        return rule

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean of log(p / q) under p, by the rule for their nearest classes."""
    for pair in itertools.product(type(p).__mro__, type(q).__mro__):
        if pair in _KL_REGISTRY:
            return _KL_REGISTRY[pair](p, q)
    raise _unknown(p, q)


def _unknown(p: Distribution, q: Distribution) -> NotImplementedError:
    return NotImplementedError(f"kl_divergence has no formula for this {type(p).__name__} and {type(q).__name__}")


def _between_masses(p_probs: Tensor, q_probs: Tensor, log_ratio: Tensor) -> Tensor:
    return (p_probs * log_ratio.masked_fill(p_probs == 0, 0)).masked_fill((q_probs == 0) & (p_probs > 0), math.inf)


@register_kl(Bernoulli, Bernoulli)
def _bernoulli(p: Odds, q: Odds) -> Tensor:
    ones = _between_masses(p.probs, q.probs, _softplus(-q.logits) - _softplus(-p.logits))
    return ones + _between_masses(1 - p.probs, 1 - q.probs, _softplus(q.logits) - _softplus(p.logits))


@register_kl(Binomial, Binomial)
def _binomial(p: Binomial, q: Binomial) -> Tensor:
    if (p.total_count < q.total_count).any():
        raise _unknown(p, q)
    return (p.total_count * _bernoulli(p, q)).masked_fill(p.total_count > q.total_count, math.inf)


@register_kl(Geometric, Geometric)
def _geometric(p: Geometric, q: Geometric) -> Tensor:
    return _bernoulli(p, q) / p.probs


@register_kl(Categorical, Categorical)
@register_kl(OneHotCategorical, OneHotCategorical)
def _categorical(p: Odds, q: Odds) -> Tensor:
    return _between_masses(p.probs, q.probs, p.logits - q.logits).sum(-1)


@register_kl(Poisson, Poisson)
def _poisson(p: Poisson, q: Poisson) -> Tensor:
    return _core.xlogy(p.rate, p.rate / q.rate) + q.rate - p.rate


@register_kl(Normal, Normal)
def _normal(p: Normal, q: Normal) -> Tensor:
    ratio = p.scale / q.scale
    return (ratio.square() + ((p.loc - q.loc) / q.scale).square() - 1) / 2 - ratio.log()


@register_kl(Laplace, Laplace)
def _laplace(p: Laplace, q: Laplace) -> Tensor:
    distance = (p.loc - q.loc).abs()
    return (distance + p.scale * (-distance / p.scale).exp()) / q.scale - (p.scale / q.scale).log() - 1


@register_kl(Cauchy, Cauchy)
def _cauchy(p: Cauchy, q: Cauchy) -> Tensor:
    return (((p.scale + q.scale).square() + (p.loc - q.loc).square()) / (4 * p.scale * q.scale)).log()


@register_kl(Gumbel, Gumbel)
def _gumbel(p: Gumbel, q: Gumbel) -> Tensor:
    tail = ((q.loc - p.loc) / q.scale + (1 + p.scale / q.scale).lgamma()).exp()
    return (p.mean - q.loc) / q.scale + tail + q.scale.log() - p.entropy()


@register_kl(Uniform, Uniform)
def _uniform(p: Uniform, q: Uniform) -> Tensor:
    return (q.entropy() - p.entropy()).masked_fill((p.low < q.low) | (p.high > q.high), math.inf)


@register_kl(Exponential, Exponential)
def _exponential(p: Exponential, q: Exponential) -> Tensor:
    ratio = q.rate / p.rate
    return ratio - ratio.log() - 1


@register_kl(Gamma, Gamma)
def _gamma(p: Gamma, q: Gamma) -> Tensor:
    a, b, ratio = p.concentration, q.concentration, q.rate / p.rate
    return (a - b) * a.digamma() - a.lgamma() + b.lgamma() - b * ratio.log() + a * (ratio - 1)


@register_kl(Dirichlet, Dirichlet)
def _dirichlet(p: Dirichlet, q: Dirichlet) -> Tensor:
    a, b = p.concentration, q.concentration
    return ((a - b) * p._mean_of_logs()).sum(-1) + q._log_normalizer(b) - p._log_normalizer(a)


@register_kl(Beta, Beta)
def _beta(p: Beta, q: Beta) -> Tensor:
    return _dirichlet(p._dirichlet, q._dirichlet)


@register_kl(ExponentialFamily, ExponentialFamily)
def _kl_expfamily_expfamily(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    """How far the log-normalizer rises above its tangent at p."""
    if type(p)._log_normalizer is not type(q)._log_normalizer:
        raise _unknown(p, q)
    return q._log_normalizer(*q._natural_params) - p._tangent(q._natural_params)


def _check_events(p: Distribution, q: Distribution) -> None:
    if p.event_shape != q.event_shape:
        raise ValueError(f"the event shapes {tuple(p.event_shape)} and {tuple(q.event_shape)} differ")


@register_kl(MultivariateNormal, MultivariateNormal)
@register_kl(LowRankMultivariateNormal, MultivariateNormal)
def _to_multivariate_normal(p: MultivariateNormal | LowRankMultivariateNormal, q: MultivariateNormal) -> Tensor:
    _check_events(p, q)
    own = p._unbroadcasted_scale_tril if isinstance(p, MultivariateNormal) else p.scale_tril
    factor = q._unbroadcasted_scale_tril
    spread = solve_lower(factor, own).square().sum((-2, -1)) + _batch_mahalanobis(factor, p.loc - q.loc)
    return (spread - p.event_shape[0]) / 2 + log_volume(factor) - log_volume(own)


@register_kl(MultivariateNormal, LowRankMultivariateNormal)
@register_kl(LowRankMultivariateNormal, LowRankMultivariateNormal)
def _to_low_rank(p: MultivariateNormal | LowRankMultivariateNormal, q: LowRankMultivariateNormal) -> Tensor:
    _check_events(p, q)
    if isinstance(p, MultivariateNormal):
        spread = q._squared_lengths(p._unbroadcasted_scale_tril.mT)
    else:
        precision = 1 / q.cov_diag - q._correction.square().sum(-2)
        spread = q._squared_lengths(p.cov_factor.mT) + (p.cov_diag * precision).sum(-1)
    return spread / 2 - q.log_prob(p.loc) - p.entropy()


@register_kl(Bernoulli, Poisson)
def _bernoulli_poisson(p: Bernoulli, q: Poisson) -> Tensor:
    return q.rate - _core.xlogy(p.probs, q.rate) - p.entropy()


@register_kl(Poisson, Bernoulli)
@register_kl(Poisson, Binomial)
def _unbounded(p: Poisson, q: Odds) -> Tensor:
    return _core.full_like(p.rate + q.probs, math.inf)


@register_kl(Independent, Independent)
def _independent(p: Independent, q: Independent) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise _unknown(p, q)
    return _sum_rightmost(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


@register_kl(TransformedDistribution, TransformedDistribution)
def _transformed(p: TransformedDistribution, q: TransformedDistribution) -> Tensor:
    if p.transforms != q.transforms or p.event_shape != q.event_shape:
        raise _unknown(p, q)
    return kl_divergence(p.base_dist, q.base_dist)


def _between_families(p: Distribution, q: Distribution) -> Tensor:
    cross = cross_entropy(p, q)
    if cross is None:
        raise _unknown(p, q)
    return cross - p.entropy()


for _pair in itertools.product(FAMILIES, FAMILIES):
    _KL_REGISTRY.setdefault(_pair, _between_families)
