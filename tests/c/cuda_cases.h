/* Seeded calls of the primitives, for the tests of the CUDA back end. Each case takes its number, which picks the op
 * and the dtype in turn so that the first few cover them all, and hands its arguments to run_case. */
#ifndef TALLOW_TESTS_CUDA_CASES_H
#define TALLOW_TESTS_CUDA_CASES_H

#include "programs.h"

typedef enum { MAP, REDUCE, SCAN, SORT, GATHER, SCATTER, MATMUL, CONV, POOL, SOFTMAX } primitive;

typedef union {
    map_args map;
    reduce_args reduce;
    scan_args scan;
    sort_args sort;
    index_args index;
    matmul_args matmul;
    conv_args conv;
    pool_args pool;
    softmax_args softmax;
} any_args;

/* The test supplies this. Floats may differ by `slack` roundings of numbers near 1; with 0 the bits must be equal. */
static void run_case(primitive which, const any_args *args, double slack, const char *what);

static inline tl_status call(const tl_backend *on, tl_stream *stream, primitive which, const any_args *args) {
    switch (which) {
    case MAP: return on->map(stream, &args->map);
    case REDUCE: return on->reduce(stream, &args->reduce);
    case SCAN: return on->scan(stream, &args->scan);
    case SORT: return on->sort(stream, &args->sort);
    case GATHER: return on->gather(stream, &args->index);
    case SCATTER: return on->scatter(stream, &args->index);
    case MATMUL: return on->matmul(stream, &args->matmul);
    case CONV: return on->conv(stream, &args->conv);
    case SOFTMAX: return on->softmax(stream, &args->softmax);
    default: return on->pool(stream, &args->pool);
    }
}

/* The host memory of the current case. */
static operand buffers[2 * MAX_OPERANDS];
static int64_t buffer_counts[2 * MAX_OPERANDS];
static int buffer_count;

static inline void free_buffers(void) {
    while (buffer_count > 0) free(buffers[--buffer_count].data);
}

/* WILD has infinities and NaNs, FEW has ties, TAME lies in [-1, 1], and products of NEAR_ONE stay finite. */
typedef enum { WILD, FEW, TAME, NEAR_ONE } flavour;

static inline scalar flavoured_value(tl_dtype dtype, flavour kind) {
    if (kind == WILD) return random_value(dtype);
    if (!is_floating(dtype))
        return (scalar){.integer = kind == NEAR_ONE ? 2 * random_int(-1, 1) + 1 : random_int(-9, 9)};
    if (kind == FEW) return (scalar){.real = random_int(0, 2000) ? (double)random_int(-40, 40) : NAN};
    return (scalar){.real = kind == TAME ? random_real(-1, 1) : 1 + (double)random_int(-1, 1) / 128};
}

static inline void *new_buffer(tl_dtype dtype, int64_t count, flavour kind) {
    operand made = {.data = calloc((uint32_t)count, itemsize(dtype)), .dtype = dtype};
    for (int64_t i = 0; i < count; i++) scalar_store(element(&made, i), dtype, flavoured_value(dtype, kind));
    buffers[buffer_count] = made;
    buffer_counts[buffer_count++] = count;
    return made.data;
}

/* Dense, or if `odd` perhaps with its dimensions turned or spaced. An input may be broadcast. */
static inline operand new_operand(tl_dtype dtype, int ndim, const int64_t *size, flavour kind, bool odd, bool input) {
    operand made = {.dtype = dtype};
    int64_t stride = 1, turn = odd && random_int(0, 1) ? random_int(0, ndim - 1) : 0;
    bool broadcasts = input && random_int(0, 1);
    for (int k = ndim - 1; k >= 0; k--) {
        int64_t d = (k + turn) % ndim;
        if (broadcasts && random_int(0, 1)) continue;
        made.stride[d] = stride += odd && random_int(0, 3) == 0;
        stride *= size[d];
    }
    made.data = new_buffer(dtype, extent(&made, ndim, size), kind);
    return made;
}

static inline int load_new(map_args *map, tl_dtype dtype, flavour kind, bool odd, bool may_broadcast) {
    map->operands[map->operand_count] = new_operand(dtype, map->ndim, map->size, kind, odd, may_broadcast);
    return add_load(map, map->operand_count++);
}

