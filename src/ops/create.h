/* What the ops that make tensors share. */
#ifndef TALLOW_OPS_CREATE_H
#define TALLOW_OPS_CREATE_H

#include "ops/op.h"

/* A contiguous tensor with no values, as the options ask, but for requires_grad: `finished` sets that once it is
 * filled. */
tl_tensor *blank(tl_ints size, tl_options options, tl_dtype default_dtype);
tl_tensor *finished(tl_tensor *t, tl_options options);

tl_status order_of_format(tl_memory_format format, int ndim, dim_order *order);
tl_status check_strides(tl_ints size, tl_ints stride);

/* What a copy to that dtype keeps of t: of a complex tensor, a real one has only the real parts. */
tl_tensor *kept_in(tl_tensor *t, tl_dtype dtype);

/* Refuses a plain number that the dtype cannot hold. */
tl_status check_fits(tl_tensor *value, tl_dtype dtype);

#endif
