/* What convolution, pooling and their kin share: images, and lists with a size for each of their dimensions. */
#ifndef TALLOW_OPS_WINDOW_H
#define TALLOW_OPS_WINDOW_H

#include "ops/op.h"

#define NAME_FOR(dims, stem) ((dims) == 1 ? stem "1d" : (dims) == 3 ? stem "3d" : stem "2d")

/* Fills the last `dims` of a window's three sizes from an argument. The others, and all if it is absent, get
 * `neutral`, which is also the least that is allowed. */
tl_status window_sizes(const char *name, tl_ints values, int dims, int64_t neutral, int64_t out[3]);

/* x with a batch in front, after checking that it has channels and `dims` more dimensions. */
tl_tensor *batched(tl_tensor *x, int dims);

/* y without its batch if x had none. */
tl_tensor *batched_as(tl_tensor *y, const tl_tensor *x, int dims);

#endif
