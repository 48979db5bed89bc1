/* Special functions. */
#include "ops/op.h"

static void lgamma_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = tl_mul(g, tl_digamma(widened(saved(b, 0))));
}

tl_tensor *tl_lgamma(tl_tensor *x) {
    OP("lgamma", x);
    return RESULT(record(MAP(lgamma, x), lgamma_grad, INPUTS(x), SAVE(x)));
}

static void polygamma_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = tl_mul(g, tl_polygamma(*(const int64_t *)b->attrs + 1, widened(saved(b, 0))));
}

tl_tensor *tl_polygamma(int64_t order, tl_tensor *x) {
    OP("polygamma", x);
    /* Past 170 the factorial in it overflows a double. */
    REQUIRE(order >= 0 && order <= 170, TL_ERR_ARGUMENT, "n must lie in [0, 170], not %" PRId64, order);
    return RESULT(record(MAP(polygamma, x, whole(order)), polygamma_grad, INPUTS(x), SAVE(x), ATTRS(order)));
}

tl_tensor *tl_digamma(tl_tensor *x) {
    OP("digamma", x);
    return RESULT(tl_polygamma(0, x));
}

/* An operand of a formula whose result has `dtype`. */
static tl_tensor *widened_to(tl_tensor *t, tl_dtype dtype) { return tl_cast(t, math_dtype(dtype)); }

/* The attribute is what is added to y before its logarithm: 0 or 1. */
static void times_log_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    int shift = *(const int *)b->attrs;
    tl_tensor *x = widened_to(saved(b, 0), g->dtype), *y = widened_to(saved(b, 1), g->dtype);
    if (b->needs[0]) {
        tl_tensor *flat = tl_logical_and(tl_eq(x, num(0)), tl_le(y, num(-shift)));
        d[0] = tl_where(flat, num(0), (shift ? tl_xlog1py : tl_xlogy)(g, y));
    }
    if (b->needs[1]) d[1] = tl_div(tl_mul(g, x), shift ? tl_add(y, num(1)) : y);
}

static tl_tensor *times_log(const char *name, int shift, tl_tensor *x, tl_tensor *y) {
    OP(name, x, y);
    tl_dtype dtype = real_dtype(float_dtype(common_dtype(TL_TENSORS(x, y)))), wide = math_dtype(dtype);
    tl_tensor *log = exec_map(shift ? FN_log1p : FN_log, wide, wide, TL_TENSORS(y));
    tl_tensor *vanishes = tl_logical_and(tl_eq(x, whole(0)), tl_eq(y, y));
    tl_tensor *z = MAP(where, vanishes, num(0), exec_map(FN_mul, wide, dtype, TL_TENSORS(x, log)));
    return RESULT(record(z, times_log_grad, INPUTS(x, y), SAVE(x, y), ATTRS(shift)));
}

tl_tensor *tl_xlogy(tl_tensor *x, tl_tensor *y) { return times_log("xlogy", 0, x, y); }
tl_tensor *tl_xlog1py(tl_tensor *x, tl_tensor *y) { return times_log("xlog1py", 1, x, y); }

/* The attribute is the natural logarithm of the base. */
static void log_add_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *scale = num(*(const double *)b->attrs);
    for (int i = 0; i < 2; i++)
        if (b->needs[i]) d[i] = tl_mul(g, tl_sigmoid(tl_mul(tl_sub(widened(saved(b, i)), saved(b, 1 - i)), scale)));
}

static tl_tensor *log_add_values(tl_tensor *a, tl_tensor *b, double log_base) {
    NO_GRAD;
    tl_tensor *gap = tl_where(tl_eq(a, b), num(0), tl_abs(tl_sub(a, b))); /* equal infinities have no difference */
    return tl_add(tl_maximum(a, b), tl_mul(tl_log1p(tl_exp(tl_mul(gap, num(-log_base)))), num(1 / log_base)));
}

static tl_tensor *log_add(const char *name, double log_base, tl_tensor *a, tl_tensor *b) {
    OP(name, a, b);
    tl_dtype dtype = common_dtype(TL_TENSORS(a, b));
    REQUIRE(is_floating(dtype), TL_ERR_DTYPE, "expected floating point tensors, got %s", tl_dtype_name(dtype));
    tl_tensor *y = tl_cast(log_add_values(widened_to(a, dtype), widened_to(b, dtype), log_base), dtype);
    return RESULT(record(y, log_add_grad, INPUTS(a, b), SAVE(a, b), ATTRS(log_base)));
}

tl_tensor *tl_logaddexp(tl_tensor *a, tl_tensor *b) { return log_add("logaddexp", 1, a, b); }
tl_tensor *tl_logaddexp2(tl_tensor *a, tl_tensor *b) { return log_add("logaddexp2", M_LN2, a, b); }

