/* Queueing reduces, and choosing the order of their arithmetic. */
#include <math.h>

#include "core/path.h"
#include "exec/complex.h"
#include "exec/copies.h"
#include "exec/map.h"

/* Fewer elements than this do not fill a vector. */
enum { FEW = 8, LONG_RUN = 64 };

static bool has_bit(uint32_t bits, int i) { return bits >> i & 1; }
static bool finds_position(reduce_op op) { return op == REDUCE_ARGMAX || op == REDUCE_ARGMIN; }

/* The order depends on the operand's shape and physical strides alone, so that fusion cannot change a bit. Runs lie
 * along the rows if memory does, and else down the columns, unless too few of either are adjacent for a vector. */
static void choose_order(instruction *it) {
    const int64_t *stride = it->uses[0].stride;
    const int ndim = it->shape.count;
    const uint32_t dims = it->reduce.dims;
    const dim_order memory = order_by_strides(as_ints(&it->shape), &stride, 1);
    int64_t runs = product(it->reduce.kept.items, it->reduce.kept.count);
    int64_t length = product(it->shape.items, ndim) / runs;
    int64_t adjacent_runs = 1;
    for (int i = ndim - 1; !has_bit(dims, memory.dims[i]); i--) adjacent_runs *= it->shape.items[(int)memory.dims[i]];
    bool along_rows =
        adjacent_runs == 1 ? length >= FEW || runs <= length : adjacent_runs < FEW && length >= min64(runs, LONG_RUN);
    if (along_rows && adjacent_runs > 1) note_path("any: reduce takes a few adjacent runs one by one");
    it->reduce.along_rows = along_rows;

    int count = 0;
    for (int side = 0; side < 2; side++) {
        bool reduced = side == along_rows;
        dim_order order = reduced && finds_position(it->reduce.op) ? row_major_order() : memory;
        for (int i = 0; i < ndim; i++)
            if (has_bit(dims, order.dims[i]) == reduced) it->reduce.order.dims[count++] = order.dims[i];
    }
}

static tl_status push_one_reduce(queue *q, reduce_op op, tl_tensor *x, uint32_t dims, tl_pair out) {
    if (!x || !out.first || !out.second) return tl_last_status();
    TRY(settle_for(q, x));
    instruction *it = instruction_new(DO_reduce, 3, 0);
    if (!it) return TL_ERR_MEMORY;
    drop_unit_dims(&it->shape, sizes(x));
    drop_unit_dims(&it->reduce.kept, sizes(out.first));
    it->reduce.op = op;
    it->reduce.dims = 0;
    for (int i = 0, kept = 0; i < x->ndim; i++)
        if (x->size[i] != 1) it->reduce.dims |= (uint32_t)has_bit(dims, i) << kept++;
    add_use(it, x, sizes(x), &it->shape);
    for (int i = 0; i < 1 + given(out.second); i++) {
        use *written = add_use(it, i ? out.second : out.first, sizes(out.first), &it->reduce.kept);
        written->writes = written->creates = true;
    }
    choose_order(it);
    return queue_push(q, it);
}

static tl_status push_reduce(reduce_op op, tl_tensor *x, uint32_t dims, tl_pair out) {
    LOCK(q, queue_of(x->device));
    if (!has_copies(x)) return push_one_reduce(q, op, x, dims, out);
    level_list levels = {0};
    TRY(add_levels_of(&levels, x));
    TRY(spread_over(q, out.first, &levels));
    if (given(out.second)) TRY(spread_over(q, out.second, &levels));
    tl_pair all = {across(out.first, &levels, out.first->ndim), across(out.second, &levels, out.first->ndim)};
    return push_one_reduce(q, op, across(x, &levels, x->ndim), dims << levels.count, all);
}

/* A run of one element is its own result. */
static tl_status reduce_single(reduce_op op, tl_tensor *x, uint32_t dims, tl_pair out) {
    int64_t stride[TL_MAX_DIMS];
    for (int i = 0, kept = 0; i < x->ndim; i++)
        if (!has_bit(dims, i) || out.first->ndim == x->ndim) stride[kept++] = x->stride[i];
    tl_tensor *only = tensor_view(x, sizes(out.first), stride, x->offset);
    TRY(exec_copy(out.first, only));
    if (op == REDUCE_MOMENTS)
        return exec_copy(out.second, exec_map(FN_sub, x->dtype, x->dtype, TL_TENSORS(only, only)));
    return given(out.second) ? exec_copy(out.second, tl_integer(0)) : TL_OK;
}

static tl_status reduce_nothing(reduce_op op, tl_pair out) {
    if (op == REDUCE_SUM || op == REDUCE_PROD) return exec_copy(out.first, tl_integer(op == REDUCE_PROD));
    if (op != REDUCE_MOMENTS) return tl_fail(TL_ERR_SHAPE, "there is no extreme among no elements");
    TRY(exec_copy(out.first, tl_real(NAN)));
    return exec_copy(out.second, tl_real(NAN));
}

tl_pair exec_reduce(reduce_op op, tl_tensor *x, uint32_t dims, bool keep, tl_dtype dtype) {
    if (x && is_complex(x->dtype)) return complex_reduce(op, x, dims, keep, dtype);
    if (!x || check_arithmetic(x->dtype) != TL_OK) return (tl_pair){0};
    dim_list size = {0};
    int64_t length = 1;
    for (int i = 0; i < x->ndim; i++) {
        if (has_bit(dims, i)) length *= x->size[i];
        if (!has_bit(dims, i) || keep) size.items[size.count++] = has_bit(dims, i) ? 1 : x->size[i];
    }
    tl_pair out = {exec_empty(as_ints(&size), dtype, x->device), TL_NONE};
    if (finds_position(op) || op == REDUCE_MOMENTS)
        out.second = exec_empty(as_ints(&size), finds_position(op) ? TL_INT64 : dtype, x->device);
    if (!out.first || !out.second) return (tl_pair){0};
    tl_status status = numel(out.first) == 0 ? TL_OK
                       : length == 0         ? reduce_nothing(op, out)
                       : length == 1         ? reduce_single(op, x, dims, out)
                                             : push_reduce(op, x, dims, out);
    return status == TL_OK ? out : (tl_pair){0};
}
