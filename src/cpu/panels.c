/* Large decompositions by Householder reflectors. LAPACK finds those, and Tallow's threads apply panels of them to
 * slices of columns, which OpenBLAS's own threads do no faster than one. The slices do not depend on the threads. */
#include "cpu/lapack.h"

#include <stdlib.h>

#include "core/decomposition.h"
#include "core/integer.h"
#include "core/threads.h"

enum { PANEL = 32, SLICE = 3 * PANEL };

typedef struct {
    tl_dtype dtype;
    int64_t m, n, stride; /* between columns */
    int64_t count;        /* of the reflectors */
    char *a, *reflectors, *scales;
    char *vectors;   /* for eigh: those of the tridiagonal matrix, which are real */
    char *triangles; /* PANEL x count: for each panel the T of its product, 1 - V T V^H */
    int64_t start;   /* of the panel that is being applied */
} panels;

static char *at(const panels *p, char *first, int64_t row, int64_t column) {
    return first + (row + column * p->stride) * itemsize(p->dtype);
}

static char *triangle_at(const panels *p, int64_t start) { return p->triangles + start * PANEL * itemsize(p->dtype); }

/* Multiplies at most SLICE columns by the product of `count` reflectors from `start` on, or by its adjoint. */
static void reflect(const panels *p, int64_t start, int64_t count, bool adjoint, int64_t first, int64_t columns) {
    double work[2 * PANEL * SLICE];
    int64_t rows = p->m - start, width = min64(PANEL, count), spacing = PANEL, info;
    const char *how = !adjoint ? "N" : is_complex(p->dtype) ? "C" : "T";
    LAPACK(GEMQRT, p->dtype, "L", how, &rows, &columns, &count, &width, at(p, p->reflectors, start, start), &p->stride,
           triangle_at(p, start), &spacing, at(p, p->a, start, first), &p->stride, work, &info);
}

static void factor_panel(const panels *p, int64_t start) {
    int64_t rows = p->m - start, width = min64(PANEL, p->count - start), spacing = PANEL, info;
    int64_t bytes = itemsize(p->dtype);
    LAPACK(GEQRT3, p->dtype, &rows, &width, at(p, p->a, start, start), &p->stride, triangle_at(p, start), &spacing,
           &info);
    for (int64_t i = 0; i < width; i++)
        memcpy(p->scales + (start + i) * bytes, triangle_at(p, start + i) + i * bytes, bytes);
}

/* The first task is the next panel, which is factored while the others go on. */
static void update_slice(void *context, int64_t task, int thread) {
    (void)thread;
    const panels *p = context;
    int64_t width = min64(PANEL, p->count - p->start), next = p->start + width;
    int64_t first = task ? next + PANEL + (task - 1) * SLICE : next;
    int before = lapack_use_threads(1);
    reflect(p, p->start, width, true, first, min64(task ? SLICE : PANEL, p->n - first));
    if (task == 0 && next < p->count) factor_panel(p, next);
    lapack_use_threads(before);
}

static void factor(panels *p, int threads) {
    factor_panel(p, 0);
    for (; p->start < p->count; p->start += PANEL) {
        int64_t left = p->n - min64(p->start + PANEL, p->count);
        parallel_for((left > 0) + ceil_div(max64(left - PANEL, 0), SLICE), threads, update_slice, p);
    }
}

static void keep_panel(void *context, int64_t task, int thread) {
    (void)thread;
    const panels *p = context;
    int64_t start = task * PANEL, rows = p->m - start, width = min64(PANEL, p->count - start), spacing = PANEL;
    memcpy(at(p, p->reflectors, 0, start), at(p, p->a, 0, start), width * p->stride * itemsize(p->dtype));
    int before = lapack_use_threads(1);
    LAPACK(LARFT, p->dtype, "F", "C", &rows, &width, at(p, p->reflectors, start, start), &p->stride,
           p->scales + start * itemsize(p->dtype), triangle_at(p, start), &spacing);
    lapack_use_threads(before);
}

/* Later reflectors leave these columns of the identity as they are. So the last slice is the most work, and goes first.
 */
