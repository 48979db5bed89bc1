/* Running sums, products and extremes, and differences, which undo a sum. */
#include "ops/gather.h"
#include "ops/layer.h"
#include "ops/reduce.h"

static tl_tensor *sums(tl_tensor *x, int64_t dim) { return tl_cumsum(x, dim, TL_DTYPE_AUTO); }

/* A scan that starts from the far end. */
static tl_tensor *backwards(tl_tensor *(*scan)(tl_tensor *, int64_t), tl_tensor *x, int64_t dim) {
    return tl_flip(scan(tl_flip(x, SHAPE(dim)), dim), SHAPE(dim));
}

static tl_tensor *in_result_dtype(tl_tensor *x, tl_dtype dtype) {
    if (dtype) return tl_to(x, x->device, dtype, false, TL_PRESERVE_FORMAT);
    return is_inexact(x->dtype) ? autocast_float_on_gpu(x) : tl_cast(x, TL_INT64);
}

static void cumsum_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = backwards(sums, g, *(const int64_t *)b->attrs);
}

tl_tensor *tl_cumsum(tl_tensor *x, int64_t dim, tl_dtype dtype) {
    OP("cumsum", x);
    CHECK(wrap_dim(&dim, x->ndim));
    NEED(x = in_result_dtype(x, dtype));
    return RESULT(record(exec_scan(SCAN_SUM, x, (int)dim).first, cumsum_grad, INPUTS(x), ATTRS(dim)));
}

/* The gradient at the zeros of x, by which the products cannot be divided. Products with one other zero in them are
 * nothing, but count in second derivatives. */
static tl_tensor *slope_at_zeros(tl_tensor *g, tl_tensor *x, tl_tensor *zero, int64_t dim) {
    tl_tensor *terms = tl_mul(g, tl_cumprod(tl_where(zero, num(1), x), dim, TL_DTYPE_AUTO)), *seen = sums(zero, dim);
    tl_tensor *slope = backwards(sums, tl_where(tl_eq(seen, whole(1)), terms, num(0)), dim);
    if (!is_recording()) return slope;
    tl_tensor *pairs = tl_where(tl_eq(seen, whole(2)), terms, num(0));
    tl_tensor *with_both = backwards(sums, tl_mul(pairs, sums(tl_where(zero, x, num(0)), dim)), dim);
    return tl_add(slope, tl_sub(with_both, tl_mul(x, backwards(sums, pairs, dim))));
}

static void cumprod_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    int64_t dim = *(const int64_t *)b->attrs;
    tl_tensor *x = widened(saved(b, 0)), *zero = tl_eq(x, num(0));
    tl_tensor *slope = tl_div(backwards(sums, tl_mul(widened(g), saved(b, 1)), dim), tl_where(zero, num(1), x));
    d[0] = tl_where(zero, slope_at_zeros(g, x, zero, dim), slope);
}

tl_tensor *tl_cumprod(tl_tensor *x, int64_t dim, tl_dtype dtype) {
    OP("cumprod", x);
    CHECK(wrap_dim(&dim, x->ndim));
    NEED(x = in_result_dtype(x, dtype));
    tl_tensor *y = exec_scan(SCAN_PROD, x, (int)dim).first;
    return RESULT(record(y, cumprod_grad, INPUTS(x), SAVE(x, y), ATTRS(dim)));
}

/* What the positive elements of g add to the gradient, summed as logarithms so that nothing overflows. */
static tl_tensor *positive_share(tl_tensor *g, tl_tensor *x, tl_tensor *y, int64_t dim) {
    RETURNS(tl_tensor *);
    NEED(g);
    tl_tensor *positive = tl_gt(g, num(0));
    tl_tensor *logs = tl_sub(tl_log(tl_where(tl_le(g, num(0)), num(1), g)), y);
    logs = tl_where(tl_logical_or(positive, tl_isnan(g)), logs, num(-largest_finite(g->dtype)));
    return tl_exp(tl_add(backwards(tl_logcumsumexp, logs, dim), x));
}

static void logcumsumexp_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    int64_t dim = *(const int64_t *)b->attrs;
    tl_tensor *x = saved(b, 0), *y = saved(b, 1);
    g = widened(g);
    if (!g) return;
    tl_tensor *up = g, *down = tl_neg(g);
    if (is_recording()) { /* a logarithm has no slope at 0, so a zero becomes 1 - 1 */
        tl_tensor *zero = tl_eq(g, num(0));
        up = tl_add(g, zero);
        down = tl_where(zero, num(1), down);
    }
    d[0] = tl_sub(positive_share(up, x, y, dim), positive_share(down, x, y, dim));
}

tl_tensor *tl_logcumsumexp(tl_tensor *x, int64_t dim) {
    OP("logcumsumexp", x);
    CHECK(wrap_dim(&dim, x->ndim));
    REQUIRE(is_floating(x->dtype), TL_ERR_DTYPE, "expected a floating point tensor, got %s", dtype_str(x));
    tl_tensor *y = exec_scan(SCAN_LOGSUMEXP, x, (int)dim).first;
    return RESULT(record(y, logcumsumexp_grad, INPUTS(x), SAVE(x, y), ATTRS(dim)));
}

static tl_pair running_extreme(const char *name, scan_op op, tl_tensor *x, int64_t dim) {
    OP_RETURNING(tl_pair, name, x);
    CHECK(wrap_dim(&dim, x->ndim));
    tl_pair y = exec_scan(op, x, (int)dim);
    y.first = record(y.first, picked_grad, INPUTS(x), SAVE(y.second), ATTRS(dim));
    return RESULT(y);
}

