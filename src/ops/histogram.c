/* Summaries of many values: histograms over any edges, and a hash. */
#include "ops/layer.h"

tl_tensor *tl_bin_edges(tl_tensor *x, int64_t bins, double low, double high) {
    OP("histogram", x);
    NO_GRAD;
    CHECK(check_floats(x));
    REQUIRE(bins > 0, TL_ERR_ARGUMENT, "bins must be > 0, but is %" PRId64, bins);
    if (isnan(low) && isnan(high)) {
        low = 0;
        high = 1;
        if (numel(x) > 0) CHECK(tl_item(tl_min(x), &low) || tl_item(tl_max(x), &high));
    }
    REQUIRE(isfinite(low) && isfinite(high) && low <= high, TL_ERR_ARGUMENT,
            "the range from %g to %g is not finite, or its min exceeds its max", low, high);
    double margin = low == high ? 0.5 : 0;
    return RESULT(tl_linspace(num(low - margin), num(high + margin), bins + 1, options_of(x)));
}

static tl_status check_histogram(const tl_tensor *points, tl_tensors edges, const tl_tensor *weight) {
    RETURNS(tl_status);
    CHECK(check_floats(points));
    REQUIRE(points->ndim >= 1 && points->size[points->ndim - 1] == edges.count && edges.count <= TL_MAX_DIMS,
            TL_ERR_SHAPE, "points of shape %s need edges for each coordinate, not for %" PRId64, shape_str(points),
            edges.count);
    for (int i = 0; i < edges.count; i++)
        REQUIRE(edges.items[i]->ndim == 1 && numel(edges.items[i]) > 1 && edges.items[i]->dtype == points->dtype,
                TL_ERR_ARGUMENT, "the bins must be a vector of two or more %s edges, not %s of shape %s",
                dtype_str(points), dtype_str(edges.items[i]), shape_str(edges.items[i]));
    REQUIRE(!given(weight) ||
                (weight->dtype == points->dtype && same_ints(sizes(weight), (tl_ints){points->ndim - 1, points->size})),
            TL_ERR_ARGUMENT, "the weight must hold a %s value for each point, but is %s of shape %s", dtype_str(points),
            dtype_str(weight), shape_str(weight));
    return TL_OK;
}

tl_tensor *tl_histogram(tl_tensor *points, tl_tensors edges, tl_tensor *weight, bool density) {
    OP("histogram", points, OPTIONAL(weight));
    NEED(op_accepts(edges));
    CHECK(check_histogram(points, edges, weight));
    NO_GRAD;
    int dims = (int)edges.count;
    dim_list size = {dims, {0}};
    tl_tensor *rows = tl_reshape(points, SHAPE(product(points->size, points->ndim - 1), dims));
    tl_tensor *cell = whole(0), *inside = tl_boolean(true), *volume = num(1);
    for (int i = 0; i < dims; i++) {
        tl_tensor *x = tl_select(rows, 1, i), *line = edges.items[i];
        int64_t bins = size.items[i] = numel(line) - 1;
        tl_tensor *within = tl_logical_and(tl_ge(x, tl_select(line, 0, 0)), tl_le(x, tl_select(line, 0, -1)));
        inside = tl_logical_and(inside, within);
        cell = tl_add(tl_mul(cell, whole(bins)), tl_bucketize(x, tl_narrow(line, 0, 1, bins - 1), true));
        volume = tl_mul(volume, laid_along(tl_diff(tl_cast(line, TL_FLOAT64), 1, 0, TL_NONE, TL_NONE), i, dims));
    }
    tl_tensor *counts = tl_zeros(as_ints(&size), (tl_options){.dtype = TL_FLOAT64, .device = points->device});
    tl_tensor *shares = tl_where(inside, given(weight) ? tl_flatten(weight, 0, -1) : whole(1), whole(0));
    NEED(tl_scatter_add_(tl_view(counts, SHAPE(-1)), 0, cell, tl_cast(shares, TL_FLOAT64)));
    if (density) counts = tl_div(tl_div(counts, sum_of_all(counts)), volume);
    return RESULT(tl_cast(counts, points->dtype));
}

/* Each bit of the result is the parity of a count. */
tl_tensor *tl_hash(tl_tensor *x, tl_ints dims, bool keepdim) {
    OP("hash_tensor", x);
    NO_GRAD;
    tl_tensor *words = is_floating(x->dtype) ? tl_view_dtype(tl_cast(x, TL_FLOAT64), TL_INT64) : tl_cast(x, TL_INT64);
    tl_tensor *hash = whole(0);
    for (int bit = 0; bit < 64; bit++) {
        tl_tensor *count = tl_sum(tl_bitwise_right_shift(words, whole(bit)), dims, keepdim, TL_DTYPE_AUTO);
        hash = tl_bitwise_or(hash, tl_bitwise_left_shift(tl_bitwise_and(count, whole(1)), whole(bit)));
    }
    return RESULT(tl_view_dtype(hash, TL_UINT64));
}
