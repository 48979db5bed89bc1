/* The m_ functions of scalar.def on the CPU. Those of float32, and the common ones of float64, vectorise as in
 * float_math.h, and are within 4 ulp. One that LEAVES_GAPS gives NaN for its rare and hard arguments, which its loop
 * then takes through float64 one by one. */
#ifndef TALLOW_CPU_SCALAR_FUNCTIONS_H
#define TALLOW_CPU_SCALAR_FUNCTIONS_H

#include "core/special_math.h"
#include "cpu/float_math.h"

#define LEAVES_GAPS(fn)                                                                                              \
    (((fn) >= FN_sin && (fn) <= FN_tan) || ((fn) >= FN_floor_divide && (fn) <= FN_remainder) || (fn) == FN_lgamma || \
     (fn) == FN_polygamma || (fn) == FN_scaled_i || (fn) == FN_ndtri)
#define LEAVES_WIDE_GAPS(fn) (((fn) >= FN_sin && (fn) <= FN_tan) || (fn) == FN_sinh || (fn) == FN_cosh)

/* value 2^exponent, in two factors that reach both the subnormals and infinity. */
ALWAYS_INLINE float scaled_up(float value, int32_t exponent) {
    return value * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1));
}

ALWAYS_INLINE float exp2_float(float x) {
    const float rounder = 0x1.8p23F;
    float bounded = x < -151 ? -151 : x > 129 ? 129 : x, shifted = bounded + rounder;
    return scaled_up(1 + small_expm1((bounded - (shifted - rounder)) * (float)M_LN2),
                     (int32_t)(float_bits(shifted) - float_bits(rounder)));
}

/* To the base whose logarithms of 2 and of e are given. Whole powers of 2 and of 10 come out exact. */
ALWAYS_INLINE float log_to_base(float x, double of_two, double of_e) {
    float normal = x < 0x1p-126F ? x * 0x1p23F : x, k = (float)nearest_exponent(normal);
    return log_or_special(x, (float)((k - (x < 0x1p-126F ? 23.0F : 0)) * of_two + moderate_log(normal, 0, k) * of_e));
}

ALWAYS_INLINE float log2_float(float x) { return log_to_base(x, 1, M_LOG2E); }
ALWAYS_INLINE float log10_float(float x) { return log_to_base(x, M_LN2 * M_LOG10E, M_LOG10E); }
ALWAYS_INLINE float sin_float(float x) { return moderate_sine(x, 0); }
ALWAYS_INLINE float cos_float(float x) { return moderate_sine(x, 1); }
ALWAYS_INLINE double sin_double(double x) { return moderate_sine_double(x, 0); }
ALWAYS_INLINE double cos_double(double x) { return moderate_sine_double(x, 1); }
ALWAYS_INLINE float tan_float(float x) { return moderate_sine(x, 0) / moderate_sine(x, 1); }
ALWAYS_INLINE double tan_double(double x) { return moderate_sine_double(x, 0) / moderate_sine_double(x, 1); }

/* The arcsine of |x| up to 1/2, and beyond that half its arccosine. */
ALWAYS_INLINE float small_arc(float x) {
    static const float series[] = {0.16666754F, 0.07495253F, 0.04547591F, 0.024152815F, 0.042210512F};
    float size = fabsf(x), square = size <= 0.5F ? x * x : (1 - size) / 2, root = size <= 0.5F ? size : sqrtf(square);
    return mul_add(POLYNOMIAL(square, series) * square, root, root);
}

ALWAYS_INLINE float asin_float(float x) {
    float arc = small_arc(x);
    return copysignf(fabsf(x) <= 0.5F ? arc : (float)M_PI_2 - 2 * arc, x);
}

ALWAYS_INLINE float acos_float(float x) {
    float arc = copysignf(small_arc(x), x);
    return fabsf(x) <= 0.5F ? (float)M_PI_2 - arc : (x < 0 ? (float)M_PI : 0) + 2 * arc;
}

ALWAYS_INLINE float atan2_float(float y, float x) {
    static const float series[] = {-0.33333153F, 0.19993769F, -0.14211024F, 0.10665892F,
                                   -0.07551989F, 0.04320933F, -0.01636643F, 0.0029203282F}; /* over [0, 1] */
    float rise = fabsf(y), run = fabsf(x), ratio = (rise > run ? run : rise) / (rise > run ? rise : run);
    ratio = rise == run ? (rise == 0 ? 0.0F : 1.0F) : ratio;
    float angle = mul_add(POLYNOMIAL(ratio * ratio, series) * (ratio * ratio), ratio, ratio);
    angle = rise > run ? (float)M_PI_2 - angle : angle;
    return copysignf((int32_t)float_bits(x) < 0 ? (float)M_PI - angle : angle, y);
}

