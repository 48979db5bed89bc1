/* A split factor is a run of panels of 32 lines, each a run of steps, each two tiles for every piece. The two
 * halves of a lane hold k and k + 16, so no lane changes its place.
 *
 * This file is compiled for AVX-512. */
#include "cpu/amx_split.h"

#include "cpu/amx.h"

#if HAS_AMX
#define REAL_BITS 32

#include "core/path.h"
#include "cpu/amx_tiles.h"
#include "cpu/simd/vector.h"

/* The unit takes subnormal numbers for 0. With each factor so much larger, no piece is one, nor any product that
 * float32 could hold. Sums overflow sooner, and are then done again. */
static const real LIFT = 0x1p24F, DROP = 0x1p-48F;

typedef uint32_t bits __attribute__((vector_size(sizeof(vector))));

INLINE vector nearest_bfloat16(vector x) { return (vector)(((bits)x + 0x8000) & 0xffff0000); }
INLINE vector pair_of(vector low, vector high) { return (vector)((bits)low >> 16 | (bits)high); }

/* Writes one row of each piece's tile. */
INLINE void split_row(char *to, vector low, vector high, int pieces) {
    low *= LIFT;
    high *= LIFT;
    UNROLLED for (int i = 0; i < 2; i++) {
        if (pieces == 1) break;
        vector low_piece = nearest_bfloat16(low), high_piece = nearest_bfloat16(high);
        store((real *)to, pair_of(low_piece, high_piece));
        low -= low_piece;
        high -= high_piece;
        to += STEP_BYTES;
    }
    store((real *)to, pair_of(low, high));
}

enum { CHUNK_COLUMNS = 4 * SIDE };

/* A region of at most 32 x CHUNK_COLUMNS as rows of reals, filled out to whole squares with zeros. */
static buffer read_chunk(const gemm_matrix *m, tl_dtype dtype, region r, real *space) {
    bool is_whole = r.rows == SIDE && r.columns % SIDE == 0;
    buffer rows = matrix_in_place(m, dtype, r);
    if (rows.data && is_whole) return rows;
    rows = (buffer){space, round_up(r.columns, SIDE)};
    if (!is_whole) memset(space, 0, SIDE * rows.stride * sizeof *space);
    matrix_read(m, dtype, r, rows);
    return rows;
}

static void split_a(const gemm_problem *p, region r, void *to) {
    _Alignas(CACHE_LINE) real space[SIDE * CHUNK_COLUMNS];
    const int pieces = pieces_of(p->dtype);
    int64_t steps = ceil_div(r.columns, SIDE);
    for (int64_t k = 0; k < r.columns; k += CHUNK_COLUMNS) {
        for (int64_t i = 0; i < r.rows; i += SIDE) {
            region chunk = {r.batch, r.row + i, min64(SIDE, r.rows - i), r.column + k,
                            min64(CHUNK_COLUMNS, r.columns - k)};
            buffer rows = read_chunk(&p->a, p->dtype, chunk, space);
            for (int64_t at = 0; at < chunk.columns; at += SIDE) {
                char *tiles = advance(to, i / SIDE * steps + (k + at) / SIDE, pieces * STEP_BYTES);
                const real *from = (const real *)rows.data + at;
                for (int row = 0; row < SIDE; row++, from += rows.stride)
                    split_row(tiles + row * ROW_BYTES, load(from), load(from + HALF), pieces);
            }
        }
    }
}

