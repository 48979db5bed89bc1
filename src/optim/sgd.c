/* Rules that do not scale a step by the size of past gradients. */
#include "optim/rule.h"

typedef struct {
    double lr, momentum, dampening;
    bool nesterov;
} sgd_options;

static tl_tensor *sgd(const turn *at, const void *options) {
    const sgd_options *o = options;
    if (o->momentum == 0) return plus(at->value, -o->lr, at->grad);
    tl_tensor *push = o->dampening == 0 ? at->grad : times(1 - o->dampening, at->grad);
    tl_tensor *velocity = store(at->state[0], plus(push, o->momentum, widened(at->state[0])));
    return plus(at->value, -o->lr, o->nesterov ? plus(at->grad, o->momentum, velocity) : velocity);
}

tl_status tl_sgd_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double momentum,
                        double dampening, double weight_decay, bool nesterov, bool maximize) {
    sgd_options options = {lr, momentum, dampening, nesterov};
    update_rule rule = {"SGD", sgd, &options, .tensors = momentum != 0, .decay = weight_decay, .maximize = maximize};
    rule.sparse = momentum != 0 ? SPARSE_MADE_DENSE : SPARSE_AT_ENTRIES;
    return apply_rule(&rule, params, grads, state);
}

typedef struct {
    double lr, lambd, alpha, t0;
} asgd_options;

static tl_tensor *asgd(const turn *at, const void *options) {
    const asgd_options *o = options;
    double eta = load_number(at->numbers[1]), mu = load_number(at->numbers[2]);
    store_number(at->numbers[1], o->lr / pow(1 + o->lambd * o->lr * at->step, o->alpha));
    store_number(at->numbers[2], 1 / fmax(1, at->step - o->t0));
    tl_tensor *value = plus(times(1 - o->lambd * eta, at->value), -eta, at->grad);
    average(at->state[0], 1 - mu, value);
    return value;
}

tl_status tl_asgd_update(tl_tensors params, tl_tensors grads, tl_tensors state, double lr, double lambd, double alpha,
                         double t0, double weight_decay, bool maximize) {
    asgd_options options = {lr, lambd, alpha, t0};
    update_rule rule = {
        "ASGD", asgd, &options, .numbers = 3, .tensors = 1, .decay = weight_decay, .maximize = maximize};
    return apply_rule(&rule, params, grads, state);
}

typedef struct {
    double shrink, grow, least, largest;
} rprop_options;

static tl_tensor *rprop(const turn *at, const void *options) {
    const rprop_options *o = options;
    tl_tensor *agreement = MAP(mul, at->grad, at->state[0]), *size = widened(at->state[1]);
    tl_tensor *flipped = MAP(lt, agreement, num(0)), *held = MAP(lt, num(0), agreement);
    size = MAP(where, flipped, times(o->shrink, size), MAP(where, held, times(o->grow, size), size));
    size = store(at->state[1], MAP(minimum, MAP(maximum, size, num(o->least)), num(o->largest)));
    tl_tensor *grad = store(at->state[0], MAP(where, flipped, num(0), at->grad));
    return MAP(sub, at->value, MAP(mul, MAP(sign, grad), size));
}

tl_status tl_rprop_update(tl_tensors params, tl_tensors grads, tl_tensors state, double shrink, double grow,
                          double least_step, double largest_step, bool maximize) {
    rprop_options options = {shrink, grow, least_step, largest_step};
    update_rule rule = {"Rprop", rprop, &options, .numbers = 1, .tensors = 2, .maximize = maximize};
    return apply_rule(&rule, params, grads, state);
}
