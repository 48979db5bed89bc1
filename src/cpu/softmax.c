/* Softmax along rows of float32, each finished while it is in the cache. */
#include <math.h>

#include "core/integer.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/softmax_loops.h"

enum { TASK_ELEMENTS = 1 << 14, SHORTEST_ROW = 32, LONGEST_ROW = 1 << 20 };

bool cpu_has_softmax(const softmax_args *args) {
    return args->dtype == TL_FLOAT32 && args->columns >= SHORTEST_ROW && args->columns <= LONGEST_ROW;
}

static int64_t rows_per_task(const softmax_args *args) { return ceil_div(TASK_ELEMENTS, args->columns); }

static void run_rows(void *context, int64_t task, int thread) {
    (void)thread;
    const softmax_args *args = context;
    const softmax_loop_table *loops = softmax_loops();
    int64_t first = task * rows_per_task(args), count = args->columns;
    for (int64_t row = first; row < min64(first + rows_per_task(args), args->rows); row++) {
        const float *x = (const float *)args->in + row * count;
        float *y = args->out ? (float *)args->out + row * count : NULL, peak = loops->peak(x, count);
        float total = loops->exponentials(args->logarithm ? NULL : y, x, count, peak);
        if (args->peak) ((float *)args->peak)[row] = peak, ((float *)args->total)[row] = total;
        if (y && args->logarithm) loops->rescale(y, x, count, peak, 1, logf(total));
        if (y && !args->logarithm) loops->rescale(y, y, count, 0, 1 / total, 0);
    }
}

tl_status cpu_softmax(tl_stream *stream, const softmax_args *args) {
    (void)stream;
    parallel_for(ceil_div(args->rows, rows_per_task(args)), tl_num_threads(), run_rows, (void *)args);
    return TL_OK;
}
