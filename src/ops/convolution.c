/* Convolution ties an output y, an input x and a weight w. Each of its three forms gives one of them from the other
 * two, and the forms are each other's gradients. */
#include "ops/order.h"
#include "ops/window.h"

/* Tensors come in the order of conv_form: form i gives tensor i. */
enum { Y = CONV_FORWARD, X = CONV_INPUT_GRAD, W = CONV_WEIGHT_GRAD };

typedef struct {
    conv_form form;
    window window;
    int64_t groups;
    bool channels_last[3]; /* how each tensor, and so its gradient, is reported */
} convolution;

/* The two tensors that each form takes. A node's inputs are these, and then the bias. */
static const int operands_of[3][2] = {[Y] = {X, W}, [X] = {Y, W}, [W] = {Y, X}};

static tl_tensor *convolve(convolution c, tl_tensor *const t[3], tl_tensor *bias, tl_ints size);

static tl_tensor *with_bias(tl_tensor *y, tl_tensor *bias) {
    if (!y || !given(bias)) return y;
    return tl_add(y, tl_view(bias, (tl_ints){y->ndim - 1, (int64_t[]){y->size[1], 1, 1, 1}}));
}

static void convolve_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    convolution c = *(const convolution *)b->attrs;
    int made = c.form;
    if (b->needs[2]) d[2] = tl_sum(g, (tl_ints){g->ndim - 1, (int64_t[]){0, 2, 3, 4}}, false, TL_DTYPE_AUTO);
    for (int i = 0; i < 2; i++) {
        if (!b->needs[i]) continue;
        tl_tensor *t[3] = {TL_NONE, TL_NONE, TL_NONE};
        t[made] = g;
        t[operands_of[made][1 - i]] = saved(b, 1 - i);
        c.form = operands_of[made][i];
        d[i] = convolve(c, t, TL_NONE, input_size(b, i));
    }
}

/* The tensor that c.form gives has shape `size`, and is TL_NONE in t. */
static tl_tensor *convolve(convolution c, tl_tensor *const t[3], tl_tensor *bias, tl_ints size) {
    tl_tensor *first = t[operands_of[c.form][0]], *second = t[operands_of[c.form][1]], *all[3] = {t[0], t[1], t[2]};
    OP("convolution", first, second);
    tl_tensor *result = all[c.form] = exec_empty_images(size, c.channels_last[c.form], first->dtype, first->device);
    CHECK(exec_conv(c.form, c.window, c.groups, all[X], all[W], all[Y]));
    if (given(bias)) {
        NO_GRAD;
        result = with_bias(result, bias);
    }
    return RESULT(record(result, convolve_grad, INPUTS(first, second, bias),
                         SAVE(if_grad(second, first), if_grad(first, second)), ATTRS(c)));
}

static tl_status check_operands(tl_tensor *x, tl_tensor *weight, tl_tensor *bias, int64_t groups, bool transposed) {
    RETURNS(tl_status);
    NEED(x && weight && bias);
    CHECK(check_same_device(TL_TENSORS(x, weight, bias)));
    REQUIRE(weight->dtype == x->dtype && (!given(bias) || bias->dtype == x->dtype), TL_ERR_DTYPE,
            "the input is %s, but the %s is %s", dtype_str(x), weight->dtype == x->dtype ? "bias" : "weight",
            dtype_str(weight->dtype == x->dtype ? bias : weight));
    REQUIRE(x->dtype != TL_BOOL, TL_ERR_DTYPE, "not defined for bool tensors");
    REQUIRE(weight->ndim == x->ndim && product(weight->size + 2, weight->ndim - 2) > 0, TL_ERR_SHAPE,
            "the weight must have %d dimensions and a kernel that is not empty, but has shape %s", x->ndim,
            shape_str(weight));
    REQUIRE(groups > 0 && weight->size[0] >= groups && weight->size[0] % groups == 0, TL_ERR_SHAPE,
            "weight %s cannot be divided into %" PRId64 " groups", shape_str(weight), groups);
    int64_t in = transposed ? weight->size[0] : weight->size[1] * groups,
            out = transposed ? weight->size[1] * groups : weight->size[0];
    REQUIRE(x->size[1] == in, TL_ERR_SHAPE,
            "input %s has %" PRId64 " channels, but weight %s with groups=%" PRId64 " takes %" PRId64, shape_str(x),
            x->size[1], shape_str(weight), groups, in);
    REQUIRE(!given(bias) || same_ints(sizes(bias), SHAPE(out)), TL_ERR_SHAPE,
            "weight %s gives %" PRId64 " channels, but the bias has shape %s", shape_str(weight), out, shape_str(bias));
    return TL_OK;
}

