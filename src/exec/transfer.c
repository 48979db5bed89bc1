/* Moving data between devices, and to and from the host's own memory. */
#include "exec/transfer.h"

#include "exec/copies.h"
#include "exec/exec.h"
#include "exec/map.h"
#include "exec/plan.h"
#include "tallow/capture.h"

static char *address_of(const tl_tensor *t) { return (char *)t->storage->data + locate(t).offset * itemsize(t->dtype); }
static size_t bytes_of(const tl_tensor *t) { return numel(t) * itemsize(t->dtype); }

/* A copy to the host is a point where the user expects the GPU to have caught up, so it drains the queue. */
static tl_status read_dense(queue *q, const tl_tensor *t, size_t bytes, void *out) {
    TRY(queue_prepare(q, t->storage, false));
    if (!q->backend->download) return memcpy(out, address_of(t), bytes), TL_OK;
    TRY(run_everything(q));
    expect_long_wait();
    return q->backend->download(q->stream, out, address_of(t), bytes);
}

static tl_status write_dense(queue *q, const tl_tensor *t, const void *data) {
    TRY(check_single(t));
    TRY(queue_prepare(q, t->storage, true));
    if (!q->backend->upload) return memcpy(address_of(t), data, bytes_of(t)), TL_OK;
    if (bytes_of(t) > 1 << 16) expect_long_wait();
    return q->backend->upload(q->stream, address_of(t), data, bytes_of(t));
}

tl_status exec_read(tl_tensor *t, void *out) {
    if (!t) return tl_last_status();
    if (numel(t) == 0) return TL_OK;
    TRY(check_single(t));
    TRY(resolve_device(&(tl_device){t->device.type, t->device.index}));
    LOCK(q, queue_of(t->device));
    t = dense_input(q, t, row_major_order());
    return t ? read_dense(q, t, bytes_of(t), out) : tl_last_status();
}

tl_status exec_item(tl_tensor *t, scalar *value) {
    if (!t) return tl_last_status();
    TRY(check_arithmetic(t->dtype));
    if (t->device.type == TL_CPU && t->storage->backend) {
        LOCK(q, queue_of(t->device));
        if (is_at_rest(t->storage)) return *value = scalar_load(address_of(t), t->dtype), TL_OK;
    }
    scalar element;
    TRY(exec_read(t->ndim ? tensor_view(t, SCALAR_SHAPE, NULL, t->offset) : t, &element));
    *value = scalar_load(&element, t->dtype);
    return TL_OK;
}

tl_status exec_write(tl_tensor *t, const void *data) {
    if (!t) return tl_last_status();
    if (numel(t) == 0 || t->device.type == TL_META) return TL_OK;
    LOCK(q, queue_of(t->device));
    return write_dense(q, t, data);
}

tl_status exec_fill(tl_tensor *t, tl_status (*fill)(void *data, void *context), void *context) {
    LOCK(q, queue_of(t->device));
    TRY(queue_prepare(q, t->storage, true));
    t->storage->hidden.channels = 0;
    expect_long_wait();
    return fill(t->storage->data, context);
}

/* Both tensors lie dense, and both queues are locked. */
static tl_status move_bytes(queue *target, const tl_tensor *to, queue *source, const tl_tensor *from) {
    TRY(queue_prepare(source, from->storage, false));
    if (from->device.type == TL_CPU) return write_dense(target, to, address_of(from));
    TRY(queue_prepare(target, to->storage, true));
    if (to->device.type == TL_CPU) return read_dense(source, from, bytes_of(from), address_of(to));
    return target->backend->transfer(target->stream, address_of(to), source->stream, address_of(from), bytes_of(to));
}

/* t on another device, with all its copies. */
static tl_tensor *arrived(tl_tensor *t, tl_device device) {
    if (!t) return NULL;
    if (has_copies(t)) {
        map_level level = t->storage->copies->along[0].level;
        return exec_mapped(arrived(exec_unmapped(t, level), device), level);
    }
    tl_tensor *there = exec_empty(sizes(t), t->dtype, device);
    return exec_copy(there, t) == TL_OK ? there : NULL;
}

/* The elements cross in the source's order and dtype, and are rearranged on arrival if need be. */
tl_status copy_between_devices(tl_tensor *to, tl_tensor *from) {
    if (has_copies(from) || has_copies(to)) return exec_copy(to, arrived(from, to->device));
    queue *source = queue_of(from->device), *target = queue_of(to->device);
    LOCK(first, source < target ? source : target);
    LOCK(second, source < target ? target : source);
    if (from->storage->pinned && to->device.type == TL_CUDA && tl_is_capturing(current_stream(target)))
        return tl_fail(TL_ERR_UNSUPPORTED,
                       "a CUDA graph cannot read pinned memory; copy to its input before each replay");
    const int64_t *stride = from->stride;
    dim_order order = order_by_strides(sizes(from), &stride, 1);
    tl_tensor *sent = dense_input(source, from, order);
    tl_tensor *received = same_shape(to, from) && to->dtype == from->dtype
                              ? dense_output(target, to, order)
                              : exec_empty_in(sizes(from), order, from->dtype, to->device);
    if (!sent || !received) return tl_last_status();
    TRY(move_bytes(target, received, source, sent));
    return finish_output(to, received);
}

tl_status exec_lease(tl_tensor *t, bool stays, void **start) {
    tl_storage *storage = t->storage;
    TRY(check_single(t));
    TRY(resolve_device(&(tl_device){t->device.type, t->device.index}));
    LOCK(q, queue_of(t->device));
    if (q->backend) {
        stays |= storage->settled;
        TRY(settle(q, storage));
        storage->settled = stays;
        TRY(queue_prepare(q, storage, true));
        if (q->backend->finish_launches) q->backend->finish_launches(q->stream);
    }
    if (storage->data) TRY(settle_for(q, t));
    storage->leases++;
    storage->writes++; /* for all that a cache can know */
    *start = storage->data;
    return TL_OK;
}

tl_status exec_export(tl_tensor *t, void **start) {
    *start = NULL;
    TRY(exec_lease(t, true, start));
    t->storage->exported = true;
    t->storage->leases--;
    return TL_OK;
}

tl_status exec_move_storage(tl_tensor *t, void *data, void (*deleter)(void *), void *context) {
    tl_storage *storage = t->storage;
    LOCK(q, queue_of(t->device));
    bool seen_outside = is_watched(storage);
    void *start;
    TRY(exec_export(t, &start));
    if (storage->deleter) { /* the old owner's turn comes when the new one's does, as outsiders may still look there */
        tl_storage *previous = storage_new(storage->device, NULL, 0);
        if (!previous) return TL_ERR_MEMORY;
        previous->deleter = storage->deleter;
        previous->context = storage->context;
        previous->former = storage->former;
        storage->former = previous;
    }
    if (start) memcpy(data, start, storage->bytes);
    if (!seen_outside && storage->memory.data) {
        storage->backend->release(storage->memory);
        storage->memory = (block){0};
    }
    storage->data = data;
    storage->deleter = deleter;
    storage->context = context;
    storage->pinned = false;
    return TL_OK;
}
