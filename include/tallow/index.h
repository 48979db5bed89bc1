/* Picking elements by the values of other tensors. On a GPU a bad index is reported at the next synchronisation. */
#ifndef TALLOW_INDEX_H
#define TALLOW_INDEX_H

#include "tallow/base.h"

/* Python's t[i, j, ...] and its assignment. Each index holds integers, or is a mask over one or more dimensions, or is
 * TL_NONE for a whole dimension. */
TL_API tl_tensor *tl_index(tl_tensor *t, tl_tensors indices);
TL_API tl_tensor *tl_index_put_(tl_tensor *t, tl_tensors indices, tl_tensor *values, bool accumulate);

/* The coordinates of the elements that are not zero, one to a row. It waits for the device. */
TL_API tl_tensor *tl_nonzero(tl_tensor *t);

TL_API tl_tensor *tl_gather(tl_tensor *t, int64_t dim, tl_tensor *index);
TL_API tl_tensor *tl_scatter_add_(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source);

#endif
