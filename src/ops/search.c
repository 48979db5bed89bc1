/* Finding values among others, and counting them. */
#include "core/path.h"
#include "ops/layer.h"

/* How many elements of each sorted row come before each value, by settling one bit of the answer at a time. */
static tl_tensor *bisect(tl_tensor *rows, tl_tensor *values, bool right) {
    RETURNS(tl_tensor *);
    NEED(rows && values);
    int64_t length = rows->size[rows->ndim - 1];
    tl_tensor *count = tl_zeros(sizes(values), (tl_options){.dtype = TL_INT64, .device = rows->device});
    for (int bit = length ? 63 - __builtin_clzll(length) : -1; bit >= 0; bit--) {
        tl_tensor *further = tl_minimum(tl_add(count, whole((int64_t)1 << bit)), whole(length));
        tl_tensor *last = tl_gather(rows, -1, tl_sub(further, whole(1)));
        count = tl_where((right ? tl_le : tl_lt)(last, values), further, count);
    }
    return tl_where(tl_isnan(values), whole(length), count);
}

tl_tensor *tl_searchsorted(tl_tensor *sequence, tl_tensor *values, bool right, tl_tensor *sorter) {
    OP("searchsorted", sequence, values, OPTIONAL(sorter));
    NO_GRAD;
    int leading = sequence->ndim - 1;
    REQUIRE(leading == 0 || (leading > 0 && values->ndim == sequence->ndim &&
                             same_ints((tl_ints){leading, sequence->size}, (tl_ints){leading, values->size})),
            TL_ERR_SHAPE, "the sequence %s must be a vector, or match the values %s in all but the last dimension",
            shape_str(sequence), shape_str(values));
    REQUIRE(!given(sorter) || (sorter->dtype == TL_INT64 && same_shape(sorter, sequence)), TL_ERR_ARGUMENT,
            "the sorter must be int64 and have the sequence's shape %s", shape_str(sequence));
    tl_dtype dtype = common_dtype(TL_TENSORS(sequence, values));
    if (given(sorter)) sequence = tl_gather(sequence, -1, sorter);
    if (values->is_number)
        values = tl_full(SCALAR_SHAPE, values, (tl_options){.dtype = dtype, .device = tl_device_of(sequence)});
    tl_tensor *wanted = tl_cast(leading ? values : tl_reshape(values, SHAPE(-1)), dtype);
    return RESULT(unlinked(tl_view(bisect(tl_cast(sequence, dtype), wanted, right), tl_sizes(values))));
}

tl_tensor *tl_bucketize(tl_tensor *values, tl_tensor *boundaries, bool right) {
    OP("bucketize", values, boundaries);
    REQUIRE(boundaries->ndim == 1, TL_ERR_SHAPE, "the boundaries must be a vector, not of shape %s",
            shape_str(boundaries));
    return RESULT(tl_searchsorted(boundaries, values, right, TL_NONE));
}

tl_tensor *tl_isin(tl_tensor *elements, tl_tensor *among) {
    OP("isin", elements, among);
    enum { FEW = 32 };
    NO_GRAD;
    REQUIRE(elements->dtype != TL_BOOL && among->dtype != TL_BOOL, TL_ERR_DTYPE, "not defined for bool tensors");
    if (among->is_number) return RESULT(tl_eq(elements, among));
    if (elements->is_number) return RESULT(tl_any(tl_eq(among, elements), TL_NO_INTS, false));
    tl_tensor *flat = tl_flatten(among, 0, -1);
    note_path(numel(among) <= FEW ? "any: isin by comparing" : "any: isin by searching");
    if (numel(among) <= FEW) return RESULT(tl_any(tl_eq(tl_unsqueeze(elements, -1), flat), SHAPE(-1), false));
    flat = tl_sort(flat, 0, false).first;
    tl_tensor *places = tl_minimum(tl_searchsorted(flat, elements, false, TL_NONE), whole(numel(among) - 1));
    return RESULT(tl_eq(tl_take(flat, places), elements));
}

