/* Gather and scatter against loops that take one element at a time. */
#include "programs.h"

static void *picked(const index_args *args, int64_t position) {
    int64_t offset = offset_at(&args->table, args->ndim, args->size, position);
    for (int k = 0; k < args->index_count; k++) {
        const operand *values = &args->indices[k].values;
        int64_t index = *(int64_t *)element(values, offset_at(values, args->ndim, args->size, position));
        offset += (index < 0 ? index + args->indices[k].bound : index) * args->indices[k].table_stride;
    }
    return element(&args->table, offset);
}

static scalar combine(scatter_op op, bool real, scalar a, scalar b) {
    if (op == SCATTER_SET) return b;
    if (op == SCATTER_ADD && real) return (scalar){.real = a.real + b.real};
    if (op == SCATTER_MUL && real) return (scalar){.real = a.real * b.real};
    if (op == SCATTER_ADD) return (scalar){.integer = (int64_t)((uint64_t)a.integer + (uint64_t)b.integer)};
    if (op == SCATTER_MUL) return (scalar){.integer = (int64_t)((uint64_t)a.integer * (uint64_t)b.integer)};
    if (!real) return (a.integer > b.integer) == (op == SCATTER_MAX) ? a : b;
    return isnan(a.real) || (op == SCATTER_MAX ? a.real > b.real : a.real < b.real) ? a : b;
}

static void run_naively(const index_args *args, bool gather) {
    tl_dtype dtype = args->table.dtype;
    for (int64_t position = 0; position < product(args->size, args->ndim); position++) {
        void *dense = element(&args->dense, offset_at(&args->dense, args->ndim, args->size, position));
        void *table = picked(args, position);
        scalar a = scalar_load(table, dtype), b = scalar_load(dense, dtype);
        scalar_store(gather ? dense : table, dtype, gather ? a : combine(args->op, is_floating(dtype), a, b));
    }
}

/* table[:, i, j, :] with indices that have the middle dimension, and perhaps the others. Gives the table's length. */
static int64_t make_problem(index_args *args, int round, bool gather) {
    static const int64_t lengths[] = {1, 1, 3, 16, 50, 130};
    int64_t outer = random_int(1, 3), length = lengths[random_int(0, COUNT_OF(lengths) - 1)], stride = length;
    *args = (index_args){.ndim = 3,
                         .size = {outer, random_int(1, round % 8 < 2 ? 600 : 20), length},
                         .index_count = (int)random_int(1, 2),
                         .wrap = random_int(0, 1),
                         .op = (scatter_op)random_int(SCATTER_SET, round % 3 ? SCATTER_ADD : SCATTER_MIN),
                         .bad_index = TL_ERR_INDEX};
    for (int k = 0; k < args->index_count; k++) {
        int64_t bound = random_int(1, 9), size[3] = {outer, args->size[1], round % 5 ? 1 : length};
        operand values = random_operand(TL_INT64, 3, size, true);
        if (size[2] == 1) values.stride[2] = 0;
        for (int64_t i = 0; i < extent(&values, 3, size); i++)
            *(int64_t *)element(&values, i) = random_int(args->wrap ? -bound : 0, bound - 1);
        args->indices[k].values = values;
        args->indices[k].bound = bound;
        args->indices[k].table_stride = stride;
        stride *= bound;
    }
    tl_dtype dtype = random_int(0, 1) ? TL_FLOAT32 : random_dtype();
    int64_t count = outer * stride;
    args->dense = random_operand(dtype, 3, args->size, !gather);
    args->table = (operand){random_operand(dtype, 1, &count, false).data, dtype, {stride, 0, 1}};
    return count;
}

static void check_round(int round) {
    bool gather = round % 2;
    index_args args;
    int64_t table_count = make_problem(&args, round, gather), dense_count = extent(&args.dense, 3, args.size);
    index_args expected = args;
    expected.dense = clone_operand(args.dense, dense_count);
    expected.table = clone_operand(args.table, table_count);
    if (round % 7 == 0) { /* the last index is bad, and a scatter may write nothing */
        const operand *values = &args.indices[0].values;
        *(int64_t *)element(values, extent(values, 3, args.size) - 1) = args.wrap ? args.indices[0].bound : -1;
        CHECK((gather ? cpu_gather : cpu_scatter)(NULL, &args) == TL_ERR_INDEX);
        CHECK(strstr(tl_last_error(), "out of bounds"));
    } else {
        run_naively(&expected, gather);
        CHECK_OK((gather ? cpu_gather : cpu_scatter)(NULL, &args));
    }
    bool is_dropped = gather && round % 7 == 0; /* the result of a gather that fails */
    CHECK_THAT(is_dropped || same_elements(&args.dense, &expected.dense, dense_count), "round %d: dense", round);
    CHECK_THAT(same_elements(&args.table, &expected.table, table_count), "round %d: table", round);
    for (int k = 0; k < args.index_count; k++) free(args.indices[k].values.data);
    free(args.dense.data);
    free(args.table.data);
    free(expected.dense.data);
    free(expected.table.data);
}

int main(void) {
    tl_set_num_threads(3);
    for (int round = 0; round < 800; round++) check_round(round);
    return check_status();
}
