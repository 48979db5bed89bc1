/* The functions of scalar.def on complex numbers, as real formulas over their parts. Branch cuts are those of C99, and
 * the sign of a zero says which side of one a number is on. */
#include <math.h>

#include "exec/complex.h"

typedef complex_parts number;

/* The parts of the operands are all float32 or all float64, and plain numbers follow them. */
static tl_tensor *real_map(scalar_fn fn, tl_tensors inputs) {
    tl_dtype dtype = TL_FLOAT64;
    for (int i = 0; i < inputs.count; i++)
        if (tl_dtype_of(inputs.items[i]) == TL_FLOAT32) dtype = TL_FLOAT32;
    return exec_map(fn, dtype, scalar_fn_table[fn].result == RESULT_BOOL ? TL_BOOL : dtype, inputs);
}

#define R(fn, ...) real_map(FN_##fn, TL_TENSORS(__VA_ARGS__))
#define BOTH(a, b) exec_map(FN_minimum, TL_BOOL, TL_BOOL, TL_TENSORS(a, b))
#define EITHER(a, b) exec_map(FN_maximum, TL_BOOL, TL_BOOL, TL_TENSORS(a, b))

static tl_tensor *is_zero(tl_tensor *x) { return R(eq, x, tl_real(0)); }
static tl_tensor *halved(tl_tensor *x) { return R(mul, x, tl_real(0.5)); }

/* Whether z came from a real operand, which saves work. */
static bool is_real(number z) {
    return z.im && z.im->is_number && memcmp(z.im->storage->data, &(int64_t){0}, itemsize(z.im->dtype)) == 0;
}

static number negated(number z) { return (number){R(neg, z.re), R(neg, z.im)}; }
static number times_i(number z) { return (number){R(neg, z.im), z.re}; }
static number over_i(number z) { return (number){z.im, R(neg, z.re)}; }
static number scaled(number z, tl_tensor *x) { return (number){R(mul, z.re, x), R(mul, z.im, x)}; }
static number shifted(number z, double x) { return (number){R(add, z.re, tl_real(x)), z.im}; }
static number sum(number a, number b) { return (number){R(add, a.re, b.re), R(add, a.im, b.im)}; }
static number difference(number a, number b) { return (number){R(sub, a.re, b.re), R(sub, a.im, b.im)}; }

static number chosen(tl_tensor *condition, number a, number b) {
    return (number){R(where, condition, a.re, b.re), R(where, condition, a.im, b.im)};
}

static number product_of(number a, number b) {
    if (is_real(b)) return scaled(a, b.re);
    if (is_real(a)) return scaled(b, a.re);
    return (number){R(sub, R(mul, a.re, b.re), R(mul, a.im, b.im)), R(add, R(mul, a.re, b.im), R(mul, a.im, b.re))};
}

/* Smith's method: b is divided by its larger part, so that no square overflows. */
static number quotient(number a, number b) {
    if (is_real(b)) return (number){R(div, a.re, b.re), R(div, a.im, b.re)};
    tl_tensor *flat = R(le, R(abs, b.im), R(abs, b.re));
    tl_tensor *large = R(where, flat, b.re, b.im), *small = R(where, flat, b.im, b.re);
    tl_tensor *ratio = R(where, is_zero(large), small, R(div, small, large));
    tl_tensor *divisor = R(add, large, R(mul, small, ratio));
    tl_tensor *x = R(where, flat, a.re, a.im), *y = R(where, flat, a.im, a.re);
    tl_tensor *im = R(div, R(sub, y, R(mul, x, ratio)), divisor);
    return (number){R(div, R(add, x, R(mul, y, ratio)), divisor), R(where, flat, im, R(neg, im))};
}

static number reciprocal(number z) { return quotient((number){tl_real(1), tl_real(0)}, z); }

static number root(number z) {
    tl_tensor *large = R(sqrt, R(add, halved(R(abs, z.re)), halved(R(hypot, z.re, z.im)))), *height = R(abs, z.im);
    tl_tensor *extreme = EITHER(is_zero(height), R(eq, height, tl_real(INFINITY)));
    tl_tensor *small = R(where, extreme, height, halved(R(div, height, large))), *left = R(lt, z.re, tl_real(0));
    return (number){R(where, left, small, large), R(copysign, R(where, left, large, small), z.im)};
}

/* A factor of zero stays zero, even beside one that has overflowed. */
static tl_tensor *times_sine(tl_tensor *factor, tl_tensor *angle) {
    return R(where, is_zero(angle), angle, R(mul, factor, R(sin, angle)));
}

static number exponential(number z) {
    tl_tensor *length = R(exp, z.re);
    return (number){R(mul, length, R(cos, z.im)), times_sine(length, z.im)};
}

static number exponential_less_one(number z) {
    tl_tensor *sine = R(sin, halved(z.im));
    return (number){R(fma, R(mul, sine, sine), tl_real(-2), R(mul, R(expm1, z.re), R(cos, z.im))),
                    times_sine(R(exp, z.re), z.im)};
}

static number logarithm(number z) { return (number){R(log, R(hypot, z.re, z.im)), R(atan2, z.im, z.re)}; }

static number logarithm_of_one_plus(number z) {
    number far = logarithm(shifted(z, 1));
    tl_tensor *near = halved(R(log1p, R(fma, z.re, R(add, z.re, tl_real(2)), R(mul, z.im, z.im))));
    return (number){R(where, R(lt, R(maximum, R(abs, z.re), R(abs, z.im)), tl_real(0.5)), near, far.re), far.im};
}

