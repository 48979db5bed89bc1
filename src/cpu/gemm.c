/* A task computes one block of c. For each slice of k it packs that slice of b into panels, which stay in its core's
 * second cache, and runs the rows of a past them a band at a time. Tasks share nothing, so none waits for another. */
#include "cpu/gemm.h"

#include <unistd.h>

#include "core/error.h"
#include "core/integer.h"
#include "core/threads.h"
#include "cpu/cpu.h"

enum {
    BAND_ROWS = 8 * TILE_ROWS,
    SLICE_DEPTH = 512,
    STREAM_DEPTH = 16, /* the rows of b that are read side by side when it is not packed */
    DOT_DEPTH = 4096,  /* the slice for dot products */
    FEW = 8,           /* up to so many rows do not repay the packing of b */
    STAGED_ROWS = 480, /* the most in a block of c that is built in a buffer */
    PART_DEPTH = 1024, /* the least k that is worth a partial result */
    WANTED_TASKS = 32, /* what a split of k aims at, whatever the number of threads */
    TASK_OPERATIONS = 1 << 14,
};

typedef enum {
    PACKED,   /* the usual way */
    STREAMED, /* a has few rows, so b is read once, where it lies */
    DOTS,     /* a has few rows or b few columns, and the other one is stored along k */
} gemm_method;

typedef struct {
    gemm_problem p;
    const gemm_loops *loops;
    /* These fix the order of the arithmetic. */
    gemm_method method;
    int64_t parts, part_depth, slice_depth;
    /* These do not. */
    int threads;
    int64_t block_rows, block_columns, row_blocks, column_blocks, blocks, blocks_per_task;
    bool staged; /* c cannot be summed in place */
    int64_t a_bytes, b_bytes, c_bytes, thread_bytes;
    char *workspace, *partials;
    const void *bias;
} gemm_plan;

int threads_for(double operations) {
    double useful = operations / (2 * TASK_OPERATIONS);
    int threads = tl_num_threads();
    return useful < 1 ? 1 : useful < threads ? (int)useful : threads;
}

/* The size of the pieces when `total` is cut evenly into as few as possible, in whole units of at most `limit`. */
static int64_t even_piece(int64_t total, int64_t limit, int64_t unit) {
    return total <= limit ? round_up(total, unit) : round_up(ceil_div(total, ceil_div(total, limit)), unit);
}

static int64_t second_cache_bytes(void) {
    static _Atomic int64_t known;
    if (!known) {
        long bytes = 0;
#ifdef _SC_LEVEL2_CACHE_SIZE
        bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
        known = bytes > 0 ? min64(max64(bytes, 256 << 10), 2 << 20) : 512 << 10;
    }
    return known;
}

static gemm_method choose_method(const gemm_problem *p, const gemm_loops *loops) {
    bool long_rows = p->k >= 4 * loops->lanes;
    if (long_rows && p->m <= FEW && p->b.transposed) return DOTS;
    if (long_rows && p->n <= loops->lanes / 4 && !p->a.transposed) return DOTS;
    return p->m <= FEW && !p->b.transposed && !p->b.patches && p->n > 4 * loops->panel ? STREAMED : PACKED;
}

/* A small result with a long sum, such as a weight's gradient, has too few blocks to go round, so k is split. */
static void plan_depth(gemm_plan *plan) {
    const gemm_problem *p = &plan->p;
    int64_t blocks = p->batch * ceil_div(p->m, 128) * ceil_div(p->n, plan->method == STREAMED ? 1024 : 128);
    int64_t parts = 1, least = plan->method == STREAMED ? PART_DEPTH / 8 : PART_DEPTH;
    while (2 * parts * blocks <= WANTED_TASKS && 2 * parts * least <= p->k) parts *= 2;
    int64_t limit = plan->method == DOTS ? DOT_DEPTH : plan->method == STREAMED ? STREAM_DEPTH : SLICE_DEPTH;
    plan->part_depth = round_up(ceil_div(p->k, parts), 16);
    plan->parts = ceil_div(p->k, plan->part_depth);
    plan->slice_depth = even_piece(plan->part_depth, limit, 16);
}

