/* Hidden layout: the one place that turns the strides users see into physical ones. All of it needs the queue's lock.
 */
#ifndef TALLOW_EXEC_LAYOUT_H
#define TALLOW_EXEC_LAYOUT_H

#include "exec/queue.h"

typedef struct {
    int64_t offset;
    int64_t stride[TL_MAX_DIMS];
} location;

/* Where t's elements really are. If its storage's hidden order cannot express t, that storage is settled first, which
 * moves its other views too: so `settle_for` every tensor of an instruction before locating any. */
tl_status settle_if_needed(queue *q, const tl_tensor *t);
static inline tl_status settle_for(queue *q, const tl_tensor *t) {
    return t->storage->shrunk || t->storage->hidden.channels ? settle_if_needed(q, t) : TL_OK;
}

location locate(const tl_tensor *t);

/* Puts a storage in the order that its tensors report, for good. */
tl_status settle(queue *q, tl_storage *storage);

/* Storages that a graph expects in a hidden order are settled in place. The first of these hides them all again, and
 * the second, once the graph has run, settles those that outsiders can see. */
tl_status restore_graph_orders(queue *q);
tl_status settle_watched(queue *q);

/* Gives a storage more room, and keeps its bytes as they lie. */
tl_status grow_storage(queue *q, tl_storage *storage, size_t bytes);

/* Whether t is (images, channels, ...) with its storage's hidden channels as its own. */
bool is_hidden_image(const tl_tensor *t);

/* Gives a new, contiguous (images, channels, ...) tensor a hidden order, if that is switched on and makes a difference.
 */
tl_tensor *with_hidden_order(tl_tensor *t);

/* Passes a hidden order on to a new, dense tensor that has none yet: from an image, or from any view of a whole storage
 * that has the same sizes and strides. */
tl_tensor *with_order_of(tl_tensor *t, const tl_tensor *model);

/* t if it physically lies dense in `order`, else a copy that does. */
tl_tensor *dense_input(queue *q, tl_tensor *t, dim_order order);

/* t likewise, else a new tensor to compute into; finish_output then copies that to t. */
tl_tensor *dense_output(queue *q, tl_tensor *t, dim_order order);
tl_status finish_output(tl_tensor *t, tl_tensor *computed);

bool lies_dense(const tl_tensor *t, dim_order order);

#endif
