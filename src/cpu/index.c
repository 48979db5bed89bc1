/* Gather and scatter. The last dimensions, as far as no index varies along them, make a row that moves as a whole. The
 * others number the rows, whose offsets are worked out a batch at a time. */
#include <math.h>

#include "core/error.h"
#include "core/integer.h"
#include "core/path.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/indices.h"

enum { BATCH = 256, TASK_BYTES = 64 << 10, LINE_BYTES = 64, BYTES_AHEAD = 4096, ROWS_AHEAD = 4 };
enum { LONG_ROW = 32, SHORTEST_RUN = 8, SHORT_BYTES = 32 };
enum { GATHER = -1 }; /* in place of a scatter_op */

typedef struct {
    const index_args *args;
    int op, ndim; /* of the rows' numbering */
    int64_t rows, length, dense_stride, table_stride, bytes;
    tile_port dense, table, indices[MAX_INDICES];
    int64_t span; /* the bytes of a row that is copied like one element, or 0 */
    int64_t run;  /* the length of the runs, if it goes by them; the ports then give where each begins */
    int64_t rows_per_task;
    int owners; /* the threads among which a scatter divides the table's rows */
    _Atomic bool failed;
} index_job;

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

static void prepare(index_job *job, const index_args *args, int op) {
    job->args = args;
    job->op = op;
    job->failed = false;
    job->owners = 1;
    job->bytes = itemsize(args->table.dtype);
    job->length = job->dense_stride = job->table_stride = 1;
    job->ndim = args->ndim;
    while (job->ndim > 0 && extend_row(job, job->ndim - 1)) job->ndim--;
    job->rows = product(args->size, job->ndim);
    bool is_short = op <= SCATTER_SET && job->length > 1 && job->length * job->bytes <= SHORT_BYTES;
    is_short &= job->table_stride == 1 && job->dense_stride == 1;
    job->span = takes_path("cpu: index moves short rows as elements", is_short) ? job->length * job->bytes : 0;
    if (is_short) job->length = 1;
    bool in_runs = job->length == 1 && args->index_count <= 1 && job->ndim > 0;
    job->run = in_runs && args->size[job->ndim - 1] >= SHORTEST_RUN ? args->size[job->ndim - 1] : 0;
    int ndim = job->run ? job->ndim - 1 : job->ndim;
    port_describe(&job->dense, &args->dense, ndim, args->size);
    port_describe(&job->table, &args->table, ndim, args->size);
    for (int d = 0; d < args->ndim; d++)
        job->table.data -= min64(args->table.stride[d], 0) * (args->size[d] - 1) * job->bytes;
    static int64_t zero;
    if (args->index_count == 0) port_describe(&job->indices[0], &(operand){&zero, TL_INT64, {0}}, ndim, args->size);
    for (int k = 0; k < args->index_count; k++)
        port_describe(&job->indices[k], &args->indices[k].values, ndim, args->size);
}

ALWAYS_INLINE bool stays(int op, double a, double b) { return (op == SCATTER_MAX ? a > b : a < b) || isnan(a); }

ALWAYS_INLINE double combine_reals(int op, double a, double b) {
    return op == SCATTER_ADD ? a + b : op == SCATTER_MUL ? a * b : stays(op, a, b) ? a : b;
}

ALWAYS_INLINE void combine_floats(int op, float *a, float b) {
    if (op == SCATTER_ADD || op == SCATTER_MUL)
        *a = op == SCATTER_ADD ? *a + b : *a * b;
    else if (!stays(op, *a, b))
        *a = b;
}

ALWAYS_INLINE int64_t combine_integers(int op, int64_t a, int64_t b) {
    if (op == SCATTER_ADD) return (int64_t)((uint64_t)a + (uint64_t)b);
    if (op == SCATTER_MUL) return (int64_t)((uint64_t)a * (uint64_t)b);
    return op == SCATTER_MAX ? max64(a, b) : min64(a, b);
}

static void combine_narrow(int op, tl_dtype dtype, void *to, const void *from) {
    scalar a = scalar_load(to, dtype), b = scalar_load(from, dtype);
    if (is_floating(dtype))
        a.real = combine_reals(op, a.real, b.real);
    else
        a.integer = combine_integers(op, a.integer, b.integer);
    scalar_store(to, dtype, a);
}

/* What is done to each element. The loops below are compiled for each of the common ones. */
typedef struct {
    int op;
    int64_t bytes;
    tl_dtype dtype; /* if it combines */
    int64_t span;
} action;

/* Two pieces that overlap cover from `piece` bytes to twice as many. */
ALWAYS_INLINE void copy_ends(char *to, const char *from, int64_t bytes, int64_t piece) {
    memcpy(to, from, piece);
    memcpy(to + bytes - piece, from + bytes - piece, piece);
}

