"""Probability distributions that can be sampled, scored and differentiated."""

from tallow.distributions import constraints, transforms, utils
from tallow.distributions.bernoulli import Bernoulli
from tallow.distributions.beta import Beta
from tallow.distributions.binomial import Binomial
from tallow.distributions.categorical import Categorical
from tallow.distributions.cauchy import Cauchy
from tallow.distributions.chi2 import Chi2
from tallow.distributions.constraint_registry import biject_to, transform_to
from tallow.distributions.continuous_bernoulli import ContinuousBernoulli
from tallow.distributions.dirichlet import Dirichlet
from tallow.distributions.distribution import Distribution
from tallow.distributions.exp_family import ExponentialFamily
from tallow.distributions.exponential import Exponential
from tallow.distributions.fishersnedecor import FisherSnedecor
from tallow.distributions.gamma import Gamma
from tallow.distributions.generalized_pareto import GeneralizedPareto
from tallow.distributions.geometric import Geometric
from tallow.distributions.gumbel import Gumbel
from tallow.distributions.half_cauchy import HalfCauchy
from tallow.distributions.half_normal import HalfNormal
from tallow.distributions.independent import Independent
from tallow.distributions.inverse_gamma import InverseGamma
from tallow.distributions.kl import kl_divergence, register_kl
from tallow.distributions.kumaraswamy import Kumaraswamy
from tallow.distributions.laplace import Laplace
from tallow.distributions.lkj_cholesky import LKJCholesky
from tallow.distributions.log_normal import LogNormal
from tallow.distributions.logistic_normal import LogisticNormal
from tallow.distributions.lowrank_multivariate_normal import LowRankMultivariateNormal
from tallow.distributions.mixture_same_family import MixtureSameFamily
from tallow.distributions.multinomial import Multinomial
from tallow.distributions.multivariate_normal import MultivariateNormal
from tallow.distributions.negative_binomial import NegativeBinomial
from tallow.distributions.normal import Normal
from tallow.distributions.one_hot_categorical import OneHotCategorical, OneHotCategoricalStraightThrough
from tallow.distributions.pareto import Pareto
from tallow.distributions.poisson import Poisson
from tallow.distributions.relaxed_bernoulli import RelaxedBernoulli
from tallow.distributions.relaxed_categorical import RelaxedOneHotCategorical
from tallow.distributions.studentT import StudentT
from tallow.distributions.transformed_distribution import TransformedDistribution
from tallow.distributions.transforms import (
    AbsTransform,
    AffineTransform,
    CatTransform,
    ComposeTransform,
    CorrCholeskyTransform,
    CumulativeDistributionTransform,
    ExpTransform,
    IndependentTransform,
    LowerCholeskyTransform,
    PositiveDefiniteTransform,
    PowerTransform,
    ReshapeTransform,
    SigmoidTransform,
    SoftmaxTransform,
    SoftplusTransform,
    StackTransform,
    StickBreakingTransform,
    TanhTransform,
    Transform,
    identity_transform,
)
from tallow.distributions.uniform import Uniform
from tallow.distributions.von_mises import VonMises
from tallow.distributions.weibull import Weibull
from tallow.distributions.wishart import Wishart

__all__ = [
    "AbsTransform", "AffineTransform", "Bernoulli", "Beta", "Binomial", "CatTransform", "Categorical", "Cauchy",
    "Chi2", "ComposeTransform", "ContinuousBernoulli", "CorrCholeskyTransform", "CumulativeDistributionTransform",
    "Dirichlet", "Distribution", "ExpTransform", "Exponential", "ExponentialFamily", "FisherSnedecor", "Gamma",
    "GeneralizedPareto", "Geometric", "Gumbel", "HalfCauchy", "HalfNormal", "Independent", "IndependentTransform",
    "InverseGamma", "Kumaraswamy", "LKJCholesky", "Laplace", "LogNormal", "LogisticNormal",
    "LowRankMultivariateNormal", "LowerCholeskyTransform", "MixtureSameFamily", "Multinomial", "MultivariateNormal",
    "NegativeBinomial", "Normal", "OneHotCategorical", "OneHotCategoricalStraightThrough", "Pareto", "Poisson",
    "PositiveDefiniteTransform", "PowerTransform", "RelaxedBernoulli", "RelaxedOneHotCategorical", "ReshapeTransform",
    "SigmoidTransform", "SoftmaxTransform", "SoftplusTransform", "StackTransform", "StickBreakingTransform",
    "StudentT", "TanhTransform", "Transform", "TransformedDistribution", "Uniform", "VonMises", "Weibull", "Wishart",
    "biject_to", "constraints", "identity_transform", "kl_divergence", "register_kl", "transform_to", "transforms",
    "utils",
]  # fmt: skip
