/* Sweeps of recurrent layers. The weight is packed for the micro-kernel once. If it stays in a core's cache, each
 * thread takes some sequences through all their turns. Otherwise the threads share out the units in every turn, so that
 * the weight is read once. The arithmetic is the same either way. */
#include <math.h>

#include "core/error.h"
#include "core/integer.h"
#include "core/path.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/gemm_tasks.h"
#include "cpu/sequence_loops.h"
#include "cpu/tile.h"

/* A slice of units is a whole number of panels. The last is in multiplications a sweep. */
enum { SLICE = 64, BLOCK_DEPTH = 256, CACHED_BYTES = 512 << 10, FEWEST_ROWS = 2, WORK_FOR_A_THREAD = 1 << 18 };

/* A turn's product takes `factors` values from each unit, and gives each `sums`. */
typedef struct {
    const recurrence_args *args;
    const gemm_loops *loops;
    int64_t sums, factors, depth, slices;
    char *packed;   /* (ways, slices, sums) blocks of `depth` by SLICE, which pack_task describes */
    char *products; /* (ways, batch, sums + notes, width): after its sums, a sequence has room for notes that nobody
                       keeps */
    int64_t rows_each, slices_each, turn; /* of a task; one with no turn takes them all */
} sweep_job;

typedef struct {
    int way;
    int64_t first_row, end_row, first_slice, end_slice;
} sweep_part;

static void *element(const sweep_job *job, int way, int array, int64_t row, int64_t each, int64_t unit) {
    void *data = job->args->arrays[way][array];
    return data ? advance(data, row * each * job->args->width + unit, job->loops->bytes) : NULL;
}

static int64_t product_row(const sweep_job *job) { return (job->sums + MOST_NOTES) * job->args->width; }

static void *product_at(const sweep_job *job, int way, int64_t sequence, int64_t column) {
    return advance(job->products, (way * job->args->batch + sequence) * product_row(job) + column, job->loops->bytes);
}

static void *packed_at(const sweep_job *job, int way, int64_t slice, int64_t sum, int64_t k) {
    return advance(job->packed, (((way * job->slices + slice) * job->sums + sum) * job->depth + k) * SLICE,
                   job->loops->bytes);
}

/* Each BLOCK_DEPTH of the depth has its panels one after the other, so a turn reads the weight straight through. */
static void pack_task(void *context, int64_t task, int thread) {
    (void)thread;
    const sweep_job *job = context;
    int way = (int)(task / job->slices);
    int64_t slice = task % job->slices, width = job->args->width, panel = job->loops->panel;
    int64_t units = min64(SLICE, width - slice * SLICE);
    if (units % panel) memset(packed_at(job, way, slice, 0, 0), 0, job->sums * job->depth * SLICE * job->loops->bytes);
    for (int64_t sum = 0; sum < job->sums; sum++) {
        for (int64_t k = 0; k < job->depth; k += BLOCK_DEPTH) {
            for (int64_t j = 0, depth = min64(BLOCK_DEPTH, job->depth - k); j < units; j += panel) {
                void *to = advance(packed_at(job, way, slice, sum, k), j * depth, job->loops->bytes);
                int64_t unit = slice * SLICE + j, count = min64(panel, units - j);
                if (job->args->backward) {
                    void *from = element(job, way, SWEEP_WEIGHT, k, 1, unit);
                    job->loops->copy(&(rectangle){to, from, panel, width, depth, count}, job->args->dtype);
                } else {
                    void *from = element(job, way, SWEEP_WEIGHT, sum * width + unit, 1, k);
                    job->loops->transpose(&(rectangle){to, from, panel, width, count, depth});
                }
            }
        }
    }
}

/* The gradient's product goes straight onto the hidden state's gradient. */
static void multiply_slice(const sweep_job *job, const sweep_part *part, step_rows rows, int64_t slice) {
    const recurrence_args *args = job->args;
    int64_t unit = slice * SLICE, bytes = job->loops->bytes, panel = job->loops->panel;
    block_product p = {.rows = min64(rows.count, part->end_row) - part->first_row,
                       .columns = min64(SLICE, args->width - unit),
                       .a_row = job->depth,
                       .a_step = 1,
                       .b_step = panel,
                       .c_row = args->backward ? args->width : product_row(job)};
    for (int64_t sum = 0; p.rows > 0 && sum < job->sums; sum++) {
        p.c = args->backward ? element(job, part->way, SWEEP_HIDDEN, part->first_row, 1, unit)
                             : product_at(job, part->way, part->first_row, sum * args->width + unit);
        for (int64_t k = 0; k < job->depth; k += BLOCK_DEPTH) {
            bool goes_on = args->backward || k > 0;
            p.depth = min64(BLOCK_DEPTH, job->depth - k);
            p.a = element(job, part->way, SWEEP_FACTORS, rows.start + part->first_row, job->factors, k);
            p.b = packed_at(job, part->way, slice, sum, k);
            p.b_panel = p.depth * panel;
            p.addend = goes_on ? p.c : element(job, part->way, SWEEP_BIAS, sum, 1, unit);
            p.addend_row = goes_on ? p.c_row : 0;
            area next = {advance(p.b, p.depth * SLICE, bytes), job->turn >= 0, p.depth * SLICE * bytes, 0};
            lookahead ahead = look_ahead(p.rows > TILE_ROWS ? next : (area){0}, (area){0}, job->loops, &p, 1);
            job->loops->multiply(&p, &ahead);
        }
    }
}

