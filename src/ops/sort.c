/* Sorting, and the statistics that are read off a sorted run. */
#include "ops/gather.h"
#include "ops/layer.h"
#include "ops/order.h"
#include "ops/reduce.h"

static tl_pair picked(tl_pair y, tl_tensor *x, int64_t dim) {
    return (tl_pair){record(y.first, picked_grad, INPUTS(x), SAVE(y.second), ATTRS(dim)), y.second};
}

tl_pair tl_sort(tl_tensor *x, int64_t dim, bool descending) {
    OP_RETURNING(tl_pair, "sort", x);
    CHECK(wrap_dim(&dim, x->ndim));
    tl_pair y = exec_sort(x, (int)dim, descending);
    return RESULT(picked((tl_pair){as_mapped(y.first, TL_TENSORS(x)), as_mapped(y.second, TL_TENSORS(x))}, x, dim));
}

tl_tensor *tl_argsort(tl_tensor *x, int64_t dim, bool descending) {
    OP("argsort", x);
    CHECK(wrap_dim(&dim, x->ndim));
    return RESULT(as_mapped(exec_sort(x, (int)dim, descending).second, TL_TENSORS(x)));
}

/* A copy, so that the rest of t can be freed. */
static tl_tensor *part(tl_tensor *t, int64_t dim, int64_t start, int64_t length) {
    return tl_ndim(t) > 0 ? tl_clone(tl_narrow(t, dim, start, length), TL_CONTIGUOUS_FORMAT) : t;
}

static tl_pair ranks(tl_tensor *x, int64_t dim, bool descending, int64_t start, int64_t length) {
    tl_pair all = exec_sort(x, (int)dim, descending);
    return picked((tl_pair){part(all.first, dim, start, length), part(all.second, dim, start, length)}, x, dim);
}

/* The best k elements lie in the k groups whose own best are best, so only those groups and the ragged end are sorted.
 * The groups stay in their order, which keeps ties stable. */
static tl_tensor *candidates(tl_tensor *x, int64_t k, int64_t group, bool largest) {
    NO_GRAD;
    int64_t length = x->size[x->ndim - 1], covered = length / group * group;
    tl_tensor *groups = tl_unflatten(tl_narrow(x, -1, 0, covered), -1, SHAPE(-1, group));
    if (!largest && is_floating(x->dtype)) /* a NaN must lose, even to infinity */
        groups = tl_nan_to_num(tl_cast(groups, TL_FLOAT64), num(INFINITY), TL_NONE, num(-INFINITY));
    tl_tensor *order = tl_argsort((largest ? tl_amax : tl_amin)(groups, SHAPE(-1), false), -1, largest);
    tl_tensor *starts = tl_unsqueeze(tl_mul(tl_sort(tl_narrow(order, -1, 0, k), -1, false).first, whole(group)), -1);
    tl_tensor *places = tl_flatten(tl_add(starts, counting(group, x->device)), -2, -1);
    if (covered == length) return places;
    dim_list size = to_list(sizes(x));
    size.items[x->ndim - 1] = length - covered;
    return tl_cat(
        TL_TENSORS(places, tl_expand(tl_add(counting(length - covered, x->device), whole(covered)), as_ints(&size))),
        -1);
}

static tl_pair best_of_many(tl_tensor *x, int64_t k, int64_t dim, bool largest) {
    RETURNS(tl_pair);
    tl_tensor *runs = tl_transpose(x, dim, -1);
    NEED(runs);
    int64_t group = (int64_t)1 << (int)(log2((double)x->size[dim] / (double)k) / 2);
    tl_tensor *places = candidates(runs, k, group, largest), *values = tl_gather(tensor_alias(runs), -1, places);
    tl_pair sorted = exec_sort(values, x->ndim - 1, largest);
    places = tl_gather(places, -1, tl_narrow(sorted.second, -1, 0, k));
    return picked((tl_pair){part(tl_transpose(sorted.first, dim, -1), dim, 0, k),
                            unlinked(tl_contiguous(tl_transpose(places, dim, -1), TL_CONTIGUOUS_FORMAT))},
                  x, dim);
}