ALWAYS_INLINE float atan_float(float x) { return atan2_float(x, 1); }

/* A ratio above tan(pi / 8) is turned back by pi / 4. */
ALWAYS_INLINE double atan2_double(double y, double x) {
    static const double series[] = {-0.3333333333333333,  0.1999999999999552,   -0.14285714284666542,
                                    0.11111111015256361,  -0.09090904578123903, 0.07692183190826087,
                                    -0.06664511447381948, 0.0585814891280221,   -0.0508544973794026,
                                    0.03923165829558719,  -0.01917688711906226};
    double rise = fabs(y), run = fabs(x), ratio = (rise > run ? run : rise) / (rise > run ? rise : run);
    ratio = rise == run ? (rise == 0 ? 0.0 : 1.0) : ratio;
    double t = ratio > M_SQRT2 - 1 ? (ratio - 1) / (ratio + 1) : ratio;
    double angle = mul_add(POLYNOMIAL(t * t, series) * (t * t), t, t) + (ratio > M_SQRT2 - 1 ? M_PI_4 : 0);
    angle = rise > run ? M_PI_2 - angle : angle;
    return copysign(copysign(1, x) < 0 ? M_PI - angle : angle, y);
}

ALWAYS_INLINE double atan_double(double x) { return atan2_double(x, 1); }
ALWAYS_INLINE double asin_double(double x) { return atan2_double(x, sqrt((1 - x) * (1 + x))); }
ALWAYS_INLINE double acos_double(double x) { return atan2_double(sqrt((1 - x) * (1 + x)), x); }

/* exp(|x|) / 2, which is finite a little further than exp is. */
ALWAYS_INLINE float half_exp(float x) {
    int32_t exponent;
    float value = 1 + split_exp(fabsf(x) > 90 ? 90 : fabsf(x), &exponent);
    return scaled_up(value, exponent - 1);
}

ALWAYS_INLINE float cosh_float(float x) { return half_exp(x) + 0.25F / half_exp(x); }

ALWAYS_INLINE float sinh_float(float x) {
    static const float series[] = {1.0F / 6, 1.0F / 120, 1.0F / 5040, 1.0F / 362880};
    float near = mul_add(POLYNOMIAL(x * x, series) * (x * x), x, x);
    return copysignf(fabsf(x) < 1 ? near : half_exp(x) - 0.25F / half_exp(x), x);
}

/* Both leave a gap where exp overflows. */
ALWAYS_INLINE double cosh_double(double x) {
    double rise = exp_double(fabs(x));
    return fabs(x) > 709 ? NAN : rise / 2 + 0.5 / rise;
}

ALWAYS_INLINE double sinh_double(double x) {
    double rise = expm1_double(fabs(x));
    return copysign((rise + rise / (rise + 1)) / 2, x);
}

ALWAYS_INLINE float atanh_float(float x) {
    float size = fabsf(x), rest = 2 * size / (1 - size);
    return copysignf(log1p_float(size < 0.5F ? mul_add(size, rest, 2 * size) : rest) / 2, x);
}

/* erfc(a) exp(a^2) (1 + a) is smooth in a / (2 + a). What the square loses by rounding is put back. */
ALWAYS_INLINE float erfc_float(float x) {
    static const float series[] = {-0.25675648F, -0.77034074F, 0.69894296F, 0.10895198F, -0.186766F,
                                   -0.08188523F, -0.0678263F,  0.19704862F, -0.07722993F};
    float size = fabsf(x) > 11 ? 11 : fabsf(x), q = size / (2 + size), square = size * size;
    float lost = (float)((double)size * size - square), factor = mul_add(POLYNOMIAL(q, series), q, 1) / (1 + size);
    float tail = exp_float(-square) * mul_add(factor, -lost, factor);
    return x < 0 ? 2 - tail : tail;
}

/* Within 2^-23 of the true value, as 1 + erf would be. The logarithm of the smaller tail is a minimax fit over [0, 6].
 */
ALWAYS_INLINE float normal_share_float(float x) {
    static const float series[] = {-0.797888998F,    -0.318257322F,    -0.0365353831F,  0.00513190438F,
                                   -0.000285993657F, -4.81395084e-05F, 1.03491754e-05F, -5.86940716e-07F};
    float size = fabsf(x) > 6 ? 6 : fabsf(x), tail = 0.5F * moderate_exp(size * POLYNOMIAL(size, series));
    return x > 0 ? 1 - tail : x < -6 ? 0 : tail;
}

