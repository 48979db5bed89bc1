/* The strides of results. They decide whether view() works and whether reshape() copies, so they are PyTorch's. Each
 * family of ops has one of three rules:
 *
 *   mapped     in the order of the operands, of which an earlier one has the first say: elementwise ops and losses,
 *              casts and clones, flip, sort, advanced indexing and index_put
 *   image      channels-last if the input looks so, and else row-major: convolution, pooling, padding, resizing,
 *              shuffles, batch, group and RMS norm, and cat
 *   row-major  all else: reductions, scans, products, softmax, gather, scatter, masked_fill, triangles; also circular
 *              padding, instance and layer norm, pooling with no batch, and in 3-D float64 convolution and any
 *              pooling but the plain maximum
 *
 * A row-major result whose input lay channels-last is given a hidden order, so that a rule costs no transposition. */
#ifndef TALLOW_OPS_ORDER_H
#define TALLOW_OPS_ORDER_H

#include "ops/op.h"

dim_order mapped_order(tl_ints size, tl_tensors operands);
dim_order image_order(const tl_tensor *x);

/* looks_channels_last, where (batch, channels, length) counts too, as images of one row. */
bool interleaves_channels(const tl_tensor *x);

/* A tensor with no values in that order, to be computed from x, which has as many dimensions. */
tl_tensor *empty_from(const tl_tensor *x, tl_ints size, dim_order order, tl_dtype dtype);

/* The new tensor y if it lies in that order, or else a copy that does. The copy fuses with a map that makes y. */
tl_tensor *in_order(tl_tensor *y, dim_order order);

tl_tensor *as_mapped(tl_tensor *y, tl_tensors operands);
static inline tl_tensor *as_row_major(tl_tensor *y) { return in_order(y, row_major_order()); }
static inline tl_tensor *as_image(tl_tensor *y, const tl_tensor *x) { return in_order(y, image_order(x)); }

/* index_select, straight into a result that lies in that order. */
tl_tensor *slices_in_order(tl_tensor *x, int dim, tl_tensor *index, dim_order order);

#endif
