/* Reductions. An empty or absent list of dimensions, like a dimension of TL_ABSENT, means all of them. `dtype` is that
 * of the result, to which the operand is cast first; it may be TL_DTYPE_AUTO. */
#ifndef TALLOW_REDUCE_H
#define TALLOW_REDUCE_H

#include "tallow/base.h"

TL_API tl_tensor *tl_sum(tl_tensor *x, tl_ints dims, bool keepdim, tl_dtype dtype);
TL_API tl_tensor *tl_mean(tl_tensor *x, tl_ints dims, bool keepdim, tl_dtype dtype);
TL_API tl_tensor *tl_nansum(tl_tensor *x, tl_ints dims, bool keepdim, tl_dtype dtype);
TL_API tl_tensor *tl_nanmean(tl_tensor *x, tl_ints dims, bool keepdim, tl_dtype dtype);
TL_API tl_tensor *tl_count_nonzero(tl_tensor *x, tl_ints dims);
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
TL_API tl_pair tl_std_mean(tl_tensor *x, tl_ints dims, double correction, bool keepdim);
TL_API tl_tensor *tl_var(tl_tensor *x, tl_ints dims, double correction, bool keepdim);
TL_API tl_tensor *tl_std(tl_tensor *x, tl_ints dims, double correction, bool keepdim);

TL_API tl_tensor *tl_vector_norm(tl_tensor *x, double order, tl_ints dims, bool keepdim, tl_dtype dtype);

/* `order` is "fro", over at most two dimensions if any are listed, or "nuc", over two. */
TL_API tl_tensor *tl_named_norm(tl_tensor *x, const char *order, tl_ints dims, bool keepdim, tl_dtype dtype);

/* The orders are 1, -1, 2, -2 and the infinities. */
TL_API tl_tensor *tl_matrix_norm(tl_tensor *x, double order, tl_ints dims, bool keepdim, tl_dtype dtype);

TL_API tl_tensor *tl_normalize(tl_tensor *x, double order, tl_ints dims, double eps);
TL_API tl_tensor *tl_renorm(tl_tensor *x, double order, int64_t dim, double most);

/* Distances. `compute_mode` takes PyTorch's three texts. */
TL_API tl_tensor *tl_cosine_similarity(tl_tensor *a, tl_tensor *b, int64_t dim, double eps);
TL_API tl_tensor *tl_pairwise_distance(tl_tensor *a, tl_tensor *b, double order, double eps, bool keepdim);
TL_API tl_tensor *tl_cdist(tl_tensor *a, tl_tensor *b, double order, const char *compute_mode);
TL_API tl_tensor *tl_pdist(tl_tensor *x, double order);

/* Running results along a dimension. The extremes come with their latest positions. */
TL_API tl_tensor *tl_cumsum(tl_tensor *x, int64_t dim, tl_dtype dtype);
TL_API tl_tensor *tl_cumprod(tl_tensor *x, int64_t dim, tl_dtype dtype);
TL_API tl_tensor *tl_logcumsumexp(tl_tensor *x, int64_t dim);
TL_API tl_pair tl_cummax(tl_tensor *x, int64_t dim);
TL_API tl_pair tl_cummin(tl_tensor *x, int64_t dim);

/* The differences of neighbours, taken `times` times. `before` and `after` are joined on first, and may be TL_NONE. */
TL_API tl_tensor *tl_diff(tl_tensor *x, int64_t times, int64_t dim, tl_tensor *before, tl_tensor *after);

/* The area under y by the trapezoid rule. `x` holds the sample points, or is a number: their spacing. */
TL_API tl_tensor *tl_trapezoid(tl_tensor *y, tl_tensor *x, int64_t dim);
TL_API tl_tensor *tl_cumulative_trapezoid(tl_tensor *y, tl_tensor *x, int64_t dim);

/* The slope of samples that lie at the points x, or a number x apart. The ends use 2 or 3 samples: edge_order 1 or 2.
 */
TL_API tl_tensor *tl_gradient(tl_tensor *y, tl_tensor *x, int64_t dim, int64_t edge_order);

#endif
