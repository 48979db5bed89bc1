/* Making sparse tensors, taking them apart, and changing their layout. */
#include "ops/sparse.h"

#include "ops/gather.h"
#include "ops/segment.h"

/* Between a tensor and its values */

/* The same entries under a storage of their own, for a rule to keep: a later write in place does not move them. */
static tl_tensor *pattern_of(const tl_tensor *t) { return t ? sparse_new(sizes(t), *sparse_of(t)) : NULL; }

static void assembled_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = values_at(g, tl_saved(b->node, 0));
}

static tl_tensor *assembled(tl_ints size, sparse_parts parts) {
    tl_tensor *y = sparse_new(size, parts);
    return needs_grad(parts.values) ? record(y, assembled_grad, INPUTS(parts.values), SAVE(pattern_of(y))) : y;
}

tl_tensor *coo_of(tl_ints size, tl_tensor *indices, tl_tensor *values, bool coalesced) {
    return assembled(size, (sparse_parts){TL_SPARSE_COO, coalesced, indices, values, NULL});
}

tl_tensor *with_values(const tl_tensor *pattern, tl_tensor *values) {
    RETURNS(tl_tensor *);
    NEED(pattern);
    sparse_parts parts = *sparse_of(pattern);
    parts.values = values;
    return assembled(sizes(pattern), parts);
}

static void values_grad(const backward *b, tl_tensor *g, tl_tensor **d) { d[0] = with_values(tl_saved(b->node, 0), g); }

/* A write to the result could not change t's history, so with gradients on it is refused. */
tl_tensor *values_of(tl_tensor *t) {
    RETURNS(tl_tensor *);
    NEED(t);
    tl_tensor *values = tensor_alias(sparse_of(t)->values);
    if (!values || !is_recorded(TL_TENSORS(t))) return values;
    values->history.view_kind = CUSTOM_VIEW;
    return record(values, values_grad, INPUTS(t), SAVE(pattern_of(t)));
}

tl_tensor *place_numbers(const tl_tensor *t, int left_out) {
    RETURNS(tl_tensor *);
    NEED(t);
    tl_tensor *numbers = tl_zeros(SHAPE(entry_count(t)), options_of(indices_of(t)));
    for (int dim = 0; dim < sparse_dims(t); dim++)
        if (dim != left_out) numbers = MAP(fma, numbers, whole(t->size[dim]), coordinate(t, dim));
    return numbers;
}

bool share_entries(const tl_tensor *a, const tl_tensor *b) {
    const tl_tensor *x = indices_of(a), *y = indices_of(b);
    return x->storage == y->storage && x->offset == y->offset && same_shape(x, y) && same_ints(strides(x), strides(y));
}

static tl_tensor *dense_values_at(tl_tensor *t, const tl_tensor *pattern) {
    tl_tensor *coordinates[TL_MAX_DIMS];
    for (int dim = 0; dim < sparse_dims(pattern); dim++) coordinates[dim] = coordinate(pattern, dim);
    int dims = sparse_dims(pattern);
    if (dims > 0 && dims <= MAX_INDICES) return tl_index(t, (tl_tensors){dims, coordinates});
    return tl_index_select(dims ? tl_flatten(t, 0, dims - 1) : tl_unsqueeze(t, 0), 0, place_numbers(pattern, -1));
}

tl_tensor *values_at(tl_tensor *t, const tl_tensor *pattern) {
    RETURNS(tl_tensor *);
    NEED(t && pattern);
    if (!is_sparse(t) || sparse_dims(t) != sparse_dims(pattern)) return dense_values_at(tl_to_dense(t, true), pattern);
    if (share_entries(t, pattern) && (tl_is_coalesced(t) || tl_layout_of(t) != TL_SPARSE_COO)) return values_of(t);
    NEED(t = merged(in_layout(t, TL_SPARSE_COO)));
    tl_tensor *held = place_numbers(t, -1), *wanted = place_numbers(pattern, -1), *values = values_of(t);
    tl_tensor *at = tl_searchsorted(held, wanted, false, TL_NONE);
    tl_tensor *found = tl_lt(at, tl_searchsorted(held, wanted, true, TL_NONE));
    dim_list size = to_list(tl_sizes(values));
    size.items[0] = 1;
    values = tl_cat(TL_TENSORS(values, tl_zeros(as_ints(&size), options_of(t))), 0);
    return tl_index_select(values, 0, tl_where(found, at, whole(entry_count(t))));
}

