#include "core/tensor.h"

#include <stdlib.h>

#include "core/scope.h"
#include "core/small.h"
#include "tallow/complex.h"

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

tl_status tensor_own_version(tl_tensor *t, unsigned version) {
    version_counter *counter = malloc(sizeof *counter);
    if (!counter) return fail_no_memory(sizeof *counter);
    *counter = (version_counter){.refs = 1, .version = version};
    release_version(t->own_version);
    t->own_version = counter;
    return TL_OK;
}

tl_status tensor_rebind(tl_tensor *t, const tl_tensor *source) {
    tl_storage *old_storage = t->storage;
    if (!t->own_version && source->storage != old_storage) TRY(tensor_own_version(t, old_storage->version));
    set_view(t, source->storage, source->dtype, sizes(source), source->stride, source->offset);
    storage_release(old_storage);
    return TL_OK;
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

static void (*_Atomic drop_wrapper)(void *);

bool tl_keep_wrapper(tl_tensor *t, void (*drop)(void *)) {
    drop_wrapper = drop;
    for (int refs = t->refs; refs > 1;)
        if (atomic_compare_exchange_weak(&t->refs, &refs, refs | KEEPS_WRAPPER)) return true;
    return false;
}

bool tl_is_held_elsewhere(const tl_tensor *t) { return t->refs > 1; }

/* Gives up a reference, and says whether it was the last. */
static bool count_down(tl_tensor *t) {
    int refs = t->refs;
    while (!atomic_compare_exchange_weak(&t->refs, &refs, refs == (KEEPS_WRAPPER | 2) ? 1 : refs - 1)) continue;
    if (refs == (KEEPS_WRAPPER | 2)) call_deleter(drop_wrapper, t->wrapper);
    return refs == 1;
}

void tl_release(tl_tensor *t) {
    if (!t || !given(t)) return;
    bool sole_owner =
        atomic_load_explicit(&t->refs, memory_order_acquire) == 1 && !t->history.forget; /* nor a weak one */
    if (!sole_owner && !count_down(t)) return;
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

tl_tensor *number_new(tl_dtype dtype, scalar value) {
    tl_storage *storage = storage_new((tl_device){TL_CPU, 0}, NULL, itemsize(dtype));
    if (!storage) return NULL;
    storage->data = storage->number;
    scalar_store(storage->data, real_dtype(dtype), value);
    tl_tensor *t = tensor_new(storage, dtype, SCALAR_SHAPE, NULL, 0);
    if (t) t->is_number = true;
    return t;
}

tl_tensor *tl_real(double value) { return number_new(TL_FLOAT64, (scalar){.real = value}); }
tl_tensor *tl_integer(int64_t value) { return number_new(TL_INT64, (scalar){.integer = value}); }
tl_tensor *tl_boolean(bool value) { return number_new(TL_BOOL, (scalar){.integer = value}); }

tl_tensor *tl_complex_number(double real, double imag) {
    tl_tensor *t = number_new(TL_COMPLEX128, (scalar){.real = real});
    if (t) t->storage->number[1].real = imag;
    return t;
}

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
size_t tl_storage_bytes(const tl_tensor *t) { return bytes_of_one_copy(readable(t)->storage); }
const void *tl_storage_id(const tl_tensor *t) { return readable(t)->storage; }
int64_t tl_storage_writes(const tl_tensor *t) { return readable(t)->storage->writes; }
void **tl_wrapper_slot(tl_tensor *t) { return &t->wrapper; }
