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

/* A row of tiles, one for each of `panels`. */
typedef struct {
    const real *a, *b, *addend;
    real *c;
    int64_t panels, addend_row, c_row;
    lookahead *ahead;
} tile;

/* With `pairs`, it adds the products of both bfloat16 halves of each lane. As assembly it keeps its sum in one
 * register, where a compiler would move an unrolled loop's sums about. */
INLINE vector accumulate(vector a, vector b, vector sum, bool pairs) {
#if defined(ISA_AVX2) || defined(ISA_AVX512)
    if (HAS_PAIRS && pairs)
        __asm__ volatile("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    else
        __asm__ volatile("vfmadd231p" BY_PRECISION("s", "d") " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    (void)pairs;
    return multiply_add(a, b, sum);
#endif
}

/* Hides how a pointer came about, or else a compiler gives each of an unrolled loop's addresses a register. */
#define OPAQUE(pointer) __asm__("" : "+r"(pointer))

typedef struct {
    int rows, vectors;
    bool pairs;
} tile_shape;

INLINE void multiply_step(vector sum[][TILE_VECTORS], const real *const *a, int64_t at, const real *b, tile_shape s) {
    vector row[TILE_VECTORS];
    UNROLLED for (int j = 0; j < s.vectors; j++) row[j] = load(b + j * LANES);
    UNROLLED for (int i = 0; i < s.rows; i++) {
        vector factor = splat(a[i][at]);
        UNROLLED for (int j = 0; j < s.vectors; j++) sum[i][j] = accumulate(factor, row[j], sum[i][j], s.pairs);
    }
}

/* A core that is shared with another thread has few slots to spare for instructions other than loads and
 * multiplications, so large tiles take four steps at a turn. */
INLINE void multiply_steps(vector sum[][TILE_VECTORS], const block_product *p, const real *first, const real *b,
                           int64_t steps, tile_shape s) {
    const int64_t a_step = p->a_step, b_step = p->b_step;
    const real *a[TILE_ROWS];
    bool is_large = s.vectors == TILE_VECTORS && s.rows >= 4 && VECTOR_BITS > 128;
    for (int64_t turns = is_large && p->a_row == 1 ? steps / 4 : 0; turns > 0; turns--, steps -= 4) {
        UNROLLED for (int k = 0; k < 4; k++, first += a_step, b += b_step) {
            OPAQUE(first);
            OPAQUE(b);
            UNROLLED for (int i = 0; i < s.rows; i++) a[i] = first + i;
            multiply_step(sum, a, 0, b, s);
        }
    }
    UNROLLED for (int i = 0; i < s.rows; i++) a[i] = first + i * p->a_row;
    for (; is_large && a_step == 1 && steps >= 4; steps -= 4) {
        UNROLLED for (int k = 0; k < 4; k++, b += b_step) {
            OPAQUE(b);
            multiply_step(sum, a, k, b, s);
        }
        UNROLLED for (int i = 0; i < s.rows; i++) {
            a[i] += 4;
            OPAQUE(a[i]);
        }
    }
    for (int64_t at = 0; steps > 0; steps--, at += a_step, b += b_step) multiply_step(sum, a, at, b, s);
}

INLINE void multiply_tile(const block_product *p, const tile *t, int64_t panel, tile_shape s) {
    const int64_t addend_row = t->addend_row, c_row = t->c_row;
    real *c = t->c + panel * PANEL;
    vector sum[TILE_ROWS][TILE_VECTORS];
    UNROLLED for (int i = 0; i < s.rows; i++) {
        UNROLLED for (int j = 0; j < s.vectors; j++) {
            sum[i][j] = splat(0);
            if (j * LANES % LINE == 0) __builtin_prefetch(c + i * c_row + j * LANES, 1);
        }
    }
    for (int64_t k = 0, steps; k < p->depth; k += steps) {
        steps = p->depth - k;
        if (t->ahead->now.rows > 0) {
            prefetch_burst(t->ahead);
            steps = min64(steps, t->ahead->steps);
        }
        multiply_steps(sum, p, t->a + k * p->a_step, t->b + panel * p->b_panel + k * p->b_step, steps, s);
    }
    if (t->addend) {
        const real *addend = t->addend + panel * PANEL;
        UNROLLED for (int i = 0; i < s.rows; i++, addend += addend_row) {
            UNROLLED for (int j = 0; j < s.vectors; j++) sum[i][j] += load(addend + j * LANES);
        }
    }
    UNROLLED for (int i = 0; i < s.rows; i++, c += c_row) {
        UNROLLED for (int j = 0; j < s.vectors; j++) store(c + j * LANES, sum[i][j]);
    }
}

/* Each shape of tile is a function of its own, which has all the registers to itself. */
typedef void (*tile_kernel)(const block_product *, const tile *);
#define TILE_KERNEL(name, pairs, rows, vectors)                                    \
    static void name##_##rows##x##vectors(const block_product *p, const tile *t) { \
        for (int64_t j = 0; j < ((vectors) == TILE_VECTORS ? t->panels : 1); j++)  \
            multiply_tile(p, t, j, (tile_shape){rows, vectors, pairs});            \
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
    kernel(p, &(tile){.a = t->a, .b = t->b, .c = sums, .panels = 1, .c_row = PANEL, .ahead = t->ahead});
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
        for (int64_t j = 0; j < p->columns; j += t.panels * PANEL) {
            int64_t columns = min64(PANEL, p->columns - j);
            t.panels = max64(1, (p->columns - j) / PANEL);
            t.b = (const real *)p->b + j / PANEL * p->b_panel;
            t.c = (real *)p->c + i * p->c_row + j;
            t.addend = p->addend ? (const real *)p->addend + i * p->addend_row + j : NULL;
            tile_kernel kernel = kernels[rows / 2 * TILE_VECTORS + (columns - 1) / LANES];
            if (columns % LANES)
                multiply_ragged(kernel, p, &t, rows, columns);
            else
                kernel(p, &t);
        }
    }
}

static void multiply(const block_product *p, lookahead *ahead) { multiply_tiles(tile_kernels, p, ahead); }

static void substitute(const block_product *p, bool divides) {
    const int64_t columns = p->columns, a_step = p->a_step, c_row = p->c_row;
    real *c = p->c;
    for (int64_t i = 0; i < p->rows; i++) {
        const real *a = (const real *)p->a + i * p->a_row;
        for (int64_t j = 0; j < columns; j += LANES) {
            vector sum = load(c + i * c_row + j);
            for (int64_t k = 0; k < i; k++) sum = multiply_add(splat(a[k * a_step]), load(c + k * c_row + j), sum);
            store(c + i * c_row + j, divides ? -sum / a[i * a_step] : -sum);
        }
    }
}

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

#endif
