/* Layer, RMS, group and instance norm are one formula over different axes: a reduce for the statistics, then a map. */
#include "core/path.h"
#include "ops/layer.h"
#include "ops/order.h"
#include "ops/reduce.h"

typedef struct {
    axes over;
    bool centred;     /* or else the mean is taken to be 0 */
    bool per_channel; /* the weight and the bias are the same along the last axis */
    bool interleaved; /* and that axis is not the fastest in memory */
    double eps;
} norm_setup;

/* In the math dtype, with a size of 1 along the axes. `mean` is TL_NONE if the norm is not centred. */
typedef struct {
    tl_tensor *mean, *inverse_std;
} statistics;

/* The variance and the mean of a group, from those of its channels, which can be taken in the order of memory. */
static tl_pair moments_by_channels(tl_tensor *x) {
    tl_pair each = tl_var_mean(widened(x), SHAPE(-1), 0, true), across = tl_var_mean(each.second, SHAPE(-2), 0, true);
    return (tl_pair){tl_add(tl_mean(each.first, SHAPE(-2), true, TL_DTYPE_AUTO), across.first), across.second};
}

/* With a value for each channel, a map can take the channels as one dimension. */
static tl_tensor *for_each_channel(tl_tensor *of_groups, const tl_tensor *x) {
    return tl_contiguous(tl_expand(of_groups, SHAPE(x->size[0], x->size[1], x->size[2], 1)), TL_CONTIGUOUS_FORMAT);
}

static statistics statistics_of(tl_tensor *x, const norm_setup *n) {
    tl_ints dims = as_ints(&n->over.dims);
    tl_pair moments = takes_path("any: group norm by channels", n->interleaved) ? moments_by_channels(x)
                      : n->centred                                              ? tl_var_mean(widened(x), dims, 0, true)
                                   : (tl_pair){tl_mean(tl_square(widened(x)), dims, true, TL_DTYPE_AUTO), TL_NONE};
    statistics s = {moments.second, tl_rsqrt(tl_add(moments.first, num(n->eps)))};
    return n->interleaved ? (statistics){for_each_channel(s.mean, x), for_each_channel(s.inverse_std, x)} : s;
}

/* Each kernel works these out for itself, since a value that two of them shared would have to be stored. */
static tl_tensor *deviation(tl_tensor *x, statistics s) {
    return given(s.mean) ? tl_sub(is_recording() ? widened(x) : x, s.mean) : widened(x);
}
static tl_tensor *standardised(tl_tensor *x, statistics s) { return tl_mul(deviation(x, s), s.inverse_std); }

/* The statistics depend on x, and a second derivative must see that. */
static statistics saved_statistics(const backward *b, tl_tensor *x) {
    return is_recording() ? statistics_of(x, b->attrs) : (statistics){saved(b, 2), saved(b, 3)};
}

tl_tensor *times_plus(tl_tensor *a, tl_tensor *b, tl_tensor *c) {
    RETURNS(tl_tensor *);
    NEED(a && b && c);
    return !given(c) ? tl_mul(a, b) : is_recording() ? tl_add(tl_mul(a, b), c) : MAP(fma, a, b, c);
}

tl_tensor *times_plus_for(const tl_tensor *input, tl_tensor *a, tl_tensor *b, tl_tensor *c) {
    if (!c || !given(c) || is_recording()) return times_plus(a, b, c);
    return exec_map(FN_fma, math_dtype(input->dtype), input->dtype, TL_TENSORS(a, b, c));
}

/* `pull` is the weighted gradient. `summed` is that, and that times the deviation, or else partial sums of the two. */
static tl_tensor *input_grad(const norm_setup *n, tl_tensor *x, statistics s, tl_tensor *pull, tl_pair summed) {
    tl_tensor *share = tl_mul(s.inverse_std, num(-1 / (double)n->over.count));
    tl_tensor *slope = tl_mul(tl_mul(sum_over(summed.second, &n->over, true), s.inverse_std), s.inverse_std);
    tl_tensor *offset = n->centred ? tl_mul(sum_over(summed.first, &n->over, true), share) : TL_NONE;
    return times_plus_for(x, pull, s.inverse_std, times_plus(deviation(x, s), tl_mul(slope, share), offset));
}

static void norm_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *x = saved(b, 0), *weight = saved(b, 1);
    if (!x || !weight) return;
    statistics s = saved_statistics(b, x);
    tl_tensor *wide = widened(g);
    if (b->needs[1]) d[1] = tl_sum_to_size(tl_mul(standardised(x, s), wide), input_size(b, 1));
    if (b->needs[2]) d[2] = tl_sum_to_size(wide, input_size(b, 2));
    if (!b->needs[0]) return;
    tl_tensor *pulls = weighted(widened(g), weight);
    tl_pair summed = {pulls, tl_mul(pulls, deviation(x, s))};
    d[0] = input_grad(b->attrs, x, s, weighted(widened(g), weight), summed);
}

