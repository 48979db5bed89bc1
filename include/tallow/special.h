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

/* As the C library's functions of these names. tl_frexp gives the mantissa and an int32 exponent. */
TL_API tl_tensor *tl_ldexp(tl_tensor *x, tl_tensor *exponent);
TL_API tl_pair tl_frexp(tl_tensor *x);
TL_API tl_tensor *tl_nextafter(tl_tensor *from, tl_tensor *to);

#endif
