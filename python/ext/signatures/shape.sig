# Views, and other ways to rearrange a tensor.

forms: method

view(Tensor input, ints... size) -> Tensor
    The same memory in another shape, or as another dtype.
view(Tensor input, dtype dtype) -> Tensor
    = tl_view_dtype(input, dtype)
view_as(Tensor input, Tensor other) -> Tensor
    = tl_view(input, tl_sizes(other))
    The same memory in the shape of another tensor.
reshape_as(Tensor input, Tensor other) -> Tensor
    = tl_reshape(input, tl_sizes(other))
    The same elements in the shape of another tensor.
expand(Tensor input, ints... size) -> Tensor
    A view in which dimensions of size 1 repeat; -1 leaves a size as it is.
expand_as(Tensor input, Tensor other) -> Tensor
    = tl_expand(input, tl_sizes(other))
    A view expanded to the shape of another tensor.
sum_to_size(Tensor input, ints... size) -> Tensor
    Sums over the dimensions in which the tensor is an expansion of that shape.

forms: function method

reshape(Tensor input, ints... shape) -> Tensor
    The same elements in another shape: a view if it can be, else a copy.
flatten(Tensor input, int start_dim=0, int end_dim=-1) -> Tensor
    Merges a run of dimensions into one.
permute(Tensor input, ints... dims) -> Tensor
    A view with the dimensions in another order.
broadcast_to(Tensor input, ints... size) -> Tensor
    = tl_expand(input, size)
    A view expanded to a shape.
narrow(Tensor input, int dim, int start, int length) -> Tensor
    A view of a stretch of one dimension.
select(Tensor input, int dim, int index) -> Tensor
    A view of one slice, without that dimension.
split(Tensor input, int split_size, int dim=0) -> Tensors
    Views of consecutive pieces, of one length or of the listed lengths.
split(Tensor input, ints split_size, int dim=0) -> Tensors
    = tl_split_with_sizes(input, split_size, dim)
split(Tensor tensor, int split_size_or_sections, int dim=0) -> Tensors  [function]
split(Tensor tensor, ints split_size_or_sections, int dim=0) -> Tensors  [function]
    = tl_split_with_sizes(tensor, split_size_or_sections, dim)
split_with_sizes(Tensor input, ints split_sizes, int dim=0) -> Tensors
    Views of consecutive pieces of the listed lengths.
chunk(Tensor input, int chunks, int dim=0) -> Tensors
    Views of at most that many pieces of about one length.
unbind(Tensor input, int dim=0) -> Tensors
    Views of all the slices along a dimension.

forms: function method inplace-view

squeeze(Tensor input, ints?... dim=None) -> Tensor
    A view without the dimensions of size 1, or without those of them that are listed.
unsqueeze(Tensor input, int dim) -> Tensor
    A view with a new dimension of size 1.
transpose(Tensor input, int dim0, int dim1) -> Tensor
    A view with two dimensions swapped.
t(Tensor input) -> Tensor
    The transpose of a matrix, as a view.
as_strided(Tensor input, ints size, ints stride, int? storage_offset=None) -> Tensor
    Any view of the storage.

forms: function out

cat|concat|concatenate(Tensors tensors, int dim=0) -> Tensor
    Joins tensors along a dimension that they have.
stack(Tensors tensors, int dim=0) -> Tensor
    Joins tensors of one shape along a new dimension.
