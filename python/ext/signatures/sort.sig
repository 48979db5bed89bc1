# Sorting, order statistics, searching and counting.

forms: function method out

sort(Tensor input, int dim=-1, bool descending=False, *, bool? stable=False) -> Pair<values, indices>
    = ((void)stable, tl_sort(input, dim, descending))
    The values in order along a dimension, and where they were; equal ones always keep their order.
argsort(Tensor input, int dim=-1, bool descending=False, *, bool stable=False) -> Tensor
    = ((void)stable, tl_argsort(input, dim, descending))
    The positions that sort() gives.
topk(Tensor input, int k, int dim=-1, bool largest=True, bool sorted=True) -> Pair<values, indices>
    = ((void)sorted, tl_topk(input, k, dim, largest))
    The k largest or smallest values along a dimension, always in order, and where they were.
msort(Tensor input) -> Tensor
    = tl_sort(input, 0, false).first
    The values in order along the first dimension.
kthvalue(Tensor input, int k, int dim=-1, bool keepdim=False) -> Pair<values, indices>
    The k-th smallest value along a dimension, and where it is.
mode(Tensor input, int dim=-1, bool keepdim=False) -> Pair<values, indices>
    The commonest value along a dimension, and a place that has it.
median(Tensor input) -> Tensor
    = tl_median(input, false)
    The lower middle value; along a dimension, with its position.
median(Tensor input, int dim, bool keepdim=False) -> Pair<values, indices>
    = tl_median_along(input, dim, keepdim, false)
quantile(Tensor input, Operand q, int? dim=None, bool keepdim=False, *, str interpolation='linear') -> Tensor
    = tl_quantile(input, q, dim, keepdim, interpolation, false)
    The value below which a share q of the elements lies.
nanmedian(Tensor input) -> Tensor
    = tl_median(input, true)
    The lower middle value of what is not NaN; along a dimension, with its position.
nanmedian(Tensor input, int dim, bool keepdim=False) -> Pair<values, indices>
    = tl_median_along(input, dim, keepdim, true)
nanquantile(Tensor input, Operand q, int? dim=None, bool keepdim=False, *, str interpolation='linear') -> Tensor
    = tl_quantile(input, q, dim, keepdim, interpolation, true)
    The value below which a share q of what is not NaN lies.
bincount(Tensor input, Tensor? weights=None, int minlength=0) -> Tensor
    How often each whole number occurs, or the sum of its weights.
histc(Tensor input, int bins=100, float min=0, float max=0) -> Tensor
    How many elements fall in each of some equal bins.
hash_tensor(Tensor input, ints? dim=None, *, bool keepdim=False, int mode=0) -> Tensor
    = mode ? (tl_fail(TL_ERR_ARGUMENT, "the only mode is 0"), NULL) : tl_hash(input, dim, keepdim)
    The exclusive or of the elements' bits as 64-bit numbers, over all of them or along some dimensions.

forms: function out

searchsorted(Tensor sorted_sequence, Operand input, *, bool out_int32=False, bool right=False, str? side=None, Tensor? sorter=None) -> Tensor
    = as_int32_if(out_int32, tl_searchsorted(sorted_sequence, input, from_right(right, side), sorter))
    Where each value would go in the sorted last dimension.
bucketize(Operand input, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor
    = as_int32_if(out_int32, tl_bucketize(input, boundaries, right))
    Which of the buckets between sorted boundaries each value falls in.
isin(Operand elements, Operand test_elements, *, bool assume_unique=False, bool invert=False) -> Tensor
    = ((void)assume_unique, tl_ne(tl_isin(elements, test_elements), tl_boolean(invert)))
    Whether each element is among the test elements.
_unique(Tensor input, int? dim, bool consecutive, bool inverse, bool counts) -> Tensors  [function]
    = tl_unique_with(input, dim, consecutive, inverse, counts)
_bin_edges(Tensor input, int bins, float? low, float? high) -> Tensor  [function]
_histogram(Tensor input, Tensors edges, Tensor? weight, bool density) -> Tensor  [function]
