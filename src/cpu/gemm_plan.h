/* The choices that fit a matrix product to its shape, the caches and the threads. */
#ifndef TALLOW_CPU_GEMM_PLAN_H
#define TALLOW_CPU_GEMM_PLAN_H

#include "cpu/amx_split.h"
#include "cpu/gemm.h"
#include "cpu/tile.h"

enum {
    BAND_ROWS = 8 * TILE_ROWS,
    STREAM_DEPTH = 16, /* the rows of b that are packed side by side */
    FEW = 8,           /* up to so many rows do not repay the packing of b, or twice as many if it is large */
};

typedef enum {
    PACKED,   /* the usual way */
    STREAMED, /* a has few rows, so b is read once, where it lies */
    DOTS,     /* a has few rows or b few columns, and the other one is stored along k */
    SPLIT,    /* a and b are packed as the pieces of cpu/amx_split.h */
} gemm_method;

typedef struct {
    gemm_problem p;
    const gemm_loops *loops;
    tl_dtype operand_dtype;
    /* These fix the order of the arithmetic. */
    gemm_method method;
    void (*multiply)(const block_product *, lookahead *);
    int64_t parts, part_depth, slice_depth;
    /* These do not. */
    int threads;
    block_side rows, columns;
    int64_t blocks, blocks_per_task;
    int64_t band_rows, sheet_columns; /* of a and b, in one call of the inner loops */
    bool staged;                      /* c cannot be summed in place */
    int64_t a_bytes, b_bytes, c_bytes, thread_bytes;
    char *workspace, *partials;
    void *panels; /* all of b, packed slice by slice, or NULL */
    const void *bias;
    const tile_plan *epilogue; /* whose machine lies at the end of each thread's memory, or NULL */
} gemm_plan;

/* Fills in all but the last five members from the first three. */
void plan_gemm(gemm_plan *plan);

/* Whether b goes into panels, which bands of a then pass. */
static inline bool is_blocked(const gemm_plan *plan) { return plan->method == PACKED || plan->method == SPLIT; }

/* Whether rows that are so far apart compete for a few of the cache's sets. */
static inline bool is_crowded(const gemm_plan *plan, int64_t stride) { return stride * plan->loops->bytes % 8192 == 0; }

/* The distance between the rows of a buffer that runs along k. An extra line keeps them in different cache sets. */
static inline int64_t slice_stride(const gemm_plan *plan) { return plan->slice_depth + 16; }

#endif
