/* Maps: shares the tiles among the threads, and gives plain copies a shorter way. */
#include "core/error.h"
#include "core/integer.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/tile.h"

/* A task is worth handing to another thread from this many elements times simple loops. */
enum { TASK_COST = 64 << 10, TASKS_PER_THREAD = 8, REORDER_FROM = 1 << 14 };

/* The elements of one task, in multiples of `unit`. */
static int64_t task_length(int64_t count, int64_t cost, int64_t unit, int threads) {
    return round_up(max64(ceil_div(TASK_COST, cost), count / threads / TASKS_PER_THREAD), unit);
}

typedef struct {
    tile_plan plan;
    int64_t count, task_length;
    char *machines;
} map_job;

static void map_task(void *context, int64_t task, int thread) {
    const map_job *job = context;
    int64_t start = task * job->task_length;
    tile_machine *machine = tile_start(&job->plan, job->machines + thread * job->plan.machine_bytes);
    tile_run(machine, start, min64(job->task_length, job->count - start), start + job->task_length, NULL);
}

static tl_status run_program(const map_args *args, int64_t count) {
    map_job job;
    tile_compile(&job.plan, args, NULL, 0);
    int threads = count > TASK_COST || count * job.plan.cost > TASK_COST ? tl_num_threads() : 1;
    workspace space;
    TRY(workspace_open(&space, threads * job.plan.machine_bytes));
    job.machines = space.data;
    job.count = job.task_length = count;
    if (threads == 1) {
        map_task(&job, 0, 0);
    } else {
        job.task_length = task_length(count, job.plan.cost, job.plan.length, threads);
        parallel_for(ceil_div(count, job.task_length), threads, map_task, &job);
    }
    workspace_close(&space);
    return TL_OK;
}

/* A copy goes by squares of two dimensions: `inner`, in which the target is dense, and `across`, in which the source
 * is. Both sides then use the whole of each cache line that they touch. */
enum { SQUARE_BYTES = 256, SQUARE_SIDE = 64, SQUARE_AREA = SQUARE_SIDE * SQUARE_SIDE, SMALLEST_AREA = 32 };

typedef struct {
    const map_args *args;
    const operand *to, *from;
    int inner, across;
    int64_t block[TL_MAX_DIMS]; /* a square's extent in each dimension */
    int64_t squares, task_length;
} transpose_job;

static void copy_square(const transpose_job *job, int64_t square) {
    int64_t bytes = itemsize(job->to->dtype), rows = 0, count = 0;
    char *out = job->to->data, *in = job->from->data;
    for (int d = job->args->ndim - 1; d >= 0; d--) {
        int64_t blocks = ceil_div(job->args->size[d], job->block[d]), first = square % blocks * job->block[d];
        square /= blocks;
        out += first * job->to->stride[d] * bytes;
        in += first * job->from->stride[d] * bytes;
        if (d == job->across) rows = min64(job->block[d], job->args->size[d] - first);
        if (d == job->inner) count = min64(job->block[d], job->args->size[d] - first);
    }
    strided_rows to = {out, job->to->stride[job->across], 1}, from = {in, 1, job->from->stride[job->inner]};
    copy_loops()->transpose[__builtin_ctzll((uint64_t)bytes)](&to, &from, rows, count);
}

static void transpose_task(void *context, int64_t task, int thread) {
    (void)thread;
    const transpose_job *job = context;
    int64_t end = min64((task + 1) * job->task_length, job->squares);
    for (int64_t square = task * job->task_length; square < end; square++) copy_square(job, square);
}

static int dense_dimension(const map_args *args, const operand *of) {
    for (int d = args->ndim - 1; d >= 0; d--)
        if (of->stride[d] == 1 && args->size[d] > 1) return d;
    return -1;
}

/* Gives false, having done nothing, if the two are not dense in different dimensions, or those are tiny. */
static bool copy_transposed(const map_args *args, const operand *to, const operand *from) {
    transpose_job job = {args, to, from, dense_dimension(args, to), dense_dimension(args, from), .squares = 1};
    if (job.inner < 0 || job.across < 0 || job.inner == job.across || from->stride[job.inner] == 0) return false;
    if (args->size[job.inner] * args->size[job.across] < SMALLEST_AREA) return false;
    int64_t side = min64(SQUARE_BYTES / itemsize(to->dtype), SQUARE_SIDE);
    for (int d = 0; d < args->ndim; d++) job.block[d] = 1;
    job.block[job.inner] = min64(args->size[job.inner], SQUARE_AREA / min64(args->size[job.across], side));
    job.block[job.across] = min64(args->size[job.across], SQUARE_AREA / min64(args->size[job.inner], SQUARE_SIDE));
    for (int d = 0; d < args->ndim; d++) job.squares *= ceil_div(args->size[d], job.block[d]);
    int threads = tl_num_threads();
    job.task_length = task_length(job.squares, 4 * job.block[job.inner] * job.block[job.across], 1, threads);
    parallel_for(ceil_div(job.squares, job.task_length), threads, transpose_task, &job);
    return true;
}

typedef struct {
    tile_port to, from;
    int64_t count, task_length;
} copy_job;

