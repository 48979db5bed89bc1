/* Gathering and scattering along one dimension. */
#include "ops/op.h"

static tl_tensor *with_a_dimension(tl_tensor *t) {
    return t && t->ndim == 0 ? tensor_view(t, SHAPE(1), (int64_t[]){1}, t->offset) : t;
}

/* The index has the table's dimensions, and is no larger in any but `dim`, which it picks along. */
static tl_status plan_along(const tl_tensor *table, int64_t dim, tl_tensor *index, indexing *how) {
    RETURNS(tl_status);
    NEED(table && index);
    REQUIRE(index->dtype == TL_INT64 || index->dtype == TL_INT32 || numel(index) == 0, TL_ERR_DTYPE,
            "the index must be int64 or int32, not %s", dtype_str(index));
    *how =
        (indexing){.count = 1, .indices = {tl_cast(index, TL_INT64)}, .dims = {(int)dim}, .bad_index = TL_ERR_ARGUMENT};
    if (numel(index) == 0) return TL_OK;
    bool fits = index->ndim == table->ndim;
    for (int i = 0; fits && i < table->ndim; i++) {
        how->follows[i] = (int8_t)(i == dim ? -1 : i);
        fits = i == dim || index->size[i] <= table->size[i];
    }
    REQUIRE(fits, TL_ERR_SHAPE,
            "an index of shape %s must have as many dimensions as shape %s, and be no larger in any but %d",
            shape_str(index), shape_str(table), (int)dim);
    return TL_OK;
}

static void gather_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = tl_scatter_add_(tl_zeros(input_size(b, 0), options_of(g)), *(const int64_t *)b->attrs, saved(b, 0), g);
}

tl_tensor *tl_gather(tl_tensor *t, int64_t dim, tl_tensor *index) {
    OP("gather", t, index);
    indexing how;
    CHECK(wrap_dim(&dim, t->ndim) || plan_along(with_a_dimension(t), dim, with_a_dimension(index), &how));
    return RESULT(
        record(exec_gather(sizes(index), with_a_dimension(t), &how), gather_grad, INPUTS(t), SAVE(index), ATTRS(dim)));
}

static void scatter_add_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = g;
    if (b->needs[1]) d[1] = tl_reshape(tl_gather(g, *(const int64_t *)b->attrs, saved(b, 0)), input_size(b, 1));
}

/* The corner of the source that the index covers. */
static tl_tensor *covered_part(tl_tensor *source, const tl_tensor *index) {
    if (same_shape(source, index) || numel(index) == 0)
        return same_shape(source, index) ? source : tl_empty(sizes(index), options_of(source));
    if (source->ndim <= 1 && index->ndim <= 1)
        return tl_reshape(tl_narrow(tl_reshape(source, SHAPE(-1)), 0, 0, numel(index)), sizes(index));
    REQUIRE(source->ndim == index->ndim, TL_ERR_SHAPE,
            "the index (shape %s) and the source (shape %s) must have as many dimensions", shape_str(index),
            shape_str(source));
    for (int i = 0; i < index->ndim; i++) source = tl_narrow(source, i, 0, index->size[i]);
    return source;
}

tl_tensor *tl_scatter_add_(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source) {
    OP("scatter_add_", t, index, source);
    REQUIRE(source->dtype == t->dtype, TL_ERR_DTYPE,
            "the dtypes must match, but the destination is %s and the source %s", dtype_str(t), dtype_str(source));
    indexing how;
    CHECK(wrap_dim(&dim, t->ndim) || plan_along(with_a_dimension(t), dim, with_a_dimension(index), &how));
    CHECK(check_writable(t, needs_grad(source)));
    source = covered_part(source, index);
    CHECK(exec_scatter(SCATTER_ADD, with_a_dimension(t), with_a_dimension(source), &how));
    return RESULT(record_write(t, scatter_add_grad, INPUTS(t, source), SAVE(index), ATTRS(dim)));
}
