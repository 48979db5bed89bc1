/* Attention: the back end's own where it has one, and else composed of matrix products and a softmax in float32. */
#include "ops/layer.h"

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
static tl_tensor *causal_mask(const tl_tensor *query, const tl_tensor *key) {
    return tl_ge(exec_positions(SHAPE(from_end(query, 2), from_end(key, 2)), (int64_t[]){1, -1}, query->device),
                 whole(0));
}

static tl_tensor *flipped(tl_tensor *t) { return tl_transpose(t, -2, -1); }

static tl_tensor *weights_of(tl_tensor *const t[], const attention_args *how) {
    NEED(t[QUERY] && t[KEY] && t[MASK]);
    tl_tensor *scores = tl_matmul(tl_mul(widened(t[QUERY]), num(how->scale)), flipped(widened(t[KEY])));
    NEED(scores);
    REQUIRE(!given(t[MASK]) || broadcasts_to(sizes(t[MASK]), sizes(scores)), TL_ERR_SHAPE,
            "the mask %s does not broadcast to the scores %s", shape_str(t[MASK]), shape_str(scores));
    if (given(t[MASK])) scores = tl_add(scores, t[MASK]);
    return tl_softmax(how->causal ? tl_where(causal_mask(t[QUERY], t[KEY]), scores, num(-INFINITY)) : scores, -1,
                      TL_DTYPE_AUTO);
}

/* A second derivative needs the gradient in ops. */
static void composed_grad(tl_tensor *const t[], const attention_args *how, tl_tensor **d) {
    tl_tensor *weights = weights_of(t, how), *g = widened(t[OUTPUT_GRAD]),
              *slopes = tl_matmul(g, flipped(widened(t[VALUE])));
    slopes = tl_mul(tl_mul(weights, tl_sub(slopes, sums_along(tl_mul(slopes, weights), -1))), num(how->scale));
    d[QUERY] = tl_matmul(slopes, widened(t[KEY]));
    d[KEY] = tl_matmul(flipped(slopes), widened(t[QUERY]));
    d[VALUE] = tl_matmul(flipped(weights), g);
}

static void fused_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const attention_args *how = b->attrs;
    tl_tensor *t[ATTENTION_OPERANDS] = {[OUTPUT_GRAD] = g}, *statistics = saved(b, OUTPUT + 1);
    for (int i = QUERY; i <= OUTPUT; i++) t[i] = saved(b, i);
    if (tl_grad_enabled())
        composed_grad(t, how, d);
    else if (exec_attention(t, &statistics, *how) == TL_OK)
        memcpy((void *)d, (void *)(t + QUERY_GRAD), 3 * sizeof(tl_tensor *));
}

static bool has_fused_shape(tl_tensor *const t[]) {
    const int64_t *size = t[QUERY]->size;
    return t[QUERY]->ndim == 4 && t[KEY]->ndim == 4 && same_shape(t[KEY], t[VALUE]) && numel(t[QUERY]) > 0 &&
           numel(t[KEY]) > 0 && same_ints((tl_ints){2, size}, (tl_ints){2, t[KEY]->size}) &&
           (!given(t[MASK]) || (t[MASK]->ndim > 0 && t[MASK]->dtype == t[QUERY]->dtype &&
                                !is_recorded(TL_TENSORS(t[MASK])) && from_end(t[MASK], 1) == t[KEY]->size[2] &&
                                broadcasts_to(sizes(t[MASK]), SHAPE(size[0], size[1], size[2], t[KEY]->size[2]))));
}

/* TL_NONE if the back end declines. */
static tl_tensor *fused(tl_tensor *const inputs[], attention_args how) {
    if (!has_fused_shape(inputs)) return TL_NONE;
    tl_tensor *t[ATTENTION_OPERANDS] = {inputs[QUERY], inputs[KEY], inputs[VALUE], inputs[MASK]}, *statistics;
    while (t[MASK] && given(t[MASK]) && t[MASK]->ndim < 4) t[MASK] = tl_unsqueeze(t[MASK], 0);
    tl_tensor *bias = t[MASK];
    attention_args later = how;
    later.backward = is_recorded((tl_tensors){3, inputs});
    if (!exec_has_attention(t, later)) return TL_NONE;
    CHECK(exec_attention(t, &statistics, how));
    return record(t[OUTPUT], fused_grad, .inputs = {3, inputs},
                  SAVE(inputs[QUERY], inputs[KEY], inputs[VALUE], bias, t[OUTPUT], statistics), ATTRS(later));
}

static tl_tensor *attend(tl_tensor *const t[], attention_args how, double dropout) {
    NEED(t[KEY] && t[VALUE] && t[MASK]);
    tl_tensor *y = dropout == 0 ? fused(t, how) : TL_NONE;
    if (given(y)) return y;
    return tl_cast(tl_matmul(tl_dropout(weights_of(t, &how), dropout, true), widened(t[VALUE])), t[QUERY]->dtype);
}

/* A query that sees no key would give NaN. It is left unmasked instead, and its row of the result is zeroed. */
static tl_tensor *attend_masked(tl_tensor **t, attention_args how, double dropout) {
    NEED(t[KEY]);
    tl_tensor *bias =
        t[MASK]->dtype == TL_BOOL ? tl_cast(tl_where(t[MASK], num(0), num(-INFINITY)), t[QUERY]->dtype) : t[MASK];
    if (how.causal) bias = tl_where(causal_mask(t[QUERY], t[KEY]), bias, num(-INFINITY));
    tl_tensor *blind = tl_all(tl_eq(bias, num(-INFINITY)), SHAPE(-1), true);
    t[MASK] = tl_where(blind, num(0), bias);
    how.causal = false;
    return tl_masked_fill(attend(t, how, dropout), blind, num(0));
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
    attention_args how = {.causal = is_causal, .scale = 1 / sqrt((double)max64(from_end(query, 1), 1))};
    if (given(scale)) CHECK(tl_item(scale, &how.scale));
    tl_tensor *t[] = {query, key, value, mask};
    return RESULT(given(mask) ? attend_masked(t, how, dropout) : attend(t, how, dropout));
}
