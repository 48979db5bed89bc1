/* Losses over classes. With class indices as targets, cross entropy only reads the logits, and keeps two numbers for
 * each sample; its gradient is one map.
 *
 * A sample's loss is -sum(q log p), where q is the class weights times the smoothed one-hot target. So its gradient is
 * -q for log-probabilities, and p sum(q) - q for logits. */
#include "autograd/spare.h"
#include "ops/layer.h"
#include "ops/order.h"

typedef struct {
    int dim; /* of the classes */
    bool logits;
    tl_reduction reduction;
    double sharp, spread; /* of the target's mass, what the named class gets, and what each class gets besides */
} class_setup;

/* One value for each sample, with a size of 1 for the classes. */
typedef struct {
    tl_tensor *counted; /* false where the target is ignored */
    tl_tensor *target;  /* 0 where it is ignored */
    tl_tensor *weight;  /* of the target's class, or TL_NONE */
} samples;

static int class_dim(const tl_tensor *x) { return x->ndim > 1; }

/* Where the target's class is. Floats compare faster than int64, and hold any likely number of classes exactly. */
static tl_tensor *at_target(tl_tensor *target, tl_ints size, int dim) {
    RETURNS(tl_tensor *);
    NEED(target);
    tl_dtype dtype = size.items[dim] <= 1 << 24 ? TL_FLOAT32 : TL_INT64;
    tl_tensor *classes =
        tl_arange(whole(0), whole(size.items[dim]), whole(1), (tl_options){.dtype = dtype, .device = target->device});
    return tl_eq(laid_along(classes, dim, size.count), tl_cast(target, dtype));
}

static tl_tensor *total_weight(tl_tensor *weight, int64_t classes) {
    return given(weight) ? sum_of_all(widened(weight)) : whole(classes);
}

static void class_loss_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const class_setup *c = b->attrs;
    tl_ints size = input_size(b, 0);
    tl_tensor *x = saved(b, 0), *weight = saved(b, 1), *divisor = saved(b, 2);
    samples s = {saved(b, 3), saved(b, 4), saved(b, 5)};
    softmax_terms terms = {saved(b, 6), saved(b, 7)};
    g = c->reduction == TL_REDUCTION_NONE ? tl_unsqueeze(widened(g), c->dim) : widened(g);
    g = tl_where(s.counted, given(divisor) ? tl_div(g, divisor) : g, num(0));

    tl_tensor *mass = weighted(c->spread > 0 ? tl_mul(g, num(c->sharp)) : g, s.weight);
    tl_tensor *q = tl_where(at_target(s.target, size, c->dim), mass, num(0));
    if (c->spread > 0) {
        tl_tensor *spread = tl_mul(g, num(c->spread));
        q = tl_add(q, weighted(spread, laid_along(weight, c->dim, size.count)));
        mass = tl_add(mass, tl_mul(spread, total_weight(weight, size.items[c->dim])));
    }
    if (!c->logits)
        d[0] = tl_sub(num(0), q);
    else if (is_recording()) /* the terms depend on x, and a second derivative must see that */
        d[0] = tl_sub(tl_mul(tl_softmax(widened(x), c->dim, TL_DTYPE_AUTO), mass), q);
    else
        d[0] = tl_sub(tl_mul(tl_exp(tl_sub(x, terms.peak)), tl_div(mass, terms.total)), q);
}

/* The elements of `table` that the targets name along `dim`. Its other dimensions move with the targets'. */
static tl_tensor *picked(tl_tensor *table, int dim, tl_tensor *target) {
    RETURNS(tl_tensor *);
    NEED(target);
    indexing how = {.count = 1, .indices = {target}, .dims = {dim}, .bad_index = TL_ERR_INDEX};
    for (int i = 0; i < target->ndim; i++) how.follows[i] = (int8_t)(i == dim || i >= table->ndim ? -1 : i);
    return exec_gather(sizes(target), table, &how);
}

