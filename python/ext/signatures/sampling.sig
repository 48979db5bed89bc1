# Samples from distributions whose parameters are tensors.

forms: function

poisson(Tensor input, Generator? generator=None) -> Tensor
    A Poisson count for each rate.
binomial(Tensor count, Tensor prob, Generator? generator=None) -> Tensor
    The number of successes in each count of trials.
_standard_gamma(Tensor input, Generator? generator=None) -> Tensor
