# Picking elements by the values of other tensors.

forms: function method

index_put_(Tensor input, Indices indices, Tensor values, bool accumulate=False) -> Tensor
    input[indices] = values, or += if accumulate.
gather(Tensor input, int dim, Tensor index) -> Tensor  [function method out]
    For each position of the index, the element that it names along a dimension.
scatter_add_(Tensor input, int dim, Tensor index, Tensor src) -> Tensor  [method]
    Adds each element of src to the one that the index names along a dimension.
nonzero(Tensor input) -> Tensor  [function method out]
    The coordinates of the elements that are not zero.