/* Picks the blocks that should finish soonest. Each pays for reading its share of a and b, so large ones are cheaper,
 * but they must go round the threads evenly, and a thread that falls behind holds up the end by part of a block. */
static void plan_blocks(gemm_plan *plan) {
    const gemm_problem *p = &plan->p;
    int64_t unit = plan->method == DOTS ? 4 : plan->loops->panel, others = p->batch * plan->parts;
    int64_t fitting = second_cache_bytes() / 2 / (plan->slice_depth * plan->loops->bytes);
    int64_t widest = max64(unit, min64(fitting, plan->method == STREAMED ? 4096 : 1024) / unit * unit);
    int64_t tallest = plan->staged ? STAGED_ROWS : round_up(p->m, TILE_ROWS);
    plan->block_rows = even_piece(p->m, tallest, TILE_ROWS);
    plan->block_columns = even_piece(p->n, widest, unit);
    if (plan->threads == 1) return;

    double best = 0, a_cost = p->a.patches || p->a.transposed ? 24 : 8, b_cost = 16;
    for (int64_t limit = plan->block_columns;; limit = round_up(limit / 2, unit)) {
        int64_t columns = even_piece(p->n, limit, unit), across = others * ceil_div(p->n, columns);
        for (int64_t share = 1; share <= 16; share *= 2) {
            int64_t rows = round_up(ceil_div(p->m, ceil_div(share * plan->threads, across)), TILE_ROWS);
            rows = even_piece(p->m, min64(rows, tallest), TILE_ROWS);
            double rounds = (double)ceil_div(across * ceil_div(p->m, rows), plan->threads) + 0.2;
            double time = rounds * ((double)rows * (double)columns + a_cost * (double)rows + b_cost * (double)columns);
            if (best > 0 && time >= best) continue;
            best = time;
            plan->block_rows = rows;
            plan->block_columns = columns;
        }
        if (limit == unit) break;
    }
}

/* The distance between the rows of a buffer that runs along k. An extra line keeps them in different cache sets. */
static int64_t slice_stride(const gemm_plan *plan) { return plan->slice_depth + 16; }

static void plan_gemm(gemm_plan *plan) {
    const gemm_problem *p = &plan->p;
    const gemm_loops *loops = plan->loops;
    plan->method = choose_method(p, loops);
    plan_depth(plan);
    double operations =
        (double)p->batch * (double)max64(p->m, FEW) * (double)ceil_div(p->n, loops->lanes) * (double)(p->k + 8);
    plan->threads = threads_for(operations);
    plan->staged = plan->parts == 1 && (p->c.patches || is_half(p->dtype));
    plan_blocks(plan);
    plan->row_blocks = ceil_div(p->m, plan->block_rows);
    plan->column_blocks = ceil_div(p->n, plan->block_columns);
    plan->blocks = p->batch * plan->parts * plan->row_blocks * plan->column_blocks;
    plan->blocks_per_task = 1 + (int64_t)((double)plan->blocks * TASK_OPERATIONS / 4 / operations);
    plan->a_bytes = min64(BAND_ROWS, plan->block_rows) * slice_stride(plan) * loops->bytes;
    plan->b_bytes = plan->block_columns * slice_stride(plan) * loops->bytes;
    plan->c_bytes = plan->staged ? plan->block_rows * plan->block_columns * loops->bytes : 0;
    plan->thread_bytes = round_up(plan->a_bytes + plan->b_bytes + plan->c_bytes, 128);
}

/* The region as rows of reals: where it lies, or else copied to `space`. */
static buffer rows_of(const gemm_plan *plan, const gemm_matrix *m, region r, void *space) {
    buffer rows = matrix_in_place(m, plan->p.dtype, r);
    if (rows.data) return rows;
    rows = (buffer){space, slice_stride(plan)};
    matrix_read(m, plan->p.dtype, r, rows);
    return rows;
}

