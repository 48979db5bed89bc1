/* Products that are built from the matrix product, or from broadcasting. */
#include "ops/layer.h"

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
    OP("mv", a, b);
    CHECK(check_ranks(a, 2, b, 1));
    return RESULT(tl_matmul(a, b));
}

tl_tensor *tl_outer(tl_tensor *a, tl_tensor *b) {
    OP("outer", a, b);
    CHECK(check_ranks(a, 1, b, 1));
    return RESULT(tl_mul(tl_unsqueeze(a, 1), b));
}

static tl_tensor *scaled(tl_tensor *t, tl_tensor *factor) {
    NEED(t);
    if (!given(factor)) return t;
    return is_floating(t->dtype) ? tl_mul(widened(t), factor) : tl_mul(t, tl_cast(factor, t->dtype));
}

/* beta x + alpha y, in y's shape and dtype. */
static tl_tensor *blend(tl_tensor *x, tl_tensor *y, tl_tensor *beta, tl_tensor *alpha) {
    CHECK(check_same_dtype(x, y));
    REQUIRE(broadcasts_to(sizes(x), sizes(y)), TL_ERR_SHAPE,
            "the input %s does not broadcast to the product's shape %s", shape_str(x), shape_str(y));
    double weight = 1;
    if (given(beta)) CHECK(tl_item(beta, &weight));
    x = weight == 0 ? tl_masked_fill(x, tl_boolean(true), whole(0)) : scaled(x, beta);
    return tl_cast(tl_add(scaled(y, alpha), x), y->dtype);
}

tl_tensor *tl_addmm(tl_tensor *x, tl_tensor *a, tl_tensor *b, tl_tensor *beta, tl_tensor *alpha) {
    OP("addmm", x, a, b, OPTIONAL(beta), OPTIONAL(alpha));
    CHECK(check_ranks(a, 2, b, 2));
    if (!given(beta) && !given(alpha) && a->size[1] == b->size[0] && same_ints(sizes(x), SHAPE(b->size[1])))
        return RESULT(tl_linear(a, tl_t(b), x));
    return RESULT(blend(autocast_lower(x), tl_mm(a, b), beta, alpha));
}

tl_tensor *tl_addmv(tl_tensor *x, tl_tensor *a, tl_tensor *b, tl_tensor *beta, tl_tensor *alpha) {
    OP("addmv", x, a, b, OPTIONAL(beta), OPTIONAL(alpha));
    return RESULT(blend(autocast_lower(x), tl_mv(a, b), beta, alpha));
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
    return RESULT(tl_roll(tl_cast(turned, a->dtype), SHAPE(-1), SHAPE(dim)));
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