ALWAYS_INLINE void copy_element(action does, char *to, const char *from) {
    if (does.span == 0)
        memcpy(to, from, does.bytes);
    else if (does.span < 4)
        copy_ends(to, from, does.span, 2);
    else if (does.span < 8)
        copy_ends(to, from, does.span, 4);
    else if (does.span < 16)
        copy_ends(to, from, does.span, 8);
    else
        copy_ends(to, from, does.span, 16);
}

ALWAYS_INLINE void move_element(action does, void *table, void *dense) {
    if (does.op == GATHER)
        copy_element(does, dense, table);
    else if (does.op == SCATTER_SET)
        copy_element(does, table, dense);
    else if (does.dtype == TL_FLOAT32)
        combine_floats(does.op, table, *(float *)dense);
    else if (does.dtype == TL_FLOAT64)
        *(double *)table = combine_reals(does.op, *(double *)table, *(double *)dense);
    else if (does.dtype == TL_INT64)
        *(int64_t *)table = combine_integers(does.op, *(int64_t *)table, *(int64_t *)dense);
    else if (does.dtype == TL_INT32)
        *(int32_t *)table = (int32_t)combine_integers(does.op, *(int32_t *)table, *(int32_t *)dense);
    else
        combine_narrow(does.op, does.dtype, table, dense);
}

/* Where some rows or runs begin, in elements. */
typedef struct {
    int64_t count, dense[BATCH], table[BATCH];
} row_batch;

/* One run: where its elements and their indices begin, and their steps, in bytes but for the indices'. */
typedef struct {
    char *table, *dense;
    const int64_t *indices;
    int64_t table_step, dense_step, index_step;
    int64_t bound, wrap, stride;
} index_run;

/* A bad index ends it. */
ALWAYS_INLINE bool move_run(index_run run, int64_t count, action does) {
    for (; count > 0;
         count--, run.indices += run.index_step, run.table += run.table_step, run.dense += run.dense_step) {
        int64_t index = *run.indices;
        if (__builtin_expect((uint64_t)index >= (uint64_t)run.bound, 0)) {
            if (index >= 0 || index < -run.wrap) return false;
            index += run.bound;
        }
        move_element(does, run.table + index * run.stride, run.dense);
    }
    return true;
}

