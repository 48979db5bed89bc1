/* The inner loops of matmul, convolution, pooling and resizing: one table for each instruction set and precision.
 * A `void *` points to reals of the table's precision unless a dtype goes with it. Strides count elements. */
#ifndef TALLOW_CPU_GEMM_LOOPS_H
#define TALLOW_CPU_GEMM_LOOPS_H

#include "core/backend.h"
#include "core/integer.h"
#include "cpu/isa.h"

/* The rows of c that the micro-kernel holds in registers. Its columns are one panel. */
enum { TILE_ROWS = 6, CACHE_LINE = 64 };

/* To prefetch more lines at once would only wait for memory, and hold up the arithmetic. */
enum { LONGEST_BURST = 24 };

/* c = a b + addend, for blocks that fit the caches. The sum over k starts from zero, and the addend comes last. */
typedef struct {
    int64_t rows, columns, depth;
    const void *a, *b, *addend; /* the addend may be NULL, or c itself */
    void *c;
    int64_t a_row, a_step;   /* a(i, k) is a[i a_row + k a_step] */
    int64_t b_panel, b_step; /* b(k, j) is b[j / panel b_panel + k b_step + j % panel]; it is read in whole vectors */
    int64_t addend_row, c_row;
    tl_dtype b_dtype; /* may have 16 bits for the products by dots and by rows */
} block_product;

/* Rows of memory, measured in bytes. */
typedef struct {
    const char *data;
    int64_t rows, length, stride;
} area;

static inline int64_t area_lines(area a) { return a.rows * ceil_div(a.length, CACHE_LINE); }

/* What will be read after a product. The micro-kernel prefetches it, `lines` cache lines for each `steps` of
 * k, so that memory works while it computes. */
typedef struct {
    area now, later;
    int64_t at, lines, steps; /* `at` is a byte of the first row of `now` */
} lookahead;

static inline __attribute__((always_inline)) void prefetch_burst(lookahead *ahead) {
    area now = ahead->now;
    int64_t at = ahead->at;
    for (int64_t left = ahead->lines; left > 0 && now.rows > 0; left--) {
        __builtin_prefetch(now.data + at, 0, 2);
        at += CACHE_LINE;
        if (at < now.length) continue;
        at = 0;
        now.data += now.stride;
        now.rows--;
    }
    ahead->now.data = now.data;
    ahead->now.rows = now.rows;
    ahead->at = at;
    if (now.rows > 0) return;
    ahead->now = ahead->later;
    ahead->later.rows = 0;
}

/* A rectangle to be moved. `rows` and `columns` are those of `from`. */
typedef struct {
    void *to;
    const void *from;
    int64_t to_row, from_row, rows, columns;
} rectangle;

/* A run of pixels of a depthwise convolution, whose windows all have the same taps inside the image. */
typedef struct {
    int64_t pixels, channels, width; /* of a group: a power of two, and at most a vector */
    const void *image;               /* at the first of those taps */
    void *filter;                    /* (taps..., width, channels), at the first of those taps */
    void *result;
    int64_t image_step, result_step; /* from one pixel to the next */
    int64_t taps[3], image_tap[3], filter_tap[3];
} depthwise_run;

/* `to` is a weighted sum of `taps` rows, which follow each other. */
typedef struct {
    void *to;
    const void *from, *weights;
    int64_t taps, width;
    bool averages;  /* the sum is divided by the taps */
    bool for_bytes; /* a cast is to round it, and find it within a byte's range */
} row_blend;

/* A square of 3, 4 or 6 pixels a side, and its 36 points in Winograd's domain. The channels fill whole vectors. */
typedef struct {
    int side;
    unsigned rows, columns; /* a bit for each one that exists; the others read as 0, and are not written */
    float *pixels, *points;
    int64_t channels, corner, row_stride, column_stride, point_stride; /* `corner` may lie outside `pixels` */
} winograd_square;

typedef struct {
    int64_t bytes, lanes, panel; /* of a real; the reals in a vector; the columns in a panel */

    void (*multiply)(const block_product *, lookahead *);
    /* The same by dot products, for very few rows or columns: a_step is 1, and b(k, j) is b[j b_panel + k]. */
    void (*multiply_by_dots)(const block_product *, lookahead *);
    /* The same by adding rows of b, for very few rows: a_step is 1, and b(k, j) is b[k b_step + j]. */
    void (*multiply_by_rows)(const block_product *, lookahead *);

    /* Only with AVX-512, and for processors with its BF16 extension: each real of a and b is two bfloat16s that follow
     * each other along k. Subnormal numbers count as 0. pair_rows makes such reals from two rows. */
    void (*multiply_pairs)(const block_product *, lookahead *);
    void (*pair_rows)(void *to, const uint16_t *even, const uint16_t *odd, int64_t count);

    /* Takes the rows of c in turn, and leaves in each -(itself + a times the rows before it) / its element of a's
     * diagonal, or without that divisor. The strides may be negative, and c has whole vectors. */
    void (*substitute)(const block_product *, bool divides);

    void (*copy)(const rectangle *, tl_dtype from); /* writes zeros if `from` is NULL */
    void (*transpose)(const rectangle *);
    void (*narrow)(const rectangle *, tl_dtype to);
    void (*add)(const rectangle *);

    void (*depthwise)(const depthwise_run *);             /* overwrites `result` */
    void (*depthwise_filter_grad)(const depthwise_run *); /* adds to `filter` */

    /* Only in float32. Gathering writes the pixels, and gives false if any of them may not be finite. */
    void (*winograd_spread)(const winograd_square *);
    bool (*winograd_gather)(const winograd_square *);

    void (*blend)(const row_blend *);

    /* Forward, lines [first, end) of y, which number its batch, depth and height. */
    void (*pool)(const pool_args *, int64_t first, int64_t end);
    /* Backward, channels [first, end) of one image, which are zero beforehand. */
    void (*unpool)(const pool_args *, int64_t image, int64_t first, int64_t end);
} gemm_loops;

ISA_TABLE(gemm_loops, gemm_float32)
ISA_TABLE(gemm_loops, gemm_float64)

static inline const gemm_loops *gemm_loops_for(tl_dtype dtype) {
    return dtype == TL_FLOAT64 ? gemm_float64() : gemm_float32();
}

/* The address `count` elements of `bytes` bytes further on. */
static inline void *advance(const void *data, int64_t count, int64_t bytes) { return (char *)data + count * bytes; }

#endif
