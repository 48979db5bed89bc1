/* A sparse tensor's storage has no memory. It owns the parts instead, which are dense tensors with no history, so every
 * alias of the tensor sees the same ones. It is marked as failed, so no kernel can be made to read it. */
#ifndef TALLOW_CORE_SPARSE_H
#define TALLOW_CORE_SPARSE_H

#include "core/tensor.h"
#include "tallow/sparse.h"

typedef struct {
    tl_layout layout;
    bool coalesced;     /* the entries are distinct, and in the layout's order */
    tl_tensor *indices; /* int64 (sparse dimensions, entries), in every layout */
    tl_tensor *values;  /* (entries, dense dimensions...) */
    tl_tensor *starts;  /* int32 or int64; NULL for COO */
} sparse_parts;

/* The deleter of such a storage, and so its mark. */
void free_sparse_parts(void *parts);

static inline bool is_sparse(const tl_tensor *t) { return t && given(t) && t->storage->deleter == free_sparse_parts; }
static inline const sparse_parts *sparse_of(const tl_tensor *t) { return t->storage->context; }
static inline int sparse_dims(const tl_tensor *t) { return (int)sparse_of(t)->indices->size[0]; }
static inline int64_t entry_count(const tl_tensor *t) { return sparse_of(t)->indices->size[1]; }

/* A tensor with no history, which the open scope owns. It checks nothing, but passes on a part that is NULL. */
tl_tensor *sparse_new(tl_ints size, sparse_parts parts);

/* Exchanges the parts of two tensors of one shape, dtype and device. */
void swap_sparse_parts(tl_tensor *a, tl_tensor *b);

#endif
