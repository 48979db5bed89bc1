/* The other rules that divide a step by the size of past gradients. */
#include <float.h>

#include "optim/rule.h"

typedef struct {
    double lr, lr_decay, eps;
} adagrad_options;

static tl_tensor *adagrad(const turn *at, const void *options) {
    const adagrad_options *o = options;
    tl_tensor *sum = store(at->state[0], MAP(fma, at->grad, at->grad, at->state[0]));
    return plus(at->value, -o->lr / (1 + (at->step - 1) * o->lr_decay), over_root(at->grad, sum, o->eps));
}

tl_status tl_adagrad_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double lr_decay,
                            double eps, double weight_decay, bool maximize) {
    adagrad_options options = {lr, lr_decay, eps};
    update_rule rule = {"Adagrad",
                        adagrad,
                        &options,
                        .numbers = 1,
                        .tensors = 1,
                        .decay = weight_decay,
                        .maximize = maximize,
                        .sparse = SPARSE_AT_ENTRIES};
    return apply_rule(&rule, params, grads, state);
}

typedef struct {
    double lr, rho, eps;
} adadelta_options;

static tl_tensor *adadelta(const turn *at, const void *options) {
    const adadelta_options *o = options;
    tl_tensor *grads = MAP(add, average_square(at->state[0], o->rho, at->grad), num(o->eps));
    tl_tensor *moves = MAP(add, widened(at->state[1]), num(o->eps));
    tl_tensor *move = MAP(mul, at->grad, MAP(sqrt, MAP(div, moves, grads)));
    average_square(at->state[1], o->rho, move);
    return plus(at->value, -o->lr, move);
}

tl_status tl_adadelta_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double rho, double eps,
                             double weight_decay, bool maximize) {
    adadelta_options options = {lr, rho, eps};
    update_rule rule = {"Adadelta",          adadelta, &options, .numbers = 1, .tensors = 2, .decay = weight_decay,
                        .maximize = maximize};
    return apply_rule(&rule, params, grads, state);
}

typedef struct {
    double lr, alpha, eps, momentum;
    bool centered;
} rmsprop_options;

static tl_tensor *rmsprop(const turn *at, const void *options) {
    const rmsprop_options *o = options;
    tl_tensor *square = average_square(at->state[0], o->alpha, at->grad);
    if (o->centered) {
        tl_tensor *mean = average(at->state[1 + (o->momentum > 0)], o->alpha, at->grad);
        square = MAP(sub, square, MAP(mul, mean, mean));
    }
    tl_tensor *move = over_root(at->grad, square, o->eps);
    if (o->momentum > 0) move = store(at->state[1], plus(move, o->momentum, widened(at->state[1])));
    return plus(at->value, -o->lr, move);
}

tl_status tl_rmsprop_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double alpha, double eps,
                            double momentum, bool centered, double weight_decay, bool maximize) {
    rmsprop_options options = {lr, alpha, eps, momentum, centered};
    int tensors = 1 + (momentum > 0) + centered;
    update_rule rule = {"RMSprop",           rmsprop, &options, .numbers = 1, .tensors = tensors, .decay = weight_decay,
                        .maximize = maximize};
    return apply_rule(&rule, params, grads, state);
}

typedef struct {
    double lr, beta2_decay, eps1, eps2, d, weight_decay;
    bool factored;
} adafactor_options;

static tl_tensor *mean_along(tl_tensor *x, int64_t dim) { return tl_mean(x, TL_INTS(dim), true, TL_DTYPE_AUTO); }
static tl_tensor *root_mean_square(tl_tensor *x) {
    return MAP(sqrt, tl_mean(MAP(mul, x, x), TL_NO_INTS, false, TL_DTYPE_AUTO));
}

static double precision_of(tl_dtype dtype) {
    switch (dtype) {
    case TL_FLOAT16: return 0x1p-10;
    case TL_BFLOAT16: return 0x1p-7;
    case TL_FLOAT32: return FLT_EPSILON;
    default: return DBL_EPSILON;
    }
}

static tl_tensor *factored_variance(const turn *at, double keep, double least) {
    tl_tensor *square = MAP(mul, at->grad, at->grad);
    tl_tensor *rows = average(at->state[0], keep, mean_along(square, -1));
    tl_tensor *columns = average(at->state[1], keep, mean_along(square, -2));
    return MAP(div, MAP(mul, rows, columns), MAP(maximum, mean_along(rows, -2), num(least)));
}

static tl_tensor *adafactor(const turn *at, const void *options) {
    const adafactor_options *o = options;
    double keep = 1 - pow(at->step, o->beta2_decay), least = isnan(o->eps1) ? precision_of(at->dtype) : o->eps1;
    tl_tensor *variance =
        o->factored ? factored_variance(at, keep, least) : average_square(at->state[0], keep, at->grad);
    tl_tensor *move = MAP(div, at->grad, MAP(maximum, MAP(sqrt, variance), num(least)));
    tl_tensor *excess = MAP(maximum, times(1 / o->d, root_mean_square(move)), num(1));
    tl_tensor *size = MAP(div, MAP(maximum, root_mean_square(at->value), num(o->eps2)), excess);
    return plus(times(1 - o->lr * o->weight_decay, at->value), -fmin(o->lr, 1 / sqrt(at->step)), MAP(mul, move, size));
}

tl_status tl_adafactor_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double beta2_decay,
                              double eps1, double eps2, double d, double weight_decay, bool factored, bool maximize) {
    adafactor_options options = {lr, beta2_decay, eps1, eps2, d, weight_decay, factored};
    update_rule rule = {"Adafactor",           adafactor,           &options, .numbers = 1, .tensors = 1 + factored,
                        .any_shape = factored, .maximize = maximize};
    return apply_rule(&rule, params, grads, state);
}