tl_pair tl_topk(tl_tensor *x, int64_t k, int64_t dim, bool largest) {
    OP_RETURNING(tl_pair, "topk", x);
    CHECK(wrap_dim(&dim, x->ndim));
    REQUIRE(k >= 0 && k <= size_at(x, dim), TL_ERR_ARGUMENT, "k = %" PRId64 " is out of range for dimension %d of %s",
            k, (int)dim, shape_str(x));
    if (k == 1 && largest) return RESULT(tl_max_along(x, dim, true));
    bool is_few = k > 0 && size_at(x, dim) >= max64(64 * k, 512) && numel(x) >= 4096 && x->ndim < TL_MAX_DIMS;
    if (is_few && (largest || x->dtype != TL_FLOAT64)) return RESULT(best_of_many(x, k, dim, largest));
    return RESULT(ranks(x, dim, largest, 0, k));
}

/* The element at `rank` of each sorted run, which `order` came from; `rank` keeps the dimension. */
static tl_pair at_rank(tl_tensor *x, int64_t dim, tl_tensor *order, tl_tensor *rank, bool keepdim) {
    tl_tensor *place = tl_gather(order, dim, rank), *value = tl_gather(x, dim, place);
    if (keepdim) return (tl_pair){value, place};
    return (tl_pair){unlinked(tl_squeeze(value, SHAPE(dim))), unlinked(tl_squeeze(place, SHAPE(dim)))};
}

static tl_status wrap_ranked_dim(const tl_tensor *x, int64_t *dim) {
    TRY(wrap_dim(dim, x->ndim));
    if (size_at(x, *dim) > 0) return TL_OK;
    return tl_fail(TL_ERR_INDEX, "dimension %d of shape %s has no elements", (int)*dim, shape_str(x));
}

tl_pair tl_kthvalue(tl_tensor *x, int64_t k, int64_t dim, bool keepdim) {
    OP_RETURNING(tl_pair, "kthvalue", x);
    CHECK(wrap_ranked_dim(x, &dim));
    REQUIRE(k >= 1 && k <= size_at(x, dim), TL_ERR_ARGUMENT, "k = %" PRId64 " is out of range for dimension %d of %s",
            k, (int)dim, shape_str(x));
    tl_tensor *order = tl_argsort(x, dim, false);
    tl_tensor *rank = tl_full_like(part(order, dim, 0, 1), whole(k - 1), (tl_options){0}, TL_PRESERVE_FORMAT);
    return RESULT(at_rank(x, dim, order, rank, keepdim));
}

/* How many elements of each run are not NaN, which is also the rank of the first that is. */
static tl_tensor *count_numbers(tl_tensor *x, int64_t dim) { return sums_along(tl_eq(x, x), dim); }

tl_pair tl_median_along(tl_tensor *x, int64_t dim, bool keepdim, bool skip_nan) {
    OP_RETURNING(tl_pair, skip_nan ? "nanmedian" : "median", x);
    CHECK(wrap_ranked_dim(x, &dim));
    tl_tensor *numbers = count_numbers(x, dim), *rank = MAP(trunc_divide, tl_sub(numbers, whole(1)), whole(2));
    if (!skip_nan) rank = tl_where(tl_lt(numbers, whole(size_at(x, dim))), numbers, rank);
    return RESULT(at_rank(x, dim, tl_argsort(x, dim, false), rank, keepdim));
}

tl_tensor *tl_median(tl_tensor *x, bool skip_nan) {
    OP(skip_nan ? "nanmedian" : "median", x);
    if (numel(x) == 0) return RESULT(tl_cast(tl_mean(widened_float(x), TL_NO_INTS, false, TL_DTYPE_AUTO), x->dtype));
    axes over;
    CHECK(axes_of(x, TL_NO_INTS, false, &over));
    tl_tensor *y = tl_median_along(tl_flatten(tensor_alias(x), 0, -1), 0, false, skip_nan).first;
    return RESULT(record(y, tied_grad, INPUTS(x), SAVE(x, y), ATTRS(over)));
}

