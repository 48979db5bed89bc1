#include "core/tensor.h"

#include <stdlib.h>

#include "core/scope.h"
#include "core/small.h"

static void set_view(tl_tensor *t, tl_storage *storage, tl_dtype dtype, tl_ints size, const int64_t *stride,
                     int64_t offset) {
    if (atomic_load_explicit(&storage->refs, memory_order_relaxed) == 0)
        atomic_store_explicit(&storage->refs, 1, memory_order_relaxed); /* a new storage, which no other thread knows */
    else
        storage->refs++;
    t->storage = storage;
    t->device = storage->device;
    t->dtype = dtype;
    t->ndim = size.count;
    t->offset = offset;
    for (int i = 0; i < size.count; i++) {
        t->size[i] = size.items[i];
        t->stride[i] = stride[i];
    }
}

tl_tensor *tensor_new(tl_storage *storage, tl_dtype dtype, tl_ints size, const int64_t *stride, int64_t offset) {
    if (!storage) return NULL;
    tl_tensor *t = small_new(sizeof *t);
    if (!t) {
        if (storage->refs == 0) storage_free(storage);
        return NULL;
    }
    atomic_init(&t->refs, 1);
    t->is_number = false;
    t->own_version = NULL;
    t->history = (tensor_history){0};
    t->wrapper = NULL;
    set_view(t, storage, dtype, size, stride, offset);
    return scope_adopt(t);
}

static void share_version(tl_tensor *t, const tl_tensor *source) {
    t->own_version = source->own_version;
    if (t->own_version) t->own_version->refs++;
}

static void release_version(version_counter *counter) {
    if (counter && --counter->refs == 0) free(counter);
}

tl_tensor *tensor_view(const tl_tensor *t, tl_ints size, const int64_t *stride, int64_t offset) {
    tl_tensor *view = tensor_new(t->storage, t->dtype, size, stride, offset);
    if (view) share_version(view, t);
    return view;
}

tl_tensor *tensor_alias(const tl_tensor *t) {
    tl_tensor *alias = t ? tensor_view(t, sizes(t), t->stride, t->offset) : NULL;
    if (alias) alias->is_number = t->is_number;
    return alias;
}

void tensor_rebind(tl_tensor *t, const tl_tensor *source) {
    tl_storage *old_storage = t->storage;
    version_counter *old_version = t->own_version;
    set_view(t, source->storage, source->dtype, sizes(source), source->stride, source->offset);
    share_version(t, source);
    release_version(old_version);
    storage_release(old_storage);
}

bool tensor_try_retain(tl_tensor *t) {
    int refs = t->refs;
    while (refs > 0)
        if (atomic_compare_exchange_weak(&t->refs, &refs, refs + 1)) return true;
    return false;
}

tl_tensor *tl_retain(tl_tensor *t) {
    if (t && given(t)) t->refs++;
    return t;
}

void tl_release(tl_tensor *t) {
    if (!t || !given(t)) return;
    bool sole_owner =
        atomic_load_explicit(&t->refs, memory_order_acquire) == 1 && !t->history.forget; /* nor a weak one */
    if (!sole_owner && --t->refs > 0) return;
    if (t->history.forget) t->history.forget(t);
    release_version(t->own_version);
    storage_release(t->storage);
    small_free(t, sizeof *t);
}

void tl_release_list(tl_tensors list) {
    if (!list.items) return;
    for (int64_t i = 0; i < list.count; i++) tl_release(list.items[i]);
    free((void *)list.items);
}

static tl_tensor *number_new(tl_dtype dtype, scalar value) {
    tl_storage *storage = storage_new((tl_device){TL_CPU, 0}, NULL, itemsize(dtype));
    if (!storage) return NULL;
    storage->data = &storage->number;
    scalar_store(storage->data, dtype, value);
    tl_tensor *t = tensor_new(storage, dtype, SCALAR_SHAPE, NULL, 0);
    if (t) t->is_number = true;
    return t;
}

tl_tensor *tl_real(double value) { return number_new(TL_FLOAT64, (scalar){.real = value}); }
tl_tensor *tl_integer(int64_t value) { return number_new(TL_INT64, (scalar){.integer = value}); }
tl_tensor *tl_boolean(bool value) { return number_new(TL_BOOL, (scalar){.integer = value}); }

static const tl_tensor *readable(const tl_tensor *t) {
    static tl_storage no_storage;
    static const tl_tensor empty = {.ndim = 1, .storage = &no_storage};
    return t && given(t) ? t : &empty;
}

int tl_ndim(const tl_tensor *t) { return readable(t)->ndim; }
tl_ints tl_sizes(const tl_tensor *t) { return sizes(readable(t)); }
tl_ints tl_strides(const tl_tensor *t) { return strides(readable(t)); }
int64_t tl_storage_offset(const tl_tensor *t) { return readable(t)->offset; }
int64_t tl_numel(const tl_tensor *t) { return numel(readable(t)); }
tl_dtype tl_dtype_of(const tl_tensor *t) { return readable(t)->dtype; }
tl_device tl_device_of(const tl_tensor *t) { return readable(t)->device; }
bool tl_is_pinned(const tl_tensor *t) { return readable(t)->storage->pinned; }
size_t tl_storage_bytes(const tl_tensor *t) { return readable(t)->storage->bytes; }
const void *tl_storage_id(const tl_tensor *t) { return readable(t)->storage; }
void **tl_wrapper_slot(tl_tensor *t) { return &t->wrapper; }