/* Order and layout */

static void layout_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_layout layout = *(const tl_layout *)b->attrs;
    d[0] = layout == TL_STRIDED ? tl_to_dense(g, false) : is_sparse(g) ? in_layout(g, layout) : g;
}

/* y stands for the same numbers as t. */
static tl_tensor *recorded_as_same(tl_tensor *y, tl_tensor *t) {
    tl_layout layout = tl_layout_of(t);
    return record(y, layout_grad, INPUTS(t), ATTRS(layout));
}

bool is_made_of_values(tl_tensor *t) {
    const tl_node *node = tl_grad_fn(t);
    while (node && node->rule == layout_grad) node = node->inputs[0].node;
    return node && node->rule == assembled_grad;
}

static int major_dim(tl_layout layout) { return layout == TL_SPARSE_CSC; }

static tl_tensor *order_keys(const tl_tensor *t, tl_layout layout) {
    return layout == TL_SPARSE_CSC ? MAP(fma, coordinate(t, 1), whole(t->size[0]), coordinate(t, 0))
                                   : place_numbers(t, -1);
}

static tl_tensor *rises(tl_tensor *keys) {
    return tl_lt(tl_slice(keys, 0, 0, -1, 1), tl_slice(keys, 0, 1, TL_ABSENT, 1));
}

/* Sorts the entries for a layout, and adds up those at one place. */
static tl_status merge_entries(const tl_tensor *t, tl_layout layout, sparse_parts *parts) {
    RETURNS(tl_status);
    tl_pair sorted = tl_sort(order_keys(t, layout), 0, false);
    tl_tensor *end = tl_ones(SHAPE(1), (tl_options){.dtype = TL_BOOL, .device = t->device});
    tl_tensor *starts = true_places(tl_cat(TL_TENSORS(end, rises(sorted.first), end), 0));
    NEED(starts);
    dim_list size = to_list(sizes(parts->values));
    tl_tensor *rows = tl_reshape(parts->values, SHAPE(size.items[0], product(size.items + 1, size.count - 1)));
    size.items[0] = numel(starts) - 1;
    rows = routed_sum(rows, TL_NONE, (routes){sorted.second, TL_NONE, starts, size.items[0], TL_ABSENT, false});
    parts->values = tl_reshape(rows, as_ints(&size));
    parts->indices =
        tl_index_select(parts->indices, 1, tl_index_select(sorted.second, 0, tl_slice(starts, 0, 0, -1, 1)));
    return TL_OK;
}

static tl_tensor *sorted_for(tl_tensor *t, tl_layout layout) {
    RETURNS(tl_tensor *);
    sparse_parts parts = *sparse_of(t);
    bool in_order = parts.coalesced && major_dim(parts.layout) == major_dim(layout);
    if (!in_order && entry_count(t) > 1) CHECK(merge_entries(t, layout, &parts));
    parts.layout = layout;
    parts.coalesced = true;
    if (layout != TL_SPARSE_COO) {
        tl_dtype dtype = parts.starts ? parts.starts->dtype : TL_INT64;
        int dim = major_dim(layout);
        parts.starts = tl_cast(starts_of(tl_select(parts.indices, 0, dim), t->size[dim]), dtype);
    }
    return recorded_as_same(sparse_new(sizes(t), parts), t);
}

tl_tensor *merged(tl_tensor *t) { return !t || tl_is_coalesced(t) ? t : sorted_for(t, tl_layout_of(t)); }
tl_tensor *summable(tl_tensor *t) { return is_recorded(TL_TENSORS(t)) ? merged(t) : t; }

tl_tensor *in_layout(tl_tensor *t, tl_layout layout) {
    RETURNS(tl_tensor *);
    if (!t || tl_layout_of(t) == layout) return t;
    REQUIRE(sparse_dims(t) == 2, TL_ERR_UNSUPPORTED, "a compressed layout needs 2 sparse dimensions, not %d",
            sparse_dims(t));
    if (layout != TL_SPARSE_COO) return sorted_for(t, layout);
    return recorded_as_same(coo_of(sizes(t), indices_of(t), sparse_of(t)->values, is_row_major(t)), t);
}

static tl_status check_sparse(const tl_tensor *t) {
    return is_sparse(t) ? TL_OK : tl_fail(TL_ERR_ARGUMENT, "expected a sparse tensor, but this one is dense");
}