static tl_status result_size(const tl_tensor *x, const tl_tensor *weight, tl_conv_options o, bool transposed, window *w,
                             dim_list *size) {
    RETURNS(tl_status);
    int dims = x->ndim - 2;
    int64_t extra[3];
    CHECK(window_sizes("stride", o.stride, dims, 1, w->stride) ||
          window_sizes("padding", o.padding, dims, 0, w->padding) ||
          window_sizes("dilation", o.dilation, dims, 1, w->dilation) ||
          window_sizes("output_padding", o.output_padding, dims, 0, extra));
    *size = to_list(sizes(x));
    size->items[1] = transposed ? weight->size[1] * o.groups : weight->size[0];
    for (int dim = 2, i = 3 - dims; dim < x->ndim; dim++, i++) {
        int64_t reach = w->dilation[i] * (weight->size[dim] - 1) + 1, room = x->size[dim] + 2 * w->padding[i] - reach;
        REQUIRE(extra[i] < (transposed ? max64(w->stride[i], w->dilation[i]) : 1), TL_ERR_ARGUMENT,
                "output_padding %s must be smaller than the stride or the dilation of a transposed convolution",
                ints_str(o.output_padding));
        size->items[dim] = transposed ? (x->size[dim] - 1) * w->stride[i] - 2 * w->padding[i] + reach + extra[i]
                           : room < 0 ? 0
                                      : room / w->stride[i] + 1;
        REQUIRE(size->items[dim] > 0 && (x->size[dim] > 0 || x->size[0] == 0), TL_ERR_SHAPE,
                "input %s is too small for the kernel of weight %s with padding %s: the output would be empty",
                shape_str(x), shape_str(weight), ints_str((tl_ints){dims, w->padding + 3 - dims}));
    }
    return TL_OK;
}

static tl_tensor *with_zeros_behind(tl_tensor *t, const int64_t *extra) {
    dim_list size = to_list(sizes(t));
    for (int dim = 2; dim < t->ndim; dim++) size.items[dim] += extra[dim - 2];
    if (same_ints(as_ints(&size), sizes(t))) return t;
    tl_tensor *padded = tl_zero_(empty_from(t, as_ints(&size), image_order(t), t->dtype)), *corner = padded;
    for (int dim = 2; dim < t->ndim; dim++) corner = tl_narrow(corner, dim, 0, t->size[dim]);
    return tl_copy_(corner, t) ? padded : NULL;
}

static tl_tensor *conv(int dims, tl_tensor *input, tl_tensor *weight, tl_tensor *bias, tl_conv_options options,
                       bool transposed) {
    RETURNS(tl_tensor *);
    NEED(input);
    CHECK(exec_hide(weight)); /* before any cast, which then passes the order on */
    tl_tensor *x = autocast_lower(batched(input, dims));
    weight = autocast_lower(weight);
    bias = autocast_lower(bias);
    convolution c = {.form = transposed ? CONV_INPUT_GRAD : CONV_FORWARD, .groups = options.groups};
    dim_list size;
    CHECK(check_operands(x, weight, bias, options.groups, transposed) ||
          result_size(x, weight, options, transposed, &c.window, &size));
    if (transposed) { /* an output padding of a stride or more, which a dilation allows, stands for inputs of zero */
        int64_t extra[3];
        CHECK(window_sizes("output_padding", options.output_padding, dims, 0, extra));
        for (int i = 0; i < 3; i++) extra[i] /= c.window.stride[i];
        NEED(x = with_zeros_behind(x, extra + 3 - dims));
    }
    /* Images that the user keeps would otherwise need a copy beside them for each pass. */
    if (x == input && tl_is_leaf(x)) CHECK(exec_hide(x));
    c.channels_last[W] = interleaves_channels(weight);
    c.channels_last[X] = c.channels_last[Y] =
        (looks_channels_last(x) || c.channels_last[W]) && !(dims == 3 && x->dtype == TL_FLOAT64);

    tl_dtype dtype = x->dtype, exact = is_integer(dtype) ? TL_FLOAT64 : dtype;
    x = tl_cast(x, exact);
    tl_tensor *operands[3] = {transposed ? x : TL_NONE, transposed ? TL_NONE : x, tl_cast(weight, exact)};
    tl_tensor *y = convolve(c, operands, exact == dtype ? bias : TL_NONE, as_ints(&size));
    if (exact != dtype) y = with_bias(tl_cast(y, dtype), bias);
    return batched_as(y, input, dims);
}

