/* What ops ask of a device. Nothing above this header knows which device it is on, and nothing below it knows
 * gradients.
 *
 * These are for use inside an op, whose scope owns what they return. They check devices and sizes in memory, and trust
 * the op for the rest. A NULL argument gives NULL or the earlier failure. Empty tensors are fine. None of them counts
 * as an in-place write for autograd. */
#ifndef TALLOW_EXEC_EXEC_H
#define TALLOW_EXEC_EXEC_H

#include "core/generator.h"
#include "core/geometry.h"
#include "tallow/random.h"

/* Devices */

/* Fills in a default type and index, and prepares the device at its first use. */
tl_status resolve_device(tl_device *device);

/* Fails unless all the tensors, TL_NONE aside, are on one device. */
tl_status check_same_device(tl_tensors tensors);

/* Whether bad data can be reported at the call that meets it, without making the host wait for a device. */
bool reports_at_once(tl_device device);

tl_status exec_get_generator_state(tl_generator *generator, generator_state *state);
tl_status exec_set_generator_state(tl_generator *generator, const generator_state *state);

/* New tensors, with no values yet. The memory is taken when a kernel first needs it. */

tl_tensor *exec_empty(tl_ints size, tl_dtype dtype, tl_device device);
tl_tensor *exec_empty_in(tl_ints size, dim_order order, tl_dtype dtype, tl_device device);
tl_tensor *exec_empty_strided(tl_ints size, const int64_t *stride, tl_dtype dtype, tl_device device);
tl_tensor *exec_empty_pinned(tl_ints size, tl_dtype dtype);

/* In the order of `model`, both reported and hidden. `size` has as many dimensions as the model. */
tl_tensor *exec_empty_like(const tl_tensor *model, tl_ints size, tl_dtype dtype);

/* (images, channels, ...) for convolution: reported as channels-last, or else as contiguous and hidden. */
tl_tensor *exec_empty_images(tl_ints size, bool channels_last, tl_dtype dtype, tl_device device);

/* Whether t's elements are really in that order. It is only for choosing the faster of two ways. */
bool exec_lies_row_major(const tl_tensor *t);

/* Puts a weight's storage in hidden order, if it may be. */
tl_status exec_hide(tl_tensor *t);

/* The dtype with arithmetic whose copies keep every bit of an element of that size. */
static inline tl_dtype bits_dtype(int64_t bytes) {
    return bytes == 1 ? TL_UINT8 : bytes == 2 ? TL_INT16 : bytes == 4 ? TL_INT32 : TL_INT64;
}

/* Maps and reduces. These stay pending, and fuse. */

/* fn of broadcast inputs, each converted to `common`, as a new tensor of dtype `result`. */
tl_tensor *exec_map(scalar_fn fn, tl_dtype common, tl_dtype result, tl_tensors inputs);

/* The same into t, which is not empty, in one instruction that works in its math dtype. Each input is t, a number, or a
 * tensor of its shape in other memory. exec_can_update says whether that holds and no dtype needs converting. */
bool exec_can_update(const tl_tensor *t, tl_tensors inputs);
tl_status exec_update(tl_tensor *t, scalar_fn fn, tl_tensors inputs);

/* Writes `from`, broadcast and converted, to `to`. They may be on different devices, and may overlap. */
tl_status exec_copy(tl_tensor *to, tl_tensor *from);

/* An int64 tensor that holds the sum of each position's coordinates times `steps`. */
tl_tensor *exec_positions(tl_ints size, const int64_t *steps, tl_device device);

/* Reduces the dimensions whose bits are set in `dims`, and keeps them with a size of 1 if `keep`. The first result has
 * `dtype`. The second is TL_NONE unless the op has two; positions count row-major through the reduced dimensions. */
tl_pair exec_reduce(reduce_op op, tl_tensor *x, uint32_t dims, bool keep, tl_dtype dtype);

/* The other primitives. These run when the outermost op returns. src/core/backend.h says what each computes. */

/* The second result is TL_NONE but for SCAN_MAX and SCAN_MIN. */
tl_pair exec_scan(scan_op op, tl_tensor *x, int dim);
tl_pair exec_sort(tl_tensor *x, int dim, bool descending);

