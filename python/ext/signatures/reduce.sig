# Reductions.

forms: function method out

sum(Tensor input, ints? dim=None, bool keepdim=False, *, dtype? dtype=None) -> Tensor
    The sum of all the elements, or along some dimensions.
mean(Tensor input, ints? dim=None, bool keepdim=False, *, dtype? dtype=None) -> Tensor
    The mean of all the elements, or along some dimensions.
prod(Tensor input, int? dim=None, bool keepdim=False, *, dtype? dtype=None) -> Tensor
    = tl_prod(input, dim == TL_ABSENT ? TL_NO_INTS : TL_INTS(dim), keepdim, dtype)
    The product of all the elements, or along a dimension.
logsumexp(Tensor input, ints dim, bool keepdim=False) -> Tensor
    log(sum(exp(x))) along some dimensions, without overflow.
any(Tensor input, ints? dim=None, bool keepdim=False) -> Tensor
    Whether some element is other than zero.
all(Tensor input, ints? dim=None, bool keepdim=False) -> Tensor
    Whether every element is other than zero.
amax(Tensor input, ints? dim=None, bool keepdim=False) -> Tensor
    The largest elements along some dimensions.
amin(Tensor input, ints? dim=None, bool keepdim=False) -> Tensor
    The smallest elements along some dimensions.
argmax(Tensor input, int? dim=None, bool keepdim=False) -> Tensor
    The first position of the largest element.
argmin(Tensor input, int? dim=None, bool keepdim=False) -> Tensor
    The first position of the smallest element.
max(Tensor input) -> Tensor
    The largest element; along a dimension, with its position; or the larger of each pair from two tensors.
max(Tensor input, Tensor other) -> Tensor
    = tl_maximum(input, other)
max(Tensor input, int dim, bool keepdim=False) -> Pair<values, indices>
    = tl_max_along(input, dim, keepdim)
min(Tensor input) -> Tensor
    The smallest element; along a dimension, with its position; or the smaller of each pair from two tensors.
min(Tensor input, Tensor other) -> Tensor
    = tl_minimum(input, other)
min(Tensor input, int dim, bool keepdim=False) -> Pair<values, indices>
    = tl_min_along(input, dim, keepdim)

var(Tensor input, ints? dim=None, *, float? correction=None, bool keepdim=False) -> Tensor
    = tl_var(input, dim, or_else(correction, 1), keepdim)
    The variance, over the count less a correction of 1 by default.
var(Tensor input, ints? dim=None, bool unbiased=True, bool keepdim=False) -> Tensor
var(Tensor input, bool unbiased) -> Tensor
    = tl_var(input, TL_NO_INTS, unbiased, false)
std(Tensor input, ints? dim=None, *, float? correction=None, bool keepdim=False) -> Tensor
    = tl_std(input, dim, or_else(correction, 1), keepdim)
    The square root of var().
std(Tensor input, ints? dim=None, bool unbiased=True, bool keepdim=False) -> Tensor
std(Tensor input, bool unbiased) -> Tensor
    = tl_std(input, TL_NO_INTS, unbiased, false)
var_mean(Tensor input, ints? dim=None, *, float? correction=None, bool keepdim=False) -> Pair  [function]
    = tl_var_mean(input, dim, or_else(correction, 1), keepdim)
    var() and mean() from one pass.
var_mean(Tensor input, ints? dim=None, bool unbiased=True, bool keepdim=False) -> Pair  [function]
var_mean(Tensor input, bool unbiased) -> Pair  [function]
    = tl_var_mean(input, TL_NO_INTS, unbiased, false)

norm(Tensor input, float? p=None, ints? dim=None, bool keepdim=False, *, dtype? dtype=None) -> Tensor
    = tl_vector_norm(input, or_else(p, 2), dim, keepdim, dtype)
    The p-norm of all the elements, or along some dimensions.
norm(Tensor input, str p, ints? dim=None, bool keepdim=False, *, dtype? dtype=None) -> Tensor
    = tl_named_norm(input, p, dim, keepdim, dtype)

cumsum(Tensor input, int dim, *, dtype? dtype=None) -> Tensor  [function method inplace out]
    The running sum along a dimension.
cumprod(Tensor input, int dim, *, dtype? dtype=None) -> Tensor  [function method inplace out]
    The running product along a dimension.
logcumsumexp(Tensor input, int dim) -> Tensor
    The running logsumexp() along a dimension.
cummax(Tensor input, int dim) -> Pair<values, indices>
    The largest value so far along a dimension, and its latest position.
cummin(Tensor input, int dim) -> Pair<values, indices>
    The smallest value so far along a dimension, and its latest position.
