/* Reductions. An empty or absent list of dimensions, like a dimension of TL_ABSENT, means all of them. `dtype` is that
 * of the result, to which the operand is cast first; it may be TL_DTYPE_AUTO. */
#ifndef TALLOW_REDUCE_H
#define TALLOW_REDUCE_H

#include "tallow/base.h"

TL_API tl_tensor *tl_sum(tl_tensor *x, tl_ints dims, bool keepdim, tl_dtype dtype);
TL_API tl_tensor *tl_mean(tl_tensor *x, tl_ints dims, bool keepdim, tl_dtype dtype);
TL_API tl_tensor *tl_prod(tl_tensor *x, tl_ints dims, bool keepdim, tl_dtype dtype);
TL_API tl_tensor *tl_logsumexp(tl_tensor *x, tl_ints dims, bool keepdim);
TL_API tl_tensor *tl_any(tl_tensor *x, tl_ints dims, bool keepdim);
TL_API tl_tensor *tl_all(tl_tensor *x, tl_ints dims, bool keepdim);
TL_API tl_tensor *tl_amax(tl_tensor *x, tl_ints dims, bool keepdim);
TL_API tl_tensor *tl_amin(tl_tensor *x, tl_ints dims, bool keepdim);
TL_API tl_tensor *tl_argmax(tl_tensor *x, int64_t dim, bool keepdim);
TL_API tl_tensor *tl_argmin(tl_tensor *x, int64_t dim, bool keepdim);

/* The extreme of all the elements. */
TL_API tl_tensor *tl_max(tl_tensor *x);
TL_API tl_tensor *tl_min(tl_tensor *x);

/* The extremes along a dimension, and their first positions. */
TL_API tl_pair tl_max_along(tl_tensor *x, int64_t dim, bool keepdim);
TL_API tl_pair tl_min_along(tl_tensor *x, int64_t dim, bool keepdim);

/* The variance divides by the count less `correction`. */
TL_API tl_pair tl_var_mean(tl_tensor *x, tl_ints dims, double correction, bool keepdim);
TL_API tl_tensor *tl_var(tl_tensor *x, tl_ints dims, double correction, bool keepdim);
TL_API tl_tensor *tl_std(tl_tensor *x, tl_ints dims, double correction, bool keepdim);

TL_API tl_tensor *tl_vector_norm(tl_tensor *x, double order, tl_ints dims, bool keepdim, tl_dtype dtype);

/* `order` is "fro", over at most two dimensions if any are listed. */
TL_API tl_tensor *tl_named_norm(tl_tensor *x, const char *order, tl_ints dims, bool keepdim, tl_dtype dtype);

/* Running results along a dimension. The extremes come with their latest positions. */
TL_API tl_tensor *tl_cumsum(tl_tensor *x, int64_t dim, tl_dtype dtype);
TL_API tl_tensor *tl_cumprod(tl_tensor *x, int64_t dim, tl_dtype dtype);
TL_API tl_tensor *tl_logcumsumexp(tl_tensor *x, int64_t dim);
TL_API tl_pair tl_cummax(tl_tensor *x, int64_t dim);
TL_API tl_pair tl_cummin(tl_tensor *x, int64_t dim);

#endif
