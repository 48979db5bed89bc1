#include "core/sparse.h"

#include <stdlib.h>

void free_sparse_parts(void *parts) {
    sparse_parts *own = parts;
    tl_release(own->indices);
    tl_release(own->values);
    tl_release(own->starts);
    free(own);
}

tl_tensor *sparse_new(tl_ints size, sparse_parts parts) {
    static const int64_t no_strides[TL_MAX_DIMS];
    tl_tensor *indices = tensor_alias(parts.indices), *values = tensor_alias(parts.values);
    tl_tensor *starts = parts.layout == TL_SPARSE_COO ? NULL : tensor_alias(parts.starts);
    if (!indices || !values || (parts.layout != TL_SPARSE_COO && !starts)) return NULL;
    tl_storage *storage = storage_new(values->device, values->storage->backend, 0);
    tl_tensor *t = tensor_new(storage, values->dtype, size, no_strides, 0);
    if (!t) return NULL;
    storage->failure_status = TL_ERR_UNSUPPORTED;
    storage->failure = strdup("a sparse tensor has no dense memory; call to_dense() first");
    sparse_parts *own = storage->failure ? malloc(sizeof *own) : NULL;
    if (!own) return fail_no_memory(sizeof *own), NULL;
    *own = (sparse_parts){parts.layout, parts.coalesced, tl_retain(indices), tl_retain(values), tl_retain(starts)};
    storage->deleter = free_sparse_parts;
    storage->context = own;
    return t;
}

void swap_sparse_parts(tl_tensor *a, tl_tensor *b) {
    void *parts = a->storage->context;
    a->storage->context = b->storage->context;
    b->storage->context = parts;
}

tl_layout tl_layout_of(const tl_tensor *t) { return is_sparse(t) ? sparse_of(t)->layout : TL_STRIDED; }
int tl_sparse_dim(const tl_tensor *t) { return is_sparse(t) ? sparse_dims(t) : 0; }
bool tl_is_coalesced(const tl_tensor *t) { return is_sparse(t) && sparse_of(t)->coalesced; }
