/* The micro-kernels, and the loops that run them over a block. */
#ifndef TALLOW_CPU_SIMD_GEMM_MULTIPLY_H
#define TALLOW_CPU_SIMD_GEMM_MULTIPLY_H

#include "cpu/gemm_loops.h"
#include "cpu/simd/vector.h"

#if defined(ISA_AVX512) && REAL_BITS == 32
#define HAS_PAIRS 1
#else
#define HAS_PAIRS 0
#endif

/* A tile takes three quarters of the registers, and leaves room for a row of b and an element of a. */
enum { TILE_VECTORS = VECTOR_REGISTERS / 8, PANEL = TILE_VECTORS * LANES, LINE = CACHE_LINE / sizeof(real) };

typedef struct {
    const real *a, *b, *addend;
    real *c;
    int64_t addend_row, c_row;
    lookahead *ahead;
} tile;

INLINE void prefetch_burst(lookahead *ahead) {
    area *now = &ahead->now;
    int64_t at = ahead->at;
    for (int64_t left = ahead->lines; left > 0 && now->rows > 0; left--) {
        __builtin_prefetch(now->data + at, 0, 2);
        at += CACHE_LINE;
        if (at < now->length) continue;
        at = 0;
        now->data += now->stride;
        now->rows--;
    }
    ahead->at = at;
}

/* Adds the products of both bfloat16 halves of each lane. It is assembly because older compilers lack the intrinsic. */
INLINE vector multiply_add_pairs(vector a, vector b, vector sum) {
#if HAS_PAIRS
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#endif
    (void)a, (void)b;
    return sum;
}

INLINE void multiply_tile(const block_product *p, const tile *t, int rows, int vectors, bool pairs) {
    const int64_t a_row = p->a_row, a_step = p->a_step, b_step = p->b_step;
    const real *a = t->a, *b = t->b;
    vector sum[TILE_ROWS][TILE_VECTORS];
    UNROLLED for (int i = 0; i < rows; i++) {
        UNROLLED for (int j = 0; j < vectors; j++) {
            sum[i][j] = splat(0);
            if (j * LANES % LINE == 0) __builtin_prefetch(t->c + i * t->c_row + j * LANES, 1);
        }
    }
    for (int64_t left = p->depth; left > 0;) {
        prefetch_burst(t->ahead);
        int64_t stop = max64(0, left - BURST_DEPTH);
        do {
            vector row[TILE_VECTORS];
            UNROLLED for (int j = 0; j < vectors; j++) row[j] = load(b + j * LANES);
            UNROLLED for (int i = 0; i < rows; i++) {
                vector factor = splat(a[i * a_row]);
                UNROLLED for (int j = 0; j < vectors; j++) sum[i][j] =
                    pairs ? multiply_add_pairs(factor, row[j], sum[i][j]) : multiply_add(factor, row[j], sum[i][j]);
            }
            a += a_step;
            b += b_step;
        } while (--left > stop);
    }
    const int64_t addend_row = t->addend_row, c_row = t->c_row;
    const real *addend = t->addend;
    real *c = t->c;
    if (addend) {
        UNROLLED for (int i = 0; i < rows; i++, addend += addend_row) {
            UNROLLED for (int j = 0; j < vectors; j++) sum[i][j] += load(addend + j * LANES);
        }
    }
    UNROLLED for (int i = 0; i < rows; i++, c += c_row) {
        UNROLLED for (int j = 0; j < vectors; j++) store(c + j * LANES, sum[i][j]);
    }
}

/* Each shape of tile is a function of its own, which has all the registers to itself. */
typedef void (*tile_kernel)(const block_product *, const tile *);
#define TILE_KERNEL(name, pairs, rows, vectors)                                    \
    static void name##_##rows##x##vectors(const block_product *p, const tile *t) { \
        multiply_tile(p, t, rows, vectors, pairs);                                 \
    }
