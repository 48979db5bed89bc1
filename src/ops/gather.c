/* Gathering and scattering along one dimension. */
#include "ops/gather.h"

#include "ops/create.h"
#include "ops/layer.h"

static tl_tensor *with_a_dimension(tl_tensor *t) {
    return t && t->ndim == 0 ? tensor_view(t, SHAPE(1), (int64_t[]){1}, t->offset) : t;
}

tl_status check_index_dtype(const tl_tensor *index) {
    if (index->dtype == TL_INT64 || index->dtype == TL_INT32 || numel(index) == 0) return TL_OK;
    return tl_fail(TL_ERR_DTYPE, "the index must be int64 (Long) or int32, not %s", dtype_str(index));
}

/* The index has the table's dimensions, and is no larger in any but `dim`, which it picks along. */
static tl_status plan_along(tl_tensor *table, int64_t *dim, tl_tensor *index, tl_status bad_index, indexing *how) {
    RETURNS(tl_status);
    NEED((table = with_a_dimension(table)) && (index = with_a_dimension(index)));
    CHECK(wrap_dim(dim, table->ndim) || check_index_dtype(index));
    *how = (indexing){.count = 1, .indices = {tl_cast(index, TL_INT64)}, .dims = {(int)*dim}, .bad_index = bad_index};
    if (numel(index) == 0) return TL_OK;
    bool fits = index->ndim == table->ndim;
    for (int i = 0; fits && i < table->ndim; i++) {
        how->follows[i] = (int8_t)(i == *dim ? -1 : i);
        fits = i == *dim || index->size[i] <= table->size[i];
    }
    REQUIRE(fits, TL_ERR_SHAPE,
            "an index of shape %s must have as many dimensions as shape %s, and be no larger in any but %d",
            shape_str(index), shape_str(table), (int)*dim);
    return TL_OK;
}

void picked_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = tl_scatter_add_(tl_zeros(input_size(b, 0), options_of(g)), *(const int64_t *)b->attrs, saved(b, 0), g);
}

tl_tensor *gather_along(tl_tensor *t, int64_t dim, tl_tensor *index, tl_status bad_index) {
    RETURNS(tl_tensor *);
    indexing how;
    CHECK(plan_along(t, &dim, index, bad_index, &how));
    tl_tensor *y = exec_gather(sizes(index), with_a_dimension(t), &how);
    return record(y, picked_grad, INPUTS(t), SAVE(index), ATTRS(dim));
}

tl_tensor *tl_gather(tl_tensor *t, int64_t dim, tl_tensor *index) {
    OP("gather", t, index);
    return RESULT(gather_along(t, dim, index, TL_ERR_ARGUMENT));
}

typedef struct {
    int64_t dim;
    scatter_op op;
} scattering;

/* For SCATTER_SET and SCATTER_ADD. */
static void scatter_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const scattering *s = b->attrs;
    if (b->needs[0]) d[0] = s->op == SCATTER_ADD ? g : tl_scatter(g, s->dim, saved(b, 0), whole(0));
    if (b->needs[1]) d[1] = tl_reshape(tl_gather(g, s->dim, saved(b, 0)), input_size(b, 1));
}

/* A number for each position of the index, or the corner of a tensor that the index covers. */
static tl_tensor *source_for(const tl_tensor *t, tl_tensor *source, const tl_tensor *index) {
    RETURNS(tl_tensor *);
    NEED(t && source && index);
    if (source->is_number) return tl_expand(tl_full(SCALAR_SHAPE, source, options_of(t)), sizes(index));
    REQUIRE(source->dtype == t->dtype, TL_ERR_DTYPE,
            "the dtypes must match, but the destination is %s and the source %s", dtype_str(t), dtype_str(source));
    if (same_shape(source, index)) return source;
    if (numel(index) == 0)
        return tl_reshape(tl_narrow(tl_reshape(source, SHAPE(numel(source))), 0, 0, 0), sizes(index));
    if (source->ndim <= 1 && index->ndim <= 1)
        return tl_reshape(tl_narrow(tl_reshape(source, SHAPE(-1)), 0, 0, numel(index)), sizes(index));
    REQUIRE(source->ndim == index->ndim, TL_ERR_SHAPE,
            "the index (shape %s) and the source (shape %s) must have as many dimensions", shape_str(index),
            shape_str(source));
    for (int i = 0; i < index->ndim; i++) source = tl_narrow(source, i, 0, index->size[i]);
    return source;
}

tl_tensor *scatter_along(scatter_op op, tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source,
                         tl_status bad_index) {
    RETURNS(tl_tensor *);
    indexing how;
    CHECK(plan_along(t, &dim, index, bad_index, &how));
    NEED(source = source_for(t, source, index));
    CHECK(check_writable(t, needs_grad(source)));
    CHECK(exec_scatter(op, with_a_dimension(t), with_a_dimension(source), &how));
    scattering s = {dim, op};
    return record_write(t, scatter_grad, INPUTS(t, source), SAVE(index), ATTRS(s));
}

tl_tensor *tl_scatter_(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source) {
    OP("scatter_", t, index, source);
    return RESULT(scatter_along(SCATTER_SET, t, dim, index, source, TL_ERR_ARGUMENT));
}

tl_tensor *tl_scatter_add_(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source) {
    OP("scatter_add_", t, index, source);
    return RESULT(scatter_along(SCATTER_ADD, t, dim, index, source, TL_ERR_ARGUMENT));
}

tl_tensor *tl_scatter(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source) {
    OP("scatter", t, index, source);
    return RESULT(tl_scatter_(tl_clone(t, TL_CONTIGUOUS_FORMAT), dim, index, source));
}

