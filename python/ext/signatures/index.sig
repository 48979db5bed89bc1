# Picking elements by the values of other tensors.

forms: function method out same-dtype

gather(Tensor input, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor
    = (sparse_grad ? tl_sparse_gather : tl_gather)(input, dim, index)
    For each position of the index, the element that it names along a dimension.
take(Tensor input, Tensor index) -> Tensor
    The elements at these places of the flattened tensor.
take_along_dim(Tensor input, Tensor indices, int? dim=None) -> Tensor
    gather() with broadcasting.
index_select(Tensor input, int dim, Tensor index) -> Tensor
    The slices along a dimension that a vector names.
masked_select(Tensor input, Tensor mask) -> Tensor
    A vector of the elements where the mask is true.
argwhere(Tensor input) -> Tensor
    = tl_nonzero(input)
    The coordinates of the elements that are not zero, one to a row.
scatter(Tensor input, int dim, Tensor index, Tensor src) -> Tensor
    A copy with the source's elements, or one value, at the places that the index names along a dimension.
scatter(Tensor input, int dim, Tensor index, Number value) -> Tensor
scatter(Tensor input, int dim, Tensor index, Operand src, *, str reduce) -> Tensor
    = tl_scatter_reduce(input, dim, index, src, reduce, true)
scatter_add(Tensor input, int dim, Tensor index, Tensor src) -> Tensor
    A copy to which each element of src is added where the index says.
index_add(Tensor input, int dim, Tensor index, Tensor source, *, Number? alpha=None) -> Tensor
    = tl_index_add_(tl_clone(input, TL_CONTIGUOUS_FORMAT), dim, index, source, alpha)
    A copy to which each slice of the source, times alpha, is added where the index says.
index_copy(Tensor input, int dim, Tensor index, Tensor source) -> Tensor
    = tl_index_copy(input, dim, index, source)
    A copy with each slice of the source where the index says.
index_put(Tensor input, Indices indices, Tensor values, bool accumulate=False) -> Tensor
    = tl_index_put_(copy_of(input), indices, values, accumulate)
    A copy in which input[indices] = values has been done.

forms: function method inplace out

scatter_reduce(Tensor input, int dim, Tensor index, Tensor src, str reduce, *, bool include_self=True) -> Tensor
    Combines the source's elements into the places that the index names, by 'sum', 'prod', 'mean', 'amax' or 'amin'.
index_reduce(Tensor input, int dim, Tensor index, Tensor source, str reduce, *, bool include_self=True) -> Tensor
    scatter_reduce() of whole slices.
index_fill(Tensor input, int dim, Tensor index, Operand value) -> Tensor
    The tensor with a value in the slices that the index names.
masked_scatter(Tensor input, Tensor mask, Tensor source) -> Tensor
    The tensor with the source's elements, in order, where the mask is true.

forms: method

index_put_(Tensor input, Indices indices, Tensor values, bool accumulate=False) -> Tensor  [function method]
    input[indices] = values, or += if accumulate.
scatter_(Tensor input, int dim, Tensor index, Tensor src) -> Tensor
    Does scatter() in place.
scatter_(Tensor input, int dim, Tensor index, Number value) -> Tensor
scatter_(Tensor input, int dim, Tensor index, Operand src, *, str reduce) -> Tensor
    = MAYBE_IN_PLACE(input, true, tl_scatter_reduce(input, dim, index, src, reduce, true))
scatter_add_(Tensor input, int dim, Tensor index, Tensor src) -> Tensor
    Does scatter_add() in place.
index_add_(Tensor input, int dim, Tensor index, Tensor source, *, Number? alpha=None) -> Tensor
    Does index_add() in place.
index_copy_(Tensor input, int dim, Tensor index, Tensor source) -> Tensor
    Does index_copy() in place.

forms: functional

one_hot(Tensor input, int num_classes=-1) -> Tensor
    For each class, a row with 1 at its place and 0 elsewhere.
embedding(Tensor input, Tensor weight, int? padding_idx=None, float? max_norm=None, float norm_type=2.0, bool scale_grad_by_freq=False, bool sparse=False) -> Tensor
    = (sparse ? tl_sparse_embedding : tl_embedding)(input, weight, (tl_embedding_options){padding_idx, max_norm, norm_type, scale_grad_by_freq})
    The rows of the weight that the indices name.
embedding_bag(Tensor input, Tensor weight, Tensor? offsets=None, float? max_norm=None, float norm_type=2.0, bool scale_grad_by_freq=False, str mode='mean', bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False, int? padding_idx=None) -> Tensor
    = (sparse ? tl_sparse_embedding_bag : tl_embedding_bag)(input, weight, offsets, include_last_offset, mode, per_sample_weights, (tl_embedding_options){padding_idx, max_norm, norm_type, scale_grad_by_freq})
    The sum, mean or maximum of each bag's rows of the weight.
