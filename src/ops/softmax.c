/* Softmax. Where the back end has no primitive for it, it reads its input three times: for the peak, for the total, and
 * for the result, which is all that it writes. */
#include "ops/layer.h"

softmax_terms softmax_terms_of(tl_tensor *x, int64_t dim) {
    RETURNS(softmax_terms);
    NEED(x);
    tl_dtype math = math_dtype(x->dtype);
    if (exec_has_softmax(x, dim)) {
        dim_list size = to_list(sizes(x));
        size.items[dim] = 1;
        tl_pair terms = {exec_empty(as_ints(&size), math, x->device), exec_empty(as_ints(&size), math, x->device)};
        CHECK(exec_softmax(x, false, TL_NONE, terms));
        return (softmax_terms){terms.first, terms.second};
    }
    uint32_t bit = x->ndim ? 1U << dim : 0;
    tl_tensor *peak = exec_reduce(size_at(x, dim) ? REDUCE_MAX : REDUCE_SUM, x, bit, true, math).first;
    return (softmax_terms){peak, exec_reduce(REDUCE_SUM, MAP(exp, MAP(sub, x, peak)), bit, true, math).first};
}

/* Each kernel widens g and y for itself, since a value that two of them shared would have to be stored. */
static void softmax_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *y = saved(b, 0);
    d[0] = tl_mul(tl_sub(g, sums_along(tl_mul(widened(g), y), *(const int64_t *)b->attrs)), y);
}

static void log_softmax_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = tl_sub(g, tl_mul(tl_exp(widened(saved(b, 0))), sums_along(widened(g), *(const int64_t *)b->attrs)));
}

static tl_tensor *softmax_values(tl_tensor *x, int64_t dim, bool logarithm, tl_dtype dtype) {
    RETURNS(tl_tensor *);
    if (exec_has_softmax(x, dim)) {
        tl_tensor *y = exec_empty(sizes(x), dtype, x->device);
        CHECK(exec_softmax(x, logarithm, y, (tl_pair){TL_NONE, TL_NONE}));
        return y;
    }
    softmax_terms s = softmax_terms_of(x, dim);
    tl_tensor *shifted = MAP(sub, x, s.peak);
    if (logarithm) return exec_map(FN_sub, math_dtype(dtype), dtype, TL_TENSORS(shifted, MAP(log, s.total)));
    return exec_map(FN_mul, math_dtype(dtype), dtype, TL_TENSORS(MAP(exp, shifted), MAP(div, num(1), s.total)));
}

static tl_tensor *softmax(const char *name, bool logarithm, tl_tensor *x, int64_t dim, tl_dtype dtype) {
    OP(name, x);
    CHECK(wrap_dim(&dim, x->ndim));
    if (!dtype) dtype = autocast_float_dtype_on_gpu(x);
    if (!is_half(x->dtype) || dtype != TL_FLOAT32) NEED(x = tl_cast(x, dtype));
    CHECK(check_floats(x));
    x = tl_contiguous(x, TL_CONTIGUOUS_FORMAT);
    tl_tensor *y = softmax_values(x, dim, logarithm, dtype);
    return RESULT(record(y, logarithm ? log_softmax_grad : softmax_grad, INPUTS(x), SAVE(y), ATTRS(dim)));
}

tl_tensor *tl_softmax(tl_tensor *x, int64_t dim, tl_dtype dtype) { return softmax("softmax", false, x, dim, dtype); }

tl_tensor *tl_log_softmax(tl_tensor *x, int64_t dim, tl_dtype dtype) {
    return softmax("log_softmax", true, x, dim, dtype);
}

tl_tensor *tl_gumbel_softmax(tl_tensor *logits, double temperature, bool hard, int64_t dim) {
    OP("gumbel_softmax", logits);
    tl_tensor *waits = tl_exponential_(tl_empty(sizes(logits), options_of(logits)), 1, NULL);
    tl_tensor *soft = tl_softmax(tl_div(tl_sub(logits, tl_log(waits)), num(temperature)), dim, TL_DTYPE_AUTO);
    if (!hard) return RESULT(soft);
    tl_tensor *none = tl_zeros_like(soft, (tl_options){0}, TL_CONTIGUOUS_FORMAT);
    return RESULT(tl_add(tl_sub(tl_scatter_(none, dim, tl_argmax(soft, dim, true), whole(1)), tl_detach(soft)), soft));
}