static void logit_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    double eps = *(const double *)b->attrs, low = fmax(eps, 0);
    tl_tensor *x = widened(saved(b, 0)), *outside = tl_logical_or(tl_lt(x, num(low)), tl_gt(x, num(1 - low)));
    d[0] = tl_where(outside, num(eps < 0 ? NAN : 0), tl_div(g, tl_mul(x, tl_sub(num(1), x))));
}

tl_tensor *tl_logit(tl_tensor *x, double eps) {
    OP("logit", x);
    tl_tensor *p = widened_float(x);
    if (eps >= 0) p = MAP(where, MAP(lt, p, num(eps)), num(eps), MAP(minimum, p, num(1 - eps)));
    tl_tensor *y = tl_cast(MAP(log, MAP(div, p, MAP(sub, num(1), p))), real_dtype(float_dtype(x->dtype)));
    return RESULT(record(y, logit_grad, INPUTS(x), SAVE(x), ATTRS(eps)));
}

tl_tensor *tl_mvlgamma(tl_tensor *x, int64_t dims) {
    OP("mvlgamma", x);
    REQUIRE(dims >= 1, TL_ERR_ARGUMENT, "p must be 1 or more, not %" PRId64, dims);
    REQUIRE(x->dtype != TL_BOOL, TL_ERR_DTYPE, "expected numbers, not bools");
    tl_dtype dtype = float_dtype(x->dtype);
    tl_tensor *halves = tl_mul(widened_to(counting(dims, x->device), dtype), num(0.5));
    tl_tensor *terms = tl_lgamma(tl_sub(tl_unsqueeze(widened_to(x, dtype), -1), halves));
    tl_tensor *constant = num((double)dims * (double)(dims - 1) * log(M_PI) / 4);
    return RESULT(tl_cast(tl_add(tl_sum(terms, SHAPE(-1), false, TL_DTYPE_AUTO), constant), dtype));
}

static void entr_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = tl_mul(g, tl_sub(num(-1), tl_log(widened(saved(b, 0)))));
}

tl_tensor *tl_entr(tl_tensor *x) {
    OP("entr", x);
    tl_tensor *p = tl_detach(widened_float(x));
    tl_tensor *y = tl_where(tl_lt(p, num(0)), num(-INFINITY), tl_sub(num(0), tl_xlogy(p, p)));
    return RESULT(record(tl_cast(y, float_dtype(x->dtype)), entr_grad, INPUTS(x), SAVE(x)));
}

tl_tensor *tl_ndtr(tl_tensor *x) {
    OP("ndtr", x);
    tl_tensor *tail = tl_erfc(tl_mul(tl_cast(x, TL_FLOAT64), num(-M_SQRT1_2)));
    return RESULT(tl_cast(tl_mul(tail, num(0.5)), float_dtype(x->dtype)));
}

/* The two terms of 2x erfcx(x) - 2 / sqrt(pi) cancel as x grows, so beyond 100 the asymptotic series takes over. Each
 * branch sees only its own range, so that the other's derivative is not NaN. */
static void erfcx_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *x = tl_cast(saved(b, 0), TL_FLOAT64), *is_far = tl_gt(x, num(100));
    tl_tensor *near = tl_where(is_far, num(0), x), *far = tl_where(is_far, x, num(100));
    tl_tensor *ratio = tl_mul(tl_square(tl_reciprocal(far)), num(-0.5)), *series = num(M_2_SQRTPI);
    for (int k = 7; k > 1; k -= 2) series = tl_add(num(M_2_SQRTPI), tl_mul(tl_mul(ratio, num(k)), series));
    tl_tensor *difference = tl_sub(tl_mul(tl_add(near, near), tl_erfcx(near)), num(M_2_SQRTPI));
    d[0] = tl_mul(g, tl_where(is_far, tl_mul(ratio, series), difference));
}

tl_tensor *tl_erfcx(tl_tensor *x) {
    OP("erfcx", x);
    return RESULT(record(MAP(erfcx, x), erfcx_grad, INPUTS(x), SAVE(x)));
}

/* Beyond 37 it is under 1e-297, and the next derivative would divide infinities. */
static void log_ndtr_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *x = tl_cast(saved(b, 0), TL_FLOAT64), *is_flat = tl_gt(x, num(37));
    tl_tensor *ratio = tl_erfcx(tl_mul(tl_where(is_flat, num(0), x), num(-M_SQRT1_2)));
    d[0] = tl_mul(g, tl_where(is_flat, num(0), tl_div(num(M_2_SQRTPI * M_SQRT1_2), ratio)));
}

