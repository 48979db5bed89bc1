# Special functions.

forms: function method inplace out

lgamma(Tensor input) -> Tensor
    The logarithm of the gamma function's magnitude.
digamma(Tensor input) -> Tensor
    The derivative of lgamma().
polygamma(int n, Tensor input) -> Tensor
    The n-th derivative of digamma().
xlogy(Tensor input, Operand other) -> Tensor
    input * log(other), which is 0 where the input is.
xlogy(Operand input, Tensor other) -> Tensor  [function out]
logit(Tensor input, float? eps=None) -> Tensor
    = tl_logit(input, or_else(eps, -1))
    The inverse of sigmoid(), after clamping to [eps, 1 - eps].

forms: function method out

logaddexp(Tensor input, Tensor other) -> Tensor
    log(exp(input) + exp(other)), without overflow.
logaddexp2(Tensor input, Tensor other) -> Tensor
    logaddexp() in base 2.
_xlog1py(Tensor input, Operand other) -> Tensor  [function out]
_xlog1py(Operand input, Tensor other) -> Tensor  [function out]
