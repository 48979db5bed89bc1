/* New tensors. */
#include "core/quota.h"
#include "exec/exec.h"
#include "exec/layout.h"

static tl_status count_bytes(tl_ints size, const int64_t *stride, tl_dtype dtype, size_t *bytes) {
    int64_t elements = span(size, stride), total;
    if (elements < 0 || __builtin_mul_overflow(elements, itemsize(dtype), &total))
        return tl_fail(TL_ERR_MEMORY, "the number of bytes in a %s tensor of shape %s overflows 64 bits",
                       tl_dtype_name(dtype), ints_str(size));
    *bytes = total;
    return TL_OK;
}

/* Memory is taken only when a kernel needs it, so a limit of the process is checked here, at the caller's line. */
static tl_status check_allowance(const queue *q, size_t bytes, tl_ints size, tl_dtype dtype) {
    enum { WORTH_ASKING = 16 << 20 };
    tl_memory_stats cache;
    if (bytes < WORTH_ASKING || q->device.type != TL_CPU || bytes <= memory_allowance(0).bytes) return TL_OK;
    TRY(q->backend->memory_stats(0, &cache));
    allowance left = memory_allowance(cache.reserved - cache.allocated + q->held_bytes);
    if (bytes <= left.bytes) return TL_OK;
    return tl_fail(
        TL_ERR_MEMORY, "out of memory: cannot allocate %s for a %s tensor of shape %s, as %s leaves the process %s",
        bytes_str((double)bytes), tl_dtype_name(dtype), ints_str(size), left.limit, bytes_str((double)left.bytes));
}

static tl_tensor *new_tensor(tl_ints size, const int64_t *stride, tl_dtype dtype, tl_device device) {
    size_t bytes = 0;
    if (count_bytes(size, stride, dtype, &bytes) != TL_OK) return NULL;
    const queue *q = queue_of(device);
    if (!q->opened && resolve_device(&device) != TL_OK) return NULL;
    if (q->backend && bytes > q->total_memory) {
        tl_fail(device.type == TL_CPU ? TL_ERR_MEMORY : TL_ERR_DEVICE_MEMORY,
                "%sout of memory: cannot allocate %s for a %s tensor of shape %s, as %s has %s in all",
                device.type == TL_CUDA ? "CUDA " : "", bytes_str((double)bytes), tl_dtype_name(dtype), ints_str(size),
                device_str(device), bytes_str((double)q->total_memory));
        return NULL;
    }
    if (check_allowance(q, bytes, size, dtype) != TL_OK) return NULL;
    return tensor_new(storage_new(device, q->backend, bytes), dtype, size, stride, 0);
}

tl_tensor *exec_empty_strided(tl_ints size, const int64_t *stride, tl_dtype dtype, tl_device device) {
    return check_size(size) == TL_OK ? new_tensor(size, stride, dtype, device) : NULL;
}

tl_tensor *exec_empty_in(tl_ints size, dim_order order, tl_dtype dtype, tl_device device) {
    if (check_size(size) != TL_OK) return NULL;
    dim_list stride = dense_strides(size, order);
    return new_tensor(size, stride.items, dtype, device);
}

tl_tensor *exec_empty(tl_ints size, tl_dtype dtype, tl_device device) {
    return exec_empty_in(size, row_major_order(), dtype, device);
}

tl_tensor *exec_empty_like(const tl_tensor *model, tl_ints size, tl_dtype dtype) {
    if (!model) return NULL;
    const int64_t *stride = model->stride;
    tl_tensor *t = same_ints(size, sizes(model)) && is_dense(model)
                       ? new_tensor(size, stride, dtype, model->device)
                       : exec_empty_in(size, order_by_strides(sizes(model), &stride, 1), dtype, model->device);
    LOCK(q, queue_of(model->device));
    return with_order_of(t, model);
}

tl_tensor *exec_empty_images(tl_ints size, bool channels_last, tl_dtype dtype, tl_device device) {
    if (channels_last) return exec_empty_in(size, channels_last_order(size.count), dtype, device);
    return with_hidden_order(exec_empty(size, dtype, device));
}

tl_tensor *exec_empty_pinned(tl_ints size, tl_dtype dtype) {
    tl_device gpu = {TL_CUDA, -1};
    tl_tensor *t = resolve_device(&gpu) == TL_OK ? exec_empty(size, dtype, (tl_device){TL_CPU, 0}) : NULL;
    if (!t) return NULL;
    tl_storage *storage = t->storage;
    const tl_backend *backend = queue_of(gpu)->backend;
    block memory;
    if (backend->allocate_pinned(max64((int64_t)storage->bytes, 1), &memory) != TL_OK) return NULL;
    storage->data = memory.data;
    storage->deleter = backend->release_pinned;
    storage->context = memory.owner;
    storage->pinned = storage->settled = true;
    return t;
}

tl_tensor *exec_wrap(void *data, tl_ints size, const int64_t *stride, tl_dtype dtype, tl_device device) {
    size_t bytes = 0;
    if (count_bytes(size, stride, dtype, &bytes) != TL_OK) return NULL;
    tl_tensor *t = tensor_new(storage_new(device, queue_of(device)->backend, bytes), dtype, size, stride, 0);
    if (!t) return NULL;
    t->storage->data = data;
    t->storage->exported = true;
    return t;
}
