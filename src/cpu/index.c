/* Gather and scatter. The last dimensions, as far as no index varies along them, make a row that moves as a whole. The
 * others number the rows, whose offsets are worked out a batch at a time. */
#include <inttypes.h>
#include <math.h>

#include "core/error.h"
#include "core/integer.h"
#include "core/path.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/tile.h"

enum { BATCH = 256, TASK_BYTES = 64 << 10, TASK_INDICES = 32 << 10, LONG_ROW = 32 };

typedef struct {
    const index_args *args;
    int ndim; /* of the rows' numbering */
    int64_t rows, length, dense_stride, table_stride, bytes;
    tile_port dense, table, indices[MAX_INDICES];
    int64_t run; /* the length of move_runs' runs, or 0 if it does not apply */
    int64_t rows_per_task;
    int owners; /* the threads among which a scatter divides the table's rows */
    _Atomic bool failed;
} index_job;

static const int64_t *read_indices(const tile_port *port, int64_t start, int64_t count, int64_t *buffer) {
    if (port->access == ACCESS_DENSE) return (const int64_t *)port->data + start;
    port_read(port, start, count, buffer);
    return buffer;
}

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

static tl_status check_all_indices(const index_args *args) {
    for (int k = 0; k < args->index_count; k++) TRY(check_indices(args, k));
    return TL_OK;
}

static bool extend_row(index_job *job, int d) {
    const index_args *args = job->args;
    if (args->size[d] == 1) return true;
    for (int k = 0; k < args->index_count; k++)
        if (args->indices[k].values.stride[d] != 0) return false;
    if (job->length == 1) {
        job->dense_stride = args->dense.stride[d];
        job->table_stride = args->table.stride[d];
    }
    if (args->dense.stride[d] != job->dense_stride * job->length) return false;
    if (args->table.stride[d] != job->table_stride * job->length) return false;
    job->length *= args->size[d];
    return true;
}

static void prepare(index_job *job, const index_args *args) {
    job->args = args;
    job->failed = false;
    job->bytes = itemsize(args->table.dtype);
    job->length = job->dense_stride = job->table_stride = 1;
    job->ndim = args->ndim;
    while (job->ndim > 0 && extend_row(job, job->ndim - 1)) job->ndim--;
    job->rows = product(args->size, job->ndim);
    port_describe(&job->dense, &args->dense, job->ndim, args->size);
    port_describe(&job->table, &args->table, job->ndim, args->size);
    for (int k = 0; k < args->index_count; k++)
        port_describe(&job->indices[k], &args->indices[k].values, job->ndim, args->size);
    int last = job->ndim - 1;
    bool plain = job->length == 1 && job->bytes == sizeof(float) && args->index_count == 1 && last >= 0;
    plain = plain && args->size[last] >= LONG_ROW && args->indices[0].values.stride[last] == 1;
    job->run = plain ? args->size[last] : 0;
}

/* Gathers, or else adds floats to the table, for the usual case: single words, in runs that one dense index picks. A
 * bad index ends it. */
static inline bool move_runs(const index_job *job, int64_t start, int64_t end, bool adding) {
    const index_args *args = job->args;
    int64_t dense_step = args->dense.stride[job->ndim - 1], table_step = args->table.stride[job->ndim - 1];
    int64_t bound = args->indices[0].bound, stride = args->indices[0].table_stride, wrap = args->wrap ? bound : 0;
    for (int64_t count, at[3]; start < end; start += count) {
        count = min64(end - start, job->run - start % job->run);
        port_offsets(&job->dense, start, 1, &at[0]);
        port_offsets(&job->table, start, 1, &at[1]);
        port_offsets(&job->indices[0], start, 1, &at[2]);
        float *dense = (float *)job->dense.data + at[0], *table = (float *)job->table.data + at[1];
        const int64_t *indices = (const int64_t *)job->indices[0].data + at[2];
        for (int64_t i = 0; i < count; i++) {
            int64_t index = indices[i];
            if (__builtin_expect((uint64_t)index >= (uint64_t)bound, 0)) {
                if (index >= 0 || index < -wrap) return false;
                index += bound;
            }
            if (adding)
                table[i * table_step + index * stride] += dense[i * dense_step];
            else
                memcpy(&dense[i * dense_step], &table[i * table_step + index * stride], sizeof(float));
        }
    }
    return true;
}

/* Where some rows begin, in elements. */
typedef struct {
    int64_t count, dense[BATCH], table[BATCH];
} row_batch;

