#include "ops/order.h"

enum { MOST_MAPPED = 3 };

static bool is_row_major(dim_order order, int ndim) { return memcmp(order.dims, row_major_order().dims, ndim) == 0; }

dim_order mapped_order(tl_ints size, tl_tensors operands) {
    int64_t stride[MOST_MAPPED][TL_MAX_DIMS];
    const int64_t *lists[MOST_MAPPED];
    int count = (int)min64(operands.count, MOST_MAPPED);
    for (int i = 0; i < count; i++) {
        broadcast_strides(sizes(operands.items[i]), operands.items[i]->stride, size, stride[i]);
        lists[i] = stride[i];
    }
    return order_by_strides(size, lists, count);
}

dim_order image_order(const tl_tensor *x) {
    return looks_channels_last(x) ? channels_last_order(x->ndim) : row_major_order();
}

bool interleaves_channels(const tl_tensor *x) {
    if (x->ndim != 3) return looks_channels_last(x);
    const int64_t *size = x->size, *stride = x->stride;
    return stride[1] > 0 && stride[1] * size[1] <= stride[2] && stride[2] * size[2] <= stride[0] &&
           size[1] * size[2] > 1;
}

tl_tensor *empty_from(const tl_tensor *x, tl_ints size, dim_order order, tl_dtype dtype) {
    RETURNS(tl_tensor *);
    NEED(x);
    dim_list stride = dense_strides(size, order);
    if (!is_dense_in(size, stride.items, row_major_order())) return exec_empty_in(size, order, dtype, x->device);
    if (!is_contiguous(x) && interleaves_channels(x)) return exec_empty_images(size, false, dtype, x->device);
    if (is_row_major(order_by_strides(sizes(x), (const int64_t *[]){x->stride}, 1), x->ndim))
        return exec_empty_like(x, size, dtype); /* which passes a hidden order on */
    return exec_empty(size, dtype, x->device);
}

tl_tensor *in_order(tl_tensor *y, dim_order order) {
    RETURNS(tl_tensor *);
    if (!y || is_dense_in(sizes(y), y->stride, order)) return y;
    tl_tensor *copy = empty_from(y, sizes(y), order, y->dtype);
    CHECK(exec_copy(copy, y));
    return record(copy, identity_grad, INPUTS(y));
}

tl_tensor *as_mapped(tl_tensor *y, tl_tensors operands) {
    RETURNS(tl_tensor *);
    NEED(y);
    bool plain = is_contiguous(y);
    for (int64_t i = 0; plain && i < operands.count; i++) plain = is_contiguous(operands.items[i]);
    return plain ? y : in_order(y, mapped_order(sizes(y), operands));
}

tl_tensor *slices_in_order(tl_tensor *x, int dim, tl_tensor *index, dim_order order) {
    RETURNS(tl_tensor *);
    NEED(x);
    if (is_row_major(order, x->ndim)) return tl_index_select(x, dim, index);
    dim_list outwards = {x->ndim, {0}}, back = outwards;
    for (int i = 0; i < x->ndim; i++) {
        outwards.items[i] = (unsigned char)order.dims[i];
        back.items[outwards.items[i]] = i;
    }
    tl_tensor *y = tl_index_select(tl_permute(x, as_ints(&outwards)), back.items[dim], index);
    return unlinked(tl_permute(y, as_ints(&back)));
}
