/* Pooling, and its transpose, which spreads each output back over its window. They are each other's gradients. */
#include "ops/interpolate.h"
#include "ops/layer.h"
#include "ops/order.h"
#include "ops/reduce.h"
#include "ops/window.h"

typedef struct {
    pooling how;
    window window;
    bool channels_last; /* of the result */
} pool_setup;

static tl_pair pool(pool_setup p, tl_tensor *x, tl_ints size, bool with_positions);

static void spread_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const pool_setup *p = b->attrs;
    if (p->how.maximum)
        d[0] = tl_reshape(tl_gather(tl_flatten(g, 2, -1), 2, tl_flatten(saved(b, 0), 2, -1)), input_size(b, 0));
    else
        d[0] = pool(*p, g, input_size(b, 0), false).first;
}

static void pool_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const pool_setup *p = b->attrs;
    tl_tensor *positions = saved(b, 0);
    tl_tensor *x = exec_empty_like(given(positions) ? positions : g, input_size(b, 0), g->dtype);
    if (exec_pool(p->how, true, p->window, x, g, positions) == TL_OK)
        d[0] = record(x, spread_grad, INPUTS(g), SAVE(positions), ATTRS(*p));
}

static tl_pair pool(pool_setup p, tl_tensor *x, tl_ints size, bool with_positions) {
    RETURNS(tl_pair);
    REQUIRE(x->dtype != TL_BOOL, TL_ERR_DTYPE, "not defined for bool tensors");
    REQUIRE(product(x->size + 1, x->ndim - 1) > 0, TL_ERR_SHAPE,
            "only the batch may be empty, but the input has shape %s", shape_str(x));
    dim_order order = p.channels_last ? channels_last_order(x->ndim) : row_major_order();
    if (p.how.adaptive && !p.how.maximum) return (tl_pair){area_averages(x, size, order), TL_NONE};
    tl_pair y = {empty_from(x, size, order, x->dtype), TL_NONE};
    if (p.how.maximum && (with_positions || is_recorded(TL_TENSORS(x))))
        y.second = empty_from(x, size, order, TL_INT64);
    CHECK(exec_pool(p.how, false, p.window, x, y.first, y.second));
    y.first = record(y.first, pool_grad, INPUTS(x), SAVE(y.second), ATTRS(p));
    return y;
}

static tl_pair pool_images(pool_setup p, tl_tensor *input, tl_tensor *x, tl_ints size, bool with_positions) {
    int dims = x->ndim - 2;
    bool plain_max = p.how.maximum && !p.how.adaptive, locates = with_positions || is_recorded(TL_TENSORS(x));
    p.channels_last = x == input && interleaves_channels(x) &&
                      (dims == 3 ? plain_max : dims == 2 || !plain_max || locates || x->device.type != TL_CPU);
    tl_pair y = pool(p, x, size, with_positions);
    return (tl_pair){batched_as(y.first, input, dims), with_positions ? batched_as(y.second, input, dims) : TL_NONE};
}

static tl_pair sliding(int dims, tl_tensor *input, tl_pool_options o, pooling how, bool with_positions) {
    RETURNS(tl_pair);
    tl_tensor *x = batched(input, dims);
    NEED(x);
    pool_setup p = {.how = how};
    window *w = &p.window;
    REQUIRE(o.kernel.count > 0, TL_ERR_ARGUMENT, "kernel_size is empty");
    CHECK(window_sizes("kernel_size", o.kernel, dims, 1, w->kernel) ||
          window_sizes("stride", o.stride.count ? o.stride : o.kernel, dims, 1, w->stride) ||
          window_sizes("padding", o.padding, dims, 0, w->padding) ||
          window_sizes("dilation", o.dilation, dims, 1, w->dilation));
    dim_list size = to_list(sizes(x));
    for (int dim = 2, i = 3 - dims; dim < x->ndim; dim++, i++) {
        REQUIRE(w->padding[i] <= w->kernel[i] / 2, TL_ERR_ARGUMENT, "padding %s must be at most half of kernel_size %s",
                ints_str(o.padding), ints_str(o.kernel));
        int64_t room = x->size[dim] + 2 * w->padding[i] - w->dilation[i] * (w->kernel[i] - 1) - 1 +
                       (o.ceil_mode ? w->stride[i] - 1 : 0);
        REQUIRE(room >= 0, TL_ERR_SHAPE, "input %s is too small for kernel_size %s: the output would be empty",
                shape_str(input), ints_str(o.kernel));
        size.items[dim] = room / w->stride[i] + 1;
        if (o.ceil_mode && (size.items[dim] - 1) * w->stride[i] >= x->size[dim] + w->padding[i])
            size.items[dim]--; /* all padding */
    }
    return pool_images(p, input, x, as_ints(&size), with_positions);
}

