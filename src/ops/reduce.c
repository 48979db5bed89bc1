/* Sums, extremes and moments. */
#include "ops/reduce.h"
#include "ops/sparse.h"

tl_status axes_of(const tl_tensor *x, tl_ints dims, bool keep, axes *out) {
    if (!x) return failed_status();
    *out = (axes){.keep = keep, .count = 1, .kept = to_list(sizes(x))};
    TRY(dim_bits(dims, x->ndim, &out->bits));
    for (int i = 0; i < x->ndim; i++) {
        if (!(out->bits >> i & 1)) continue;
        out->count *= x->size[i];
        out->dims.items[out->dims.count++] = i;
        out->kept.items[i] = 1;
    }
    return TL_OK;
}

tl_tensor *unreduced(tl_tensor *t, const axes *over) {
    tl_ints size = as_ints(&over->kept);
    if (over->keep || !t) return t;
    if (is_recording() || is_sparse(t) || !is_contiguous(t)) return tl_reshape(t, size);
    dim_list stride = dense_strides(size, row_major_order());
    return tensor_view(t, size, stride.items, t->offset);
}

tl_tensor *wide_sum(tl_tensor *x, const axes *over) {
    if (!x || is_recording()) return sum_over(widened(x), over, over->keep);
    return exec_reduce(REDUCE_SUM, x, over->bits, over->keep, math_dtype(x->dtype)).first;
}

static tl_pair reduced(reduce_op op, tl_tensor *x, const axes *over, tl_dtype dtype) {
    return exec_reduce(op, x, over->bits, over->keep, dtype);
}

static void sum_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = tl_expand(unreduced(g, b->attrs), input_size(b, 0));
}

tl_tensor *tl_sum(tl_tensor *x, tl_ints dims, bool keepdim, tl_dtype dtype) {
    IF_SPARSE(sparse_sum(x, dims, keepdim, dtype), x);
    OP("sum", x);
    axes over;
    CHECK(axes_of(x, dims, keepdim, &over));
    NEED(x = dtype ? tl_to(x, x->device, dtype, false, TL_PRESERVE_FORMAT) : autocast_float_on_gpu(x));
    if (!dtype) dtype = is_inexact(x->dtype) ? x->dtype : TL_INT64;
    return RESULT(record(reduced(REDUCE_SUM, x, &over, dtype).first, sum_grad, INPUTS(x), ATTRS(over)));
}

static void mean_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const axes *over = b->attrs;
    sum_grad(b, tl_div(g, whole(over->count)), d);
}

tl_tensor *tl_mean(tl_tensor *x, tl_ints dims, bool keepdim, tl_dtype dtype) {
    OP("mean", x);
    axes over;
    CHECK(axes_of(x, dims, keepdim, &over));
    if (!dtype) dtype = x->dtype;
    REQUIRE(is_inexact(dtype), TL_ERR_DTYPE, "expected a floating point tensor or dtype=, got %s",
            tl_dtype_name(dtype));
    x = tl_cast(x, dtype);
    tl_tensor *sum = reduced(REDUCE_SUM, x, &over, math_dtype(dtype)).first;
    tl_tensor *y = exec_map(FN_div, math_dtype(dtype), dtype, TL_TENSORS(sum, whole(over.count)));
    return RESULT(record(y, mean_grad, INPUTS(x), ATTRS(over)));
}

/* The product of the other elements. A lone zero among them stays a factor, for the sake of second derivatives. */
static void prod_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const axes *over = b->attrs;
    tl_tensor *x = widened(saved(b, 0)), *zero = tl_eq(x, num(0));
    tl_tensor *nonzero = tl_where(zero, num(1), x), *zeros = tl_where(zero, x, num(0));
    tl_tensor *rest = tl_div(tl_prod(nonzero, as_ints(&over->dims), true, TL_DTYPE_AUTO), nonzero);
    tl_tensor *others = tl_sub(sum_over(zero, over, true), tl_cast(zero, TL_INT64));
    tl_tensor *lone = is_recording() ? tl_mul(rest, tl_sub(sum_over(zeros, over, true), zeros)) : num(0);
    rest = tl_where(tl_eq(others, whole(0)), rest, tl_where(tl_eq(others, whole(1)), lone, num(0)));
    d[0] = tl_mul(unreduced(g, over), rest);
}

