/* The basic views. */
#include "ops/sparse.h"

static void reshape_grad(const backward *b, tl_tensor *g, tl_tensor **d) { d[0] = tl_reshape(g, input_size(b, 0)); }

static tl_status infer_size(const tl_tensor *t, tl_ints asked, dim_list *size) {
    RETURNS(tl_status);
    if (asked.count > TL_MAX_DIMS) return check_size(asked), FAILURE;
    *size = to_list(asked);
    int unknown = -1;
    for (int i = 0; i < asked.count; i++) {
        if (asked.items[i] != -1) continue;
        REQUIRE(unknown < 0, TL_ERR_SHAPE, "only one size of %s can be inferred", ints_str(asked));
        size->items[unknown = i] = 1;
    }
    CHECK(check_size(as_ints(size)));
    int64_t known = product(size->items, size->count);
    REQUIRE(unknown < 0 ? known == numel(t) : known > 0 && numel(t) % known == 0, TL_ERR_SHAPE,
            "shape %s is invalid for an input of shape %s, which has %" PRId64 " elements", ints_str(asked),
            shape_str(t), numel(t));
    if (unknown >= 0) size->items[unknown] = numel(t) / known;
    return TL_OK;
}

/* From the inside out, each new dimension takes its elements from a run of old dimensions that step as one. */
static bool strides_for(const tl_tensor *t, tl_ints size, dim_list *stride) {
    *stride = same_ints(size, sizes(t)) ? to_list(strides(t)) : dense_strides(size, row_major_order());
    if (same_ints(size, sizes(t)) || is_contiguous(t)) return true;
    int old = t->ndim - 1;
    int64_t left = 1, next = 1; /* what remains of the run, and the stride that comes next in it */
    for (int i = size.count - 1; i >= 0; i--) {
        while (left % size.items[i] != 0) {
            if (t->size[old] != 1 && left == 1) next = t->stride[old];
            if (t->size[old] != 1 && t->stride[old] != next * left) return false;
            left *= t->size[old--];
        }
        stride->items[i] = next;
        next *= size.items[i];
        left /= size.items[i];
    }
    return true;
}

static tl_tensor *reshaped_view(tl_tensor *t, tl_ints size, const int64_t *stride) {
    return record_view(tensor_view(t, size, stride, t->offset), reshape_grad, INPUTS(t));
}

tl_tensor *tl_view(tl_tensor *t, tl_ints asked) {
    OP("view", t);
    dim_list size, stride;
    CHECK(infer_size(t, asked, &size));
    REQUIRE(strides_for(t, as_ints(&size), &stride), TL_ERR_SHAPE,
            "view size is not compatible with the input: shape %s with strides %s cannot be seen as %s without a copy; "
            "use reshape()",
            shape_str(t), ints_str(strides(t)), ints_str(as_ints(&size)));
    return RESULT(reshaped_view(t, as_ints(&size), stride.items));
}

tl_tensor *tl_reshape(tl_tensor *t, tl_ints asked) {
    OP("reshape", t);
    dim_list size, stride;
    CHECK(infer_size(t, asked, &size));
    if (strides_for(t, as_ints(&size), &stride)) return RESULT(reshaped_view(t, as_ints(&size), stride.items));
    tl_tensor *y = exec_empty(as_ints(&size), t->dtype, t->device);
    NEED(y);
    stride = dense_strides(sizes(t), row_major_order());
    CHECK(exec_copy(tensor_view(y, sizes(t), stride.items, 0), t));
    return RESULT(record(y, reshape_grad, INPUTS(t)));
}

tl_tensor *tl_flatten(tl_tensor *t, int64_t start, int64_t end) {
    OP("flatten", t);
    CHECK(wrap_dim(&start, t->ndim) || wrap_dim(&end, t->ndim));
    REQUIRE(start <= end, TL_ERR_ARGUMENT, "start_dim %d comes after end_dim %d", (int)start, (int)end);
    if (t->ndim > 0 && start == end) return RESULT(t);
    dim_list size = {t->ndim == 0, {1}};
    for (int i = 0; i < t->ndim; i++) {
        if (i <= start || i > end) size.items[size.count++] = 1;
        size.items[size.count - 1] *= t->size[i];
    }
    return RESULT(tl_reshape(t, as_ints(&size)));
}

