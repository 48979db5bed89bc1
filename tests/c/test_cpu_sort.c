/* Sorts by their definition, and scans against a running total. */
#include "programs.h"

static operand random_array(tl_dtype dtype, int64_t count) {
    operand made = random_operand(dtype, 1, &count, false);
    made.stride[0] = 1;
    return made;
}

static scalar at(const operand *array, int64_t i) { return scalar_load(element(array, i), array->dtype); }

static int compare(scalar a, scalar b, tl_dtype dtype) {
    if (!is_floating(dtype)) return (a.integer > b.integer) - (a.integer < b.integer);
    return isnan(a.real) || isnan(b.real) ? !isnan(b.real) - !isnan(a.real) : (a.real > b.real) - (a.real < b.real);
}

/* Pairs of value and position that strictly rise, and that all come from the row, are its stable sort. */
static void check_sort(tl_dtype dtype, int64_t rows, int64_t length, bool descending) {
    operand in = random_array(dtype, rows * length), out = clone_operand(in, rows * length);
    int64_t *positions = malloc(rows * length * sizeof(int64_t));
    CHECK_OK(cpu_sort(NULL, &(sort_args){dtype, rows, length, descending, in.data, out.data, positions}));
    bool right = true;
    for (int64_t i = 0; right && i < rows * length; i++) {
        right = positions[i] >= 0 && positions[i] < length &&
                same_value(at(&out, i), at(&in, i - i % length + positions[i]), dtype);
        if (i % length == 0) continue;
        int order = compare(at(&out, i - 1), at(&out, i), dtype) * (descending ? -1 : 1);
        right &= order < 0 || (order == 0 && positions[i - 1] < positions[i]);
    }
    CHECK_THAT(right, "sort of %s (%d, %d)", tl_dtype_name(dtype), (int)rows, (int)length);
    free(in.data);
    free(out.data);
    free(positions);
}

static scalar next_total(scan_op op, bool real, scalar total, scalar x) {
    if (op == SCAN_LOGSUMEXP) return (scalar){.real = log(exp(total.real) + exp(x.real))};
    if (real) return (scalar){.real = op == SCAN_SUM ? total.real + x.real : total.real * x.real};
    uint64_t a = (uint64_t)total.integer, b = (uint64_t)x.integer;
    return (scalar){.integer = (int64_t)(op == SCAN_SUM ? a + b : a * b)};
}

static bool column_is_right(const scan_args *args, const operand *in, const operand *out, int64_t start) {
    bool real = is_floating(args->dtype), extreme = args->op == SCAN_MAX || args->op == SCAN_MIN;
    scalar total = at(in, start);
    for (int64_t row = 0, place = 0; row < args->length; row++) {
        int64_t i = start + row * args->inner;
        scalar x = at(in, i);
        bool wins = (real && isnan(x.real)) || (!(real && isnan(total.real)) &&
                                                compare(x, total, args->dtype) * (args->op == SCAN_MAX ? 1 : -1) >= 0);
        if (extreme && wins) place = row;
        if (row > 0) total = !extreme ? next_total(args->op, real, total, x) : wins ? x : total;
        scalar expected = scalar_cast(total, real ? TL_FLOAT64 : TL_INT64, args->dtype);
        if (extreme && args->positions[i] != place) return false;
        if (args->op == SCAN_LOGSUMEXP ? !is_near(at(out, i).real, expected.real, 1e-10)
                                       : !same_value(at(out, i), expected, args->dtype))
            return false;
    }
    return true;
}

static void check_scan(scan_op op, tl_dtype dtype, const int64_t size[3]) {
    int64_t count = product(size, 3);
    operand in = random_array(dtype, count), out = clone_operand(in, count);
    for (int64_t i = 0; is_floating(dtype) && i < count; i++)
        if (op == SCAN_LOGSUMEXP || random_int(0, 200))
            scalar_store(element(&in, i), dtype,
                         (scalar){.real = i % 9 || op != SCAN_LOGSUMEXP ? random_real(-2, 2) : -INFINITY});
    scan_args args = {op, dtype, size[0], size[1], size[2], in.data, out.data, malloc(count * sizeof(int64_t))};
    CHECK_OK(cpu_scan(NULL, &args));
    bool right = true;
    for (int64_t column = 0; right && column < size[0] * size[2]; column++)
        right = column_is_right(&args, &in, &out, column / size[2] * size[1] * size[2] + column % size[2]);
    CHECK_THAT(right, "scan %d of %s %s", op, tl_dtype_name(dtype), ints_str((tl_ints){3, size}));
    free(in.data);
    free(out.data);
    free(args.positions);
}

int main(void) {
    static const int64_t lengths[] = {1, 2, 17, 48, 49, 300, 5000};
    static const int64_t sizes[][3] = {{1, 1, 1}, {3, 2500, 1}, {2, 400, 7}, {2, 20, 1100}, {300, 3, 2}};
    tl_set_num_threads(3);
    for (tl_dtype dtype = TL_BOOL; dtype <= TL_FLOAT64; dtype++) {
        for (int i = 0; i < 2 * COUNT_OF(lengths); i++) check_sort(dtype, 3, lengths[i / 2], i % 2);
        for (scan_op op = SCAN_SUM; op <= (dtype == TL_FLOAT64 ? SCAN_LOGSUMEXP : SCAN_MIN); op++)
            for (int i = 0; i < COUNT_OF(sizes); i++) check_scan(op, dtype, sizes[i]);
    }
    return check_status();
}
