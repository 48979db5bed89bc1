/* Tables of vectors that are looked up by index. */
#include "exec/segment.h"
#include "ops/gather.h"
#include "ops/layer.h"
#include "ops/order.h"
#include "ops/segment.h"

tl_tensor *tl_one_hot(tl_tensor *classes, int64_t count) {
    OP("one_hot", classes);
    REQUIRE(classes->dtype == TL_INT64, TL_ERR_DTYPE, "expected int64 (Long) classes, got %s", dtype_str(classes));
    REQUIRE(count > 0 || (count == -1 && numel(classes) > 0), TL_ERR_ARGUMENT,
            "num_classes must be positive, or -1 with at least one class to infer it from");
    if (count == -1) CHECK(tl_item_integer(tl_add(tl_max(classes), whole(1)), &count));
    CHECK(check_all(tl_logical_and(tl_ge(classes, whole(0)), tl_lt(classes, whole(count))),
                    "class values must be non-negative and smaller than num_classes"));
    return RESULT(tl_cast(as_row_major(tl_eq(tl_unsqueeze(classes, -1), counting(count, classes->device))), TL_INT64));
}

/* Scales down, in the table itself, those of the rows that are too long. */
static tl_status limit_norms(tl_tensor *weight, tl_tensor *flat, const tl_embedding_options *o) {
    RETURNS(tl_status);
    NO_GRAD;
    tl_tensor *rows = tl_renorm(tl_index_select(weight, 0, flat), o->norm_type, 0, o->max_norm);
    NEED(tl_index_copy_(weight, 0, flat, rows));
    return TL_OK;
}

typedef struct {
    tl_embedding_options options;
    bool sparse_grad;
} lookup;

static void embedding_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const lookup *how = b->attrs;
    int64_t padding = how->options.padding_idx;
    tl_ints size = input_size(b, 0);
    tl_tensor *flat = saved(b, 0), *rows = tl_reshape(widened(g), SHAPE(tl_numel(flat), size.items[1]));
    if (padding != TL_ABSENT) rows = tl_where(tl_unsqueeze(tl_eq(flat, whole(padding)), 1), num(0), rows);
    if (how->options.scale_grad_by_freq)
        rows = tl_div(rows, tl_unsqueeze(tl_gather(tl_bincount(flat, TL_NONE, size.items[0]), 0, flat), 1));
    d[0] = how->sparse_grad ? sparse_rows(size, flat, rows, padding)
                            : tl_index_add_(tl_zeros(size, options_of(rows)), 0, flat, rows, TL_NONE);
}

static tl_status check_table(const tl_tensor *weight, const tl_tensor *indices, tl_embedding_options *o) {
    RETURNS(tl_status);
    REQUIRE(weight->ndim == 2, TL_ERR_SHAPE, "the weight must be a matrix, not of shape %s", shape_str(weight));
    REQUIRE(indices->ndim < TL_MAX_DIMS, TL_ERR_SHAPE, "a tensor can have at most %d dimensions", TL_MAX_DIMS);
    CHECK(check_index_dtype(indices));
    if (o->padding_idx == TL_ABSENT) return TL_OK;
    REQUIRE(o->padding_idx >= -weight->size[0] && o->padding_idx < weight->size[0], TL_ERR_ARGUMENT,
            "padding_idx %" PRId64 " is not a row of a weight of shape %s", o->padding_idx, shape_str(weight));
    if (o->padding_idx < 0) o->padding_idx += weight->size[0];
    return TL_OK;
}

static tl_tensor *embedding(tl_tensor *indices, tl_tensor *weight, tl_embedding_options o, bool sparse_grad) {
    OP("embedding", indices, weight);
    CHECK(check_table(weight, indices, &o));
    tl_tensor *flat = tl_cast(tl_reshape(indices, SHAPE(numel(indices))), TL_INT64);
    if (!isnan(o.max_norm)) CHECK(limit_norms(weight, flat, &o));
    dim_list size = to_list(sizes(indices));
    size.items[size.count++] = weight->size[1];
    tl_tensor *y = tl_view(tl_index_select(tensor_alias(weight), 0, flat), as_ints(&size));
    lookup how = {o, sparse_grad};
    return RESULT(record(unlinked(y), embedding_grad, INPUTS(weight), SAVE(flat), ATTRS(how)));
}

tl_tensor *tl_embedding(tl_tensor *indices, tl_tensor *weight, tl_embedding_options o) {
    return embedding(indices, weight, o, false);
}

tl_tensor *tl_sparse_embedding(tl_tensor *indices, tl_tensor *weight, tl_embedding_options o) {
    return embedding(indices, weight, o, true);
}

/* Of equal values in a bag, the first gets the gradient. */
static tl_tensor *bag_maxima(tl_tensor *weight, const routes *bags) {
    tl_tensor *table = is_floating(weight->dtype) ? weight : tl_cast(weight, TL_FLOAT64);
    tl_tensor *rows = exec_segment_maxima(table, bags->sources, bags->starts, bags->skipped);
    return tl_where(tl_lt(rows, whole(0)), whole(0), tl_gather(weight, 0, tl_maximum(rows, whole(0))));
}

