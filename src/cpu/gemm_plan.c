#include "cpu/gemm_plan.h"

#include "core/path.h"

enum {
    BAND_LIMIT = 256,   /* up to so many rows are one band */
    SHEET_COLUMNS = 32, /* beside such a band */
    SLICE_DEPTH = 256,
    DEEP_SLICE_BYTES = 3 << 10, /* of each of the rows of a tile, which stay in the first cache */
    DOT_DEPTH = 32768,          /* the slice for dot products, times their rows */
    STAGED_ROWS = 480,          /* the most in a block of c that is built in a buffer */
    PART_DEPTH = 1024,          /* the least k that is worth a partial result */
    LONG_PART_DEPTH = 1 << 16,
    DOT_BLOCK = 1 << 20,    /* the most elements of b in a block */
    STREAM_START = 1 << 19, /* in the units of a block's overhead, times its depth */
    STREAMED_SUMS = 16384,
    WANTED_TASKS = 32,
    SPLIT_PRODUCT = 1 << 23,
    SPLIT_DEPTH = 1536, /* of a slice, times the pieces */
};

/* Judged by a corner. Programs rely on such a product being symmetric to the bit, which a split one is not. */
static bool may_be_own_transpose(const gemm_problem *p) {
    if (p->m != p->n) return false;
    float row[SPLIT_UNIT], column[SPLIT_UNIT];
    matrix_read(&p->a, p->dtype, (region){0, 0, 1, 0, SPLIT_UNIT}, (buffer){row, SPLIT_UNIT});
    matrix_read(&p->b, p->dtype, (region){0, 0, SPLIT_UNIT, 0, 1}, (buffer){column, 1});
    int same = 0;
    while (same < SPLIT_UNIT && row[same] == column[same]) same++;
    return same == SPLIT_UNIT;
}

/* Each piece must be used often enough to repay its making, and the unit is slow to wake. */
static bool splitting_suits(const gemm_problem *p) {
    bool is_large = min64(min64(p->m, p->n), p->k) >= SPLIT_SIDE && p->m * p->n >= SPLIT_PRODUCT / p->k;
    if (!is_large || p->dtype == TL_FLOAT64) return false;
    if (pieces_of(p->dtype) == 1) return amx_split_loops() != NULL;
    return cpu_splits_floats() && amx_split_loops() &&
           !takes_path("cpu: gemm not split, to be symmetric", may_be_own_transpose(p));
}

static gemm_method choose_method(const gemm_problem *p, const gemm_loops *loops) {
    if (p->pairs) return PACKED;
    if (splitting_suits(p)) return SPLIT;
    bool long_rows = p->k >= 4 * loops->lanes;
    bool is_large = p->k >= 256 && p->n * p->k > 1 << 18; /* so that it will come from memory */
    if (long_rows && p->m <= (is_large ? 2 * FEW : FEW) && p->b.transposed) return DOTS;
    if (long_rows && p->n <= loops->lanes / 4 && !p->a.transposed) return DOTS;
    return p->m <= FEW && !p->b.transposed && !p->b.patches && p->n >= (p->m <= 2 ? 2 : 5) * loops->panel ? STREAMED
                                                                                                          : PACKED;
}

/* Whether the time goes to reading b, once, by dot products. */
static bool reads_rows_of_b(const gemm_plan *plan) { return plan->method == DOTS && plan->p.m <= 2 * FEW; }

static bool reads_b_as_stored(const gemm_plan *plan) {
    return plan->method == STREAMED || (plan->method == DOTS && plan->p.b.transposed && !plan->p.b.patches);
}

/* A deep slice saves trips to c, but makes sheets narrow, and an a that must be copied is copied for each of those. */
static int64_t deepest_slice(const gemm_plan *plan) {
    const gemm_problem *p = &plan->p;
    if (plan->method == DOTS) return DOT_DEPTH / min64(p->m, 2 * FEW);
    if (plan->method == SPLIT) return SPLIT_DEPTH / pieces_of(p->dtype);
    bool is_copied = p->a.patches || is_half(plan->operand_dtype) || is_crowded(plan, p->a.stride);
    bool copies_much = is_copied && p->m > BAND_LIMIT / 2;
    return p->a.transposed || p->b.patches || copies_much ? SLICE_DEPTH : DEEP_SLICE_BYTES / plan->loops->bytes;
}

/* Half of the second cache, or most of a small one. */
static int64_t sheet_bytes(void) {
    return max64(second_cache_bytes() / 2, min64(second_cache_bytes() / 4 * 3, 384 << 10));
}

/* A small result with a long sum, such as a weight's gradient, has too few blocks to go round, so k is split. */
static void plan_depth(gemm_plan *plan) {
    const gemm_problem *p = &plan->p;
    int64_t width = plan->method == STREAMED ? 1024 : reads_rows_of_b(plan) ? 8 : 128;
    int64_t blocks = p->batch * ceil_div(p->m, 128) * ceil_div(p->n, width);
    int64_t shortest = plan->method == STREAMED ? PART_DEPTH / 8 : PART_DEPTH;
    int64_t parts = choose_parts(p->k, shortest, LONG_PART_DEPTH, blocks, WANTED_TASKS);
    int64_t unit = plan->method == SPLIT ? SPLIT_UNIT : 16;
    plan->part_depth = round_up(ceil_div(p->k, parts), unit);
    plan->parts = ceil_div(p->k, plan->part_depth);
    plan->slice_depth = even_piece(plan->part_depth, deepest_slice(plan), unit);
}

/* The usual block keeps one wide sheet of b in the cache and reads a in bands. One with few rows would soon be done
 * with its sheet, and would wait for the next, so it keeps all of a as one band, and reads b in narrow sheets. */
