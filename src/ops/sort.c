/* Sorting, and the statistics that could be read off a sorted run. */
#include "core/path.h"
#include "exec/selection.h"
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

/* x with `dim` last, and with one dimension if it has none. */
static tl_tensor *runs_along(tl_tensor *x, int64_t dim) {
    return x->ndim ? tl_transpose(tensor_alias(x), dim, -1) : tl_unsqueeze(tensor_alias(x), 0);
}

/* The reverse, for a result of x. */
static tl_tensor *turned_back(tl_tensor *runs, const tl_tensor *x, int64_t dim) {
    return unlinked(
        tl_contiguous(x->ndim ? tl_transpose(runs, dim, -1) : tl_squeeze(runs, SHAPE(0)), TL_CONTIGUOUS_FORMAT));
}

/* The best k elements lie in the k groups whose own best are best, or in the ragged end, and one pass finds those. The
 * groups stay in their order, which keeps ties stable. */
static tl_tensor *candidates(tl_tensor *x, int64_t k, bool largest) {
    RETURNS(tl_tensor *);
    NEED(x);
    int64_t length = x->size[x->ndim - 1], group = (int64_t)1 << (int)(log2((double)length / (double)k) / 2);
    int64_t covered = length / group * group;
    tl_tensor *groups = tl_unflatten(tl_narrow(x, -1, 0, covered), -1, SHAPE(-1, group));
    if (!largest && is_floating(x->dtype)) /* a NaN must lose, even to infinity */
        groups = tl_nan_to_num(tl_cast(groups, TL_FLOAT64), num(INFINITY), TL_NONE, num(-INFINITY));
    tl_tensor *best = exec_select_first((largest ? tl_amax : tl_amin)(groups, SHAPE(-1), false), k, largest);
    tl_tensor *starts = tl_unsqueeze(tl_mul(exec_sort_values(best, x->ndim - 1), whole(group)), -1);
    tl_tensor *places = tl_flatten(tl_add(starts, counting(group, x->device)), -2, -1);
    if (covered == length) return places;
    dim_list size = to_list(sizes(x));
    size.items[x->ndim - 1] = length - covered;
    return tl_cat(
        TL_TENSORS(places, tl_expand(tl_add(counting(length - covered, x->device), whole(covered)), as_ints(&size))),
        -1);
}

/* Where the best k elements of each run are, in no order but that of ties. */
static tl_tensor *best_places(tl_tensor *runs, int64_t k, bool largest) {
    RETURNS(tl_tensor *);
    NEED(runs);
    bool is_few = runs->size[runs->ndim - 1] >= max64(256 * k, 4096) && numel(runs) >= 1 << 20;
    if (!takes_path("any: topk among groups",
                    is_few && runs->ndim < TL_MAX_DIMS && (largest || runs->dtype != TL_FLOAT64)))
        return exec_select_first(runs, k, largest);
    tl_tensor *places = candidates(runs, k, largest);
    return tl_gather(places, -1, exec_select_first(tl_gather(runs, -1, places), k, largest));
}

tl_pair tl_topk(tl_tensor *x, int64_t k, int64_t dim, bool largest) {
    OP_RETURNING(tl_pair, "topk", x);
    CHECK(wrap_dim(&dim, x->ndim));
    REQUIRE(k >= 0 && k <= size_at(x, dim), TL_ERR_ARGUMENT, "k = %" PRId64 " is out of range for dimension %d of %s",
            k, (int)dim, shape_str(x));
    if (k == 1 && largest) return RESULT(tl_max_along(x, dim, true));
    if (k == 0 || 2 * k > size_at(x, dim)) {
        tl_pair all = exec_sort(x, (int)dim, largest);
        return RESULT(picked((tl_pair){part(all.first, dim, 0, k), part(all.second, dim, 0, k)}, x, dim));
    }
    tl_tensor *runs = runs_along(x, dim), *places = best_places(runs, k, largest);
    tl_pair sorted = exec_sort(tl_gather(runs, -1, places), x->ndim - 1, largest);
    places = tl_gather(places, -1, sorted.second);
    return RESULT(picked((tl_pair){turned_back(sorted.first, x, dim), turned_back(places, x, dim)}, x, dim));
}

/* One element of each run, from its place in runs_along. */
static tl_pair at_place(tl_tensor *x, int64_t dim, tl_tensor *place, bool keepdim) {
    place = turned_back(place, x, dim);
    tl_tensor *value = tl_gather(x, dim, place);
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
    return RESULT(at_place(x, dim, exec_select_one(runs_along(x, dim), k - 1), keepdim));
}

/* How many elements of each run are not NaN, which is also the rank of the first that is. */
static tl_tensor *count_numbers(tl_tensor *runs) { return sums_along(tl_eq(runs, runs), -1); }

