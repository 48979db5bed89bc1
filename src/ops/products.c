/* Products that are built from the matrix product, or from broadcasting. */
#include "ops/layer.h"
#include "ops/order.h"

static tl_status check_ranks(const tl_tensor *a, int a_dims, const tl_tensor *b, int b_dims) {
    if (a->ndim == a_dims && b->ndim == b_dims) return TL_OK;
    return tl_fail(TL_ERR_SHAPE, "expected tensors of %d and %d dimensions, got %s and %s", a_dims, b_dims,
                   shape_str(a), shape_str(b));
}

static tl_status check_same_dtype(const tl_tensor *a, const tl_tensor *b) {
    if (!a || !b) return tl_last_status();
    return a->dtype == b->dtype ? TL_OK : tl_fail(TL_ERR_DTYPE, "dtypes %s and %s differ", dtype_str(a), dtype_str(b));
}

tl_tensor *tl_dot(tl_tensor *a, tl_tensor *b) {
    OP("dot", a, b);
    CHECK(check_ranks(a, 1, b, 1) || check_same_dtype(a, b));
    REQUIRE(same_shape(a, b), TL_ERR_SHAPE, "the vectors' shapes %s and %s differ", shape_str(a), shape_str(b));
    REQUIRE(a->dtype != TL_BOOL, TL_ERR_DTYPE, "not defined for bool tensors");
    return RESULT(tl_cast(tl_sum(tl_mul(widened(a), widened(b)), TL_NO_INTS, false, TL_DTYPE_AUTO), a->dtype));
}

tl_tensor *tl_mv(tl_tensor *a, tl_tensor *b) {
    OP_WITH_SPARSE("mv", a, b);
    CHECK(check_ranks(a, 2, b, 1));
    if (a->device.type != TL_CPU) return RESULT(tl_matmul(a, b));
    NO_AUTOCAST;
    return RESULT(tl_matmul(a, b));
}

tl_tensor *tl_outer(tl_tensor *a, tl_tensor *b) {
    OP("outer", a, b);
    CHECK(check_ranks(a, 1, b, 1));
    return RESULT(tl_mul(tl_unsqueeze(a, 1), b));
}

static tl_tensor *scaled(tl_tensor *t, tl_tensor *factor) {
    RETURNS(tl_tensor *);
    NEED(t);
    if (!given(factor)) return t;
    return is_inexact(t->dtype) ? tl_mul(widened(t), factor) : tl_mul(t, tl_cast(factor, t->dtype));
}

/* beta x + alpha y, in y's shape and dtype. */
static tl_tensor *blend(tl_tensor *x, tl_tensor *y, tl_tensor *beta, tl_tensor *alpha) {
    RETURNS(tl_tensor *);
    CHECK(check_same_dtype(x, y));
    REQUIRE(broadcasts_to(sizes(x), sizes(y)), TL_ERR_SHAPE,
            "the input %s does not broadcast to the product's shape %s", shape_str(x), shape_str(y));
    double weight[2] = {1, 0};
    if (given(beta)) CHECK(tl_item_complex(beta, weight));
    x = weight[0] == 0 && weight[1] == 0 ? tl_masked_fill(x, tl_boolean(true), whole(0)) : scaled(x, beta);
    return tl_cast(tl_add(scaled(y, alpha), x), y->dtype);
}

tl_tensor *tl_addmm(tl_tensor *x, tl_tensor *a, tl_tensor *b, tl_tensor *beta, tl_tensor *alpha) {
    OP_WITH_SPARSE("addmm", x, a, b, OPTIONAL(beta), OPTIONAL(alpha));
    CHECK(check_ranks(a, 2, b, 2));
    if (!given(beta) && !given(alpha) && a->size[1] == b->size[0] && same_ints(sizes(x), SHAPE(b->size[1])))
        return RESULT(tl_linear(a, tl_t(b), x));
    return RESULT(blend(autocast_lower(x), tl_mm(a, b), beta, alpha));
}

tl_tensor *tl_addmv(tl_tensor *x, tl_tensor *a, tl_tensor *b, tl_tensor *beta, tl_tensor *alpha) {
    OP_WITH_SPARSE("addmv", x, a, b, OPTIONAL(beta), OPTIONAL(alpha));
    return RESULT(blend(x->device.type == TL_CPU ? x : autocast_lower(x), tl_mv(a, b), beta, alpha));
}