tl_tensor *tl_prod(tl_tensor *x, tl_ints dims, bool keepdim, tl_dtype dtype) {
    OP("prod", x);
    axes over;
    CHECK(axes_of(x, dims, keepdim, &over));
    NEED(x = dtype ? tl_to(x, x->device, dtype, false, TL_PRESERVE_FORMAT) : autocast_float(x));
    if (!dtype) dtype = is_inexact(x->dtype) ? x->dtype : TL_INT64;
    return RESULT(record(reduced(REDUCE_PROD, x, &over, dtype).first, prod_grad, INPUTS(x), SAVE(x), ATTRS(over)));
}

static void logsumexp_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = tl_mul(unreduced(g, b->attrs), tl_exp(tl_sub(widened(saved(b, 0)), unreduced(saved(b, 1), b->attrs))));
}

static tl_tensor *log_of_summed_exps(tl_tensor *x, const axes *over) {
    NO_GRAD;
    if (over->count == 0) return tl_log(sum_over(x, over, over->keep));
    tl_tensor *top = tl_amax(tl_real_part(x), as_ints(&over->dims), over->keep);
    top = tl_where(tl_isinf(top), num(0), top);
    return tl_add(tl_log(sum_over(tl_exp(tl_sub(x, unreduced(top, over))), over, over->keep)), top);
}

tl_tensor *tl_logsumexp(tl_tensor *x, tl_ints dims, bool keepdim) {
    OP("logsumexp", x);
    axes over;
    CHECK(axes_of(x, dims, keepdim, &over));
    NEED(x = autocast_float_on_gpu(x));
    tl_tensor *y = log_of_summed_exps(widened_float(x), &over);
    return RESULT(tl_cast(record(y, logsumexp_grad, INPUTS(x), SAVE(x, y), ATTRS(over)), float_dtype(x->dtype)));
}

static tl_tensor *truth(const char *name, bool all, tl_tensor *x, tl_ints dims, bool keepdim) {
    OP(name, x);
    axes over;
    CHECK(axes_of(x, dims, keepdim, &over));
    if (dims.items && dims.count == 0) {
        over.bits = 0;
        over.count = 1;
    }
    reduce_op op = over.count == 0 ? (all ? REDUCE_PROD : REDUCE_SUM) : all ? REDUCE_MIN : REDUCE_MAX;
    return RESULT(reduced(op, tl_cast(x, TL_BOOL), &over, x->dtype == TL_UINT8 ? TL_UINT8 : TL_BOOL).first);
}

tl_tensor *tl_any(tl_tensor *x, tl_ints dims, bool keepdim) {
    if (!dims.items && !keepdim) IF_SPARSE(sparse_any(x), x);
    return truth("any", false, x, dims, keepdim);
}
tl_tensor *tl_all(tl_tensor *x, tl_ints dims, bool keepdim) { return truth("all", true, x, dims, keepdim); }

tl_status check_all(tl_tensor *condition, const char *message) {
    RETURNS(tl_status);
    tl_tensor *holds = tl_all(condition, TL_NO_INTS, false);
    NEED(holds);
    if (!reports_at_once(holds->device)) {
        NEED(tl_gather(holds, 0, tl_cast(tl_logical_not(holds), TL_INT64)));
        return TL_OK;
    }
    int64_t answer;
    CHECK(tl_item_integer(tl_all(all_copies(holds), TL_NO_INTS, false), &answer));
    REQUIRE(answer, TL_ERR_ARGUMENT, "%s", message);
    return TL_OK;
}

static tl_status check_not_empty(const tl_tensor *x, const axes *over, tl_status status) {
    if (over->count > 0) return TL_OK;
    return tl_fail(status, "shape %s has no elements along %s, so there is no extreme", shape_str(x),
                   ints_str(as_ints(&over->dims)));
}

void tied_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const axes *over = b->attrs;
    tl_tensor *x = saved(b, 0), *y = unreduced(saved(b, 1), over);
    tl_tensor *hits = tl_logical_or(tl_eq(x, y), tl_logical_and(tl_isnan(x), tl_isnan(y)));
    d[0] = tl_mul(tl_div(unreduced(g, over), tl_sum(hits, as_ints(&over->dims), true, TL_DTYPE_AUTO)), hits);
}

