/* Selecting, searching and compacting, along the last dimension, as core/selection.h says; and reversing. */
#ifndef TALLOW_EXEC_SELECTION_H
#define TALLOW_EXEC_SELECTION_H

#include "core/tensor.h"

/* exec_sort without the positions. */
tl_tensor *exec_sort_values(tl_tensor *x, int dim);

/* The positions of ranks in rising order: of one, or of int64s that have x's shape but for the last dimension. */
tl_tensor *exec_select_one(tl_tensor *x, int64_t rank);
tl_tensor *exec_select(tl_tensor *x, tl_tensor *ranks);

/* The positions of the first `count` ranks, of which there is at least one. */
tl_tensor *exec_select_first(tl_tensor *x, int64_t count, bool descending);

/* The two have one dtype. `sorted` is a vector, or has the values' shape but for the last dimension. */
tl_tensor *exec_search(tl_tensor *sorted, tl_tensor *values, bool right);

/* The elements of `values` under a mask of that shape, and their row-major positions, as vectors. The first is TL_NONE
 * if the values are, and the second unless it is asked for. The host waits for their length. */
tl_pair exec_compact(tl_tensor *mask, tl_tensor *values, bool with_positions);

/* Fills the new tensor `out` with x, reversed along the dimensions whose bits are set. An element has up to 8 bytes. */
tl_status exec_reverse(tl_tensor *out, tl_tensor *x, uint32_t dims);

#endif