static tl_tensor *for_pooling(tl_tensor *x, int dims) { return dims == 3 ? autocast_float_on_cpu(x) : x; }

tl_tensor *tl_max_pool(int dims, tl_tensor *x, tl_pool_options options) {
    OP(NAME_FOR(dims, "max_pool"), x);
    return RESULT(sliding(dims, for_pooling(x, dims), options, (pooling){.maximum = true}, false).first);
}

tl_pair tl_max_pool_with_indices(int dims, tl_tensor *x, tl_pool_options options) {
    OP_RETURNING(tl_pair, NAME_FOR(dims, "max_pool"), x);
    return RESULT(sliding(dims, x, options, (pooling){.maximum = true}, true));
}

tl_tensor *tl_avg_pool(int dims, tl_tensor *x, tl_pool_options options, bool count_padding, int64_t divisor) {
    OP(NAME_FOR(dims, "avg_pool"), x);
    REQUIRE(divisor != 0, TL_ERR_ARGUMENT, "the divisor must not be zero");
    REQUIRE(options.dilation.count == 0, TL_ERR_UNSUPPORTED, "an average has no dilation");
    pooling how = {.count_padding = count_padding, .divisor = divisor == TL_ABSENT ? 0 : divisor};
    return RESULT(sliding(dims, for_pooling(x, dims), options, how, false).first);
}

static tl_pair adaptive(int dims, tl_tensor *input, tl_ints output_size, bool maximum) {
    RETURNS(tl_pair);
    tl_tensor *x = batched(input, dims);
    NEED(x);
    REQUIRE(output_size.count > 0, TL_ERR_ARGUMENT, "output_size is empty");
    REQUIRE(is_floating(x->dtype), TL_ERR_DTYPE, "expected a floating point tensor, got %s", dtype_str(x));
    int64_t out[3];
    CHECK(window_sizes("output_size", output_size, dims, 0, out));
    dim_list size = to_list(sizes(x));
    for (int i = 0; i < dims; i++) size.items[2 + i] = out[3 - dims + i];
    if (!maximum && product(size.items + 2, dims) == 1 && numel(x) > 0)
        return (tl_pair){tl_mean(input, (tl_ints){dims, (int64_t[]){-1, -2, -3}}, true, TL_DTYPE_AUTO), TL_NONE};
    return pool_images((pool_setup){.how = {.maximum = maximum, .adaptive = true}}, input, x, as_ints(&size), maximum);
}

tl_pair tl_adaptive_max_pool(int dims, tl_tensor *x, tl_ints output_size) {
    OP_RETURNING(tl_pair, NAME_FOR(dims, "adaptive_max_pool"), x);
    return RESULT(adaptive(dims, for_pooling(x, dims), output_size, true));
}

tl_tensor *tl_adaptive_avg_pool(int dims, tl_tensor *x, tl_ints output_size) {
    OP(NAME_FOR(dims, "adaptive_avg_pool"), x);
    if (x->ndim == dims + 1 && x->size[0] == 0) /* an image with no channels is an empty batch */
        return RESULT(unlinked(tl_squeeze(tl_adaptive_avg_pool(dims, tl_unsqueeze(x, 1), output_size), SHAPE(1))));
    return RESULT(adaptive(dims, for_pooling(x, dims), output_size, false).first);
}