static tl_tensor *extreme(const char *name, reduce_op op, tl_tensor *x, tl_ints dims, bool keepdim) {
    OP(name, x);
    axes over;
    CHECK(axes_of(x, dims, keepdim, &over));
    CHECK(check_not_empty(x, &over, dims.count ? TL_ERR_INDEX : TL_ERR_SHAPE));
    tl_tensor *y = reduced(op, x, &over, x->dtype).first;
    return RESULT(record(y, tied_grad, INPUTS(x), SAVE(x, y), ATTRS(over)));
}

tl_tensor *tl_amax(tl_tensor *x, tl_ints dims, bool keepdim) { return extreme("amax", REDUCE_MAX, x, dims, keepdim); }
tl_tensor *tl_amin(tl_tensor *x, tl_ints dims, bool keepdim) { return extreme("amin", REDUCE_MIN, x, dims, keepdim); }
tl_tensor *tl_max(tl_tensor *x) { return extreme("max", REDUCE_MAX, x, TL_NO_INTS, false); }
tl_tensor *tl_min(tl_tensor *x) { return extreme("min", REDUCE_MIN, x, TL_NO_INTS, false); }

static void located_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const axes *over = b->attrs;
    int64_t steps[TL_MAX_DIMS] = {0};
    steps[over->dims.items[0]] = 1;
    dim_list line = {over->kept.count, {0}};
    for (int i = 0; i < line.count; i++) line.items[i] = steps[i] ? input_size(b, 0).items[i] : 1;
    tl_tensor *places = exec_positions(as_ints(&line), steps, g->device);
    d[0] = tl_where(tl_eq(places, unreduced(saved(b, 0), over)), unreduced(g, over), num(0));
}

static tl_pair located(const char *name, reduce_op op, tl_tensor *x, int64_t dim, bool keepdim) {
    OP_RETURNING(tl_pair, name, x);
    axes over;
    CHECK(axes_of(x, SHAPE(dim), keepdim, &over));
    CHECK(check_not_empty(x, &over, TL_ERR_INDEX));
    tl_pair y = reduced(op, x, &over, x->dtype);
    y.first = record(y.first, located_grad, INPUTS(x), SAVE(y.second), ATTRS(over));
    return RESULT(y);
}

tl_pair tl_max_along(tl_tensor *x, int64_t dim, bool keepdim) { return located("max", REDUCE_ARGMAX, x, dim, keepdim); }
tl_pair tl_min_along(tl_tensor *x, int64_t dim, bool keepdim) { return located("min", REDUCE_ARGMIN, x, dim, keepdim); }

static tl_tensor *position(const char *name, reduce_op op, tl_tensor *x, int64_t dim, bool keepdim) {
    OP(name, x);
    REQUIRE(x->dtype != TL_BOOL, TL_ERR_DTYPE, "not defined for a bool tensor; cast it to an integer");
    axes over;
    CHECK(axes_of(x, dim == TL_ABSENT ? TL_NO_INTS : SHAPE(dim), keepdim, &over));
    CHECK(check_not_empty(x, &over, TL_ERR_INDEX));
    return RESULT(reduced(op, x, &over, x->dtype).second);
}

tl_tensor *tl_argmax(tl_tensor *x, int64_t dim, bool keepdim) {
    return position("argmax", REDUCE_ARGMAX, x, dim, keepdim);
}
tl_tensor *tl_argmin(tl_tensor *x, int64_t dim, bool keepdim) {
    return position("argmin", REDUCE_ARGMIN, x, dim, keepdim);
}

typedef struct {
    axes over;
    double divisor;
} moments;

static void moments_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const moments *m = b->attrs;
    d[0] = tl_zeros(SCALAR_SHAPE, options_of(given(g) ? g : b->grads[1]));
    if (given(g)) {
        tl_tensor *x = widened(tl_saved(b->node, 0)),
                  *centred = tl_sub(x, tl_mean(x, as_ints(&m->over.dims), true, TL_DTYPE_AUTO));
        d[0] = tl_mul(centred, tl_mul(unreduced(g, &m->over), num(2 / m->divisor)));
    }
    if (given(b->grads[1])) d[0] = tl_add(d[0], tl_div(unreduced(b->grads[1], &m->over), whole(m->over.count)));
    d[0] = tl_expand(d[0], input_size(b, 0));
}

