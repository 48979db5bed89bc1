/* The one pool of threads that CPU kernels share. It sleeps when idle and starts afresh in a forked child. */
#ifndef TALLOW_CORE_THREADS_H
#define TALLOW_CORE_THREADS_H

#include "tallow/base.h"

enum { MAX_THREADS = 256 };

/* `thread` numbers the thread that runs the task, so that it can have a buffer of its own. */
typedef void (*task_fn)(void *context, int64_t task, int thread);

/* Runs tasks 0 .. count - 1 on at most `threads` threads, the caller's among them, and returns when all are done.
 * Threads take the next task as they become free. Read tl_num_threads once, size the buffers, and pass it here. If the
 * pool is in use, as it is inside a task, the caller runs them all. */
void parallel_for(int64_t count, int threads, task_fn run, void *context);

#endif