static samples samples_of(tl_tensor *target, tl_tensor *weight, int dim, int64_t ignore_index) {
    target = tl_unsqueeze(tl_cast(target, TL_INT64), dim);
    tl_tensor *counted = MAP(ne, target, whole(ignore_index));
    target = MAP(where, counted, target, whole(0));
    return (samples){counted, target, given(weight) ? picked(weight, 0, target) : TL_NONE};
}

static tl_tensor *sample_losses(tl_tensor *x, tl_tensor *weight, const samples *s, softmax_terms terms,
                                const class_setup *c) {
    tl_tensor *named = picked(x, c->dim, s->target);
    if (!c->logits) return weighted(tl_neg(widened(named)), s->weight);
    tl_tensor *log_total = MAP(log, terms.total);
    tl_tensor *losses = weighted(MAP(sub, log_total, MAP(sub, named, terms.peak)), s->weight);
    if (c->spread == 0) return losses;
    tl_tensor *depths = sums_along(weighted(MAP(sub, terms.peak, x), laid_along(weight, c->dim, x->ndim)), c->dim);
    tl_tensor *all_classes = tl_add(depths, tl_mul(log_total, total_weight(weight, x->size[c->dim])));
    return tl_add(tl_mul(losses, num(c->sharp)), tl_mul(all_classes, num(c->spread)));
}

/* The result, and what a mean has divided it by or else TL_NONE. */
static tl_pair class_loss_values(tl_tensor *x, tl_tensor *weight, const samples *s, softmax_terms terms,
                                 const class_setup *c) {
    NO_GRAD;
    tl_dtype dtype = autocast_float_dtype(x), math = math_dtype(dtype);
    tl_tensor *losses = MAP(where, s->counted, sample_losses(x, weight, s, terms, c), num(0));
    if (c->reduction == TL_REDUCTION_NONE)
        return (tl_pair){unlinked(tl_squeeze(as_row_major(tl_cast(losses, dtype)), SHAPE(c->dim))), TL_NONE};
    if (c->reduction == TL_REDUCTION_SUM) return (tl_pair){tl_cast(sum_of_all(losses), dtype), TL_NONE};
    tl_tensor *divisor = sum_of_all(weighted(tl_cast(s->counted, math), s->weight));
    return (tl_pair){exec_map(FN_div, math, dtype, TL_TENSORS(sum_of_all(losses), divisor)), divisor};
}

static tl_status check_classes(tl_tensor *x, tl_tensor *target, tl_tensor *weight, tl_reduction reduction) {
    RETURNS(tl_status);
    REQUIRE(x->ndim > 0, TL_ERR_VALUE, "the input must be (classes) or (batch, classes, ...), but has no dimensions");
    CHECK(check_floats(x) || check_reduction(reduction) || check_same_device(TL_TENSORS(x, target, weight)));
    REQUIRE(!given(weight) || (weight->ndim == 1 && weight->size[0] == x->size[class_dim(x)]), TL_ERR_SHAPE,
            "input %s has %" PRId64 " classes, but the weight has shape %s", shape_str(x), x->size[class_dim(x)],
            shape_str(weight));
    return TL_OK;
}

static tl_status check_class_indices(tl_tensor *x, tl_tensor *target, tl_tensor *weight) {
    RETURNS(tl_status);
    bool wrong_batch = x->ndim > 1 && (target->ndim ? target->size[0] : 0) != x->size[0];
    bool fits = target->ndim == x->ndim - 1;
    for (int i = 0; fits && i < target->ndim; i++) fits = target->size[i] == x->size[i ? i + 1 : 0];
    REQUIRE(fits, wrong_batch || x->ndim == 1 ? TL_ERR_VALUE : TL_ERR_SHAPE,
            "the target must match input %s in batch_size and all else but the classes, but has shape %s", shape_str(x),
            shape_str(target));
    REQUIRE(target->dtype == TL_INT64 || target->dtype == TL_UINT8, TL_ERR_DTYPE,
            "class indices must be int64 (Long) or uint8, not %s", dtype_str(target));
    if (!given(weight)) return TL_OK;
    REQUIRE(autocast_float_dtype(weight) == autocast_float_dtype(x), TL_ERR_DTYPE,
            "the input is %s, but the weight is %s", dtype_str(x), dtype_str(weight));
    REQUIRE(!is_recorded(TL_TENSORS(weight)), TL_ERR_AUTOGRAD, "the weight has no gradient, but requires one");
    return TL_OK;
}

