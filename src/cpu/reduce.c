/* Reduces. A run is cut into chunks, which threads share, and a chunk into blocks, which the front map writes to a
 * buffer. Blocks are folded into their chunk's totals in order, and so are chunks. Both cuts depend on the matrix's
 * shape alone, which is why the bits do. Neighbouring runs go through all this together, as a group. */
#include "core/error.h"
#include "core/integer.h"
#include "core/path.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/reduce_loops.h"
#include "cpu/tile.h"

enum {
    BLOCK_VALUES = 4096, /* for all the runs of a group, unless that leaves a column fewer than BLOCK_ROWS */
    BLOCK_ROWS = 8,      /* and no more than four times as many, for the accuracy of float32 */
    ROW_BLOCK = 2048,    /* of one run, along rows */
    GROUP_RUNS = 1024,   /* at most */
    TASK_VALUES = 32768, /* at least, where there are that many */
    CHUNK_ROWS = 64,     /* at least, so that the chunks' totals are small beside the values */
    NARROWEST_SLAB = 12,
    SMALLEST_SLAB = 384,
    ENOUGH_TASKS = 128,
    LONGEST_CACHED_ROW = 1 << 16,
    ROW_PREFETCH = 4096, /* bytes */
};

typedef struct {
    const reduce_args *args;
    const reduce_loop_table *loops;
    tile_plan front, back;
    int64_t runs, length;
    int64_t group, block, chunk; /* runs in a group; values of a run in a block and in a chunk */
    int64_t groups, chunks, groups_per_task;
    int type[MAX_REDUCTIONS], tap[MAX_REDUCTIONS];
    const char *in_place[MAX_REDUCTIONS]; /* the values, if the front leaves them in a dense operand */
    tile_port slabs;                      /* where that operand's values are, if it is dense only slab by slab */
    int64_t slab_pitch;                   /* or 0 */
    int64_t operand_end;                  /* the offset after its last value */
    int tap_count;
    bool needs_front;
    size_t array_bytes, tap_bytes, thread_bytes; /* an array has a number for each run of a group */
    char *threads;                               /* each thread's memory */
    char *chunk_totals;                          /* for each group and chunk, if runs have several chunks */
} reduce_job;

typedef struct {
    tile_machine *front, *back;
    reduce_summary summary;
    char *totals, *taps;
} worker;

static size_t totals_bytes(const reduce_job *job) { return 2 * job->array_bytes * job->args->reduction_count; }

static reduce_totals totals_of(const reduce_job *job, char *totals, int number) {
    char *first = totals + 2 * job->array_bytes * number;
    return (reduce_totals){(scalar *)first, (scalar *)(first + job->array_bytes)};
}

static worker start_worker(const reduce_job *job, int thread) {
    char *memory = job->threads + thread * job->thread_bytes;
    char *arrays = memory + job->front.machine_bytes + job->back.machine_bytes;
    size_t array = job->array_bytes;
    return (worker){
        .front = tile_start(&job->front, memory),
        .back = tile_start(&job->back, memory + job->front.machine_bytes),
        .summary = {arrays, arrays + array, arrays + 2 * array, (int64_t *)(arrays + 3 * array)},
        .totals = arrays + 4 * array,
        .taps = arrays + 4 * array + totals_bytes(job),
    };
}

static int64_t value_bytes(int type) { return type == LOOP_FLOAT32 ? sizeof(float) : sizeof(double); }

/* Runs the front over a rectangle of the matrix, whose rows follow each other in the taps. */
static void run_front(const reduce_job *job, const worker *w, int64_t start, int64_t rows, int64_t columns) {
    int64_t pitch = job->args->columns, pieces = columns == pitch ? 1 : rows, count = rows * columns / pieces;
    for (int64_t piece = 0; piece < pieces; piece++, start += pitch) {
        void *taps[MAX_REDUCTIONS];
        for (int k = 0; k < job->args->reduction_count; k++)
            if (job->tap[k] >= 0)
                taps[job->tap[k]] = w->taps + k * job->tap_bytes + piece * columns * value_bytes(job->type[k]);
        tile_run(w->front, start, count, pieces == 1 ? start + count : start + pitch, taps);
    }
}