tl_tensor *tl_addr(tl_tensor *x, tl_tensor *a, tl_tensor *b, tl_tensor *beta, tl_tensor *alpha) {
    OP("addr", x, a, b, OPTIONAL(beta), OPTIONAL(alpha));
    tl_dtype dtype = common_dtype(TL_TENSORS(x, a, b));
    return RESULT(blend(tl_cast(x, dtype), tl_outer(tl_cast(a, dtype), tl_cast(b, dtype)), beta, alpha));
}

tl_tensor *tl_baddbmm(tl_tensor *x, tl_tensor *a, tl_tensor *b, tl_tensor *beta, tl_tensor *alpha) {
    OP("baddbmm", x, a, b, OPTIONAL(beta), OPTIONAL(alpha));
    return RESULT(blend(autocast_lower(x), tl_bmm(a, b), beta, alpha));
}

tl_tensor *tl_addbmm(tl_tensor *x, tl_tensor *a, tl_tensor *b, tl_tensor *beta, tl_tensor *alpha) {
    OP("addbmm", x, a, b, OPTIONAL(beta), OPTIONAL(alpha));
    CHECK(check_ranks(a, 3, b, 3));
    REQUIRE(a->size[0] == b->size[0] && a->size[2] == b->size[1], TL_ERR_SHAPE, "shapes %s and %s cannot be multiplied",
            shape_str(a), shape_str(b));
    tl_tensor *y = tl_mm(tl_flatten(tl_transpose(a, 0, 1), 1, 2), tl_flatten(b, 0, 1));
    return RESULT(blend(autocast_lower(x), y, beta, alpha));
}

tl_tensor *tl_inner(tl_tensor *a, tl_tensor *b) {
    OP("inner", a, b);
    if (a->ndim == 0 || b->ndim == 0) return RESULT(tl_mul(a, b));
    REQUIRE(a->size[a->ndim - 1] == b->size[b->ndim - 1], TL_ERR_SHAPE, "shapes %s and %s end in different sizes",
            shape_str(a), shape_str(b));
    return RESULT(tl_tensordot(a, b, SHAPE(-1), SHAPE(-1)));
}

tl_tensor *tl_kron(tl_tensor *a, tl_tensor *b) {
    OP("kron", a, b);
    while (a && b && a->ndim != b->ndim) {
        tl_tensor **shorter = a->ndim < b->ndim ? &a : &b;
        *shorter = tl_unsqueeze(*shorter, 0);
    }
    NEED(a && b);
    return RESULT(tl_mul(repeated(a, NULL, b->size), repeated(b, a->size, NULL)));
}

tl_tensor *tl_cross(tl_tensor *a, tl_tensor *b, int64_t dim) {
    OP("cross", a, b);
    for (int i = 0; i < a->ndim && dim == TL_ABSENT; i++)
        if (a->size[i] == 3) dim = i;
    if (dim == TL_ABSENT) dim = 0;
    CHECK(wrap_dim(&dim, a->ndim) || check_same_dtype(a, b));
    REQUIRE(a->ndim == b->ndim && size_at(a, dim) == 3 && size_at(b, dim) == 3, TL_ERR_SHAPE,
            "shapes %s and %s must both have a size of 3 in dimension %d", shape_str(a), shape_str(b), (int)dim);
    tl_tensor *turned = tl_sub(tl_mul(widened(a), tl_roll(b, SHAPE(-1), SHAPE(dim))),
                               tl_mul(tl_roll(a, SHAPE(-1), SHAPE(dim)), widened(b)));
    return RESULT(as_row_major(tl_roll(tl_cast(turned, a->dtype), SHAPE(-1), SHAPE(dim))));
}

tl_tensor *tl_bilinear(tl_tensor *a, tl_tensor *b, tl_tensor *weight, tl_tensor *bias) {
    OP("bilinear", a, b, weight, OPTIONAL(bias));
    int last = a->ndim - 1;
    REQUIRE(last >= 0 && b->ndim == a->ndim && same_ints((tl_ints){last, a->size}, (tl_ints){last, b->size}) &&
                weight->ndim == 3 && weight->size[1] == a->size[last] && weight->size[2] == b->size[last],
            TL_ERR_SHAPE, "expected (..., m), (..., n) and a weight (out, m, n), got %s, %s and %s", shape_str(a),
            shape_str(b), shape_str(weight));
    tl_tensor *y = tl_einsum("...m,omn,...n->...o", TL_TENSORS(a, weight, b));
    return RESULT(given(bias) ? tl_add(y, autocast_lower(bias)) : y);
}

