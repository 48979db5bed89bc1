/* Joining tensors and cutting them apart. */
#include "core/path.h"
#include "ops/order.h"
#include "ops/sparse.h"

/* Old programs start a cat from an empty vector, which goes with any shape. */
static bool is_placeholder(tl_ints size) { return size.count == 1 && size.items[0] == 0; }

/* The attributes are the dimension, and then each input's length along it. */
static void cat_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const int64_t *attrs = b->attrs, *lengths = attrs + 1;
    int64_t start = 0;
    for (int i = 0; i < b->node->input_count; start += lengths[i++])
        if (b->needs[i])
            d[i] = is_placeholder(input_size(b, i)) ? tl_zeros(SHAPE(0), options_of(g))
                                                    : tl_narrow(g, attrs[0], start, lengths[i]);
}

/* The result keeps the order of the inputs if all are channels-last, or all are contiguous. */
static tl_tensor *empty_for_cat(tl_tensors tensors, const tl_tensor *model, tl_ints size) {
    tl_dtype dtype = model->dtype;
    bool channels_last = true;
    for (int64_t i = 0; i < tensors.count; i++) {
        dtype = tl_promote_types(dtype, tensors.items[i]->dtype);
        channels_last &= looks_channels_last(tensors.items[i]);
    }
    if (channels_last) return exec_empty_in(size, channels_last_order(size.count), dtype, model->device);
    if (!is_contiguous(model) || model->ndim < 3 || model->size[1] < 2) return exec_empty(size, dtype, model->device);
    return empty_from(model, size, row_major_order(), dtype);
}

/* How many of the tensors, from the first on, are alike and lie evenly spaced in one storage, as pieces of a split do.
 */
static int64_t evenly_spaced(tl_tensor *const *tensors, int64_t count) {
    const tl_tensor *first = tensors[0];
    int64_t run = 1, spacing = count > 1 && first->ndim + 2 <= TL_MAX_DIMS ? tensors[1]->offset - first->offset : 0;
    for (; spacing > 0 && run < count; run++) {
        const tl_tensor *t = tensors[run];
        if (t->storage != first->storage || t->dtype != first->dtype || t->offset != first->offset + run * spacing ||
            !same_shape(t, first) || !same_ints(strides(t), strides(first)))
            break;
    }
    return run;
}

/* `count` regions of t's storage, `spacing` apart, as one view. Each has t's strides. */
static tl_tensor *regions_of(const tl_tensor *t, tl_ints size, int64_t offset, int64_t count, int64_t spacing) {
    dim_list sizes = {size.count + 1, {count}}, steps = {size.count + 1, {spacing}};
    memcpy(sizes.items + 1, size.items, size.count * sizeof(int64_t));
    memcpy(steps.items + 1, t->stride, size.count * sizeof(int64_t));
    return tensor_view(t, as_ints(&sizes), steps.items, offset);
}

static tl_status copy_parts(tl_tensor *y, tl_tensors tensors, int64_t dim, const int64_t *lengths) {
    for (int64_t i = 0, at = 0, run; i < tensors.count; i += run) {
        tl_tensor *t = tensors.items[i];
        int64_t spacing = lengths[i] * y->stride[dim];
        run = evenly_spaced(tensors.items + i, tensors.count - i);
        if (numel(t) == 0) continue;
        if (takes_path("any: cat of pieces of one storage", run > 1))
            TRY(exec_copy(regions_of(y, sizes(t), at, run, spacing),
                          regions_of(t, sizes(t), t->offset, run, tensors.items[i + 1]->offset - t->offset)));
        else
            TRY(exec_copy(tensor_view(y, sizes(t), y->stride, at), t));
        at += run * spacing;
    }
    return TL_OK;
}

