/* Reduces against plain loops in long double, and against themselves with other threads, strides and fronts. */
#include "programs.h"

typedef struct {
    reduce_op op;
    tl_dtype dtype;
    int64_t rows, columns;
    bool along_rows;
    operand values; /* dense */
} problem;

typedef enum { PLAIN, TRANSPOSED, FUSED } variant;

static int64_t runs_of(const problem *p) { return p->along_rows ? p->rows : p->columns; }

static tl_dtype result_dtype(const problem *p, int result) {
    return result == 1 && p->op != REDUCE_MOMENTS ? TL_INT64 : math_dtype(p->dtype);
}

static scalar value_at(const problem *p, int64_t run, int64_t i) {
    return scalar_load(element(&p->values, p->along_rows ? run * p->columns + i : i * p->columns + run), p->dtype);
}

static void transpose(const problem *p, operand *to) {
    to->stride[0] = 1;
    to->stride[1] = p->rows;
    for (int64_t i = 0; i < p->rows * p->columns; i++)
        memcpy(element(to, i % p->columns * p->rows + i / p->columns), element(&p->values, i), itemsize(p->dtype));
}

/* FUSED negates twice, stores the values, and has another reduction first. The caller frees the results. */
static void reduce(const problem *p, variant how, operand results[2]) {
    reduce_args args = {.front = {.ndim = 2, .size = {p->rows, p->columns}},
                        .back = {.ndim = 1, .size = {runs_of(p)}},
                        .row_dims = 1,
                        .rows = p->rows,
                        .columns = p->columns,
                        .along_rows = p->along_rows};
    operand spare = clone_operand(p->values, p->rows * p->columns);
    int value =
        add_load(&args.front, add_dense(&args.front, how == TRANSPOSED ? spare.data : p->values.data, p->dtype));
    if (how == TRANSPOSED) transpose(p, &args.front.operands[0]);
    if (how == FUSED) {
        memset(spare.data, 0, p->rows * p->columns * itemsize(p->dtype));
        int negated = add_step(&args.front, FN_neg, math_dtype(p->dtype), p->dtype, value, 0, 0);
        value = add_step(&args.front, FN_neg, math_dtype(p->dtype), p->dtype, negated, 0, 0);
        add_store(&args.front, add_dense(&args.front, spare.data, p->dtype), value);
        args.reductions[args.reduction_count++] = (reduced_step){REDUCE_SUM, (uint8_t)negated};
    }
    args.reductions[args.reduction_count++] = (reduced_step){(uint8_t)p->op, (uint8_t)value};
    int count = p->op >= REDUCE_ARGMAX ? 2 : 1;
    for (int k = 0; k < 2; k++) {
        tl_dtype dtype = result_dtype(p, k);
        results[k] = (operand){.data = calloc(runs_of(p), itemsize(dtype)), .dtype = dtype};
        if (k < count) add_step(&args.back, STEP_REDUCED, dtype, dtype, args.reduction_count - 1, k, 0);
    }
    for (int k = 0; k < count; k++) add_store(&args.back, add_dense(&args.back, results[k].data, results[k].dtype), k);
    CHECK_OK(cpu_reduce(NULL, &args));
    if (how == FUSED) CHECK(same_elements(&spare, &p->values, p->rows * p->columns));
    free(spare.data);
}

static bool beats(const problem *p, scalar x, scalar best) {
    bool largest = p->op == REDUCE_MAX || p->op == REDUCE_ARGMAX;
    if (!is_floating(p->dtype)) return largest ? x.integer > best.integer : x.integer < best.integer;
    return !isnan(best.real) && (isnan(x.real) || (largest ? x.real > best.real : x.real < best.real));
}

static bool extreme_is_right(const problem *p, int64_t run, int64_t length, scalar first, scalar second) {
    int64_t place = 0;
    for (int64_t i = 1; i < length; i++)
        if (beats(p, value_at(p, run, i), value_at(p, run, place))) place = i;
    scalar best = value_at(p, run, place);
    bool same = is_floating(p->dtype) ? is_near(first.real, best.real, 0) : first.integer == best.integer;
    return same && (p->op < REDUCE_ARGMAX || second.integer == place);
}

