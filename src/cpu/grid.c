/* Shares grid sampling out among the threads. Its loops are in simd/grid.h. */
#include "core/integer.h"
#include "core/threads.h"
#include "cpu/gemm_tasks.h"
#include "cpu/grid_loops.h"

enum { TASK_POINTS = 2048 };

/* A task takes some of an image's points. To spread, it takes some of its channels instead, as points share pixels. */
typedef struct {
    const grid_args *args;
    int64_t parts, each;
} grid_job;

static void run_task(void *context, int64_t task, int thread) {
    (void)thread;
    const grid_job *job = context;
    const grid_args *a = job->args;
    int64_t image = task / job->parts, first = task % job->parts * job->each, end = first + job->each;
    grid_part part = a->spreads ? (grid_part){image, 0, a->points, first, min64(end, a->channels)}
                                : (grid_part){image, first, min64(end, a->points), 0, a->channels};
    (a->dtype == TL_FLOAT64 ? grid_float64 : *grid_float32())(a, part);
}

tl_status cpu_grid(tl_stream *stream, const grid_args *args) {
    (void)stream;
    int threads = threads_for(4 * (double)(args->batch * args->points * (args->channels + 4)));
    grid_job job = {args, 0, TASK_POINTS};
    if (args->spreads) job.each = ceil_div(args->channels, ceil_div(threads, args->batch));
    job.parts = ceil_div(args->spreads ? args->channels : args->points, job.each);
    parallel_for(args->batch * job.parts, threads, run_task, &job);
    return TL_OK;
}