static inline void store_new(map_args *map, int value, bool odd) {
    map->operands[map->operand_count] = new_operand(dtype_of(map, value), map->ndim, map->size, TAME, odd, false);
    add_store(map, map->operand_count++, value);
}

static inline tl_dtype nth_dtype(int n) { return (tl_dtype)(TL_BOOL + n % (TL_FLOAT64 - TL_BOOL + 1)); }
static inline tl_dtype nth_floating(int n) { return (tl_dtype)(TL_FLOAT16 + n % 4); }
static inline int64_t any_size(int64_t most) { return (int64_t)exp(random_real(0, log((double)most + 1))); }

/* Sizes with a product of up to about `most`; if `whole`, the last is a multiple of 8. */
static inline void pick_sizes(int64_t *size, int ndim, int64_t most, bool whole) {
    for (int d = ndim - 1; d >= 0; d--) {
        size[d] = d == 0 && random_int(0, 1) ? random_int((most + 1) / 2, most) : any_size(most);
        if (whole && d == ndim - 1) size[d] = round_up(size[d], 8);
        most = max64(most / size[d], 1);
    }
}

enum { FUNCTIONS_EACH = MAX_OPERANDS - 3, FUNCTION_CASES = 3 * ((FN_COUNT + FUNCTIONS_EACH - 1) / FUNCTIONS_EACH) };

static inline bool has_formula(int fn, tl_dtype math) {
    return scalar_fn_table[fn].result != (math == TL_INT64 ? RESULT_FLOATING : RESULT_BITWISE);
}

static inline int add_function(map_args *map, int fn, tl_dtype math, tl_dtype dtype, int a, int b, int c) {
    int arity = scalar_fn_table[fn].arity;
    return add_step(map, fn, math, dtype, a, arity > 1 ? b : 0, arity > 2 ? c : 0);
}

/* Every scalar function in every math dtype, several to a kernel. */
static inline void function_case(int number) {
    static const tl_dtype maths[] = {TL_FLOAT32, TL_FLOAT64, TL_INT64};
    tl_dtype math = maths[number % 3];
    any_args args = {.map = {.ndim = 1, .size = {4099}}};
    map_args *map = &args.map;
    for (int i = 0; i < 3; i++) load_new(map, math, math == TL_INT64 ? WILD : TAME, false, false);
    int order = add_constant(map, TL_INT64, (scalar){.integer = 1}), first = number / 3 * FUNCTIONS_EACH;
    for (int fn = first; fn < min64(first + FUNCTIONS_EACH, FN_COUNT); fn++)
        if (has_formula(fn, math) &&
            (fn < FN_bessel || fn == FN_ndtri)) /* one will show that special_math.h compiles */
            add_function(map, fn, math, math, 0, fn == FN_polygamma ? order : 1, 2);
    for (int value = order + 1, end = map->code.count; value < end; value++) store_new(map, value, false);
    if (map->operand_count > 3) run_case(MAP, &args, 16, format_text("functions from %s", scalar_fn_table[first].name));
}

/* A random program of the functions that round alike everywhere, with casts between any dtypes. */
static inline void map_case(int number) {
    static const int exact[] = {FN_copy, FN_add, FN_sub, FN_mul, FN_fma, FN_lt, FN_where, FN_relu, FN_floor, FN_neg};
    any_args args = {.map.ndim = 1 + number % 3};
    map_args *map = &args.map;
    bool odd = number % 4 == 3;
    pick_sizes(map->size, map->ndim, number % 5 == 1 ? 3000000 : 30000, !odd && number % 3);
    for (int i = 0; i < 3; i++) load_new(map, i == 0 ? nth_dtype(number) : random_dtype(), WILD, odd, i > 0);
    add_constant(map, TL_FLOAT32, (scalar){.real = 0.375});
    map->operands[map->operand_count] = (operand){NULL, TL_INT64, {3, 1, 2}};
    add_step(map, STEP_INDEX, TL_INT64, TL_INT64, map->operand_count++, 0, 0);
    int last = 0;
    for (int i = 0; i < 4; i++) {
        int fn = exact[random_int(0, COUNT_OF(exact) - 1)];
        tl_dtype dtype = i == 3 ? nth_dtype(number + 3) : random_dtype();
        last = add_function(map, fn, math_dtype(random_dtype()), dtype, last, i + 1, (int)random_int(0, 4));
    }
    int in_place = add_function(map, FN_add, math_dtype(dtype_of(map, 0)), dtype_of(map, 0), 0, 1, 0);
    store_new(map, last, odd);
    add_store(map, 0, in_place);
    run_case(MAP, &args, 0, format_text("map over %s", ints_str((tl_ints){map->ndim, map->size})));
}