/* In the math dtype, so that a standard deviation rounds once. */
static tl_pair wide_var_mean(tl_tensor *x, tl_ints dims, double correction, bool keepdim) {
    RETURNS(tl_pair);
    REQUIRE(is_inexact(x->dtype), TL_ERR_DTYPE, "expected a floating point tensor, got %s", dtype_str(x));
    moments m;
    CHECK(axes_of(x, dims, keepdim, &m.over));
    m.divisor = fmax((double)m.over.count - correction, 0);
    if (m.divisor == 0)
        tl_warn("the degrees of freedom is <= 0: a spread of %lld values with a correction of %g is not a number",
                (long long)m.over.count, correction);
    tl_pair y = reduced(REDUCE_MOMENTS, x, &m.over, math_dtype(x->dtype));
    y = (tl_pair){MAP(div, y.second, num(m.divisor)), y.first};
    CHECK(record_node(TL_TENSORS(y.first, y.second), &(node_spec){moments_grad, INPUTS(x), SAVE(x), ATTRS(m)}));
    return y;
}

tl_pair tl_var_mean(tl_tensor *x, tl_ints dims, double correction, bool keepdim) {
    OP_RETURNING(tl_pair, "var_mean", x);
    tl_pair y = wide_var_mean(x, dims, correction, keepdim);
    return RESULT(((tl_pair){tl_cast(y.first, real_dtype(x->dtype)), tl_cast(y.second, x->dtype)}));
}

tl_tensor *tl_var(tl_tensor *x, tl_ints dims, double correction, bool keepdim) {
    OP("var", x);
    return RESULT(tl_cast(wide_var_mean(x, dims, correction, keepdim).first, real_dtype(x->dtype)));
}

tl_tensor *root(tl_tensor *y, double power) {
    if (!is_recorded(TL_TENSORS(y))) return tl_pow(y, num(power));
    tl_tensor *zero = tl_eq(y, num(0));
    return tl_where(zero, num(power > 0 ? 0 : INFINITY), tl_pow(tl_where(zero, num(1), y), num(power)));
}

tl_tensor *tl_std(tl_tensor *x, tl_ints dims, double correction, bool keepdim) {
    OP("std", x);
    return RESULT(tl_cast(root(wide_var_mean(x, dims, correction, keepdim).first, 0.5), real_dtype(x->dtype)));
}

tl_pair tl_std_mean(tl_tensor *x, tl_ints dims, double correction, bool keepdim) {
    OP_RETURNING(tl_pair, "std_mean", x);
    tl_pair y = wide_var_mean(x, dims, correction, keepdim);
    return RESULT(((tl_pair){tl_cast(root(y.first, 0.5), real_dtype(x->dtype)), tl_cast(y.second, x->dtype)}));
}

tl_tensor *tl_count_nonzero(tl_tensor *x, tl_ints dims) {
    OP("count_nonzero", x);
    return RESULT(tl_sum(tl_cast(x, TL_BOOL), dims, false, TL_DTYPE_AUTO));
}

tl_tensor *tl_nansum(tl_tensor *x, tl_ints dims, bool keepdim, tl_dtype dtype) {
    OP("nansum", x);
    return RESULT(tl_sum(tl_masked_fill(x, tl_isnan(x), whole(0)), dims, keepdim, dtype));
}

tl_tensor *tl_nanmean(tl_tensor *x, tl_ints dims, bool keepdim, tl_dtype dtype) {
    OP("nanmean", x);
    if (!dtype) dtype = x->dtype;
    REQUIRE(is_inexact(dtype), TL_ERR_DTYPE, "expected a floating point tensor, got %s", tl_dtype_name(dtype));
    tl_tensor *counts = tl_sum(tl_eq(x, x), dims, keepdim, TL_DTYPE_AUTO);
    return RESULT(tl_cast(tl_div(tl_nansum(x, dims, keepdim, math_dtype(dtype)), counts), dtype));
}
