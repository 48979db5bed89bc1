/* Marking the results of launches that failed after they had been put off. All of it needs the queue's lock. */
#ifndef TALLOW_EXEC_LOSS_H
#define TALLOW_EXEC_LOSS_H

#include "exec/queue.h"

/* Whether a launch on this device has ever failed late. Until then the next function has nothing to do. */
static inline bool has_losses(const queue *q) { return q->stream && q->stream->log && q->stream->log->losses; }

/* Marks a storage as failed if its last write was lost, and fails if there is a loss that has not been reported. */
tl_status check_for_loss(queue *q, tl_storage *storage);

/* Notes in what an instruction writes that it has been launched by now. Its results share the fate of its operands. */
void note_launched(const launch_log *log, const instruction *it);

#endif
