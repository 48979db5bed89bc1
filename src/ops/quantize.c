/* Training for quantisation: values are rounded as they will be, and gradients pass straight through. */
#include "ops/layer.h"

static void in_range_grad(const backward *b, tl_tensor *g, tl_tensor **d) { d[0] = tl_mul(g, saved(b, 0)); }

/* The values, and where they needed no clamping. */
static tl_pair on_levels(tl_tensor *x, tl_tensor *scale, tl_tensor *zero_point, int64_t low, int64_t high) {
    NO_GRAD;
    tl_tensor *level = tl_add(tl_round(tl_mul(widened(x), tl_reciprocal(scale))), zero_point);
    tl_tensor *held = tl_clamp(level, whole(low), whole(high));
    return (tl_pair){tl_cast(tl_mul(tl_sub(held, zero_point), scale), x->dtype), tl_eq(level, held)};
}

tl_tensor *tl_fake_quantize(tl_tensor *x, tl_tensor *scale, tl_tensor *zero_point, int64_t dim, int64_t low,
                            int64_t high) {
    OP("fake_quantize", x, scale, zero_point);
    CHECK(check_floats(x));
    REQUIRE(low <= high, TL_ERR_ARGUMENT, "quant_min %" PRId64 " exceeds quant_max %" PRId64, low, high);
    if (dim != TL_ABSENT) CHECK(wrap_dim(&dim, x->ndim));
    int64_t count = dim == TL_ABSENT ? 1 : size_at(x, dim);
    REQUIRE(numel(scale) == count && numel(zero_point) == count, TL_ERR_SHAPE,
            "expected %" PRId64 " scales and zero points, got shapes %s and %s", count, shape_str(scale),
            shape_str(zero_point));
    CHECK(check_all(tl_logical_and(tl_ge(zero_point, whole(low)), tl_le(zero_point, whole(high))),
                    "zero_point must be between quant_min and quant_max"));
    int along = dim == TL_ABSENT ? 0 : (int)dim, ndim = dim == TL_ABSENT ? 0 : x->ndim;
    scale = laid_along(tl_cast(scale, TL_FLOAT32), along, ndim);
    tl_pair y = on_levels(x, scale, laid_along(zero_point, along, ndim), low, high);
    return RESULT(record(y.first, in_range_grad, INPUTS(x), SAVE(y.second)));
}