static void copy_task(void *context, int64_t task, int thread) {
    (void)thread;
    const copy_job *job = context;
    int64_t start = task * job->task_length, count = min64(job->task_length, job->count - start);
    if (job->to.access == ACCESS_DENSE)
        port_read(&job->from, start, count, job->to.data + start * job->to.bytes);
    else
        port_write(&job->to, start, count, job->from.data + start * job->from.bytes);
}

/* Gives false, having done nothing, unless one of the two is dense. */
static bool copy_directly(const map_args *args, const operand *to, const operand *from, int64_t count) {
    copy_job job;
    port_describe(&job.to, to, args->ndim, args->size);
    port_describe(&job.from, from, args->ndim, args->size);
    if (job.to.access != ACCESS_DENSE && job.from.access != ACCESS_DENSE) return false;
    int threads = tl_num_threads();
    job.count = count;
    job.task_length = task_length(count, max64(job.to.bytes / 2, 1), 64, threads);
    parallel_for(ceil_div(count, job.task_length), threads, copy_task, &job);
    return true;
}

/* Whether the program only moves one operand to another. */
static bool is_copy(const program *code) {
    const step *first = &code->steps[0], *last = &code->steps[code->count - 1];
    if (first->fn != STEP_LOAD || last->fn != STEP_STORE || first->arg[0] == last->arg[0]) return false;
    for (const step *s = first + 1; s < last; s++)
        if (s->fn != FN_copy || s->dtype != first->dtype || s->math != first->math) return false;
    return true;
}

static bool has_step(const program *code, scalar_fn fn, int number) {
    for (int i = 0; i < code->count; i++)
        if (code->steps[i].fn == fn && code->steps[i].arg[0] == number) return true;
    return false;
}

/* Whether tiles would take one element from each cache line of an operand, and come back later for the others. */
static bool is_transposed(const map_args *args, int number) {
    const operand *of = &args->operands[number];
    int inner = args->ndim - 1, across = dense_dimension(args, of);
    for (int d = 0; d < args->ndim; d++)
        if (of->stride[d] == 0) return false;
    return across >= 0 && across != inner && args->size[across] >= PACK && args->size[inner] >= PACK &&
           !has_step(&args->code, STEP_INDEX, number);
}

/* Runs the map on dense stand-ins for those operands. */
static tl_status run_reordered(const map_args *args, int64_t count) {
    map_args dense = *args;
    block memory[MAX_OPERANDS] = {{0}};
    tl_status status = TL_OK;
    for (int k = 0; status == TL_OK && k < args->operand_count; k++) {
        if (!is_transposed(args, k)) continue;
        operand *stand_in = &dense.operands[k];
        status = cpu_allocate(NULL, count * itemsize(stand_in->dtype), &memory[k]);
        stand_in->data = memory[k].data;
        for (int d = 0; d < args->ndim; d++) stand_in->stride[d] = product(args->size + d + 1, args->ndim - d - 1);
        if (status == TL_OK && has_step(&args->code, STEP_LOAD, k)) copy_transposed(args, stand_in, &args->operands[k]);
    }
    if (status == TL_OK) status = run_program(&dense, count);
    for (int k = 0; k < args->operand_count; k++) {
        if (status == TL_OK && memory[k].data && has_step(&args->code, STEP_STORE, k))
            copy_transposed(args, &args->operands[k], &dense.operands[k]);
        cpu_release(memory[k]);
    }
    return status;
}

tl_status cpu_map(tl_stream *stream, const map_args *args) {
    (void)stream;
    int64_t count = product(args->size, args->ndim);
    if (args->code.count > 0 && is_copy(&args->code)) {
        const operand *from = &args->operands[args->code.steps[0].arg[0]];
        const operand *to = &args->operands[args->code.steps[args->code.count - 1].arg[0]];
        if ((args->ndim > 1 && copy_transposed(args, to, from)) || copy_directly(args, to, from, count)) return TL_OK;
    }
    for (int k = 0; count >= REORDER_FROM && k < args->operand_count; k++)
        if (is_transposed(args, k)) return run_reordered(args, count);
    return run_program(args, count);
}

/* Loops take whole packs, whose spare lanes repeat the first. */
bool cpu_map_few(const few_args *args) {
    _Static_assert((int)FEW_ELEMENTS <= (int)PACK, "they fit one pack");
    tile_loop loop = map_loops()->functions[args->fn][loop_type(args->dtype)];
    if (!loop) return false;
    _Alignas(64) union {
        uint32_t narrow[PACK];
        uint64_t wide[PACK];
    } packs[3], result;
    tile_array arrays[3];
    int64_t bytes = itemsize(args->dtype);
    for (int i = 0; i < 3; i++) {
        const void *in = args->in[i];
        arrays[i] = (tile_array){&packs[in ? i : 0], PACK};
        for (int k = 0; in && bytes == sizeof(uint32_t) && k < PACK; k++)
            memcpy(&packs[i].narrow[k], in, sizeof(uint32_t));
        for (int k = 0; in && bytes == sizeof(uint64_t) && k < PACK; k++)
            memcpy(&packs[i].wide[k], in, sizeof(uint64_t));
        if (in && !args->uniform[i]) memcpy(&packs[i], in, args->count * bytes);
    }
    loop(args->count, &result, &arrays[0], &arrays[1], &arrays[2]);
    memcpy(args->out, &result, args->count * bytes);
    return true;
}
