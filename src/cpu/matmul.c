/* Floating products go to the GEMM. Integer ones are rare, and take a plain loop. */
#include "core/integer.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/gemm.h"

enum { INTEGER_COLUMNS = 256 };

/* Sums wrap, so they are unsigned. */
static void add_multiple(uint64_t *sums, uint64_t factor, const void *row, int64_t stride, int64_t count,
                         tl_dtype dtype) {
    if (dtype == TL_INT64) {
        for (int64_t j = 0; j < count; j++) sums[j] += factor * (uint64_t)((const int64_t *)row)[j * stride];
    } else if (dtype == TL_INT32) {
        for (int64_t j = 0; j < count; j++) sums[j] += factor * (uint64_t)((const int32_t *)row)[j * stride];
    } else if (dtype == TL_INT16) {
        for (int64_t j = 0; j < count; j++) sums[j] += factor * (uint64_t)((const int16_t *)row)[j * stride];
    } else { /* the low byte of a sum does not depend on the signs */
        for (int64_t j = 0; j < count; j++) sums[j] += factor * ((const uint8_t *)row)[j * stride];
    }
}

static void integer_row(void *context, int64_t task, int thread) {
    (void)thread;
    const matmul_args *p = context;
    int64_t batch = task / p->m, bytes = itemsize(p->dtype);
    const void *a = advance(p->a.data, batch * p->a.batch_stride + task % p->m * p->a.row_stride, bytes);
    for (int64_t first = 0; first < p->n; first += INTEGER_COLUMNS) {
        int64_t count = min64(INTEGER_COLUMNS, p->n - first);
        const void *b = advance(p->b.data, batch * p->b.batch_stride + first * p->b.column_stride, bytes);
        uint64_t sums[INTEGER_COLUMNS] = {0};
        if (p->bias) add_multiple(sums, 1, advance(p->bias, first, bytes), 1, count, p->dtype);
        for (int64_t k = 0; k < p->k; k++) {
            uint64_t factor = (uint64_t)scalar_load(advance(a, k * p->a.column_stride, bytes), p->dtype).integer;
            add_multiple(sums, factor, advance(b, k * p->b.row_stride, bytes), p->b.column_stride, count, p->dtype);
        }
        for (int64_t j = 0; j < count; j++) {
            scalar sum = scalar_cast((scalar){.integer = (int64_t)sums[j]}, TL_INT64, p->dtype);
            scalar_store(advance(p->out, task * p->n + first + j, bytes), p->dtype, sum);
        }
    }
}

/* A single row or column may be seen either way, and is seen as one stored row if it can be. */
static gemm_matrix matrix_of(matrix m, int64_t rows, int64_t columns) {
    bool transposed = columns == 1 ? m.row_stride == 1 && rows > 1 : m.column_stride != 1;
    return (gemm_matrix){.data = (void *)m.data,
                         .batch_stride = m.batch_stride,
                         .stride = transposed ? m.column_stride : m.row_stride,
                         .transposed = transposed};
}

static matrix turned(matrix m) { return (matrix){m.data, m.batch_stride, m.column_stride, m.row_stride}; }

tl_status cpu_matmul(tl_stream *stream, const matmul_args *args) {
    (void)stream;
    matmul_args p = *args;
    if (!is_floating(p.dtype)) {
        parallel_for(p.batch * p.m, threads_for((double)(p.batch * p.m * p.n) * (double)p.k), integer_row, &p);
        return TL_OK;
    }
    if (p.b.batch_stride == 0 && p.a.column_stride == 1 && p.a.batch_stride == p.m * p.a.row_stride) {
        p.m *= p.batch; /* one tall product packs b less often */
        p.batch = 1;
    }
    if (p.n == 1 && !p.bias) /* a column of results is also a row, which fills the vectors */
        p = (matmul_args){p.dtype, p.batch, 1, p.m, p.k, turned(p.b), turned(p.a), NULL, p.out};
    gemm_matrix out = {.data = p.out, .batch_stride = p.m * p.n, .stride = p.n};
    return gemm(&(gemm_problem){p.dtype, p.batch, p.m, p.n, p.k, matrix_of(p.a, p.m, p.k), matrix_of(p.b, p.k, p.n),
                                out, p.bias});
}
