/* Running an update rule over lists of tensors. */
#include "optim/rule.h"

#include "core/frame.h"
#include "exec/complex.h"
#include "ops/sparse.h"

tl_tensor *store(tl_tensor *to, tl_tensor *value) {
    RETURNS(tl_tensor *);
    NEED(value);
    REQUIRE(same_shape(to, value), TL_ERR_SHAPE, "the state has shape %s, but should have %s", shape_str(to),
            shape_str(value));
    CHECK(exec_copy(to, value));
    ++*version_of(to);
    return value;
}

tl_tensor *store_map(tl_tensor *to, scalar_fn fn, tl_tensors inputs) {
    RETURNS(tl_tensor *);
    if (!exec_can_update(to, inputs)) return store(to, op_map(fn, inputs));
    CHECK(exec_update(to, fn, inputs));
    ++*version_of(to);
    return to;
}

double load_number(tl_tensor *t) {
    scalar value;
    return exec_item(t, &value) == TL_OK ? value.real : NAN;
}

double store_number(tl_tensor *t, double value) {
    scalar element;
    scalar_store(&element, t->dtype, (scalar){.real = value});
    ++*version_of(t);
    return exec_write(t, &element) == TL_OK ? scalar_load(&element, t->dtype).real : NAN;
}

static tl_status check_beside(const tl_tensor *param, const tl_tensor *t, const char *what, bool any_shape) {
    RETURNS(tl_status);
    REQUIRE(dtype_category(t->dtype) == dtype_category(param->dtype), TL_ERR_DTYPE, "%s must be %s, not %s", what,
            is_complex(param->dtype) ? "complex" : "floating point", dtype_str(t));
    REQUIRE(any_shape || same_shape(t, param), TL_ERR_SHAPE, "a parameter has shape %s, but %s has shape %s",
            shape_str(param), what, shape_str(t));
    REQUIRE(same_device(t->device, param->device), TL_ERR_DEVICE,
            "expected all tensors to be on the same device, but a parameter is on %s and %s on %s",
            device_str(param->device), what, device_str(t->device));
    return TL_OK;
}

static tl_status check_turn(const update_rule *rule, tl_tensor *param, tl_tensor *grad, tl_tensor *const *state) {
    RETURNS(tl_status);
    REQUIRE(is_inexact(param->dtype), TL_ERR_DTYPE, "a parameter must be floating point, not %s", dtype_str(param));
    REQUIRE(!is_sparse(grad) || rule->sparse, TL_ERR_UNSUPPORTED,
            "it does not support sparse gradients; SparseAdam, SGD and Adagrad do");
    REQUIRE(is_sparse(grad) || rule->sparse != SPARSE_REQUIRED, TL_ERR_ARGUMENT,
            "it does not support dense gradients; Adam does");
    CHECK(check_writable(param, false));
    CHECK(check_beside(param, grad, "its gradient", false));
    for (int i = 0; i < rule->numbers; i++)
        REQUIRE(numel(state[i]) == 1 && is_floating(state[i]->dtype) && has_arithmetic(state[i]->dtype),
                TL_ERR_ARGUMENT, "a counter in the state must be one float, not %s of shape %s", dtype_str(state[i]),
                shape_str(state[i]));
    for (int i = rule->numbers; i < rule->numbers + rule->tensors; i++) {
        CHECK(check_beside(param, state[i], "its state", rule->any_shape));
        CHECK(check_writable(state[i], false));
    }
    return TL_OK;
}

/* The state of one parameter. It is never NULL, even for a rule that keeps none. */
static tl_tensor *const *state_at(const update_rule *rule, tl_tensors state, int64_t index) {
    static tl_tensor *none[1];
    return state.count ? state.items + index * (rule->numbers + rule->tensors) : none;
}

static tl_status check_lists(const update_rule *rule, tl_tensors params, tl_tensors grads, tl_tensors state) {
    OP_RETURNING(tl_status, rule->name, NO_TENSORS);
    NEED(op_accepts(params) && op_has(grads) && op_accepts(state));
    int each = rule->numbers + rule->tensors;
    REQUIRE(grads.count == params.count && state.count == each * params.count, TL_ERR_ARGUMENT,
            "%" PRId64 " parameters need a gradient and %d tensors of state each, but there are %" PRId64
            " and %" PRId64,
            params.count, each, grads.count, state.count);
    for (int64_t i = 0; i < params.count; i++)
        CHECK(check_turn(rule, params.items[i], grads.items[i], state_at(rule, state, i)));
    return RESULT(TL_OK);
}

/* The two parts of a complex parameter are updated as real ones. */
static tl_status take_turn(const update_rule *rule, tl_tensor *param, tl_tensor *grad, tl_tensor *const *state) {
    OP_RETURNING(tl_status, rule->name, param, grad);
    if (is_complex(param->dtype)) {
        if (rule->any_shape) CHECK(fail_complex());
        tl_tensor **pairs = new_list(rule->numbers + rule->tensors);
        NEED(pairs);
        for (int i = 0; i < rule->numbers + rule->tensors; i++)
            NEED(pairs[i] = i < rule->numbers ? state[i] : as_pairs(state[i]));
        return RESULT(take_turn(rule, as_pairs(param), as_pairs(grad), pairs));
    }
    this_call.queues_all = true;
    turn at = {widened(param), widened(grad), param->dtype, 0, state, state + rule->numbers};
    if (rule->numbers) at.step = store_number(state[0], load_number(state[0]) + 1);
    if (rule->maximize) at.grad = MAP(neg, at.grad);
    if (rule->decay != 0) at.grad = plus(at.grad, rule->decay, at.value);
    if (rule->shrink != 0) at.value = times(1 - rule->shrink, at.value);
    NEED(at.value && at.grad);
    NEED(store(param, rule->formula(&at, rule->options)));
    return RESULT(TL_OK);
}

/* The parameter and its state are gathered at the gradient's entries, take their turn there, and are put back. */
static tl_status take_sparse_turn(const update_rule *rule, tl_tensor *param, tl_tensor *grad, tl_tensor *const *state) {
    OP_RETURNING(tl_status, rule->name, param);
    if (rule->sparse == SPARSE_MADE_DENSE || rule->decay != 0 || sparse_dims(grad) == 0)
        return RESULT(take_turn(rule, param, tl_to_dense(grad, false), state));
    int count = rule->numbers + rule->tensors;
    tl_tensor **parts = new_list(count + 1), *places[TL_MAX_DIMS];
    NEED(parts && (grad = merged(grad)));
    for (int i = 0; i <= count; i++)
        NEED(parts[i] = i < rule->numbers ? state[i] : values_at(i < count ? state[i] : param, grad));
    CHECK(take_turn(rule, parts[count], values_of(grad), parts));
    for (int dim = 0; dim < sparse_dims(grad); dim++) places[dim] = coordinate(grad, dim);
    for (int i = rule->numbers; i <= count; i++)
        NEED(tl_index_put_(i < count ? state[i] : param, (tl_tensors){sparse_dims(grad), places}, parts[i], false));
    return RESULT(TL_OK);
}

/* Each parameter is an op of its own, so that a queue which fills up drains between two of them. */
tl_status apply_rule(const update_rule *rule, tl_tensors params, tl_tensors grads, tl_tensors state) {
    NO_GRAD;
    TRY(check_lists(rule, params, grads, state));
    for (int64_t i = 0; i < params.count; i++)
        TRY((is_sparse(grads.items[i]) ? take_sparse_turn : take_turn)(rule, params.items[i], grads.items[i],
                                                                       state_at(rule, state, i)));
    return tl_flush();
}
