/* Products that are built from the matrix product, or from broadcasting. */
#include "ops/op.h"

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
