/* Turning instructions into calls of a back end. */
#ifndef TALLOW_EXEC_KERNEL_H
#define TALLOW_EXEC_KERNEL_H

#include "exec/queue.h"

/* Hands to the batch as many of the `count` instructions as fit one pass, from the first on, and says in `taken` how
 * many that is, even on failure. `left` counts them and all that are to follow. All that they depend on must have been
 * retired. Needs the queue's lock. */
tl_status launch(queue *q, instruction *const *instructions, int count, int left, int *taken);

/* Puts dimensions in `order`, and merges neighbours that every list of strides allows to be one. The first `split` are
 * kept apart from the rest, and each side keeps at least one; with a split of -1 there is one side. Returns the new
 * split. */
int merge_dims(dim_list *size, dim_order order, int split, int64_t *const *stride_lists, int list_count);

#endif
