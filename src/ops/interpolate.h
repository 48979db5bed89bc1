#ifndef TALLOW_OPS_INTERPOLATE_H
#define TALLOW_OPS_INTERPOLATE_H

#include "ops/op.h"

/* Images (batch, channels, ...) averaged down or up to the shape `size`, as a new tensor in that order. */
tl_tensor *area_averages(tl_tensor *x, tl_ints size, dim_order order);

#endif