tl_pair tl_cummax(tl_tensor *x, int64_t dim) { return running_extreme("cummax", SCAN_MAX, x, dim); }
tl_pair tl_cummin(tl_tensor *x, int64_t dim) { return running_extreme("cummin", SCAN_MIN, x, dim); }

static tl_tensor *neighbours(tl_tensor *(*combine)(tl_tensor *, tl_tensor *), tl_tensor *x, int64_t dim) {
    return combine(tl_slice(x, dim, 1, TL_ABSENT, 1), tl_slice(x, dim, 0, -1, 1));
}

tl_tensor *tl_diff(tl_tensor *x, int64_t times, int64_t dim, tl_tensor *before, tl_tensor *after) {
    OP("diff", x, OPTIONAL(before), OPTIONAL(after));
    REQUIRE(x->ndim > 0 && times >= 0, TL_ERR_ARGUMENT, "expected a tensor with dimensions and n >= 0");
    CHECK(wrap_dim(&dim, x->ndim));
    if (times == 0) return RESULT(tl_clone(x, TL_PRESERVE_FORMAT));
    if (given(before)) x = tl_cat(TL_TENSORS(before, x), dim);
    if (given(after)) x = tl_cat(TL_TENSORS(x, after), dim);
    for (; x && times > 0 && x->size[dim] > 0; times--) x = neighbours(x->dtype == TL_BOOL ? tl_ne : tl_sub, x, dim);
    return RESULT(x);
}

/* Twice the area between each sample and the next. */
static tl_tensor *strips(tl_tensor *y, tl_tensor *x, int64_t dim) {
    RETURNS(tl_tensor *);
    REQUIRE(y->ndim > 0 && y->dtype != TL_BOOL, TL_ERR_ARGUMENT, "expected numbers with dimensions");
    REQUIRE(x->ndim != 1 || x->size[0] == y->size[dim], TL_ERR_SHAPE, "x %s must have one point for each sample of %s",
            shape_str(x), shape_str(y));
    if (x->ndim == 1) x = laid_along(x, (int)dim, y->ndim);
    while (x && x->ndim > 0 && x->ndim < y->ndim) x = tl_unsqueeze(x, 0);
    tl_tensor *widths = tl_ndim(x) ? neighbours(tl_sub, x, dim) : x;
    return tl_mul(neighbours(tl_add, y, dim), widths);
}

tl_tensor *tl_trapezoid(tl_tensor *y, tl_tensor *x, int64_t dim) {
    OP("trapezoid", y, x);
    CHECK(wrap_dim(&dim, y->ndim));
    return RESULT(tl_div(tl_sum(strips(y, x, dim), SHAPE(dim), false, TL_DTYPE_AUTO), num(2)));
}

tl_tensor *tl_cumulative_trapezoid(tl_tensor *y, tl_tensor *x, int64_t dim) {
    OP("cumulative_trapezoid", y, x);
    CHECK(wrap_dim(&dim, y->ndim));
    return RESULT(tl_div(tl_cumsum(strips(y, x, dim), dim, TL_DTYPE_AUTO), num(2)));
}

/* The slope at each sample of the parabola through it and its neighbours. */
tl_tensor *tl_gradient(tl_tensor *y, tl_tensor *x, int64_t dim, int64_t edge_order) {
    OP("gradient", y, x);
    CHECK(wrap_dim(&dim, y->ndim));
    int64_t gaps = size_at(y, dim) - 1;
    REQUIRE(y->dtype != TL_UINT8 && y->dtype != TL_BOOL, TL_ERR_DTYPE, "%s has no differences", dtype_str(y));
    REQUIRE(edge_order == 1 || edge_order == 2, TL_ERR_ARGUMENT, "edge_order must be 1 or 2");
    REQUIRE(gaps >= edge_order, TL_ERR_SHAPE, "shape %s has too few samples along dimension %d", shape_str(y),
            (int)dim);
    REQUIRE(x->ndim == 0 || same_ints(sizes(x), SHAPE(gaps + 1)), TL_ERR_SHAPE,
            "the spacing %s must be a number, or a point for each sample of %s", shape_str(x), shape_str(y));
    tl_dtype dtype = float_dtype(common_dtype(TL_TENSORS(y, x))), wide = math_dtype(dtype);
    tl_tensor *widths = x->ndim ? neighbours(tl_sub, tl_cast(x, wide), 0)
                                : tl_mul(tl_ones(SHAPE(gaps), (tl_options){.dtype = wide, .device = y->device}), x);
    NEED(widths);
    widths = laid_along(widths, (int)dim, y->ndim);
    tl_tensor *slopes = tl_div(neighbours(tl_sub, tl_cast(y, wide), dim), widths);
    tl_tensor *bends = tl_div(neighbours(tl_sub, slopes, dim), neighbours(tl_add, widths, dim));
    tl_tensor *across = tl_sub(tl_cast(tl_narrow(y, dim, 2, gaps - 1), wide), tl_narrow(y, dim, 0, gaps - 1));
    tl_tensor *inner = /* between evenly spaced neighbours, a sample itself does not count */
        x->ndim ? tl_addcmul(tl_narrow(slopes, dim, 0, gaps - 1), tl_narrow(widths, dim, 0, gaps - 1), bends, TL_NONE)
                : tl_div(across, neighbours(tl_add, widths, dim));
    tl_tensor *ends[2];
    for (int i = 0; i < 2; i++) {
        ends[i] = tl_narrow(slopes, dim, -i, 1);
        if (edge_order == 2)
            ends[i] = tl_addcmul(ends[i], tl_narrow(widths, dim, -i, 1), tl_narrow(bends, dim, -i, 1), num(2 * i - 1));
    }
    return RESULT(tl_cast(tl_cat(TL_TENSORS(ends[0], inner, ends[1]), dim), dtype));
}