static number power(number base, number exponent) {
    number y = exponential(product_of(logarithm(base), exponent)), zero = {tl_real(0), tl_real(0)};
    y = chosen(BOTH(BOTH(is_zero(base.re), is_zero(base.im)), R(lt, tl_real(0), exponent.re)), zero, y);
    return chosen(BOTH(is_zero(exponent.re), is_zero(exponent.im)), (number){tl_real(1), zero.im}, y);
}

static number hyperbolic_sine(number z) {
    return (number){R(mul, R(sinh, z.re), R(cos, z.im)), times_sine(R(cosh, z.re), z.im)};
}

static number hyperbolic_cosine(number z) {
    return (number){R(mul, R(cosh, z.re), R(cos, z.im)), times_sine(R(sinh, z.re), z.im)};
}

/* (tanh x + i tan y) / (1 + i tanh x tan y), in which nothing overflows or cancels. */
static number hyperbolic_tangent(number z) {
    tl_tensor *a = R(tanh, z.re), *b = R(tan, z.im), *both = R(mul, a, b), *cosine = R(cosh, z.re);
    tl_tensor *divisor = R(fma, both, both, tl_real(1));
    return (number){R(div, R(fma, both, b, a), divisor), R(div, R(div, R(div, b, cosine), cosine), divisor)};
}

/* The inverse functions follow Kahan, who splits each root of 1 - z^2 in two. This is Im(conj(a) b). */
static tl_tensor *cross(number a, number b) { return R(sub, R(mul, a.re, b.im), R(mul, a.im, b.re)); }

static number arc_sine(number z) {
    number below = root(shifted(negated(z), 1)), above = root(shifted(z, 1));
    return (number){R(atan2, z.re, product_of(below, above).re), R(asinh, cross(below, above))};
}

static number arc_cosine(number z) {
    number below = root(shifted(negated(z), 1)), above = root(shifted(z, 1));
    return (number){R(mul, R(atan2, below.re, above.re), tl_real(2)), R(asinh, cross(above, below))};
}

static number area_cosine(number z) {
    number below = root(shifted(z, -1)), above = root(shifted(z, 1));
    return (number){R(asinh, R(fma, below.re, above.re, R(mul, below.im, above.im))),
                    R(mul, R(atan2, below.im, above.re), tl_real(2))};
}

static number area_tangent(number z) {
    return scaled(difference(logarithm_of_one_plus(z), logarithm_of_one_plus(negated(z))), tl_real(0.5));
}

/* A real or a bool result has TL_NONE for its second part. */
static number apply(scalar_fn fn, number a, number b, number c) {
    switch (fn) {
    case FN_copy: return a;
    case FN_neg: return negated(a);
    case FN_abs: return (number){R(hypot, a.re, a.im), TL_NONE};
    case FN_eq: return (number){BOTH(R(eq, a.re, b.re), R(eq, a.im, b.im)), TL_NONE};
    case FN_ne: return (number){EITHER(R(ne, a.re, b.re), R(ne, a.im, b.im)), TL_NONE};
    case FN_add: return sum(a, b);
    case FN_sub: return difference(a, b);
    case FN_mul: return product_of(a, b);
    case FN_div: return quotient(a, b);
    case FN_pow: return power(a, b);
    case FN_where: return chosen(a.re, b, c);
    case FN_fma: return sum(product_of(a, b), c);
    case FN_lerp: return sum(product_of(difference(b, a), c), a);
    case FN_sqrt: return root(a);
    case FN_rsqrt: return reciprocal(root(a));
    case FN_exp: return exponential(a);
    case FN_exp2: return exponential(scaled(a, tl_real(M_LN2)));
    case FN_expm1: return exponential_less_one(a);
    case FN_log: return logarithm(a);
    case FN_log2: return scaled(logarithm(a), tl_real(M_LOG2E));
    case FN_log10: return scaled(logarithm(a), tl_real(M_LOG10E));
    case FN_log1p: return logarithm_of_one_plus(a);
    case FN_sigmoid: return reciprocal(shifted(exponential(negated(a)), 1));
    case FN_sinh: return hyperbolic_sine(a);
    case FN_cosh: return hyperbolic_cosine(a);
    case FN_tanh: return hyperbolic_tangent(a);
    case FN_sin: return over_i(hyperbolic_sine(times_i(a)));
    case FN_cos: return hyperbolic_cosine(times_i(a));
    case FN_tan: return over_i(hyperbolic_tangent(times_i(a)));
    case FN_asin: return arc_sine(a);
    case FN_acos: return arc_cosine(a);
    case FN_atan: return over_i(area_tangent(times_i(a)));
    case FN_asinh: return over_i(arc_sine(times_i(a)));
    case FN_acosh: return area_cosine(a);
    case FN_atanh: return area_tangent(a);
    default: return fail_complex(), (number){0};
    }
}

static tl_tensor *converted(tl_tensor *x, tl_dtype dtype) {
    if (!x || x->dtype == dtype) return x;
    if (!x->is_number) return exec_map(FN_copy, x->dtype, dtype, TL_TENSORS(x));
    scalar value;
    return exec_item(x, &value) == TL_OK ? number_new(dtype, scalar_cast(value, x->dtype, dtype)) : NULL;
}

tl_tensor *complex_map(scalar_fn fn, tl_dtype common, tl_dtype result, tl_tensors inputs) {
    number operands[3] = {0};
    tl_dtype part = real_dtype(math_dtype(common));
    for (int i = 0; i < inputs.count; i++) {
        operands[i] = parts_of(inputs.items[i]);
        if (fn != FN_where || i > 0) operands[i].re = converted(operands[i].re, part);
        operands[i].im = converted(operands[i].im, part);
    }
    number y = apply(fn, operands[0], operands[1], operands[2]);
    if (!given(y.im)) return converted(y.re, real_dtype(result));
    return is_complex(result) ? from_parts(y, result) : (fail_complex(), NULL);
}
