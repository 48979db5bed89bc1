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
    input * log(1 + other), which is 0 where the input is.
_xlog1py(Operand input, Tensor other) -> Tensor  [function out]
frexp(Tensor input) -> Pair<mantissa, exponent>
    Each element as a mantissa whose size is in [0.5, 1), and a power of two.

forms: function method inplace out

ldexp(Tensor input, Tensor other) -> Tensor
    input * 2 ** other.
nextafter(Tensor input, Tensor other) -> Tensor
    The neighbouring float in the direction of other.
mvlgamma(Tensor input, int p) -> Tensor
    The logarithm of the gamma function of p dimensions.

forms: function out

_entr(Tensor input) -> Tensor
    -x * log(x), which is 0 at 0 and minus infinity below.
_ndtr(Tensor input) -> Tensor
    The area under the standard normal density up to x.
_log_ndtr(Tensor input) -> Tensor
    The logarithm of ndtr().
_erfcx(Tensor input) -> Tensor
    exp(x * x) * erfc(x).
