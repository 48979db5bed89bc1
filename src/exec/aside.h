/* Nothing in a backward pass waits for the gradient of a convolution's weight. So on a GPU that is launched aside, on a
 * second stream, where it fills the gaps between the launches that follow it. Its storages are held meanwhile, and the
 * queue's stream rejoins it before anything that could tell the difference. Everything here needs the queue's lock. */
#ifndef TALLOW_EXEC_ASIDE_H
#define TALLOW_EXEC_ASIDE_H

#include "exec/queue.h"

/* The stream on which to launch a primitive that has its memory: the second one if it goes aside. */
tl_stream *stream_for(queue *q, const instruction *it);

/* Orders all later work after what is aside, if anything is, and lets its storages go. */
void rejoin(queue *q);

static inline void rejoin_before_use(queue *q, const tl_storage *storage, bool writes) {
    if (storage->aside == WRITTEN_ASIDE || (writes && storage->aside == READ_ASIDE)) rejoin(q);
}

#endif