/* Chebyshev fits: of erf(x) / x - 1 in x^2 up to 1, and of erfc(x) exp(x^2) in (x - 2.5) / (x + 2.5) up to 6. */
ALWAYS_INLINE double erf_double(double x) {
    static const double series[] = {0.12837916709551256,     -0.37612638903183543,   0.11283791670945006,
                                    -0.02686617064323777,    0.0052239776071164225,  -0.0008548325975389692,
                                    0.00012055294904839707,  -1.492473690741966e-05, 1.6447424703317362e-06,
                                    -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10};
    static const double tail[] = {0.2108063640611436,      -0.37173673394897294,    0.2517131932174488,
                                  -0.12503305237891782,    0.03992253907546523,     -0.003993701160123029,
                                  -0.0026423659518134547,  0.0008759152875774328,   0.0002283799633257643,
                                  -0.00012887483134837842, -3.4175718896856294e-05, 1.8596747731144528e-05,
                                  7.499735050763299e-06,   -2.2328516517555215e-06, -1.587633893127344e-06};
    double size = fabs(x) > 6 ? 6 : fabs(x), near = mul_add(POLYNOMIAL(size * size, series), size, size);
    double far = 1 - exp_double(-size * size) * POLYNOMIAL((size - 2.5) / (size + 2.5), tail);
    return copysign(size < 1 ? near : far, x);
}

ALWAYS_INLINE double normal_share_double(double x) { return (1 + erf_double(x * M_SQRT1_2)) / 2; }

/* Of the orders 0 and 1: the power series up to 9, and the asymptotic one beyond. */
ALWAYS_INLINE float bessel_i_scaled_float(float x, int order) {
    float size = fabsf(x), small = size > 9 ? 9 : size, near = 1, far = 1, ratio = 1 / (size < 9 ? 72 : 8 * size);
#pragma GCC unroll 16
    for (int k = 16; k > 0; k--)
        near = mul_add(near, small * small * (order ? 0.25F / (float)(k * k + k) : 0.25F / (float)(k * k)), 1);
#pragma GCC unroll 12
    for (int k = 12; k > 0; k--)
        far = mul_add(far, ratio * ((float)(4 * k * (k - 1) + (order ? -3 : 1)) * (1 / (float)k)), 1);
    float value = size > 9 ? far / (sqrtf(size) * 2.5066283F) : near * moderate_exp(-small) * (order ? small / 2 : 1);
    return order > 1 ? NAN : order ? copysignf(value, x) : value;
}

ALWAYS_INLINE float normal_quantile_float(float p) {
    float w = -moderate_log(4 * p * (1 - p), 0, 0);
    return ((p > 0x1p-24F) & (p < 1)) ? (2 * p - 1) * (float)M_SQRT2 * erfinv_ratio(w) : NAN;
}

/* While the quotient is below 2^29, each step is exact in double. */
ALWAYS_INLINE float fmod_float(float x, float y) {
    double quotient = trunc((double)x / y);
    return fabs(quotient) < 0x1p29 ? copysignf((float)(x - quotient * y), x) : NAN;
}

/* sin(pi x) / pi, for |x| <= 1/2. */
ALWAYS_INLINE double half_turn_sine(double x) {
    static const double series[] = {
        1, -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880, -1.0 / 39916800, 1.0 / 6227020800, -1.0 / 1307674368000};
    return x * POLYNOMIAL(M_PI * M_PI * x * x, series);
}

/* The next two cancel near their roots, and so work in double. This is Stirling's series, eight steps further up. */
ALWAYS_INLINE float lgamma_float(float x) {
    static const double series[] = {1.0 / 12,   -1.0 / 360,      1.0 / 1260, -1.0 / 1680,
                                    1.0 / 1188, -691.0 / 360360, 1.0 / 156};
    double wide = x, z = wide < 0 ? 1 - wide : wide, pair = z * (z + 7), up = z < 8 ? z + 8 : z, r = 1 / up;
    double steps = z < 8 ? pair * (pair + 6) * (pair + 10) * (pair + 12) : 1;
    double stirling = (up - 0.5) * log_double(up) - up + 0.91893853320467274 + r * POLYNOMIAL(r * r, series);
    double rest = log_double(wide < 0 ? fabs(half_turn_sine(wide - rint(wide))) / steps : steps);
    return ((x == 1) | (x == 2)) ? 0 : (float)((wide < 0 ? -stirling : stirling) - rest);
}