static void locate(const index_job *job, int64_t start, int64_t end, row_batch *rows) {
    int64_t count = rows->count = min64(BATCH, end - start), buffer[BATCH];
    port_offsets(&job->dense, start, count, rows->dense);
    port_offsets(&job->table, start, count, rows->table);
    for (int k = 0; k < job->args->index_count; k++) {
        int64_t bound = job->args->indices[k].bound, stride = job->args->indices[k].table_stride;
        copy_loops()->add_indices(rows->table, read_indices(&job->indices[k], start, count, buffer), count, bound,
                                  stride);
    }
}

typedef struct {
    char *data;
    const int64_t *offsets;
    int64_t stride;
} side;

static inline void copy_elements(side to, side from, int64_t count, int64_t bytes) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to.data + to.offsets[i] * bytes, from.data + from.offsets[i] * bytes, bytes);
}

static void copy_rows(const index_job *job, side to, side from, int64_t count) {
    switch (job->length == 1 ? job->bytes : 0) {
    case 1: copy_elements(to, from, count, 1); return;
    case 2: copy_elements(to, from, count, 2); return;
    case 4: copy_elements(to, from, count, 4); return;
    case 8: copy_elements(to, from, count, 8); return;
    default: break;
    }
    copy_loop copy = copy_loop_for(job->bytes);
    for (int64_t i = 0; i < count; i++) {
        strided_rows target = {to.data + to.offsets[i] * job->bytes, 0, to.stride};
        strided_rows source = {from.data + from.offsets[i] * job->bytes, 0, from.stride};
        copy(&target, &source, 1, job->length);
    }
}

static side dense_side(const index_job *job, const row_batch *rows) {
    return (side){job->dense.data, rows->dense, job->dense_stride};
}

static side table_side(const index_job *job, const row_batch *rows) {
    return (side){job->table.data, rows->table, job->table_stride};
}

static void gather_task(void *context, int64_t task, int thread) {
    (void)thread;
    index_job *job = context;
    row_batch rows;
    int64_t start = task * job->rows_per_task, end = min64(start + job->rows_per_task, job->rows);
    if (job->run) {
        if (!move_runs(job, start, end, false)) job->failed = true;
        return;
    }
    for (; start < end; start += BATCH) {
        locate(job, start, end, &rows);
        copy_rows(job, dense_side(job, &rows), table_side(job, &rows), rows.count);
    }
}

tl_status cpu_gather(tl_stream *stream, const index_args *args) {
    (void)stream;
    index_job job;
    prepare(&job, args);
    note_path(job.run ? "cpu: gather in runs" : job.length == 1 ? "cpu: gather of elements" : "cpu: gather of rows");
    if (!job.run) TRY(check_all_indices(args)); /* move_runs checks as it goes, and the bad index is named after it */
    job.rows_per_task = ceil_div(TASK_BYTES, max64(job.length * job.bytes, 16));
    parallel_for(ceil_div(job.rows, job.rows_per_task), tl_num_threads(), gather_task, &job);
    return job.failed ? check_all_indices(args) : TL_OK;
}

static double combine_reals(scatter_op op, double a, double b) {
    if (op == SCATTER_ADD) return a + b;
    if (op == SCATTER_MUL) return a * b;
    return isnan(a) || (op == SCATTER_MAX ? a > b : a < b) ? a : b;
}

static int64_t combine_integers(scatter_op op, int64_t a, int64_t b) {
    if (op == SCATTER_ADD) return (int64_t)((uint64_t)a + (uint64_t)b);
    if (op == SCATTER_MUL) return (int64_t)((uint64_t)a * (uint64_t)b);
    return op == SCATTER_MAX ? max64(a, b) : min64(a, b);
}

static void combine_element(scatter_op op, tl_dtype dtype, void *to, const void *from) {
    if (dtype == TL_FLOAT32) {
        *(float *)to = (float)combine_reals(op, *(float *)to, *(const float *)from);
        return;
    }
    scalar a = scalar_load(to, dtype), b = scalar_load(from, dtype);
    if (is_floating(dtype))
        a.real = combine_reals(op, a.real, b.real);
    else
        a.integer = combine_integers(op, a.integer, b.integer);
    scalar_store(to, dtype, a);
}

