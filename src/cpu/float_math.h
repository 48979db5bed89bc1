/* Exponentials, logarithms and sines without branches or calls, so that a loop over them vectorises. They are within
 * about 2 ulp. The float32 polynomials are minimax fits over the ranges given, lowest power first. */
#ifndef TALLOW_CPU_FLOAT_MATH_H
#define TALLOW_CPU_FLOAT_MATH_H

#include <math.h>

#include "core/dtype.h"
#include "core/error.h"
#include "cpu/map_loops.h"

#if defined(ISA_AVX2) || defined(ISA_AVX512) || defined(ISA_NEON)
#define mul_add(a, b, c) _Generic((a) * (b), float : fmaf, default : fma)(a, b, c)
#else
#define mul_add(a, b, c) ((a) * (b) + (c))
#endif

ALWAYS_INLINE float horner(float x, const float *coefficients, int count) {
    float sum = coefficients[count - 1];
#pragma GCC unroll 8
    for (int i = count - 2; i >= 0; i--) sum = mul_add(sum, x, coefficients[i]);
    return sum;
}

ALWAYS_INLINE double horner_double(double x, const double *coefficients, int count) {
    double sum = coefficients[count - 1];
#pragma GCC unroll 16
    for (int i = count - 2; i >= 0; i--) sum = mul_add(sum, x, coefficients[i]);
    return sum;
}

#define POLYNOMIAL(x, coefficients) \
    _Generic((x), float : horner, default : horner_double)(x, coefficients, COUNT_OF(coefficients))

/* log 2 in two parts. The first is short, so that its product with an exponent is exact. */
static const float LN2_HIGH = 0x1.62e4p-1F, LN2_LOW = 0x1.7f7d1cp-20F;

ALWAYS_INLINE float power_of_two(int32_t exponent) { return float_from_bits((uint32_t)(exponent + 127) << 23); }

/* exp(r) - 1, for |r| <= log(2) / 2. */
ALWAYS_INLINE float small_expm1(float r) {
    static const float series[] = {0.49999997F, 0.16666546F, 0.041667435F, 0.008366259F, 0.0013870646F};
    return mul_add(POLYNOMIAL(r, series), r * r, r);
}

/* Splits exp x as 2^exponent (1 + result). */
ALWAYS_INLINE float split_exp(float x, int32_t *exponent) {
    const float rounder = 0x1.8p23F; /* a sum with this is a whole number, which its low bits hold */
    float shifted = mul_add(x, (float)M_LOG2E, rounder), k = shifted - rounder;
    *exponent = (int32_t)(float_bits(shifted) - float_bits(rounder));
    return small_expm1(mul_add(k, -LN2_LOW, mul_add(k, -LN2_HIGH, x)));
}

/* Only where the result is a normal number. */
ALWAYS_INLINE float moderate_exp(float x) {
    int32_t exponent;
    float fraction = split_exp(x, &exponent), scale = power_of_two(exponent);
    return mul_add(fraction, scale, scale);
}

/* Two factors reach both the subnormals and infinity. Masked scores skip them, as an underflow can be slow. */
ALWAYS_INLINE float exp_float(float x) {
    int32_t exponent;
    float value = 1 + split_exp(x < -104 ? 0 : x > 89 ? 89 : x, &exponent);
    float scale = x < -104 ? 0 : power_of_two(exponent >> 1);
    return value * scale * power_of_two(exponent - (exponent >> 1));
}

ALWAYS_INLINE float expm1_float(float x) {
    int32_t exponent;
    float fraction = split_exp(x < -20 ? -20 : x > 89 ? 89 : x, &exponent), half = power_of_two(exponent - 1);
    return fabsf(x) < 0x1p-25F ? x : 2 * mul_add(fraction, half, half - 0.5F);
}

/* The k for which x / 2^k is in [sqrt 1/2, sqrt 2). */
ALWAYS_INLINE int32_t nearest_exponent(float x) {
    return (int32_t)(float_bits(x) - float_bits((float)M_SQRT1_2)) >> 23;
}

/* log(x) + correction - shift log 2, for a positive normal x and a correction far below 1. */
ALWAYS_INLINE float moderate_log(float x, float correction, float shift) {
    static const float series[] = {0.3333333F,  -0.25000823F, 0.2000125F,  -0.16623317F,
                                   0.14201263F, -0.13160148F, 0.12764892F, -0.07638549F};
    int32_t exponent = nearest_exponent(x);
    float f = float_from_bits(float_bits(x) - ((uint32_t)exponent << 23)) - 1;
    float k = (float)exponent - shift;
    float rest = mul_add(mul_add(POLYNOMIAL(f, series), f, -0.5F), f * f, mul_add(k, LN2_LOW, correction));
    return mul_add(k, LN2_HIGH, f + rest);
}