tl_tensor *tl_cat(tl_tensors tensors, int64_t dim) {
    if (any_sparse(tensors)) return sparse_cat(tensors, dim);
    OP("cat", NO_TENSORS);
    NEED(op_accepts(tensors));
    REQUIRE(tensors.count > 0, TL_ERR_VALUE, "expected a non-empty list of tensors");
    CHECK(check_same_device(tensors));
    const tl_tensor *model = tensors.items[0];
    for (int64_t i = 0; i < tensors.count; i++) {
        REQUIRE(tensors.items[i]->ndim > 0, TL_ERR_SHAPE, "tensor %d has no dimensions; stack() joins those", (int)i);
        if (is_placeholder(sizes(model))) model = tensors.items[i];
    }
    if (is_placeholder(sizes(model))) dim = 0;
    CHECK(wrap_dim(&dim, model->ndim));
    int64_t *attrs = scope_alloc(tensors.count + 1, sizeof(int64_t)), total = 0;
    NEED(attrs);
    attrs[0] = dim;
    dim_list size = to_list(sizes(model));
    for (int64_t i = 0; i < tensors.count; i++) {
        const tl_tensor *t = tensors.items[i];
        if (is_placeholder(sizes(t))) continue;
        size.items[dim] = attrs[1 + i] = dim < t->ndim ? t->size[dim] : 0;
        REQUIRE(same_ints(sizes(t), as_ints(&size)), TL_ERR_SHAPE,
                "Sizes of tensors must match except in dimension %d, but tensor "
                "%d has shape %s where another has %s",
                (int)dim, (int)i, shape_str(t), shape_str(model));
        REQUIRE(!__builtin_add_overflow(total, t->size[dim], &total), TL_ERR_SHAPE,
                "the joined size overflows 64 bits");
    }
    size.items[dim] = total;
    tl_tensor *y = empty_for_cat(tensors, model, as_ints(&size));
    NEED(y);
    CHECK(copy_parts(y, tensors, dim, attrs + 1));
    return RESULT(
        record(y, cat_grad, .inputs = tensors, .attrs = attrs, .attr_bytes = (tensors.count + 1) * sizeof(int64_t)));
}

static void stack_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    for (int i = 0; i < b->node->input_count; i++)
        if (b->needs[i]) d[i] = tl_select(g, *(const int64_t *)b->attrs, i);
}

/* Joining along the dimension that follows the new one gives the same elements, and keeps channels-last images so. */
static tl_tensor *stacked(tl_tensors tensors, int64_t dim) {
    RETURNS(tl_tensor *);
    NO_GRAD;
    tl_tensor *first = tensors.items[0], **slabs = new_list(tensors.count);
    NEED(slabs);
    if (dim < first->ndim)
        return unlinked(tl_unflatten(tl_cat(tensors, dim), dim, SHAPE(tensors.count, first->size[dim])));
    for (int64_t i = 0; i < tensors.count; i++) slabs[i] = tl_unsqueeze(tensors.items[i], dim);
    return tl_cat((tl_tensors){tensors.count, slabs}, dim);
}

tl_tensor *tl_stack(tl_tensors tensors, int64_t dim) {
    OP("stack", NO_TENSORS);
    NEED(op_has(tensors));
    REQUIRE(tensors.count > 0, TL_ERR_ARGUMENT, "expected a non-empty list of tensors");
    for (int64_t i = 0; i < tensors.count; i++)
        REQUIRE(same_shape(tensors.items[i], tensors.items[0]), TL_ERR_SHAPE,
                "each tensor must be of equal size, but tensor 0 has shape %s and tensor %d has %s",
                shape_str(tensors.items[0]), (int)i, shape_str(tensors.items[i]));
    CHECK(wrap_dim(&dim, tensors.items[0]->ndim + 1));
    if (any_sparse(tensors)) return RESULT(sparse_stack(tensors, dim));
    return RESULT(record(stacked(tensors, dim), stack_grad, .inputs = tensors, ATTRS(dim)));
}

typedef struct {
    int64_t dim;
    bool dropped; /* the pieces lack that dimension */
} cut;

/* Zeros for the pieces from *at on that have no gradient, as one block. Moves *at past them. */
static tl_tensor *gap_at(const backward *b, int *at) {
    const cut *how = b->attrs;
    const node_output *piece = &b->node->outputs[*at];
    dim_list size = to_list(input_size(b, 0));
    for (size.items[how->dim] = 0; *at < b->node->output_count && !given(b->grads[*at]); ++*at)
        size.items[how->dim] += how->dropped ? 1 : b->node->outputs[*at].size.items[how->dim];
    return tl_zeros(as_ints(&size), (tl_options){.dtype = piece->dtype, .device = piece->device});
}

/* One node for all the pieces, so that the gradient is put together once. */
static void pieces_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const cut *how = b->attrs;
    tl_tensors grads = {b->node->output_count, b->grads};
    int present = 0, parts = 0;
    while (present < grads.count && given(grads.items[present])) present++;
    if (present == grads.count) {
        d[0] = how->dropped ? tl_stack(grads, how->dim) : tl_cat(grads, how->dim);
        return;
    }
    tl_tensor **items = new_list(grads.count);
    for (int i = 0; items && i < grads.count;) {
        g = grads.items[i];
        items[parts++] = !given(g) ? gap_at(b, &i) : how->dropped ? tl_unsqueeze(g, how->dim) : g;
        i += given(g);
    }
    if (items) d[0] = tl_cat((tl_tensors){parts, items}, how->dim);
}

