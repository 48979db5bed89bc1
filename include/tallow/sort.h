/* Sorting, and what follows from an order. Sorts are stable, and NaN is the largest value. A pair holds values and
 * their positions. */
#ifndef TALLOW_SORT_H
#define TALLOW_SORT_H

#include "tallow/base.h"

TL_API tl_pair tl_sort(tl_tensor *x, int64_t dim, bool descending);
TL_API tl_tensor *tl_argsort(tl_tensor *x, int64_t dim, bool descending);

/* The result is always sorted. */
TL_API tl_pair tl_topk(tl_tensor *x, int64_t k, int64_t dim, bool largest);

/* Where each value would go in the sorted last dimension of `sequence`: before its equals, or after them if `right`.
 * `sorter` is the sequence's argsort, or TL_NONE if it is sorted already. */
TL_API tl_tensor *tl_searchsorted(tl_tensor *sequence, tl_tensor *values, bool right, tl_tensor *sorter);
TL_API tl_tensor *tl_bucketize(tl_tensor *values, tl_tensor *boundaries, bool right);

/* Of two middle elements a median is the lower. A NaN makes the result NaN, unless it is skipped. */
TL_API tl_pair tl_kthvalue(tl_tensor *x, int64_t k, int64_t dim, bool keepdim);
TL_API tl_pair tl_mode(tl_tensor *x, int64_t dim, bool keepdim);
TL_API tl_pair tl_median_along(tl_tensor *x, int64_t dim, bool keepdim, bool skip_nan);
TL_API tl_tensor *tl_median(tl_tensor *x, bool skip_nan);

/* q is a number or a vector, and `method` is "linear", "midpoint", "lower", "higher" or "nearest". An absent `dim`
 * means all the elements. */
TL_API tl_tensor *tl_quantile(tl_tensor *x, tl_tensor *q, int64_t dim, bool keepdim, const char *method, bool skip_nan);

TL_API tl_tensor *tl_isin(tl_tensor *elements, tl_tensor *among);

/* The rest wait for the device. `weights` may be TL_NONE. Equal bounds stand for the extremes of x. */
TL_API tl_tensor *tl_bincount(tl_tensor *x, tl_tensor *weights, int64_t least);
TL_API tl_tensor *tl_histc(tl_tensor *x, int64_t bins, double low, double high);

/* The edges of equal bins between two bounds, or if those are NaN between the extremes of x. */
TL_API tl_tensor *tl_bin_edges(tl_tensor *x, int64_t bins, double low, double high);

/* Counts points (..., D) in the cells that D vectors of edges make; the last bin of each includes its upper edge.
 * `weight` may be TL_NONE. A density is divided by the total and by each cell's volume. */
TL_API tl_tensor *tl_histogram(tl_tensor *points, tl_tensors edges, tl_tensor *weight, bool density);

/* The exclusive or of the elements' bits as int64 or float64, as uint64. */
TL_API tl_tensor *tl_hash(tl_tensor *x, tl_ints dims, bool keepdim);

/* Three results: the distinct elements, or slices along `dim` if that is given; which of them each one of x is; and how
 * often each occurs. With `consecutive` only neighbours are merged, and otherwise the result is sorted. */
TL_API tl_tensors tl_unique(tl_tensor *x, int64_t dim, bool consecutive);

/* The first of those results, and whichever of the others are asked for, which saves their work. */
TL_API tl_tensors tl_unique_with(tl_tensor *x, int64_t dim, bool consecutive, bool inverse, bool counts);

#endif
