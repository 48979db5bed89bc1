"""Probability distributions that can be sampled, scored and differentiated."""

from tallow.distributions import constraints, transforms, utils
from tallow.distributions.bernoulli import Bernoulli
from tallow.distributions.beta import Beta
from tallow.distributions.binomial import Binomial
from tallow.distributions.categorical import Categorical
from tallow.distributions.cauchy import Cauchy
from tallow.distributions.chi2 import Chi2
from tallow.distributions.dirichlet import Dirichlet
from tallow.distributions.distribution import Distribution
from tallow.distributions.exponential import Exponential
from tallow.distributions.gamma import Gamma
from tallow.distributions.geometric import Geometric
from tallow.distributions.gumbel import Gumbel
from tallow.distributions.independent import Independent
from tallow.distributions.kl import kl_divergence, register_kl
from tallow.distributions.laplace import Laplace
from tallow.distributions.log_normal import LogNormal
from tallow.distributions.mixture_same_family import MixtureSameFamily
from tallow.distributions.multinomial import Multinomial
from tallow.distributions.multivariate_normal import MultivariateNormal
from tallow.distributions.normal import Normal
from tallow.distributions.one_hot_categorical import OneHotCategorical, OneHotCategoricalStraightThrough
from tallow.distributions.poisson import Poisson
from tallow.distributions.studentT import StudentT
from tallow.distributions.transformed_distribution import TransformedDistribution
from tallow.distributions.transforms import (
    AbsTransform,
    AffineTransform,
    ComposeTransform,
    ExpTransform,
    IndependentTransform,
    PowerTransform,
    ReshapeTransform,
    SigmoidTransform,
    SoftmaxTransform,
    SoftplusTransform,
    TanhTransform,
    Transform,
    identity_transform,
)
from tallow.distributions.uniform import Uniform

__all__ = [
    "AbsTransform",
    "AffineTransform",
    "Bernoulli",
    "Beta",
    "Binomial",
    "Categorical",
    "Cauchy",
    "Chi2",
    "ComposeTransform",
    "Dirichlet",
    "Distribution",
    "ExpTransform",
    "Exponential",
    "Gamma",
    "Geometric",
    "Gumbel",
    "Independent",
    "IndependentTransform",
    "Laplace",
    "LogNormal",
    "MixtureSameFamily",
    "Multinomial",
    "MultivariateNormal",
    "Normal",
    "OneHotCategorical",
    "OneHotCategoricalStraightThrough",
    "Poisson",
    "PowerTransform",
    "ReshapeTransform",
    "SigmoidTransform",
    "SoftmaxTransform",
    "SoftplusTransform",
    "StudentT",
    "TanhTransform",
    "Transform",
    "TransformedDistribution",
    "Uniform",
    "constraints",
    "identity_transform",
    "kl_divergence",
    "register_kl",
    "transforms",
    "utils",
]
