/* Advanced indexing: t[i, j, ...] with tensors for indices. */
#include "exec/selection.h"
#include "ops/order.h"

/* The coordinate along one dimension of a flat, row-major position. */
static tl_tensor *coordinate(tl_tensor *flat, const tl_tensor *t, int dim) {
    int64_t inner = product(t->size + dim + 1, t->ndim - dim - 1);
    if (inner > 1) flat = MAP(trunc_divide, flat, whole(inner));
    return dim > 0 ? MAP(fmod, flat, whole(t->size[dim])) : flat;
}

static tl_tensor *flat_hits(tl_tensor *t) { return exec_compact(tl_cast(t, TL_BOOL), TL_NONE, true).second; }

tl_tensor *tl_nonzero(tl_tensor *t) {
    OP("nonzero", t);
    tl_tensor *flat = flat_hits(t);
    NEED(flat);
    if (t->ndim == 1) return RESULT(unlinked(tl_t(tl_unsqueeze(flat, 0))));
    tl_tensor *y = exec_empty_in(SHAPE(flat->size[0], t->ndim), (dim_order){{1, 0}}, TL_INT64, t->device);
    for (int dim = 0; dim < t->ndim; dim++) CHECK(exec_copy(tl_select(y, 1, dim), coordinate(flat, t, dim)));
    return RESULT(y);
}

/* One int64 index, on t's device, or TL_NONE, for each of t's dimensions. */
typedef struct {
    tl_tensor *items[TL_MAX_DIMS];
} index_list;

static bool is_mask(const tl_tensor *t) { return given(t) && (t->dtype == TL_BOOL || t->dtype == TL_UINT8); }

static void warn_of_byte_masks(tl_tensors indices) {
    for (int64_t i = 0; i < indices.count; i++)
        if (tl_dtype_of(indices.items[i]) == TL_UINT8)
            tl_warn("indexing with dtype torch.uint8 is deprecated: it is a mask, so use bool() for that, or long() "
                    "for positions");
}

static tl_status expand_mask(const tl_tensor *t, tl_tensor *mask, int first, index_list *list) {
    RETURNS(tl_status);
    REQUIRE(mask->ndim > 0 && same_ints(sizes(mask), (tl_ints){mask->ndim, t->size + first}), TL_ERR_INDEX,
            "the shape of the mask, %s, does not match that of the indexed tensor, %s, from dimension %d on",
            shape_str(mask), shape_str(t), first);
    tl_tensor *flat = tl_to(flat_hits(mask), t->device, TL_INT64, false, TL_PRESERVE_FORMAT);
    for (int i = 0; i < mask->ndim; i++) NEED(list->items[first + i] = coordinate(flat, mask, i));
    return TL_OK;
}

static tl_status list_indices(const tl_tensor *t, tl_tensors indices, index_list *list) {
    RETURNS(tl_status);
    int dim = 0;
    for (int64_t i = 0; i < indices.count; i++) {
        tl_tensor *index = indices.items[i];
        NEED(index);
        int covered = is_mask(index) ? index->ndim : 1;
        REQUIRE(dim + covered <= t->ndim, TL_ERR_INDEX, "too many indices for a tensor of shape %s", shape_str(t));
        REQUIRE(!given(index) || is_mask(index) || index->dtype == TL_INT64 || index->dtype == TL_INT32, TL_ERR_INDEX,
                "tensors used as indices must be long, int, byte or bool tensors, not %s", dtype_str(index));
        REQUIRE(!given(index) || index->device.type == TL_CPU || same_device(index->device, t->device), TL_ERR_DEVICE,
                "indices must be on the CPU or on the same device as the indexed tensor (%s), not on %s",
                device_str(t->device), device_str(index->device));
        if (is_mask(index))
            CHECK(expand_mask(t, index, dim, list));
        else
            NEED(list->items[dim] =
                     given(index) ? tl_to(index, t->device, TL_INT64, false, TL_PRESERVE_FORMAT) : index);
        dim += covered;
    }
    for (; dim < t->ndim; dim++) list->items[dim] = TL_NONE;
    return TL_OK;
}

/* The indices broadcast to one block of dimensions. It stands where they did if they are neighbours, and else first. */
static tl_status plan_indexing(const tl_tensor *t, const index_list *list, dim_list *size, indexing *how) {
    RETURNS(tl_status);
    dim_list shared = {0};
    *how = (indexing){.wrap = true, .bad_index = TL_ERR_INDEX};
    for (int dim = 0; dim < t->ndim; dim++) {
        if (!given(list->items[dim])) continue;
        REQUIRE(how->count < MAX_INDICES, TL_ERR_INDEX, "at most %d dimensions can be indexed by tensors at once",
                MAX_INDICES);
        REQUIRE(broadcast_with(&shared, sizes(list->items[dim])), TL_ERR_INDEX,
                "shape mismatch: an index of shape %s does not "
                "broadcast with the earlier ones, of which the first has %s",
                shape_str(list->items[dim]), shape_str(list->items[how->dims[0]]));
        how->dims[how->count++] = dim;
    }
    REQUIRE(t->ndim - how->count + shared.count <= TL_MAX_DIMS, TL_ERR_SHAPE,
            "the result would have over %d dimensions", TL_MAX_DIMS);
    int place = how->count && how->dims[how->count - 1] - how->dims[0] == how->count - 1 ? how->dims[0] : 0;
    size->count = 0;
    for (int dim = 0; dim < t->ndim; dim++) {
        for (int i = 0; dim == place && i < shared.count; i++)
            how->follows[size->count] = -1, size->items[size->count++] = shared.items[i];
        if (!given(list->items[dim]))
            how->follows[size->count] = (int8_t)dim, size->items[size->count++] = t->size[dim];
    }
    for (int i = 0; i < how->count; i++) {
        how->indices[i] = list->items[how->dims[i]];
        for (int behind = place + shared.count; behind < size->count; behind++)
            how->indices[i] = tl_unsqueeze(how->indices[i], -1);
    }
    return TL_OK;
}

