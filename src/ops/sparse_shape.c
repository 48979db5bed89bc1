/* Rearranging sparse tensors. Each op works on the indices for a sparse dimension, and on the values for a dense one.
 */
#include "ops/gather.h"
#include "ops/segment.h"
#include "ops/sparse.h"

/* The rows of some indices. */
typedef struct {
    int count;
    tl_tensor *rows[TL_MAX_DIMS];
} coordinates;

static coordinates coordinates_of(const tl_tensor *t) {
    coordinates all = {.count = sparse_dims(t)};
    for (int dim = 0; dim < all.count; dim++) all.rows[dim] = coordinate(t, dim);
    return all;
}

static tl_tensor *stacked(coordinates *all, const tl_tensor *t) {
    return all->count ? tl_stack((tl_tensors){all->count, all->rows}, 0) : indices_of(t);
}

static int value_dim(const tl_tensor *t, int64_t dim) { return (int)dim - sparse_dims(t) + 1; }

tl_tensor *sparse_permute(tl_tensor *t, tl_ints dims) {
    OP_WITH_SPARSE("permute", t);
    uint32_t bits;
    REQUIRE(dims.count == t->ndim, TL_ERR_SHAPE, "%s is no order of %d dimensions", ints_str(dims), t->ndim);
    CHECK(dim_bits(dims, t->ndim, &bits));
    NEED(t = summable(t));
    coordinates moved = {.count = sparse_dims(t)};
    dim_list size = {.count = t->ndim}, inner = {.count = 1};
    bool in_order = true;
    for (int i = 0; i < t->ndim; i++) {
        int from = (int)(dims.items[i] + t->ndim) % t->ndim;
        REQUIRE((i < moved.count) == (from < moved.count), TL_ERR_UNSUPPORTED,
                "a sparse dimension and a dense one cannot change places");
        size.items[i] = t->size[from];
        in_order &= from == i || i >= moved.count;
        if (i < moved.count) moved.rows[i] = coordinate(t, from);
        if (i >= moved.count) inner.items[inner.count++] = value_dim(t, from);
    }
    sparse_parts parts = *sparse_of(t);
    parts.indices = stacked(&moved, t);
    if (!in_order && parts.layout == TL_SPARSE_COO) parts.coalesced = entry_count(t) == 0;
    if (!in_order && parts.starts) parts.layout = parts.layout == TL_SPARSE_CSR ? TL_SPARSE_CSC : TL_SPARSE_CSR;
    return RESULT(with_values(sparse_new(as_ints(&size), parts), tl_permute(values_of(t), as_ints(&inner))));
}

tl_pair matching_entries(const tl_tensor *t, int dim, tl_tensor *wanted) {
    tl_pair sorted = tl_sort(coordinate(t, dim), 0, false);
    tl_tensor *first = tl_searchsorted(sorted.first, wanted, false, TL_NONE);
    tl_tensor *counts = tl_sub(tl_searchsorted(sorted.first, wanted, true, TL_NONE), first);
    tl_tensor *which = tl_repeat_positions(counts, TL_ABSENT);
    tl_tensor *shift = tl_index_select(tl_sub(tl_add(first, counts), tl_cumsum(counts, 0, TL_INT64)), 0, which);
    return (tl_pair){which, tl_index_select(sorted.second, 0, tl_add(counting(tl_numel(which), t->device), shift))};
}

