# Sparse tensors. tallow._core.sparse has the constructors and the rest of the methods; a layout is its place in LAYOUTS.

forms: method

sparse_dim(Tensor input) -> int
    The number of dimensions that the indices of a sparse tensor cover.
dense_dim(Tensor input) -> int
    = tl_ndim(input) - tl_sparse_dim(input)
    The number of the other dimensions.
sparse_mask(Tensor input, Tensor mask) -> Tensor
    A sparse tensor of this one's values at the entries of `mask`.

forms: function

_sparse_coo(Tensor indices, Tensor values, ints? size, bool coalesced) -> Tensor
_sparse_compressed(int layout, Tensor starts, Tensor indices, Tensor values, ints? size) -> Tensor
    = tl_sparse_compressed((tl_layout)layout, starts, indices, values, size)
_sparse_indices(Tensor input) -> Tensor
_sparse_starts(Tensor input) -> Tensor
_sparse_values(Tensor input) -> Tensor
_coalesce(Tensor input) -> Tensor
_is_coalesced(Tensor input) -> bool
_to_dense(Tensor input, bool masked_grad) -> Tensor
_to_sparse(Tensor input, int layout, int? sparse_dim) -> Tensor
    = tl_to_sparse(input, (tl_layout)layout, sparse_dim)
_sparse_mm(Tensor input, Tensor other, str reduce) -> Tensor
_sampled_mm(Tensor input, Tensor other, Tensor mask) -> Tensor
_sparse_softmax(Tensor input, int dim, bool logarithm) -> Tensor
_sparse_adam_update(Tensors params, Tensors grads, Tensors state, float lr, float beta1, float beta2, float eps, bool maximize) -> Status
