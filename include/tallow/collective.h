/* Collectives between the GPUs of several processes. They are NCCL's, which is opened at first use.
 *
 * Every rank must make the same calls in the same order. A call is launched on the current stream and does not wait.
 * It writes its tensors in place, unseen by autograd. They may have any strides, and must be on the communicator's GPU.
 */
#ifndef TALLOW_COLLECTIVE_H
#define TALLOW_COLLECTIVE_H

#include "tallow/base.h"

typedef struct tl_communicator tl_communicator;

typedef enum tl_combine {
    TL_COMBINE_SUM,
    TL_COMBINE_PRODUCT,
    TL_COMBINE_MAX,
    TL_COMBINE_MIN,
    TL_COMBINE_MEAN
} tl_combine;

/* One rank makes an id, and the caller carries that text to the others. It lasts until the thread asks for another. */
TL_API const char *tl_communicator_id(void);

/* Waits until all `size` ranks have called it with one id. Free the result once its work has finished. */
TL_API tl_communicator *tl_communicator_new(const char *id, int rank, int size, tl_device device);
TL_API void tl_communicator_free(tl_communicator *communicator);

/* Fails if launched work has, as when a connection breaks. It never waits, so another thread can keep watch with it. */
TL_API tl_status tl_communicator_check(tl_communicator *communicator);

/* These treat a list as one launch. Elements are matched in row-major order. If all ranks give the same shapes,
 * `same_shapes` lets them be matched in the order that convolution keeps its weights in, which spares copies. */
TL_API tl_status tl_all_reduce(tl_communicator *communicator, tl_tensors tensors, tl_combine how, bool same_shapes);
TL_API tl_status tl_reduce_to(tl_communicator *communicator, tl_tensors tensors, tl_combine how, int root);
TL_API tl_status tl_broadcast_from(tl_communicator *communicator, tl_tensors tensors, int root, bool same_shapes);

/* `whole` holds one `part` for each rank, in order. */
TL_API tl_status tl_all_gather(tl_communicator *communicator, tl_tensor *whole, tl_tensor *part);
TL_API tl_status tl_reduce_scatter(tl_communicator *communicator, tl_tensor *part, tl_tensor *whole, tl_combine how);

/* Sends and receives, all at once. Only the ranks that are named take part. */
TL_API tl_status tl_exchange(tl_communicator *communicator, tl_tensors sent, tl_ints to, tl_tensors received,
                             tl_ints from);

#endif
