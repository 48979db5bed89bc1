/* Picking elements by the values of other tensors. On a GPU a bad index is reported at the next synchronisation. */
#ifndef TALLOW_INDEX_H
#define TALLOW_INDEX_H

#include "tallow/base.h"

/* Python's t[i, j, ...] and its assignment. Each index holds integers, or is a mask over one or more dimensions, or is
 * TL_NONE for a whole dimension. */
TL_API tl_tensor *tl_index(tl_tensor *t, tl_tensors indices);
TL_API tl_tensor *tl_index_put_(tl_tensor *t, tl_tensors indices, tl_tensor *values, bool accumulate);

/* The coordinates of the elements that are not zero, one to a row. It waits for the device. */
TL_API tl_tensor *tl_nonzero(tl_tensor *t);

TL_API tl_tensor *tl_gather(tl_tensor *t, int64_t dim, tl_tensor *index);
TL_API tl_tensor *tl_take(tl_tensor *t, tl_tensor *index);

/* An absent `dim` means the flattened tensors. */
TL_API tl_tensor *tl_take_along_dim(tl_tensor *t, tl_tensor *index, int64_t dim);

/* `source` may be a number. `reduce` is "sum", "prod", "mean", "amax" or "amin". */
TL_API tl_tensor *tl_scatter(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source);
TL_API tl_tensor *tl_scatter_(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source);
TL_API tl_tensor *tl_scatter_add(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source);
TL_API tl_tensor *tl_scatter_add_(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source);
TL_API tl_tensor *tl_scatter_reduce(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source, const char *reduce,
                                    bool include_self);

/* Here `index` is a vector that names whole slices. `alpha` is a number, or TL_NONE for 1. */
TL_API tl_tensor *tl_index_select(tl_tensor *t, int64_t dim, tl_tensor *index);
TL_API tl_tensor *tl_index_add_(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source, tl_tensor *alpha);
TL_API tl_tensor *tl_index_copy(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source);
TL_API tl_tensor *tl_index_copy_(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source);
TL_API tl_tensor *tl_index_fill(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *value);
TL_API tl_tensor *tl_index_reduce(tl_tensor *t, int64_t dim, tl_tensor *index, tl_tensor *source, const char *reduce,
                                  bool include_self);

/* tl_masked_select waits for the device. */
TL_API tl_tensor *tl_masked_select(tl_tensor *t, tl_tensor *mask);
TL_API tl_tensor *tl_masked_scatter(tl_tensor *t, tl_tensor *mask, tl_tensor *source);

/* A count of -1 is one more than the largest class, for which the host waits. */
TL_API tl_tensor *tl_one_hot(tl_tensor *classes, int64_t count);

typedef struct tl_embedding_options {
    int64_t padding_idx; /* a row that gets no gradient, or TL_ABSENT */
    double max_norm;     /* rows that are looked up are first scaled down to this norm, in place; NaN for no limit */
    double norm_type;
    bool scale_grad_by_freq;
} tl_embedding_options;

#define TL_PLAIN_EMBEDDING ((tl_embedding_options){TL_ABSENT, __builtin_nan(""), 2, false})

/* The rows of `weight` that the indices name. For tl_embedding_bag, `mode` is "sum", "mean" or "max"; `offsets` is
 * TL_NONE if each row of the indices is a bag, and `sample_weights` may be TL_NONE. */
TL_API tl_tensor *tl_embedding(tl_tensor *indices, tl_tensor *weight, tl_embedding_options options);
TL_API tl_tensor *tl_embedding_bag(tl_tensor *indices, tl_tensor *weight, tl_tensor *offsets, bool include_last_offset,
                                   const char *mode, tl_tensor *sample_weights, tl_embedding_options options);

#endif
