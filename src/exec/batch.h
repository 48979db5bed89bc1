/* Several passes over memory in one launch. A pass that could have company is held back until the next one is known,
 * which may then join it in one of three ways:
 *
 * - as a further phase, if both go over the same rows and no row depends on another;
 * - as a further item of a list, if it is the same program over other memory;
 * - as the epilogue of a matrix product.
 *
 * Everything here needs the queue's lock, and the batch is empty again before that is released. */
#ifndef TALLOW_EXEC_BATCH_H
#define TALLOW_EXEC_BATCH_H

#include "exec/queue.h"

enum { FRONT, BACK };

/* What an operand of a pass is a view of. */
typedef struct {
    tl_storage *storage; /* NULL for the strides of an index */
    tl_storage *heir;    /* the result that takes over its memory, or NULL */
    int64_t offset;
    bool written, looked_up;
} operand_home;

/* What the kernel builder makes: a reduce, or with no reductions the map `front`. Its operands have no addresses yet.
 */
typedef struct {
    reduce_args args;
    operand_home homes[2][MAX_OPERANDS];
} fused_pass;

/* Room for the next pass, or NULL. */
fused_pass *batch_next(queue *q);

/* Gives that pass its memory, and launches it or holds it back. `instructions` are those that it was made of, and
 * `is_last` says that nothing could join it. */
tl_status batch_add(queue *q, instruction *const *instructions, int count, bool is_last);

/* The same for a primitive. */
tl_status batch_add_primitive(queue *q, instruction *it, bool is_last);

/* Launches what is held back. If that fails, its results are marked. */
tl_status batch_flush(queue *q);

/* Says, once, whether the latest failure was of what had been held back. The work that was being added is untouched. */
bool batch_has_failed(queue *q);

#endif
