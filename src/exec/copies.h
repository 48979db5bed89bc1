/* vmap, below the ops: work on storages that hold several copies is done for each. A map or reduce gains a dimension
 * for each level. Another primitive takes a level into its own batch where it has a rule for that, and else loops. */
#ifndef TALLOW_EXEC_COPIES_H
#define TALLOW_EXEC_COPIES_H

#include "exec/primitive.h"

typedef struct {
    int count;
    map_level items[TL_MAX_LEVELS];
} level_list;

static inline bool has_copies(const tl_tensor *t) { return given(t) && t->storage->copies; }

/* Fails if t has copies, for what would look at only the first. */
tl_status check_single(const tl_tensor *t);

/* The rest need the queue's lock. */

/* Adds the levels across which t differs. */
tl_status add_levels_of(level_list *levels, const tl_tensor *t);

/* Gives the storage of a tensor that is about to be written the copies that it lacks, all with its present contents. */
tl_status spread_over(queue *q, const tl_tensor *t, const level_list *levels);

/* A view of all t's copies, with a dimension for each level in front of `ndim` others, to which t's are padded. */
tl_tensor *across(tl_tensor *t, const level_list *levels, int ndim);

/* The distance in t's elements from one copy to the next, which is 0 if it does not differ across the level. */
int64_t copy_stride(const tl_tensor *t, map_level level);

/* The open levels that want other random numbers for each copy. It fails if one wants none drawn. */
tl_status levels_that_draw(level_list *levels);

/* copies_primitive.c: as push_primitive. */
tl_status push_for_each_copy(queue *q, const primitive_call *call);

#endif
