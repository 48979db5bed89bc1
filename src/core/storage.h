/* The memory that tensors are views of. */
#ifndef TALLOW_CORE_STORAGE_H
#define TALLOW_CORE_STORAGE_H

#include <stdatomic.h>

#include "core/backend.h"
#include "tallow/transform.h"

/* The queue's hold on a storage, in `refs`; the rest of that count is tensors. */
enum { HELD_BY_QUEUE = 1 << 30 };

typedef struct {
    uint32_t number;
    int64_t size;
} map_level;

/* Under vmap a storage holds a copy of its contents for each place in some levels. Its tensors are views of the first.
 */
typedef struct {
    int count;
    struct {
        map_level level;
        int64_t stride; /* in bytes */
    } along[TL_MAX_LEVELS];
} storage_copies;

/* Unless channels is 0, the elements of (images, channels, pixels) lie in the order (images, pixels, channels). */
typedef struct {
    int64_t channels, pixels, itemsize;
} hidden_order;

/* The number of the graph that is being captured, or 0. */
extern atomic_uint open_capture;

/* The number of the latest level of mapping to have begun, on any thread. */
extern atomic_uint latest_map_level;

typedef struct tl_storage {
    atomic_int refs;
    atomic_uint version; /* counts in-place writes, for autograd */
    atomic_int leases;   /* outsiders can see the memory until these end */
    tl_device device;
    const tl_backend *backend;
    size_t bytes;
    uint32_t born_in;       /* latest_map_level when it was made */
    uint32_t capture;       /* open_capture then */
    storage_copies *copies; /* or NULL */

    /* Everything below is guarded by the lock of the device's queue. */
    void *data;        /* NULL until a kernel needs it */
    block memory;      /* the allocator's block, if there is one */
    tl_stream *stream; /* the only stream that has a claim on the block, or NULL */
    void (*deleter)(void *context);
    void *context;
    struct tl_storage *former; /* keeps alive the memory that this storage has moved out of */
    bool exported;             /* outsiders can see the memory for good */
    bool settled;              /* it may not take a hidden order again */
    bool in_graph;             /* a graph has its address, and expects the hidden order that it had */
    bool pinned;
    bool shrunk;    /* views may reach past its end */
    bool is_known;  /* the back end has been told of its contents */
    int64_t writes; /* all of them, where `version` leaves out those that autograd is not to see */

    hidden_order hidden;

    char *failure; /* why the contents were never computed */
    tl_status failure_status;
    uint64_t last_launch; /* its last write's number in the device's launch_log */

    struct use *last_use; /* the end of the list of pending reads and writes */
    int pending;          /* its length */
    int slot;             /* the kernel builder's note; -1 between kernels */
    bool in_batch;        /* a launch that is held back uses it, which counts as one more pending use */
    enum { NOT_ASIDE, READ_ASIDE, WRITTEN_ASIDE } aside; /* so does one on the second stream */
    size_t counted_bytes;                                /* what it adds to the queue's total */
    struct tl_storage *next_to_free;

    scalar number[2]; /* the memory of a plain number, which may be complex */
} tl_storage;

/* A storage with no memory yet, and no reference: the first tensor takes one. */
tl_storage *storage_new(tl_device device, const tl_backend *backend, size_t bytes);
void storage_free(tl_storage *storage);

static inline int storage_views(const tl_storage *storage) { return storage->refs & ~HELD_BY_QUEUE; }

/* What its tensors can reach. */
static inline size_t bytes_of_one_copy(const tl_storage *storage) {
    size_t bytes = storage->bytes;
    for (int i = 0; storage->copies && i < storage->copies->count; i++)
        if ((size_t)storage->copies->along[i].stride < bytes) bytes = storage->copies->along[i].stride;
    return bytes;
}

static inline bool is_watched(const tl_storage *storage) { return storage->exported || storage->leases > 0; }

static inline void storage_release(tl_storage *storage) {
    if (--storage->refs == 0) storage_free(storage);
}

#endif
