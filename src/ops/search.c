/* Finding values among others, and counting them. */
#include "core/path.h"
#include "exec/selection.h"
#include "ops/layer.h"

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
    return RESULT(exec_search(tl_cast(sequence, dtype), tl_cast(values, dtype), right));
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
    flat = exec_sort_values(flat, 0);
    tl_tensor *places = tl_searchsorted(tl_slice(flat, 0, 0, -1, 1), elements, false, TL_NONE);
    return RESULT(tl_eq(tl_take(flat, places), elements));
}

enum { PIECE = 1 << 21 }; /* values whose bins are held at a time */

static tl_tensor *piece(tl_tensor *vector, int64_t start) { return tl_slice(vector, 0, start, start + PIECE, 1); }

static tl_tensor *less_by(tl_tensor *x, int64_t low) {
    return low ? tl_sub(tl_cast(x, TL_INT64), whole(low)) : tl_cast(x, TL_INT64);
}

/* How often each of so many integers from `low` on is in a vector. */
static tl_tensor *tally(tl_tensor *x, int64_t low, int64_t bins) {
    tl_tensor *counts = tl_zeros(SHAPE(bins), (tl_options){.dtype = TL_INT64, .device = x->device});
    for (int64_t start = 0; start < numel(x); start += PIECE)
        counts = tl_scatter_add_(counts, 0, less_by(piece(x, start), low), whole(1));
    return counts;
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
    int64_t bins = max64(largest, least - 1) + (largest < INT64_MAX);
    if (!given(weights) || numel(x) == 0) return RESULT(tally(x, 0, bins));
    weights = tl_cast(weights, weights->dtype == TL_FLOAT32 ? TL_FLOAT32 : TL_FLOAT64);
    return RESULT(tl_scatter_add_(tl_zeros(SHAPE(bins), options_of(weights)), 0, tl_cast(x, TL_INT64), weights));
}

/* Both with one wait for the device. */
static tl_status read_range(tl_tensor *x, scalar range[2]) {
    tl_tensor *ends = tl_stack(TL_TENSORS(tl_min(x), tl_max(x)), 0);
    return exec_read(tl_cast(ends, is_floating(x->dtype) ? TL_FLOAT64 : TL_INT64), range);
}

tl_tensor *tl_histc(tl_tensor *x, int64_t bins, double low, double high) {
    OP("histc", x);
    NO_GRAD;
    REQUIRE(bins > 0 && bins < INT64_MAX && low <= high, TL_ERR_ARGUMENT, "expected at least one bin and min <= max");
    if (low == high && numel(x) > 0) {
        scalar range[2];
        CHECK(read_range(x, range));
        low = is_floating(x->dtype) ? range[0].real : (double)range[0].integer;
        high = is_floating(x->dtype) ? range[1].real : (double)range[1].integer;
    }
    if (low == high) low--, high++;
    REQUIRE(isfinite(low) && isfinite(high), TL_ERR_ARGUMENT, "the range from %g to %g is not finite", low, high);
    tl_tensor *flat = tl_flatten(x, 0, -1); /* what lies outside goes to a spare bin */
    tl_tensor *counts = tl_zeros(SHAPE(bins + 1), (tl_options){.dtype = TL_INT64, .device = x->device});
    for (int64_t start = 0; start < numel(x); start += PIECE) {
        tl_tensor *some = widened_float(piece(flat, start));
        tl_tensor *inside = tl_logical_and(tl_ge(some, num(low)), tl_le(some, num(high)));
        tl_tensor *bin = tl_cast(tl_div(tl_mul(tl_sub(some, num(low)), whole(bins)), num(high - low)), TL_INT64);
        counts = tl_scatter_add_(counts, 0, tl_where(inside, tl_minimum(bin, whole(bins - 1)), whole(bins)), whole(1));
    }
    return RESULT(tl_clone(tl_cast(tl_narrow(counts, 0, 0, bins), x->dtype), TL_CONTIGUOUS_FORMAT));
}

