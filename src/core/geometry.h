/* Sums on sizes and strides. */
#ifndef TALLOW_CORE_GEOMETRY_H
#define TALLOW_CORE_GEOMETRY_H

#include "core/tensor.h"

/* The dimensions of an array, slowest first. */
typedef struct {
    int8_t dims[TL_MAX_DIMS];
} dim_order;

dim_order row_major_order(void);
dim_order channels_last_order(int ndim);

/* The order that lists of strides agree on. An earlier list has the first say; a stride of 0 has none. */
dim_order order_by_strides(tl_ints size, const int64_t *const *stride_lists, int list_count);

/* The strides of an array that lies in that order with no gaps, and whether given strides are those. */
dim_list dense_strides(tl_ints size, dim_order order);
bool is_dense_in(tl_ints size, const int64_t *stride, dim_order order);

bool is_contiguous(const tl_tensor *t);

/* Whether t has no gaps and no overlap, in whatever order. */
bool is_dense(const tl_tensor *t);

/* Whether t's strides, gaps or not, are those of channels-last rather than row-major images. */
bool looks_channels_last(const tl_tensor *t);

/* Whether a stride of 0 makes two of t's elements one. */
bool is_expanded(const tl_tensor *t);

/* Whether two of t's elements could be one, by any strides. */
bool may_overlap_itself(const tl_tensor *t);

bool same_view(const tl_tensor *a, const tl_tensor *b);

/* Whether a and b are dense, and share some memory without being the same view of it. */
bool partly_overlap(const tl_tensor *a, const tl_tensor *b);

/* The elements from an array's first to its last: 0 if it is empty, and -1 if the count overflows. */
int64_t span(tl_ints size, const int64_t *stride);

/* Refuses too many dimensions, negative sizes, and more elements than an int64 counts. */
tl_status check_size(tl_ints size);

/* Widens `shape` so that `other` broadcasts to it; false if they do not fit. */
bool broadcast_with(dim_list *shape, tl_ints other);
bool broadcasts_to(tl_ints from, tl_ints to);

/* The strides that read an array as if it had the larger shape `to`. */
void broadcast_strides(tl_ints size, const int64_t *stride, tl_ints to, int64_t *out);

#endif