ALWAYS_INLINE float polygamma_float(float x, int order) {
    double wide = x, n = order, z = wide < 0 ? 1 - wide : wide, turn = wide - rint(wide);
    double value = polygamma_sums(z, n) + (n == 0 ? log_double(stepped_up(z)) : 0);
    double cotangent = M_PI * half_turn_sine(0.5 - fabs(turn)) / half_turn_sine(turn);
    double mirrored = n == 0 ? value - cotangent : M_PI * M_PI + cotangent * cotangent - value;
    return (float)((n >= 2) | ((wide <= 0) & (turn == 0)) ? NAN : wide < 0 ? mirrored : value);
}

/* A first guess that is good to 1%, then Halley's method. */
static inline double erfinv_double(double x) {
    double size = fabs(x);
    if (!(size < 1)) return size == 1 ? x * INFINITY : NAN;
    double w = -log1p(-size * size) / 0.147, t = M_2_PI / 0.147 - w * 0.147 / 2;
    double y = size < 0.01 ? size / M_2_SQRTPI : sqrt(sqrt(t * t + w) - t);
    for (int i = 0; i < 3; i++) {
        double excess = size < 0.5 ? erf(y) - size : 1 - size - erfc(y);
        y -= excess / (M_2_SQRTPI * exp(-y * y) + y * excess);
    }
    return copysign(y, x);
}

/* No square of a float overflows a double. */
static inline float hypot_float(float x, float y) {
    float length = (float)sqrt((double)x * x + (double)y * y);
    return ((fabsf(x) == INFINITY) | (fabsf(y) == INFINITY)) ? INFINITY : length;
}

/* Plain lgamma writes a global. */
static inline double lgamma_double(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

#define OWN(name, x) _Generic((x), float : name##_float, default : name##_double)(x)
#define OWN_FLOAT(name, x) _Generic((x), float : name##_float, default : name)(x)
#define m_exp(x) OWN(exp, x)
#define m_expm1(x) OWN(expm1, x)
#define m_log(x) OWN(log, x)
#define m_log1p(x) OWN(log1p, x)
#define m_tanh(x) OWN(tanh, x)
#define m_erf(x) OWN(erf, x)
#define m_normal_share(x) OWN(normal_share, x)
#define m_erfinv(x) OWN(erfinv, x)
#define m_lgamma(x) OWN(lgamma, x)
#define m_exp2(x) OWN_FLOAT(exp2, x)
#define m_log2(x) OWN_FLOAT(log2, x)
#define m_log10(x) OWN_FLOAT(log10, x)
#define m_sin(x) OWN(sin, x)
#define m_cos(x) OWN(cos, x)
#define m_tan(x) OWN(tan, x)
#define m_asin(x) OWN(asin, x)
#define m_acos(x) OWN(acos, x)
#define m_atan(x) OWN(atan, x)
#define m_sinh(x) OWN(sinh, x)
#define m_cosh(x) OWN(cosh, x)
#define m_atanh(x) OWN_FLOAT(atanh, x)
#define m_erfc(x) OWN_FLOAT(erfc, x)

/* These have only a double form on a GPU, and so no m_. */
#define bessel_i_scaled(x, n) _Generic((x), float : bessel_i_scaled_float, default : bessel_i_scaled)(x, n)
#define normal_quantile(x) OWN_FLOAT(normal_quantile, x)
#define polygamma(x, n) _Generic((x), float : polygamma_float, default : polygamma)(x, n)

#define LIBRARY(name, x) _Generic((x), float : name##f, default : name)
#define m_fabs(x) LIBRARY(fabs, x)(x)
#define m_floor(x) LIBRARY(floor, x)(x)
#define m_ceil(x) LIBRARY(ceil, x)(x)
#define m_trunc(x) LIBRARY(trunc, x)(x)
#define m_rint(x) LIBRARY(rint, x)(x)
#define m_sqrt(x) LIBRARY(sqrt, x)(x)
#define m_asinh(x) LIBRARY(asinh, x)(x)
#define m_acosh(x) LIBRARY(acosh, x)(x)
#define m_copysign(x, y) LIBRARY(copysign, x)(x, y)
#define m_fmod(x, y) _Generic((x), float : fmod_float, default : fmod)(x, y)
#define m_pow(x, y) _Generic((x), float : pow_float, default : pow)(x, y)
#define m_atan2(x, y) _Generic((x), float : atan2_float, default : atan2_double)(x, y)
#define m_hypot(x, y) _Generic((x), float : hypot_float, default : hypot)(x, y)
#define m_fma(x, y, z) LIBRARY(fma, x)(x, y, z)

#endif