static void pack_panels(const gemm_plan *plan, region r, void *space, block_product *product) {
    const gemm_loops *loops = plan->loops;
    int64_t width = min64(loops->panel, round_up(r.columns, loops->lanes));
    product->b = space;
    product->b_step = width;
    product->b_panel = r.rows * width;
    if (r.columns % loops->lanes) { /* stray lanes are never stored, but subnormal ones would be slow */
        int64_t last = r.columns / loops->lanes * loops->lanes;
        void *lanes = advance(space, last / width * product->b_panel + last % width, loops->bytes);
        loops->copy(&(rectangle){.to = lanes, .to_row = width, .rows = r.rows, .columns = loops->lanes}, plan->p.dtype);
    }
    /* Stored rows are read a few at a time from end to end, which the processor can see coming. */
    int64_t together = plan->p.b.transposed || plan->p.b.patches ? r.rows : STREAM_DEPTH;
    for (int64_t k = 0; k < r.rows; k += together) {
        for (int64_t j = 0; j < r.columns; j += width) {
            region piece = {r.batch, r.row + k, min64(together, r.rows - k), r.column + j, min64(width, r.columns - j)};
            matrix_read(&plan->p.b, plan->p.dtype, piece,
                        (buffer){advance(space, j * r.rows + k * width, loops->bytes), width});
        }
    }
}

static void prepare_b(const gemm_plan *plan, region r, void *space, block_product *product) {
    const gemm_loops *loops = plan->loops;
    if (plan->method == DOTS) {
        gemm_matrix turned = plan->p.b;
        turned.transposed = !turned.transposed;
        buffer columns = rows_of(plan, &turned, (region){r.batch, r.column, r.columns, r.row, r.rows}, space);
        product->b = columns.data;
        product->b_panel = columns.stride;
        return;
    }
    buffer stored = matrix_in_place(&plan->p.b, plan->p.dtype, r);
    bool small = r.rows * stored.stride * loops->bytes <= 32 << 10 && plan->block_rows <= 2 * BAND_ROWS;
    if (stored.data && r.columns % loops->lanes == 0 && (plan->method == STREAMED || small)) {
        product->b = stored.data;
        product->b_step = stored.stride;
        product->b_panel = loops->panel;
    } else {
        pack_panels(plan, r, space, product);
    }
}

/* Sums one part of k into `sums`, which stands for the region `r` of c. */
static void multiply_block(const gemm_plan *plan, region r, int64_t part, buffer sums, char *space) {
    const gemm_loops *loops = plan->loops;
    int64_t first = part * plan->part_depth, end = min64(plan->p.k, first + plan->part_depth);
    const void *bias = plan->bias && part == 0 ? advance(plan->bias, r.column, loops->bytes) : NULL;
    block_product product = {.columns = r.columns, .a_step = 1, .c_row = sums.stride};
    for (int64_t k = first; k < end; k += plan->slice_depth) {
        product.depth = min64(plan->slice_depth, end - k);
        prepare_b(plan, (region){r.batch, k, product.depth, r.column, r.columns}, space + plan->a_bytes, &product);
        for (int64_t i = 0; i < r.rows; i += BAND_ROWS) {
            product.rows = min64(BAND_ROWS, r.rows - i);
            buffer band =
                rows_of(plan, &plan->p.a, (region){r.batch, r.row + i, product.rows, k, product.depth}, space);
            product.a = band.data;
            product.a_row = band.stride;
            product.c = advance(sums.data, i * sums.stride, loops->bytes);
            product.addend = k == first ? bias : product.c;
            product.addend_row = k == first ? 0 : sums.stride;
            (plan->method == DOTS ? loops->multiply_by_dots : loops->multiply)(&product);
        }
    }
}

static void run_block(const gemm_plan *plan, int64_t index, char *space) {
    const gemm_problem *p = &plan->p;
    int64_t column = index % plan->column_blocks * plan->block_columns;
    index /= plan->column_blocks;
    int64_t row = index % plan->row_blocks * plan->block_rows;
    index /= plan->row_blocks;
    int64_t batch = index % p->batch, part = index / p->batch;
    region r = {batch, row, min64(plan->block_rows, p->m - row), column, min64(plan->block_columns, p->n - column)};
    buffer sums = {space + plan->a_bytes + plan->b_bytes, plan->block_columns};
    if (plan->parts > 1)
        sums = (buffer){advance(plan->partials, (index * p->m + row) * p->n + column, plan->loops->bytes), p->n};
    else if (!plan->staged)
        sums = matrix_in_place(&p->c, p->dtype, r);
    multiply_block(plan, r, part, sums, space);
    if (plan->staged) matrix_write(&p->c, p->dtype, r, sums);
}

