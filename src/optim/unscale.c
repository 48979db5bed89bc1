#include "core/sparse.h"
#include "optim/rule.h"

/* Adds to `total` a sum of x - x, which is 0 unless x is infinite or NaN. The product, the sum and the addition are one
 * kernel, and the sum cannot overflow. */
static tl_tensor *unscale_one(tl_tensor *grad, double factor, tl_tensor *total) {
    OP("unscale", grad, total);
    CHECK(check_writable(grad, false));
    NEED(store(grad, times(factor, grad)));
    if (numel(grad) == 0) return RESULT(total);
    return RESULT(MAP(add, total, tl_sum(MAP(sub, grad, grad), TL_NO_INTS, false, TL_FLOAT32)));
}

tl_tensor *tl_unscale(tl_tensors grads, double factor) {
    OP("unscale", NO_TENSORS);
    NO_GRAD;
    NEED(op_has(grads));
    REQUIRE(grads.count > 0, TL_ERR_ARGUMENT, "there are no gradients");
    CHECK(check_same_device(grads));
    tl_tensor *total = tl_zeros(SCALAR_SHAPE, (tl_options){.dtype = TL_FLOAT32, .device = grads.items[0]->device});
    for (int64_t i = 0; i < grads.count; i++) {
        tl_tensor *grad = grads.items[i];
        if (is_sparse(grad)) NEED(tl_update(grad, tl_coalesce(grad))); /* its sums may overflow */
        if (is_sparse(grad)) grad = sparse_of(grad)->values;
        REQUIRE(is_floating(grad->dtype), TL_ERR_DTYPE, "a gradient must be floating point, not %s", dtype_str(grad));
        total = unscale_one(grad, factor, total);
    }
    return RESULT(MAP(ne, total, num(0)));
}