tl_tensor *tl_bincount(tl_tensor *x, tl_tensor *weights, int64_t least) {
    OP("bincount", x, OPTIONAL(weights));
    REQUIRE(x->ndim == 1 && (is_integer(x->dtype) || numel(x) == 0), TL_ERR_ARGUMENT,
            "expected a vector of non-negative integers, got %s of shape %s", dtype_str(x), shape_str(x));
    REQUIRE(!given(weights) || same_shape(weights, x), TL_ERR_SHAPE, "the weights %s must have the input's shape %s",
            shape_str(weights), shape_str(x));
    REQUIRE(least >= 0, TL_ERR_ARGUMENT, "minlength must not be negative");
    int64_t largest = -1;
    if (numel(x) > 0) CHECK(tl_item_integer(tl_max(x), &largest));
    tl_dtype dtype = !given(weights) || !numel(x) ? TL_INT64 : weights->dtype == TL_FLOAT32 ? TL_FLOAT32 : TL_FLOAT64;
    tl_tensor *bins = tl_zeros(SHAPE(max64(largest, least - 1) + (largest < INT64_MAX)),
                               (tl_options){.dtype = dtype, .device = x->device});
    return RESULT(tl_scatter_add_(bins, 0, tl_cast(x, TL_INT64), given(weights) ? tl_cast(weights, dtype) : whole(1)));
}

tl_tensor *tl_histc(tl_tensor *x, int64_t bins, double low, double high) {
    OP("histc", x);
    NO_GRAD;
    REQUIRE(bins > 0 && low <= high, TL_ERR_ARGUMENT, "expected at least one bin and min <= max");
    if (low == high && numel(x) > 0) CHECK(tl_item(tl_min(x), &low) || tl_item(tl_max(x), &high));
    if (low == high) low--, high++;
    REQUIRE(isfinite(low) && isfinite(high), TL_ERR_ARGUMENT, "the range from %g to %g is not finite", low, high);
    tl_tensor *flat = widened_float(tl_flatten(x, 0, -1));
    tl_tensor *inside = tl_logical_and(tl_ge(flat, num(low)), tl_le(flat, num(high)));
    tl_tensor *bin = tl_cast(tl_div(tl_mul(tl_sub(flat, num(low)), whole(bins)), num(high - low)), TL_INT64);
    bin = tl_where(inside, tl_minimum(bin, whole(bins - 1)), whole(0));
    tl_tensor *counts = tl_zeros(SHAPE(bins), (tl_options){.dtype = TL_INT64, .device = x->device});
    return RESULT(tl_cast(tl_scatter_add_(counts, 0, bin, tl_cast(inside, TL_INT64)), x->dtype));
}

/* The order that sorts the rows of a matrix, by a stable sort for each column from the last. */
static tl_tensor *row_order(tl_tensor *rows) {
    tl_tensor *order = counting(rows->size[0], rows->device);
    for (int64_t column = rows->size[1] - 1; column >= 0 && order; column--)
        order = tl_gather(order, 0, tl_argsort(tl_gather(tl_select(rows, 1, column), 0, order), 0, false));
    return order;
}

tl_tensors tl_unique(tl_tensor *x, int64_t dim, bool consecutive) {
    OP_RETURNING(tl_tensors, consecutive ? "unique_consecutive" : "unique", x);
    NO_GRAD;
    tl_tensor *slices = dim == TL_ABSENT || x->ndim == 0 ? tl_flatten(x, 0, -1) : x, **results = new_list(3);
    int64_t along = dim == TL_ABSENT ? 0 : dim;
    NEED(slices && results);
    CHECK(wrap_dim(&along, slices->ndim));
    int64_t count = slices->size[along];
    tl_tensor *rows =
        tl_reshape(tl_movedim(slices, SHAPE(along), SHAPE(0)), SHAPE(count, count ? numel(x) / count : 0));
    NEED(rows);
    tl_tensor *places = counting(count, x->device), *order = consecutive ? places : row_order(rows);
    rows = tl_index_select(rows, 0, order);
    tl_tensor *starts = tl_any(tl_ne(rows, tl_roll(rows, SHAPE(1), SHAPE(0))), SHAPE(1), false);
    starts = tl_logical_or(starts, tl_eq(places, whole(0)));
    tl_tensor *groups = tl_sub(tl_cumsum(starts, 0, TL_DTYPE_AUTO), whole(1));
    results[0] = tl_index_select(slices, along, tl_masked_select(order, starts));
    results[1] = tl_scatter(groups, 0, order, groups);
    if (dim == TL_ABSENT) results[1] = tl_reshape(results[1], sizes(x));
    results[2] = tl_bincount(groups, TL_NONE, 0);
    return RESULT(((tl_tensors){3, results}));
}
