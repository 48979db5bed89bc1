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
    tl_dtype dtype = float_dtype(common_dtype(TL_TENSORS(x, y))), wide = math_dtype(dtype);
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
    tl_tensor *y = tl_cast(MAP(log, MAP(div, p, MAP(sub, num(1), p))), float_dtype(x->dtype));
    return RESULT(record(y, logit_grad, INPUTS(x), SAVE(x), ATTRS(eps)));
}