/* Points the block at its values in an operand. Loops read a little too far, so the operand's end is copied. */
static void find_in_place(const reduce_job *job, int k, int64_t start, char *buffer, reduce_block *b) {
    int64_t bytes = value_bytes(job->type[k]), pitch = job->args->columns;
    int64_t rows = job->args->along_rows ? b->runs : b->length, columns = b->pitch;
    if (job->slab_pitch) {
        port_offsets(&job->slabs, start, 1, &start);
        pitch = job->slab_pitch;
    }
    bool safe = start + (rows - 1) * pitch + columns + PACK <= job->operand_end;
    const char *first = job->in_place[k] + start * bytes;
    if (safe) {
        b->values = first;
        b->pitch = pitch;
        if (!job->needs_front) b->ahead = job->args->along_rows ? ROW_PREFETCH : rows * pitch * bytes;
    } else {
        strided_rows to = {buffer, columns, 1}, from = {(void *)first, pitch, 1};
        copy_loop_for(bytes)(&to, &from, rows, columns);
    }
}

/* Reduces values [at, at + b.length) of the runs from first_run on. `origin` is where their chunk began. */
static void reduce_one_block(const reduce_job *job, const worker *w, reduce_block b, int64_t first_run, int64_t origin,
                             char *totals) {
    const reduce_args *args = job->args;
    int64_t start = args->along_rows ? first_run * job->length + b.before : b.before * job->runs + first_run;
    int64_t rows = args->along_rows ? b.runs : b.length, columns = args->along_rows ? b.length : b.runs;
    if (job->needs_front) run_front(job, w, start, rows, columns);
    for (int k = 0; k < args->reduction_count; k++) {
        const reduce_type_loops *loops = &job->loops->of[job->type[k]];
        reduce_op op = args->reductions[k].op;
        char *buffer = w->taps + k * job->tap_bytes;
        reduce_block values = {buffer, columns, b.runs, b.length, b.before, 0};
        if (job->in_place[k]) find_in_place(job, k, start, buffer, &values);
        (args->along_rows ? loops->along : loops->down)(op, &values, &w->summary);
        values.before -= origin;
        reduce_totals own = totals_of(job, totals, k);
        loops->fold(op, &values, &w->summary, &own);
    }
}

static int64_t runs_in(const reduce_job *job, int64_t group) {
    return min64(job->group, job->runs - group * job->group);
}

static void reduce_chunk(const reduce_job *job, const worker *w, int64_t group, int64_t chunk, char *totals) {
    int64_t origin = chunk * job->chunk, end = min64(origin + job->chunk, job->length);
    for (int64_t at = origin; at < end; at += job->block) {
        reduce_block b = {.runs = runs_in(job, group), .length = min64(job->block, end - at), .before = at};
        reduce_one_block(job, w, b, group * job->group, origin, totals);
    }
}

static void run_back(const reduce_job *job, const worker *w, int64_t group, char *totals) {
    void *taps[MAX_TAPS];
    for (int i = 0; i < 2 * job->args->reduction_count; i++) taps[i] = totals + i * job->array_bytes;
    tile_run(w->back, group * job->group, runs_in(job, group), (group + 1) * job->group, taps);
}

static void whole_runs_task(void *context, int64_t task, int thread) {
    const reduce_job *job = context;
    worker w = start_worker(job, thread);
    int64_t end = min64((task + 1) * job->groups_per_task, job->groups);
    for (int64_t group = task * job->groups_per_task; group < end; group++) {
        reduce_chunk(job, &w, group, 0, w.totals);
        run_back(job, &w, group, w.totals);
    }
}

static char *chunk_totals(const reduce_job *job, int64_t group, int64_t chunk) {
    return job->chunk_totals + (group * job->chunks + chunk) * totals_bytes(job);
}

static void chunk_task(void *context, int64_t task, int thread) {
    const reduce_job *job = context;
    worker w = start_worker(job, thread);
    int64_t group = task / job->chunks, chunk = task % job->chunks;
    reduce_chunk(job, &w, group, chunk, chunk_totals(job, group, chunk));
}

/* A chunk's totals are a summary in the wide type, whose moments are about the mean itself. */
static void join_task(void *context, int64_t group, int thread) {
    const reduce_job *job = context;
    worker w = start_worker(job, thread);
    memset(w.summary.distances, 0, job->array_bytes);
    for (int k = 0; k < job->args->reduction_count; k++) {
        const reduce_type_loops *loops = &job->loops->of[job->type[k] == LOOP_INT64 ? LOOP_INT64 : LOOP_FLOAT64];
        reduce_totals joined = totals_of(job, chunk_totals(job, group, 0), k);
        for (int64_t chunk = 1; chunk < job->chunks; chunk++) {
            reduce_totals next = totals_of(job, chunk_totals(job, group, chunk), k);
            reduce_summary summary = {next.first, w.summary.distances, next.second, (int64_t *)next.second};
            reduce_block counts = {.runs = runs_in(job, group), .before = chunk * job->chunk};
            counts.length = min64(job->chunk, job->length - counts.before);
            loops->fold(job->args->reductions[k].op, &counts, &summary, &joined);
        }
    }
    run_back(job, &w, group, chunk_totals(job, group, 0));
}

