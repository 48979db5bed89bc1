/* What tl_profile_start records. Callers look at `profiling` first, so that it costs nothing when it is off. */
#ifndef TALLOW_EXEC_PROFILE_H
#define TALLOW_EXEC_PROFILE_H

#include "exec/queue.h"

extern atomic_bool profiling;

void profile_call_begins(const char *op);
void profile_call_is_gradient(const char *op);
void profile_call_ends(void);

/* As launch(). */
tl_status profiled_launch(queue *q, instruction *const *instructions, int count, int *taken);

#endif