tl_tensor *tl_lp_pool(int dims, tl_tensor *x, double p, tl_ints kernel, tl_ints stride, bool ceil_mode) {
    OP(NAME_FOR(dims, "lp_pool"), x);
    REQUIRE(p != 0, TL_ERR_VALUE, "norm_type must not be zero");
    NEED(x = for_pooling(x, dims));
    tl_pool_options options = {.kernel = kernel, .stride = stride, .ceil_mode = ceil_mode};
    if (isinf(p)) {
        tl_tensor *sign = num(copysign(1, p));
        return RESULT(tl_mul(tl_max_pool(dims, tl_mul(tl_abs(x), sign), options), sign));
    }
    int64_t extent[3];
    CHECK(window_sizes("kernel_size", kernel, dims, 1, extent));
    tl_tensor *means = tl_avg_pool(dims, tl_pow(widened(x), num(p)), options, true, TL_ABSENT);
    return RESULT(tl_cast(root(tl_mul(means, whole(product(extent, 3))), 1 / p), x->dtype));
}

tl_tensor *tl_max_unpool(tl_tensor *x, tl_tensor *indices, tl_ints size) {
    OP(NAME_FOR(size.count, "max_unpool"), x, indices);
    NEED(batched(x = autocast_float_on_cpu(x), size.count));
    REQUIRE(same_shape(x, indices), TL_ERR_SHAPE, "the indices %s must have the input's shape %s", shape_str(indices),
            shape_str(x));
    CHECK(check_size(size));
    int first = x->ndim - size.count;
    dim_list planes = to_list((tl_ints){first + 1, x->size});
    planes.items[first] = product(size.items, size.count);
    tl_tensor *y = tl_zeros(as_ints(&planes), options_of(x));
    y = tl_scatter_(y, first, tl_flatten(indices, first, -1), tl_flatten(x, first, -1));
    return RESULT(
        in_order(unlinked(tl_unflatten(y, first, size)), size.count == 2 ? image_order(x) : row_major_order()));
}

/* Where each plane's windows start along one dimension: (batch, channels, count). */
static tl_tensor *random_starts(tl_tensor *samples, int64_t room, int64_t count) {
    tl_tensor *turn = counting(count, tl_device_of(samples)), *u = tl_unsqueeze(samples, -1);
    tl_tensor *spacing = num(count > 1 ? (double)room / (double)(count - 1) : 0);
    tl_tensor *starts = tl_sub(tl_trunc(tl_mul(tl_add(u, turn), spacing)), tl_trunc(tl_mul(u, spacing)));
    return tl_where(tl_eq(turn, whole(count - 1)), whole(room), tl_cast(starts, TL_INT64));
}

/* Windows at every place are pooled, and the chosen ones picked from those. */
tl_pair tl_fractional_max_pool(int dims, tl_tensor *x, tl_ints kernel, tl_ints size, tl_tensor *samples) {
    OP_RETURNING(tl_pair, NAME_FOR(dims, "fractional_max_pool"), x, samples);
    tl_pair y = tl_max_pool_with_indices(dims, batched(autocast_float_on_cpu(x), dims),
                                         (tl_pool_options){.kernel = kernel, .stride = SHAPE(1)});
    NEED(y.first);
    int64_t out[3];
    CHECK(window_sizes("output_size", size, dims, 1, out));
    REQUIRE(same_ints(sizes(samples), SHAPE(y.first->size[0], y.first->size[1], dims)), TL_ERR_SHAPE,
            "the samples %s must be (batch, channels, %d)", shape_str(samples), dims);
    for (int i = 0; i < dims && y.first; i++) {
        int64_t count = out[3 - dims + i], room = y.first->size[2 + i] - 1;
        REQUIRE(count <= room + 1, TL_ERR_SHAPE, "input %s is too small for kernel_size %s and output_size %s",
                shape_str(x), ints_str(kernel), ints_str(size));
        tl_tensor *starts = random_starts(widened(tl_select(samples, 2, dims == 2 ? 1 - i : i)), room, count);
        for (int other = 0; other < dims; other++)
            if (other != i) starts = tl_unsqueeze(starts, 2 + other);
        y = (tl_pair){tl_take_along_dim(y.first, starts, 2 + i), tl_take_along_dim(y.second, starts, 2 + i)};
    }
    return RESULT(((tl_pair){batched_as(y.first, x, dims), batched_as(y.second, x, dims)}));
}
