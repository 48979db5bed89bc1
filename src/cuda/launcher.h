/* A call to the driver or to a library costs the host more than all else that an op does. So once a thread has made a
 * burst of launches without waiting for the GPU, a second thread makes them for it, in order. gpu_enter waits for that
 * thread, so all other code sees the stream as if nothing had been put off. */
#ifndef TALLOW_CUDA_LAUNCHER_H
#define TALLOW_CUDA_LAUNCHER_H

#include <pthread.h>
#include <stdatomic.h>

#include "core/backend.h"

typedef tl_status (*launch_fn)(tl_stream *stream, void *job);

typedef struct {
    _Alignas(64) atomic_uint_fast64_t written; /* bytes, ever */
    _Alignas(64) atomic_uint_fast64_t done;
    _Alignas(64) atomic_int burst; /* launches since anyone may have waited for the GPU */
    atomic_int compiling; /* kernels that launches may have to wait for, which is then left to the thread too */
    atomic_bool asleep;
    char *ring; /* NULL unless the thread runs */
    bool tried;
    pthread_mutex_t lock;
    pthread_cond_t woken;
    _Alignas(64) launch_log log;
} launcher;

/* Calls `run` with the job or a copy, now or later, with the device entered. Only primitives may call this. */
tl_status launch_soon(tl_stream *stream, launch_fn run, void *job, size_t bytes);

/* Returns when all that was put off has been launched, or has gone into the log as failed. */
void launcher_wait(launcher *l);

int usable_cores(void);

/* Starts a thread that nobody joins and that takes no signals. If it cannot, the caller does the work itself. */
bool start_helper(void *(*run)(void *), void *context);

#endif
