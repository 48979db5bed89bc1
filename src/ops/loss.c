/* Losses that compare each element with its target. */
#include "ops/layer.h"

tl_status check_reduction(tl_reduction reduction) {
    if ((unsigned)reduction <= TL_REDUCTION_SUM) return TL_OK;
    return tl_fail(TL_ERR_VALUE, "%d is not a reduction", (int)reduction);
}

tl_tensor *reduced_loss(tl_tensor *losses, tl_reduction reduction, tl_dtype dtype) {
    CHECK(check_reduction(reduction));
    if (reduction == TL_REDUCTION_MEAN) losses = tl_mean(losses, TL_NO_INTS, false, TL_DTYPE_AUTO);
    return tl_cast(reduction == TL_REDUCTION_SUM ? sum_of_all(losses) : losses, dtype);
}

tl_tensor *tl_mse_loss(tl_tensor *x, tl_tensor *target, tl_reduction reduction) {
    OP("mse_loss", x, target);
    tl_dtype dtype = common_dtype(TL_TENSORS(autocast_float(x), autocast_float(target)));
    return RESULT(reduced_loss(tl_square(tl_sub(widened(x), widened(target))), reduction, dtype));
}
