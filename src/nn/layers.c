/* The layers: how each starts, and what it computes. */
#include "nn/module.h"

static const double NORM_EPS = 1e-5, NORM_MOMENTUM = 0.1;

/* Opens a scope for a constructor, which ends with LAYER(tensors, members of the module...). */
#define CONSTRUCTOR(name) OP_RETURNING(tl_module *, name, NO_TENSORS)
#define LAYER(tensors, ...) finish(&op_, module_new((tl_module){__VA_ARGS__}, tensors))
#define STATELESS ((tl_tensors){0})

static tl_module *finish(op_scope *op, tl_module *module) {
    if (op_result_status(op, TL_OK) == TL_OK) return module;
    tl_module_free(module);
    return NULL;
}

static const tl_options PLAIN = {0};

static tl_tensor *scaled_uniform(tl_ints size, double fan_in) {
    double bound = fan_in > 0 ? 1 / sqrt(fan_in) : 0;
    return tl_uniform_(tl_empty(size, PLAIN), -bound, bound, NULL);
}

static tl_tensor *linear(tl_module *m, tl_tensor *x) { return tl_linear(x, m->tensors[WEIGHT], m->tensors[BIAS]); }

tl_module *tl_linear_new(int64_t in_features, int64_t out_features, bool bias) {
    CONSTRUCTOR("Linear");
    tl_tensor *w = scaled_uniform(TL_INTS(out_features, in_features), (double)in_features);
    tl_tensor *b = bias ? scaled_uniform(TL_INTS(out_features), (double)in_features) : TL_NONE;
    return LAYER(TL_TENSORS(w, b), .forward = linear);
}

static tl_tensor *conv2d(tl_module *m, tl_tensor *x) {
    tl_conv_options options = {.stride = TL_INTS(m->stride), .padding = TL_INTS(m->padding), .groups = 1};
    return tl_conv(2, x, m->tensors[WEIGHT], m->tensors[BIAS], options);
}

tl_module *tl_conv2d_new(int64_t in_channels, int64_t out_channels, int64_t kernel, int64_t stride, int64_t padding,
                         bool bias) {
    CONSTRUCTOR("Conv2d");
    REQUIRE(kernel > 0 && stride > 0 && padding >= 0, TL_ERR_VALUE,
            "the kernel and stride must be positive and the padding at least 0, not %s",
            ints_str(TL_INTS(kernel, stride, padding)));
    double fan_in = (double)in_channels * (double)kernel * (double)kernel;
    tl_tensor *w = scaled_uniform(TL_INTS(out_channels, in_channels, kernel, kernel), fan_in);
    tl_tensor *b = bias ? scaled_uniform(TL_INTS(out_channels), fan_in) : TL_NONE;
    return LAYER(TL_TENSORS(w, b), .forward = conv2d, .stride = stride, .padding = padding);
}

static tl_tensor *embedding(tl_module *m, tl_tensor *x) {
    return tl_embedding(x, m->tensors[WEIGHT], TL_PLAIN_EMBEDDING);
}

tl_module *tl_embedding_new(int64_t count, int64_t features) {
    CONSTRUCTOR("Embedding");
    return LAYER(TL_TENSORS(tl_randn(TL_INTS(count, features), NULL, PLAIN)), .forward = embedding);
}

static tl_tensor *batch_norm(tl_module *m, tl_tensor *x) {
    RETURNS(tl_tensor *);
    tl_tensor **t = m->tensors;
    tl_tensor *y =
        tl_batch_norm(x, t[RUNNING_MEAN], t[RUNNING_VAR], t[WEIGHT], t[BIAS], m->training, NORM_MOMENTUM, NORM_EPS);
    if (y && m->training) NEED(tl_add_(t[BATCHES_TRACKED], whole(1)));
    return y;
}

tl_module *tl_batch_norm_new(int64_t channels) {
    CONSTRUCTOR("BatchNorm");
    tl_ints size = TL_INTS(channels);
    return LAYER(TL_TENSORS(tl_ones(size, PLAIN), tl_zeros(size, PLAIN), tl_zeros(size, PLAIN), tl_ones(size, PLAIN),
                            tl_zeros(SCALAR_SHAPE, (tl_options){.dtype = TL_INT64})),
                 .forward = batch_norm);
}

static tl_tensor *layer_norm(tl_module *m, tl_tensor *x) {
    return tl_layer_norm(x, tl_sizes(m->tensors[WEIGHT]), m->tensors[WEIGHT], m->tensors[BIAS], NORM_EPS);
}

tl_module *tl_layer_norm_new(int64_t features) {
    CONSTRUCTOR("LayerNorm");
    tl_ints size = TL_INTS(features);
    return LAYER(TL_TENSORS(tl_ones(size, PLAIN), tl_zeros(size, PLAIN)), .forward = layer_norm);
}

static tl_tensor *max_pool2d(tl_module *m, tl_tensor *x) {
    return tl_max_pool(2, x, (tl_pool_options){.kernel = TL_INTS(m->kernel)});
}

tl_module *tl_max_pool2d_new(int64_t kernel) {
    CONSTRUCTOR("MaxPool2d");
    REQUIRE(kernel > 0, TL_ERR_VALUE, "the kernel must be positive, not %" PRId64, kernel);
    return LAYER(STATELESS, .forward = max_pool2d, .kernel = kernel);
}

static tl_tensor *dropout(tl_module *m, tl_tensor *x) { return tl_dropout(x, m->p, m->training); }

tl_module *tl_dropout_new(double p) {
    CONSTRUCTOR("Dropout");
    REQUIRE(p >= 0 && p <= 1, TL_ERR_VALUE, "the dropout probability has to be between 0 and 1, not %g", p);
    return LAYER(STATELESS, .forward = dropout, .p = p);
}

static tl_tensor *flatten(__attribute__((unused)) tl_module *m, tl_tensor *x) { return tl_flatten(x, 1, -1); }

tl_module *tl_flatten_new(void) { return module_new((tl_module){.forward = flatten}, STATELESS); }

static tl_tensor *activation(tl_module *m, tl_tensor *x) { return m->function(x); }

tl_module *tl_activation_new(tl_tensor *(*function)(tl_tensor *)) {
    CONSTRUCTOR("Activation");
    REQUIRE(function, TL_ERR_TYPE, "the function is NULL");
    return LAYER(STATELESS, .forward = activation, .function = function);
}
