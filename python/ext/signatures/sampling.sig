# Samples from distributions whose parameters are tensors.

forms: function

poisson(Tensor input, Generator? generator=None) -> Tensor
    A Poisson count for each rate.
binomial(Tensor count, Tensor prob, Generator? generator=None) -> Tensor
    The number of successes in each count of trials.
_standard_gamma(Tensor input, Generator? generator=None) -> Tensor
_standard_gamma_grad(Tensor input, Tensor output) -> Tensor
    = tl_standard_gamma_slope(input, output)
_sample_dirichlet(Tensor input, Generator? generator=None) -> Tensor
    = tl_dirichlet(input, generator)
_dirichlet_grad(Tensor x, Tensor alpha, Tensor total) -> Tensor
    = tl_dirichlet_slope(x, alpha, total)
