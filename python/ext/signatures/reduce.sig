# Reductions.

forms: function method out

sum(Tensor input, ints? dim=None, bool keepdim=False, *, dtype? dtype=None) -> Tensor
    The sum of all the elements, or along some dimensions.
mean(Tensor input, ints? dim=None, bool keepdim=False, *, dtype? dtype=None) -> Tensor
    The mean of all the elements, or along some dimensions.
prod(Tensor input, int? dim=None, bool keepdim=False, *, dtype? dtype=None) -> Tensor
    = tl_prod(input, dim == TL_ABSENT ? TL_NO_INTS : TL_INTS(dim), keepdim, dtype)
    The product of all the elements, or along a dimension.
nansum(Tensor input, ints? dim=None, bool keepdim=False, *, dtype? dtype=None) -> Tensor
    sum() of what is not NaN.
nanmean(Tensor input, ints? dim=None, bool keepdim=False, *, dtype? dtype=None) -> Tensor
    mean() of what is not NaN.
count_nonzero(Tensor input, ints? dim=None) -> Tensor
    How many elements are other than zero.
aminmax(Tensor input, *, ints? dim=None, bool keepdim=False) -> Pair<min, max>
    = (tl_pair){tl_amin(input, dim, keepdim), tl_amax(input, dim, keepdim)}
    amin() and amax() from one pass.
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
std_mean(Tensor input, ints? dim=None, *, float? correction=None, bool keepdim=False) -> Pair  [function]
    = tl_std_mean(input, dim, or_else(correction, 1), keepdim)
    std() and mean() from one pass.
std_mean(Tensor input, ints? dim=None, bool unbiased=True, bool keepdim=False) -> Pair  [function]
std_mean(Tensor input, bool unbiased) -> Pair  [function]
    = tl_std_mean(input, TL_NO_INTS, unbiased, false)

norm(Tensor input, float? p=None, ints? dim=None, bool keepdim=False, *, dtype? dtype=None) -> Tensor  [function method out same-dtype]
    = tl_vector_norm(input, or_else(p, 2), dim, keepdim, dtype)
    The p-norm of all the elements, or along some dimensions.
norm(Tensor input, str p, ints? dim=None, bool keepdim=False, *, dtype? dtype=None) -> Tensor  [function method out same-dtype]
    = tl_named_norm(input, p, dim, keepdim, dtype)
_matrix_norm(Tensor input, float ord, ints dim, bool keepdim, dtype? dtype) -> Tensor  [function out]
renorm(Tensor input, float p, int dim, float maxnorm) -> Tensor  [function method inplace out]
    Scales down each slice along a dimension whose p-norm is above maxnorm.
dist(Tensor input, Tensor other, float p=2) -> Tensor
    = tl_vector_norm(tl_sub(input, other), p, TL_NO_INTS, false, TL_DTYPE_AUTO)
    The p-norm of the difference.
cdist(Tensor x1, Tensor x2, float p=2.0, str compute_mode='use_mm_for_euclid_dist_if_necessary') -> Tensor  [function]
    The distance from each row of x1 to each row of x2.
pdist(Tensor input, float p=2.0) -> Tensor  [function]
    The distance between each pair of rows.
pairwise_distance(Tensor x1, Tensor x2, float p=2.0, float eps=1e-6, bool keepdim=False) -> Tensor  [function]
    The distance between matching vectors along the last dimension.
cosine_similarity(Tensor x1, Tensor x2, int dim=1, float eps=1e-8) -> Tensor  [function]
    The cosine of the angle between matching vectors along a dimension.

diff(Tensor input, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None) -> Tensor
    The differences of neighbours along a dimension, taken n times.
trapezoid|trapz(Tensor y, Tensor x, *, int dim=-1) -> Tensor  [function]
    The area under the samples, which lie at x or dx apart.
trapezoid|trapz(Tensor y, *, Number dx=1, int dim=-1) -> Tensor  [function]
cumulative_trapezoid(Tensor y, Tensor x, *, int dim=-1) -> Tensor  [function]
    The area under the samples up to each but the first.
cumulative_trapezoid(Tensor y, *, Number dx=1, int dim=-1) -> Tensor  [function]
_gradient(Tensor input, Operand spacing, int dim, int edge_order) -> Tensor  [function]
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
