/* Optimizers for C callers: a list of parameters, the state of each, and a rule. */
#include <stdlib.h>

#include "ops/op.h"

typedef enum { SGD, ADAM, ADAMW } optimizer_kind;
enum { MOST_STATE = 3 };

typedef struct {
    optimizer_kind kind;
    double lr, momentum, beta2, eps, weight_decay;
} optimizer_options;

typedef struct {
    tl_tensor *param;
    tl_tensor
        *state[MOST_STATE]; /* made at the first step that needs it, so it follows the parameter's device and layout */
} member;

struct tl_optimizer {
    optimizer_options options;
    int64_t count;
    member members[];
};

static tl_status check_options(optimizer_options o) {
    RETURNS(tl_status);
    REQUIRE(o.lr >= 0, TL_ERR_VALUE, "the learning rate must be at least 0, not %g", o.lr);
    REQUIRE(o.weight_decay >= 0, TL_ERR_VALUE, "the weight decay must be at least 0, not %g", o.weight_decay);
    REQUIRE(o.eps >= 0, TL_ERR_VALUE, "eps must be at least 0, not %g", o.eps);
    REQUIRE(o.momentum >= 0, TL_ERR_VALUE, "the momentum must be at least 0, not %g", o.momentum);
    REQUIRE(o.kind == SGD || (o.momentum < 1 && o.beta2 >= 0 && o.beta2 < 1), TL_ERR_VALUE,
            "the betas must be in [0, 1), not %g and %g", o.momentum, o.beta2);
    return TL_OK;
}

static tl_status check_new(tl_tensors params, optimizer_options options) {
    OP_RETURNING(tl_status, "optimizer", NO_TENSORS);
    NEED(params.items || tl_last_status() == TL_OK);
    NEED(op_accepts(params));
    REQUIRE(params.count > 0, TL_ERR_VALUE, "there are no parameters");
    for (int64_t i = 0; i < params.count; i++)
        REQUIRE(is_inexact(params.items[i]->dtype) && tl_is_leaf(params.items[i]), TL_ERR_VALUE,
                "parameter %" PRId64 " is not a floating-point leaf", i);
    return RESULT(check_options(options));
}

static tl_optimizer *optimizer_new(tl_tensors params, optimizer_options options) {
    if (check_new(params, options) != TL_OK) return NULL;
    size_t bytes = sizeof(tl_optimizer) + params.count * sizeof(member);
    tl_optimizer *optimizer = calloc(1, bytes);
    if (!optimizer) return fail_no_memory(bytes), NULL;
    optimizer->options = options;
    optimizer->count = params.count;
    for (int64_t i = 0; i < params.count; i++) optimizer->members[i].param = tl_retain(params.items[i]);
    return optimizer;
}

tl_optimizer *tl_sgd_new(tl_tensors params, double lr, double momentum, double weight_decay) {
    return optimizer_new(params, (optimizer_options){SGD, lr, momentum, .weight_decay = weight_decay});
}

tl_optimizer *tl_adam_new(tl_tensors params, double lr, double beta1, double beta2, double eps, double weight_decay) {
    return optimizer_new(params, (optimizer_options){ADAM, lr, beta1, beta2, eps, weight_decay});
}

tl_optimizer *tl_adamw_new(tl_tensors params, double lr, double beta1, double beta2, double eps, double weight_decay) {
    return optimizer_new(params, (optimizer_options){ADAMW, lr, beta1, beta2, eps, weight_decay});
}

void tl_optimizer_free(tl_optimizer *optimizer) {
    for (int64_t i = 0; optimizer && i < optimizer->count; i++) {
        tl_release(optimizer->members[i].param);
        for (int j = 0; j < MOST_STATE; j++) tl_release(optimizer->members[i].state[j]);
    }
    free(optimizer);
}

static tl_status no_optimizer(void) {
    return tl_last_status() != TL_OK ? tl_last_status() : tl_fail(TL_ERR_TYPE, "the optimizer is NULL");
}

tl_status tl_optimizer_zero_grad(tl_optimizer *optimizer) {
    if (!optimizer) return no_optimizer();
    for (int64_t i = 0; i < optimizer->count; i++) TRY(tl_set_grad(optimizer->members[i].param, TL_NONE));
    return TL_OK;
}

static tl_status set_options(tl_optimizer *optimizer, optimizer_options options) {
    TRY(check_options(options));
    optimizer->options = options;
    return TL_OK;
}

tl_status tl_optimizer_set_lr(tl_optimizer *optimizer, double lr) {
    if (!optimizer) return no_optimizer();
    optimizer_options options = optimizer->options;
    options.lr = lr;
    return set_options(optimizer, options);
}

tl_status tl_optimizer_set_momentum(tl_optimizer *optimizer, double momentum) {
    if (!optimizer) return no_optimizer();
    optimizer_options options = optimizer->options;
    options.momentum = momentum;
    return set_options(optimizer, options);
}

static tl_tensor *state_of(member *m, int index, bool is_counter) {
    tl_options on_host = {.dtype = TL_FLOAT64, .device = {TL_CPU, 0}};
    if (!m->state[index])
        m->state[index] = tl_retain(is_counter ? tl_from_data(&(double){0}, SCALAR_SHAPE, on_host)
                                               : tl_zeros_like(m->param, (tl_options){0}, TL_PRESERVE_FORMAT));
    return m->state[index];
}

/* Needs an open scope. */
static tl_status step_members(tl_optimizer *optimizer) {
    optimizer_options o = optimizer->options;
    int each = o.kind == SGD ? o.momentum != 0 : MOST_STATE;
    tl_tensor **params = new_list(optimizer->count), **grads = new_list(optimizer->count);
    tl_tensor **state = new_list(each * optimizer->count);
    if (!params || !grads || !state) return TL_ERR_MEMORY;
    int64_t count = 0;
    for (member *m = optimizer->members; m < optimizer->members + optimizer->count; m++) {
        params[count] = m->param;
        grads[count] = tl_grad(m->param);
        if (!given(grads[count])) continue;
        for (int i = 0; i < each; i++) state[count * each + i] = state_of(m, i, o.kind != SGD && i == 0);
        count++;
    }
    tl_tensors p = {count, params}, g = {count, grads}, s = {count * each, state};
    if (o.kind == SGD) return tl_sgd_update(p, g, s, o.lr, o.momentum, 0, o.weight_decay, false, false);
    return tl_adam_update(p, g, s, o.lr, o.momentum, o.beta2, o.eps, o.weight_decay, o.kind == ADAMW, false, false);
}

tl_status tl_optimizer_step(tl_optimizer *optimizer) {
    if (!optimizer) return no_optimizer();
    tl_scope scope = tl_scope_begin(NULL);
    tl_status status = step_members(optimizer);
    tl_scope_end(scope);
    return status;
}
