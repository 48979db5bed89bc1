/* Losses that compare each element with its target. */
#include "ops/layer.h"

tl_status check_reduction(tl_reduction reduction) {
    if ((unsigned)reduction <= TL_REDUCTION_SUM) return TL_OK;
    return tl_fail(TL_ERR_VALUE, "%d is not a reduction", (int)reduction);
}

tl_tensor *reduced_loss(tl_tensor *losses, tl_reduction reduction, tl_dtype dtype) {
    RETURNS(tl_tensor *);
    CHECK(check_reduction(reduction));
    if (reduction == TL_REDUCTION_MEAN) losses = tl_mean(losses, TL_NO_INTS, false, TL_DTYPE_AUTO);
    return tl_cast(reduction == TL_REDUCTION_SUM ? sum_of_all(losses) : losses, dtype);
}

tl_dtype loss_dtype(tl_tensor *x, tl_tensor *target) {
    return real_dtype(float_dtype(common_dtype(TL_TENSORS(autocast_float(x), autocast_float(target)))));
}

static tl_tensor *errors(tl_tensor *x, tl_tensor *target) {
    if (!same_shape(x, target))
        tl_warn("the target size %s differs from the input size %s: they are broadcast, which is likely a mistake",
                shape_str(target), shape_str(x));
    return tl_sub(widened(x), widened(target));
}

/* With weights, the mean is over their sum. */
static tl_tensor *weighted_loss(tl_tensor *losses, tl_tensor *weight, tl_reduction reduction, tl_dtype dtype) {
    RETURNS(tl_tensor *);
    NEED(losses);
    REQUIRE(!given(weight) || same_shape(weight, losses), TL_ERR_VALUE, "the weight %s must have the input's shape %s",
            shape_str(weight), shape_str(losses));
    if (!given(weight) || reduction != TL_REDUCTION_MEAN)
        return reduced_loss(weighted(losses, weight), reduction, dtype);
    return tl_cast(tl_div(sum_of_all(tl_mul(losses, weight)), sum_of_all(widened(weight))), dtype);
}

tl_tensor *tl_mse_loss(tl_tensor *x, tl_tensor *target, tl_tensor *weight, tl_reduction reduction) {
    OP("mse_loss", x, target, OPTIONAL(weight));
    return RESULT(weighted_loss(tl_square(errors(x, target)), weight, reduction, loss_dtype(x, target)));
}

tl_tensor *tl_l1_loss(tl_tensor *x, tl_tensor *target, tl_tensor *weight, tl_reduction reduction) {
    OP("l1_loss", x, target, OPTIONAL(weight));
    return RESULT(weighted_loss(tl_abs(errors(x, target)), weight, reduction, loss_dtype(x, target)));
}

static tl_tensor *huber(tl_tensor *error, double delta) {
    tl_tensor *size = tl_abs(error);
    return tl_where(tl_lt(size, num(delta)), tl_mul(tl_square(error), num(0.5)),
                    tl_mul(tl_sub(size, num(delta / 2)), num(delta)));
}

tl_tensor *tl_huber_loss(tl_tensor *x, tl_tensor *target, tl_tensor *weight, tl_reduction reduction, double delta) {
    OP("huber_loss", x, target, OPTIONAL(weight));
    REQUIRE(delta > 0, TL_ERR_ARGUMENT, "delta must be positive, not %g", delta);
    return RESULT(reduced_loss(weighted(huber(errors(x, target), delta), weight), reduction, loss_dtype(x, target)));
}

tl_tensor *tl_smooth_l1_loss(tl_tensor *x, tl_tensor *target, tl_reduction reduction, double beta) {
    OP("smooth_l1_loss", x, target);
    REQUIRE(beta >= 0, TL_ERR_ARGUMENT, "beta must not be negative, but is %g", beta);
    if (beta == 0) return RESULT(tl_l1_loss(x, target, TL_NONE, reduction));
    return RESULT(reduced_loss(tl_div(huber(errors(x, target), beta), num(beta)), reduction, loss_dtype(x, target)));
}

static tl_status check_binary_target(const tl_tensor *x, const tl_tensor *target, const tl_tensor *weight) {
    RETURNS(tl_status);
    REQUIRE(same_shape(x, target), TL_ERR_VALUE, "the target size %s must be the same as the input size %s",
            shape_str(target), shape_str(x));
    REQUIRE(!given(weight) || broadcasts_to(sizes(weight), sizes(x)), TL_ERR_SHAPE,
            "the weight %s does not broadcast to the input's shape %s", shape_str(weight), shape_str(x));
    CHECK(check_floats(x) || check_floats(target));
    return TL_OK;
}

/* The logarithms stop at -100, so that a sure and wrong answer has a finite loss. */
static tl_tensor *floored(tl_tensor *log) { return tl_clamp(log, num(-100), TL_NONE); }

static void binary_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *p = widened(saved(b, 0));
    if (b->needs[0])
        d[0] = tl_div(tl_mul(g, tl_sub(p, saved(b, 1))), tl_clamp(tl_mul(p, tl_sub(num(1), p)), num(1e-12F), TL_NONE));
    if (b->needs[1]) d[1] = tl_mul(g, tl_neg(tl_logit(p, -1)));
}