static void run_task(void *context, int64_t task, int thread) {
    const gemm_plan *plan = context;
    int64_t first = task * plan->blocks_per_task, end = min64(plan->blocks, first + plan->blocks_per_task);
    for (int64_t index = first; index < end; index++)
        run_block(plan, index, plan->workspace + thread * plan->thread_bytes);
}

tl_status gemm(const gemm_problem *p) {
    gemm_plan plan = {.p = *p, .loops = gemm_loops_for(p->dtype), .bias = p->bias};
    plan_gemm(&plan);
    int64_t bytes = plan.loops->bytes, results = p->batch * p->m * p->n;
    int64_t partial_bytes = plan.parts > 1 ? plan.parts * results * bytes : 0;
    bool widen_bias = p->bias && is_half(p->dtype);
    block memory;
    TRY(cpu_allocate(NULL, plan.threads * plan.thread_bytes + partial_bytes + (widen_bias ? p->n * bytes : 0),
                     &memory));
    plan.workspace = memory.data;
    plan.partials = plan.workspace + plan.threads * plan.thread_bytes;
    if (widen_bias) {
        convert_array(plan.partials + partial_bytes, TL_FLOAT32, p->bias, p->dtype, p->n);
        plan.bias = plan.partials + partial_bytes;
    }
    parallel_for(ceil_div(plan.blocks, plan.blocks_per_task), plan.threads, run_task, &plan);
    if (plan.parts > 1) {
        sum_parts(plan.loops, plan.partials, plan.parts, results);
        for (int64_t batch = 0; batch < p->batch; batch++) {
            buffer sums = {advance(plan.partials, batch * p->m * p->n, bytes), p->n};
            matrix_write(&p->c, p->dtype, (region){batch, 0, p->m, 0, p->n}, sums);
        }
    }
    cpu_release(memory);
    return TL_OK;
}

enum { ARRAY_CHUNK = 2048 };

typedef struct {
    const gemm_loops *loops;
    void *parts;
    int64_t count, length;
} sum_job;

static void sum_chunk(void *context, int64_t task, int thread) {
    (void)thread;
    const sum_job *job = context;
    int64_t first = task * ARRAY_CHUNK, length = min64(ARRAY_CHUNK, job->length - first), bytes = job->loops->bytes;
    void *sum = advance(job->parts, first, bytes);
    for (int64_t part = 1; part < job->count; part++)
        job->loops->add(sum, advance(sum, part * job->length, bytes), length);
}

void sum_parts(const gemm_loops *loops, void *parts, int64_t count, int64_t length) {
    sum_job job = {loops, parts, count, length};
    parallel_for(ceil_div(length, ARRAY_CHUNK), threads_for((double)(count * length)), sum_chunk, &job);
}

typedef struct {
    void *to;
    const void *from;
    tl_dtype to_dtype, from_dtype;
    int64_t count;
} convert_job;

static void convert_chunk(void *context, int64_t task, int thread) {
    (void)thread;
    const convert_job *job = context;
    int64_t first = task * 8 * ARRAY_CHUNK;
    rectangle chunk = {.to = advance(job->to, first, itemsize(job->to_dtype)),
                       .from = advance(job->from, first, itemsize(job->from_dtype)),
                       .rows = 1,
                       .columns = min64(8 * ARRAY_CHUNK, job->count - first)};
    if (is_half(job->to_dtype))
        gemm_float32()->narrow(&chunk, job->to_dtype);
    else
        gemm_float32()->copy(&chunk, job->from_dtype);
}

void convert_array(void *to, tl_dtype to_dtype, const void *from, tl_dtype from_dtype, int64_t count) {
    convert_job job = {to, from, to_dtype, from_dtype, count};
    parallel_for(ceil_div(count, 8 * ARRAY_CHUNK), threads_for((double)count), convert_chunk, &job);
}