static void form_slice(void *context, int64_t task, int thread) {
    (void)thread;
    const panels *p = context;
    int64_t first = (ceil_div(p->n, SLICE) - 1 - task) * SLICE, columns = min64(SLICE, p->n - first);
    memset(at(p, p->a, 0, first), 0, columns * p->m * itemsize(p->dtype));
    for (int64_t i = first; i < first + columns; i++)
        scalar_store(at(p, p->a, i, i), real_dtype(p->dtype), (scalar){.real = 1});
    int before = lapack_use_threads(1);
    reflect(p, 0, min64(p->count, first + columns), false, first, columns);
    lapack_use_threads(before);
}

/* The reflectors of a tridiagonal form leave the first row alone, and `a` starts below it. */
static void restore_slice(void *context, int64_t task, int thread) {
    (void)thread;
    const panels *p = context;
    int64_t first = task * SLICE, columns = min64(SLICE, p->n - first), bytes = itemsize(real_dtype(p->dtype));
    char *to = at(p, p->a, -1, first), *from = p->vectors + first * p->n * bytes;
    if (is_complex(p->dtype)) {
        memset(to, 0, 2 * columns * p->n * bytes);
        for (int64_t i = 0; i < columns * p->n; i++) memcpy(to + 2 * i * bytes, from + i * bytes, bytes);
    } else {
        memcpy(to, from, columns * p->n * bytes);
    }
    int before = lapack_use_threads(1);
    reflect(p, 0, p->count, false, first, columns);
    lapack_use_threads(before);
}

/* Moves the reflectors out of `a`, and then fills that. */
static void multiply_out(panels *p, task_fn fill_slice, int threads) {
    int before = lapack_use_threads(1);
    p->reflectors = triangle_at(p, p->count);
    parallel_for(ceil_div(p->count, PANEL), threads, keep_panel, p);
    parallel_for(ceil_div(p->n, SLICE), threads, fill_slice, p);
    lapack_use_threads(before);
}

/* The steps of syevd. */
static bool find_eigh(panels *p, void *values, int64_t *info, int threads) {
    int64_t n = p->n, bytes = itemsize(p->dtype), length = n * (n + 4) + 1, integer_count = 5 * n + 3;
    int64_t *integers = malloc(integer_count * sizeof(int64_t) + (length + n * (n + 2)) * bytes);
    if (!integers) return false;
    p->scales = (char *)integers + integer_count * sizeof(int64_t);
    char *beside = p->scales + n * bytes, *work = beside + n * bytes;
    p->vectors = work + length * bytes;
    LAPACK(SYTRD, p->dtype, "L", &n, p->a, &n, values, beside, p->scales, work, &length, info);
    LAPACK(STEDC, real_dtype(p->dtype), "I", &n, values, beside, p->vectors, &n, work, &length, integers,
           &integer_count, info);
    p->a += bytes;
    p->m--;
    multiply_out(p, restore_slice, threads);
    free(integers);
    return true;
}

static int64_t reflector_count(const decomposition_args *args) {
    if (args->kind == FIND_EIGH) return args->vectors && !args->upper ? args->rows - 1 : 0;
    return args->kind == FORM_Q ? args->count : args->kind == FACTOR_QR ? short_side(args) : 0;
}

/* LAPACK would take a tall matrix's reflectors one by one. */
bool goes_by_panels(const decomposition_args *args) {
    if (args->kind == FACTOR_LU) return short_side(args) >= SLICE;
    return reflector_count(args) >= (args->rows >= 4 * SLICE ? PANEL / 2 : SLICE);
}

bool decompose_by_panels(const decomposition_args *args, int64_t index, int threads) {
    if (args->kind == FACTOR_LU) return eliminate_by_panels(args, index, threads);
    panels p = {args->dtype, args->rows, args->columns, .stride = args->rows, .count = reflector_count(args)};
    p.reflectors = p.a = operand_at(args, MATRIX, index);
    p.scales = operand_at(args, VALUES, index);
    p.triangles = malloc((PANEL + (args->kind == FACTOR_QR ? 0 : p.stride)) * p.count * itemsize(p.dtype));
    if (!p.triangles) return false;
    int64_t info = 0;
    bool had_room = args->kind != FIND_EIGH || find_eigh(&p, p.scales, &info, threads);
    if (args->kind == FORM_Q) multiply_out(&p, form_slice, threads);
    if (args->kind == FACTOR_QR) factor(&p, threads);
    free(p.triangles);
    *(int32_t *)operand_at(args, INFO, index) = (int32_t)info;
    return had_room;
}
