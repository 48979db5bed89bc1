/* Products with very few rows or columns, which read the large factor once, where it lies and in its own dtype. Their
 * time is the memory's, so they read it in a few long streams, and prefetch each while they compute. */
#ifndef TALLOW_CPU_SIMD_GEMM_THIN_H
#define TALLOW_CPU_SIMD_GEMM_THIN_H

#include "cpu/simd/gemm_multiply.h"
#include "cpu/simd/gemm_pack.h"

/* Calls `function` with a last argument that is constant: a 16-bit dtype, or TL_DTYPE_AUTO for reals. */
#define WITH_CONSTANT_DTYPE(dtype, function, ...)                                     \
    (REAL_BITS == 32 && (dtype) == TL_FLOAT16    ? function(__VA_ARGS__, TL_FLOAT16)  \
     : REAL_BITS == 32 && (dtype) == TL_BFLOAT16 ? function(__VA_ARGS__, TL_BFLOAT16) \
                                                 : function(__VA_ARGS__, TL_DTYPE_AUTO))

INLINE int64_t bytes_as(tl_dtype dtype) { return is_half(dtype) ? 2 : sizeof(real); }

INLINE vector load_as(const void *from, int64_t at, tl_dtype dtype) {
    return is_half(dtype) ? load_halves((const uint16_t *)from + at, dtype) : load((const real *)from + at);
}

INLINE vector load_part_as(const void *from, int64_t at, int64_t count, tl_dtype dtype) {
    if (!is_half(dtype)) return load_part((const real *)from + at, count);
    uint16_t halves[LANES] = {0};
    memcpy(halves, (const uint16_t *)from + at, count * sizeof *halves);
    return load_halves(halves, dtype);
}

enum { LEAST_LEAD = 1024 }; /* in bytes, of the prefetching in one stream */
enum { DOT_FEW = VECTOR_REGISTERS == 32 ? 4 : 3, DOT_MANY = 4 };

/* The dot products of some rows of `few` with each row of `many`, which may have a 16-bit dtype. What lies `lead` bytes
 * beyond those rows is prefetched, and that grows by `pace` at each vector. */
typedef struct {
    const real *few[DOT_FEW];
    const char *many[DOT_MANY];
    int64_t depth, lead, pace;
    real dots[DOT_FEW][DOT_MANY];
} dot_tile;

INLINE void sum_dots(dot_tile *t, int count, tl_dtype dtype) {
    const int64_t rest = t->depth % LANES, whole = t->depth - rest, pace = t->pace;
    int64_t lead = t->lead;
    vector sum[DOT_FEW][DOT_MANY], factor[DOT_FEW];
    UNROLLED for (int j = 0; j < DOT_MANY; j++) { UNROLLED for (int i = 0; i < count; i++) sum[i][j] = splat(0); }
    for (int64_t k = 0; k < whole; k += LANES, lead += pace) {
        UNROLLED for (int i = 0; i < count; i++) factor[i] = load(t->few[i] + k);
        UNROLLED for (int j = 0; j < DOT_MANY; j++) {
            __builtin_prefetch(t->many[j] + lead, 0, 2);
            vector other = load_as(t->many[j], k, dtype);
            UNROLLED for (int i = 0; i < count; i++) sum[i][j] = multiply_add(factor[i], other, sum[i][j]);
        }
    }
    t->lead = lead;
    UNROLLED for (int j = 0; j < DOT_MANY && rest; j++) {
        vector other = load_part_as(t->many[j], whole, rest, dtype);
        UNROLLED for (int i = 0; i < count; i++) sum[i][j] =
            multiply_add(load_part(t->few[i] + whole, rest), other, sum[i][j]);
    }
    UNROLLED for (int i = 0; i < count; i++) sum_lanes(t->dots[i], sum[i]);
}

static __attribute__((noinline)) void sum_some_dots(dot_tile *t, int64_t count, tl_dtype dtype) {
    if (count == 1)
        WITH_CONSTANT_DTYPE(dtype, sum_dots, t, 1);
    else if (count == 2)
        WITH_CONSTANT_DTYPE(dtype, sum_dots, t, 2);
    else
        WITH_CONSTANT_DTYPE(dtype, sum_dots, t, DOT_FEW);
}

/* The rows of a, or the columns of b, and how far apart their results lie. */
typedef struct {
    const void *data;
    int64_t count, stride, c_stride, addend_stride;
} dot_side;

/* All the rows of `few` with those of `many` that are `first` in each of its stretches. */
static void dots_from(const block_product *p, const dot_side *few, const dot_side *many, int64_t first, dot_tile *t) {
    int64_t stretch = ceil_div(many->count, DOT_MANY);
    for (int j = 0; j < DOT_MANY; j++)
        t->many[j] =
            advance(many->data, min64(first + j * stretch, many->count - 1) * many->stride, bytes_as(p->b_dtype));
    const real *addend = p->addend;
    real *c = p->c;
    for (int64_t top = 0; top < few->count; top += DOT_FEW) {
        int64_t count = min64(DOT_FEW, few->count - top);
        for (int i = 0; i < DOT_FEW; i++)
            t->few[i] = (const real *)few->data + (top + min64(i, count - 1)) * few->stride;
        sum_some_dots(t, count, p->b_dtype);
        for (int64_t j = first, place = 0; j < many->count; j += stretch, place++) {
            for (int64_t i = top; i < top + count; i++) {
                real extra = addend ? addend[i * few->addend_stride + j * many->addend_stride] : 0;
                c[i * few->c_stride + j * many->c_stride] = t->dots[i - top][place] + extra;
            }
        }
    }
}

