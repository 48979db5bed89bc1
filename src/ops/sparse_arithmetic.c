/* Arithmetic on sparse tensors, and their sums. */
#include "ops/sparse.h"

static tl_status check_same_shape(const tl_tensor *a, const tl_tensor *b) {
    if (same_shape(a, b) && !a->is_number && !b->is_number) return TL_OK;
    return tl_fail(TL_ERR_UNSUPPORTED, "with a sparse tensor the shapes must be equal, but they are %s and %s",
                   shape_str(a), shape_str(b));
}

/* The entries of both, which are merged if that keeps a promise of order, or if there are more than places. */
static tl_tensor *joined(tl_tensor *a, tl_tensor *b) {
    RETURNS(tl_tensor *);
    NO_GRAD;
    NEED(a && b);
    if (entry_count(a) == 0 && sparse_dims(a) != sparse_dims(b)) return tl_clone(b, TL_PRESERVE_FORMAT);
    if (entry_count(b) == 0) return tl_clone(a, TL_PRESERVE_FORMAT);
    REQUIRE(sparse_dims(a) == sparse_dims(b), TL_ERR_SHAPE, "the tensors have %d and %d sparse dimensions",
            sparse_dims(a), sparse_dims(b));
    tl_tensor *y = coo_of(sizes(a), tl_cat(TL_TENSORS(indices_of(a), indices_of(b)), 1),
                          tl_cat(TL_TENSORS(values_of(a), values_of(b)), 0), false);
    NEED(y);
    if ((tl_is_coalesced(a) && tl_is_coalesced(b)) || entry_count(y) > product(a->size, sparse_dims(a))) y = merged(y);
    return in_layout(y, tl_layout_of(a));
}

tl_tensor *sparse_add(tl_tensor *a, tl_tensor *b, tl_tensor *alpha, bool subtract) {
    OP_WITH_SPARSE(subtract ? "sub" : "add", a, b, OPTIONAL(alpha));
    tl_tensor *(*dense_form)(tl_tensor *, tl_tensor *, tl_tensor *) = subtract ? tl_sub_scaled : tl_add_scaled;
    CHECK(check_same_shape(a, b));
    if (!is_sparse(a) || !is_sparse(b)) return RESULT(dense_form(tl_to_dense(a, false), tl_to_dense(b, false), alpha));
    tl_dtype dtype = common_dtype(TL_TENSORS(a, b));
    NEED(a = tl_cast(a, dtype));
    NEED(b = tl_cast(b, dtype));
    if (subtract || given(alpha)) {
        tl_tensor *zero = tl_zeros(SCALAR_SHAPE, options_of(b));
        NEED(b = tl_mul(b, dense_form(zero, tl_ones(SCALAR_SHAPE, options_of(b)), alpha)));
    }
    return RESULT(record(joined(a, b), identity_grad, INPUTS(a, b)));
}

tl_tensor *sparse_mul(tl_tensor *a, tl_tensor *b) {
    OP_WITH_SPARSE("mul", a, b);
    if (!is_sparse(a)) return RESULT(sparse_mul(b, a));
    if (is_sparse(b) && a->ndim != b->ndim && (a->ndim == 0 || b->ndim == 0))
        return RESULT(a->ndim ? sparse_mul(a, tl_to_dense(b, true)) : sparse_mul(b, a));
    NEED(a = summable(a));
    if (!is_sparse(b)) {
        REQUIRE(broadcasts_to(sizes(b), sizes(a)), TL_ERR_UNSUPPORTED,
                "shape %s does not broadcast to the sparse tensor's %s", shape_str(b), shape_str(a));
        return RESULT(with_values(a, tl_mul(values_of(a), b->ndim ? values_at(tl_expand(b, sizes(a)), a) : b)));
    }
    CHECK(check_same_shape(a, b));
    REQUIRE(sparse_dims(a) == sparse_dims(b), TL_ERR_SHAPE, "the tensors have %d and %d sparse dimensions",
            sparse_dims(a), sparse_dims(b));
    tl_tensor *shared = true_places(tl_isin(place_numbers(a, -1), place_numbers(b, -1)));
    tl_tensor *values = tl_index_select(tl_mul(values_of(a), values_at(merged(b), a)), 0, shared);
    tl_tensor *y = coo_of(sizes(a), tl_index_select(indices_of(a), 1, shared), values, is_row_major(a));
    return RESULT(in_layout(y, tl_layout_of(a)));
}

tl_tensor *sparse_div(tl_tensor *a, tl_tensor *b, const char *mode) {
    OP_WITH_SPARSE("div", a, b);
    REQUIRE(!is_sparse(b) && b->ndim == 0, TL_ERR_UNSUPPORTED,
            "a sparse tensor can only be divided, and by one number");
    a = mode ? merged(a) : summable(a);
    return RESULT(with_values(a, tl_div_rounded(values_of(a), b, mode)));
}

