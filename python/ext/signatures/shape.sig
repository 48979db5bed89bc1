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
repeat(Tensor input, ints... repeats) -> Tensor
    Copies of the tensor side by side, so many along each dimension.
fill_diagonal_(Tensor input, Number fill_value, bool wrap=False) -> Tensor
    Sets the main diagonal; with wrap, that of a tall matrix starts again a row after it ends.
unfold(Tensor input, int dimension, int size, int step) -> Tensor
    A view of the windows along a dimension, each along a new last one.

forms: function method

unflatten(Tensor input, int dim, ints sizes) -> Tensor
    A view with one dimension split into several.
ravel(Tensor input) -> Tensor
    = tl_flatten(tl_contiguous(input, TL_CONTIGUOUS_FORMAT), 0, -1)
    The elements as a contiguous vector.
movedim|moveaxis(Tensor input, ints source, ints destination) -> Tensor
    A view with some dimensions moved, and the others in their old order.
diagonal(Tensor input, int offset=0, int dim1=0, int dim2=1) -> Tensor
    A view of the diagonal of two dimensions, as the last dimension.
diag_embed(Tensor input, int offset=0, int dim1=-2, int dim2=-1) -> Tensor
    Matrices that have the last dimension as their diagonals.
diag(Tensor input, int diagonal=0) -> Tensor  [function method out]
    The matrix that has a vector as its diagonal, or the diagonal of a matrix.
diagflat(Tensor input, int offset=0) -> Tensor
    = tl_diag(tl_flatten(input, 0, -1), offset)
    The matrix that has all the elements as its diagonal.
tril(Tensor input, int diagonal=0) -> Tensor  [function method inplace out]
    Matrices with zeros above a diagonal.
triu(Tensor input, int diagonal=0) -> Tensor  [function method inplace out]
    Matrices with zeros below a diagonal.
flip(Tensor input, ints... dims) -> Tensor
    A copy that runs backwards along some dimensions.
roll(Tensor input, ints shifts, ints? dims=None) -> Tensor
    A copy shifted along some dimensions, with what leaves one end entering at the other.
rot90(Tensor input, int k=1, ints dims=(0, 1)) -> Tensor
    A copy turned by k quarters in the plane of two dimensions.
tile(Tensor input, ints... dims) -> Tensor
    repeat(), with 1 for the leading dimensions that are not named.
repeat_interleave(Tensor input, Operand repeats, int? dim=None, *, int? output_size=None) -> Tensor
    Each slice along a dimension repeated where it stands; of counts alone, each position that often.
repeat_interleave(Tensor repeats, *, int? output_size=None) -> Tensor  [function]
    = tl_repeat_positions(repeats, output_size)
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
unsafe_split(Tensor input, int split_size, int dim=0) -> Tensors
    = tl_split(input, split_size, dim)
    The same as split().
split_with_sizes|unsafe_split_with_sizes(Tensor input, ints split_sizes, int dim=0) -> Tensors
    Views of consecutive pieces of the listed lengths.
chunk|unsafe_chunk(Tensor input, int chunks, int dim=0) -> Tensors
    Views of at most that many pieces of about one length.
unbind(Tensor input, int dim=0) -> Tensors
    Views of all the slices along a dimension.

forms: function method inplace-view

squeeze(Tensor input, ints?... dim=None) -> Tensor
    A view without the dimensions of size 1, or without those of them that are listed.
unsqueeze(Tensor input, int dim) -> Tensor
    A view with a new dimension of size 1.
transpose|swapdims(Tensor input, int dim0, int dim1) -> Tensor
    A view with two dimensions swapped.
swapaxes(Tensor input, int axis0, int axis1) -> Tensor
    = tl_transpose(input, axis0, axis1)
    A view with two dimensions swapped.
t(Tensor input) -> Tensor
    The transpose of a matrix, as a view.
as_strided(Tensor input, ints size, ints stride, int? storage_offset=None) -> Tensor
    Any view of the storage.

forms: function out

slice_copy(Tensor input, int dim=0, int? start=None, int? end=None, int step=1) -> Tensor
    = tl_clone(tl_slice(input, dim, start, end, step), TL_CONTIGUOUS_FORMAT)
    A slice along a dimension, in memory of its own.
view_as_real_copy(Tensor input) -> Tensor
    = copy_of(tl_view_as_real(input))
    What view_as_real() gives, in memory of its own.
view_as_complex_copy(Tensor input) -> Tensor
    = copy_of(tl_view_as_complex(input))
    What view_as_complex() gives, in memory of its own.
detach_copy(Tensor input) -> Tensor
    = copy_of(tl_detach(input))
    A copy with no history.
cat|concat|concatenate(Tensors tensors, int dim=0) -> Tensor
    Joins tensors along a dimension that they have.
stack(Tensors tensors, int dim=0) -> Tensor
    Joins tensors of one shape along a new dimension.