static void split_b(const gemm_problem *p, region r, void *to) {
    _Alignas(CACHE_LINE) real space[SIDE * CHUNK_COLUMNS];
    const int pieces = pieces_of(p->dtype);
    int64_t steps = ceil_div(r.rows, SIDE), width = p->b.transposed ? SIDE : CHUNK_COLUMNS;
    int64_t across = ceil_div(r.columns, width);
    for (int64_t n = 0; n < steps * across; n++) { /* along the stored rows */
        int64_t k = (p->b.transposed ? n % steps : n / across) * SIDE;
        int64_t j = (p->b.transposed ? n / steps : n % across) * width;
        region chunk = {r.batch, r.row + k, min64(SIDE, r.rows - k), r.column + j, min64(width, r.columns - j)};
        buffer rows = read_chunk(&p->b, p->dtype, chunk, space);
        for (int64_t at = 0; at < round_up(chunk.columns, SIDE); at += HALF) {
            char *tile = advance(to, (j + at) / SIDE * steps + k / SIDE, pieces * STEP_BYTES);
            tile += at % SIDE / HALF * TILE_BYTES;
            const real *from = (const real *)rows.data + at;
            for (int row = 0; row < HALF; row++, from += rows.stride)
                split_row(tile + row * ROW_BYTES, load(from), load(from + HALF * rows.stride), pieces);
        }
    }
}

/* Each of these changes one factor's piece, and adds the product. */
INLINE void with_left(const char *piece) {
    TILE_LOAD(4, piece, ROW_BYTES);
    TILE_MULTIPLY(0, 4, 6);
    TILE_MULTIPLY(1, 4, 7);
    TILE_LOAD(5, piece + TILE_BYTES, ROW_BYTES);
    TILE_MULTIPLY(2, 5, 6);
    TILE_MULTIPLY(3, 5, 7);
}

INLINE void with_right(const char *piece) {
    TILE_STREAM(6, piece);
    TILE_MULTIPLY(0, 4, 6);
    TILE_MULTIPLY(2, 5, 6);
    TILE_STREAM(7, piece + TILE_BYTES);
    TILE_MULTIPLY(1, 4, 7);
    TILE_MULTIPLY(3, 5, 7);
}

/* The sums of a square, on their way to c. */
typedef struct {
    _Alignas(CACHE_LINE) real sums[SIDE * SIDE], plain[SIDE * SIDE];
    bool has_plain;
    stage operands;
    real *c;
    const real *addend;
} square;

typedef struct {
    const gemm_problem *p;
    const block_product *product;
    lookahead *ahead;
    int64_t steps;
} job;

/* The same sums by the usual loop. */
__attribute__((cold)) static const real *plain_sums(const gemm_problem *p, square *q) {
    if (q->has_plain) return q->plain;
    note_path("cpu: gemm split meets an infinity");
    q->has_plain = true;
    _Alignas(CACHE_LINE) real a_space[SIDE * SIDE], b_space[SIDE * SIDE];
    region a = q->operands.a, b = q->operands.b;
    for (int64_t k = 0; k < q->operands.b.rows; k += SIDE, a.column += SIDE, b.row += SIDE) {
        a.columns = b.rows = min64(SIDE, q->operands.b.rows - k);
        buffer left = read_chunk(&p->a, p->dtype, a, a_space), right = read_chunk(&p->b, p->dtype, b, b_space);
        block_product part = {SIDE,
                              SIDE,
                              SIDE,
                              left.data,
                              right.data,
                              k ? q->plain : NULL,
                              q->plain,
                              .a_row = left.stride,
                              .a_step = 1,
                              .b_step = right.stride,
                              .addend_row = SIDE,
                              .c_row = SIDE};
        gemm_float32()->multiply(&part, &(lookahead){0});
    }
    return q->plain;
}

/* An infinity has no pieces, so sums that are not finite give way to the plain ones. */
INLINE void write_rows(const job *j, square *q, int64_t first, int64_t end) {
    enum { NOT_FINITE = 0x99 };
    const int64_t columns = q->operands.b.columns, c_row = j->product->c_row, addend_row = j->product->addend_row;
    const __mmask16 wanted[2] = {(1U << min64(columns, HALF)) - 1, (1U << max64(columns - HALF, 0)) - 1};
    // NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): no product is empty
    const real *addend = q->addend;
    real *c = q->c;
    // NOLINTEND(clang-analyzer-core.uninitialized.Assign)
    for (int64_t i = first; i < end; i++) {
        UNROLLED for (int at = 0; at < SIDE; at += HALF) {
            vector sum = load(q->sums + i * SIDE + at) * DROP;
            __mmask16 lost = _mm512_fpclass_ps_mask(sum, NOT_FINITE);
            if (lost) sum = _mm512_mask_load_ps(sum, lost, plain_sums(j->p, q) + i * SIDE + at);
            if (addend) sum += (vector)_mm512_maskz_loadu_ps(wanted[at / HALF], addend + i * addend_row + at);
            _mm512_mask_storeu_ps(c + i * c_row + at, wanted[at / HALF], sum);
        }
    }
}