tl_tensor *tl_coalesce(tl_tensor *t) {
    OP_WITH_SPARSE("coalesce", t);
    CHECK(check_sparse(t));
    return RESULT(merged(t));
}

static tl_tensor *spread_out(tl_tensor *t) {
    RETURNS(tl_tensor *);
    NEED(t);
    dim_list size = to_list(sizes(sparse_of(t)->values));
    size.items[0] = product(t->size, sparse_dims(t));
    tl_tensor *flat = tl_zeros(as_ints(&size), options_of(t));
    return unlinked(tl_view(tl_index_add_(flat, 0, place_numbers(t, -1), values_of(t), TL_NONE), sizes(t)));
}

tl_tensor *tl_to_dense(tl_tensor *t, bool masked_grad) {
    OP_WITH_SPARSE("to_dense", t);
    if (!is_sparse(t)) return RESULT(t);
    if (masked_grad) return RESULT(spread_out(summable(t)));
    return RESULT(record(spread_out(tensor_alias(t)), identity_grad, INPUTS(t)));
}

static tl_tensor *nonzero_entries(tl_tensor *t, int dims) {
    NO_GRAD;
    int64_t dense[TL_MAX_DIMS];
    for (int i = dims; i < t->ndim; i++) dense[i - dims] = i;
    tl_tensor *occupied = tl_ne(t, whole(0));
    if (dims < t->ndim) occupied = tl_any(occupied, (tl_ints){t->ndim - dims, dense}, false);
    tl_tensor *indices = tl_contiguous(tl_t(tl_nonzero(occupied)), TL_CONTIGUOUS_FORMAT);
    tl_tensor *pattern = coo_of(sizes(t), indices, t, true);
    return with_values(pattern, values_at(t, pattern));
}

tl_tensor *tl_to_sparse(tl_tensor *t, tl_layout layout, int64_t dims) {
    OP_WITH_SPARSE("to_sparse", t);
    REQUIRE(layout >= TL_SPARSE_COO && layout <= TL_SPARSE_CSC, TL_ERR_ARGUMENT, "the layout must be a sparse one");
    if (dims == TL_ABSENT) dims = is_sparse(t) ? sparse_dims(t) : t->ndim;
    REQUIRE(dims <= t->ndim && dims >= (t->ndim > 0), TL_ERR_ARGUMENT,
            "a tensor of shape %s cannot have %" PRId64 " sparse dimensions", shape_str(t), dims);
    REQUIRE(!is_sparse(t) || dims == sparse_dims(t), TL_ERR_ARGUMENT, "the count of sparse dimensions cannot change");
    return RESULT(in_layout(is_sparse(t) ? t : recorded_as_same(nonzero_entries(t, (int)dims), t), layout));
}

tl_tensor *tl_sparse_mask(tl_tensor *t, tl_tensor *mask) {
    OP_WITH_SPARSE("sparse_mask", t, mask);
    CHECK(check_sparse(mask));
    REQUIRE(same_shape(t, mask), TL_ERR_SHAPE, "the shapes %s and %s differ", shape_str(t), shape_str(mask));
    return RESULT(with_values(mask, values_at(t, mask)));
}

/* From and to the user's parts */

static tl_status fit_size(tl_tensor *indices, const tl_tensor *values, tl_ints wanted, dim_list *size) {
    RETURNS(tl_status);
    NEED(indices);
    int64_t dims = indices->size[0], count = dims + values->ndim - 1;
    REQUIRE(count <= TL_MAX_DIMS && (!wanted.items || wanted.count == count), TL_ERR_SHAPE,
            "%" PRId64 " sparse and %d dense dimensions do not make a tensor of size %s", dims, values->ndim - 1,
            ints_str(wanted));
    size->count = (int)count;
    for (int i = 0; i < count; i++) {
        size->items[i] = i >= dims ? values->size[i - dims + 1] : wanted.items ? wanted.items[i] : 0;
        if (i < dims && !wanted.items && numel(indices) > 0)
            CHECK(tl_item_integer(tl_add(tl_max(tl_select(indices, 0, i)), whole(1)), &size->items[i]));
    }
    REQUIRE(!wanted.items || same_ints(wanted, as_ints(size)), TL_ERR_SHAPE,
            "values of shape %s do not fit the size %s", shape_str(values), ints_str(wanted));
    for (int i = 0; i < dims; i++) {
        tl_tensor *row = tl_select(indices, 0, i);
        CHECK(check_all(tl_logical_and(tl_ge(row, whole(0)), tl_lt(row, whole(size->items[i]))),
                        format_text("an index of dimension %d is negative, or out of range for its size %" PRId64, i,
                                    size->items[i])));
    }
    return check_size(as_ints(size));
}