static void cut_runs(reduce_job *job) {
    const reduce_args *args = job->args;
    job->runs = args->along_rows ? args->rows : args->columns;
    job->length = args->along_rows ? args->columns : args->rows;
    if (args->along_rows) {
        job->block = min64(job->length, ROW_BLOCK);
        job->group = min64(job->length > ROW_BLOCK ? 1 : min64(BLOCK_VALUES / job->block, GROUP_RUNS), job->runs);
    } else {
        job->group = min64(job->runs, GROUP_RUNS);
        job->block = min64(job->length, min64(max64(BLOCK_VALUES / job->group, BLOCK_ROWS), 4 * BLOCK_ROWS));
    }
    job->groups = ceil_div(job->runs, job->group);
    int64_t shortest =
        args->along_rows ? max64(TASK_VALUES / job->group, job->block) : max64(TASK_VALUES / job->group, CHUNK_ROWS);
    int64_t wanted = max64(min64(job->length / shortest, ENOUGH_TASKS / job->groups), 1);
    wanted = (int64_t)1 << (63 - __builtin_clzll((uint64_t)wanted)); /* a power of two shares out evenly */
    job->chunk = round_up(ceil_div(job->length, wanted), job->block);
    job->chunks = ceil_div(job->length, job->chunk);
}

/* The operand that holds a step's values once the front has run, or -1. */
static int operand_holding(const program *code, int number) {
    const step *s = &code->steps[number];
    int holder = s->fn == STEP_LOAD ? s->arg[0] : -1;
    for (const step *store = code->steps; store < code->steps + code->count; store++) {
        if (store->fn != STEP_STORE) continue;
        if (store->arg[1] == number) return store->arg[0];
        if (store->arg[0] == holder) holder = -1;
    }
    bool same = s->fn == FN_copy && s->math == s->dtype && code->steps[s->arg[0]].dtype == s->dtype;
    return same ? operand_holding(code, s->arg[0]) : holder;
}

/* Reducing a middle dimension leaves a slab of rows for each place in the outer ones. Groups that stay within one slab
 * can read it in place. Blocks and chunks are cut already, so this changes no bit. */
static bool group_by_slabs(reduce_job *job, const operand *from, const tile_port *port) {
    const reduce_args *args = job->args;
    int last = args->front.ndim - 1;
    int64_t width = args->front.size[last];
    if (args->along_rows || args->row_dims != 1 || args->reduction_count != 1 || from->stride[last] != 1) return false;
    while (width > GROUP_RUNS && width % 2 == 0) width /= 2;
    if (width > GROUP_RUNS || width < NARROWEST_SLAB || width * job->length < SMALLEST_SLAB || from->stride[0] == 0)
        return false;
    note_path("cpu: reduce reads slabs in place");
    job->group = width;
    job->groups = job->runs / width;
    job->slabs = *port;
    job->slab_pitch = from->stride[0];
    port_offsets(port, job->operand_end - 1, 1, &job->operand_end);
    job->operand_end++;
    return true;
}

/* The same operand's memory, if the loops can read it as it is; or NULL. */
static const char *ready_values(reduce_job *job, int number) {
    const map_args *front = &job->args->front;
    tl_dtype dtype = front->code.steps[number].dtype;
    int holder = operand_holding(&front->code, number);
    if (holder < 0 || dtype != math_dtype(dtype)) return NULL;
    tile_port port;
    port_describe(&port, &front->operands[holder], front->ndim, front->size);
    return port.access == ACCESS_DENSE || group_by_slabs(job, &front->operands[holder], &port) ? port.data : NULL;
}

static void compile_maps(reduce_job *job) {
    const reduce_args *args = job->args;
    uint8_t outputs[MAX_REDUCTIONS];
    int64_t widest = sizeof(float);
    job->slab_pitch = job->tap_count = 0;
    job->operand_end = job->runs * job->length;
    for (int k = 0; k < args->reduction_count; k++) {
        uint8_t number = args->reductions[k].step;
        job->type[k] = loop_type(math_dtype(args->front.code.steps[number].dtype));
        job->in_place[k] = ready_values(job, number);
        job->tap[k] = job->in_place[k] ? -1 : job->tap_count;
        if (!job->in_place[k]) outputs[job->tap_count++] = number;
        widest = max64(widest, value_bytes(job->type[k]));
    }
    tile_compile(&job->front, &args->front, outputs, job->tap_count);
    tile_compile(&job->back, &args->back, NULL, 0);
    job->needs_front = job->front.op_count > 0;
    job->array_bytes = (size_t)round_up(job->group, PACK) * sizeof(scalar);
    job->tap_bytes = (size_t)((round_up(job->group * job->block, PACK) + PACK) * widest);
    job->thread_bytes = job->front.machine_bytes + job->back.machine_bytes + 4 * job->array_bytes + totals_bytes(job) +
                        args->reduction_count * job->tap_bytes;
}