/* Where each bag starts, and where the last ends. What lies past an included last offset makes a spare bag. */
static tl_tensor *bag_starts(const tl_tensor *indices, tl_tensor *offsets) {
    RETURNS(tl_tensor *);
    if (!given(offsets)) return exec_positions(SHAPE(indices->size[0] + 1), indices->size + 1, indices->device);
    CHECK(check_index_dtype(offsets));
    tl_tensor *end = tl_full(SHAPE(1), whole(numel(indices)), (tl_options){.device = indices->device});
    tl_tensor *starts = tl_cat(TL_TENSORS(tl_cast(offsets, TL_INT64), end), 0);
    CHECK(check_starts(starts, numel(indices), "the offsets must rise from 0, and lie within the input"));
    return starts;
}

static tl_tensor *bag_sizes(const routes *bags) {
    tl_tensor *before = bags->starts;
    if (bags->skipped != TL_ABSENT) {
        tl_tensor *counted = tl_cumsum(tl_ne(bags->sources, whole(bags->skipped)), 0, TL_INT64);
        before = tl_index_select(tl_pad(counted, SHAPE(1, 0), "constant", TL_NONE), 0, before);
    }
    return tl_diff(before, 1, 0, TL_NONE, TL_NONE);
}

static tl_tensor *embedding_bag(tl_tensor *indices, tl_tensor *weight, tl_tensor *offsets, bool include_last_offset,
                                const char *mode_name, tl_tensor *sample_weights, tl_embedding_options o,
                                bool sparse_grad) {
    OP("embedding_bag", indices, weight, OPTIONAL(offsets), OPTIONAL(sample_weights));
    enum { SUM, MEAN, MAX };
    int mode;
    CHECK(CHOOSE(&mode, TL_ERR_VALUE, mode_name, "sum", "mean", "max") || check_table(weight, indices, &o));
    REQUIRE(given(offsets) ? indices->ndim == 1 && offsets->ndim == 1 : indices->ndim == 2, TL_ERR_VALUE,
            "the input %s must be a matrix with a bag in each row, or a vector with offsets", shape_str(indices));
    REQUIRE(!given(sample_weights) || same_shape(sample_weights, indices), TL_ERR_VALUE,
            "per_sample_weights %s must have the input's shape %s", shape_str(sample_weights), shape_str(indices));
    REQUIRE(!given(sample_weights) || mode == SUM, TL_ERR_UNSUPPORTED, "per_sample_weights need mode='sum'");
    REQUIRE(!is_complex(weight->dtype) || mode != MAX, TL_ERR_DTYPE, "complex numbers have no maximum");
    REQUIRE(!o.scale_grad_by_freq || mode != MAX, TL_ERR_VALUE, "scale_grad_by_freq cannot go with mode='max'");
    int64_t count = given(offsets) ? offsets->size[0] - include_last_offset : indices->size[0];
    REQUIRE(count >= 0, TL_ERR_ARGUMENT, "include_last_offset needs at least one offset");

    REQUIRE(!sparse_grad || mode != MAX, TL_ERR_VALUE, "sparse gradients cannot go with mode='max'");
    if (given(offsets) && numel(offsets) == 0) NEED(indices = tl_narrow(indices, 0, 0, 0));
    tl_tensor *flat = tl_cast(tl_flatten(indices, 0, -1), TL_INT64), *starts = bag_starts(indices, offsets), *y;
    NEED(flat && starts);
    routes bags = {flat, TL_NONE, starts, numel(starts) - 1, o.padding_idx, sparse_grad};
    if (given(sample_weights)) sample_weights = tl_narrow(tl_flatten(sample_weights, 0, -1), 0, 0, numel(flat));
    if (o.scale_grad_by_freq) { /* the lookup's own rule does that */
        routes in_order = {counting(numel(flat), flat->device), TL_NONE, starts, bags.count, TL_ABSENT, false};
        tl_tensor *is_padding = tl_unsqueeze(tl_eq(flat, whole(o.padding_idx)), 1);
        y = wide_routed_sum(tl_where(is_padding, num(0), embedding(flat, weight, o, sparse_grad)), sample_weights,
                            in_order);
    } else {
        if (!isnan(o.max_norm)) CHECK(limit_norms(weight, flat, &o));
        y = mode == MAX && numel(flat) > 0 ? bag_maxima(weight, &bags) : wide_routed_sum(weight, sample_weights, bags);
    }
    if (mode == MEAN) y = tl_div(y, tl_unsqueeze(tl_clamp(bag_sizes(&bags), whole(1), TL_NONE), 1));
    if (y && y->size[0] > count) y = tl_narrow(y, 0, 0, count);
    return RESULT(unlinked(tl_cast(y, weight->dtype)));
}

tl_tensor *tl_embedding_bag(tl_tensor *indices, tl_tensor *weight, tl_tensor *offsets, bool include_last_offset,
                            const char *mode, tl_tensor *sample_weights, tl_embedding_options o) {
    return embedding_bag(indices, weight, offsets, include_last_offset, mode, sample_weights, o, false);
}

tl_tensor *tl_sparse_embedding_bag(tl_tensor *indices, tl_tensor *weight, tl_tensor *offsets, bool include_last_offset,
                                   const char *mode, tl_tensor *sample_weights, tl_embedding_options o) {
    return embedding_bag(indices, weight, offsets, include_last_offset, mode, sample_weights, o, true);
}