tl_tensor *sparse_index_select(tl_tensor *t, int64_t dim, tl_tensor *index) {
    OP_WITH_SPARSE("index_select", t, index);
    REQUIRE(is_sparse(t) && !is_sparse(index) && t->ndim > 0 && index->ndim == 1, TL_ERR_INDEX,
            "expected a tensor with dimensions, and a dense vector of indices");
    CHECK(wrap_dim(&dim, t->ndim) || check_index_dtype(index));
    NEED(t = summable(t));
    dim_list size = to_list(sizes(t));
    size.items[dim] = numel(index);
    if (dim >= sparse_dims(t))
        return RESULT(coo_of(as_ints(&size), indices_of(t), tl_index_select(values_of(t), value_dim(t, dim), index),
                             is_row_major(t)));
    index = tl_cast(index, TL_INT64);
    index = tl_where(tl_lt(index, whole(0)), tl_add(index, whole(t->size[dim])), index);
    CHECK(check_all(tl_logical_and(tl_ge(index, whole(0)), tl_lt(index, whole(t->size[dim]))),
                    "an index is out of range"));
    tl_pair found = matching_entries(t, (int)dim, index);
    tl_tensor *indices = tl_index_select(indices_of(t), 1, found.second);
    NEED(tl_copy_(tl_select(indices, 0, dim), found.first));
    return RESULT(coo_of(as_ints(&size), indices, tl_index_select(values_of(t), 0, found.second), false));
}

tl_tensor *sparse_select(tl_tensor *t, int64_t dim, int64_t index) {
    OP_WITH_SPARSE("select", t);
    REQUIRE(t->ndim > 0, TL_ERR_INDEX, "a tensor with no dimensions cannot be indexed");
    CHECK(wrap_dim(&dim, t->ndim));
    REQUIRE(index >= -t->size[dim] && index < t->size[dim], TL_ERR_INDEX,
            "index %" PRId64 " is out of range for dimension %d of shape %s", index, (int)dim, shape_str(t));
    NEED(t = summable(t));
    dim_list size = to_list(sizes(t));
    memmove(size.items + dim, size.items + dim + 1, (--size.count - dim) * sizeof(int64_t));
    if (dim >= sparse_dims(t))
        return RESULT(
            coo_of(as_ints(&size), indices_of(t), tl_select(values_of(t), value_dim(t, dim), index), is_row_major(t)));
    tl_tensor *kept = true_places(tl_eq(coordinate(t, (int)dim), whole(index < 0 ? index + t->size[dim] : index)));
    tl_tensor *values = tl_index_select(values_of(t), 0, kept);
    if (sparse_dims(t) == 1) return RESULT(tl_sum(values, SHAPE(0), false, t->dtype));
    coordinates rest = coordinates_of(t);
    memmove((void *)(rest.rows + dim), (void *)(rest.rows + dim + 1), (--rest.count - dim) * sizeof(tl_tensor *));
    return RESULT(coo_of(as_ints(&size), tl_index_select(stacked(&rest, t), 1, kept), values, is_row_major(t)));
}

tl_tensor *sparse_unsqueeze(tl_tensor *t, int64_t dim) {
    OP_WITH_SPARSE("unsqueeze", t);
    REQUIRE(t->ndim < TL_MAX_DIMS, TL_ERR_SHAPE, "a tensor can have at most %d dimensions", TL_MAX_DIMS);
    CHECK(wrap_dim(&dim, t->ndim + 1));
    NEED(t = summable(t));
    dim_list size = to_list(sizes(t));
    memmove(size.items + dim + 1, size.items + dim, (size.count++ - dim) * sizeof(int64_t));
    size.items[dim] = 1;
    if (dim > sparse_dims(t))
        return RESULT(
            coo_of(as_ints(&size), indices_of(t), tl_unsqueeze(values_of(t), value_dim(t, dim)), is_row_major(t)));
    coordinates more = coordinates_of(t);
    memmove((void *)(more.rows + dim + 1), (void *)(more.rows + dim), (more.count++ - dim) * sizeof(tl_tensor *));
    more.rows[dim] = tl_zeros(SHAPE(entry_count(t)), options_of(indices_of(t)));
    return RESULT(coo_of(as_ints(&size), stacked(&more, t), values_of(t), is_row_major(t)));
}

