/* Views, and other ways to rearrange a tensor. A view shares its memory, and in-place writes, with its base. */
#ifndef TALLOW_SHAPE_H
#define TALLOW_SHAPE_H

#include "tallow/base.h"

/* One size may be -1. tl_view fails where tl_reshape and its kin would copy. */
TL_API tl_tensor *tl_view(tl_tensor *t, tl_ints size);
TL_API tl_tensor *tl_reshape(tl_tensor *t, tl_ints size);
TL_API tl_tensor *tl_flatten(tl_tensor *t, int64_t start_dim, int64_t end_dim);

/* The same bytes as another dtype, with no history. If the sizes of the two differ, so does the last dimension. */
TL_API tl_tensor *tl_view_dtype(tl_tensor *t, tl_dtype dtype);

/* Drops those of `dims` whose size is 1; an absent list means all of them. */
TL_API tl_tensor *tl_squeeze(tl_tensor *t, tl_ints dims);
TL_API tl_tensor *tl_unsqueeze(tl_tensor *t, int64_t dim);

TL_API tl_tensor *tl_permute(tl_tensor *t, tl_ints dims);
TL_API tl_tensor *tl_transpose(tl_tensor *t, int64_t dim0, int64_t dim1);
TL_API tl_tensor *tl_t(tl_tensor *t);

/* A size of -1 stays as it is. tl_sum_to_size undoes an expansion, as its gradient does. */
TL_API tl_tensor *tl_expand(tl_tensor *t, tl_ints size);
TL_API tl_tensor *tl_sum_to_size(tl_tensor *t, tl_ints size);

/* Python's t[start:end:step] along a dimension. The bounds may be TL_ABSENT, and are clamped. */
TL_API tl_tensor *tl_slice(tl_tensor *t, int64_t dim, int64_t start, int64_t end, int64_t spacing);
TL_API tl_tensor *tl_narrow(tl_tensor *t, int64_t dim, int64_t start, int64_t length);
TL_API tl_tensor *tl_select(tl_tensor *t, int64_t dim, int64_t index);

/* Any view of t's storage. An absent offset is t's own. */
TL_API tl_tensor *tl_as_strided(tl_tensor *t, tl_ints size, tl_ints stride, int64_t storage_offset);

TL_API tl_tensor *tl_cat(tl_tensors tensors, int64_t dim);
TL_API tl_tensor *tl_stack(tl_tensors tensors, int64_t dim);

/* These give views. */
TL_API tl_tensors tl_split_with_sizes(tl_tensor *t, tl_ints lengths, int64_t dim);
TL_API tl_tensors tl_split(tl_tensor *t, int64_t length, int64_t dim);
TL_API tl_tensors tl_chunk(tl_tensor *t, int64_t chunks, int64_t dim);
TL_API tl_tensors tl_unbind(tl_tensor *t, int64_t dim);

TL_API tl_tensor *tl_unflatten(tl_tensor *t, int64_t dim, tl_ints parts);
TL_API tl_tensor *tl_movedim(tl_tensor *t, tl_ints source, tl_ints destination);
TL_API tl_tensor *tl_unfold(tl_tensor *t, int64_t dim, int64_t length, int64_t spacing);
TL_API tl_tensor *tl_diagonal(tl_tensor *t, int64_t offset, int64_t dim1, int64_t dim2);

/* These give copies. With no dimensions, tl_roll works on the flattened tensor. */
TL_API tl_tensor *tl_flip(tl_tensor *t, tl_ints dims);
TL_API tl_tensor *tl_roll(tl_tensor *t, tl_ints shifts, tl_ints dims);
TL_API tl_tensor *tl_rot90(tl_tensor *t, int64_t turns, tl_ints dims);
TL_API tl_tensor *tl_repeat(tl_tensor *t, tl_ints repeats);
TL_API tl_tensor *tl_tile(tl_tensor *t, tl_ints repeats);
TL_API tl_tensor *tl_diag(tl_tensor *t, int64_t offset);
TL_API tl_tensor *tl_diag_embed(tl_tensor *t, int64_t offset, int64_t dim1, int64_t dim2);

/* With `wrap`, the diagonal of a tall matrix starts again, a row after it ends. */
TL_API tl_tensor *tl_fill_diagonal_(tl_tensor *t, tl_tensor *value, bool wrap);

TL_API tl_tensor *tl_tril(tl_tensor *t, int64_t offset);
TL_API tl_tensor *tl_triu(tl_tensor *t, int64_t offset);

/* `repeats` is a number, or a vector with a count for each slice. An absent `dim` means the flattened tensor. `total`
 * is the sum of the counts; if it is absent, the host waits for that. tl_repeat_positions repeats 0, 1, ... */
TL_API tl_tensor *tl_repeat_interleave(tl_tensor *t, tl_tensor *repeats, int64_t dim, int64_t total);
TL_API tl_tensor *tl_repeat_positions(tl_tensor *repeats, int64_t total);

#endif
