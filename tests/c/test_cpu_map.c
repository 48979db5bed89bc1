/* Random programs over random operands, against an interpreter that takes one element at a time. */
#include "cpu/map_loops.h"
#include "programs.h"

static const int exact_functions[] = {FN_copy, FN_neg, FN_relu,       FN_add,        FN_sub,   FN_mul,
                                      FN_eq,   FN_lt,  FN_maximum,    FN_minimum,    FN_where, FN_bitwise_and,
                                      FN_ne,   FN_le,  FN_bitwise_or, FN_bitwise_xor};

/* A float32 sum or product that is first rounded to double still rounds correctly. */
static double apply_real(int fn, double a, double b, double c) {
    switch (fn) {
    case FN_neg: return -a;
    case FN_relu: return a < 0 ? 0 : a;
    case FN_add: return a + b;
    case FN_sub: return a - b;
    case FN_mul: return a * b;
    case FN_eq: return a == b;
    case FN_ne: return a != b;
    case FN_lt: return a < b;
    case FN_le: return a <= b;
    case FN_maximum: return isnan(a) || a > b ? a : b;
    case FN_minimum: return isnan(a) || a < b ? a : b;
    case FN_where: return a != 0 ? b : c;
    default: return a;
    }
}

static uint64_t apply_integer(int fn, int64_t a, int64_t b, int64_t c) {
    switch (fn) {
    case FN_neg: return -(uint64_t)a;
    case FN_relu: return max64(a, 0);
    case FN_add: return (uint64_t)a + (uint64_t)b;
    case FN_sub: return (uint64_t)a - (uint64_t)b;
    case FN_mul: return (uint64_t)a * (uint64_t)b;
    case FN_eq: return a == b;
    case FN_ne: return a != b;
    case FN_lt: return a < b;
    case FN_le: return a <= b;
    case FN_maximum: return max64(a, b);
    case FN_minimum: return min64(a, b);
    case FN_where: return a ? b : c;
    case FN_bitwise_and: return a & b;
    case FN_bitwise_or: return a | b;
    case FN_bitwise_xor: return a ^ b;
    default: return a;
    }
}

static scalar apply(const map_args *map, const step *s, const scalar *values) {
    scalar in[3] = {{0}}, out;
    for (int k = 0; k < scalar_fn_table[s->fn].arity; k++)
        in[k] = scalar_cast(values[s->arg[k]], dtype_of(map, s->arg[k]), s->math);
    if (s->math == TL_INT64)
        out.integer = (int64_t)apply_integer(s->fn, in[0].integer, in[1].integer, in[2].integer);
    else
        out.real = apply_real(s->fn, in[0].real, in[1].real, in[2].real);
    return scalar_cast(scalar_cast(out, s->math, s->math), s->math, s->dtype);
}

static void interpret(const map_args *map, int64_t position) {
    scalar values[MAX_STEPS];
    for (int i = 0; i < map->code.count; i++) {
        const step *s = &map->code.steps[i];
        if (s->fn < FN_COUNT) {
            values[i] = apply(map, s, values);
        } else if (s->fn == STEP_CONSTANT) {
            values[i] = scalar_cast(map->constants[s->arg[0]], s->dtype, s->dtype);
        } else {
            const operand *of = &map->operands[s->arg[0]];
            int64_t offset = offset_at(of, map->ndim, map->size, position);
            if (s->fn == STEP_INDEX) values[i].integer = offset;
            if (s->fn == STEP_LOAD) values[i] = scalar_load(element(of, offset), of->dtype);
            if (s->fn == STEP_STORE) scalar_store(element(of, offset), of->dtype, values[s->arg[1]]);
        }
    }
}

/* Runs the map both ways, compares all of every operand's memory, and frees it. */
static void check_map(map_args *map, int round) {
    map_args expected = *map;
    for (int k = 0; k < map->operand_count; k++)
        expected.operands[k] = clone_operand(map->operands[k], extent(&map->operands[k], map->ndim, map->size));
    for (int64_t position = 0; position < product(map->size, map->ndim); position++) interpret(&expected, position);
    CHECK_OK(cpu_map(NULL, map));
    for (int k = 0; k < map->operand_count; k++) {
        int64_t count = extent(&map->operands[k], map->ndim, map->size);
        CHECK_THAT(same_elements(&map->operands[k], &expected.operands[k], count), "round %d, operand %d", round, k);
        free(map->operands[k].data);
        free(expected.operands[k].data);
    }
}

static map_args random_shape(int64_t most) {
    static const int64_t sizes[] = {1, 2, 3, 5, 8, 16, 24, 49, 64, 70, 131, 512, 1040};
    map_args map = {.ndim = (int)random_int(1, 4)};
    do {
        for (int d = 0; d < map.ndim; d++) map.size[d] = sizes[random_int(0, COUNT_OF(sizes) - 1)];
    } while (product(map.size, map.ndim) > most);
    return map;
}

