/* Small adapters between Python's spellings and the C API, for the expressions in the tables. */
#ifndef TALLOW_PYTHON_HELPERS_H
#define TALLOW_PYTHON_HELPERS_H

#include <math.h>

#include "signature.h"

#define SAME_DEVICE ((tl_device){0})
#define HOST ((tl_device){TL_CPU, 0})

/* The entry of a list of sizes or strides for a dimension. */
static inline int64_t entry_at(tl_ints list, int64_t dim) {
    if (dim >= -list.count && dim < list.count) return list.items[dim < 0 ? dim + list.count : dim];
    tl_fail(TL_ERR_INDEX, "Dimension out of range: a tensor with %d dimensions has no dimension %lld", list.count,
            (long long)dim);
    return 0;
}

/* The GPU that t.cuda(device) means. */
static inline tl_device gpu_or_current(tl_device device, const tl_tensor *t) {
    if (device.type == TL_DEVICE_AUTO)
        return tl_device_of(t).type == TL_CUDA ? tl_device_of(t) : (tl_device){TL_CUDA, -1};
    if (device.type != TL_CUDA) tl_fail(TL_ERR_DEVICE, "the device must be a GPU");
    return device;
}

/* t, if a call on it succeeded. */
static inline tl_tensor *after(tl_status status, tl_tensor *t) { return status == TL_OK ? t : NULL; }

/* A formula of x, written over x if `in_place`. */
#define MAYBE_IN_PLACE(x, in_place, formula)                   \
    __extension__({                                            \
        tl_tensor *written_ = (x);                             \
        if (in_place) (x) = tl_before_update(written_);        \
        (in_place) ? tl_update(written_, formula) : (formula); \
    })

static inline double or_else(double given, double otherwise) { return isnan(given) ? otherwise : given; }

/* For a new tensor that is filled in place before it may require a gradient. */
static inline tl_tensor *blank_like(tl_tensor *model, tl_options options, tl_memory_format format) {
    options.requires_grad = false;
    return tl_empty_like(model, options, format);
}

static inline tl_tensor *with_grad(tl_tensor *t, tl_options options) {
    return after(tl_set_requires_grad(t, options.requires_grad), t);
}

static inline tl_tensor *copy_of(tl_tensor *t) { return tl_clone(t, TL_PRESERVE_FORMAT); }

static inline tl_tensor *as_int32_if(bool narrow, tl_tensor *t) { return narrow ? tl_cast(t, TL_INT32) : t; }

/* Whether searchsorted() looks from the right, which it has two ways to say. */
static inline bool from_right(bool right, const char *side) {
    if (side && strcmp(side, "right") != 0 && (right || strcmp(side, "left") != 0))
        tl_fail(TL_ERR_ARGUMENT, "side must be 'left' or 'right' and agree with right=, but is '%s'", side);
    return side ? side[0] == 'r' : right;
}

/* t in the dtype that float_power() works in. */
static inline tl_tensor *widest(tl_tensor *t, tl_tensor *other) {
    bool is_complex = tl_dtype_is_complex(tl_dtype_of(t)) || tl_dtype_is_complex(tl_dtype_of(other));
    return tl_cast(t, is_complex ? TL_COMPLEX128 : TL_FLOAT64);
}

/* The whole of t's storage as bytes. */
static inline tl_tensor *storage_bytes(tl_tensor *t) {
    tl_tensor *start = tl_as_strided(tl_detach(t), TL_INTS(0), TL_INTS(1), 0);
    return tl_as_strided(tl_view_dtype(start, TL_UINT8), TL_INTS((int64_t)tl_storage_bytes(t)), TL_INTS(1), 0);
}

#endif