/* While the unit works, the vectors write out some rows of the square before, and prefetch those of this one in c. */
INLINE void do_chores(const job *j, const square *q, square *before, int64_t first, int64_t end) {
    if (first < before->operands.a.rows) write_rows(j, before, first, min64(end, before->operands.a.rows));
    for (int64_t i = first; i < min64(end, q->operands.a.rows); i++) {
        __builtin_prefetch(q->c + i * j->product->c_row, 1);
        __builtin_prefetch(q->c + i * j->product->c_row + HALF, 1);
    }
    prefetch_burst(j->ahead);
}

static void multiply_square(const job *j, square *q, square *before, const char *left, const char *right) {
    const int pieces = pieces_of(j->p->dtype);
    const int64_t share = ceil_div(SIDE, j->steps);
    clear_square();
    for (int64_t at = 0; at < j->steps; at++, left += pieces * STEP_BYTES, right += pieces * STEP_BYTES) {
        TILE_STREAM(6, right);
        TILE_STREAM(7, right + TILE_BYTES);
        if (pieces > 1) {
            with_left(left + 2 * STEP_BYTES);
            with_left(left + STEP_BYTES);
        }
        with_left(left);
        do_chores(j, q, before, at * share, at * share + share / 2);
        if (pieces > 1) {
            with_right(right + 2 * STEP_BYTES);
            with_right(right + STEP_BYTES);
            with_left(left + STEP_BYTES);
        }
        do_chores(j, q, before, at * share + share / 2, (at + 1) * share);
    }
    store_square(q->sums);
}

static void multiply(const gemm_problem *p, stage s, const block_product *product, lookahead *ahead) {
    const job j = {p, product, ahead, ceil_div(product->depth, SIDE)};
    int64_t panel_bytes = split_bytes(p->dtype, product->depth, SIDE);
    int64_t count = ceil_div(product->rows, SIDE) * ceil_div(product->columns, SIDE);
    ahead->lines =
        min64(LONGEST_BURST, ceil_div(area_lines(ahead->now) + area_lines(ahead->later), 2 * count * j.steps));
    square squares[2], *q = squares, *before = squares + 1;
    before->operands = (stage){0};
    TILE_CONFIGURE(&tile_shapes);
    for (int64_t row = 0; row < product->rows; row += SIDE) {
        for (int64_t column = 0; column < product->columns; column += SIDE) {
            q->has_plain = false;
            q->operands.a = (region){s.a.batch, s.a.row + row, min64(SIDE, s.a.rows - row), s.a.column, s.a.columns};
            q->operands.b =
                (region){s.b.batch, s.b.row, s.b.rows, s.b.column + column, min64(SIDE, s.b.columns - column)};
            q->c = (real *)product->c + row * product->c_row + column;
            q->addend = product->addend ? (const real *)product->addend + row * product->addend_row + column : NULL;
            multiply_square(&j, q, before, advance(product->a, row / SIDE, panel_bytes),
                            advance(product->b, column / SIDE, panel_bytes));
            square *spare = before;
            before = q;
            q = spare;
        }
    }
    TILE_RELEASE();
    write_rows(&j, before, 0, before->operands.a.rows);
}

const split_loops *amx_split_loops(void) {
    static const split_loops loops = {split_a, split_b, multiply};
    return cpu_has_amx() ? &loops : NULL;
}
#else
const split_loops *amx_split_loops(void) { return NULL; }
#endif
