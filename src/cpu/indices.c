#include "cpu/indices.h"

#include <inttypes.h>

#include "core/error.h"
#include "core/integer.h"
#include "core/threads.h"

enum { BATCH = 256 };

typedef struct {
    tile_port port;
    int64_t total, lowest, bound;
    _Atomic bool failed;
} index_check;

/* Finds the first bad index among the positions of one task. */
static bool find_bad_index(const index_check *check, int64_t task, int64_t *bad) {
    int64_t buffer[BATCH], end = min64((task + 1) * TASK_INDICES, check->total);
    for (int64_t start = task * TASK_INDICES; start < end; start += BATCH) {
        int64_t count = min64(BATCH, end - start);
        const int64_t *batch = read_indices(&check->port, start, count, buffer);
        if (copy_loops()->all_within(batch, count, check->lowest, check->bound)) continue;
        while (*batch >= check->lowest && *batch < check->bound) batch++;
        *bad = *batch;
        return true;
    }
    return false;
}

static void check_task(void *context, int64_t task, int thread) {
    (void)thread;
    index_check *check = context;
    if (find_bad_index(check, task, &(int64_t){0})) check->failed = true;
}

static tl_status check_indices(const index_args *args, int number) {
    const operand *values = &args->indices[number].values;
    int64_t size[TL_MAX_DIMS], bound = args->indices[number].bound, bad = 0;
    for (int d = 0; d < args->ndim; d++) size[d] = values->stride[d] ? args->size[d] : 1;
    index_check check = {.total = product(size, args->ndim), .lowest = args->wrap ? -bound : 0, .bound = bound};
    port_describe(&check.port, values, args->ndim, size);
    parallel_for(ceil_div(check.total, TASK_INDICES), tl_num_threads(), check_task, &check);
    if (!check.failed) return TL_OK;
    for (int64_t task = 0; !find_bad_index(&check, task, &bad);) task++;
    return tl_fail(args->bad_index, "index %" PRId64 " is out of bounds for dimension %d with size %" PRId64, bad,
                   args->indices[number].dim, bound);
}

tl_status check_all_indices(const index_args *args) {
    for (int k = 0; k < args->index_count; k++) TRY(check_indices(args, k));
    return TL_OK;
}