/* Piece i has lengths[i * repeat], so a `repeat` of 0 makes all alike, but for the last, which takes what is left. */
static tl_tensors pieces_of(tl_tensor *t, cut how, int64_t count, const int64_t *lengths, int repeat) {
    RETURNS(tl_tensors);
    tl_tensor **pieces = new_list(count), *plain = tensor_alias(t);
    NEED(pieces);
    for (int64_t i = 0, start = 0; i < count; start += lengths[i++ * repeat]) {
        tl_tensor *piece = how.dropped ? tl_select(plain, how.dim, i)
                                       : tl_slice(plain, how.dim, start, start + lengths[i * repeat], 1);
        NEED(pieces[i] = tensor_alias(piece));
    }
    CHECK(record_node((tl_tensors){count, pieces}, &(node_spec){pieces_grad, INPUTS(t), ATTRS(how)}));
    for (int64_t i = 0; i < count; i++) link_view(pieces[i], t);
    return (tl_tensors){count, pieces};
}

static tl_status wrap_cut_dim(const tl_tensor *t, int64_t *dim) {
    return t->ndim ? wrap_dim(dim, t->ndim) : tl_fail(TL_ERR_SHAPE, "a 0-dim tensor cannot be cut into pieces");
}

tl_tensors tl_split_with_sizes(tl_tensor *t, tl_ints lengths, int64_t dim) {
    OP_RETURNING(tl_tensors, "split_with_sizes", t);
    CHECK(wrap_cut_dim(t, &dim));
    int64_t left = t->size[dim];
    for (int i = 0; i < lengths.count && left >= 0; i++) left = lengths.items[i] < 0 ? -1 : left - lengths.items[i];
    REQUIRE(left == 0, TL_ERR_SHAPE, "the lengths %s must not be negative, and must add up to dimension %d of shape %s",
            ints_str(lengths), (int)dim, shape_str(t));
    return RESULT(pieces_of(t, (cut){dim, false}, lengths.count, lengths.items, 1));
}

tl_tensors tl_split(tl_tensor *t, int64_t length, int64_t dim) {
    OP_RETURNING(tl_tensors, "split", t);
    CHECK(wrap_cut_dim(t, &dim));
    REQUIRE(length > 0 || (length == 0 && t->size[dim] == 0), TL_ERR_ARGUMENT,
            "the length must be positive, not %" PRId64, length);
    length = min64(length, t->size[dim]);
    return RESULT(pieces_of(t, (cut){dim, false}, length ? ceil_div(t->size[dim], length) : 1, &length, 0));
}

tl_tensors tl_chunk(tl_tensor *t, int64_t chunks, int64_t dim) {
    OP_RETURNING(tl_tensors, "chunk", t);
    CHECK(wrap_cut_dim(t, &dim));
    REQUIRE(chunks > 0, TL_ERR_ARGUMENT, "the number of chunks must be positive, not %" PRId64, chunks);
    if (t->size[dim] == 0) return RESULT(pieces_of(t, (cut){dim, false}, chunks, &(int64_t){0}, 0));
    return RESULT(tl_split(t, ceil_div(t->size[dim], min64(chunks, t->size[dim])), dim));
}

static tl_tensors each_selected(tl_tensor *t, int64_t dim) {
    RETURNS(tl_tensors);
    tl_tensor **pieces = new_list(t->size[dim]);
    NEED(pieces);
    for (int64_t i = 0; i < t->size[dim]; i++) NEED(pieces[i] = tl_select(t, dim, i));
    return (tl_tensors){t->size[dim], pieces};
}

tl_tensors tl_unbind(tl_tensor *t, int64_t dim) {
    OP_IF(op_has, tl_tensors, "unbind", t);
    REQUIRE(t->ndim > 0, TL_ERR_INDEX, "a 0-dim tensor has no dimension to remove");
    CHECK(wrap_dim(&dim, t->ndim));
    if (is_sparse(t)) return RESULT(each_selected(t, dim));
    return RESULT(pieces_of(t, (cut){dim, true}, t->size[dim], &(int64_t){1}, 0));
}