#define TILE_NAME(name, pairs, rows, vectors) name##_##rows##x##vectors,
#if VECTOR_REGISTERS == 32
#define TILE_WIDTHS(X, ...) X(__VA_ARGS__, 1) X(__VA_ARGS__, 2) X(__VA_ARGS__, 3) X(__VA_ARGS__, 4)
#else
#define TILE_WIDTHS(X, ...) X(__VA_ARGS__, 1) X(__VA_ARGS__, 2)
#endif
#define TILE_SHAPES(...) \
    TILE_WIDTHS(__VA_ARGS__, 1) TILE_WIDTHS(__VA_ARGS__, 2) TILE_WIDTHS(__VA_ARGS__, 4) TILE_WIDTHS(__VA_ARGS__, 6)

TILE_SHAPES(TILE_KERNEL, tile, false)
static const tile_kernel tile_kernels[] = {TILE_SHAPES(TILE_NAME, tile, false)};

/* Two rows alone cannot keep the multipliers busy, so the last eight go as four and four. */
static int64_t tile_height(int64_t left) { return left == 1 ? 1 : left == 8 ? 4 : min64(left / 2 * 2, TILE_ROWS); }

/* A tile that ends inside a vector is computed whole, on the side. */
static void multiply_ragged(tile_kernel kernel, const block_product *p, const tile *t, int64_t rows, int64_t columns) {
    _Alignas(CACHE_LINE) real sums[TILE_ROWS * PANEL];
    kernel(p, &(tile){.a = t->a, .b = t->b, .c = sums, .c_row = PANEL, .ahead = t->ahead});
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < columns; j += LANES) {
            int64_t lanes = min64(LANES, columns - j);
            vector sum = load(sums + i * PANEL + j);
            if (t->addend) sum += load_part(t->addend + i * t->addend_row + j, lanes);
            store_part(t->c + i * t->c_row + j, sum, lanes);
        }
    }
}

static void multiply_tiles(const tile_kernel *kernels, const block_product *p, lookahead *ahead) {
    tile t = {.addend_row = p->addend_row, .c_row = p->c_row, .ahead = ahead};
    for (int64_t i = 0, rows; i < p->rows; i += rows) {
        rows = tile_height(p->rows - i);
        t.a = (const real *)p->a + i * p->a_row;
        t.b = p->b;
        for (int64_t j = 0; j < p->columns; j += PANEL, t.b += p->b_panel) {
            int64_t columns = min64(PANEL, p->columns - j);
            t.c = (real *)p->c + i * p->c_row + j;
            t.addend = p->addend ? (const real *)p->addend + i * p->addend_row + j : NULL;
            tile_kernel kernel = kernels[rows / 2 * TILE_VECTORS + (columns - 1) / LANES];
            if (columns % LANES)
                multiply_ragged(kernel, p, &t, rows, columns);
            else
                kernel(p, &t);
            if (ahead->now.rows == 0 && ahead->later.rows > 0)
                *ahead = (lookahead){.now = ahead->later, .lines = ahead->lines};
        }
    }
}

static void multiply(const block_product *p, lookahead *ahead) { multiply_tiles(tile_kernels, p, ahead); }

#if HAS_PAIRS
TILE_SHAPES(TILE_KERNEL, pairs, true)
static const tile_kernel pair_kernels[] = {TILE_SHAPES(TILE_NAME, pairs, true)};

static void multiply_pairs(const block_product *p, lookahead *ahead) { multiply_tiles(pair_kernels, p, ahead); }

static void pair_rows(void *to, const uint16_t *even, const uint16_t *odd, int64_t count) {
    for (int64_t j = 0; j < count; j += LANES) {
        int64_t lanes = min64(LANES, count - j);
        __m512i low = _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16((1U << lanes) - 1, even + j));
        __m512i high = _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16((1U << lanes) - 1, odd + j));
        store_part((real *)to + j, (vector)(low | _mm512_slli_epi32(high, 16)), lanes);
    }
}
#endif

enum { DOT_FEW = VECTOR_REGISTERS / 8, DOT_MANY = 4 };

/* The dot products of the first `count` rows of `few` with each row of `many`. If that has a 16-bit dtype, the depth
 * is a whole number of vectors. */
