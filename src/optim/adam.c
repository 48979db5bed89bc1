/* Adam and its relatives. */
#include "optim/rule.h"

typedef struct {
    double lr, beta1, beta2, eps;
    double momentum_decay;
    bool amsgrad;
} adam_options;

/* The weight that an average which began at zero has gathered. */
static double gathered(double beta, double steps) { return 1 - pow(beta, steps); }

/* The parameter after a step along x, scaled by the root of an average of squares. */
static tl_tensor *descend(const turn *at, const adam_options *o, double rate, tl_tensor *x, tl_tensor *square) {
    double root = sqrt(gathered(o->beta2, at->step));
    return plus(at->value, -rate, MAP(div, x, plus(num(o->eps), 1 / root, MAP(sqrt, square))));
}

static update_rule with_decay(update_rule rule, double lr, double weight_decay, bool decoupled) {
    rule.decay = decoupled ? 0 : weight_decay;
    rule.shrink = decoupled ? lr * weight_decay : 0;
    return rule;
}

static tl_tensor *adam(const turn *at, const void *options) {
    const adam_options *o = options;
    tl_tensor *mean = average(at->state[0], o->beta1, at->grad);
    tl_tensor *square = average_square(at->state[1], o->beta2, at->grad);
    if (o->amsgrad) square = store(at->state[2], MAP(maximum, at->state[2], square));
    return descend(at, o, o->lr / gathered(o->beta1, at->step), mean, square);
}

tl_status tl_adam_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double beta1, double beta2,
                         double eps, double weight_decay, bool decoupled, bool amsgrad, bool maximize) {
    adam_options options = {lr, beta1, beta2, eps, .amsgrad = amsgrad};
    update_rule rule = {decoupled ? "AdamW" : "Adam", adam, &options, .numbers = 1, .tensors = 2 + amsgrad,
                        .maximize = maximize};
    rule = with_decay(rule, lr, weight_decay, decoupled);
    return apply_rule(&rule, params, grads, state);
}

/* Here eps is added before the average of squares is corrected. */
static tl_tensor *sparse_adam(const turn *at, const void *options) {
    adam_options o = *(const adam_options *)options;
    o.eps /= sqrt(gathered(o.beta2, at->step));
    return adam(at, &o);
}

tl_status tl_sparse_adam_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double beta1,
                                double beta2, double eps, bool maximize) {
    adam_options options = {lr, beta1, beta2, eps, .amsgrad = false};
    update_rule rule = {"SparseAdam",
                        sparse_adam,
                        &options,
                        .numbers = 1,
                        .tensors = 2,
                        .maximize = maximize,
                        .sparse = SPARSE_REQUIRED};
    return apply_rule(&rule, params, grads, state);
}

static tl_tensor *adamax(const turn *at, const void *options) {
    const adam_options *o = options;
    tl_tensor *mean = average(at->state[0], o->beta1, at->grad);
    tl_tensor *size = MAP(add, MAP(abs, at->grad), num(o->eps));
    tl_tensor *peak = store(at->state[1], MAP(maximum, times(o->beta2, widened(at->state[1])), size));
    return plus(at->value, -o->lr / gathered(o->beta1, at->step), MAP(div, mean, peak));
}

tl_status tl_adamax_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double beta1, double beta2,
                           double eps, double weight_decay, bool maximize) {
    adam_options options = {.lr = lr, .beta1 = beta1, .beta2 = beta2, .eps = eps};
    update_rule rule = {
        "Adamax", adamax, &options, .numbers = 1, .tensors = 2, .decay = weight_decay, .maximize = maximize};
    return apply_rule(&rule, params, grads, state);
}

static double nadam_momentum(const adam_options *o, double steps) {
    return o->beta1 * (1 - pow(0.96, steps * o->momentum_decay) / 2);
}

static tl_tensor *nadam(const turn *at, const void *options) {
    const adam_options *o = options;
    double now = nadam_momentum(o, at->step), next = nadam_momentum(o, at->step + 1);
    double so_far = store_number(at->numbers[1], load_number(at->numbers[1]) * now);
    tl_tensor *mean = average(at->state[0], o->beta1, at->grad);
    tl_tensor *square = average_square(at->state[1], o->beta2, at->grad);
    tl_tensor *ahead = plus(times((1 - now) / (1 - so_far), at->grad), next / (1 - so_far * next), mean);
    return descend(at, o, o->lr, ahead, square);
}

tl_status tl_nadam_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double beta1, double beta2,
                          double eps, double momentum_decay, double weight_decay, bool decoupled, bool maximize) {
    adam_options options = {lr, beta1, beta2, eps, .momentum_decay = momentum_decay};
    update_rule rule = {"NAdam", nadam, &options, .numbers = 2, .tensors = 2, .maximize = maximize};
    rule = with_decay(rule, lr, weight_decay, decoupled);
    return apply_rule(&rule, params, grads, state);
}

static tl_tensor *radam(const turn *at, const void *options) {
    const adam_options *o = options;
    tl_tensor *mean = average(at->state[0], o->beta1, at->grad);
    tl_tensor *square = average_square(at->state[1], o->beta2, at->grad);
    double rate = o->lr / gathered(o->beta1, at->step), weight = gathered(o->beta2, at->step);
    /* How many gradients the average of squares is worth, in the end and now. */
    double limit = 2 / (1 - o->beta2) - 1, length = limit - 2 * at->step * (1 - weight) / weight;
    if (!(length > 5)) return plus(at->value, -rate, mean);
    double trust = (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length);
    return plus(at->value, -rate * sqrt(trust * weight), over_root(mean, square, o->eps));
}

tl_status tl_radam_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double beta1, double beta2,
                          double eps, double weight_decay, bool decoupled, bool maximize) {
    adam_options options = {.lr = lr, .beta1 = beta1, .beta2 = beta2, .eps = eps};
    update_rule rule = {"RAdam", radam, &options, .numbers = 1, .tensors = 2, .maximize = maximize};
    rule = with_decay(rule, lr, weight_decay, decoupled);
    return apply_rule(&rule, params, grads, state);
}