static bool is_right(const problem *p, int64_t run, scalar first, scalar second) {
    int64_t length = p->along_rows ? p->columns : p->rows;
    if (p->op >= REDUCE_MAX && p->op != REDUCE_MOMENTS) return extreme_is_right(p, run, length, first, second);
    uint64_t wrapped = p->op == REDUCE_PROD;
    long double total = p->op == REDUCE_PROD, spread = 0;
    for (int64_t i = 0; i < length; i++) {
        scalar x = value_at(p, run, i);
        wrapped = p->op == REDUCE_PROD ? wrapped * (uint64_t)x.integer : wrapped + (uint64_t)x.integer;
        if (is_floating(p->dtype)) total = p->op == REDUCE_PROD ? total * x.real : total + x.real;
    }
    if (!is_floating(p->dtype)) return (uint64_t)first.integer == wrapped;
    double tolerance = (p->dtype == TL_FLOAT64 ? 2e-14 : 6e-7) * (p->op == REDUCE_PROD ? (double)length : 1);
    if (p->op != REDUCE_MOMENTS) return is_near(first.real, (double)total, tolerance * fabs((double)total));
    long double mean = total / length;
    for (int64_t i = 0; i < length; i++)
        spread += (value_at(p, run, i).real - mean) * (value_at(p, run, i).real - mean);
    return is_near(first.real, (double)mean, tolerance * (double)mean) &&
           is_near(second.real, (double)spread, (p->dtype == TL_FLOAT64 ? 1e-11 : 1e-5) * (double)spread);
}

/* Sums and moments get values far from zero, and extremes get ties, infinities and a few NaNs. */
static scalar value_for(const problem *p) {
    if (!is_floating(p->dtype)) return (scalar){.integer = random_value(p->dtype).integer | (p->op == REDUCE_PROD)};
    if (p->op == REDUCE_PROD) return (scalar){.real = random_real(0.999, 1.001)};
    if (p->op == REDUCE_SUM || p->op == REDUCE_MOMENTS) return (scalar){.real = random_real(999, 1001)};
    return random_int(0, 2000) ? (scalar){.real = (double)random_int(-900, 900)} : random_value(p->dtype);
}

static void check_problem(problem p) {
    p.values = (operand){.data = malloc(p.rows * p.columns * itemsize(p.dtype)), .dtype = p.dtype};
    for (int64_t i = 0; i < p.rows * p.columns; i++) scalar_store(element(&p.values, i), p.dtype, value_for(&p));
    const char *name = format_text("op %d of %s (%d, %d) %s", p.op, tl_dtype_name(p.dtype), (int)p.rows, (int)p.columns,
                                   p.along_rows ? "along" : "down");
    operand plain[2], other[2];
    tl_set_num_threads(1);
    reduce(&p, PLAIN, plain);
    for (int64_t run = 0; run < runs_of(&p); run++) {
        scalar first = scalar_load(element(&plain[0], run), plain[0].dtype);
        scalar second = scalar_load(element(&plain[1], run), plain[1].dtype);
        if (!CHECK_THAT(is_right(&p, run, first, second), "%s: run %d", name, (int)run)) break;
    }
    for (variant how = TRANSPOSED; how <= FUSED; how++) {
        tl_set_num_threads(1 + (int)how);
        reduce(&p, how, other);
        for (int k = 0; k < 2; k++) {
            CHECK_THAT(same_elements(&plain[k], &other[k], runs_of(&p)), "%s: variant %d differs", name, how);
            free(other[k].data);
        }
    }
    free(plain[0].data);
    free(plain[1].data);
    free(p.values.data);
}

int main(void) {
    static const int64_t shapes[][2] = {{1, 1},    {1, 7},     {9, 1},    {3, 1100},   {1100, 3}, {70, 64},
                                        {33, 131}, {2, 70001}, {9001, 9}, {130, 1030}, {5, 4100}};
    for (int s = 0; s < COUNT_OF(shapes); s++) {
        for (reduce_op op = REDUCE_SUM; op <= REDUCE_MOMENTS; op++) {
            for (int round = 0; round < (shapes[s][0] * shapes[s][1] < 10000 ? 12 : 3); round++) {
                tl_dtype dtype = round < 2 ? TL_FLOAT32 : random_dtype();
                if (op == REDUCE_MOMENTS && !is_floating(dtype)) dtype = TL_FLOAT64;
                check_problem((problem){op, dtype, shapes[s][0], shapes[s][1], .along_rows = (round + op) % 2});
            }
        }
    }
    return check_status();
}
