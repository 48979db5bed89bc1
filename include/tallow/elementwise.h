/* Elementwise ops. Operands broadcast and promote as in PyTorch, and any of them may be a number from tl_real or its
 * kin. */
#ifndef TALLOW_ELEMENTWISE_H
#define TALLOW_ELEMENTWISE_H

#include "tallow/base.h"

TL_API tl_tensor *tl_neg(tl_tensor *x);
TL_API tl_tensor *tl_abs(tl_tensor *x);
TL_API tl_tensor *tl_sign(tl_tensor *x);
TL_API tl_tensor *tl_floor(tl_tensor *x);
TL_API tl_tensor *tl_ceil(tl_tensor *x);
TL_API tl_tensor *tl_trunc(tl_tensor *x);
TL_API tl_tensor *tl_round(tl_tensor *x);
TL_API tl_tensor *tl_round_to(tl_tensor *x, int64_t decimals);
TL_API tl_tensor *tl_frac(tl_tensor *x);
TL_API tl_tensor *tl_sinc(tl_tensor *x);
TL_API tl_tensor *tl_signbit(tl_tensor *x);
TL_API tl_tensor *tl_bitwise_not(tl_tensor *x);
TL_API tl_tensor *tl_logical_not(tl_tensor *x);
TL_API tl_tensor *tl_isnan(tl_tensor *x);
TL_API tl_tensor *tl_isinf(tl_tensor *x);
TL_API tl_tensor *tl_isfinite(tl_tensor *x);
TL_API tl_tensor *tl_square(tl_tensor *x);
TL_API tl_tensor *tl_reciprocal(tl_tensor *x);
TL_API tl_tensor *tl_sqrt(tl_tensor *x);
TL_API tl_tensor *tl_rsqrt(tl_tensor *x);
TL_API tl_tensor *tl_exp(tl_tensor *x);
TL_API tl_tensor *tl_exp2(tl_tensor *x);
TL_API tl_tensor *tl_expm1(tl_tensor *x);
TL_API tl_tensor *tl_log(tl_tensor *x);
TL_API tl_tensor *tl_log2(tl_tensor *x);
TL_API tl_tensor *tl_log10(tl_tensor *x);
TL_API tl_tensor *tl_log1p(tl_tensor *x);
TL_API tl_tensor *tl_sigmoid(tl_tensor *x);
TL_API tl_tensor *tl_sin(tl_tensor *x);
TL_API tl_tensor *tl_cos(tl_tensor *x);
TL_API tl_tensor *tl_tan(tl_tensor *x);
TL_API tl_tensor *tl_asin(tl_tensor *x);
TL_API tl_tensor *tl_acos(tl_tensor *x);
TL_API tl_tensor *tl_atan(tl_tensor *x);
TL_API tl_tensor *tl_sinh(tl_tensor *x);
TL_API tl_tensor *tl_cosh(tl_tensor *x);
TL_API tl_tensor *tl_tanh(tl_tensor *x);
TL_API tl_tensor *tl_asinh(tl_tensor *x);
TL_API tl_tensor *tl_acosh(tl_tensor *x);
TL_API tl_tensor *tl_atanh(tl_tensor *x);
TL_API tl_tensor *tl_erf(tl_tensor *x);
TL_API tl_tensor *tl_erfc(tl_tensor *x);
TL_API tl_tensor *tl_erfinv(tl_tensor *x);

TL_API tl_tensor *tl_add(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_sub(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_mul(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_div(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_floor_divide(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_remainder(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_fmod(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_pow(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_atan2(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_hypot(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_copysign(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_maximum(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_minimum(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_fmax(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_fmin(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_gcd(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_lcm(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_heaviside(tl_tensor *x, tl_tensor *at_zero);

/* a + alpha b and a - alpha b. `alpha` is a number, or TL_NONE for 1. */
TL_API tl_tensor *tl_add_scaled(tl_tensor *a, tl_tensor *b, tl_tensor *alpha);
TL_API tl_tensor *tl_sub_scaled(tl_tensor *a, tl_tensor *b, tl_tensor *alpha);

/* `mode` is "floor", "trunc", or NULL for true division. */
TL_API tl_tensor *tl_div_rounded(tl_tensor *a, tl_tensor *b, const char *mode);

/* x + value a b and x + value a / b. `value` is a number, or TL_NONE for 1. */
TL_API tl_tensor *tl_addcmul(tl_tensor *x, tl_tensor *a, tl_tensor *b, tl_tensor *value);
TL_API tl_tensor *tl_addcdiv(tl_tensor *x, tl_tensor *a, tl_tensor *b, tl_tensor *value);
TL_API tl_tensor *tl_lerp(tl_tensor *start, tl_tensor *end, tl_tensor *weight);

TL_API tl_tensor *tl_eq(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_ne(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_lt(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_le(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_gt(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_ge(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_logical_and(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_logical_or(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_logical_xor(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_bitwise_and(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_bitwise_or(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_bitwise_xor(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_bitwise_left_shift(tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_bitwise_right_shift(tl_tensor *a, tl_tensor *b);

TL_API tl_tensor *tl_where(tl_tensor *condition, tl_tensor *a, tl_tensor *b);
TL_API tl_tensor *tl_masked_fill(tl_tensor *x, tl_tensor *mask, tl_tensor *value);

/* One of the bounds may be TL_NONE. */
TL_API tl_tensor *tl_clamp(tl_tensor *x, tl_tensor *min, tl_tensor *max);

/* A replacement of TL_NONE is 0, the dtype's largest finite value, and its lowest. */
TL_API tl_tensor *tl_nan_to_num(tl_tensor *x, tl_tensor *nan, tl_tensor *posinf, tl_tensor *neginf);

TL_API tl_tensor *tl_isclose(tl_tensor *a, tl_tensor *b, double rtol, double atol, bool equal_nan);

/* x rounded to the nearest of (level - zero_point) scale, for levels from low to high. There is a scale and a zero
 * point for each slice along `dim`, or one if that is absent. The gradient passes wherever x was in range. */
TL_API tl_tensor *tl_fake_quantize(tl_tensor *x, tl_tensor *scale, tl_tensor *zero_point, int64_t dim, int64_t low,
                                   int64_t high);

/* These wait for the device. They give false on failure too. */
TL_API bool tl_allclose(tl_tensor *a, tl_tensor *b, double rtol, double atol, bool equal_nan);
TL_API bool tl_equal(tl_tensor *a, tl_tensor *b);

#endif