static tl_status check_weights(const char *name, const tl_tensor *weights, int64_t count, bool floating) {
    RETURNS(tl_status);
    if (!given(weights)) return TL_OK;
    REQUIRE(weights->ndim <= 1 && numel(weights) == count, TL_ERR_SHAPE,
            "%s %s must have a value for each of %" PRId64 " observations", name, shape_str(weights), count);
    REQUIRE(is_floating(weights->dtype) == floating && weights->dtype != TL_BOOL, TL_ERR_DTYPE, "%s must be %s, not %s",
            name, floating ? "floats" : "integers", dtype_str(weights));
    return TL_OK;
}

tl_tensor *tl_cov(tl_tensor *x, int64_t correction, tl_tensor *counts, tl_tensor *weights) {
    OP("cov", x, OPTIONAL(counts), OPTIONAL(weights));
    REQUIRE(x->ndim <= 2 && x->dtype != TL_BOOL, TL_ERR_SHAPE, "expected a vector or a matrix of numbers, got %s of %s",
            shape_str(x), dtype_str(x));
    int64_t count = x->ndim == 2 ? x->size[1] : numel(x);
    CHECK(check_weights("fweights", counts, count, false) || check_weights("aweights", weights, count, true));
    tl_dtype dtype = float_dtype(given(weights) ? common_dtype(TL_TENSORS(x, weights)) : x->dtype);
    tl_tensor *rows = tl_cast(x->ndim == 2 ? x : tl_reshape(x, SHAPE(1, count)), math_dtype(dtype));
    NEED(rows);
    tl_tensor *w = tl_ones(SHAPE(count), (tl_options){.dtype = real_dtype(rows->dtype), .device = rows->device});
    for (int i = 0; i < 2; i++) {
        tl_tensor *factor = i ? weights : counts;
        if (!given(factor)) continue;
        CHECK(check_all(tl_ge(factor, whole(0)), "weights must not be negative"));
        w = tl_mul(w, tl_cast(factor, real_dtype(rows->dtype)));
    }
    tl_tensor *total = tl_sum(w, TL_NO_INTS, false, TL_DTYPE_AUTO), *lost = num((double)correction);
    if (count && (given(counts) || given(weights))) CHECK(check_all(tl_ne(total, num(0)), "the weights sum to zero"));
    if (given(weights))
        lost = tl_mul(lost, tl_div(tl_dot(w, tl_cast(tl_reshape(weights, SHAPE(count)), tl_dtype_of(w))), total));
    rows = tl_sub(rows, tl_div(tl_sum(tl_mul(rows, w), SHAPE(1), true, TL_DTYPE_AUTO), total));
    tl_tensor *c = tl_div(tl_mm(rows, tl_adjoint(tl_mul(rows, w))), tl_clamp(tl_sub(total, lost), num(0), TL_NONE));
    return RESULT(tl_cast(tl_squeeze(c, TL_NO_INTS), dtype));
}

tl_tensor *tl_corrcoef(tl_tensor *x) {
    OP("corrcoef", x);
    tl_tensor *c = tl_cov(x, 1, TL_NONE, TL_NONE);
    NEED(c);
    if (c->ndim == 0) return RESULT(tl_div(c, c));
    tl_tensor *spread = tl_sqrt(tl_real_part(tl_diagonal(c, 0, 0, 1)));
    NEED(c = tl_div(tl_div(c, tl_unsqueeze(spread, 1)), spread));
    tl_tensor *re = tl_clamp(tl_real_part(c), num(-1), num(1));
    return RESULT(is_complex(c->dtype) ? tl_complex(re, tl_clamp(tl_imag_part(c), num(-1), num(1))) : re);
}

tl_tensor *tl_matrix_power(tl_tensor *x, int64_t power) {
    OP("matrix_power", x);
    REQUIRE(x->ndim >= 2 && x->size[x->ndim - 1] == x->size[x->ndim - 2], TL_ERR_SHAPE,
            "expected square matrices, got shape %s", shape_str(x));
    REQUIRE(power != INT64_MIN, TL_ERR_ARGUMENT, "the power is too far below 0");
    if (power < 0) return RESULT(tl_matrix_power(tl_inv(x), -power));
    int64_t side = x->size[x->ndim - 1];
    if (power == 0)
        return RESULT(
            tl_where(tl_boolean(true), tl_eye(side, side, options_of(x)), x)); /* keeps x's shape and history */
    if (power == 1) return RESULT(tl_clone(x, TL_CONTIGUOUS_FORMAT));
    tl_tensor *even = tl_matrix_power(tl_matmul(x, x), power / 2);
    return RESULT(power % 2 ? tl_matmul(even, x) : even);
}
