/* Special functions, element by element. Integers become the default float. */
#ifndef TALLOW_SPECIAL_H
#define TALLOW_SPECIAL_H

#include "tallow/base.h"

TL_API tl_tensor *tl_lgamma(tl_tensor *x);
TL_API tl_tensor *tl_digamma(tl_tensor *x);
TL_API tl_tensor *tl_polygamma(int64_t order, tl_tensor *x);

/* x log(y) and x log(1 + y), which are 0 where x is. */
TL_API tl_tensor *tl_xlogy(tl_tensor *x, tl_tensor *y);
TL_API tl_tensor *tl_xlog1py(tl_tensor *x, tl_tensor *y);

TL_API tl_tensor *tl_logaddexp(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_logaddexp2(tl_tensor *a, tl_tensor *b);

/* x is first clamped to [eps, 1 - eps], unless eps is negative. */
TL_API tl_tensor *tl_logit(tl_tensor *x, double eps);

/* The logarithm of the multivariate gamma function, and -x log(x). */
TL_API tl_tensor *tl_mvlgamma(tl_tensor *x, int64_t dims);
TL_API tl_tensor *tl_entr(tl_tensor *x);

/* The standard normal's distribution function, its logarithm, and exp(x^2) erfc(x). All are accurate in the tails. */
TL_API tl_tensor *tl_ndtr(tl_tensor *x);
TL_API tl_tensor *tl_log_ndtr(tl_tensor *x);
TL_API tl_tensor *tl_erfcx(tl_tensor *x);

/* The inverse of tl_ndtr. */
TL_API tl_tensor *tl_ndtri(tl_tensor *p);

/* The regularised incomplete gamma functions, lower and upper. By `a` they can be differentiated only once. */
TL_API tl_tensor *tl_igamma(tl_tensor *a, tl_tensor *x);
TL_API tl_tensor *tl_igammac(tl_tensor *a, tl_tensor *x);

/* Hurwitz's zeta function, the sum of (q + k)^-s over k = 0, 1, ... It has no derivative by s. */
TL_API tl_tensor *tl_zeta(tl_tensor *s, tl_tensor *q);

/* Airy's function, Bessel's functions of the first and second kind, and sin(x) / x. */
TL_API tl_tensor *tl_airy_ai(tl_tensor *x);
TL_API tl_tensor *tl_bessel_j0(tl_tensor *x);
TL_API tl_tensor *tl_bessel_j1(tl_tensor *x);
TL_API tl_tensor *tl_bessel_y0(tl_tensor *x);
TL_API tl_tensor *tl_bessel_y1(tl_tensor *x);
TL_API tl_tensor *tl_spherical_bessel_j0(tl_tensor *x);

/* The modified Bessel functions. Those that end in e are scaled: I by exp(-|x|), and K by exp(x). */
TL_API tl_tensor *tl_i0(tl_tensor *x);
TL_API tl_tensor *tl_i1(tl_tensor *x);
TL_API tl_tensor *tl_k0(tl_tensor *x);
TL_API tl_tensor *tl_k1(tl_tensor *x);
TL_API tl_tensor *tl_i0e(tl_tensor *x);
TL_API tl_tensor *tl_i1e(tl_tensor *x);
TL_API tl_tensor *tl_k0e(tl_tensor *x);
TL_API tl_tensor *tl_k1e(tl_tensor *x);

typedef enum {
    TL_CHEBYSHEV_T,
    TL_CHEBYSHEV_U,
    TL_CHEBYSHEV_V,
    TL_CHEBYSHEV_W,
    TL_HERMITE_H,
    TL_HERMITE_HE,
    TL_LAGUERRE_L,
    TL_LEGENDRE_P,
    TL_SHIFTED_CHEBYSHEV_T, /* these are of 2 x - 1 */
    TL_SHIFTED_CHEBYSHEV_U,
    TL_SHIFTED_CHEBYSHEV_V,
    TL_SHIFTED_CHEBYSHEV_W,
} tl_polynomial_family;

/* A degree is rounded towards zero, and is at most 1e7. A negative one gives 0. */
TL_API tl_tensor *tl_orthogonal_polynomial(tl_polynomial_family family, tl_tensor *x, tl_tensor *degree);

/* As the C library's functions of these names. tl_frexp gives the mantissa and an int32 exponent. */
TL_API tl_tensor *tl_ldexp(tl_tensor *x, tl_tensor *exponent);
TL_API tl_pair tl_frexp(tl_tensor *x);
TL_API tl_tensor *tl_nextafter(tl_tensor *from, tl_tensor *to);

#endif