tl_pair tl_median_along(tl_tensor *x, int64_t dim, bool keepdim, bool skip_nan) {
    OP_RETURNING(tl_pair, skip_nan ? "nanmedian" : "median", x);
    CHECK(wrap_ranked_dim(x, &dim));
    tl_tensor *runs = runs_along(x, dim), *numbers = count_numbers(runs);
    tl_tensor *rank = MAP(trunc_divide, tl_sub(numbers, whole(1)), whole(2));
    if (!skip_nan) rank = tl_where(tl_lt(numbers, whole(size_at(x, dim))), numbers, rank);
    return RESULT(at_place(x, dim, exec_select(runs, rank), keepdim));
}

tl_tensor *tl_median(tl_tensor *x, bool skip_nan) {
    OP(skip_nan ? "nanmedian" : "median", x);
    if (numel(x) == 0) return RESULT(tl_cast(tl_mean(widened_float(x), TL_NO_INTS, false, TL_DTYPE_AUTO), x->dtype));
    axes over;
    CHECK(axes_of(x, TL_NO_INTS, false, &over));
    tl_tensor *y = tl_median_along(tl_flatten(tensor_alias(x), 0, -1), 0, false, skip_nan).first;
    return RESULT(record(y, tied_grad, INPUTS(x), SAVE(x, y), ATTRS(over)));
}

/* The last place of the smallest of the commonest values in each row. A NaN equals nothing. */
static tl_tensor *commonest(tl_tensor *rows) {
    RETURNS(tl_tensor *);
    NEED(rows);
    tl_tensor *sorted = exec_sort_values(rows, 1), *places = counting(rows->size[1], rows->device);
    tl_tensor *equal_before = tl_sub(places, exec_search(sorted, sorted, false));
    tl_tensor *value = tl_gather(sorted, 1, tl_argmax(equal_before, 1, true));
    return tl_amax(tl_where(tl_eq(rows, value), places, whole(0)), SHAPE(1), true);
}

tl_pair tl_mode(tl_tensor *x, int64_t dim, bool keepdim) {
    OP_RETURNING(tl_pair, "mode", x);
    enum { PIECE = 1 << 21 }; /* elements that are sorted at a time */
    CHECK(wrap_ranked_dim(x, &dim));
    int64_t length = size_at(x, dim), count = numel(x) / length, together = ceil_div(PIECE, length);
    tl_tensor *runs = runs_along(x, dim), *rows = tl_reshape(runs, SHAPE(count, length));
    tl_tensor *places = exec_empty(SHAPE(count, 1), TL_INT64, x->device);
    for (int64_t start = 0; start < count; start += together) {
        int64_t some = min64(together, count - start);
        CHECK(exec_copy(tl_narrow(places, 0, start, some), commonest(tl_narrow(rows, 0, start, some))));
    }
    return RESULT(at_place(x, dim, tl_view(places, tl_sizes(tl_narrow(runs, -1, 0, 1))), keepdim));
}

/* The runs lie along the last dimension, and so do their ranks, which need not be whole. */
static tl_tensor *between_ranks(tl_tensor *runs, tl_tensor *rank, const char *method) {
    RETURNS(tl_tensor *);
    enum { LINEAR, MIDPOINT, LOWER, HIGHER, NEAREST };
    int how;
    NEED(runs && rank);
    CHECK(CHOOSE(&how, TL_ERR_ARGUMENT, method, "linear", "midpoint", "lower", "higher", "nearest"));
    tl_tensor *first = (how == HIGHER ? tl_ceil : how == NEAREST ? tl_round : tl_floor)(tl_detach(rank));
    tl_tensor *ranks = how > MIDPOINT ? first : tl_cat(TL_TENSORS(first, tl_ceil(tl_detach(rank))), 1);
    ranks = tl_clamp(tl_cast(ranks, TL_INT64), whole(0), whole(runs->size[1] - 1)); /* a float may round past the end */
    NEED(ranks);
    bool is_few = takes_path("any: quantile by selection", ranks->size[1] <= 4);
    tl_tensor *y =
        tl_gather(runs, 1, is_few ? exec_select(runs, ranks) : tl_gather(tl_argsort(runs, 1, false), 1, ranks));
    if (how > MIDPOINT) return y;
    int64_t count = rank->size[1];
    return tl_lerp(tl_narrow(y, 1, 0, count), tl_narrow(y, 1, count, count),
                   how == LINEAR ? tl_sub(rank, first) : num(0.5));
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
    tl_tensor *last = tl_clamp(tl_sub(count_numbers(runs), whole(1)), whole(0), TL_NONE);
    tl_tensor *rank = tl_mul(tl_cast(last, x->dtype), q);
    if (!skip_nan) rank = tl_where(tl_any(tl_isnan(runs), SHAPE(-1), true), whole(over.count - 1), rank);
    tl_tensor *y = between_ranks(runs, rank, method);
    return RESULT(unlinked(tl_reshape(tl_t(y), as_ints(&size))));
}
