#include "core/geometry.h"

dim_order row_major_order(void) { return (dim_order){{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}}; }
_Static_assert(TL_MAX_DIMS == 16, "row_major_order lists every dimension");

dim_order channels_last_order(int ndim) {
    dim_order order = row_major_order();
    for (int i = 1; i < ndim; i++) order.dims[i] = (int8_t)(i == ndim - 1 ? 1 : i + 1);
    return order;
}

/* Positive if dimension `outer` should rather be inside `inner`, negative if it is right, 0 if nobody minds. */
static int misplaced(tl_ints size, const int64_t *const *stride_lists, int list_count, int outer, int inner) {
    for (int i = 0; i < list_count; i++) {
        int64_t a = stride_lists[i][outer], b = stride_lists[i][inner];
        if (a == 0 || b == 0) continue;
        if (a != b) return a < b ? 1 : -1;
        if (size.items[outer] < size.items[inner]) return 1;
    }
    return 0;
}

dim_order order_by_strides(tl_ints size, const int64_t *const *stride_lists, int list_count) {
    dim_order order = row_major_order();
    for (int start = size.count - 2; start >= 0; start--) {
        int at = start; /* this dimension moves inwards, past those that nobody minds */
        for (int inner = start + 1; inner < size.count; inner++) {
            int verdict = misplaced(size, stride_lists, list_count, order.dims[at], order.dims[inner]);
            if (verdict < 0) break;
            if (verdict == 0) continue;
            int8_t moved = order.dims[at];
            order.dims[at] = order.dims[inner];
            order.dims[at = inner] = moved;
        }
    }
    return order;
}

dim_list dense_strides(tl_ints size, dim_order order) {
    dim_list stride;
    stride.count = size.count;
    uint64_t next = 1;
    for (int i = size.count - 1; i >= 0; i--) {
        stride.items[order.dims[i]] = (int64_t)next;
        next *= max64(size.items[order.dims[i]], 1);
    }
    return stride;
}

bool is_dense_in(tl_ints size, const int64_t *stride, dim_order order) {
    int64_t expected = 1;
    for (int i = size.count - 1; i >= 0; i--) {
        int dim = (unsigned char)order.dims[i];
        if (size.items[dim] != 1 && stride[dim] != expected) return product(size.items, size.count) == 0;
        expected *= size.items[dim];
    }
    return true;
}

bool is_contiguous(const tl_tensor *t) { return is_dense_in(sizes(t), t->stride, row_major_order()); }

bool tl_is_contiguous(const tl_tensor *t, tl_memory_format format) {
    if (!t || !given(t)) return false;
    if (format != TL_CHANNELS_LAST && format != TL_CHANNELS_LAST_3D) return is_contiguous(t);
    return t->ndim == (format == TL_CHANNELS_LAST ? 4 : 5) &&
           is_dense_in(sizes(t), t->stride, channels_last_order(t->ndim));
}

bool may_overlap_itself(const tl_tensor *t) {
    for (int i = 0; i < t->ndim; i++) {
        if (t->size[i] < 2) continue;
        int64_t reach = 0; /* of the dimensions that step no further than this one */
        for (int j = 0; j < t->ndim; j++)
            if (j != i && t->stride[j] <= t->stride[i]) reach += (t->size[j] - 1) * t->stride[j];
        if (t->stride[i] <= reach) return numel(t) > 0;
    }
    return false;
}

bool is_dense(const tl_tensor *t) {
    return is_contiguous(t) || (span(sizes(t), t->stride) == numel(t) && !may_overlap_itself(t));
}

bool looks_channels_last(const tl_tensor *t) {
    if ((t->ndim != 4 && t->ndim != 5) || t->stride[1] == 0) return false;
    dim_order order = channels_last_order(t->ndim);
    int64_t least = t->stride[1];
    for (int i = t->ndim - 1; i >= 0; i--) {
        int dim = (unsigned char)order.dims[i];
        if (t->size[dim] == 0 || t->stride[dim] < least) return false;
        if (dim == 0 && least == t->stride[1]) return false; /* one value an image suits both: call it row-major */
        least = t->stride[dim] * t->size[dim];
    }
    return true;
}

bool is_expanded(const tl_tensor *t) {
    for (int i = 0; i < t->ndim; i++)
        if (t->stride[i] == 0 && t->size[i] > 1) return numel(t) > 0;
    return false;
}

bool same_view(const tl_tensor *a, const tl_tensor *b) {
    if (a->storage != b->storage || a->offset != b->offset || a->dtype != b->dtype || !same_shape(a, b)) return false;
    for (int i = 0; i < a->ndim; i++)
        if (a->size[i] != 1 && a->stride[i] != b->stride[i]) return false;
    return true;
}

bool partly_overlap(const tl_tensor *a, const tl_tensor *b) {
    if (a->storage != b->storage || numel(a) == 0 || numel(b) == 0 || !is_dense(a) || !is_dense(b)) return false;
    int64_t a_start = a->offset * itemsize(a->dtype), a_end = a_start + numel(a) * itemsize(a->dtype);
    int64_t b_start = b->offset * itemsize(b->dtype), b_end = b_start + numel(b) * itemsize(b->dtype);
    if (a_start == b_start && a_end == b_end) return !same_view(a, b) && !(is_contiguous(a) && is_contiguous(b));
    return a_start < b_end && b_start < a_end;
}

int64_t span(tl_ints size, const int64_t *stride) {
    int64_t total = 1, reach;
    bool overflow = false;
    for (int i = 0; i < size.count; i++) {
        if (size.items[i] == 0) return 0;
        overflow |= __builtin_mul_overflow(size.items[i] - 1, stride[i], &reach);
        overflow |= __builtin_add_overflow(total, reach, &total);
    }
    return overflow ? -1 : total;
}

tl_status check_size(tl_ints size) {
    if (size.count > TL_MAX_DIMS)
        return tl_fail(TL_ERR_SHAPE, "a tensor can have at most %d dimensions, not %d", TL_MAX_DIMS, size.count);
    int64_t count = 1;
    for (int i = 0; i < size.count; i++) {
        if (size.items[i] < 0) return tl_fail(TL_ERR_SHAPE, "shape %s has a negative dimension", ints_str(size));
        if (__builtin_mul_overflow(count, max64(size.items[i], 1), &count))
            return tl_fail(TL_ERR_SHAPE, "the number of elements in shape %s overflows 64 bits", ints_str(size));
    }
    return TL_OK;
}

bool broadcast_with(dim_list *shape, tl_ints other) {
    int added = other.count - shape->count;
    if (added > 0) {
        for (int i = other.count - 1; i >= 0; i--) shape->items[i] = i >= added ? shape->items[i - added] : 1;
        shape->count = other.count;
    }
    int64_t *tail = shape->items + shape->count - other.count;
    for (int i = 0; i < other.count; i++) {
        if (tail[i] == 1) tail[i] = other.items[i];
        if (other.items[i] != 1 && other.items[i] != tail[i]) return false;
    }
    return true;
}

bool broadcasts_to(tl_ints from, tl_ints to) {
    if (from.count > to.count) return false;
    for (int i = 0; i < from.count; i++)
        if (from.items[i] != 1 && from.items[i] != to.items[to.count - from.count + i]) return false;
    return true;
}

void broadcast_strides(tl_ints size, const int64_t *stride, tl_ints to, int64_t *out) {
    for (int i = 0, own = size.count - to.count; i < to.count; i++, own++)
        out[i] = own >= 0 && size.items[own] == to.items[i] ? stride[own] : 0;
}
