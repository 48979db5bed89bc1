/* Attention: the back end's own where it has one, and else composed of matrix products and a softmax in float32. */
#include "ops/layer.h"

static int64_t from_end(const tl_tensor *t, int back) { return t->size[t->ndim - back]; }

/* (..., groups, S, E) as (..., heads, S, E), with each group repeated. */
static tl_tensor *spread_heads(tl_tensor *t, int64_t heads) {
    RETURNS(tl_tensor *);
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

/* A query that sees no key would give NaN. Its weights leave the mask out, and its row of a result is to be zeroed. */
typedef struct {
    tl_tensor *weights, *blind; /* TL_NONE without a mask */
} weighing;

static weighing weigh(tl_tensor *const t[], const attention_args *how) {
    RETURNS(weighing);
    NEED(t[QUERY] && t[KEY] && t[MASK]);
    tl_tensor *scores = tl_matmul(tl_mul(widened(t[QUERY]), num(how->scale)), flipped(widened(t[KEY])));
    NEED(scores);
    if (!given(t[MASK])) {
        if (how->causal) scores = tl_where(causal_mask(t[QUERY], t[KEY]), scores, num(-INFINITY));
        return (weighing){tl_softmax(scores, -1, TL_DTYPE_AUTO), TL_NONE};
    }
    REQUIRE(broadcasts_to(sizes(t[MASK]), sizes(scores)), TL_ERR_SHAPE,
            "the mask %s does not broadcast to the scores %s", shape_str(t[MASK]), shape_str(scores));
    tl_tensor *bias =
        t[MASK]->dtype == TL_BOOL ? tl_cast(tl_where(t[MASK], num(0), num(-INFINITY)), t[QUERY]->dtype) : t[MASK];
    if (how->causal) bias = tl_where(causal_mask(t[QUERY], t[KEY]), bias, num(-INFINITY));
    tl_tensor *blind = tl_all(tl_eq(bias, num(-INFINITY)), SHAPE(-1), true);
    return (weighing){tl_softmax(tl_add(scores, tl_where(blind, num(0), bias)), -1, TL_DTYPE_AUTO), blind};
}

static tl_tensor *without_blind(tl_tensor *rows, weighing w) {
    RETURNS(tl_tensor *);
    NEED(w.blind);
    return given(w.blind) ? tl_masked_fill(rows, w.blind, num(0)) : rows;
}

static tl_tensor *composed(tl_tensor *const t[], const attention_args *how) {
    weighing w = weigh(t, how);
    tl_tensor *y = tl_matmul(tl_dropout(w.weights, how->dropout, true), widened(t[VALUE]));
    return without_blind(tl_cast(y, t[QUERY]->dtype), w);
}

/* What the back end's dropout multiplied the weights by, or TL_NONE. */
static tl_tensor *kept_by(tl_tensor *const inputs[], attention_args how) {
    RETURNS(tl_tensor *);
    if (how.dropout == 0) return TL_NONE;
    NEED(inputs[SEED]);
    if (inputs[SEED]->dtype == TL_BOOL) return tl_mul(tl_cast(inputs[SEED], TL_FLOAT32), num(1 / (1 - how.dropout)));
    tl_tensor *t[ATTENTION_OPERANDS] = {inputs[QUERY], TL_NONE, TL_NONE, TL_NONE, inputs[SEED]};
    how.form = ATTENTION_KEPT;
    CHECK(exec_attention(t, how));
    return t[MASK_GRAD];
}

static tl_tensor *summed_by_group(tl_tensor *grad, const attention_args *how) {
    tl_tensor *groups = tl_reshape(grad, SHAPE(how->batch, how->heads / how->group, how->group, how->keys, -1));
    return tl_sum(groups, SHAPE(2), false, TL_DTYPE_AUTO);
}

/* A second derivative needs the gradient in ops. */
static void composed_grad(tl_tensor **t, const attention_args *how, tl_tensor **d) {
    t[KEY] = spread_heads(t[KEY], how->heads);
    t[VALUE] = spread_heads(t[VALUE], how->heads);
    weighing w = weigh(t, how);
    tl_tensor *kept = kept_by(t, *how), *g = without_blind(widened(t[OUTPUT_GRAD]), w);
    if (!kept) return;
    tl_tensor *slopes = weighted(tl_matmul(g, flipped(widened(t[VALUE]))), kept);
    slopes = tl_mul(w.weights, tl_sub(slopes, sums_along(tl_mul(slopes, w.weights), -1)));
    d[QUERY] = tl_mul(tl_matmul(slopes, widened(t[KEY])), num(how->scale));
    d[KEY] = tl_mul(summed_by_group(tl_matmul(flipped(slopes), widened(t[QUERY])), how), num(how->scale));
    d[VALUE] = summed_by_group(tl_matmul(flipped(weighted(w.weights, kept)), g), how);
    d[MASK] = slopes;
}

static void fused_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const attention_args *how = b->attrs;
    tl_tensor *t[ATTENTION_OPERANDS] = {[OUTPUT_GRAD] = g};
    for (int i = QUERY; i < OUTPUT_GRAD; i++) t[i] = saved(b, i);
    if (is_recording())
        composed_grad(t, how, d);
    else if (exec_attention(t, *how) == TL_OK)
        memcpy((void *)d, (void *)(t + QUERY_GRAD), (MASK + 1) * sizeof(tl_tensor *));
}

