/* Sparse tensors. One stands for the dense tensor that is zero but for its entries; entries at one place add up.
 *
 * Its first dimensions are sparse, and each entry has a value of the shape of the others. Besides the calls here, these
 * take sparse tensors, and every other op fails with TL_ERR_UNSUPPORTED:
 * - tl_to, tl_cast, tl_clone, tl_copy_, tl_zero_, tl_zeros_like, tl_empty_like, tl_detach, and the ops in place;
 * - tl_add, tl_sub, tl_mul, tl_div by a number, tl_pow to a positive number, and the functions that keep 0 as it is;
 * - tl_mm, tl_bmm, tl_mv, tl_matmul, tl_addmm, tl_linear, tl_sum, and tl_vector_norm of the whole;
 * - tl_t, tl_transpose, tl_permute, tl_select, tl_index_select, tl_unsqueeze, tl_cat, tl_stack.
 * An op whose count of entries depends on the indices waits for the device. */
#ifndef TALLOW_SPARSE_H
#define TALLOW_SPARSE_H

#include "tallow/index.h"

/* The compressed layouts have two sparse dimensions, and keep their entries by row (CSR) or by column (CSC). */
typedef enum tl_layout { TL_STRIDED, TL_SPARSE_COO, TL_SPARSE_CSR, TL_SPARSE_CSC } tl_layout;

TL_API tl_layout tl_layout_of(const tl_tensor *t);
TL_API int tl_sparse_dim(const tl_tensor *t);

/* `indices` has a row for each sparse dimension and a column for each of `values`, whose memory the result shares. An
 * absent size is the least that fits. `coalesced` promises that the columns are distinct and in order. */
TL_API tl_tensor *tl_sparse_coo(tl_tensor *indices, tl_tensor *values, tl_ints size, bool coalesced);

/* Row i has the entries from starts[i] up to starts[i + 1], in the columns `indices`; for CSC, the other way round. */
TL_API tl_tensor *tl_sparse_compressed(tl_layout layout, tl_tensor *starts, tl_tensor *indices, tl_tensor *values,
                                       tl_ints size);

/* The parts, as those two take them. If a COO tensor is not coalesced, its values have no history. */
TL_API tl_tensor *tl_sparse_indices(tl_tensor *t);
TL_API tl_tensor *tl_sparse_starts(tl_tensor *t);
TL_API tl_tensor *tl_sparse_values(tl_tensor *t);

/* Sorts the entries, and adds up those at one place. */
TL_API tl_tensor *tl_coalesce(tl_tensor *t);
TL_API bool tl_is_coalesced(const tl_tensor *t);

/* With `masked_grad` the gradient is sparse too, and has only t's entries. */
TL_API tl_tensor *tl_to_dense(tl_tensor *t, bool masked_grad);

/* Of a dense tensor, it keeps what is not zero. An absent `sparse_dim` is as many as there can be. */
TL_API tl_tensor *tl_to_sparse(tl_tensor *t, tl_layout layout, int64_t sparse_dim);

/* t's values at the places of the entries of `mask`. */
TL_API tl_tensor *tl_sparse_mask(tl_tensor *t, tl_tensor *mask);

/* As tl_mm, but a sparse factor's gradient has only that factor's entries. Along each row of a sparse `a`, the products
 * are combined by `reduce`: "sum", "mean", "amax" or "amin". */
TL_API tl_tensor *tl_sparse_mm(tl_tensor *a, tl_tensor *b, const char *reduce);

/* The product of two dense matrices, computed only at the entries of `mask`. */
TL_API tl_tensor *tl_sampled_mm(tl_tensor *a, tl_tensor *b, tl_tensor *mask);

/* Over the entries alone, as if the rest were minus infinity. */
TL_API tl_tensor *tl_sparse_softmax(tl_tensor *t, int64_t dim, bool logarithm);

/* Row i of the result is the sum of weights[k] table[indices[k]], for k from starts[i] up to starts[i + 1]. All are
 * dense, and the gathered rows are never stored. The starts rise from 0 to the count of indices. `weights` may be
 * TL_NONE. */
TL_API tl_tensor *tl_segment_sum(tl_tensor *table, tl_tensor *indices, tl_tensor *starts, tl_tensor *weights);

/* As tl_gather, tl_embedding and tl_embedding_bag, but the gradient of the table is sparse. */
TL_API tl_tensor *tl_sparse_gather(tl_tensor *t, int64_t dim, tl_tensor *index);
TL_API tl_tensor *tl_sparse_embedding(tl_tensor *indices, tl_tensor *weight, tl_embedding_options options);
TL_API tl_tensor *tl_sparse_embedding_bag(tl_tensor *indices, tl_tensor *weight, tl_tensor *offsets,
                                          bool include_last_offset, const char *mode, tl_tensor *sample_weights,
                                          tl_embedding_options options);

#endif