static tl_tensor *log_ndtr_values(tl_tensor *x) {
    NO_GRAD;
    tl_tensor *t = tl_mul(tl_cast(x, TL_FLOAT64), num(M_SQRT1_2)), *square = tl_square(t);
    tl_tensor *half = tl_mul(tl_erfcx(tl_abs(t)), num(0.5)), *tail = tl_mul(half, tl_exp(tl_neg(square)));
    return tl_cast(tl_where(tl_lt(t, num(0)), tl_sub(tl_log(half), square), tl_log1p(tl_neg(tail))),
                   float_dtype(x->dtype));
}

tl_tensor *tl_log_ndtr(tl_tensor *x) {
    OP("log_ndtr", x);
    return RESULT(record(log_ndtr_values(x), log_ndtr_grad, INPUTS(x), SAVE(x)));
}

/* 2^k, exactly, for integers in [-1022, 1023]. */
static tl_tensor *power_of_two(tl_tensor *k) {
    return tl_view_dtype(tl_bitwise_left_shift(tl_add(k, whole(1023)), whole(52)), TL_FLOAT64);
}

/* x 2^k in float64, in three steps that each stay in range. */
static tl_tensor *scaled_by_power(tl_tensor *x, tl_tensor *k) {
    k = tl_clamp(tl_cast(k, TL_INT64), whole(-3000), whole(3000));
    tl_tensor *third = tl_bitwise_right_shift(tl_mul(k, whole(65536 / 3)), whole(16)), *factor = power_of_two(third);
    tl_tensor *rest = power_of_two(tl_sub(k, tl_mul(third, whole(2))));
    return tl_mul(tl_mul(tl_mul(tl_cast(x, TL_FLOAT64), rest), factor), factor);
}

tl_tensor *tl_ldexp(tl_tensor *x, tl_tensor *exponent) {
    OP("ldexp", x, exponent);
    if (is_inexact(exponent->dtype) || is_complex(x->dtype)) return RESULT(tl_mul(x, tl_exp2(exponent)));
    return RESULT(tl_cast(scaled_by_power(x, exponent), float_dtype(x->dtype)));
}

tl_pair tl_frexp(tl_tensor *x) {
    OP_RETURNING(tl_pair, "frexp", x);
    REQUIRE(is_floating(x->dtype), TL_ERR_DTYPE, "expected a floating point tensor, got %s", dtype_str(x));
    tl_tensor *size = tl_abs(tl_cast(tl_detach(x), TL_FLOAT64));
    tl_tensor *lift = tl_where(tl_lt(size, num(1)), whole(64), whole(0)); /* out of the subnormal range */
    tl_tensor *biased = tl_bitwise_right_shift(tl_view_dtype(tl_mul(size, power_of_two(lift)), TL_INT64), whole(52));
    tl_tensor *ordinary = tl_logical_and(tl_isfinite(size), tl_ne(size, num(0)));
    tl_tensor *exponent = tl_where(ordinary, tl_sub(biased, tl_add(lift, whole(1022))), whole(0));
    tl_pair parts = {tl_cast(scaled_by_power(x, tl_neg(exponent)), x->dtype), tl_cast(exponent, TL_INT32)};
    return RESULT(parts);
}

/* Floats of one sign are ordered as their bits are. */
static tl_tensor *next_values(tl_tensor *from, tl_tensor *to) {
    RETURNS(tl_tensor *);
    NO_GRAD;
    NEED(from);
    size_t bytes = tl_dtype_size(from->dtype);
    tl_dtype integer = bytes == 8 ? TL_INT64 : bytes == 4 ? TL_INT32 : TL_INT16;
    tl_tensor *start = tl_where(tl_eq(from, num(0)), tl_copysign(from, to), from);
    tl_tensor *away = tl_where(tl_ne(tl_gt(to, from), tl_signbit(start)), whole(1), whole(-1));
    tl_tensor *next = tl_view_dtype(tl_add(tl_view_dtype(start, integer), tl_cast(away, integer)), from->dtype);
    return tl_where(tl_logical_or(tl_isnan(from), tl_isnan(to)), num(NAN), tl_where(tl_eq(from, to), to, next));
}

static void nextafter_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    if (b->needs[0]) d[0] = tl_where(tl_ne(saved(b, 0), saved(b, 1)), g, num(0));
    if (b->needs[1]) d[1] = tl_zeros(sizes(g), options_of(g));
}

tl_tensor *tl_nextafter(tl_tensor *from, tl_tensor *to) {
    OP("nextafter", from, to);
    tl_dtype dtype = common_dtype(TL_TENSORS(from, to));
    REQUIRE(is_floating(dtype), TL_ERR_DTYPE, "expected floating point tensors, got %s", tl_dtype_name(dtype));
    tl_tensor *y = next_values(tl_cast(from, dtype), tl_cast(to, dtype));
    return RESULT(record(y, nextafter_grad, INPUTS(from, to), SAVE(from, to)));
}