static int64_t heads_of(const tl_tensor *t) { return t->ndim > 2 ? from_end(t, 3) : 1; }

/* The dimensions before the heads. */
static tl_ints batch_of(const tl_tensor *t) { return (tl_ints){max64(t->ndim - 3, 0), t->size}; }

/* The query's shape with another width. */
static dim_list rows_of(const tl_tensor *query, int64_t width) {
    dim_list size = to_list(sizes(query));
    size.items[size.count - 1] = width;
    return size;
}

/* Whether the query has all the batch and all the heads. If so, this fills in the sizes. */
static bool describe(tl_tensor *const t[], attention_args *how) {
    for (int i = QUERY; i <= VALUE; i++)
        if (numel(t[i]) == 0 || t[i]->ndim > t[QUERY]->ndim || !broadcasts_to(batch_of(t[i]), batch_of(t[QUERY])))
            return false;
    how->dtype = t[QUERY]->dtype;
    how->batch = product(t[QUERY]->size, (int)batch_of(t[QUERY]).count);
    how->heads = heads_of(t[QUERY]);
    how->group = how->heads / heads_of(t[KEY]);
    how->queries = from_end(t[QUERY], 2);
    how->keys = from_end(t[KEY], 2);
    how->width = from_end(t[QUERY], 1);
    how->value_width = from_end(t[VALUE], 1);
    how->masked = given(t[MASK]);
    how->mask_dtype = how->masked ? t[MASK]->dtype : TL_BOOL;
    how->mask_grad = is_recorded(TL_TENSORS(t[MASK]));
    how->form = is_recorded((tl_tensors){MASK + 1, t}) ? ATTENTION_BACKWARD : ATTENTION_FORWARD;
    dim_list scores = rows_of(t[QUERY], how->keys);
    return heads_of(t[KEY]) == heads_of(t[VALUE]) && how->heads % heads_of(t[KEY]) == 0 &&
           (!how->masked || (t[MASK]->ndim > 0 && broadcasts_to(sizes(t[MASK]), as_ints(&scores))));
}

/* t in four dimensions, of which the first is the query's whole batch. A mask's may stay 1. */
static tl_tensor *with_one_batch(tl_tensor *t, const tl_tensor *query, bool is_mask) {
    RETURNS(tl_tensor *);
    if (!given(t)) return t;
    while (t && t->ndim < max64(query->ndim, 4)) t = tl_unsqueeze(t, 0);
    NEED(t);
    dim_list size = to_list(sizes(t));
    memcpy(size.items, query->size, batch_of(query).count * sizeof(int64_t));
    bool may_stay = is_mask && product(t->size, t->ndim - 3) == 1;
    if (!may_stay && !same_ints(sizes(t), as_ints(&size))) t = tl_expand(t, as_ints(&size));
    return size.count > 4 ? tl_flatten(t, 0, -4) : t;
}

/* A mask is drawn as the composed form draws it, which on the CPU is PyTorch's stream. */
static tl_tensor *new_seed(const tl_tensor *query, const attention_args *how) {
    RETURNS(tl_tensor *);
    tl_ints scores = SHAPE(how->batch, how->heads, how->queries, how->keys);
    if (query->storage->backend->is_told_what_to_drop)
        return tl_bernoulli_(exec_empty(scores, TL_BOOL, query->device), 1 - how->dropout, NULL);
    tl_tensor *seed = exec_empty(SHAPE(1), TL_INT64, query->device);
    CHECK(exec_random(seed, (distribution){.kind = RANDOM_INTEGER}, NULL));
    return seed;
}