static int add_random_operand(map_args *map, tl_dtype dtype, bool may_broadcast) {
    map->operands[map->operand_count] = random_operand(dtype, map->ndim, map->size, may_broadcast);
    return map->operand_count++;
}

static tl_dtype usually(tl_dtype common) { return random_int(0, 2) ? common : random_dtype(); }

static void add_random_function(map_args *map, tl_dtype common) {
    int fn = exact_functions[random_int(0, COUNT_OF(exact_functions) - 1)], in[3] = {0};
    const scalar_fn_row *row = &scalar_fn_table[fn];
    for (int k = 0; k < row->arity; k++) in[k] = (int)random_int(0, map->code.count - 1);
    tl_dtype dtype = usually(common), math = row->result == RESULT_BITWISE ? TL_INT64 : math_dtype(usually(dtype));
    add_step(map, fn, math, row->result == RESULT_BOOL ? TL_BOOL : dtype, in[0], in[1], in[2]);
}

static void test_random_program(int round) {
    map_args map = random_shape(round % 50 ? 3000 : 70000);
    tl_dtype common = round % 2 ? TL_FLOAT32 : round % 4 ? TL_BOOL : random_dtype();
    int in_place = (int)random_int(0, 2), stored[4], values[4], stores = 0;
    for (int k = 0; k < in_place + 2; k++) add_load(&map, add_random_operand(&map, usually(common), k >= in_place));
    if (round % 5 == 0) add_step(&map, STEP_INDEX, TL_INT64, TL_INT64, add_random_operand(&map, TL_INT64, true), 0, 0);
    tl_dtype kind = math_dtype(usually(common));
    add_constant(&map, kind, random_value(kind));
    for (int64_t left = round % 97 ? random_int(0, 10) : 80; left > 0; left--) add_random_function(&map, common);
    for (int last = map.code.count - 1; stores < in_place + round % 2 || stores == 0; stores++) {
        int value = (int)(stores == 0 && round % 3 ? last : random_int(0, last));
        stored[stores] = stores < in_place ? stores : add_random_operand(&map, dtype_of(&map, value), false);
        tl_dtype dtype = map.operands[stored[stores]].dtype;
        bool fits = dtype == dtype_of(&map, value);
        values[stores] = fits ? value : add_step(&map, FN_copy, math_dtype(dtype_of(&map, value)), dtype, value, 0, 0);
    }
    for (int k = 0; k < stores; k++) add_store(&map, stored[k], values[k]);
    check_map(&map, round);
}

static void test_random_copy(int round) {
    map_args map = random_shape(round % 20 ? 6000 : 150000);
    tl_dtype dtype = round % 2 ? TL_FLOAT32 : random_dtype();
    int value = add_load(&map, add_random_operand(&map, dtype, true));
    add_store(&map, add_random_operand(&map, dtype, false), value);
    check_map(&map, round);
}

/* Both arrays end with their last element, so that the sanitizer sees any access beyond. */
static void test_copies_of_short_rows(void) {
    for (int round = 0; round < 3000; round++) {
        int64_t count = round % 8 ? random_int(1, 9) : random_int(30, 99), rows = random_int(1, 120);
        strided_rows from = {NULL, random_int(0, 17), random_int(0, 8)};
        int64_t span = (rows - 1) * from.row_stride + (count - 1) * from.stride + 1;
        uint32_t *in = from.data = malloc(span * sizeof *in), *out = calloc(rows * count, sizeof *out);
        for (int64_t i = 0; i < span; i++) in[i] = (uint32_t)random_bits();
        copy_loop_for(sizeof *in)(&(strided_rows){out, count, 1}, &from, rows, count);
        int64_t wrong = 0;
        for (int64_t i = 0; i < rows * count; i++)
            wrong += out[i] != in[i / count * from.row_stride + i % count * from.stride];
        CHECK(wrong == 0);
        free(in);
        free(out);
    }
}

static void test_a_copy_keeps_every_bit_pattern(void) {
    enum { COUNT = 1 << 16 };
    static uint16_t in[COUNT], out[COUNT];
    for (int i = 0; i < COUNT; i++) in[i] = (uint16_t)i;
    map_args map = {.ndim = 1, .size = {COUNT}};
    int value = add_step(&map, FN_copy, TL_FLOAT32, TL_FLOAT16, add_load(&map, add_dense(&map, in, TL_FLOAT16)), 0, 0);
    add_store(&map, add_dense(&map, out, TL_FLOAT16), value);
    CHECK_OK(cpu_map(NULL, &map));
    CHECK(memcmp(in, out, sizeof in) == 0);
}

int main(void) {
    tl_set_num_threads(3);
    for (int round = 0; round < 1500; round++) test_random_program(round);
    for (int round = 0; round < 600; round++) test_random_copy(round);
    test_copies_of_short_rows();
    test_a_copy_keeps_every_bit_pattern();
    return check_status();
}
