/* The sum of routed rows is linear in the table and in the weights, and so are its gradients: the same sum with the
 * routes reversed, and the dot products. */
#include "ops/segment.h"

#include "exec/segment.h"
#include "ops/gather.h"
#include "ops/sparse.h"

static tl_tensor *running_counts(tl_tensor *places, int64_t room) {
    tl_tensor *ones = tl_expand(tl_ones(SCALAR_SHAPE, options_of(places)), tl_sizes(places));
    return tl_cumsum(tl_index_add_(tl_zeros(SHAPE(room), options_of(places)), 0, places, ones, TL_NONE), 0, TL_INT64);
}

tl_tensor *starts_of(tl_tensor *targets, int64_t count) {
    return tl_cat(TL_TENSORS(tl_zeros(SHAPE(1), options_of(targets)), running_counts(targets, count)), 0);
}

tl_tensor *targets_of(tl_tensor *starts, int64_t entries) {
    return tl_narrow(running_counts(tl_slice(starts, 0, 1, TL_ABSENT, 1), entries + 1), 0, 0, entries);
}

tl_status check_starts(tl_tensor *starts, int64_t entries, const char *message) {
    tl_tensor *rises = tl_le(tl_slice(starts, 0, 0, -1, 1), tl_slice(starts, 0, 1, TL_ABSENT, 1));
    tl_tensor *spans =
        tl_logical_and(tl_eq(tl_select(starts, 0, 0), whole(0)), tl_eq(tl_select(starts, 0, -1), whole(entries)));
    return check_all(tl_logical_and(tl_all(rises, TL_NO_INTS, false), spans), message);
}

tl_tensor *sparse_rows(tl_ints size, tl_tensor *picked, tl_tensor *rows, int64_t skipped) {
    if (skipped != TL_ABSENT) {
        tl_tensor *kept = true_places(tl_ne(picked, whole(skipped)));
        picked = tl_index_select(picked, 0, kept);
        rows = tl_index_select(rows, 0, kept);
    }
    return coo_of(size, tl_unsqueeze(picked, 0), rows, false);
}

static tl_tensor *column(tl_tensor *weights) { return given(weights) ? tl_unsqueeze(weights, 1) : whole(1); }

/* Both ops save the two lists, the starts and then their own operands. */
static routes saved_routes(const backward *b) {
    routes how = *(const routes *)b->attrs;
    how.sources = saved(b, 0);
    how.targets = saved(b, 1);
    how.starts = saved(b, 2);
    if (!given(how.targets)) how.targets = targets_of(how.starts, tl_numel(how.sources));
    return how;
}

static tl_tensor *routed_back(tl_tensor *rows, tl_tensor *weights, routes how, tl_ints size) {
    RETURNS(tl_tensor *);
    if (how.sparse_grad)
        return sparse_rows(size, how.sources, tl_mul(tl_index_select(rows, 0, how.targets), column(weights)),
                           how.skipped);
    tl_tensor *sums =
        routed_sum(rows, weights, (routes){how.targets, how.sources, TL_NONE, size.items[0], TL_ABSENT, false});
    if (how.skipped != TL_ABSENT) NEED(tl_zero_(tl_select(sums, 0, how.skipped)));
    return sums;
}

static void routed_sum_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    routes how = saved_routes(b);
    if (b->needs[0]) d[0] = routed_back(g, saved(b, 4), how, input_size(b, 0));
    if (b->needs[1]) d[1] = routed_dots(saved(b, 3), g, how);
}

static tl_tensor *sum_values(tl_tensor *table, tl_tensor *weights, routes how) {
    NO_GRAD;
    if (given(weights)) weights = tl_cast(weights, math_dtype(table->dtype));
    if (!given(how.starts)) {
        tl_tensor *order = tl_argsort(how.targets, 0, false);
        how.starts = starts_of(how.targets, how.count);
        how.sources = tl_index_select(how.sources, 0, order);
        if (given(weights)) weights = tl_index_select(weights, 0, order);
    }
    return exec_segment_sum(table, how.sources, how.starts, weights, how.skipped);
}

static tl_tensor *complex_rows(tl_tensor *table, routes how) {
    tl_tensor *rows = tl_index_select(table, 0, how.sources);
    return tl_where(tl_unsqueeze(tl_eq(how.sources, whole(how.skipped)), 1), num(0), rows);
}

tl_tensor *wide_routed_sum(tl_tensor *table, tl_tensor *weights, routes how) {
    OP("segment_sum", table, OPTIONAL(weights), how.sources, OPTIONAL(how.targets), OPTIONAL(how.starts));
    if (is_complex(table->dtype)) {
        tl_tensor *targets = given(how.targets) ? how.targets : targets_of(how.starts, numel(how.sources));
        tl_tensor *sums = tl_zeros(SHAPE(how.count, table->size[1]), options_of(table));
        return RESULT(tl_index_add_(sums, 0, targets, tl_mul(complex_rows(table, how), column(weights)), TL_NONE));
    }
    return RESULT(record(sum_values(table, weights, how), routed_sum_grad, INPUTS(table, weights),
                         SAVE(how.sources, how.targets, how.starts, if_grad(weights, table), if_grad(table, weights)),
                         ATTRS(how)));
}

tl_tensor *routed_sum(tl_tensor *table, tl_tensor *weights, routes how) {
    return tl_cast(wide_routed_sum(table, weights, how), tl_dtype_of(table));
}

static void routed_dots_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    routes how = saved_routes(b);
    if (b->needs[0]) d[0] = routed_back(saved(b, 4), g, how, input_size(b, 0));
    if (b->needs[1]) d[1] = routed_sum(saved(b, 3), g, how);
}

tl_tensor *routed_dots(tl_tensor *table, tl_tensor *others, routes how) {
    OP("row_dots", table, others, how.sources, how.targets, OPTIONAL(how.starts));
    if (is_complex(table->dtype))
        return RESULT(tl_sum(tl_mul(complex_rows(table, how), tl_index_select(others, 0, how.targets)), SHAPE(1), false,
                             TL_DTYPE_AUTO));
    tl_tensor *y = exec_row_dots(table, how.sources, tl_cast(others, table->dtype), how.targets, how.skipped);
    return RESULT(record(tl_cast(y, table->dtype), routed_dots_grad, INPUTS(table, others),
                         SAVE(how.sources, how.targets, how.starts, if_grad(others, table), if_grad(table, others)),
                         ATTRS(how)));
}

tl_tensor *tl_segment_sum(tl_tensor *table, tl_tensor *indices, tl_tensor *starts, tl_tensor *weights) {
    OP("segment_sum", table, indices, starts, OPTIONAL(weights));
    REQUIRE(table->ndim == 2 && indices->ndim == 1 && starts->ndim == 1 && numel(starts) > 0 &&
                (!given(weights) || same_shape(weights, indices)),
            TL_ERR_SHAPE,
            "expected a matrix, and vectors of indices, of at least one start and of a weight for each index");
    CHECK(check_index_dtype(indices) || check_index_dtype(starts));
    CHECK(check_starts(starts, numel(indices), "the starts must rise from 0 to the count of indices"));
    routes how = {tl_cast(indices, TL_INT64), TL_NONE, tl_cast(starts, TL_INT64), numel(starts) - 1, TL_ABSENT, false};
    return RESULT(routed_sum(table, weights, how));
}