static void multiply_by_dots(const block_product *p, lookahead *ahead) {
    (void)ahead;
    dot_side a = {p->a, p->rows, p->a_row, p->c_row, p->addend_row}, b = {p->b, p->columns, p->b_panel, 1, 1};
    const dot_side *few = a.count < b.count || is_half(p->b_dtype) ? &a : &b, *many = few == &a ? &b : &a;
    int64_t bytes = bytes_as(p->b_dtype), row_bytes = max64(many->stride * bytes, 1);
    int64_t passes = ceil_div(few->count, DOT_FEW), lead = round_up(LEAST_LEAD, row_bytes);
    if (passes == 1 && many->stride == p->depth) lead = LEAST_LEAD;
    dot_tile t = {.depth = p->depth, .pace = ceil_div(LANES * bytes, passes)};
    for (int64_t first = 0; first < ceil_div(many->count, DOT_MANY); first++) {
        t.lead = lead;
        dots_from(p, few, many, first, &t);
    }
}

/* These rows of b fill half the registers. */
enum { STREAMS = VECTOR_REGISTERS / 4, STREAM_WIDTH = 2 * LANES };

/* Adds multiples of `depth` rows of b, which are `gap` apart from row k on, to each row of c. */
INLINE void add_rows(const block_product *p, int64_t k, int64_t gap, int depth, tl_dtype dtype) {
    const int64_t rows = p->rows, whole = p->columns / STREAM_WIDTH * STREAM_WIDTH;
    const int64_t a_row = p->a_row, b_step = gap * p->b_step, c_row = p->c_row;
    const void *b = advance(p->b, k * p->b_step, bytes_as(dtype));
    const int64_t reach = LEAST_LEAD / bytes_as(dtype);
    const int64_t lead = p->b_step == p->columns ? reach : ceil_div(reach, p->columns) * p->b_step;
    const real *first_a = (const real *)p->a + k;
    real *first_c = p->c;
    for (int64_t j = 0; j < whole; j += STREAM_WIDTH) {
        vector low[STREAMS], high[STREAMS];
        UNROLLED for (int d = 0; d < depth; d++) {
            __builtin_prefetch(advance(b, lead + d * b_step + j, bytes_as(dtype)), 0, 2);
            low[d] = load_as(b, d * b_step + j, dtype);
            high[d] = load_as(b, d * b_step + j + LANES, dtype);
        }
        const real *a = first_a;
        real *c = first_c + j;
        for (int64_t left = rows; left > 0; left--, a += a_row, c += c_row) {
            vector low_sum = splat(a[0]) * low[0], high_sum = splat(a[0]) * high[0];
            UNROLLED for (int d = 1; d < depth; d++) {
                low_sum = multiply_add(splat(a[d * gap]), low[d], low_sum);
                high_sum = multiply_add(splat(a[d * gap]), high[d], high_sum);
            }
            store(c, load(c) + low_sum);
            store(c + LANES, load(c + LANES) + high_sum);
        }
    }
}

/* The last few columns are copied out for the usual micro-kernel. */
static void add_ragged_ends(const block_product *p) {
    enum { DEPTH = 64 };
    int64_t whole = p->columns / STREAM_WIDTH * STREAM_WIDTH;
    if (whole == p->columns) return;
    real ends[DEPTH * STREAM_WIDTH] = {0}, *c = (real *)p->c + whole;
    block_product rest = {p->rows,
                          p->columns - whole,
                          .b = ends,
                          .addend = c,
                          .c = c,
                          .a_row = p->a_row,
                          .a_step = 1,
                          .b_step = STREAM_WIDTH,
                          .addend_row = p->c_row,
                          .c_row = p->c_row};
    for (int64_t k = 0; k < p->depth; k += DEPTH) {
        rest.depth = min64(DEPTH, p->depth - k);
        rest.a = (const real *)p->a + k;
        const void *b = advance(p->b, k * p->b_step + whole, bytes_as(p->b_dtype));
        copy(&(rectangle){ends, b, STREAM_WIDTH, p->b_step, rest.depth, rest.columns}, p->b_dtype);
        multiply(&rest, &(lookahead){0});
    }
}

static void multiply_by_rows(const block_product *p, lookahead *ahead) {
    (void)ahead;
    rectangle start = {p->c, p->addend, p->c_row, p->addend_row, p->rows, p->columns};
    if (p->addend != p->c) copy(&start, TL_DTYPE_AUTO);
    int64_t stretch = p->depth / STREAMS;
    for (int64_t k = 0; k < stretch; k++) WITH_CONSTANT_DTYPE(p->b_dtype, add_rows, p, k, stretch, STREAMS);
    for (int64_t k = stretch * STREAMS; k < p->depth; k++) WITH_CONSTANT_DTYPE(p->b_dtype, add_rows, p, k, 1, 1);
    add_ragged_ends(p);
}

#endif