/* The usual case of single elements: one index picks them, in runs along the last dimension. */
ALWAYS_INLINE bool move_runs(const index_job *job, int64_t start, int64_t end, action does) {
    const index_args *args = job->args;
    index_run run = {.table_step = args->table.stride[job->ndim - 1] * does.bytes,
                     .dense_step = args->dense.stride[job->ndim - 1] * does.bytes,
                     .bound = 1};
    if (args->index_count) {
        run.index_step = args->indices[0].values.stride[job->ndim - 1];
        run.bound = args->indices[0].bound;
        run.wrap = args->wrap ? run.bound : 0;
        run.stride = args->indices[0].table_stride * does.bytes;
    }
    row_batch runs;
    for (int64_t index_offsets[BATCH]; start < end;) {
        int64_t first = start / job->run, skipped = start % job->run;
        runs.count = min64(BATCH, ceil_div(end, job->run) - first);
        port_offsets(&job->dense, first, runs.count, runs.dense);
        port_offsets(&job->table, first, runs.count, runs.table);
        port_offsets(&job->indices[0], first, runs.count, index_offsets);
        for (int64_t r = 0; r < runs.count; r++, skipped = 0) {
            int64_t count = min64(end - start, job->run - skipped);
            run.dense = job->dense.data + runs.dense[r] * does.bytes + skipped * run.dense_step;
            run.table = job->table.data + runs.table[r] * does.bytes + skipped * run.table_step;
            run.indices = (const int64_t *)job->indices[0].data + index_offsets[r] + skipped * run.index_step;
            /* The processor does not foresee short runs that are read backwards. */
            for (int64_t at = 0; at < min64(-run.table_step * count, BYTES_AHEAD); at += LINE_BYTES)
                prefetch(run.table, BYTES_AHEAD - at);
            if (!move_run(run, count, does)) return false;
            start += count;
        }
    }
    return true;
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

static void locate(const index_job *job, int64_t start, int64_t end, int64_t owner, row_batch *rows) {
    int64_t count = rows->count = min64(BATCH, end - start), buffer[BATCH];
    port_offsets(&job->dense, start, count, rows->dense);
    port_offsets(&job->table, start, count, rows->table);
    for (int k = 0; k < job->args->index_count; k++) {
        int64_t bound = job->args->indices[k].bound, stride = job->args->indices[k].table_stride;
        copy_loops()->add_indices(rows->table, read_indices(&job->indices[k], start, count, buffer), count, bound,
                                  stride);
    }
    if (takes_path("cpu: scatter by owners of rows", job->owners > 1)) keep_own(job, owner, rows);
}

/* Does what it can of a row in vectors, and says how many elements that was. */
static int64_t move_packs(const index_job *job, char *table, char *dense) {
    static const scalar_fn functions[] = {
        [SCATTER_ADD] = FN_add, [SCATTER_MUL] = FN_mul, [SCATTER_MAX] = FN_maximum, [SCATTER_MIN] = FN_minimum};
    if (job->op <= SCATTER_SET) {
        strided_rows in_table = {table, 0, job->table_stride}, in_dense = {dense, 0, job->dense_stride};
        bool gathers = job->op == GATHER;
        copy_loop_for(job->bytes)(gathers ? &in_dense : &in_table, gathers ? &in_table : &in_dense, 1, job->length);
        return job->length;
    }
    if (job->table_stride != 1 || job->dense_stride != 1) return 0;
    note_path("cpu: scatter combines packs");
    tl_dtype dtype = job->args->table.dtype, math = math_dtype(dtype);
    tile_loop combine = map_loops()->functions[functions[job->op]][loop_type(math)];
    int64_t count = job->length / PACK * PACK;
    scalar wide[2][BATCH];
    tile_array totals = {dtype == math ? table : (char *)wide[0], PACK},
               terms = {dtype == math ? dense : (char *)wide[1], PACK};
    if (dtype == math) combine(count, table, &totals, &terms, &terms);
    for (int64_t start = 0; dtype != math && start < count; start += BATCH) {
        int64_t some = min64(BATCH, count - start);
        cast_array(wide[0], math, table + start * job->bytes, dtype, some);
        cast_array(wide[1], math, dense + start * job->bytes, dtype, some);
        combine(some, wide[0], &totals, &terms, &terms);
        cast_array(table + start * job->bytes, dtype, wide[0], math, some);
    }
    return count;
}

/* The processor cannot foresee where a row begins. Once it is being read, the rest is in order. */
static void ask_for_row(const index_job *job, const row_batch *rows, int64_t r) {
    for (int64_t at = 0; at < min64(job->length * job->bytes, BYTES_AHEAD / ROWS_AHEAD); at += LINE_BYTES) {
        prefetch(job->table.data, rows->table[r] * job->bytes + at);
        prefetch(job->dense.data, rows->dense[r] * job->bytes + at);
    }
}

/* Each element of the table sees its updates in the order of the rows, since one task makes them all. */
ALWAYS_INLINE void move_rows(index_job *job, int64_t task, action does) {
    int64_t start = task / job->owners * job->rows_per_task, end = min64(start + job->rows_per_task, job->rows);
    int64_t length = job->length, table_step = job->table_stride * does.bytes,
            dense_step = job->dense_stride * does.bytes;
    if (job->run && !move_runs(job, start, end, does)) job->failed = true;
    for (row_batch rows; !job->run && start < end; start += BATCH) {
        locate(job, start, end, task % job->owners, &rows);
        for (int64_t r = 0; r < rows.count; r++) {
            char *table = job->table.data + rows.table[r] * does.bytes,
                 *dense = job->dense.data + rows.dense[r] * does.bytes;
            if (length >= LONG_ROW) ask_for_row(job, &rows, min64(r + ROWS_AHEAD, rows.count - 1));
            for (int64_t i = length < PACK ? 0 : move_packs(job, table, dense); i < length; i++)
                move_element(does, table + i * table_step, dense + i * dense_step);
        }
    }
}

ALWAYS_INLINE void copy_rows(index_job *job, int64_t task, int op) {
    switch (job->span ? 0 : job->bytes) {
    case 0: move_rows(job, task, (action){.op = op, .bytes = job->bytes, .span = job->span}); break;
    case 1: move_rows(job, task, (action){.op = op, .bytes = 1}); break;
    case 2: move_rows(job, task, (action){.op = op, .bytes = 2}); break;
    case 4: move_rows(job, task, (action){.op = op, .bytes = 4}); break;
    default: move_rows(job, task, (action){.op = op, .bytes = 8}); break;
    }
}

static void index_task(void *context, int64_t task, int thread) {
    (void)thread;
    index_job *job = context;
    tl_dtype dtype = job->args->table.dtype;
    if (job->op == GATHER)
        copy_rows(job, task, GATHER);
    else if (job->op == SCATTER_SET)
        copy_rows(job, task, SCATTER_SET);
    else if (job->op == SCATTER_ADD && dtype == TL_FLOAT32)
        move_rows(job, task, (action){SCATTER_ADD, sizeof(float), TL_FLOAT32, 0});
    else if (job->op == SCATTER_ADD && dtype == TL_INT64)
        move_rows(job, task, (action){SCATTER_ADD, sizeof(int64_t), TL_INT64, 0});
    else if (job->op == SCATTER_MAX && dtype == TL_FLOAT32)
        move_rows(job, task, (action){SCATTER_MAX, sizeof(float), TL_FLOAT32, 0});
    else
        move_rows(job, task, (action){job->op, job->bytes, dtype, 0});
}

tl_status cpu_gather(tl_stream *stream, const index_args *args) {
    (void)stream;
    index_job job;
    prepare(&job, args, GATHER);
    note_path(job.run ? "cpu: gather in runs" : job.length == 1 ? "cpu: gather of elements" : "cpu: gather of rows");
    if (!job.run) TRY(check_all_indices(args)); /* move_runs checks as it goes, and the bad index is named after it */
    job.rows_per_task = ceil_div(TASK_BYTES, max64(job.length * job.bytes, 4));
    parallel_for(ceil_div(job.rows, job.rows_per_task), tl_num_threads(), index_task, &job);
    return job.failed ? check_all_indices(args) : TL_OK;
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

/* Whether a long vector goes into a short one, by an op that gives the same bits however its terms are grouped. */
static bool is_crowded(const index_job *job) {
    const index_args *args = job->args;
    tl_dtype dtype = args->table.dtype;
    bool regroups = job->op >= SCATTER_MAX || (job->op == SCATTER_ADD && dtype == TL_INT64);
    return regroups && dtype == math_dtype(dtype) && job->run >= 2 * TASK_INDICES && job->ndim == 1 &&
           args->table.stride[0] == 0 && args->indices[0].table_stride == 1 && args->indices[0].bound <= job->run / 16;
}

/* The job's table has been replaced by one for each task, which starts from what changes nothing. */
static void private_task(void *context, int64_t task, int thread) {
    index_job *job = context;
    index_job own = {0};
    prepare(&own, job->args, job->op);
    own.rows_per_task = job->rows_per_task;
    int64_t bound = job->args->indices[0].bound;
    own.table.data = job->table.data + task * round_up(bound * job->bytes, LINE_BYTES);
    bool is_max = job->op == SCATTER_MAX;
    scalar nothing = {.integer = job->op == SCATTER_ADD ? 0 : is_max ? INT64_MIN : INT64_MAX};
    if (is_floating(own.table.dtype)) nothing.real = is_max ? -INFINITY : INFINITY;
    for (int64_t i = 0; i < bound; i++) scalar_store(own.table.data + i * job->bytes, own.table.dtype, nothing);
    index_task(&own, task, thread);
    if (own.failed) job->failed = true;
}

static tl_status scatter_privately(index_job *job) {
    const index_args *args = job->args;
    int64_t bound = args->indices[0].bound, apart = round_up(bound * job->bytes, LINE_BYTES);
    int threads = (int)min64(tl_num_threads(), job->rows / max64(TASK_INDICES, 8 * bound));
    workspace space;
    TRY(workspace_open(&space, threads * apart));
    job->table.data = space.data;
    job->rows_per_task = ceil_div(job->rows, threads);
    parallel_for(threads, threads, private_task, job);
    action does = {job->op, job->bytes, args->table.dtype, 0};
    for (int task = 0; task < threads && !job->failed; task++)
        for (int64_t at = 0; at < bound * job->bytes; at += job->bytes)
            move_element(does, (char *)args->table.data + at, space.data + task * apart + at);
    workspace_close(&space);
    return job->failed ? check_all_indices(args) : TL_OK;
}

tl_status cpu_scatter(tl_stream *stream, const index_args *args) {
    (void)stream;
    index_job job;
    prepare(&job, args, args->op);
    if (takes_path("cpu: scatter into private tables", is_crowded(&job))) return scatter_privately(&job);
    TRY(check_all_indices(args)); /* before anything is written */
    note_path(job.run ? "cpu: scatter in runs" : job.length == 1 ? "cpu: scatter of elements" : "cpu: scatter of rows");
    job.rows_per_task = job.rows;
    if (takes_path("cpu: scatter by slices", slices_are_apart(&job))) {
        job.rows_per_task = round_up(ceil_div(TASK_BYTES, job.length * job.bytes), job.rows / args->size[0]);
    } else if (job.length >= LONG_ROW && rows_are_apart(&job)) {
        job.owners = (int)max64(min64(job.rows * job.length / (TASK_BYTES / job.bytes), tl_num_threads()), 1);
    }
    parallel_for(ceil_div(job.rows, job.rows_per_task) * job.owners, tl_num_threads(), index_task, &job);
    return TL_OK;
}
