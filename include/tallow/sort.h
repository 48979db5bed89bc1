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

#endif