static inline void transpose_case(int number) {
    int64_t batch = random_int(1, 3), height = random_int(16, 200), width = random_int(16, 200);
    any_args args = {.map = {.ndim = 3, .size = {batch, height, width}}};
    int value = load_new(&args.map, nth_dtype(3 * number + 6), WILD, false, false);
    store_new(&args.map, value, false);
    args.map.operands[number % 2].stride[1] = 1;
    args.map.operands[number % 2].stride[2] = height;
    run_case(MAP, &args, 0, "transpose");
}

static inline void add_reduction(reduce_args *reduce, reduce_op op, int value) {
    tl_dtype math = math_dtype(dtype_of(&reduce->front, value));
    int number = reduce->reduction_count++;
    reduce->reductions[number] = (reduced_step){op, value};
    add_step(&reduce->back, STEP_REDUCED, math, math, number, 0, 0);
    if (op == REDUCE_ARGMAX || op == REDUCE_ARGMIN) math = TL_INT64;
    if (op >= REDUCE_ARGMAX) add_step(&reduce->back, STEP_REDUCED, math, math, number, 1, 0);
}

/* The first four have all the ops in both directions. */
static inline void reduce_case(int number) {
    any_args args = {.reduce = {.along_rows = number % 2, .row_dims = 1 + (number % 7 == 5)}};
    reduce_args *reduce = &args.reduce;
    map_args *front = &reduce->front, *back = &reduce->back;
    bool odd = number % 5 == 4;
    front->ndim = reduce->row_dims + 1 + (number % 11 > 7);
    pick_sizes(front->size, front->ndim, number % 3 ? 2000000 : 20000, !odd && random_int(0, 2));
    if (number % 13 == 12) front->size[front->ndim - 1] = 1;
    reduce->rows = product(front->size, reduce->row_dims);
    reduce->columns = product(front->size + reduce->row_dims, front->ndim - reduce->row_dims);
    back->ndim = 1;
    back->size[0] = reduce->along_rows ? reduce->rows : reduce->columns;
    int64_t length = reduce->rows * reduce->columns / back->size[0];

    tl_dtype dtype = nth_dtype(number / 4 * 3 + 6);
    int x = load_new(front, dtype, number & 2 ? FEW : TAME, odd, false),
        other = load_new(front, dtype, NEAR_ONE, odd, true);
    int scaled = add_function(front, FN_mul, math_dtype(dtype), dtype, x, other, 0);
    if (number % 3 == 0) store_new(front, scaled, odd);
    if (number & 2) {
        for (reduce_op op = REDUCE_MAX; op <= REDUCE_ARGMIN; op++) add_reduction(reduce, op, scaled);
    } else {
        add_reduction(reduce, REDUCE_SUM, scaled);
        if (is_floating(dtype)) add_reduction(reduce, REDUCE_MOMENTS, x);
        if (!is_floating(dtype) || length < 1000 || number < 4) add_reduction(reduce, REDUCE_PROD, other);
    }
    int results = back->code.count, earlier = load_new(back, dtype_of(back, 0), TAME, odd, false);
    add_store(back, 0, add_function(back, FN_add, dtype_of(back, 0), dtype_of(back, 0), 0, earlier, 0));
    for (int value = 1; value < results; value++) store_new(back, value, odd);
    run_case(REDUCE, &args, 16 + 8 * sqrt((double)length),
             format_text("reduce %s %s", reduce->along_rows ? "along" : "down",
                         ints_str((tl_ints){front->ndim, front->size})));
}

static inline void scan_case(int number) {
    scan_op op = (scan_op)(number % 5);
    tl_dtype dtype = op == SCAN_LOGSUMEXP ? nth_floating(number / 5) : nth_dtype(number / 5 * 3 + 8 - op);
    int64_t length = op == SCAN_PROD ? any_size(3000) : random_int(0, 1) ? any_size(300) : random_int(2000, 300000);
    int64_t inner = number % 2 ? 1 : any_size(600000 / length), outer = any_size(600000 / length / inner);
    int64_t count = outer * length * inner;
    bool extreme = op == SCAN_MAX || op == SCAN_MIN;
    any_args args = {.scan = {op, dtype, outer, length, inner,
                              new_buffer(dtype, count,
                                         extreme           ? FEW
                                         : op == SCAN_PROD ? NEAR_ONE
                                                           : TAME),
                              new_buffer(dtype, count, TAME), extreme ? new_buffer(TL_INT64, count, TAME) : NULL}};
    run_case(SCAN, &args, 64 + sqrt((double)length),
             format_text("scan %d of %s", op, ints_str(TL_INTS(outer, length, inner))));
}

