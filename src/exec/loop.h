/* For an op that is a long loop. */
#ifndef TALLOW_EXEC_LOOP_H
#define TALLOW_EXEC_LOOP_H

#include "core/tensor.h"

/* Work waits for the outermost op to return. Call this between two turns, once their temporaries are dead, so that it
 * does not pile up. */
tl_status exec_catch_up(tl_device device);

/* A loop whose turns differ only in which rows they touch of some matrices. They move on by `rows` with every
 * turn. A turn is an op that reads no value on the host, and passes
 * nothing to the next but by writing tensors that were there before the loop. */
typedef struct {
    tl_status (*turn)(void *context, int64_t index);
    void *context;
    int64_t turns, rows;
    tl_tensors moving; /* TL_NONE is skipped */
    tl_device device;
} loop;

/* If the first turn launches only maps and matrix products, the others launch the same again, with no ops and no plan.
 */
tl_status exec_loop(const loop *l);

/* The queue tells a recording what it launches, with one of the two NULL, and which storages it gives memory. */
struct launch_tape;
void record_launch(struct launch_tape *r, const map_args *map, const matmul_args *product);
void record_storage(struct launch_tape *r, tl_storage *storage);

#endif
