/* cpu_matmul against a plain loop in doubles. */
#include "arrays.h"
#include "cpu/cpu.h"

static tl_status run(const void *args) { return cpu_matmul(NULL, args); }

/* Either way round, with gaps between the rows or not, and perhaps shared by the batch. */
static array random_matrix(tl_dtype dtype, int64_t batch, int64_t rows, int64_t columns, matrix *m) {
    int64_t gap = random_int(0, 1) * random_int(1, 5);
    bool transposed = random_int(0, 1);
    m->row_stride = transposed ? 1 : columns + gap;
    m->column_stride = transposed ? rows + gap : 1;
    m->batch_stride = random_int(0, 2) ? (transposed ? columns * m->column_stride : rows * m->row_stride) : 0;
    array a = random_array(dtype, (batch - 1) * m->batch_stride + (rows - 1) * m->row_stride +
                                      (columns - 1) * m->column_stride + 1);
    m->data = a.data;
    return a;
}

static void check_product(tl_dtype dtype, int64_t batch, int64_t m, int64_t n, int64_t k) {
    matmul_args p = {.dtype = dtype, .batch = batch, .m = m, .n = n, .k = k};
    array a = random_matrix(dtype, batch, m, k, &p.a), b = random_matrix(dtype, batch, k, n, &p.b);
    array bias = random_array(dtype, n), out = random_array(dtype, batch * m * n);
    p.bias = random_int(0, 1) ? bias.data : NULL;
    p.out = out.data;
    array_clear(&out);
    for (int64_t i = 0; i < out.count; i++) {
        const double *row = a.values + i / n / m * p.a.batch_stride + i / n % m * p.a.row_stride;
        const double *column = b.values + i / n / m * p.b.batch_stride + i % n * p.b.column_stride;
        double sum = p.bias ? bias.values[i % n] : 0;
        for (int64_t j = 0; j < k; j++) sum += row[j * p.a.column_stride] * column[j * p.b.row_stride];
        out.values[i] = sum;
    }
    char what[200];
    snprintf(what, sizeof what, "%ld products %ld x %ld x %ld with row strides %ld and %ld", (long)batch, (long)m,
             (long)n, (long)k, (long)p.a.row_stride, (long)p.b.row_stride);
    run_twice(run, &p, &out, what);
    array_matches(&out, k, what);
    array_free(&a);
    array_free(&b);
    array_free(&bias);
    array_free(&out);
}

static void test_random_shapes(void) {
    for (int done = 0; done < 500;) {
        int64_t batch = random_int(0, 2) ? 1 : random_size(40);
        int64_t m = random_size(700), n = random_size(1500), k = random_size(6000);
        if (batch * m * n * k > 3000000 || batch * (m * k + k * n + m * n) > 150000) continue;
        check_product(random_floating(), batch, m, n, k);
        done++;
    }
}

static void test_several_blocks_each_way(void) {
    check_product(TL_FLOAT32, 1, 101, 530, 600);
    check_product(TL_BFLOAT16, 1, 500, 70, 520);
    check_product(TL_FLOAT64, 2, 50, 70, 2100);
    for (int i = 0; i < 30; i++)
        check_product(TL_BFLOAT16, random_size(3), random_int(9, 40), random_int(9, 80), 2 * random_size(300));
    for (int i = 0; i < 24; i++) check_product(random_floating(), 1, random_size(9), 300, i % 2 ? 320 : 301);
    for (int i = 0; i < 6; i++) check_product(random_floating(), 1, random_int(9, 16), 301 - i, i % 2 ? 928 : 931);
}

/* These are split where there is AMX. */
static void test_large_ragged_products(void) {
    check_product(TL_FLOAT32, 1, 301, 410, 530);
    check_product(TL_FLOAT32, 2, 65, 97, 2101);
    check_product(TL_FLOAT16, 1, 490, 130, 141);
    for (int i = 0; i < 6; i++)
        check_product(TL_FLOAT32, 1, random_int(200, 290), random_int(200, 290), random_int(210, 290));
}

static void test_many_tiny_products(void) {
    for (int i = 0; i < 20; i++)
        check_product(random_floating(), random_int(1, 1500), random_size(4), random_size(4), random_size(4));
}

static void test_integers_wrap(void) {
    for (int i = 0; i < 60; i++)
        check_product((tl_dtype)random_int(TL_UINT8, TL_INT64), random_size(3), random_size(20), random_size(300),
                      random_size(40));
}

int main(void) {
    setenv("TALLOW_AMX_FLOAT32", "1", true);
    test_random_shapes();
    test_several_blocks_each_way();
    test_large_ragged_products();
    test_many_tiny_products();
    test_integers_wrap();
    return check_status();
}