static tl_tensor *binary_losses(tl_tensor *p, tl_tensor *target) {
    NO_GRAD;
    return tl_sub(tl_mul(floored(tl_log1p(tl_neg(p))), tl_sub(target, num(1))), tl_mul(floored(tl_log(p)), target));
}

tl_tensor *tl_binary_cross_entropy(tl_tensor *p, tl_tensor *target, tl_tensor *weight, tl_reduction reduction) {
    OP("binary_cross_entropy", p, target, OPTIONAL(weight));
    CHECK(check_binary_target(p, target, weight));
    REQUIRE(autocast_float_dtype(p) == autocast_float_dtype(target), TL_ERR_DTYPE,
            "the input is %s, but the target is %s", dtype_str(p), dtype_str(target));
    tl_tensor *in_range =
        tl_logical_and(tl_ge(MAP(minimum, p, target), num(0)), tl_le(MAP(maximum, p, target), num(1)));
    CHECK(check_all(in_range, "all elements of the input and the target must lie between 0 and 1"));
    tl_tensor *losses =
        record(binary_losses(widened(p), widened(target)), binary_grad, INPUTS(p, target), SAVE(p, target));
    return RESULT(reduced_loss(weighted(losses, weight), reduction, autocast_float_dtype(p)));
}

tl_tensor *tl_binary_cross_entropy_with_logits(tl_tensor *x, tl_tensor *target, tl_tensor *weight,
                                               tl_reduction reduction, tl_tensor *positive_weight) {
    OP("binary_cross_entropy_with_logits", x, target, OPTIONAL(weight), OPTIONAL(positive_weight));
    CHECK(check_binary_target(x, target, weight));
    tl_tensor *logits = widened(x), *share = widened(target), *log_p = tl_logsigmoid(logits);
    if (given(positive_weight)) log_p = tl_mul(log_p, tl_add(tl_mul(tl_sub(positive_weight, num(1)), share), num(1)));
    tl_tensor *losses = weighted(tl_sub(tl_mul(tl_sub(num(1), share), logits), log_p), weight);
    return RESULT(reduced_loss(losses, reduction, autocast_float_dtype(target)));
}

tl_tensor *tl_kl_div(tl_tensor *x, tl_tensor *target, tl_reduction reduction, bool log_target) {
    OP("kl_div", x, target);
    CHECK(check_floats(x) || check_floats(target));
    if (reduction == TL_REDUCTION_MEAN)
        tl_warn("kl_div: 'mean' divides by the number of classes too; the divergence itself is 'batchmean'");
    tl_tensor *t = widened(target);
    tl_tensor *losses = log_target ? tl_mul(tl_exp(t), tl_sub(t, x)) : tl_sub(tl_xlogy(t, t), tl_mul(t, x));
    return RESULT(reduced_loss(losses, reduction, loss_dtype(x, target)));
}

tl_tensor *tl_poisson_nll_loss(tl_tensor *x, tl_tensor *target, bool log_input, bool full, double eps,
                               tl_reduction reduction) {
    OP("poisson_nll_loss", x, target);
    tl_tensor *rate = widened_float(x), *count = widened_float(target);
    tl_tensor *losses = log_input ? tl_sub(tl_exp(rate), tl_mul(count, rate))
                                  : tl_sub(rate, tl_mul(count, tl_log(tl_add(rate, num(eps)))));
    if (full) { /* Stirling's likeness of log(count!) */
        tl_tensor *small = tl_le(count, num(1)), *n = tl_where(small, num(1), count);
        tl_tensor *stirling =
            tl_add_scaled(tl_sub(tl_mul(n, tl_log(n)), n), tl_log(tl_mul(n, num(2 * M_PI))), num(0.5));
        losses = tl_add(losses, tl_where(small, num(0), stirling));
    }
    return RESULT(reduced_loss(losses, reduction, loss_dtype(x, target)));
}

tl_tensor *tl_gaussian_nll_loss(tl_tensor *x, tl_tensor *target, tl_tensor *variance, bool full, double eps,
                                tl_reduction reduction) {
    OP("gaussian_nll_loss", x, target, variance);
    if (same_ints(sizes(variance), (tl_ints){x->ndim - 1, x->size})) NEED(variance = tl_unsqueeze(variance, -1));
    REQUIRE(variance->is_number || (variance->ndim == x->ndim && broadcasts_to(sizes(variance), sizes(x))),
            TL_ERR_VALUE, "var %s does not fit the input's shape %s", shape_str(variance), shape_str(x));
    CHECK(check_all(tl_logical_not(tl_lt(variance, num(0))), "var has a negative entry"));
    variance = widened(variance);
    variance = tl_add(variance, tl_relu(tl_sub(num(eps), tl_detach(variance)))); /* the floor leaves the gradient */
    tl_tensor *losses = tl_add(tl_log(variance), tl_div(tl_square(errors(x, target)), variance));
    if (full) losses = tl_add(losses, num(log(2 * M_PI)));
    return RESULT(reduced_loss(tl_mul(losses, num(0.5)), reduction, loss_dtype(x, target)));
}