static void start_job(reduce_job *job, const reduce_args *args) {
    job->args = args;
    job->loops = reduce_loops();
    cut_runs(job);
    if (args->reduction_count > 0) {
        compile_maps(job);
    } else {
        tile_compile(&job->front, &args->front, NULL, 0);
        job->thread_bytes = job->front.machine_bytes;
    }
}

static void share_groups(reduce_job *job, int threads, int phases) {
    job->groups_per_task =
        ceil_div(max64(TASK_VALUES / phases, job->runs * job->length / threads / 8), job->group * job->length);
}

tl_status cpu_reduce(tl_stream *stream, const reduce_args *args) {
    (void)stream;
    reduce_job job;
    start_job(&job, args);
    int64_t values = job.runs * job.length, tasks = job.groups * job.chunks;
    int threads = tasks > 1 && values > TASK_VALUES ? tl_num_threads() : 1;
    size_t own = threads * job.thread_bytes;
    workspace space;
    TRY(workspace_open(&space, own + (job.chunks > 1 ? tasks * totals_bytes(&job) : 0)));
    job.threads = space.data;
    job.chunk_totals = space.data + own;
    if (job.chunks > 1) {
        parallel_for(tasks, threads, chunk_task, &job);
        parallel_for(job.groups, job.runs * job.chunks > TASK_VALUES / 4 ? threads : 1, join_task, &job);
    } else {
        share_groups(&job, threads, 1);
        parallel_for(ceil_div(job.groups, job.groups_per_task), threads, whole_runs_task, &job);
    }
    workspace_close(&space);
    return TL_OK;
}

/* Phases. A group of rows goes through all of them while it is in the cache. */

typedef struct {
    int count;
    reduce_job jobs[MAX_PHASES];
} phased_job;

bool cpu_has_phases(tl_stream *stream, pass_list phases) {
    (void)stream;
    reduce_job job;
    job.args = phases.items[0];
    cut_runs(&job);
    return job.chunks == 1 && job.length <= LONGEST_CACHED_ROW;
}

/* A machine reads some operands as it starts, so each phase's starts only when the phase before has ended. */
static void phases_task(void *context, int64_t task, int thread) {
    const phased_job *all = context;
    int64_t first = task * all->jobs->groups_per_task,
            end = min64(first + all->jobs->groups_per_task, all->jobs->groups);
    for (int64_t group = first; group < end; group++) {
        for (const reduce_job *job = all->jobs; job < all->jobs + all->count; job++) {
            int64_t start = group * job->group * job->length, count = runs_in(job, group) * job->length;
            if (job->args->reduction_count == 0) {
                tile_machine *machine = tile_start(&job->front, job->threads + thread * job->thread_bytes);
                tile_run(machine, start, count, start + count, NULL);
                continue;
            }
            worker w = start_worker(job, thread);
            reduce_chunk(job, &w, group, 0, w.totals);
            run_back(job, &w, group, w.totals);
        }
    }
}

tl_status cpu_phases(tl_stream *stream, pass_list phases) {
    (void)stream;
    phased_job all;
    all.count = phases.count;
    reduce_job *first = all.jobs;
    start_job(first, phases.items[0]);
    size_t thread_bytes = first->thread_bytes; /* the phases take turns in a thread's memory */
    for (int i = 1; i < phases.count; i++) {
        start_job(&all.jobs[i], phases.items[i]);
        thread_bytes = (size_t)max64((int64_t)thread_bytes, (int64_t)all.jobs[i].thread_bytes);
    }
    int threads = first->runs * first->length * phases.count > TASK_VALUES ? tl_num_threads() : 1;
    workspace space;
    TRY(workspace_open(&space, threads * thread_bytes));
    for (int i = 0; i < phases.count; i++) {
        all.jobs[i].threads = space.data;
        all.jobs[i].thread_bytes = thread_bytes;
    }
    share_groups(first, threads, phases.count);
    parallel_for(ceil_div(first->groups, first->groups_per_task), threads, phases_task, &all);
    workspace_close(&space);
    return TL_OK;
}
