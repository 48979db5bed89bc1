# Special functions.

home: special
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
i0(Tensor input) -> Tensor
    The modified Bessel function of the first kind, of order 0.
igamma(Tensor input, Tensor other) -> Tensor
    The regularised lower incomplete gamma function of shape `input`, at `other`.
igammac(Tensor input, Tensor other) -> Tensor
    1 - igamma().

forms: function out

_entr(Tensor input) -> Tensor
    -x * log(x), which is 0 at 0 and minus infinity below.
_ndtr(Tensor input) -> Tensor
    The area under the standard normal density up to x.
_log_ndtr(Tensor input) -> Tensor
    The logarithm of ndtr().
_erfcx(Tensor input) -> Tensor
    exp(x * x) * erfc(x).
_ndtri(Tensor input) -> Tensor
    The inverse of ndtr().
_zeta(Tensor input, Operand other) -> Tensor
    The sum of (other + k) ** -input over k = 0, 1, ...
_zeta(Operand input, Tensor other) -> Tensor
_airy_ai(Tensor input) -> Tensor
    Airy's function Ai.
_spherical_bessel_j0(Tensor input) -> Tensor
    sin(x) / x.
_bessel_j0(Tensor input) -> Tensor
    The Bessel function of the first kind, of order 0.
_bessel_y0(Tensor input) -> Tensor
    The Bessel function of the second kind, of order 0.
_modified_bessel_k0(Tensor input) -> Tensor
    = tl_k0(input)
    The modified Bessel function of the second kind, of order 0.
_scaled_modified_bessel_k0(Tensor input) -> Tensor
    = tl_k0e(input)
    exp(x) * modified_bessel_k0(x).
_i0e(Tensor input) -> Tensor
    exp(-abs(x)) * i0(x).
_bessel_j1(Tensor input) -> Tensor
    The Bessel function of the first kind, of order 1.
_bessel_y1(Tensor input) -> Tensor
    The Bessel function of the second kind, of order 1.
_modified_bessel_k1(Tensor input) -> Tensor
    = tl_k1(input)
    The modified Bessel function of the second kind, of order 1.
_scaled_modified_bessel_k1(Tensor input) -> Tensor
    = tl_k1e(input)
    exp(x) * modified_bessel_k1(x).
_i1e(Tensor input) -> Tensor
    exp(-abs(x)) * i1(x).
_i1(Tensor input) -> Tensor
    The modified Bessel function of the first kind, of order 1.
_chebyshev_polynomial_t(Tensor x, Operand n) -> Tensor
    = tl_orthogonal_polynomial(TL_CHEBYSHEV_T, x, n)
    Chebyshev's polynomial of the first kind, of degree n.
_chebyshev_polynomial_t(Operand x, Tensor n) -> Tensor
    = tl_orthogonal_polynomial(TL_CHEBYSHEV_T, x, n)
_chebyshev_polynomial_u(Tensor x, Operand n) -> Tensor
    = tl_orthogonal_polynomial(TL_CHEBYSHEV_U, x, n)
    Chebyshev's polynomial of the second kind, of degree n.
_chebyshev_polynomial_u(Operand x, Tensor n) -> Tensor
    = tl_orthogonal_polynomial(TL_CHEBYSHEV_U, x, n)
_chebyshev_polynomial_v(Tensor x, Operand n) -> Tensor
    = tl_orthogonal_polynomial(TL_CHEBYSHEV_V, x, n)
    Chebyshev's polynomial of the third kind, of degree n.
_chebyshev_polynomial_v(Operand x, Tensor n) -> Tensor
    = tl_orthogonal_polynomial(TL_CHEBYSHEV_V, x, n)
_chebyshev_polynomial_w(Tensor x, Operand n) -> Tensor
    = tl_orthogonal_polynomial(TL_CHEBYSHEV_W, x, n)
    Chebyshev's polynomial of the fourth kind, of degree n.
_chebyshev_polynomial_w(Operand x, Tensor n) -> Tensor
    = tl_orthogonal_polynomial(TL_CHEBYSHEV_W, x, n)
_shifted_chebyshev_polynomial_t(Tensor x, Operand n) -> Tensor
    = tl_orthogonal_polynomial(TL_SHIFTED_CHEBYSHEV_T, x, n)
    chebyshev_polynomial_t() of 2 * x - 1.
_shifted_chebyshev_polynomial_t(Operand x, Tensor n) -> Tensor
    = tl_orthogonal_polynomial(TL_SHIFTED_CHEBYSHEV_T, x, n)
_shifted_chebyshev_polynomial_u(Tensor x, Operand n) -> Tensor
    = tl_orthogonal_polynomial(TL_SHIFTED_CHEBYSHEV_U, x, n)
    chebyshev_polynomial_u() of 2 * x - 1.
_shifted_chebyshev_polynomial_u(Operand x, Tensor n) -> Tensor
    = tl_orthogonal_polynomial(TL_SHIFTED_CHEBYSHEV_U, x, n)
_shifted_chebyshev_polynomial_v(Tensor x, Operand n) -> Tensor
    = tl_orthogonal_polynomial(TL_SHIFTED_CHEBYSHEV_V, x, n)
    chebyshev_polynomial_v() of 2 * x - 1.
_shifted_chebyshev_polynomial_v(Operand x, Tensor n) -> Tensor
    = tl_orthogonal_polynomial(TL_SHIFTED_CHEBYSHEV_V, x, n)
_shifted_chebyshev_polynomial_w(Tensor x, Operand n) -> Tensor
    = tl_orthogonal_polynomial(TL_SHIFTED_CHEBYSHEV_W, x, n)
    chebyshev_polynomial_w() of 2 * x - 1.
_shifted_chebyshev_polynomial_w(Operand x, Tensor n) -> Tensor
    = tl_orthogonal_polynomial(TL_SHIFTED_CHEBYSHEV_W, x, n)
_hermite_polynomial_h(Tensor x, Operand n) -> Tensor
    = tl_orthogonal_polynomial(TL_HERMITE_H, x, n)
    The physicists' Hermite polynomial of degree n.
_hermite_polynomial_h(Operand x, Tensor n) -> Tensor
    = tl_orthogonal_polynomial(TL_HERMITE_H, x, n)
_hermite_polynomial_he(Tensor x, Operand n) -> Tensor
    = tl_orthogonal_polynomial(TL_HERMITE_HE, x, n)
    The probabilists' Hermite polynomial of degree n.
_hermite_polynomial_he(Operand x, Tensor n) -> Tensor
    = tl_orthogonal_polynomial(TL_HERMITE_HE, x, n)
_laguerre_polynomial_l(Tensor x, Operand n) -> Tensor
    = tl_orthogonal_polynomial(TL_LAGUERRE_L, x, n)
    Laguerre's polynomial of degree n.
_laguerre_polynomial_l(Operand x, Tensor n) -> Tensor
    = tl_orthogonal_polynomial(TL_LAGUERRE_L, x, n)
_legendre_polynomial_p(Tensor x, Operand n) -> Tensor
    = tl_orthogonal_polynomial(TL_LEGENDRE_P, x, n)
    Legendre's polynomial of degree n.
_legendre_polynomial_p(Operand x, Tensor n) -> Tensor
    = tl_orthogonal_polynomial(TL_LEGENDRE_P, x, n)