static tl_tensors saved_indices(const backward *b, index_list *list) {
    for (int i = 0; i < b->node->saved_count; i++) list->items[i] = saved(b, i);
    return (tl_tensors){b->node->saved_count, list->items};
}

static void index_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = tl_index_put_(tl_zeros(input_size(b, 0), options_of(g)), saved_indices(b, &(index_list){0}), g, true);
}

/* The result is mapped from t, whose indexed dimensions have no say, and from the indices. */
static dim_order indexed_order(const tl_tensor *t, tl_ints size, const indexing *how) {
    int64_t stride[1 + MAX_INDICES][TL_MAX_DIMS];
    const int64_t *lists[1 + MAX_INDICES] = {stride[0]};
    for (int i = 0; i < size.count; i++) stride[0][i] = how->follows[i] < 0 ? 0 : t->stride[how->follows[i]];
    for (int i = 0; i < how->count; i++) {
        broadcast_strides(sizes(how->indices[i]), how->indices[i]->stride, size, stride[1 + i]);
        lists[1 + i] = stride[1 + i];
    }
    return order_by_strides(size, lists, 1 + how->count);
}

tl_tensor *tl_index(tl_tensor *t, tl_tensors indices) {
    OP("index", t);
    warn_of_byte_masks(indices);
    tl_tensor *mask = indices.count == 1 ? indices.items[0] : NULL;
    if (mask && is_mask(mask) && mask->ndim > 1 && mask->ndim <= t->ndim && is_contiguous(t) &&
        same_ints(sizes(mask), (tl_ints){mask->ndim, t->size})) { /* one index serves for all its dimensions */
        NEED(t = tl_flatten(t, 0, mask->ndim - 1));
        mask = tl_flatten(mask, 0, -1);
        indices.items = &mask;
    }
    index_list list = {0};
    dim_list size;
    indexing how;
    CHECK(list_indices(t, indices, &list) || plan_indexing(t, &list, &size, &how));
    if (how.count == 0) return RESULT(tl_clone(t, TL_PRESERVE_FORMAT));
    tl_tensor *y = exec_gather(as_ints(&size), t, &how);
    NEED(y);
    y = in_order(y, indexed_order(t, sizes(y), &how));
    return RESULT(record(y, index_grad, INPUTS(t), .saved = {t->ndim, list.items}));
}

static void index_put_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    index_list list;
    tl_tensors indices = saved_indices(b, &list);
    bool accumulate = *(const bool *)b->attrs;
    if (b->needs[0]) d[0] = accumulate ? g : tl_index_put_(tl_clone(g, TL_PRESERVE_FORMAT), indices, num(0), false);
    if (b->needs[1]) d[1] = tl_index(g, indices);
}

/* t[mask] = number needs no list of positions, and so no wait for the device. */
static tl_tensor *fill_under_mask(tl_tensor *t, tl_tensor *mask, tl_tensor *value) {
    for (int dim = mask->ndim; dim < t->ndim; dim++) mask = tl_unsqueeze(mask, -1);
    return tl_update(t, tl_masked_fill(tl_before_update(t), tl_cast(mask, TL_BOOL), value));
}

tl_tensor *tl_index_put_(tl_tensor *t, tl_tensors indices, tl_tensor *values, bool accumulate) {
    OP("index_put_", t, values);
    REQUIRE(values->is_number || values->dtype == t->dtype, TL_ERR_DTYPE,
            "the dtypes must match, but the destination is %s and the values are %s", dtype_str(t), dtype_str(values));
    CHECK(check_writable(t, needs_grad(values)));
    warn_of_byte_masks(indices);
    tl_tensor *only = indices.count == 1 ? indices.items[0] : NULL;
    if (only && is_mask(only) && !accumulate && values->ndim == 0 && same_device(only->device, t->device) &&
        only->ndim <= t->ndim && same_ints(sizes(only), (tl_ints){only->ndim, t->size}))
        return RESULT(fill_under_mask(t, only, values));

    index_list list;
    dim_list size;
    indexing how;
    CHECK(list_indices(t, indices, &list) || plan_indexing(t, &list, &size, &how));
    if (how.count == 0) return RESULT((accumulate ? tl_add_ : tl_copy_)(t, values));
    while (values && values->ndim > size.count && values->size[0] == 1) values = tl_select(values, 0, 0);
    NEED(values);
    REQUIRE(broadcasts_to(sizes(values), as_ints(&size)), TL_ERR_SHAPE,
            "shape mismatch: values of shape %s cannot be broadcast to the indexed shape %s", shape_str(values),
            ints_str(as_ints(&size)));
    if (values->ndim == 0) values = tl_to(values, t->device, t->dtype, false, TL_PRESERVE_FORMAT);
    CHECK(exec_scatter(accumulate ? SCATTER_ADD : SCATTER_SET, t, tl_expand(tl_detach(values), as_ints(&size)), &how));
    return RESULT(
        record_write(t, index_put_grad, INPUTS(t, values), .saved = {t->ndim, list.items}, ATTRS(accumulate)));
}
