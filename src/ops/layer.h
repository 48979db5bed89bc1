/* What the ops that are built from other ops share. */
#ifndef TALLOW_OPS_LAYER_H
#define TALLOW_OPS_LAYER_H

#include "ops/op.h"

static inline tl_status check_floats(const tl_tensor *t) {
    if (is_floating(t->dtype)) return TL_OK;
    return tl_fail(TL_ERR_DTYPE, "expected a floating point tensor, got %s", dtype_str(t));
}

/* The dtype of autocast_float(t), for an op that widens t as it reads it and so needs no copy. */
static inline tl_dtype autocast_float_dtype(const tl_tensor *t) {
    return is_half(t->dtype) && tl_autocast_dtype(t->device.type) ? TL_FLOAT32 : t->dtype;
}

static inline tl_dtype autocast_float_dtype_on_gpu(const tl_tensor *t) {
    return t->device.type == TL_CUDA ? autocast_float_dtype(t) : t->dtype;
}

/* autocast_float for the ops that PyTorch widens on the CPU alone. */
static inline tl_tensor *autocast_float_on_cpu(tl_tensor *t) {
    return tl_device_of(t).type == TL_CPU ? autocast_float(t) : t;
}

/* The sums along a dimension, which stays with a size of 1. */
static inline tl_tensor *sums_along(tl_tensor *t, int64_t dim) { return tl_sum(t, SHAPE(dim), true, TL_DTYPE_AUTO); }

static inline tl_tensor *sum_of_all(tl_tensor *t) { return tl_sum(t, TL_NO_INTS, false, TL_DTYPE_AUTO); }

/* t times a factor that may be TL_NONE. */
static inline tl_tensor *weighted(tl_tensor *t, tl_tensor *factor) { return given(factor) ? tl_mul(t, factor) : t; }

/* a b + c in the math dtype, where c may be TL_NONE. It is one step unless it needs a history. */
tl_tensor *times_plus(tl_tensor *a, tl_tensor *b, tl_tensor *c);

/* The same as the gradient of an input, and so rounded to that input's dtype in the same step. */
tl_tensor *times_plus_for(const tl_tensor *input, tl_tensor *a, tl_tensor *b, tl_tensor *c);

/* A vector as a tensor of `ndim` dimensions that runs along `dim`. It passes TL_NONE. */
static inline tl_tensor *laid_along(tl_tensor *vector, int dim, int ndim) {
    if (!given(vector)) return TL_NONE;
    dim_list size = {ndim, {0}};
    for (int i = 0; i < ndim; i++) size.items[i] = i == dim ? tl_numel(vector) : 1;
    return tl_reshape(vector, as_ints(&size));
}

/* A copy in which each dimension d is repeated outer[d] times as a whole, and each of its entries inner[d] times.
 * Either list may be NULL. */
tl_tensor *repeated(tl_tensor *t, const int64_t *outer, const int64_t *inner);

/* Softmax is exp(x - peak) / total. Both have the math dtype, a size of 1 along the dimension, and no history. */
typedef struct {
    tl_tensor *peak, *total;
} softmax_terms;

softmax_terms softmax_terms_of(tl_tensor *x, int64_t dim);

/* The constants that make SELU keep a mean of 0 and a variance of 1. */
#define SELU_ALPHA 1.6732632423543772
#define SELU_SCALE 1.0507009873554805

/* The dtype of a loss between two tensors, which autocast makes float32. */
tl_dtype loss_dtype(tl_tensor *x, tl_tensor *target);

tl_status check_reduction(tl_reduction reduction);

/* Losses in the math dtype, reduced and then rounded to `dtype`. */
tl_tensor *reduced_loss(tl_tensor *losses, tl_reduction reduction, tl_dtype dtype);

#endif
