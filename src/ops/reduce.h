/* What reductions and their gradients share. */
#ifndef TALLOW_OPS_REDUCE_H
#define TALLOW_OPS_REDUCE_H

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

#endif
