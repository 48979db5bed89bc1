#include "ops/window.h"

tl_status window_sizes(const char *name, tl_ints values, int dims, int64_t neutral, int64_t out[3]) {
    RETURNS(tl_status);
    REQUIRE(values.count <= 1 || values.count == dims, TL_ERR_ARGUMENT, "%s must be one number or %d, not %s", name,
            dims, ints_str(values));
    for (int i = 0; i < 3; i++) {
        int own = i - (3 - dims);
        out[i] = own < 0 || values.count == 0 ? neutral : values.items[values.count == 1 ? 0 : own];
        REQUIRE(out[i] >= neutral && out[i] <= INT32_MAX, TL_ERR_ARGUMENT, "%s must be %s and fit 32 bits, not %s",
                name, neutral ? "positive" : "zero or more", ints_str(values));
    }
    return TL_OK;
}

tl_tensor *batched(tl_tensor *x, int dims) {
    RETURNS(tl_tensor *);
    NEED(x);
    REQUIRE(dims >= 1 && dims <= 3, TL_ERR_ARGUMENT, "images have 1 to 3 dimensions, not %d", dims);
    REQUIRE(x->ndim == dims + 1 || x->ndim == dims + 2, TL_ERR_SHAPE,
            "expected a %dD (unbatched) or %dD (batched) input, got shape %s", dims + 1, dims + 2, shape_str(x));
    return x->ndim == dims + 1 ? tl_unsqueeze(x, 0) : x;
}

tl_tensor *batched_as(tl_tensor *y, const tl_tensor *x, int dims) {
    return x->ndim == dims + 1 ? unlinked(tl_squeeze(y, SHAPE(0))) : y;
}