tl_tensor *tl_conv(int dims, tl_tensor *x, tl_tensor *weight, tl_tensor *bias, tl_conv_options options) {
    OP(NAME_FOR(dims, "conv"), x, weight, OPTIONAL(bias));
    return RESULT(conv(dims, x, weight, bias, options, false));
}

tl_tensor *tl_conv_transpose(int dims, tl_tensor *x, tl_tensor *weight, tl_tensor *bias, tl_conv_options options) {
    OP(NAME_FOR(dims, "conv_transpose"), x, weight, OPTIONAL(bias));
    return RESULT(conv(dims, x, weight, bias, options, true));
}

tl_tensor *tl_conv_padded(int dims, tl_tensor *x, tl_tensor *weight, tl_tensor *bias, const char *padding,
                          tl_conv_options options) {
    OP(NAME_FOR(dims, "conv"), x, weight, OPTIONAL(bias));
    options.padding = TL_NO_INTS;
    if (strcmp(padding, "valid") == 0 || weight->ndim != dims + 2)
        return RESULT(conv(dims, x, weight, bias, options, false));
    REQUIRE(strcmp(padding, "same") == 0, TL_ERR_ARGUMENT, "padding must be 'valid', 'same' or numbers, not '%s'",
            padding);
    tl_tensor *images = batched(x, dims);
    NEED(images);
    int64_t stride[3], dilation[3], half[3], odd[3] = {0};
    CHECK(window_sizes("stride", options.stride, dims, 1, stride) ||
          window_sizes("dilation", options.dilation, dims, 1, dilation));
    REQUIRE(product(stride, 3) == 1, TL_ERR_ARGUMENT, "padding='same' needs a stride of 1, not %s",
            ints_str(options.stride));
    for (int i = 0; i < dims; i++) {
        int64_t total = dilation[3 - dims + i] * max64(weight->size[2 + i] - 1, 0);
        half[i] = total / 2;
        odd[i] = total % 2;
    }
    options.padding = (tl_ints){dims, half};
    return RESULT(batched_as(conv(dims, with_zeros_behind(images, odd), weight, bias, options, false), x, dims));
}

tl_tensor *tl_conv_grad(int dims, bool of_weight, tl_ints size, tl_tensor *other, tl_tensor *output_grad,
                        tl_conv_options options) {
    OP(NAME_FOR(dims, "conv"), other, output_grad);
    REQUIRE(dims >= 1 && dims <= 3 && size.count == dims + 2 && other->ndim == dims + 2, TL_ERR_SHAPE,
            "expected a batch of inputs and a weight of %d dimensions, got %s and %s", dims + 2, ints_str(size),
            shape_str(other));
    CHECK(check_size(size));
    tl_tensor *model = tensor_view(other, size, (int64_t[5]){0}, 0); /* has only a shape */
    tl_tensor *x = of_weight ? other : model, *weight = of_weight ? model : other;
    convolution c = {.form = of_weight ? CONV_WEIGHT_GRAD : CONV_INPUT_GRAD, .groups = options.groups};
    dim_list made;
    CHECK(check_operands(x, weight, TL_NONE, options.groups, false) ||
          result_size(x, weight, options, false, &c.window, &made));
    REQUIRE(same_ints(sizes(output_grad), as_ints(&made)), TL_ERR_SHAPE,
            "the output's gradient must have shape %s, not %s", ints_str(as_ints(&made)), shape_str(output_grad));
    REQUIRE(is_floating(other->dtype) && output_grad->dtype == other->dtype, TL_ERR_DTYPE,
            "expected one floating point dtype, got %s and %s", dtype_str(other), dtype_str(output_grad));
    return RESULT(convolve(c, (tl_tensor *[]){output_grad, of_weight ? x : TL_NONE, of_weight ? TL_NONE : weight},
                           TL_NONE, size));
}