/* The order that sorts the rows of a matrix by its first columns: a stable sort for each, from the last. */
static tl_tensor *order_by_columns(tl_tensor *rows, int64_t columns) {
    tl_tensor *order = counting(rows->size[0], rows->device);
    for (int64_t column = columns - 1; column >= 0 && order; column--)
        order = tl_gather(order, 0, tl_argsort(tl_gather(tl_select(rows, 1, column), 0, order), 0, false));
    return order;
}

/* Whether those columns tell apart all neighbours that differ. Two NaNs tie in a sort. */
static tl_tensor *is_decided_by(tl_tensor *sorted, int64_t columns) {
    tl_tensor *before = tl_slice(sorted, 0, 0, -1, 1), *after = tl_slice(sorted, 0, 1, TL_ABSENT, 1);
    tl_tensor *first = tl_narrow(before, 1, 0, columns);
    tl_tensor *rises = tl_logical_and(tl_ne(first, tl_narrow(after, 1, 0, columns)), tl_eq(first, first));
    tl_tensor *is_right = tl_logical_or(tl_any(rises, SHAPE(1), false), tl_all(tl_eq(before, after), SHAPE(1), false));
    return tl_all(is_right, TL_NO_INTS, false);
}

/* The rows in order, and that order. Of long rows, a few columns mostly decide it. */
static tl_pair sorted_rows(tl_tensor *rows) {
    RETURNS(tl_pair);
    enum { GROWTH = 4 };
    for (int64_t columns = 2, is_decided = 0;; columns *= GROWTH) {
        bool takes_all = columns * GROWTH > rows->size[1];
        tl_tensor *order = order_by_columns(rows, takes_all ? rows->size[1] : columns);
        tl_tensor *sorted = tl_index_select(rows, 0, order);
        if (!takes_all) CHECK(tl_item_integer(is_decided_by(sorted, columns), &is_decided));
        if (takes_all || takes_path("any: rows sorted by their first columns", is_decided))
            return (tl_pair){sorted, order};
    }
}

/* The results of unique. One that was not asked for may be TL_NONE. */
typedef struct {
    tl_tensor *values, *inverse, *counts;
} distinct;

static distinct distinct_by_tally(tl_tensor *x, int64_t low, int64_t bins, bool inverse) {
    tl_tensor *counts = tally(x, low, bins), *present = tl_cast(counts, TL_BOOL);
    tl_pair found = exec_compact(present, counts, true);
    tl_tensor *numbers = inverse ? tl_sub(tl_cumsum(present, 0, TL_INT64), whole(1)) : TL_NONE;
    return (distinct){tl_cast(tl_add(found.second, whole(low)), x->dtype),
                      inverse ? tl_gather(numbers, 0, less_by(x, low)) : TL_NONE, found.first};
}

/* Which elements of a vector, or rows of a matrix, differ from the one before. */
static tl_tensor *run_starts(tl_tensor *x) {
    RETURNS(tl_tensor *);
    NEED(x);
    tl_tensor *starts = exec_empty(SHAPE(x->size[0]), TL_BOOL, x->device);
    tl_tensor *differs = tl_ne(tl_slice(x, 0, 1, TL_ABSENT, 1), tl_slice(x, 0, 0, -1, 1));
    CHECK(exec_copy(tl_slice(starts, 0, 1, TL_ABSENT, 1), x->ndim == 1 ? differs : tl_any(differs, SHAPE(1), false)));
    CHECK(exec_copy(tl_slice(starts, 0, 0, 1, 1), tl_boolean(true)));
    return starts;
}

