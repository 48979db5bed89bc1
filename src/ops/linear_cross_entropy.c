/* A classifier's last layer and its loss together, so that not all the logits need exist at once. */
#include "ops/layer.h"
#include "ops/stream.h"

enum { FEATURES, WEIGHT, BIAS, TARGET, CLASS_WEIGHT };

/* The weight is (classes, ..., features), and the logits are (..., classes, ...). */
static tl_tensor *logits_of(tl_tensor *x, tl_tensor *weight, tl_tensor *bias) {
    RETURNS(tl_tensor *);
    NEED(weight);
    tl_tensor *y = tl_linear(x, tl_flatten(weight, 0, -2), given(bias) ? tl_flatten(bias, 0, -1) : bias);
    return tl_unflatten(y, -1, (tl_ints){weight->ndim - 1, weight->size});
}

static tl_tensor *losses_of_rows(tl_tensor *const *t, int64_t start, int64_t count, const streaming *how) {
    tl_tensor *logits = widened(logits_of(tl_narrow(t[FEATURES], 0, start, count), t[WEIGHT], t[BIAS]));
    return tl_cross_entropy(logits, tl_narrow(t[TARGET], 0, start, count), widened(t[CLASS_WEIGHT]), TL_REDUCTION_NONE,
                            how->choice, how->parameter);
}

/* What a mean over class indices divides by. */
static tl_tensor *weight_of_targets(tl_tensor *target, tl_tensor *class_weight, int64_t ignore_index) {
    tl_tensor *counted = tl_ne(target, whole(ignore_index));
    if (!given(class_weight)) return sum_of_all(counted);
    tl_tensor *each = tl_take(widened(class_weight), tl_mul(tl_cast(target, TL_INT64), counted));
    return sum_of_all(tl_where(counted, each, num(0)));
}

tl_tensor *tl_linear_cross_entropy(tl_tensor *x, tl_tensor *weight, tl_tensor *bias, tl_tensor *target,
                                   tl_tensor *class_weight, tl_reduction reduction, int64_t ignore_index,
                                   double label_smoothing, int64_t chunk) {
    OP("linear_cross_entropy", x, weight, OPTIONAL(bias), target, OPTIONAL(class_weight));
    REQUIRE(weight->ndim >= 2 && (x->ndim == 2 || (x->ndim == 1 && weight->ndim == 2)), TL_ERR_SHAPE,
            "expected an input (batch, features) and a weight (classes, ..., features), got %s and %s", shape_str(x),
            shape_str(weight));
    REQUIRE(!given(bias) || same_ints(sizes(bias), (tl_ints){weight->ndim - 1, weight->size}), TL_ERR_SHAPE,
            "the bias %s does not go with the weight %s", shape_str(bias), shape_str(weight));
    REQUIRE(ignore_index == TL_ABSENT || !is_floating(target->dtype), TL_ERR_ARGUMENT,
            "ignore_index needs class indices as the target, not probabilities");
    REQUIRE(chunk == TL_ABSENT || chunk > 0, TL_ERR_VALUE, "the chunk size must be positive, not %" PRId64, chunk);
    if (ignore_index == TL_ABSENT) ignore_index = -100;
    if (chunk == TL_ABSENT || x->ndim == 1 || target->ndim == 0 || target->size[0] != x->size[0])
        return RESULT(tl_cross_entropy(logits_of(x, weight, bias), target, class_weight, reduction, ignore_index,
                                       label_smoothing));

    streaming how = {losses_of_rows, x->size[0], chunk, .parameter = label_smoothing, .choice = ignore_index};
    tl_tensor *losses = streamed(
        how, TL_TENSORS(autocast_lower(x), autocast_lower(weight), autocast_lower(bias), target, class_weight));
    if (reduction != TL_REDUCTION_MEAN || is_floating(target->dtype))
        return RESULT(reduced_loss(losses, reduction, autocast_float_dtype(x)));
    tl_tensor *mean = tl_div(sum_of_all(losses), weight_of_targets(target, class_weight, ignore_index));
    return RESULT(tl_cast(mean, autocast_float_dtype(x)));
}