tl_tensor *tl_sparse_coo(tl_tensor *indices, tl_tensor *values, tl_ints wanted, bool coalesced) {
    OP("sparse_coo_tensor", indices, values);
    REQUIRE(indices->ndim == 2 && values->ndim > 0 && indices->size[1] == values->size[0], TL_ERR_SHAPE,
            "indices of shape %s must be a matrix with a column for each of the values, whose shape is %s",
            shape_str(indices), shape_str(values));
    CHECK(check_index_dtype(indices) || check_same_device(TL_TENSORS(indices, values)));
    dim_list size = {0};
    CHECK(fit_size(indices = tl_cast(indices, TL_INT64), values, wanted, &size));
    tl_tensor *y = coo_of(as_ints(&size), indices, values, coalesced);
    if (coalesced) CHECK(check_all(rises(place_numbers(y, -1)), "is_coalesced needs distinct indices, in order"));
    return RESULT(y);
}

tl_tensor *tl_sparse_compressed(tl_layout layout, tl_tensor *starts, tl_tensor *indices, tl_tensor *values,
                                tl_ints wanted) {
    OP("sparse_compressed_tensor", starts, indices, values);
    REQUIRE(layout == TL_SPARSE_CSR || layout == TL_SPARSE_CSC, TL_ERR_ARGUMENT, "the layout must be CSR or CSC");
    REQUIRE(starts->ndim < 2 && indices->ndim < 2, TL_ERR_UNSUPPORTED, "batches of compressed matrices are not built");
    REQUIRE(starts->ndim && numel(starts) && indices->ndim && values->ndim && values->size[0] == numel(indices),
            TL_ERR_SHAPE,
            "expected some compressed indices, and as many plain ones as values, not shapes %s, %s and %s",
            shape_str(starts), shape_str(indices), shape_str(values));
    CHECK(check_index_dtype(starts) || check_index_dtype(indices) ||
          check_same_device(TL_TENSORS(starts, indices, values)));
    CHECK(check_starts(starts, numel(indices), "the compressed indices must rise from 0 to the count of values"));
    int major = major_dim(layout);
    tl_tensor *rows[2];
    rows[major] = targets_of(tl_cast(starts, TL_INT64), numel(indices));
    rows[!major] = tl_cast(indices, TL_INT64);
    sparse_parts parts = {layout, false, tl_stack((tl_tensors){2, rows}, 0), values, starts};
    dim_list size = {0};
    CHECK(fit_size(parts.indices, values, wanted, &size));
    REQUIRE(!wanted.items || size.items[major] == numel(starts) - 1, TL_ERR_SHAPE,
            "%" PRId64 " compressed indices do not fit the size %s", numel(starts), ints_str(wanted));
    size.items[major] = numel(starts) - 1;
    tl_tensor *draft = sparse_new(as_ints(&size), parts);
    NEED(draft);
    int64_t in_order = 1;
    if (values->device.type != TL_META)
        CHECK(tl_item_integer(tl_all(rises(order_keys(draft, layout)), TL_NO_INTS, false), &in_order));
    parts.coalesced = in_order;
    return RESULT(assembled(as_ints(&size), parts));
}

tl_tensor *tl_sparse_indices(tl_tensor *t) {
    OP_WITH_SPARSE("indices", t);
    CHECK(check_sparse(t));
    const sparse_parts *parts = sparse_of(t);
    if (parts->layout == TL_SPARSE_COO) return RESULT(tensor_alias(parts->indices));
    return RESULT(unlinked(tl_cast(coordinate(t, !major_dim(parts->layout)), parts->starts->dtype)));
}

tl_tensor *tl_sparse_starts(tl_tensor *t) {
    OP_WITH_SPARSE("starts", t);
    REQUIRE(tl_layout_of(t) > TL_SPARSE_COO, TL_ERR_ARGUMENT, "expected a CSR or CSC tensor");
    return RESULT(tensor_alias(sparse_of(t)->starts));
}

tl_tensor *tl_sparse_values(tl_tensor *t) {
    OP_WITH_SPARSE("values", t);
    CHECK(check_sparse(t));
    return RESULT(values_of(tl_layout_of(t) == TL_SPARSE_COO && !tl_is_coalesced(t) ? tensor_alias(t) : t));
}