tl_tensor *tl_view_dtype(tl_tensor *t, tl_dtype dtype) {
    OP("view", t);
    REQUIRE(tl_dtype_size(dtype), TL_ERR_DTYPE, "the dtype must be named");
    if (dtype == t->dtype) return RESULT(tl_view(t, sizes(t)));
    int64_t from = itemsize(t->dtype), to = itemsize(dtype);
    tl_tensor *y = tensor_view(t, sizes(t), t->stride, t->offset * from / to);
    NEED(y);
    y->dtype = dtype;
    if (from == to) return RESULT(y);
    int last = t->ndim - 1;
    bool fits = last >= 0 && (t->stride[last] == 1 || t->size[last] <= 1) && t->size[last] * from % to == 0 &&
                t->offset * from % to == 0;
    for (int i = 0; i < last; i++) {
        fits = fits && t->stride[i] * from % to == 0;
        y->stride[i] = t->stride[i] * from / to;
    }
    fits = fits && (!t->storage->exported || (uintptr_t)t->storage->data % min64(to, 8) == 0);
    REQUIRE(fits, TL_ERR_SHAPE,
            "a %s tensor of shape %s, strides %s and offset %" PRId64 " does not divide into aligned %s elements",
            dtype_str(t), shape_str(t), ints_str(strides(t)), t->offset, tl_dtype_name(dtype));
    y->size[last] = t->size[last] * from / to;
    y->stride[last] = 1;
    return RESULT(y);
}

tl_tensor *tl_squeeze(tl_tensor *t, tl_ints dims) {
    OP("squeeze", t);
    uint32_t bits = 0;
    if (dims.count || !dims.items) CHECK(dim_bits(dims, t->ndim, &bits));
    dim_list size = {0}, stride = {0};
    for (int i = 0; i < t->ndim; i++) {
        if (bits >> i & 1 && t->size[i] == 1) continue;
        size.items[size.count++] = t->size[i];
        stride.items[stride.count++] = t->stride[i];
    }
    return RESULT(reshaped_view(t, as_ints(&size), stride.items));
}

tl_tensor *tl_unsqueeze(tl_tensor *t, int64_t dim) {
    IF_SPARSE(sparse_unsqueeze(t, dim), t);
    OP("unsqueeze", t);
    CHECK(wrap_dim(&dim, t->ndim + 1));
    REQUIRE(t->ndim < TL_MAX_DIMS, TL_ERR_SHAPE, "a tensor can have at most %d dimensions", TL_MAX_DIMS);
    dim_list size = {t->ndim + 1, {0}}, stride = size;
    for (int i = 0; i < t->ndim; i++) {
        size.items[i + (i >= dim)] = t->size[i];
        stride.items[i + (i >= dim)] = t->stride[i];
    }
    size.items[dim] = 1;
    stride.items[dim] = dim < t->ndim ? t->size[dim] * t->stride[dim] : 1;
    return RESULT(reshaped_view(t, as_ints(&size), stride.items));
}

static void permute_grad(const backward *b, tl_tensor *g, tl_tensor **d) { d[0] = tl_permute(g, as_ints(b->attrs)); }

tl_tensor *tl_permute(tl_tensor *t, tl_ints dims) {
    IF_SPARSE(sparse_permute(t, dims), t);
    OP("permute", t);
    REQUIRE(dims.count == t->ndim, TL_ERR_SHAPE, "the order %s does not name the %d dimensions of shape %s",
            ints_str(dims), t->ndim, shape_str(t));
    uint32_t bits;
    CHECK(dim_bits(dims, t->ndim, &bits));
    dim_list size = {t->ndim, {0}}, stride = size, inverse = size;
    for (int i = 0; i < t->ndim; i++) {
        int64_t dim = dims.items[i] + (dims.items[i] < 0 ? t->ndim : 0);
        size.items[i] = t->size[dim];
        stride.items[i] = t->stride[dim];
        inverse.items[dim] = i;
    }
    return RESULT(
        record_view(tensor_view(t, as_ints(&size), stride.items, t->offset), permute_grad, INPUTS(t), ATTRS(inverse)));
}

tl_tensor *tl_transpose(tl_tensor *t, int64_t dim0, int64_t dim1) {
    OP_WITH_SPARSE("transpose", t);
    CHECK(wrap_dim(&dim0, t->ndim) || wrap_dim(&dim1, t->ndim));
    dim_list order = {t->ndim, {0}};
    for (int i = 0; i < t->ndim; i++) order.items[i] = i == dim0 ? dim1 : i == dim1 ? dim0 : i;
    return RESULT(tl_permute(t, as_ints(&order)));
}

tl_tensor *tl_t(tl_tensor *t) {
    OP_WITH_SPARSE("t", t);
    REQUIRE(t->ndim <= 2, TL_ERR_SHAPE, "expected at most 2 dimensions, got shape %s; use transpose()", shape_str(t));
    return RESULT(tl_transpose(t, 0, -1));
}

tl_tensor *tl_expand(tl_tensor *t, tl_ints asked) {
    OP("expand", t);
    if (asked.count > TL_MAX_DIMS) CHECK(check_size(asked));
    dim_list size = to_list(asked), stride = size;
    for (int i = 0, own = t->ndim - asked.count; i < asked.count; i++, own++)
        if (size.items[i] == -1 && own >= 0) size.items[i] = t->size[own];
    CHECK(check_size(as_ints(&size)));
    REQUIRE(broadcasts_to(sizes(t), as_ints(&size)), TL_ERR_SHAPE,
            "shape %s cannot be expanded to %s: only sizes of 1 can grow", shape_str(t), ints_str(asked));
    broadcast_strides(sizes(t), t->stride, as_ints(&size), stride.items);
    for (int i = size.count - t->ndim - 1; i >= 0; i--)
        if (size.items[i] == 1 && t->ndim) stride.items[i] = size.items[i + 1] * stride.items[i + 1];
    return RESULT(record_view(tensor_view(t, as_ints(&size), stride.items, t->offset), identity_grad, INPUTS(t)));
}