/* The gradient of an embedding. Gives how many elements it has done. */
static int64_t add_packs(const index_job *job, char *to, char *from) {
    tl_dtype dtype = job->args->table.dtype;
    if (job->length < PACK || job->args->op != SCATTER_ADD || dtype != math_dtype(dtype)) return 0;
    if (job->table_stride != 1 || job->dense_stride != 1) return 0;
    note_path("cpu: scatter adds packs");
    int64_t count = job->length / PACK * PACK;
    tile_array totals = {to, PACK}, terms = {from, PACK};
    map_loops()->functions[FN_add][loop_type(dtype)](count, to, &totals, &terms, &terms);
    return count;
}

static void combine_rows(const index_job *job, const row_batch *rows) {
    if (job->length == 1 && job->args->op == SCATTER_ADD && job->args->table.dtype == TL_FLOAT32) {
        note_path("cpu: scatter adds single floats");
        float *table = (float *)job->table.data, *dense = (float *)job->dense.data;
        for (int64_t r = 0; r < rows->count; r++) table[rows->table[r]] += dense[rows->dense[r]];
        return;
    }
    for (int64_t r = 0; r < rows->count; r++) {
        char *to = job->table.data + rows->table[r] * job->bytes, *from = job->dense.data + rows->dense[r] * job->bytes;
        for (int64_t i = add_packs(job, to, from); i < job->length; i++)
            combine_element(job->args->op, job->args->table.dtype, to + i * job->table_stride * job->bytes,
                            from + i * job->dense_stride * job->bytes);
    }
}

/* Hashing keeps the shares even when the indices have a pattern. */
static void keep_own(const index_job *job, int64_t owner, row_batch *rows) {
    int64_t kept = 0;
    for (int64_t r = 0; r < rows->count; r++) {
        uint64_t hash = (uint64_t)rows->table[r] * 0x9e3779b97f4a7c15U >> 32;
        rows->table[kept] = rows->table[r];
        rows->dense[kept] = rows->dense[r];
        kept += (int64_t)(hash * job->owners >> 32) == owner;
    }
    rows->count = kept;
}

/* Each element of the table sees its updates in the order of the rows, since one task makes them all. */
static void scatter_task(void *context, int64_t task, int thread) {
    (void)thread;
    const index_job *job = context;
    row_batch rows;
    int64_t start = task / job->owners * job->rows_per_task, end = min64(start + job->rows_per_task, job->rows);
    if (job->run && job->args->op == SCATTER_ADD && job->args->table.dtype == TL_FLOAT32) {
        note_path("cpu: scatter adds in runs");
        move_runs(job, start, end, true);
        return;
    }
    for (; start < end; start += BATCH) {
        locate(job, start, end, &rows);
        if (takes_path("cpu: scatter by owners of rows", job->owners > 1)) keep_own(job, task % job->owners, &rows);
        if (job->args->op == SCATTER_SET)
            copy_rows(job, table_side(job, &rows), dense_side(job, &rows), rows.count);
        else
            combine_rows(job, &rows);
    }
}

/* Whether any two rows in the table are either the same or apart. */
static bool rows_are_apart(const index_job *job) {
    bool apart = job->table_stride == 1;
    for (int d = 0; d < job->ndim; d++) apart &= job->args->table.stride[d] % job->length == 0;
    for (int k = 0; k < job->args->index_count; k++) apart &= job->args->indices[k].table_stride % job->length == 0;
    return apart;
}

/* Whether each place along the first dimension has a stretch of the table to itself. */
static bool slices_are_apart(const index_job *job) {
    const index_args *args = job->args;
    int64_t reach = 0;
    for (int d = 1; d < args->ndim; d++) reach += (args->size[d] - 1) * args->table.stride[d];
    for (int k = 0; k < args->index_count; k++) reach += (args->indices[k].bound - 1) * args->indices[k].table_stride;
    return job->ndim > 0 && args->size[0] > 1 && args->table.stride[0] > reach;
}

tl_status cpu_scatter(tl_stream *stream, const index_args *args) {
    (void)stream;
    index_job job;
    TRY(check_all_indices(args)); /* before anything is written */
    prepare(&job, args);
    job.owners = 1;
    job.rows_per_task = job.rows;
    if (takes_path("cpu: scatter by slices", slices_are_apart(&job))) {
        job.rows_per_task = round_up(ceil_div(TASK_BYTES, job.length * job.bytes), job.rows / args->size[0]);
    } else if (job.length >= LONG_ROW && rows_are_apart(&job)) {
        job.owners = (int)max64(min64(job.rows * job.length / (TASK_BYTES / job.bytes), tl_num_threads()), 1);
    }
    parallel_for(ceil_div(job.rows, job.rows_per_task) * job.owners, tl_num_threads(), scatter_task, &job);
    return TL_OK;
}
