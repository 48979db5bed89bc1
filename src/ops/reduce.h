/* What reductions and their gradients share. */
#ifndef TALLOW_OPS_REDUCE_H
#define TALLOW_OPS_REDUCE_H

#include <float.h>

#include "ops/op.h"

/* Which dimensions of an operand are reduced. Plain data, for ATTRS. */
typedef struct {
    uint32_t bits;
    bool keep;
    int64_t count; /* of the elements in each run */
    dim_list dims; /* the same as `bits` */
    dim_list kept; /* the operand's shape with 1 for each reduced dimension */
} axes;

tl_status axes_of(const tl_tensor *x, tl_ints dims, bool keep, axes *out);

/* A result or its gradient, shaped so that it broadcasts against the operand. */
tl_tensor *unreduced(tl_tensor *t, const axes *over);

/* The sum of real floats, in their math dtype. */
tl_tensor *wide_sum(tl_tensor *x, const axes *over);

/* The rule of an op whose result equals some elements of its operand, which share the gradient. It saves the operand
 * and the result, and the axes are its attribute. */
void tied_grad(const backward *b, tl_tensor *g, tl_tensor **d);

/* y^power, whose gradient at 0 is taken to be 0, as a norm's is. */
tl_tensor *root(tl_tensor *y, double power);

static inline tl_tensor *sum_over(tl_tensor *x, const axes *over, bool keep) {
    return tl_sum(x, as_ints(&over->dims), keep, TL_DTYPE_AUTO);
}

static inline double largest_finite(tl_dtype dtype) {
    return dtype == TL_FLOAT64 ? DBL_MAX : dtype == TL_FLOAT16 ? 65504 : dtype == TL_BFLOAT16 ? 0x1.fep127 : FLT_MAX;
}

#endif
