/* Distances between all pairs of points. Each band of points is a task. */
#include "core/integer.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/distance_loops.h"

enum { WORK_FOR_A_THREAD = 1 << 15 };

static void band_task(void *context, int64_t task, int thread) {
    (void)thread;
    const distance_args *args = context;
    int64_t bands = ceil_div(args->count, BAND_POINTS);
    (args->dtype == TL_FLOAT64 ? distance_float64 : *distance_float32())(args, task / bands,
                                                                         task % bands * BAND_POINTS);
}

tl_status cpu_distance(tl_stream *stream, const distance_args *args) {
    (void)stream;
    int64_t worth = ceil_div(args->batch * args->count * args->other_count, ceil_div(WORK_FOR_A_THREAD, args->width));
    parallel_for(args->batch * ceil_div(args->count, BAND_POINTS), (int)min64(tl_num_threads(), worth), band_task,
                 (void *)args);
    return TL_OK;
}