/* Where the weight and the bias are the same along the last axis, sums along it give all the others. */
static void channel_norm_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *x = saved(b, 0), *weight = saved(b, 1);
    if (!x || !weight) return;
    statistics s = saved_statistics(b, x);
    tl_tensor *wide = widened(g);
    tl_tensor *products = sums_along(tl_mul(deviation(x, s), wide), -1);
    tl_tensor *totals = sums_along(wide, -1);
    if (b->needs[1]) d[1] = tl_sum_to_size(tl_mul(products, s.inverse_std), input_size(b, 1));
    if (b->needs[2]) d[2] = tl_sum_to_size(totals, input_size(b, 2));
    tl_pair summed = {weighted(totals, weight), weighted(products, weight)};
    if (b->needs[0]) d[0] = input_grad(b->attrs, x, s, weighted(widened(g), weight), summed);
}

static tl_tensor *affine_values(tl_tensor *x, tl_tensor *weight, tl_tensor *bias, const norm_setup *n, statistics *s) {
    NO_GRAD;
    *s = statistics_of(x, n);
    tl_tensor *y = standardised(x, *s);
    return !given(bias) ? weighted(y, weight) : given(weight) ? MAP(fma, y, weight, bias) : MAP(add, y, bias);
}

static tl_status check_parameter(const char *name, const tl_tensor *t, const tl_tensor *x, tl_ints size) {
    RETURNS(tl_status);
    if (!given(t)) return TL_OK;
    REQUIRE(same_ints(sizes(t), size), TL_ERR_SHAPE, "for input %s the %s must have shape %s, not %s", shape_str(x),
            name, ints_str(size), shape_str(t));
    REQUIRE(math_dtype(t->dtype) == math_dtype(x->dtype), TL_ERR_DTYPE, "the input is %s, but the %s is %s",
            dtype_str(x), name, dtype_str(t));
    return TL_OK;
}

/* Normalises x over its dimensions from `first` on, into y, which has its shape. */
static tl_tensor *normalise(tl_tensor *y, tl_tensor *x, int first, tl_tensor *weight, tl_tensor *bias, norm_setup n) {
    RETURNS(tl_tensor *);
    NEED(y && x && weight && bias);
    NO_AUTOCAST;
    dim_list dims = {x->ndim - first, {0}};
    for (int i = 0; i < dims.count; i++) dims.items[i] = first + i;
    CHECK(check_floats(x) || axes_of(x, as_ints(&dims), true, &n.over));
    statistics s;
    CHECK(exec_copy(y, affine_values(x, weight, bias, &n, &s)));
    return record(y, n.per_channel && numel(x) > 0 ? channel_norm_grad : norm_grad, INPUTS(x, weight, bias),
                  SAVE(x, weight, s.mean, s.inverse_std), ATTRS(n));
}

static tl_tensor *normalise_last(tl_tensor *x, tl_ints shape, tl_tensor *weight, tl_tensor *bias, norm_setup n) {
    RETURNS(tl_tensor *);
    int first = x->ndim - shape.count;
    REQUIRE(shape.count > 0 && first >= 0 && same_ints(shape, (tl_ints){shape.count, x->size + first}),
            first < 0 && !n.centred ? TL_ERR_VALUE : TL_ERR_SHAPE,
            "normalized_shape %s must be the end of the input's shape %s", ints_str(shape), shape_str(x));
    CHECK(check_parameter("weight", weight, x, shape) || check_parameter("bias", bias, x, shape));
    dim_order order = n.centred ? row_major_order() : image_order(x);
    return normalise(exec_empty_in(sizes(x), order, autocast_float_dtype_on_gpu(x), x->device), x, first, weight, bias,
                     n);
}

tl_tensor *tl_layer_norm(tl_tensor *x, tl_ints normalized_shape, tl_tensor *weight, tl_tensor *bias, double eps) {
    OP("layer_norm", x, OPTIONAL(weight), OPTIONAL(bias));
    return RESULT(normalise_last(x, normalized_shape, weight, bias, (norm_setup){.centred = true, .eps = eps}));
}

tl_tensor *tl_rms_norm(tl_tensor *x, tl_ints normalized_shape, tl_tensor *weight, double eps) {
    OP("rms_norm", x, OPTIONAL(weight));
    if (isnan(eps)) eps = x->dtype == TL_FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
    return RESULT(normalise_last(x, normalized_shape, weight, TL_NONE, (norm_setup){.eps = eps}));
}

