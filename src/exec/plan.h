/* Running pending instructions: which ones, and in what order. Everything here needs the queue's lock. */
#ifndef TALLOW_EXEC_PLAN_H
#define TALLOW_EXEC_PLAN_H

#include "exec/queue.h"

/* Adds to the selection that run_selected will run. On failure the selection is empty again. */
tl_status select_instruction(queue *q, instruction *it);

/* The same for all that an instruction waits for, but not for itself. */
tl_status select_awaited(queue *q, instruction *it);

/* Runs the selection, with all that it depends on or would overwrite. It stops at a failure and leaves the rest
 * pending, so that work which lacked memory can still succeed later. */
tl_status run_selected(queue *q);

/* Empties the queue. The results of what fails are marked, and the first failure is returned. */
tl_status run_everything(queue *q);

#endif