INLINE void dot_tile(real out[DOT_FEW][DOT_MANY], const real **few, const void **many, int64_t depth, int count,
                     tl_dtype dtype) {
    vector sum[DOT_FEW][DOT_MANY], factor[DOT_MANY];
    int64_t rest = depth % LANES, whole = depth - rest;
    UNROLLED for (int j = 0; j < DOT_MANY; j++) { UNROLLED for (int i = 0; i < count; i++) sum[i][j] = splat(0); }
    for (int64_t k = 0; k < whole; k += LANES) {
        UNROLLED for (int j = 0; j < DOT_MANY; j++) factor[j] =
            is_half(dtype) ? load_halves((const uint16_t *)many[j] + k, dtype) : load((const real *)many[j] + k);
        UNROLLED for (int i = 0; i < count; i++) {
            vector other = load(few[i] + k);
            UNROLLED for (int j = 0; j < DOT_MANY; j++) sum[i][j] = multiply_add(other, factor[j], sum[i][j]);
        }
    }
    if (rest && !is_half(dtype)) {
        UNROLLED for (int j = 0; j < DOT_MANY; j++) factor[j] = load_part((const real *)many[j] + whole, rest);
        UNROLLED for (int i = 0; i < count; i++) {
            vector other = load_part(few[i] + whole, rest);
            UNROLLED for (int j = 0; j < DOT_MANY; j++) sum[i][j] = multiply_add(other, factor[j], sum[i][j]);
        }
    }
    UNROLLED for (int i = 0; i < count; i++) sum_lanes(out[i], sum[i]);
}

INLINE void dot_tile_of(real out[DOT_FEW][DOT_MANY], const real **few, const void **many, int64_t depth, int count,
                        tl_dtype dtype) {
    if (REAL_BITS == 32 && dtype == TL_FLOAT16)
        dot_tile(out, few, many, depth, count, TL_FLOAT16);
    else if (REAL_BITS == 32 && dtype == TL_BFLOAT16)
        dot_tile(out, few, many, depth, count, TL_BFLOAT16);
    else
        dot_tile(out, few, many, depth, count, TL_DTYPE_AUTO);
}

/* The rows of a, or the columns of b, and how far apart their results lie. */
typedef struct {
    const void *data;
    int64_t count, stride, c_stride, addend_stride;
} dot_side;

static void dots_from(const block_product *p, const dot_side *few, int64_t i0, const dot_side *many, int64_t j0) {
    int64_t few_count = min64(DOT_FEW, few->count - i0), many_count = min64(DOT_MANY, many->count - j0);
    const real *few_rows[DOT_FEW], *addend = p->addend;
    const void *many_rows[DOT_MANY];
    int64_t bytes = is_half(p->b_dtype) ? 2 : sizeof(real);
    for (int i = 0; i < DOT_FEW; i++)
        few_rows[i] = (const real *)few->data + (i0 + min64(i, few_count - 1)) * few->stride;
    for (int j = 0; j < DOT_MANY; j++)
        many_rows[j] = advance(many->data, (j0 + min64(j, many_count - 1)) * many->stride, bytes);
    real dots[DOT_FEW][DOT_MANY], *c = p->c;
    if (few_count == 1)
        dot_tile_of(dots, few_rows, many_rows, p->depth, 1, p->b_dtype);
    else
        dot_tile_of(dots, few_rows, many_rows, p->depth, DOT_FEW, p->b_dtype);
    for (int64_t i = i0; i < i0 + few_count; i++) {
        for (int64_t j = j0; j < j0 + many_count; j++) {
            real extra = addend ? addend[i * few->addend_stride + j * many->addend_stride] : 0;
            c[i * few->c_stride + j * many->c_stride] = dots[i - i0][j - j0] + extra;
        }
    }
}

static void multiply_by_dots(const block_product *p, lookahead *ahead) {
    (void)ahead; /* its own reads keep memory busy */
    dot_side a = {p->a, p->rows, p->a_row, p->c_row, p->addend_row}, b = {p->b, p->columns, p->b_panel, 1, 1};
    const dot_side *few = a.count < b.count || is_half(p->b_dtype) ? &a : &b, *many = few == &a ? &b : &a;
    for (int64_t j = 0; j < many->count; j += DOT_MANY)
        for (int64_t i = 0; i < few->count; i += DOT_FEW) dots_from(p, few, i, many, j);
}

#endif