static inline void sort_case(int number) {
    tl_dtype dtype = nth_dtype(number + 7);
    int64_t length = number % 3 ? any_size(5000) : random_int(2048, 200000), rows = any_size(400000 / length);
    any_args args = {.sort = {dtype, rows, length, random_int(0, 1), new_buffer(dtype, rows * length, random_int(0, 1)),
                              new_buffer(dtype, rows * length, TAME), new_buffer(TL_INT64, rows * length, TAME)}};
    run_case(SORT, &args, 0, format_text("sort of %s", ints_str(TL_INTS(rows, length))));
}

static inline void softmax_case(int number) {
    int64_t columns = number % 2 ? any_size(20000) : 4 * any_size(100), rows = any_size(200000 / columns);
    any_args args = {.softmax = {TL_FLOAT32, TL_FLOAT32, rows, columns, number % 4 > 1,
                                 new_buffer(TL_FLOAT32, rows * columns, TAME),
                                 new_buffer(TL_FLOAT32, rows * columns, TAME), NULL, NULL}};
    run_case(SOFTMAX, &args, 32, format_text("softmax of %s", ints_str(TL_INTS(rows, columns))));
}

/* table[i, j, :], with indices that repeat. Whole numbers make a sum the same in any order. */
static inline void index_case(int number) {
    int kind = number % 6;
    tl_dtype dtype = nth_dtype(number / 6 * 3 + 7 - kind);
    int64_t picks = any_size(400), width = number % 4 < 2 ? 8 * any_size(20) : any_size(50), bounds[] = {9, 7};
    any_args args = {.index = {2, 2, {picks, width}, .wrap = true, .op = kind % 5, .bad_index = TL_ERR_INDEX}};
    index_args *index = &args.index;
    flavour values = kind == SCATTER_MUL ? NEAR_ONE : FEW;
    index->dense = new_operand(dtype, 2, index->size, values, number % 5 == 4, kind != 5 && number % 3 == 0);
    index->table = (operand){new_buffer(dtype, bounds[0] * bounds[1] * width, values), dtype, {0, 1}};
    for (int i = 0; i < 2; i++) {
        int64_t *picked = new_buffer(TL_INT64, picks, TAME);
        for (int64_t k = 0; k < picks; k++) picked[k] = random_int(-bounds[i], bounds[i] - 1);
        index->indices[i].values = (operand){picked, TL_INT64, {1, 0}};
        index->indices[i].bound = bounds[i];
        index->indices[i].table_stride = i == 0 ? bounds[1] * width : width;
        index->indices[i].dim = i;
    }
    for (int64_t k = 0; kind == SCATTER_ADD && is_half(dtype) && k < buffer_counts[0]; k++)
        scalar_store(element(&buffers[0], k), dtype, (scalar){.real = (double)random_int(-3, 3)});
    tl_set_setting(TL_SETTING_DETERMINISTIC, kind == SCATTER_SET || (kind == SCATTER_MUL && is_half(dtype)));
    run_case(kind == 5 ? GATHER : SCATTER, &args, 16,
             format_text("index %d of %s", kind, ints_str(TL_INTS(picks, width))));
    tl_set_setting(TL_SETTING_DETERMINISTIC, false);
}

static inline matrix new_matrix(tl_dtype dtype, int64_t batch, int64_t rows, int64_t columns) {
    bool turned = random_int(0, 1);
    int64_t leading = (turned ? rows : columns) + (random_int(0, 3) == 0), each = leading * (turned ? columns : rows);
    return (matrix){new_buffer(dtype, batch * each, TAME), random_int(0, 3) ? each : 0, turned ? 1 : leading,
                    turned ? leading : 1};
}