/* As in PyTorch, a bool mask may be changed before the backward pass. What it repeats is copied only once. */
static tl_tensor *own_copy(tl_tensor *mask) {
    for (int d = 0; mask && d < mask->ndim; d++)
        if (mask->stride[d] == 0) mask = tl_narrow(mask, d, 0, 1);
    return tl_clone(mask, TL_CONTIGUOUS_FORMAT);
}

/* In four dimensions. */
static tl_tensor *by_primitive(tl_tensor *const operands[], attention_args how) {
    RETURNS(tl_tensor *);
    tl_tensor *inputs[MASK + 1],
        *t[ATTENTION_OPERANDS] = {operands[QUERY], operands[KEY], operands[VALUE], operands[MASK]};
    if (how.masked && how.mask_dtype == TL_BOOL && how.form == ATTENTION_BACKWARD) t[MASK] = own_copy(t[MASK]);
    for (int i = QUERY; i <= MASK; i++) t[i] = inputs[i] = with_one_batch(t[i], operands[QUERY], i == MASK);
    t[SEED] = how.dropout > 0 ? new_seed(operands[QUERY], &how) : TL_NONE;
    attention_args later = how;
    how.form = ATTENTION_FORWARD;
    CHECK(exec_attention(t, how));
    return record(t[OUTPUT], fused_grad, .inputs = {MASK + 1, inputs},
                  SAVE(inputs[QUERY], inputs[KEY], inputs[VALUE], inputs[MASK], t[SEED], t[OUTPUT], t[STATISTICS]),
                  ATTRS(later));
}

/* TL_NONE if the back end declines, even with the heads padded with zeros to a rounder width. */
static tl_tensor *fused(tl_tensor *const operands[], attention_args how) {
    RETURNS(tl_tensor *);
    tl_tensor *t[] = {operands[QUERY], operands[KEY], operands[VALUE], operands[MASK]};
    if (how.dropout == 1 || !describe(t, &how)) return TL_NONE;
    int64_t result_width = how.value_width;
    if (!exec_has_attention(t[QUERY]->device, &how)) {
        how.width = round_up(how.width, ATTENTION_WIDTH_UNIT);
        how.value_width = round_up(how.value_width, ATTENTION_WIDTH_UNIT);
        if (!exec_has_attention(t[QUERY]->device, &how)) return TL_NONE;
        for (int i = QUERY; i <= VALUE; i++) {
            int64_t missing = (i == VALUE ? how.value_width : how.width) - from_end(t[i], 1);
            NEED(t[i] = tl_pad(t[i], SHAPE(0, missing), "constant", TL_NONE));
        }
    }
    tl_tensor *y = by_primitive(t, how);
    if (t[QUERY]->ndim == 4 && how.value_width == result_width) return y;
    dim_list size =
        rows_of(t[QUERY], result_width); /* a copy, which unlike y may be written before the backward pass */
    return unlinked(tl_view(tl_clone(tl_narrow(y, 3, 0, result_width), TL_CONTIGUOUS_FORMAT), as_ints(&size)));
}

static tl_tensor *attend(tl_tensor **t, attention_args how, bool grouped) {
    RETURNS(tl_tensor *);
    int64_t heads = heads_of(t[QUERY]);
    bool spreads = grouped && (heads_of(t[KEY]) != heads || heads_of(t[VALUE]) != heads);
    tl_tensor *y = grouped || heads_of(t[KEY]) == heads || heads_of(t[KEY]) == 1 ? fused(t, how) : TL_NONE;
    if (given(y)) return y;
    if (!spreads) return composed(t, &how);
    t[KEY] = spread_heads(t[KEY], heads);
    t[VALUE] = spread_heads(t[VALUE], heads);
    NEED(t[KEY] && t[VALUE]);
    return attend(t, how, false);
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
    attention_args how = {
        .causal = is_causal, .scale = 1 / sqrt((double)max64(from_end(query, 1), 1)), .dropout = dropout};
    if (given(scale)) CHECK(tl_item(scale, &how.scale));
    return RESULT(attend((tl_tensor *[]){query, key, value, mask}, how, enable_gqa));
}