/* `value`, unless x is one of the special arguments of a logarithm. */
ALWAYS_INLINE float log_or_special(float x, float value) {
    float special = x == 0 ? -INFINITY : NAN;
    return x == INFINITY ? x : x > 0 ? value : special;
}

ALWAYS_INLINE float log_float(float x) {
    return log_or_special(x, moderate_log(x < 0x1p-126F ? x * 0x1p23F : x, 0, x < 0x1p-126F ? 23 : 0));
}

ALWAYS_INLINE float log1p_float(float x) {
    float sum = 1 + x, lost = x - (sum - 1);
    return x == 0 ? x : log_or_special(sum, moderate_log(sum, lost / sum, 0));
}

ALWAYS_INLINE float tanh_float(float x) {
    static const float series[] = {-0.3333328F, 0.1333141F, -0.05373714F, 0.020630825F, -0.005695813F};
    float size = fabsf(x) > 10 ? 10 : fabsf(x), square = size * size;
    float near = mul_add(POLYNOMIAL(square, series) * square, size, size);
    float far = 1 - 2 / (moderate_exp(2 * size) + 1);
    return copysignf(size < 0.625F ? near : far, x);
}

ALWAYS_INLINE float erf_float(float x) {
    static const float series[] = {0.12837917F,  -0.37612626F,   0.11283579F,  -0.026853347F,
                                   0.005187162F, -0.0007997853F, 7.806903e-05F};
    static const float log_erfc[] = {-1.8496056F,   -2.638963F,     -0.8431687F,   -0.041279294F,
                                     0.0094845295F, -0.0015061275F, 9.6969874e-05F}; /* of 1 + t, for t in [0, 3] */
    float size = fabsf(x) > 4 ? 4 : fabsf(x);
    float near = mul_add(POLYNOMIAL(size * size, series), size, size);
    float far = 1 - moderate_exp(POLYNOMIAL(size - 1, log_erfc));
    return copysignf(size < 1 ? near : far, x);
}

/* erfinv(x) / x is smooth in w = -log(1 - x^2) up to 5, and in the root of w beyond. */
ALWAYS_INLINE float erfinv_ratio(float w) {
    static const float middle[] = {1.5014094F,      0.24664071F,    -0.004177694F, -0.0012536938F, 0.00021859708F,
                                   -4.4005665e-06F, -3.528152e-06F, 3.440431e-07F, 2.8504221e-08F};
    static const float tails[] = {2.8329768F,    1.0016742F,    0.009440655F,    -0.007622589F,  0.005731653F,
                                  -0.003674052F, 0.0013618094F, 0.000101859376F, -0.00020677356F};
    float near = POLYNOMIAL(w - 2.5F, middle), far = POLYNOMIAL(sqrtf(w) - 3, tails);
    return w < 5 ? near : far;
}

ALWAYS_INLINE float erfinv_float(float x) {
    float ratio = erfinv_ratio(-moderate_log((1 - x) * (1 + x), 0, 0)), special = fabsf(x) == 1 ? INFINITY : NAN;
    return x * (fabsf(x) < 1 ? ratio : special);
}

/* sin(r + quarters pi / 2), for |r| <= pi / 4. */
ALWAYS_INLINE float turned_sine(float r, uint32_t quarters) {
    static const float sine_series[] = {-0.16666655F, 0.008332183F, -0.00019516832F};
    static const float cosine_series[] = {-0.5F, 0.041666646F, -0.0013887301F, 2.4430661e-05F};
    float square = r * r;
    float sine = copysignf(mul_add(POLYNOMIAL(square, sine_series) * square, r, r), r);
    float cosine = mul_add(POLYNOMIAL(square, cosine_series), square, 1);
    return float_from_bits(float_bits(quarters & 1 ? cosine : sine) ^ (quarters & 2) << 30);
}

/* sin(x + quarters pi / 2), or NaN for an angle that needs the C library's long reduction. */
ALWAYS_INLINE float moderate_sine(float x, uint32_t quarters) {
    const float rounder = 0x1.8p23F;
    float shifted = (float)(x * M_2_PI + rounder);
    double k = shifted - rounder, r = x - k * 0x1.921fb544p0 - k * 0x1.0b4611a626331p-34; /* pi / 2 in two parts */
    return fabsf(x) > 0x1p20F ? NAN : turned_sine((float)r, float_bits(shifted) + quarters);
}

/* The next ones follow their float32 namesakes, with Taylor series. */
static const double WIDE_LN2_HIGH = 0x1.62e42feep-1, WIDE_LN2_LOW = 0x1.a39ef35793c76p-33;

ALWAYS_INLINE uint64_t double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

ALWAYS_INLINE double double_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* exp x is `first` times `second` times (1 + fraction), where the two are powers of two. */
typedef struct {
    double first, second, fraction;
} exp_parts;

