/* Real systems go by the matrix product's loops. A panel of the right side's columns is turned, so that they lie in the
 * lanes of vectors. The product only adds, so the rows that are solved are held negated. */
#include "cpu/triangular.h"

#include <stdlib.h>

#include "core/path.h"
#include "cpu/gemm_loops.h"
#include "cpu/lapack.h"

enum { BAND = 4 * TILE_ROWS, FEWEST_COLUMNS = 4 };

typedef struct {
    const triangular_system *s;
    const gemm_loops *loops;
    void *data;
    int64_t width;
} panel;

/* Rows are counted in the order in which they are solved. This gives the place of the uppermost of a range. */
static int64_t top_of(const panel *p, int64_t first, int64_t end) { return p->s->upper ? p->s->rows - end : first; }

static block_product product_at(const panel *p, int64_t row, int64_t column) {
    const triangular_system *s = p->s;
    int64_t a_row = s->transposed ? s->stride : 1, a_step = s->transposed ? 1 : s->stride, bytes = p->loops->bytes;
    void *c = advance(p->data, row * p->width, bytes);
    return (block_product){.columns = p->width,
                           .a = advance(s->factor, row * a_row + column * a_step, bytes),
                           .b = advance(p->data, column * p->width, bytes),
                           .addend = c,
                           .c = c,
                           .a_row = a_row,
                           .a_step = a_step,
                           .b_step = p->width,
                           .addend_row = p->width,
                           .c_row = p->width};
}

/* Takes the solved rows [from, first) out of the rows [first, end). */
static void eliminate(const panel *p, int64_t from, int64_t first, int64_t end) {
    if (from == first || first == end) return;
    block_product product = product_at(p, top_of(p, first, end), top_of(p, from, first));
    product.rows = end - first;
    product.depth = first - from;
    p->loops->multiply(&product, &(lookahead){0});
}

static void solve_tile(const panel *p, int64_t first, int64_t end) {
    int64_t row = top_of(p, first, first + 1), way = p->s->upper ? -1 : 1;
    block_product product = product_at(p, row, row);
    product.rows = end - first;
    product.a_row *= way, product.a_step *= way, product.c_row *= way;
    p->loops->substitute(&product, !p->s->unit_diagonal);
}

/* The factor is read along its stored lines: a band takes from all the rows before it, or gives to all those after. */
static void solve_panel(const panel *p) {
    for (int64_t first = 0, end; first < p->s->rows; first = end) {
        end = min64(first + BAND, p->s->rows);
        for (int64_t row = first; row < end; row += TILE_ROWS) {
            eliminate(p, p->s->transposed ? 0 : first, row, min64(row + TILE_ROWS, end));
            solve_tile(p, row, min64(row + TILE_ROWS, end));
        }
        if (!p->s->transposed) eliminate(p, first, end, p->s->rows);
    }
    /* As one long row, with none before it, the panel is only negated. */
    p->loops->substitute(&(block_product){1, p->s->rows * p->width, .a = p->data, .c = p->data}, false);
}

static bool solve_by_panels(const triangular_system *s, void *right, int64_t count) {
    const gemm_loops *loops = gemm_loops_for(s->dtype);
    panel p = {s, loops, aligned_alloc(CACHE_LINE, round_up(s->rows * loops->panel * loops->bytes, CACHE_LINE)), 0};
    if (!p.data) return false;
    for (; count > 0; count -= loops->panel, right = advance(right, loops->panel * s->stride, loops->bytes)) {
        int64_t columns = min64(loops->panel, count);
        p.width = round_up(columns, loops->lanes);
        if (columns < p.width) memset(p.data, 0, s->rows * p.width * loops->bytes);
        loops->transpose(&(rectangle){p.data, right, p.width, s->stride, columns, s->rows});
        solve_panel(&p);
        loops->transpose(&(rectangle){right, p.data, s->stride, p.width, s->rows, columns});
    }
    free(p.data);
    return true;
}

bool solve_columns(const triangular_system *s, int64_t first, int64_t count) {
    const char *half = s->upper != s->transposed ? "U" : "L", *turn = s->transposed ? "T" : "N",
               *diagonal = s->unit_diagonal ? "U" : "N";
    int64_t bytes = itemsize(s->dtype), one = 1;
    void *right = advance(s->right, first * s->stride, bytes);
    if (takes_path("cpu: triangular solve column by column", s->columns < FEWEST_COLUMNS)) {
        for (int64_t j = 0; j < count; j++)
            LAPACK(TRSV, s->dtype, half, turn, diagonal, &s->rows, s->factor, &s->stride,
                   advance(right, j * s->stride, bytes), &one);
        return true;
    }
    if (takes_path("cpu: triangular solve by own loops", !is_complex(s->dtype)))
        return solve_by_panels(s, right, count);
    LAPACK(TRSM, s->dtype, "L", half, turn, diagonal, &s->rows, &count, lapack_one(s->dtype, false), s->factor,
           &s->stride, right, &s->stride);
    return true;
}
