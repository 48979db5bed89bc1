/* A large LU decomposition. LAPACK factors a panel of columns, and Tallow's threads carry that to slices of the later
 * ones. The slices do not depend on the threads. */
#include "cpu/lapack.h"

#include <stdatomic.h>

#include "core/decomposition.h"
#include "core/threads.h"
#include "cpu/gemm_loops.h"
#include "cpu/triangular.h"

enum { NARROW_PANEL = 32, WIDE_PANEL = 128, WIDE_FROM = 1024, SLICE = 128 };

typedef struct {
    tl_dtype dtype;
    int64_t m, n, count, width; /* `count` pivots, `width` to a panel */
    void *a;
    int32_t *pivots, *info;
    int64_t start; /* of the panel that is being carried */
    atomic_bool out_of_memory;
} elimination;

static void *at(const elimination *e, int64_t row, int64_t column) {
    return advance(e->a, row + column * e->m, itemsize(e->dtype));
}

static int64_t end_of_panel(const elimination *e, int64_t start) { return min64(start + e->width, e->count); }

static void factor_panel(const elimination *e, int64_t start) {
    int64_t rows = e->m - start, width = end_of_panel(e, start) - start, pivots[WIDE_PANEL], info = 0;
    LAPACK(GETRF, e->dtype, &rows, &width, at(e, start, start), &e->m, pivots, &info);
    for (int64_t i = 0; i < width; i++) e->pivots[start + i] = (int32_t)start + lapack_integer(pivots, i);
    if (info > 0 && *e->info == 0) *e->info = (int32_t)(start + info);
}

static inline __attribute__((always_inline)) void swap_in(char *column, const int32_t *pivots, int64_t first,
                                                          int64_t end, size_t bytes) {
    for (int64_t i = first; i < end; i++) {
        char held[2 * sizeof(double)], *other = column + (pivots[i] - 1) * bytes;
        memcpy(held, other, bytes);
        memmove(other, column + i * bytes, bytes);
        memcpy(column + i * bytes, held, bytes);
    }
}

/* By the pivots [first, end). */
static void swap_rows(const elimination *e, int64_t first, int64_t end, int64_t first_column, int64_t columns) {
    int64_t bytes = itemsize(e->dtype);
    for (int64_t j = first_column; j < first_column + columns; j++) {
        if (bytes == 4)
            swap_in(at(e, 0, j), e->pivots, first, end, 4);
        else if (bytes == 8)
            swap_in(at(e, 0, j), e->pivots, first, end, 8);
        else
            swap_in(at(e, 0, j), e->pivots, first, end, 16);
    }
}

/* The first task is the next panel, which is factored while the others go on. */
static void update_slice(void *context, int64_t task, int thread) {
    (void)thread;
    elimination *e = context;
    int64_t next = end_of_panel(e, e->start), width = next - e->start, below = e->m - next;
    int64_t first = task ? next + e->width + (task - 1) * SLICE : next;
    int64_t columns = min64(task ? SLICE : e->width, e->n - first);
    int before = lapack_use_threads(1);
    swap_rows(e, e->start, next, first, columns);
    triangular_system top = {
        e->dtype, width, columns, e->m, at(e, e->start, first), at(e, e->start, e->start), .unit_diagonal = true};
    if (!solve_columns(&top, 0, columns)) e->out_of_memory = true;
    if (below > 0)
        LAPACK(GEMM, e->dtype, "N", "N", &below, &columns, &width, lapack_one(e->dtype, true), at(e, next, e->start),
               &e->m, top.right, &e->m, lapack_one(e->dtype, false), at(e, next, first), &e->m);
    if (task == 0 && next < e->count) factor_panel(e, next);
    lapack_use_threads(before);
}

static void catch_up(void *context, int64_t task, int thread) {
    (void)thread;
    const elimination *e = context;
    int64_t start = task * e->width, end = end_of_panel(e, start);
    swap_rows(e, end, e->count, start, end - start);
}

bool eliminate_by_panels(const decomposition_args *args, int64_t index, int threads) {
    int64_t count = short_side(args);
    elimination e = {args->dtype,
                     args->rows,
                     args->columns,
                     count,
                     count < WIDE_FROM ? NARROW_PANEL : WIDE_PANEL,
                     operand_at(args, MATRIX, index),
                     operand_at(args, PIVOTS, index),
                     .info = operand_at(args, INFO, index)};
    *e.info = 0;
    factor_panel(&e, 0);
    for (; e.start < count; e.start += e.width) {
        int64_t left = e.n - end_of_panel(&e, e.start);
        parallel_for((left > 0) + ceil_div(max64(left - e.width, 0), SLICE), threads, update_slice, &e);
    }
    parallel_for(ceil_div(count, e.width), threads, catch_up, &e);
    return !e.out_of_memory;
}