tl_tensor *tl_scatter_add(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source) {
    OP("scatter_add", t, index, source);
    return RESULT(tl_scatter_add_(tl_clone(t, TL_CONTIGUOUS_FORMAT), dim, index, source));
}

/* Ties share the gradient. A start that was left out counts among them, as in PyTorch. */
static void extreme_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    int64_t dim = *(const int64_t *)b->attrs;
    tl_tensor *index = saved(b, 2), *y = saved(b, 3), *start_wins = tl_cast(tl_eq(saved(b, 0), y), g->dtype);
    tl_tensor *source_wins = tl_cast(tl_eq(saved(b, 1), tl_gather(y, dim, index)), g->dtype);
    tl_tensor *share = tl_div(g, tl_scatter_add(start_wins, dim, index, source_wins));
    if (b->needs[0]) d[0] = tl_mul(share, start_wins);
    if (b->needs[1]) d[1] = tl_mul(tl_gather(share, dim, index), source_wins);
}

/* Each factor gets the product of the others, which a zero among them cannot be divided out of. */
static void product_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    int64_t dim = *(const int64_t *)b->attrs;
    tl_tensor *index = saved(b, 2), *zero[2], *nonzero[2];
    for (int i = 0; i < 2; i++) {
        zero[i] = tl_eq(saved(b, i), num(0));
        nonzero[i] = tl_where(zero[i], num(1), saved(b, i));
        zero[i] = tl_cast(zero[i], TL_INT64);
    }
    tl_tensor *zeros = tl_scatter_add(zero[0], dim, index, zero[1]);
    tl_tensor *all = tl_mul(g, tl_scatter_reduce(nonzero[0], dim, index, nonzero[1], "prod", true));
    if (b->needs[0]) d[0] = tl_where(tl_eq(zeros, zero[0]), tl_div(all, nonzero[0]), num(0));
    if (b->needs[1])
        d[1] = tl_where(tl_eq(tl_gather(zeros, dim, index), zero[1]), tl_div(tl_gather(all, dim, index), nonzero[1]),
                        num(0));
}

static tl_tensor *combined(scatter_op op, tl_tensor *start, int64_t dim, tl_tensor *index, tl_tensor *source) {
    NO_GRAD;
    return scatter_along(op, tl_clone(start, TL_CONTIGUOUS_FORMAT), dim, index, source, TL_ERR_ARGUMENT);
}

static tl_tensor *scatter_mean(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source, bool include_self) {
    tl_tensor *counts = tl_full_like(t, whole(include_self), (tl_options){.dtype = TL_INT64}, TL_PRESERVE_FORMAT);
    counts = tl_clamp(tl_scatter_add_(counts, dim, index, whole(1)), whole(1), TL_NONE);
    tl_tensor *sums = tl_scatter_reduce(t, dim, index, source, "sum", include_self);
    return tl_cast(is_inexact(t->dtype) ? tl_div(widened(sums), counts) : tl_floor_divide(sums, counts), t->dtype);
}

tl_tensor *tl_scatter_reduce(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source, const char *reduce,
                             bool include_self) {
    OP("scatter_reduce", t, index, source);
    static const scatter_op ops[] = {SCATTER_ADD, SCATTER_MUL, SCATTER_MAX, SCATTER_MIN, SCATTER_ADD, SCATTER_MUL};
    int choice;
    CHECK(CHOOSE(&choice, TL_ERR_ARGUMENT, reduce, "sum", "prod", "amax", "amin", "add", "multiply", "mean"));
    if (choice == COUNT_OF(ops)) return RESULT(scatter_mean(t, dim, index, source, include_self));
    scatter_op op = ops[choice];
    source = source_for(t, source, index);
    bool is_extreme = op == SCATTER_MAX || op == SCATTER_MIN;
    tl_tensor *start =
        include_self ? t : tl_scatter(t, dim, index, is_extreme ? tl_detach(source) : whole(op == SCATTER_MUL));
    if (op == SCATTER_ADD) return RESULT(tl_scatter_add(start, dim, index, source));
    tl_tensor *y = combined(op, start, dim, index, source);
    if (!is_extreme)
        return RESULT(record(y, product_grad, INPUTS(start, source), SAVE(start, source, index), ATTRS(dim)));
    return RESULT(record(y, extreme_grad, INPUTS(start, source), SAVE(t, source, index, y), ATTRS(dim)));
}

tl_tensor *tl_take_along_dim(tl_tensor *t, tl_tensor *index, int64_t dim) {
    OP("take_along_dim", t, index);
    REQUIRE(index->dtype == TL_INT64, TL_ERR_DTYPE, "the indices must be int64, not %s", dtype_str(index));
    if (dim == TL_ABSENT)
        return RESULT(tl_take_along_dim(tl_reshape(t, SHAPE(numel(t))), tl_reshape(index, SHAPE(numel(index))), 0));
    REQUIRE(t->ndim == index->ndim, TL_ERR_SHAPE, "shapes %s and %s must have as many dimensions", shape_str(t),
            shape_str(index));
    CHECK(wrap_dim(&dim, t->ndim));
    dim_list size = to_list(sizes(t)), other = to_list(sizes(index));
    for (int i = 0; i < t->ndim; i++)
        if (i != dim) size.items[i] = other.items[i] = t->size[i] == 1 ? index->size[i] : t->size[i];
    index = tl_where(tl_lt(index, whole(0)), tl_add(index, whole(size_at(t, dim))), index);
    return RESULT(tl_gather(tl_expand(t, as_ints(&size)), dim, tl_expand(index, as_ints(&other))));
}