/* How each position of a dense tensor picks an element of a table. */
typedef struct {
    int8_t follows[TL_MAX_DIMS]; /* for each dense dimension, the table's that moves with it, or -1 */
    int count;
    tl_tensor *indices[MAX_INDICES]; /* int64, and broadcastable to the dense shape */
    int dims[MAX_INDICES];           /* the table's dimension that each one indexes */
    bool wrap;                       /* negative indices count from the end */
    tl_status bad_index;
} indexing;

tl_tensor *exec_gather(tl_ints size, tl_tensor *table, const indexing *how);
tl_status exec_scatter(scatter_op op, tl_tensor *table, tl_tensor *dense, const indexing *how);

/* Fills t in its reported order. A NULL generator is the device's own. */
tl_status exec_random(tl_tensor *t, distribution from, tl_generator *generator);

/* a (m, k) b (k, n) + bias (n, or TL_NONE), as a contiguous tensor of shape `size`. Both may have a batch in front. */
tl_tensor *exec_matmul(tl_ints size, tl_tensor *a, tl_tensor *b, tl_tensor *bias);

/* Overwrites the one of x, w and y that `form` names. They are (images, channels, ...) in any order; the window's `in`,
 * `out` and `kernel` are taken from their shapes. */
tl_status exec_conv(conv_form form, window geometry, int64_t groups, tl_tensor *x, tl_tensor *w, tl_tensor *y);

/* Overwrites y and `positions`, or for `backward` x. `positions` may be TL_NONE. `in` and `out` are as for exec_conv.
 */
tl_status exec_pool(pooling how, bool backward, window geometry, tl_tensor *x, tl_tensor *y, tl_tensor *positions);

/* Softmax along the last dimension, if the back end has it for x. It fills y, or else the peaks and the totals; all are
 * new and contiguous, or TL_NONE. */
bool exec_has_softmax(const tl_tensor *x, int64_t dim);
tl_status exec_softmax(tl_tensor *x, bool logarithm, tl_tensor *y, tl_pair terms);

/* `how` is complete but for its operands. These have 4 dimensions and are not empty, or are TL_NONE where the form has
 * no use for them. Inputs may be replaced by copies, and the results are made here. */
bool exec_has_attention(tl_device device, const attention_args *how);
tl_status exec_attention(tl_tensor *operands[ATTENTION_OPERANDS], attention_args how);

/* vmap */

/* The level of that number if it is open on this thread; else its size is 0. */
map_level exec_open_level(int64_t number);

/* A tensor that stands for t's slices along its first dimension, and the reverse. The level need not be open. */
tl_tensor *exec_mapped(tl_tensor *t, map_level level);
tl_tensor *exec_unmapped(tl_tensor *t, map_level level);

/* The host's side. These run what they need at once. */

/* Copies t's elements out of or into the host's memory, in row-major order. exec_write takes a new tensor. */
tl_status exec_read(tl_tensor *t, void *out);
tl_status exec_write(tl_tensor *t, const void *data);

/* Lets `fill` write the memory of a whole storage on the CPU, which unlike an export leaves no mark on it. */
tl_status exec_fill(tl_tensor *t, tl_status (*fill)(void *data, void *context), void *context);

/* The first element of t. */
tl_status exec_item(tl_tensor *t, scalar *value);

/* A tensor over memory that the library does not own. */
tl_tensor *exec_wrap(void *data, tl_ints size, const int64_t *stride, tl_dtype dtype, tl_device device);

/* Makes t's storage one that outsiders can see, and gives the address of its start. */
tl_status exec_export(tl_tensor *t, void **start);

/* The same until the storage's count of leases has gone down again. */
tl_status exec_lease(tl_tensor *t, bool stays, void **start);

bool can_resize(const tl_storage *storage);
tl_status exec_resize_storage(tl_tensor *t, size_t bytes);

/* Moves t's storage to `data`. The storage takes the deleter on success. */
tl_status exec_move_storage(tl_tensor *t, void *data, void (*deleter)(void *), void *context);

#endif