static inline void matmul_case(int number) {
    tl_dtype dtype = number % 8 == 0 ? nth_dtype(number / 8 % 5 + 1) : nth_floating(number);
    int64_t grain = random_int(0, 1) ? 8 : 1, batch = random_int(0, 1) ? 1 : any_size(5);
    int64_t m = grain * any_size(30), n = grain * any_size(30), k = grain * any_size(60);
    any_args args = {.matmul = {dtype, batch, m, n, .k = k}};
    args.matmul.a = new_matrix(dtype, batch, m, k);
    args.matmul.b = new_matrix(dtype, batch, k, n);
    args.matmul.bias = random_int(0, 1) ? new_buffer(dtype, n, TAME) : NULL;
    args.matmul.out = new_buffer(dtype, batch * m * n, FEW);
    run_case(MATMUL, &args, 16 + 8 * sqrt((double)k), format_text("matmul %s", ints_str(TL_INTS(batch, m, n, k))));
}

/* Over the last `ndim` dimensions. With `spare`, the input has room for more windows than the output takes. */
static inline window new_window(int ndim, bool dilates, bool spare) {
    window w;
    for (int d = 0; d < 3; d++) {
        bool used = d >= 3 - ndim;
        w.kernel[d] = used ? random_int(1, 3) : 1;
        w.stride[d] = used ? random_int(1, 2) : 1;
        w.dilation[d] = used && dilates ? random_int(1, 2) : 1;
        w.padding[d] = random_int(0, w.kernel[d] / 2);
        w.out[d] = used ? random_int(3, 9) : 1;
        w.in[d] = (w.out[d] - 1) * w.stride[d] + (w.kernel[d] - 1) * w.dilation[d] + 1 - 2 * w.padding[d];
        w.in[d] += spare && used ? w.stride[d] : random_int(0, w.stride[d] - 1);
    }
    return w;
}

/* The first three, and three of every twelve, are shapes that cuDNN does not take. */
static inline void conv_case(int number) {
    tl_dtype dtype = nth_floating(number / 3 + number / 12);
    int64_t groups = random_int(0, 2) ? 1 : random_int(2, 8), grain = random_int(0, 1) ? 8 : 1,
            batch = random_int(1, 3);
    int64_t ins = groups * grain * any_size(3), outs = groups * grain * any_size(3);
    window w = new_window((int)random_int(1, 3), random_int(0, 1), number % 12 < 3);
    any_args args = {.conv = {(conv_form)(number % 3), dtype, batch, ins, outs, groups, .window = w}};
    args.conv.x = new_buffer(dtype, batch * product(w.in, 3) * ins, TAME);
    args.conv.w = new_buffer(dtype, outs * product(w.kernel, 3) * ins / groups, TAME);
    args.conv.y = new_buffer(dtype, batch * product(w.out, 3) * outs, TAME);
    tl_set_setting(TL_SETTING_CONV_TF32, false);
    tl_set_setting(TL_SETTING_CONV_TUNING, number % 7 == 6);
    tl_set_setting(TL_SETTING_CONV_REPEATS, number % 5 == 4);
    run_case(CONV, &args, is_half(dtype) ? 0x1p17 : 1000,
             format_text("conv %d of %s, channels %s", number % 3, ints_str((tl_ints){3, w.in}),
                         ints_str(TL_INTS(ins, outs, groups))));
}

/* Forward, and then backward with the positions that it found. */
static inline void pool_case(int number) {
    pooling how = {number % 2, number % 3 == 1, random_int(0, 1), number % 8 == 6 ? 5 : 0};
    tl_dtype dtype = number % 16 == 15 ? TL_INT32 : nth_floating(number + number / 4);
    int64_t batch = random_int(1, 3), channels = number % 4 < 2 ? 8 * any_size(4) : any_size(5);
    window w = new_window((int)random_int(1, 3), how.maximum, false);
    if (how.adaptive) w.out[2] = random_int(1, 12);
    int64_t outputs = batch * product(w.out, 3) * channels;
    any_args args = {.pool = {how, false, dtype, batch, channels, .window = w}};
    args.pool.x = new_buffer(dtype, batch * product(w.in, 3) * channels, FEW);
    args.pool.y = new_buffer(dtype, outputs, TAME);
    args.pool.positions = how.maximum ? new_buffer(TL_INT64, outputs, TAME) : NULL;
    run_case(POOL, &args, 64, "pool");
    args.pool.backward = true;
    run_case(POOL, &args, 256, "pool backward");
}

#endif
