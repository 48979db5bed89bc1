#include "core/storage.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/scope.h"
#include "core/small.h"

atomic_uint latest_map_level, open_capture;

tl_storage *storage_new(tl_device device, const tl_backend *backend, size_t bytes) {
    tl_storage *storage = small_new(sizeof *storage);
    if (!storage) return NULL;
    *storage = (tl_storage){.device = device, .backend = backend, .bytes = bytes, .slot = -1};
    storage->born_in = atomic_load_explicit(&latest_map_level, memory_order_relaxed);
    storage->capture = atomic_load_explicit(&open_capture, memory_order_relaxed);
    return storage;
}

void storage_free(tl_storage *storage) {
    if (storage->is_known) storage->backend->forget(storage);
    if (storage->memory.data) storage->backend->release(storage->memory);
    if (storage->deleter) call_deleter(storage->deleter, storage->context);
    if (storage->former) storage_free(storage->former);
    if (storage->failure) free(storage->failure);
    if (storage->copies) free(storage->copies);
    small_free(storage, sizeof *storage);
}
