/* Attention, composed of matrix products and a softmax. 16-bit operands are computed in float32. */
#include "ops/op.h"

static int64_t from_end(const tl_tensor *t, int back) { return t->size[t->ndim - back]; }

/* (..., groups, S, E) as (..., heads, S, E), with each group repeated. */
static tl_tensor *spread_heads(tl_tensor *t, int64_t heads) {
    NEED(t);
    int64_t groups = from_end(t, 3);
    if (groups == heads) return t;
    REQUIRE(groups > 0 && heads % groups == 0, TL_ERR_SHAPE,
            "the query's %" PRId64 " heads do not divide among the %" PRId64 " of shape %s", heads, groups,
            shape_str(t));
    tl_tensor *single = tl_unsqueeze(t, -3);
    NEED(single);
    dim_list size = to_list(sizes(single));
    size.items[size.count - 3] = heads / groups;
    return tl_flatten(tl_expand(single, as_ints(&size)), -4, -3);
}

/* (L, S), true where the key is not after the query. */
static tl_tensor *causal_mask(const tl_tensor *scores) {
    tl_ints size = SHAPE(from_end(scores, 2), from_end(scores, 1));
    return tl_ge(exec_positions(size, (int64_t[]){1, -1}, scores->device), whole(0));
}

/* The mask as numbers to add to the scores. */
static tl_tensor *bias_of(tl_tensor *mask, bool is_causal, const tl_tensor *scores) {
    dim_list size = to_list(sizes(scores));
    REQUIRE(broadcast_with(&size, sizes(mask)) && same_ints(as_ints(&size), sizes(scores)), TL_ERR_SHAPE,
            "the mask %s does not broadcast to the scores %s", shape_str(mask), shape_str(scores));
    tl_tensor *bias = tl_cast(mask->dtype == TL_BOOL ? tl_where(mask, num(0), num(-INFINITY)) : mask, scores->dtype);
    return is_causal ? tl_where(causal_mask(scores), bias, num(-INFINITY)) : bias;
}

static tl_tensor *attend(tl_tensor *scores, tl_tensor *value, double dropout) {
    tl_tensor *weights = tl_softmax(scores, -1, TL_DTYPE_AUTO);
    return tl_matmul(dropout > 0 ? tl_dropout(weights, dropout, true) : weights, value);
}

/* A query that sees no key would give NaN. It is left unmasked instead, and its row of the result is zeroed. */
static tl_tensor *attend_masked(tl_tensor *scores, tl_tensor *bias, tl_tensor *value, double dropout) {
    tl_tensor *blind = tl_all(tl_eq(bias, num(-INFINITY)), SHAPE(-1), true);
    return tl_where(blind, num(0), attend(tl_add(scores, tl_where(blind, num(0), bias)), value, dropout));
}

static tl_status check_operands(const tl_tensor *query, const tl_tensor *key, const tl_tensor *value,
                                const tl_tensor *mask, int least_dims) {
    RETURNS(tl_status);
    REQUIRE(query->ndim >= least_dims && key->ndim >= least_dims && value->ndim >= least_dims &&
                from_end(query, 1) == from_end(key, 1) && from_end(key, 2) == from_end(value, 2),
            TL_ERR_SHAPE, "expected (..., L, E), (..., S, E) and (..., S, V) in %d or more dimensions, got %s, %s, %s",
            least_dims, shape_str(query), shape_str(key), shape_str(value));
    REQUIRE(is_floating(query->dtype) && key->dtype == query->dtype && value->dtype == query->dtype, TL_ERR_DTYPE,
            "query, key and value must have one floating-point dtype, got %s, %s and %s", dtype_str(query),
            dtype_str(key), dtype_str(value));
    REQUIRE(!given(mask) || mask->dtype == TL_BOOL || mask->dtype == TL_FLOAT32 || mask->dtype == query->dtype,
            TL_ERR_DTYPE, "the mask must be bool, float32 or the query's %s, got %s", dtype_str(query),
            dtype_str(mask));
    return TL_OK;
}

tl_tensor *tl_scaled_dot_product_attention(tl_tensor *query, tl_tensor *key, tl_tensor *value, tl_tensor *mask,
                                           double dropout, bool is_causal, tl_tensor *scale, bool enable_gqa) {
    OP("scaled_dot_product_attention", query, key, value, OPTIONAL(mask), OPTIONAL(scale));
    query = autocast_lower(query);
    key = autocast_lower(key);
    value = autocast_lower(value);
    mask = autocast_lower(mask);
    NEED(query && key && value && mask);
    NO_AUTOCAST;
    CHECK(check_operands(query, key, value, mask, enable_gqa ? 3 : 2));
    REQUIRE(dropout >= 0 && dropout <= 1, TL_ERR_ARGUMENT, "the dropout must be from 0 to 1, got %g", dropout);
    if (enable_gqa) {
        key = spread_heads(key, from_end(query, 3));
        value = spread_heads(value, from_end(query, 3));
    }
    if (!given(scale)) scale = num(1 / sqrt((double)max64(from_end(query, 1), 1)));
    tl_tensor *scores = tl_matmul(tl_mul(widened(query), scale), tl_transpose(widened(key), -2, -1));
    NEED(scores && value);
    tl_tensor *y = given(mask) ? attend_masked(scores, bias_of(mask, is_causal, scores), widened(value), dropout)
                   : is_causal ? attend(tl_where(causal_mask(scores), scores, num(-INFINITY)), widened(value), dropout)
                               : attend(scores, widened(value), dropout);
    return RESULT(tl_cast(y, query->dtype));
}