static tl_tensor *class_loss(tl_tensor *x, tl_tensor *target, tl_tensor *weight, int64_t ignore_index, class_setup c) {
    RETURNS(tl_tensor *);
    if (x->ndim == 1 && target->ndim == 1 && target->size[0] == 1) NEED(target = tl_select(target, 0, 0));
    CHECK(check_class_indices(x, target, weight));
    samples s = samples_of(target, weight, c.dim, ignore_index);
    softmax_terms terms = c.logits ? softmax_terms_of(x, c.dim) : (softmax_terms){TL_NONE, TL_NONE};
    tl_pair y = class_loss_values(x, weight, &s, terms, &c);
    y.first =
        record(y.first, class_loss_grad, INPUTS(x),
               SAVE(c.logits ? x : TL_NONE, weight, y.second, s.counted, s.target, s.weight, terms.peak, terms.total),
               ATTRS(c));
    return with_saved_spared(y.first, 0);
}

tl_tensor *tl_nll_loss(tl_tensor *log_probabilities, tl_tensor *target, tl_tensor *weight, tl_reduction reduction,
                       int64_t ignore_index) {
    OP("nll_loss", log_probabilities, target, OPTIONAL(weight));
    CHECK(check_classes(log_probabilities, target, weight, reduction));
    class_setup c = {.dim = class_dim(log_probabilities), .reduction = reduction, .sharp = 1};
    return RESULT(class_loss(log_probabilities, target, weight, ignore_index, c));
}

static tl_tensor *soft_cross_entropy(tl_tensor *x, tl_tensor *target, tl_tensor *weight, const class_setup *c) {
    tl_dtype dtype = tl_promote_types(autocast_float_dtype(x), autocast_float_dtype(target));
    if (given(weight)) dtype = tl_promote_types(dtype, autocast_float_dtype(weight));
    tl_tensor *q = c->spread > 0 ? tl_add(tl_mul(widened(target), num(c->sharp)), num(c->spread)) : widened(target);
    q = weighted(q, laid_along(weight, c->dim, x->ndim));
    tl_tensor *log_p = tl_log_softmax(x, c->dim, math_dtype(x->dtype));
    return reduced_loss(tl_neg(tl_sum(tl_mul(log_p, q), SHAPE(c->dim), false, TL_DTYPE_AUTO)), c->reduction, dtype);
}

tl_tensor *tl_cross_entropy(tl_tensor *logits, tl_tensor *target, tl_tensor *weight, tl_reduction reduction,
                            int64_t ignore_index, double label_smoothing) {
    OP("cross_entropy", logits, target, OPTIONAL(weight));
    REQUIRE(logits->ndim > 0, TL_ERR_INDEX, "the input has no dimensions, so none for the classes");
    CHECK(check_classes(logits, target, weight, reduction));
    REQUIRE(label_smoothing <= 1, TL_ERR_ARGUMENT, "label_smoothing must be between 0.0 and 1.0, not %g",
            label_smoothing);
    class_setup c = {.dim = class_dim(logits), .logits = true, .reduction = reduction};
    c.sharp = 1 - fmax(label_smoothing, 0);
    c.spread = fmax(label_smoothing, 0) / (double)max64(logits->size[c.dim], 1);
    if (!same_shape(logits, target)) return RESULT(class_loss(logits, target, weight, ignore_index, c));
    REQUIRE(is_floating(target->dtype), TL_ERR_DTYPE,
            "a target of the input's shape holds probabilities, so it must be floating point, not %s",
            dtype_str(target));
    REQUIRE(ignore_index < 0, TL_ERR_ARGUMENT, "ignore_index needs class indices as the target, not probabilities");
    return RESULT(soft_cross_entropy(logits, target, weight, &c));
}