/* Each tensor's entries move to its place in the whole. */
tl_tensor *sparse_cat(tl_tensors tensors, int64_t dim) {
    OP_WITH_SPARSE("cat", tensors.items[0]);
    const tl_tensor *first = tensors.items[0];
    REQUIRE(first->ndim > 0, TL_ERR_SHAPE, "a tensor with no dimensions cannot be joined");
    CHECK(wrap_dim(&dim, first->ndim));
    dim_list size = to_list(sizes(first));
    int64_t total = 0, before = 0;
    for (int64_t i = 0; i < tensors.count; i++) {
        const tl_tensor *t = tensors.items[i];
        REQUIRE(is_sparse(t), TL_ERR_UNSUPPORTED, "sparse and dense tensors cannot be joined");
        if (t->ndim == first->ndim) total += size.items[dim] = t->size[dim];
        REQUIRE(same_ints(sizes(t), as_ints(&size)) && sparse_dims(t) == tl_sparse_dim(first), TL_ERR_SHAPE,
                "sparse tensors of shapes %s and %s differ in more than dimension %d", shape_str(first), shape_str(t),
                (int)dim);
    }
    size.items[dim] = total;
    tl_tensor **indices = new_list(2 * tensors.count), **values = indices + tensors.count;
    NEED(indices);
    for (int64_t i = 0; i < tensors.count; i++) {
        tl_tensor *t = summable(tensors.items[i]);
        NEED(t);
        coordinates moved = coordinates_of(t);
        int64_t pads[2 * TL_MAX_DIMS] = {0}, count = 2 * (t->ndim - dim);
        pads[count - 2] = before, pads[count - 1] = total - before - t->size[dim];
        if (dim < moved.count) moved.rows[dim] = tl_add(moved.rows[dim], whole(before));
        indices[i] = stacked(&moved, t);
        values[i] =
            dim < moved.count ? values_of(t) : tl_pad(values_of(t), (tl_ints){(int)count, pads}, "constant", TL_NONE);
        before += t->size[dim];
    }
    CHECK(check_size(as_ints(&size)));
    return RESULT(coo_of(as_ints(&size), tl_cat((tl_tensors){tensors.count, indices}, 1),
                         tl_cat((tl_tensors){tensors.count, values}, 0), false));
}

tl_tensor *sparse_stack(tl_tensors tensors, int64_t dim) {
    RETURNS(tl_tensor *);
    tl_tensor **layers = new_list(tensors.count);
    NEED(layers);
    for (int64_t i = 0; i < tensors.count; i++) NEED(layers[i] = tl_unsqueeze(tensors.items[i], dim));
    return sparse_cat((tl_tensors){tensors.count, layers}, dim);
}

static void sparse_gather_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *index = saved(b, 0);
    if (!index) return;
    tl_ints size = input_size(b, 0);
    tl_tensor *rows[TL_MAX_DIMS];
    for (int dim = 0; dim < size.count; dim++) {
        int64_t steps[TL_MAX_DIMS] = {0};
        steps[dim] = 1;
        tl_tensor *row = dim == *(const int64_t *)b->attrs ? index : exec_positions(sizes(index), steps, g->device);
        rows[dim] = tl_reshape(tl_cast(row, TL_INT64), SHAPE(numel(index)));
    }
    tl_tensor *indices = size.count ? tl_stack((tl_tensors){size.count, rows}, 0)
                                    : exec_empty(SHAPE(0, numel(index)), TL_INT64, g->device);
    d[0] = coo_of(size, indices, tl_reshape(g, SHAPE(numel(index))), false);
}

tl_tensor *tl_sparse_gather(tl_tensor *t, int64_t dim, tl_tensor *index) {
    OP("gather", t, index);
    CHECK(wrap_dim(&dim, t->ndim));
    tl_tensor *y = unlinked(tl_gather(tensor_alias(t), dim, index));
    return RESULT(record(y, sparse_gather_grad, INPUTS(t), SAVE(index), ATTRS(dim)));
}