tl_tensor *tl_group_norm(tl_tensor *x, int64_t groups, tl_tensor *weight, tl_tensor *bias, double eps) {
    OP("group_norm", x, OPTIONAL(weight), OPTIONAL(bias));
    REQUIRE(x->ndim >= 2 && groups > 0 && x->size[1] % groups == 0, TL_ERR_SHAPE,
            "the channels of (batch, channels, ...) must divide into %" PRId64 " groups, but the shape is %s", groups,
            shape_str(x));
    CHECK(check_parameter("weight", weight, x, SHAPE(x->size[1])) ||
          check_parameter("bias", bias, x, SHAPE(x->size[1])));
    tl_ints grouped = SHAPE(x->size[0], groups, x->size[1] / groups, product(x->size + 2, x->ndim - 2));
    tl_ints per_channel = SHAPE(groups, x->size[1] / groups, 1);
    if (given(weight)) weight = tl_reshape(weight, per_channel);
    if (given(bias)) bias = tl_reshape(bias, per_channel);
    tl_tensor *input = looks_channels_last(x) ? tl_contiguous(x, x->ndim == 4 ? TL_CHANNELS_LAST : TL_CHANNELS_LAST_3D)
                                              : tl_contiguous(x, TL_CONTIGUOUS_FORMAT);
    NEED(input);
    bool interleaved = numel(x) > 0 && groups < x->size[1] && !exec_lies_row_major(input);
    tl_tensor *y = unlinked(tl_view(exec_empty_like(input, sizes(x), autocast_float_dtype_on_gpu(x)), grouped));
    y = normalise(y, tl_view(input, grouped), 2, weight, bias,
                  (norm_setup){.centred = true,
                               .per_channel = interleaved || given(weight) || given(bias),
                               .interleaved = interleaved,
                               .eps = eps});
    return RESULT(unlinked(tl_view(y, sizes(x))));
}

static tl_status track(tl_tensor *running, tl_tensor *each_image, double momentum) {
    if (!given(running)) return TL_OK;
    return exec_copy(running, MAP(lerp, running, tl_mean(each_image, SHAPE(0), false, TL_DTYPE_AUTO), num(momentum)));
}

tl_tensor *tl_instance_norm(tl_tensor *x, tl_tensor *running_mean, tl_tensor *running_var, tl_tensor *weight,
                            tl_tensor *bias, bool use_input_stats, double momentum, double eps) {
    OP("instance_norm", x, OPTIONAL(running_mean), OPTIONAL(running_var), OPTIONAL(weight), OPTIONAL(bias));
    if (!use_input_stats)
        return RESULT(as_row_major(tl_batch_norm(x, running_mean, running_var, weight, bias, false, momentum, eps)));
    REQUIRE(x->ndim > 2 && product(x->size + 2, x->ndim - 2) != 1, TL_ERR_VALUE,
            "Expected more than 1 spatial element when training, got shape %s", shape_str(x));
    CHECK(check_parameter("running_mean", running_mean, x, SHAPE(x->size[1])) ||
          check_parameter("running_var", running_var, x, SHAPE(x->size[1])));
    if ((given(running_mean) || given(running_var)) && numel(x) > 0) {
        tl_pair moments = tl_var_mean(widened(tl_flatten(tensor_alias(x), 2, -1)), SHAPE(2), 1, false);
        CHECK(track(running_mean, moments.second, momentum) || track(running_var, moments.first, momentum));
    }
    NO_AUTOCAST;
    return RESULT(as_row_major(tl_group_norm(x, max64(x->size[1], 1), weight, bias, eps)));
}

tl_tensor *tl_local_response_norm(tl_tensor *x, int64_t size, double alpha, double beta, double k) {
    OP("local_response_norm", x);
    REQUIRE(x->ndim >= 3 && size > 0, TL_ERR_VALUE, "expected (batch, channels, ...) and a positive size, got shape %s",
            shape_str(x));
    if (is_complex(x->dtype)) CHECK(check_floats(x));
    if (numel(x) == 0) return RESULT(x);
    tl_tensor *squares = tl_square(tl_movedim(widened(x), SHAPE(1), SHAPE(-1)));
    tl_tensor *near = tl_unfold(tl_pad(squares, SHAPE(size / 2, (size - 1) / 2), "constant", TL_NONE), -1, size, 1);
    tl_tensor *energy = tl_movedim(tl_mean(near, SHAPE(-1), false, TL_DTYPE_AUTO), SHAPE(-1), SHAPE(1));
    return RESULT(tl_cast(tl_div(x, tl_pow(tl_add(tl_mul(energy, num(alpha)), num(k)), num(beta))), x->dtype));
}