static void plan_blocks(gemm_plan *plan) {
    const gemm_problem *p = &plan->p;
    int64_t unit = plan->method == DOTS ? 4 : plan->loops->panel;
    int64_t reals = sheet_bytes() / plan->loops->bytes, fitting = reals / plan->slice_depth;
    bool few_rows = plan->method == PACKED && p->m <= min64(fitting, BAND_LIMIT);
    if (plan->method == PACKED) note_path(few_rows ? "cpu: gemm in one band" : "cpu: gemm in bands");
    int64_t widest = few_rows                   ? max64(reals / p->m, 2 * SHEET_COLUMNS)
                     : plan->method == STREAMED ? STREAMED_SUMS / p->m
                                                : min64(fitting, 1024);
    plan->rows = (block_side){.total = p->m,
                              .limit = plan->staged ? STAGED_ROWS : p->m,
                              .unit = TILE_ROWS,
                              .overhead = p->a.patches || p->a.transposed ? 24 : 8};
    plan->columns =
        (block_side){.total = p->n, .limit = max64(unit, widest / unit * unit), .unit = unit, .overhead = 16};
    int64_t widest_sheet = few_rows ? round_up((p->b.patches ? 8 : 1) * SHEET_COLUMNS, unit) : plan->columns.limit;
    if (plan->method == STREAMED || reads_rows_of_b(plan)) {
        /* All the rows meet b together. A block's streams are slow to start, and if streamed they start at each row. */
        plan->rows.unit = p->m;
        plan->rows.overhead = (plan->method == STREAMED ? STREAMED_SUMS : STREAM_START / plan->part_depth) / p->m;
        if (plan->method == DOTS) plan->columns.limit = round_up(ceil_div(DOT_BLOCK, plan->part_depth), 16);
    }
    if (reads_b_as_stored(plan)) widest_sheet = p->n;
    choose_blocks(&plan->rows, &plan->columns, p->batch * plan->parts, plan->threads);
    plan->band_rows = min64(plan->rows.size, few_rows ? BAND_LIMIT : BAND_ROWS);
    plan->sheet_columns = min64(plan->columns.size, widest_sheet);
    plan->a_bytes = plan->band_rows * slice_stride(plan) * plan->loops->bytes;
    plan->b_bytes = (plan->sheet_columns + (p->b.patches ? 32 : 0)) * slice_stride(plan) * plan->loops->bytes;
    if (reads_b_as_stored(plan)) plan->b_bytes = 0;
}

/* The same two kinds of block, in whole squares. */
static void plan_split_blocks(gemm_plan *plan) {
    enum { WIDEST = 1024, OVERHEAD = 64, NARROW = 2 * SPLIT_UNIT };
    const gemm_problem *p = &plan->p;
    int64_t fitting = sheet_bytes() / split_bytes(p->dtype, plan->slice_depth, SPLIT_UNIT) * SPLIT_UNIT;
    bool few_rows = takes_path("cpu: gemm split in one band", p->m <= min64(fitting, BAND_LIMIT));
    plan->rows = (block_side){p->m, plan->staged ? STAGED_ROWS : p->m, SPLIT_UNIT, .overhead = OVERHEAD};
    plan->columns = (block_side){p->n, few_rows ? WIDEST : min64(fitting, WIDEST), SPLIT_UNIT, .overhead = OVERHEAD};
    choose_blocks(&plan->rows, &plan->columns, p->batch * plan->parts, plan->threads);
    plan->band_rows = min64(plan->rows.size, few_rows ? BAND_LIMIT : NARROW);
    plan->sheet_columns = min64(plan->columns.size, few_rows ? NARROW : fitting);
    plan->a_bytes = split_bytes(p->dtype, plan->slice_depth, plan->band_rows);
    plan->b_bytes = split_bytes(p->dtype, plan->slice_depth, plan->sheet_columns);
}

void plan_gemm(gemm_plan *plan) {
    const gemm_problem *p = &plan->p;
    const gemm_loops *loops = plan->loops;
    plan->method = choose_method(p, loops);
    note_path(plan->method == DOTS       ? "cpu: gemm by dots"
              : plan->method == STREAMED ? "cpu: gemm streamed"
              : plan->method == SPLIT    ? "cpu: gemm split"
                                         : "cpu: gemm packed");
    plan->multiply = plan->method == DOTS       ? loops->multiply_by_dots
                     : plan->method == STREAMED ? loops->multiply_by_rows
                     : p->pairs                 ? loops->multiply_pairs
                                                : loops->multiply;
    plan_depth(plan);
    /* Reading a large b from memory takes as long as many rows' arithmetic. */
    int64_t rows = max64(p->m, p->n * p->k >= 1 << 16 ? 2 * loops->lanes : FEW);
    double operations = (double)(p->batch * rows) * (double)ceil_div(p->n, loops->lanes) * (double)(p->k + 8);
    plan->threads = threads_for(operations);
    plan->staged = takes_path("cpu: gemm staged", plan->parts == 1 && (p->c.patches || is_half(p->dtype)));
    (plan->method == SPLIT ? plan_split_blocks : plan_blocks)(plan);
    plan->blocks = p->batch * plan->parts * plan->rows.count * plan->columns.count;
    plan->blocks_per_task = 1 + (int64_t)((double)plan->blocks * THREAD_OPERATIONS / 8 / operations);
    plan->c_bytes = plan->staged ? plan->rows.size * plan->columns.size * loops->bytes : 0;
    plan->thread_bytes = round_up(plan->a_bytes + plan->b_bytes + plan->c_bytes, 128);
}