tl_tensor *tl_sum_to_size(tl_tensor *t, tl_ints size) {
    OP("sum_to_size", t);
    REQUIRE(broadcasts_to(size, sizes(t)), TL_ERR_SHAPE, "shape %s is not an expansion of %s", shape_str(t),
            ints_str(size));
    dim_list dims = {0};
    for (int i = 0, own = size.count - t->ndim; i < t->ndim; i++, own++)
        if (own < 0 || size.items[own] != t->size[i]) dims.items[dims.count++] = i;
    return RESULT(dims.count ? tl_reshape(tl_sum(t, as_ints(&dims), true, TL_DTYPE_AUTO), size) : t);
}

typedef struct {
    int64_t dim, start, end, spacing;
} slice_bounds;

static void slice_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const slice_bounds *s = b->attrs;
    tl_tensor *all = tl_zero_(exec_empty_like(g, input_size(b, 0), g->dtype));
    if (tl_copy_(tl_slice(all, s->dim, s->start, s->end, s->spacing), g)) d[0] = all;
}

static int64_t clamp_bound(int64_t bound, int64_t size, int64_t otherwise) {
    return bound == TL_ABSENT ? otherwise : bound < 0 ? max64(bound + size, 0) : min64(bound, size);
}

tl_tensor *tl_slice(tl_tensor *t, int64_t dim, int64_t start, int64_t end, int64_t spacing) {
    OP("slice", t);
    REQUIRE(t->ndim > 0, TL_ERR_INDEX, "a 0-dim tensor cannot be sliced");
    REQUIRE(spacing > 0, TL_ERR_VALUE, "step must be greater than zero, not %" PRId64 "; flip() reverses a dimension",
            spacing);
    CHECK(wrap_dim(&dim, t->ndim));
    slice_bounds s = {dim, clamp_bound(start, t->size[dim], 0), clamp_bound(end, t->size[dim], t->size[dim]),
                      min64(spacing, t->size[dim] + 1)};
    tl_tensor *y = tensor_view(t, sizes(t), t->stride, t->offset + s.start * t->stride[dim]);
    NEED(y);
    y->size[dim] = ceil_div(max64(s.end - s.start, 0), s.spacing);
    y->stride[dim] *= s.spacing;
    return RESULT(record_view(y, same_shape(y, t) ? identity_grad : slice_grad, INPUTS(t), ATTRS(s)));
}

tl_tensor *tl_narrow(tl_tensor *t, int64_t dim, int64_t start, int64_t length) {
    OP("narrow", t);
    REQUIRE(t->ndim > 0, TL_ERR_SHAPE, "a 0-dim tensor cannot be narrowed");
    CHECK(wrap_dim(&dim, t->ndim));
    int64_t size = t->size[dim];
    REQUIRE(start >= -size && start <= size, TL_ERR_INDEX, "start %" PRId64 " is out of range for a size of %" PRId64,
            start, size);
    if (start < 0) start += size;
    REQUIRE(length >= 0 && length <= size - start, TL_ERR_SHAPE,
            "a length of %" PRId64 " from %" PRId64 " does not fit in a size of %" PRId64, length, start, size);
    return RESULT(tl_slice(t, dim, start, start + length, 1));
}

static void select_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const slice_bounds *s = b->attrs;
    tl_tensor *all = tl_zeros(input_size(b, 0), options_of(g));
    if (tl_copy_(tl_select(all, s->dim, s->start), g)) d[0] = all;
}

tl_tensor *tl_select(tl_tensor *t, int64_t dim, int64_t index) {
    IF_SPARSE(sparse_select(t, dim, index), t);
    OP("select", t);
    REQUIRE(t->ndim > 0, TL_ERR_INDEX, "a 0-dim tensor cannot be indexed; item() gives its value");
    CHECK(wrap_dim(&dim, t->ndim));
    REQUIRE(index >= -t->size[dim] && index < t->size[dim], TL_ERR_INDEX,
            "index %" PRId64 " is out of bounds for dimension %d with size %" PRId64, index, (int)dim, t->size[dim]);
    slice_bounds s = {.dim = dim, .start = index < 0 ? index + t->size[dim] : index};
    dim_list size = {t->ndim - 1, {0}}, stride = size;
    for (int i = 0; i < size.count; i++) {
        size.items[i] = t->size[i + (i >= dim)];
        stride.items[i] = t->stride[i + (i >= dim)];
    }
    tl_tensor *y = tensor_view(t, as_ints(&size), stride.items, t->offset + s.start * t->stride[dim]);
    return RESULT(record_view(y, select_grad, INPUTS(t), ATTRS(s)));
}
