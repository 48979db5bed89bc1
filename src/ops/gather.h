/* Gathering and scattering, for ops that choose what a bad index raises. */
#ifndef TALLOW_OPS_GATHER_H
#define TALLOW_OPS_GATHER_H

#include "ops/op.h"

tl_status check_index_dtype(const tl_tensor *index);
tl_tensor *gather_along(tl_tensor *t, int64_t dim, tl_tensor *index, tl_status bad_index);

/* Writes t in place. Only SCATTER_SET and SCATTER_ADD have a gradient. `source` may be a number. */
tl_tensor *scatter_along(scatter_op op, tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source,
                         tl_status bad_index);

/* The rule of an op whose values were picked along a dimension. It saves their positions, and the dimension is its
 * attribute. */
void picked_grad(const backward *b, tl_tensor *g, tl_tensor **d);

#endif
