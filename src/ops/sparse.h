/* What ops on sparse tensors are written with. Only coo_of, with_values and values_of cross between a sparse tensor and
 * its values, and have rules for that. The rest are formulas over the values, and so have gradients of any order.
 *
 * The gradient of a sparse tensor is that of the dense one which it stands for, or the part of it at its entries. */
#ifndef TALLOW_OPS_SPARSE_H
#define TALLOW_OPS_SPARSE_H

#include "core/sparse.h"
#include "ops/op.h"

/* Stands before the OP of an op that has another form for when any of the listed tensors is sparse. */
#define IF_SPARSE(form, ...) \
    if (any_sparse(TL_TENSORS(__VA_ARGS__))) return form

static inline bool any_sparse(tl_tensors tensors) {
    for (int64_t i = 0; i < tensors.count; i++)
        if (is_sparse(tensors.items[i])) return true;
    return false;
}

/* These check nothing. with_values has the places and the layout of `pattern`. */
tl_tensor *coo_of(tl_ints size, tl_tensor *indices, tl_tensor *values, bool coalesced);
tl_tensor *with_values(const tl_tensor *pattern, tl_tensor *values);

/* For t with its entries fit for values_of: `merged` has one at each place. So has `summable` if a gradient is
 * recorded; it spares a formula that is linear in the values the sort. */
tl_tensor *merged(tl_tensor *t);
tl_tensor *summable(tl_tensor *t);
tl_tensor *values_of(tl_tensor *t);

static inline tl_tensor *indices_of(const tl_tensor *t) { return t ? sparse_of(t)->indices : NULL; }
static inline tl_tensor *coordinate(const tl_tensor *t, int dim) { return tl_select(indices_of(t), 0, dim); }
static inline bool is_row_major(const tl_tensor *t) { return tl_is_coalesced(t) && tl_layout_of(t) != TL_SPARSE_CSC; }

/* Whether two sparse tensors have the very same indices in memory. */
bool share_entries(const tl_tensor *a, const tl_tensor *b);

/* A sparse tensor in another sparse layout. */
tl_tensor *in_layout(tl_tensor *t, tl_layout layout);

/* Each entry's number among the places of the sparse dimensions, but for `left_out` (or -1), in row-major order. */
tl_tensor *place_numbers(const tl_tensor *t, int left_out);

/* The values of t, dense or sparse, at the entries of `pattern`. */
tl_tensor *values_at(tl_tensor *t, const tl_tensor *pattern);

/* The positions at which a vector is true. */
static inline tl_tensor *true_places(tl_tensor *mask) { return tl_select(tl_nonzero(mask), 1, 0); }

/* Whether the only gradient of t that anything uses is at its entries. */
bool is_made_of_values(tl_tensor *t);

/* The sparse forms of ops. */
tl_tensor *sparse_to(tl_tensor *t, tl_device device, tl_dtype dtype, bool copy);
tl_tensor *sparse_zeros_like(tl_tensor *model, tl_options options);
tl_tensor *sparse_before_update(tl_tensor *t);
tl_tensor *sparse_update(tl_tensor *t, tl_tensor *result);
tl_tensor *sparse_copy_(tl_tensor *t, tl_tensor *source);
tl_tensor *sparse_become_(tl_tensor *t, tl_tensor *other);
tl_tensor *sparse_store(tl_tensor *out, tl_tensor *result);
tl_tensor *sparse_add(tl_tensor *a, tl_tensor *b, tl_tensor *alpha, bool subtract);
tl_tensor *sparse_mul(tl_tensor *a, tl_tensor *b);
tl_tensor *sparse_div(tl_tensor *a, tl_tensor *b, const char *mode);
tl_tensor *sparse_pow(tl_tensor *base, tl_tensor *exponent);
tl_tensor *sparse_each(const char *name, tl_tensor *(*op)(tl_tensor *), tl_tensor *t); /* if op keeps 0 as it is */
tl_tensor *sparse_sum(tl_tensor *t, tl_ints dims, bool keepdim, tl_dtype dtype);
tl_tensor *sparse_any(tl_tensor *t);
tl_tensor *sparse_norm(tl_tensor *t, double order, tl_dtype dtype);
tl_tensor *sparse_matmul(tl_tensor *a, tl_tensor *b);
tl_tensor *sparse_permute(tl_tensor *t, tl_ints dims);
tl_tensor *sparse_select(tl_tensor *t, int64_t dim, int64_t index);
tl_tensor *sparse_index_select(tl_tensor *t, int64_t dim, tl_tensor *index);
tl_tensor *sparse_unsqueeze(tl_tensor *t, int64_t dim);
tl_tensor *sparse_cat(tl_tensors tensors, int64_t dim);
tl_tensor *sparse_stack(tl_tensors tensors, int64_t dim);

/* For each of `wanted`, the entries of t that have it as their index in `dim`: which of `wanted`, and which entry. */
tl_pair matching_entries(const tl_tensor *t, int dim, tl_tensor *wanted);

#endif
