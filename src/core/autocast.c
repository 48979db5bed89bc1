#include "core/autocast.h"

#include "core/dtype.h"

static _Thread_local autocast_state current;

tl_dtype tl_autocast_dtype(tl_device_type type) {
    return (unsigned)type < TL_DEVICE_TYPE_COUNT ? current.dtypes[type] : TL_DTYPE_AUTO;
}

tl_status tl_set_autocast(tl_device_type type, tl_dtype dtype) {
    if (type != TL_CPU && type != TL_CUDA) return tl_fail(TL_ERR_DEVICE, "autocast: the device must be a CPU or a GPU");
    if (dtype != TL_DTYPE_AUTO && !is_half(dtype) && dtype != TL_FLOAT32)
        return tl_fail(TL_ERR_DTYPE, "autocast: ops cannot be run in %s", tl_dtype_name(dtype));
    current.dtypes[type] = dtype;
    return TL_OK;
}

autocast_state autocast_suspend(void) {
    autocast_state state = current;
    current = (autocast_state){0};
    return state;
}

void autocast_resume(autocast_state state) { current = state; }

bool wants_exact_products(void) { return current.exact_products; }
bool wants_recurrent_products(void) { return current.recurrent_products; }
