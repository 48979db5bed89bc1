/* Batch normalisation is a reduce for the statistics and then an ordinary map, which fuses with what follows it. Its
 * gradient is one reduce and one map too. Everything with one value a channel rides behind those reduces. */
#include "ops/layer.h"
#include "ops/order.h"
#include "ops/reduce.h"

typedef struct {
    axes over;
    bool training;
    double eps;
} batch_norm_setup;

/* For each channel, in the math dtype: y = (x - mean) scale + bias, where scale is the weight times inverse_std. */
typedef struct {
    tl_tensor *mean, *inverse_std, *scale;
} statistics;

static statistics statistics_from(tl_tensor *mean, tl_tensor *variance, tl_tensor *weight, double eps) {
    tl_tensor *inverse_std = tl_rsqrt(tl_add(variance, num(eps)));
    return (statistics){mean, inverse_std, given(weight) ? tl_mul(inverse_std, weight) : inverse_std};
}

static void batch_norm_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const batch_norm_setup *n = b->attrs;
    const axes *over = &n->over;
    tl_tensor *x = saved(b, 0), *weight = saved(b, 1);
    statistics s = {saved(b, 2), saved(b, 3), saved(b, 4)};
    if (!weight) return;
    if (is_recording() && n->training) { /* the statistics depend on x, and a second derivative must see that */
        tl_pair moments = tl_var_mean(widened(x), as_ints(&over->dims), 0, false);
        s = statistics_from(moments.second, moments.first, weight, n->eps);
    } else if (is_recording() && given(weight)) {
        s.scale = tl_mul(s.inverse_std, weight);
    }
    tl_tensor *mean = unreduced(s.mean, over), *scale = unreduced(s.scale, over);
    if (b->needs[2] || n->training) d[2] = wide_sum(g, over);
    if (b->needs[1] || n->training) d[1] = tl_mul(wide_sum(tl_mul(g, tl_sub(x, mean)), over), s.inverse_std);
    if (b->needs[0] && !n->training) d[0] = tl_mul(g, scale);
    if (!b->needs[0] || !n->training) return;

    /* x - mean is worked out again, since a value that two kernels share would have to be stored. */
    tl_tensor *share = tl_mul(s.scale, num(-1 / (double)over->count));
    tl_tensor *offset = unreduced(tl_mul(d[2], share), over);
    tl_tensor *slope = unreduced(tl_mul(tl_mul(d[1], s.inverse_std), share), over);
    d[0] = times_plus_for(x, g, scale, times_plus(tl_sub(x, mean), slope, offset));
}

static tl_status move_towards(tl_tensor *running, tl_tensor *value, double momentum) {
    tl_tensor *weight = num(momentum);
    if (!value || !weight) return failed_status();
    return given(running) && numel(value) ? exec_update(running, FN_lerp, TL_TENSORS(running, value, weight)) : TL_OK;
}

static statistics batch_statistics(tl_tensor *x, tl_pair running, tl_tensor *weight, const batch_norm_setup *n,
                                   double momentum) {
    RETURNS(statistics);
    tl_pair moments = exec_reduce(REDUCE_MOMENTS, x, n->over.bits, false, math_dtype(x->dtype));
    if (n->over.count > 0) {
        CHECK(move_towards(running.first, moments.first, momentum));
        if (given(running.second))
            CHECK(move_towards(running.second, MAP(div, moments.second, whole(n->over.count - 1)), momentum));
    }
    return statistics_from(moments.first, MAP(div, moments.second, whole(n->over.count)), weight, n->eps);
}

static tl_tensor *normalise(tl_tensor *x, tl_pair running, tl_tensor *weight, tl_tensor *bias,
                            const batch_norm_setup *n, double momentum, statistics *s) {
    NO_GRAD;
    tl_dtype math = math_dtype(x->dtype);
    if (n->training)
        *s = batch_statistics(x, running, weight, n, momentum);
    else /* for a backward pass the mean is copied, as it may change before that */
        *s = statistics_from(tl_to(running.first, x->device, math, was_recording_.backward || was_recording_.forward,
                                   TL_PRESERVE_FORMAT),
                             tl_cast(running.second, math), weight, n->eps);
    tl_tensor *centred = MAP(sub, x, unreduced(s->mean, &n->over)), *scale = unreduced(s->scale, &n->over);
    if (!given(bias)) return exec_map(FN_mul, math, x->dtype, TL_TENSORS(centred, scale));
    return exec_map(FN_fma, math, x->dtype, TL_TENSORS(centred, scale, unreduced(bias, &n->over)));
}

static tl_status check_per_channel(const char *name, const tl_tensor *t, const tl_tensor *x) {
    RETURNS(tl_status);
    if (!given(t)) return TL_OK;
    REQUIRE(t->ndim == 1 && t->size[0] == x->size[1], TL_ERR_SHAPE,
            "input %s has %" PRId64 " channels, but %s has shape %s", shape_str(x), x->size[1], name, shape_str(t));
    REQUIRE(t->dtype == x->dtype || t->dtype == math_dtype(x->dtype), TL_ERR_DTYPE, "the input is %s, but %s is %s",
            dtype_str(x), name, dtype_str(t));
    return TL_OK;
}

tl_tensor *tl_batch_norm(tl_tensor *x, tl_tensor *running_mean, tl_tensor *running_var, tl_tensor *weight,
                         tl_tensor *bias, bool training, double momentum, double eps) {
    OP("batch_norm", x, OPTIONAL(running_mean), OPTIONAL(running_var), OPTIONAL(weight), OPTIONAL(bias));
    if (x->ndim == 1 && numel(x) == 0) return RESULT(tl_clone(x, TL_PRESERVE_FORMAT));
    REQUIRE(x->ndim >= 2, TL_ERR_SHAPE, "expected (batch, channels, ...), got shape %s", shape_str(x));
    REQUIRE(is_floating(x->dtype), TL_ERR_DTYPE, "expected a floating point tensor, got %s", dtype_str(x));
    CHECK(check_per_channel("running_mean", running_mean, x) || check_per_channel("running_var", running_var, x) ||
          check_per_channel("the weight", weight, x) || check_per_channel("the bias", bias, x) ||
          check_same_device(TL_TENSORS(x, running_mean, running_var, weight, bias)));
    REQUIRE(training || (given(running_mean) && given(running_var)), TL_ERR_ARGUMENT,
            "running_mean and running_var must be given in evaluation mode");
    REQUIRE(!is_recorded(TL_TENSORS(running_mean, running_var)), TL_ERR_AUTOGRAD,
            "the running statistics have no gradient, but require one");
    REQUIRE(training ? eps > 0 : eps >= 0, TL_ERR_VALUE, "eps must be positive, not %g", eps);
    dim_list dims = {x->ndim - 1, {0}};
    for (int i = 1; i < dims.count; i++) dims.items[i] = i + 1;
    batch_norm_setup n = {.training = training, .eps = eps};
    CHECK(axes_of(x, as_ints(&dims), false, &n.over));
    REQUIRE(!training || n.over.count != 1, TL_ERR_VALUE,
            "Expected more than 1 value per channel when training, got shape %s", shape_str(x));
    statistics s;
    tl_tensor *y = as_image(normalise(x, (tl_pair){running_mean, running_var}, weight, bias, &n, momentum, &s), x);
    return RESULT(
        record(y, batch_norm_grad, INPUTS(x, weight, bias), SAVE(x, weight, s.mean, s.inverse_std, s.scale), ATTRS(n)));
}
