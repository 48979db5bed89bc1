/* Floating products go to the GEMM. Plain loops take the tiny ones, and those of integers, which are rare. */
#include "core/error.h"
#include "core/integer.h"
#include "core/path.h"
#include "core/threads.h"
#include "cpu/amx.h"
#include "cpu/cpu.h"

enum { INTEGER_COLUMNS = 256, TINY_PRODUCT = 64, TINY_PER_TASK = 512 };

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

static inline double real_at(const void *data, int64_t i, bool single) {
    return single ? ((const float *)data)[i] : ((const double *)data)[i];
}

static inline __attribute__((always_inline)) void tiny_product(const matmul_args *p, int64_t batch, bool single) {
    for (int64_t i = 0, out = batch * p->m * p->n; i < p->m; i++) {
        for (int64_t j = 0; j < p->n; j++, out++) {
            int64_t a = batch * p->a.batch_stride + i * p->a.row_stride,
                    b = batch * p->b.batch_stride + j * p->b.column_stride;
            double sum = 0;
            for (int64_t left = p->k; left > 0; left--, a += p->a.column_stride, b += p->b.row_stride)
                sum += real_at(p->a.data, a, single) * real_at(p->b.data, b, single);
            if (p->bias) sum += real_at(p->bias, j, single);
            if (single)
                ((float *)p->out)[out] = (float)sum;
            else
                ((double *)p->out)[out] = sum;
        }
    }
}

static void tiny_products(void *context, int64_t task, int thread) {
    (void)thread;
    const matmul_args *p = context;
    for (int64_t batch = task * TINY_PER_TASK; batch < min64(p->batch, (task + 1) * TINY_PER_TASK); batch++) {
        if (p->dtype == TL_FLOAT32)
            tiny_product(p, batch, true);
        else
            tiny_product(p, batch, false);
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

/* An operand of bfloat16, whose stored rows run either along k or across it. */
typedef struct {
    gemm_matrix from;
    bool along_k;
    int64_t rows, length; /* in pairs */
    uint32_t *to;
} pairing;

static void pair_row(void *context, int64_t task, int thread) {
    (void)thread;
    const pairing *p = context;
    const uint16_t *from = (const uint16_t *)p->from.data + task / p->rows * p->from.batch_stride;
    from += task % p->rows * (p->along_k ? 1 : 2) * p->from.stride;
    if (p->along_k)
        memcpy(p->to + task * p->length, from, p->length * sizeof *p->to);
    else
        gemm_float32()->pair_rows(p->to + task * p->length, from, from + p->from.stride, p->length);
}

/* Makes `m` a matrix of pairs: the same memory if they are aligned there, or else a copy. `side` is its other size. */
static tl_status pair_up(gemm_matrix *m, bool along_k, int64_t side, const gemm_problem *p, block *copy) {
    if (along_k && (uintptr_t)m->data % 4 == 0 && m->stride % 2 == 0 && m->batch_stride % 2 == 0) {
        note_path("cpu: matmul in pairs as stored");
        m->stride /= 2;
        m->batch_stride /= 2;
        return TL_OK;
    }
    note_path("cpu: matmul in copied pairs");
    pairing job = {*m, along_k, along_k ? side : p->k, along_k ? p->k : side, NULL};
    int64_t rows = (m->batch_stride ? p->batch : 1) * job.rows;
    TRY(cpu_allocate(NULL, rows * job.length * sizeof *job.to, copy));
    m->data = job.to = copy->data;
    m->stride = job.length;
    m->batch_stride = m->batch_stride ? job.rows * job.length : 0;
    parallel_for(rows, job.length < 1024 ? 1 : threads_for((double)(rows * job.length) / 4), pair_row, &job);
    return TL_OK;
}

/* Where the processor multiplies bfloat16s two to a lane, the product goes twice as fast. */
static tl_status gemm_in_pairs(gemm_problem p) {
    block a = {0}, b = {0};
    p.pairs = true;
    p.k /= 2;
    tl_status status = pair_up(&p.a, !p.a.transposed, p.m, &p, &a);
    if (status == TL_OK) status = pair_up(&p.b, p.b.transposed, p.n, &p, &b);
    if (b.data) p.b_contents = (contents_id){0};
    if (status == TL_OK) status = gemm(&p);
    if (a.data) cpu_release(a);
    if (b.data) cpu_release(b);
    return status;
}

/* Very few rows are quicker by vectors, which keep the memory busier. */
static bool amx_suits(const gemm_problem *p) {
    bool is_thin = p->m <= 8 || p->n < 4 || p->k < 16 || p->m * p->n < 256;
    return HAS_AMX && p->dtype == TL_BFLOAT16 && !is_thin && cpu_has_amx();
}

static tl_status multiply_floats(tl_stream *stream, gemm_problem *p) {
    if (takes_path("cpu: matmul by AMX", amx_suits(p))) {
        TRY(amx_gemm(p));
        return p->epilogue ? cpu_map(stream, p->epilogue) : TL_OK;
    }
    bool pairs = p->dtype == TL_BFLOAT16 && p->k % 2 == 0 && min64(p->m, p->n) > 8 && cpu_has_pairs();
    return pairs ? gemm_in_pairs(*p) : gemm(p);
}

static matrix turned(matrix m) { return (matrix){m.data, m.batch_stride, m.column_stride, m.row_stride}; }

bool cpu_has_epilogue(const matmul_args *args, const map_args *map, int product) {
    (void)args, (void)map, (void)product;
    return true;
}

tl_status cpu_matmul(tl_stream *stream, const matmul_args *args) {
    matmul_args p = *args;
    if (takes_path("cpu: matmul of integers", !is_floating(p.dtype))) {
        parallel_for(p.batch * p.m, threads_for((double)(p.batch * p.m * p.n) * (double)p.k), integer_row, &p);
        return p.epilogue ? cpu_map(stream, p.epilogue) : TL_OK;
    }
    if (p.b.batch_stride == 0 && p.a.column_stride == 1 && p.a.batch_stride == p.m * p.a.row_stride) {
        if (p.batch > 1) note_path("cpu: matmul batch as one product");
        p.m *= p.batch; /* one tall product packs b less often */
        p.batch = 1;
    }
    if (!is_half(p.dtype) && p.k <= TINY_PRODUCT && p.m * p.n * p.k <= TINY_PRODUCT) {
        note_path("cpu: matmul tiny");
        parallel_for(ceil_div(p.batch, TINY_PER_TASK), tl_num_threads(), tiny_products, &p);
        return p.epilogue ? cpu_map(stream, p.epilogue) : TL_OK;
    }
    /* A column of results is also a row, which fills the vectors. */
    if (takes_path("cpu: matmul column as a row", p.n == 1 && !p.bias))
        p = (matmul_args){
            p.dtype, p.batch, 1, p.m, p.k, turned(p.b), turned(p.a), .out = p.out, .epilogue = p.epilogue};
    gemm_problem problem = {p.dtype,
                            p.batch,
                            p.m,
                            p.n,
                            p.k,
                            matrix_of(p.a, p.m, p.k),
                            matrix_of(p.b, p.k, p.n),
                            .c = {.data = p.out, .batch_stride = p.m * p.n, .stride = p.n},
                            .bias = p.bias,
                            .epilogue = p.epilogue};
    /* Beside a transposed a, as in a weight's gradient, b is a layer's input. */
    if (!problem.a.transposed) problem.b_contents = p.b_contents;
    return multiply_floats(stream, &problem);
}