static void take_turn(const sweep_job *job, const sweep_part *part, int64_t turn) {
    const recurrence_args *args = job->args;
    int way = part->way;
    step_rows ended = rows_begun(args, way, turn - 1), begun = rows_begun(args, way, turn);
    step_rows rows = args->backward ? begun : ended; /* that go through the cells */
    for (int64_t slice = part->first_slice; slice < part->end_slice; slice++) multiply_slice(job, part, ended, slice);
    int64_t unit = part->first_slice * SLICE, count = min64(part->end_slice * SLICE, args->width) - unit;
    for (int64_t i = part->first_row; i < min64(part->end_row, rows.count); i++) {
        int64_t row = rows.start + i;
        void *spare = product_at(job, way, i, job->sums * args->width + unit); /* for arrays that there are not */
        unit_run run = {count, .apart = args->width};
        run.input = element(job, way, SWEEP_GATES, row, GATES_OF(args->cell), unit) ?: spare;
        run.share =
            args->backward ? element(job, way, SWEEP_FACTORS, row, job->factors, unit) : product_at(job, way, i, unit);
        run.notes = element(job, way, SWEEP_NOTES, row, NOTES_OF(args->cell), unit) ?: spare;
        run.output = element(job, way, SWEEP_OUTPUT, row, 1, unit);
        run.hidden = element(job, way, SWEEP_HIDDEN, i, 1, unit);
        run.cell = element(job, way, SWEEP_CELL, i, 1, unit) ?: spare;
        sequence_loops_for(args->dtype)->cells(args->cell, args->backward, &run);
    }
    for (int64_t i = part->first_row; !args->backward && i < min64(part->end_row, begun.count); i++)
        memcpy(element(job, way, SWEEP_FACTORS, begun.start + i, 1, unit), element(job, way, SWEEP_HIDDEN, i, 1, unit),
               count * job->loops->bytes);
}

static int64_t tasks_of(const sweep_job *job) {
    return job->args->ways * ceil_div(job->slices, job->slices_each) * ceil_div(job->args->batch, job->rows_each);
}

static void sweep_task(void *context, int64_t task, int thread) {
    (void)thread;
    const sweep_job *job = context;
    int64_t bands = ceil_div(job->args->batch, job->rows_each), runs = ceil_div(job->slices, job->slices_each);
    int64_t row = task % bands * job->rows_each, slice = task / bands % runs * job->slices_each;
    sweep_part part = {(int)(task / bands / runs), row, row + job->rows_each, slice,
                       min64(slice + job->slices_each, job->slices)};
    if (job->turn >= 0) take_turn(job, &part, job->turn);
    for (int64_t turn = 0; job->turn < 0 && turn <= job->args->steps; turn++) take_turn(job, &part, turn);
}

tl_status cpu_recurrence(tl_stream *stream, const recurrence_args *args) {
    (void)stream;
    int64_t gates = GATES_OF(args->cell), weights = gates * args->width * args->width;
    sweep_job job = {args, gemm_loops_for(args->dtype), args->backward ? 1 : gates, args->backward ? gates : 1,
                     .turn = -1};
    job.depth = job.factors * args->width;
    job.slices = ceil_div(args->width, SLICE);
    int64_t bytes = job.loops->bytes, packed_bytes = args->ways * job.slices * job.sums * job.depth * SLICE * bytes;
    workspace space;
    TRY(workspace_open(&space, packed_bytes + args->ways * args->batch * product_row(&job) * bytes));
    job.packed = space.data;
    job.products = space.data + packed_bytes;
    double work = (double)weights * (double)(args->ways * args->batch * args->steps);
    int threads = (int)fmin(tl_num_threads(), 1 + work / WORK_FOR_A_THREAD);
    parallel_for(args->ways * job.slices, threads, pack_task, &job);

    bool by_turns = takes_path("cpu: sweep whose threads share each turn", weights * bytes > CACHED_BYTES);
    job.slices_each = by_turns ? 1 : job.slices;
    int64_t bands = ceil_div(threads, by_turns ? args->ways * job.slices : args->ways);
    job.rows_each = round_up(ceil_div(args->batch, bands), FEWEST_ROWS);
    if (takes_path("cpu: sweep whose threads share the sequences", !by_turns))
        parallel_for(tasks_of(&job), threads, sweep_task, &job);
    for (job.turn = 0; by_turns && job.turn <= args->steps; job.turn++)
        parallel_for(tasks_of(&job), threads, sweep_task, &job);
    workspace_close(&space);
    return TL_OK;
}