/* The smallest of the commonest values, at its last position. */
tl_pair tl_mode(tl_tensor *x, int64_t dim, bool keepdim) {
    OP_RETURNING(tl_pair, "mode", x);
    CHECK(wrap_ranked_dim(x, &dim));
    tl_pair sorted = exec_sort(x, (int)dim, false);
    tl_tensor *places = laid_along(counting(size_at(x, dim), x->device), (int)dim, x->ndim);
    tl_tensor *before =
        tl_index_select(sorted.first, dim, tl_clamp(tl_sub(tl_flatten(places, 0, -1), whole(1)), whole(0), TL_NONE));
    tl_tensor *starts = tl_cummax(tl_where(tl_ne(sorted.first, before), places, whole(0)), dim).first;
    return RESULT(at_rank(x, dim, sorted.second, tl_argmax(tl_sub(places, starts), dim, true), keepdim));
}

/* `sorted` has its runs along the last dimension, and so has `rank`, which need not be whole. */
static tl_tensor *between_ranks(tl_tensor *sorted, tl_tensor *rank, const char *method) {
    RETURNS(tl_tensor *);
    enum { LINEAR, MIDPOINT, LOWER, HIGHER, NEAREST };
    int how;
    CHECK(CHOOSE(&how, TL_ERR_ARGUMENT, method, "linear", "midpoint", "lower", "higher", "nearest"));
    tl_tensor *first = (how == HIGHER ? tl_ceil : how == NEAREST ? tl_round : tl_floor)(tl_detach(rank));
    tl_tensor *y = tl_gather(sorted, -1, tl_cast(first, TL_INT64));
    if (how > MIDPOINT) return y;
    tl_tensor *above = tl_gather(sorted, -1, tl_cast(tl_ceil(rank), TL_INT64));
    return tl_lerp(y, above, how == LINEAR ? tl_sub(rank, first) : num(0.5));
}

tl_tensor *tl_quantile(tl_tensor *x, tl_tensor *q, int64_t dim, bool keepdim, const char *method, bool skip_nan) {
    OP(skip_nan ? "nanquantile" : "quantile", x, q);
    NEED((x = autocast_float_on_cpu(x)) && (q = autocast_float_on_cpu(q)));
    REQUIRE(x->dtype == TL_FLOAT32 || x->dtype == TL_FLOAT64, TL_ERR_DTYPE, "expected float32 or float64, got %s",
            dtype_str(x));
    REQUIRE(numel(x) > 0, TL_ERR_SHAPE, "the input %s is empty", shape_str(x));
    REQUIRE(q->ndim <= 1 && (q->is_number || q->dtype == x->dtype), TL_ERR_ARGUMENT,
            "q must be a number or a vector of the input's dtype, not %s of shape %s", dtype_str(q), shape_str(q));
    CHECK(check_all(tl_logical_and(tl_ge(q, whole(0)), tl_le(q, whole(1))), "q must lie in [0, 1]"));
    axes over;
    CHECK(axes_of(x, dim == TL_ABSENT ? TL_NO_INTS : SHAPE(dim), keepdim, &over));
    dim_list size = to_list(sizes(q));
    for (int i = 0; i < x->ndim && size.count < TL_MAX_DIMS; i++)
        if (keepdim || !(over.bits >> i & 1)) size.items[size.count++] = over.kept.items[i];
    tl_tensor *runs = tl_reshape(dim == TL_ABSENT ? x : tl_movedim(x, SHAPE(dim), SHAPE(-1)), SHAPE(-1, over.count));
    tl_tensor *last = tl_clamp(tl_sub(count_numbers(runs, -1), whole(1)), whole(0), TL_NONE);
    tl_tensor *rank = tl_mul(tl_cast(last, x->dtype), q);
    if (!skip_nan) rank = tl_where(tl_any(tl_isnan(runs), SHAPE(-1), true), whole(over.count - 1), rank);
    tl_tensor *y = between_ranks(tl_sort(runs, -1, false).first, rank, method);
    return RESULT(unlinked(tl_reshape(tl_t(y), as_ints(&size))));
}