tl_tensor *sparse_pow(tl_tensor *base, tl_tensor *exponent) {
    OP_WITH_SPARSE("pow", base, exponent);
    double power = 0;
    if (exponent->is_number) CHECK(tl_item(exponent, &power));
    REQUIRE(power > 0, TL_ERR_UNSUPPORTED, "a sparse tensor can only be raised to a positive number");
    base = merged(base);
    return RESULT(with_values(base, tl_pow(values_of(base), exponent)));
}

tl_tensor *sparse_each(const char *name, tl_tensor *(*op)(tl_tensor *), tl_tensor *t) {
    OP_WITH_SPARSE(name, t);
    t = merged(t);
    return RESULT(with_values(t, op(values_of(t))));
}

/* The result is dense if no sparse dimension is left. */
tl_tensor *sparse_sum(tl_tensor *t, tl_ints dims, bool keepdim, tl_dtype dtype) {
    OP_WITH_SPARSE("sum", t);
    uint32_t summed;
    CHECK(dim_bits(dims, t->ndim, &summed));
    NEED(t = t->dtype == TL_BOOL ? merged(t) : summable(t));
    dim_list size = {0}, inner = {0};
    tl_tensor *rows[TL_MAX_DIMS];
    int kept = 0;
    for (int dim = 0; dim < t->ndim; dim++) {
        bool goes = summed >> dim & 1;
        if (!goes || keepdim) size.items[size.count++] = goes ? 1 : t->size[dim];
        if (dim >= sparse_dims(t) && goes) inner.items[inner.count++] = dim - sparse_dims(t) + 1;
        if (dim < sparse_dims(t) && (!goes || keepdim)) rows[kept++] = tl_mul(coordinate(t, dim), whole(!goes));
    }
    if (kept == 0) inner.items[inner.count++] = 0;
    if (!dtype) dtype = is_inexact(t->dtype) ? t->dtype : TL_INT64;
    tl_tensor *values = tl_cast(values_of(t), dtype);
    if (inner.count) values = tl_sum(values, as_ints(&inner), keepdim && kept, dtype);
    if (kept == 0) return RESULT(tl_reshape(values, as_ints(&size)));
    tl_tensor *y = merged(coo_of(as_ints(&size), tl_stack((tl_tensors){kept, rows}, 0), values, false));
    return RESULT(kept == 2 ? in_layout(y, tl_layout_of(t)) : y);
}

tl_tensor *sparse_any(tl_tensor *t) {
    OP_WITH_SPARSE("any", t);
    return RESULT(tl_any(values_of(merged(t)), TL_NO_INTS, false));
}

/* One zero stands for all that are left out. */
tl_tensor *sparse_norm(tl_tensor *t, double order, tl_dtype dtype) {
    OP_WITH_SPARSE("norm", t);
    tl_tensor *values = tl_pad(tl_flatten(values_of(merged(t)), 0, -1), SHAPE(0, 1), "constant", TL_NONE);
    return RESULT(tl_vector_norm(values, order, TL_NO_INTS, false, dtype));
}

tl_tensor *tl_sparse_softmax(tl_tensor *t, int64_t dim, bool logarithm) {
    OP_WITH_SPARSE("softmax", t);
    REQUIRE(is_sparse(t) && is_floating(t->dtype), TL_ERR_ARGUMENT, "expected a sparse tensor of floats");
    CHECK(wrap_dim(&dim, t->ndim));
    NEED(t = merged(t));
    tl_tensor *x = widened(values_of(t));
    if (dim >= sparse_dims(t)) {
        x = (logarithm ? tl_log_softmax : tl_softmax)(x, dim - sparse_dims(t) + 1, TL_DTYPE_AUTO);
        return RESULT(with_values(t, tl_cast(x, t->dtype)));
    }
    /* The entries of a line meet at the position of its first in sorted order. */
    tl_tensor *lines = place_numbers(t, (int)dim), *zeros = tl_zeros(tl_sizes(x), options_of(x));
    tl_tensor *homes = tl_searchsorted(tl_sort(lines, 0, false).first, lines, false, TL_NONE);
    x = tl_sub(x, tl_index_select(tl_index_reduce(zeros, 0, homes, tl_detach(x), "amax", false), 0, homes));
    tl_tensor *totals = tl_index_select(tl_index_add_(zeros, 0, homes, tl_exp(x), TL_NONE), 0, homes);
    return RESULT(with_values(t, tl_cast(logarithm ? tl_sub(x, tl_log(totals)) : tl_div(tl_exp(x), totals), t->dtype)));
}