ALWAYS_INLINE exp_parts split_exp_double(double x) {
    static const double series[] = {1.0 / 2,       1.0 / 6,        1.0 / 24,        1.0 / 120,
                                    1.0 / 720,     1.0 / 5040,     1.0 / 40320,     1.0 / 362880,
                                    1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800};
    const double rounder = 0x1.8p52 + 2046; /* with the biases of both factors' exponents */
    double shifted = mul_add(x, M_LOG2E, rounder), k = shifted - rounder;
    double r = mul_add(k, -WIDE_LN2_LOW, mul_add(k, -WIDE_LN2_HIGH, x));
    uint64_t both = double_bits(shifted), half = both >> 1;
    return (exp_parts){double_from_bits(half << 52), double_from_bits((both - half) << 52),
                       mul_add(POLYNOMIAL(r, series), r * r, r)};
}

ALWAYS_INLINE double exp_double(double x) {
    exp_parts e = split_exp_double(x < -746 ? 0 : x > 710 ? 710 : x);
    return (1 + e.fraction) * (x < -746 ? 0 : e.first) * e.second;
}

ALWAYS_INLINE double expm1_double(double x) {
    exp_parts e = split_exp_double(x < -40 ? -40 : x > 710 ? 710 : x);
    double half = 0.5 * e.first * e.second;
    return fabs(x) < 0x1p-54 ? x : 2 * mul_add(e.fraction, half, half - 0.5);
}

ALWAYS_INLINE double tanh_double(double x) {
    double rise = expm1_double(2 * (fabs(x) > 20 ? 20 : fabs(x)));
    return copysign(rise / (rise + 2), x);
}

/* pi / 2 comes in three parts, of which the first two are short. What is left near a root is a gap too. */
ALWAYS_INLINE double moderate_sine_double(double x, uint64_t quarters) {
    static const double sine_series[] = {
        -1.0 / 6,        1.0 / 120,        -1.0 / 5040,          1.0 / 362880,
        -1.0 / 39916800, 1.0 / 6227020800, -1.0 / 1307674368000, 1.0 / 355687428096000};
    static const double cosine_series[] = {-1.0 / 2,       1.0 / 24,        -1.0 / 720,         1.0 / 40320,
                                           -1.0 / 3628800, 1.0 / 479001600, -1.0 / 87178291200, 1.0 / 20922789888000};
    const double rounder = 0x1.8p52;
    double shifted = mul_add(x, M_2_PI, rounder), k = shifted - rounder;
    double r = mul_add(k, -0x1.3198a2e037073p-69, mul_add(k, -0x1.0b4611a6p-34, mul_add(k, -0x1.921fb544p0, x)));
    double square = r * r, cosine = mul_add(POLYNOMIAL(square, cosine_series), square, 1);
    double sine = copysign(mul_add(POLYNOMIAL(square, sine_series) * square, r, r), k == 0 ? x : r);
    quarters += double_bits(shifted);
    uint64_t odd = -(quarters & 1), bits = (double_bits(cosine) & odd) | (double_bits(sine) & ~odd);
    return ((fabs(x) > 0x1p20) | (fabs(r) < fabs(k) * 0x1p-60)) ? NAN : double_from_bits(bits ^ (quarters & 2) << 62);
}

/* log(1 + f) is 2 atanh(s) for s = f / (2 + f), and 2 s is f - s f. */
ALWAYS_INLINE double log_double(double x) {
    static const double series[] = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11,
                                    2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21};
    uint64_t bits = double_bits(x < 0x1p-1022 ? x * 0x1p52 : x);
    uint64_t biased = (bits + double_bits(1) - double_bits(M_SQRT1_2)) >> 52;
    double f = double_from_bits(bits + double_bits(1) - (biased << 52)) - 1, s = f / (2 + f);
    double k = double_from_bits(double_bits(0x1p52) | biased) - (x < 0x1p-1022 ? 0x1p52 + 1075 : 0x1p52 + 1023);
    double rest = mul_add(s, mul_add(POLYNOMIAL(s * s, series), s * s, -f), k * WIDE_LN2_LOW);
    double special = x == 0 ? -INFINITY : NAN;
    return x == INFINITY ? x : x > 0 ? mul_add(k, WIDE_LN2_HIGH, f + rest) : special;
}

ALWAYS_INLINE double log1p_double(double x) {
    double sum = 1 + x, lost = (x - (sum - 1)) / sum;
    return x == 0 ? x : log_double(sum) + (((sum > 0) & (sum < INFINITY)) ? lost : 0);
}

/* The spare digits of a double make exact powers come out exact. */
ALWAYS_INLINE float pow_float(float x, float y) {
    float size = (float)exp_double(y * log_double(fabsf(x)));
    size = ((fabsf(x) == 1) | (y == 0)) ? 1 : size;
    float for_whole = truncf(y / 2) * 2 == y ? size : copysignf(size, x);
    float for_fraction = ((x < 0) & (x != -INFINITY)) ? NAN : size;
    return truncf(y) == y ? for_whole : for_fraction;
}

#endif
