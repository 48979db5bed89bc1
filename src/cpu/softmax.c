/* Softmax along rows, each finished in float32 while it is in the cache. */
#include <math.h>

#include "core/error.h"
#include "core/integer.h"
#include "core/path.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/softmax_loops.h"
#include "cpu/tile.h"

enum { TASK_ELEMENTS = 1 << 14, SHORTEST_ROW = 32, LONGEST_ROW = 1 << 20 };

bool cpu_has_softmax(const softmax_args *args) {
    return math_dtype(args->dtype) == TL_FLOAT32 && args->columns >= SHORTEST_ROW && args->columns <= LONGEST_ROW;
}

static int64_t rows_per_task(const softmax_args *args) { return ceil_div(TASK_ELEMENTS, args->columns); }

static void run_row(const softmax_args *args, int64_t row, const float *x, float *y) {
    const softmax_loop_table *loops = softmax_loops();
    int64_t count = args->columns;
    float peak = loops->peak(x, count), total = loops->exponentials(args->logarithm ? NULL : y, x, count, peak);
    if (args->peak) ((float *)args->peak)[row] = peak, ((float *)args->total)[row] = total;
    if (y && args->logarithm) loops->rescale(y, x, count, peak, 1, logf(total));
    if (y && !args->logarithm) loops->rescale(y, y, count, 0, 1 / total, 0);
}

typedef struct {
    const softmax_args *args;
    float *widened; /* a row for each thread, if the input has 16 bits */
    int64_t pitch;
} softmax_job;

static void run_rows(void *context, int64_t task, int thread) {
    const softmax_job *job = context;
    const softmax_args *args = job->args;
    int64_t first = task * rows_per_task(args), count = args->columns;
    for (int64_t row = first; row < min64(first + rows_per_task(args), args->rows); row++) {
        const void *x = (const char *)args->in + row * count * itemsize(args->dtype);
        void *y = args->out ? (char *)args->out + row * count * itemsize(args->out_dtype) : NULL;
        if (!is_half(args->dtype)) {
            run_row(args, row, x, y);
            continue;
        }
        float *wide = job->widened + thread * job->pitch;
        cast_array(wide, TL_FLOAT32, x, args->dtype, count);
        run_row(args, row, wide, y ? wide : NULL);
        if (y) cast_array(y, args->out_dtype, wide, TL_FLOAT32, count);
    }
}

tl_status cpu_softmax(tl_stream *stream, const softmax_args *args) {
    (void)stream;
    int64_t tasks = ceil_div(args->rows, rows_per_task(args));
    int threads = (int)min64(tl_num_threads(), tasks);
    int64_t pitch =
        takes_path("cpu: softmax of widened rows", is_half(args->dtype)) ? round_up(args->columns, PACK) : 0;
    workspace space;
    TRY(workspace_open(&space, threads * pitch * sizeof(float)));
    parallel_for(tasks, threads, run_rows, &(softmax_job){args, (float *)space.data, pitch});
    workspace_close(&space);
    return TL_OK;
}
