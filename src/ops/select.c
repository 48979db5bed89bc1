/* Picking and writing whole slices by a vector of indices, and elements by a mask. */
#include "ops/gather.h"
#include "ops/layer.h"
#include "ops/order.h"
#include "ops/sparse.h"

/* The index repeated over t's other dimensions, as gather and scatter take it. */
static tl_tensor *spread_index(const tl_tensor *t, int64_t *dim, tl_tensor *index) {
    RETURNS(tl_tensor *);
    CHECK(wrap_dim(dim, t->ndim) || check_index_dtype(index));
    REQUIRE(index->ndim <= 1, TL_ERR_INDEX, "the index must be a vector, not of shape %s", shape_str(index));
    REQUIRE(t->ndim > 0 || numel(index) == 1, TL_ERR_SHAPE, "a 0-dim tensor takes one index, not %" PRId64,
            numel(index));
    dim_list size = to_list(sizes(t));
    size.items[*dim] = numel(index);
    return tl_expand(laid_along(tl_cast(index, TL_INT64), (int)*dim, t->ndim), as_ints(&size));
}

tl_tensor *tl_index_select(tl_tensor *t, int64_t dim, tl_tensor *index) {
    IF_SPARSE(sparse_index_select(t, dim, index), t);
    OP("index_select", t, index);
    index = spread_index(t, &dim, index);
    return RESULT(gather_along(t, dim, index, TL_ERR_INDEX));
}

/* spread_index, after checking that the source has a slice for each index. */
static tl_tensor *index_for_slices(const tl_tensor *t, int64_t *dim, tl_tensor *index, const tl_tensor *source) {
    RETURNS(tl_tensor *);
    NEED(source && (index = spread_index(t, dim, index)));
    REQUIRE(same_shape(source, index) || (source->ndim + index->ndim <= 1 && numel(source) == numel(index)),
            TL_ERR_SHAPE, "the source must have shape %s, with a slice for each index, but has %s", shape_str(index),
            shape_str(source));
    return index;
}

tl_tensor *tl_index_add_(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source, tl_tensor *alpha) {
    OP("index_add_", t, index, source, OPTIONAL(alpha));
    if (given(alpha))
        source = tl_cast(tl_mul(source, is_inexact(t->dtype) ? alpha : tl_cast(alpha, t->dtype)), source->dtype);
    index = index_for_slices(t, &dim, index, source);
    return RESULT(scatter_along(SCATTER_ADD, t, dim, index, source, TL_ERR_INDEX));
}

tl_tensor *tl_index_copy_(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source) {
    OP("index_copy_", t, index, source);
    index = index_for_slices(t, &dim, index, source);
    return RESULT(scatter_along(SCATTER_SET, t, dim, index, source, TL_ERR_INDEX));
}

tl_tensor *tl_index_copy(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source) {
    OP("index_copy", t, index, source);
    if (t->dtype != source->dtype) {
        t = autocast_float_on_cpu(t);
        source = autocast_float_on_cpu(source);
    }
    return RESULT(tl_index_copy_(tl_clone(t, TL_CONTIGUOUS_FORMAT), dim, index, source));
}

tl_tensor *tl_index_reduce(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source, const char *reduce,
                           bool include_self) {
    OP("index_reduce", t, index, source);
    index = index_for_slices(t, &dim, index, source);
    return RESULT(tl_scatter_reduce(t, dim, index, source, reduce, include_self));
}

tl_tensor *tl_index_fill(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *value) {
    OP("index_fill", t, index, value);
    CHECK(wrap_dim(&dim, t->ndim));
    REQUIRE(index->ndim <= 1 && index->dtype == TL_INT64, index->ndim <= 1 ? TL_ERR_INDEX : TL_ERR_SHAPE,
            "the index must be a vector of int64, not %s of shape %s", dtype_str(index), shape_str(index));
    tl_tensor *chosen = tl_zeros(SHAPE(size_at(t, dim)), (tl_options){.dtype = TL_BOOL, .device = t->device});
    chosen = tl_index_put_(chosen, TL_TENSORS(index), tl_boolean(true), false);
    return RESULT(as_mapped(tl_masked_fill(t, laid_along(chosen, (int)dim, t->ndim), value), TL_TENSORS(t)));
}

tl_tensor *tl_take(tl_tensor *t, tl_tensor *index) {
    OP("take", t, index);
    REQUIRE(index->dtype == TL_INT64, TL_ERR_DTYPE, "the index must be int64, not %s", dtype_str(index));
    return RESULT(tl_index(tl_reshape(t, SHAPE(numel(t))), TL_TENSORS(tl_contiguous(index, TL_CONTIGUOUS_FORMAT))));
}

/* t and the mask, broadcast together and flattened. */
static tl_pair flat_with_mask(tl_tensor *t, tl_tensor *mask, dim_list *size) {
    RETURNS(tl_pair);
    REQUIRE(mask->dtype == TL_BOOL, TL_ERR_DTYPE, "the mask must be a bool tensor, not %s", dtype_str(mask));
    *size = to_list(sizes(t));
    REQUIRE(broadcast_with(size, sizes(mask)), TL_ERR_SHAPE, "shape %s and the mask's %s do not broadcast",
            shape_str(t), shape_str(mask));
    return (tl_pair){tl_flatten(tl_expand(t, as_ints(size)), 0, -1), tl_flatten(tl_expand(mask, as_ints(size)), 0, -1)};
}

tl_tensor *tl_masked_select(tl_tensor *t, tl_tensor *mask) {
    OP("masked_select", t, mask);
    tl_pair flat = flat_with_mask(t, mask, &(dim_list){0});
    return RESULT(tl_index(flat.first, TL_TENSORS(flat.second)));
}

tl_tensor *tl_masked_scatter(tl_tensor *t, tl_tensor *mask, tl_tensor *source) {
    OP("masked_scatter", t, mask, source);
    REQUIRE(source->dtype == t->dtype, TL_ERR_DTYPE, "dtypes %s and %s differ", dtype_str(t), dtype_str(source));
    dim_list size = {0};
    tl_pair flat = flat_with_mask(t, mask, &size);
    tl_tensor *places = tl_mul(tl_cumsum(flat.second, 0, TL_DTYPE_AUTO), flat.second); /* 0 is a spare element */
    CHECK(check_all(tl_le(places, whole(numel(source))), "the source has fewer elements than the mask selects"));
    source = tl_cat(TL_TENSORS(tl_zeros(SHAPE(1), options_of(t)), tl_flatten(source, 0, -1)), 0);
    return RESULT(unlinked(tl_view(tl_where(flat.second, tl_gather(source, 0, places), flat.first), as_ints(&size))));
}