static tl_tensor *run_lengths(tl_tensor *starts, int64_t end) {
    RETURNS(tl_tensor *);
    NEED(starts);
    tl_tensor *lengths = exec_empty(sizes(starts), TL_INT64, starts->device);
    CHECK(exec_copy(tl_slice(lengths, 0, 0, -1, 1), tl_diff(starts, 1, 0, TL_NONE, TL_NONE)));
    CHECK(exec_copy(tl_slice(lengths, 0, -1, TL_ABSENT, 1), tl_sub(whole(end), tl_slice(starts, 0, -1, TL_ABSENT, 1))));
    return lengths;
}

/* From the slices with equal ones side by side, and the order that made them so unless that is TL_NONE. Only a vector
 * of real numbers may have lost its order, and its values are packed straight from it. */
static distinct distinct_runs(tl_tensor *slices, int64_t dim, tl_pair grouped, bool inverse, bool counts) {
    RETURNS(distinct);
    NEED(grouped.first && grouped.second);
    bool packs = grouped.first->ndim == 1, is_moved = given(grouped.second);
    tl_tensor *starts = run_starts(grouped.first);
    tl_pair found = exec_compact(starts, packs ? grouped.first : TL_NONE, counts || !packs);
    distinct y = {found.first, TL_NONE, TL_NONE};
    if (!packs)
        y.values = tl_index_select(slices, dim, is_moved ? tl_gather(grouped.second, 0, found.second) : found.second);
    if (inverse) y.inverse = tl_sub(tl_cumsum(starts, 0, TL_INT64), whole(1));
    if (inverse && is_moved) y.inverse = tl_scatter(y.inverse, 0, grouped.second, y.inverse);
    if (counts) y.counts = run_lengths(found.second, slices->size[dim]);
    return y;
}

static distinct distinct_slices(tl_tensor *slices, int64_t dim, bool consecutive, bool inverse, bool counts) {
    RETURNS(distinct);
    enum { MANY = 4096 };
    int64_t count = slices->size[dim];
    tl_pair grouped = {slices, TL_NONE};
    if (slices->ndim > 1 || !has_arithmetic(slices->dtype)) {
        NEED(grouped.first =
                 tl_reshape(tl_movedim(slices, SHAPE(dim), SHAPE(0)), SHAPE(count, count ? numel(slices) / count : 0)));
        if (!consecutive) grouped = sorted_rows(grouped.first);
    } else if (!consecutive) {
        scalar range[2] = {{.integer = 0}, {.integer = INT64_MAX}};
        if (!is_floating(slices->dtype) && count >= MANY) CHECK(read_range(slices, range));
        int64_t high = range[1].integer, low = range[0].integer >= 0 && high < count ? 0 : range[0].integer;
        if (takes_path("any: unique by a tally", (uint64_t)high - (uint64_t)low < (uint64_t)count))
            return distinct_by_tally(slices, low, high - low + 1, inverse);
        grouped = inverse ? exec_sort(slices, 0, false) : (tl_pair){exec_sort_values(slices, 0), TL_NONE};
    }
    return distinct_runs(slices, dim, grouped, inverse, counts);
}

tl_tensors tl_unique_with(tl_tensor *x, int64_t dim, bool consecutive, bool inverse, bool counts) {
    OP_RETURNING(tl_tensors, consecutive ? "unique_consecutive" : "unique", x);
    NO_GRAD;
    tl_tensor *slices = dim == TL_ABSENT || x->ndim == 0 ? tl_flatten(x, 0, -1) : x, **results = new_list(3);
    int64_t along = dim == TL_ABSENT ? 0 : dim, count = 1;
    NEED(slices && results);
    CHECK(wrap_dim(&along, slices->ndim));
    distinct y = distinct_slices(slices, along, consecutive, inverse, counts);
    results[0] = y.values;
    if (inverse) results[count++] = dim == TL_ABSENT ? unlinked(tl_view(y.inverse, sizes(x))) : y.inverse;
    if (counts) results[count++] = y.counts;
    return RESULT(((tl_tensors){count, results}));
}

tl_tensors tl_unique(tl_tensor *x, int64_t dim, bool consecutive) {
    return tl_unique_with(x, dim, consecutive, true, true);
}
