/* Sums, maxima and dot products of picked rows. The rows lie anywhere, so they are asked for some entries ahead. */
#include "core/segment.h"

#include <inttypes.h>

#include "core/error.h"
#include "core/integer.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/row_loops.h"
#include "cpu/tile.h"

enum { TASK_ELEMENTS = 1 << 16, LINE_BYTES = 64, BYTES_AHEAD = 4096, MOST_AHEAD = 16 };

typedef struct {
    const segment_args *args;
    tl_dtype math;
    int64_t row_bytes, ahead;
    int64_t results, results_each; /* rows of sums, or dot products; in all, and for a task */
    char *buffers;                 /* two rows in the math dtype for each thread */
} segment_job;

static const void *row_of(const segment_job *job, const void *table, int64_t index, int buffer) {
    const segment_args *args = job->args;
    const char *row = (const char *)table + index * job->row_bytes;
    if (job->math == args->dtype) return row;
    char *wide = job->buffers + buffer * args->width * itemsize(job->math);
    cast_array(wide, job->math, row, args->dtype, args->width);
    return wide;
}

static void look_ahead(const segment_job *job, int64_t entry) {
    int64_t row = job->args->indices[min64(entry + job->ahead, job->args->entries - 1)];
    for (int64_t at = 0; at < min64(job->row_bytes, BYTES_AHEAD); at += LINE_BYTES)
        prefetch(job->args->table, row * job->row_bytes + at);
}

/* Rows are added several at a time, which spares loads and stores of the sum. A widened row has only one buffer. */
static void sum_task(void *context, int64_t task, int thread) {
    const segment_job *job = context;
    const segment_args *args = job->args;
    row_adder *add = row_loops()->add[loop_type(job->math)];
    int64_t bytes = itemsize(job->math);
    int most = job->math == args->dtype ? ROWS_AT_ONCE : 1;
    for (int64_t i = task * job->results_each; i < min64((task + 1) * job->results_each, job->results); i++) {
        char *sum = memset((char *)args->out + i * args->width * bytes, 0, args->width * bytes);
        weighted_row rows[ROWS_AT_ONCE];
        int count = 0;
        for (int64_t k = max64(args->starts[i], 0); k < min64(args->starts[i + 1], args->entries); k++) {
            look_ahead(job, k);
            if (args->indices[k] == args->skipped) continue;
            rows[count].values = row_of(job, args->table, args->indices[k], 2 * thread);
            rows[count].weight = args->weights ? (const char *)args->weights + k * bytes : NULL;
            if (++count < most) continue;
            add(sum, rows, count, args->width);
            count = 0;
        }
        add(sum, rows, count, args->width);
    }
}

static void maxima_task(void *context, int64_t task, int thread) {
    const segment_job *job = context;
    const segment_args *args = job->args;
    size_t bytes = args->width * itemsize(job->math);
    void *best = memset(job->buffers + (2 * thread + 1) * bytes, 0, bytes);
    for (int64_t i = task * job->results_each; i < min64((task + 1) * job->results_each, job->results); i++) {
        int64_t *winners = memset((int64_t *)args->out + i * args->width, -1, args->width * sizeof *winners);
        for (int64_t k = max64(args->starts[i], 0); k < min64(args->starts[i + 1], args->entries); k++) {
            look_ahead(job, k);
            if (args->indices[k] == args->skipped) continue;
            const void *row = row_of(job, args->table, args->indices[k], 2 * thread);
            row_loops()->compete[loop_type(job->math)](best, winners, row, args->indices[k], args->width);
        }
    }
}

static void dot_task(void *context, int64_t task, int thread) {
    const segment_job *job = context;
    const segment_args *args = job->args;
    void (*dot)(void *, const void *, const void *, int64_t) = row_loops()->dot[loop_type(job->math)];
    for (int64_t k = task * job->results_each; k < min64((task + 1) * job->results_each, job->results); k++) {
        look_ahead(job, k);
        dot((char *)args->out + k * itemsize(job->math), row_of(job, args->table, args->indices[k], 2 * thread),
            row_of(job, args->others, args->owners[k], 2 * thread + 1),
            args->indices[k] == args->skipped ? 0 : args->width);
    }
}

static tl_status check_range(const int64_t *indices, int64_t count, int64_t bound) {
    if (copy_loops()->all_within(indices, count, 0, bound)) return TL_OK;
    while (*indices >= 0 && *indices < bound) indices++;
    return tl_fail(TL_ERR_ARGUMENT, "index %" PRId64 " is out of range for %" PRId64 " rows", *indices, bound);
}

tl_status cpu_segment(tl_stream *stream, const segment_args *args) {
    (void)stream;
    TRY(check_range(args->indices, args->entries, args->table_rows));
    if (args->others) TRY(check_range(args->owners, args->entries, args->count));
    segment_job job = {.args = args, .math = math_dtype(args->dtype), .row_bytes = args->width * itemsize(args->dtype)};
    job.ahead = min64(ceil_div(BYTES_AHEAD, job.row_bytes), MOST_AHEAD);
    job.results = args->others ? args->entries : args->count;
    job.results_each = ceil_div(TASK_ELEMENTS, (args->entries / job.results + 1) * (args->width + PACK));
    int64_t tasks = ceil_div(job.results, job.results_each);
    int threads = (int)min64(tl_num_threads(), tasks);
    workspace space;
    TRY(workspace_open(&space, 2 * args->width * itemsize(job.math) * threads));
    job.buffers = (char *)space.data;
    parallel_for(tasks, threads, args->others ? dot_task : args->maxima ? maxima_task : sum_task, &job);
    workspace_close(&space);
    return TL_OK;
}
