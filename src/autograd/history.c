/* A tensor's side of the graph: its node, its gradient, and for a view its base. */
#include "autograd/forward.h"
#include "autograd/spare.h"
#include "core/geometry.h"
#include "core/scope.h"

static _Thread_local recording mode = {true, 0};

bool tl_grad_enabled(void) { return mode.backward; }
bool is_recording(void) { return mode.backward || mode.forward; }
recording current_recording(void) { return mode; }
void resume_recording(const recording *was) { mode = *was; }

recording stop_recording(void) {
    recording was = mode;
    mode = (recording){false, 0};
    return was;
}

bool tl_set_grad_enabled(bool on) {
    bool was_on = mode.backward;
    mode.backward = on;
    return was_on;
}

unsigned tl_set_forward_levels(unsigned levels) {
    unsigned were_on = mode.forward;
    mode.forward = levels & open_forward_levels();
    return were_on;
}

static node_output *output_of(const tl_tensor *t) {
    return t->history.node ? &t->history.node->outputs[t->history.output] : NULL;
}

static bool keeps_grad(const tl_tensor *t) { return t->history.node && output_of(t)->keeper == t; }
static bool is_own_leaf(const tl_tensor *t) { return keeps_grad(t) && is_leaf_node(t->history.node); }

static void set_keeper(node_output *output, tl_tensor *keeper) {
    graph_lock();
    output->keeper = keeper;
    graph_unlock();
}

static void forget(tl_tensor *t) {
    if (keeps_grad(t)) set_keeper(output_of(t), NULL);
    tl_node_release(t->history.node);
    tl_release(t->history.base);
    tl_release(t->history.grad);
}

void set_history(tl_tensor *t, edge source) {
    tl_node *old = t->history.node;
    bool retains = keeps_grad(t) && !is_leaf_node(old);
    if (keeps_grad(t)) set_keeper(output_of(t), NULL);
    t->history.forget = forget;
    t->history.node = tl_node_retain(source.node);
    t->history.output = source.output;
    t->history.requires_grad = source.node && source.node->oldest_leaf != NO_LEAF;
    if (retains && source.node && !is_leaf_node(source.node)) set_keeper(output_of(t), t);
    tl_node_release(old);
}

static bool has_history(const tl_tensor *t) {
    return t->history.requires_grad || (t->history.node && output_of(t)->tangents);
}

/* Changes whenever the base gets a new history. */
static uint64_t history_stamp(const tl_tensor *base) { return has_history(base) ? base->history.node->sequence : 0; }

void link_view(tl_tensor *view, tl_tensor *x) {
    tl_tensor *base = live_base(x) ? x->history.base : x;
    bool follows = mode.backward || (mode.forward && !base->history.requires_grad);
    view->history.forget = forget;
    view->history.base = tl_retain(base);
    view->history.base_stamp = history_stamp(base);
    view->history.view_kind = x->history.view_kind > TRACKED_VIEW ? x->history.view_kind
                              : follows                           ? TRACKED_VIEW
                                                                  : VIEW_WITHOUT_GRAD;
}

tl_tensor *live_base(const tl_tensor *t) {
    tl_tensor *base = t->history.base;
    return base && base->storage == t->storage && real_dtype(base->dtype) == real_dtype(t->dtype) ? base : NULL;
}

void unlink_view(tl_tensor *t) {
    tl_tensor *base = t->history.base;
    t->history.base = NULL;
    t->history.view_kind = NOT_A_VIEW;
    tl_release(base);
}

static void refresh_view(tl_tensor *t) {
    tl_tensor *base = live_base(t);
    if (!base || !has_history(base) || t->history.base_stamp == history_stamp(base)) return;
    int64_t mark = scope_open();
    recording was = mode;
    mode = (recording){true, open_forward_levels()};
    const tl_tensor *fresh = graph_ops.view_of(base, t);
    mode = was;
    if (fresh) {
        set_history(t, (edge){fresh->history.node, fresh->history.output});
        t->history.base_stamp = history_stamp(base);
    }
    scope_close(mark, NULL);
}

bool needs_grad(tl_tensor *t) {
    if (!t || !given(t)) return false;
    if (t->history.view_kind == TRACKED_VIEW) refresh_view(t);
    return t->history.requires_grad || (t->history.node && tangent_levels(output_of(t)) & mode.forward);
}

edge edge_of(tl_tensor *t) { return needs_grad(t) ? (edge){t->history.node, t->history.output} : (edge){0}; }

/* As in PyTorch, the gradient of a write goes straight to the base, past the hooks of the views in between. */
static void pass_over_hooks(tl_tensor *view, const tl_tensor *base) {
    for (edge at = edge_of(view); at.node && at.node != base->history.node && at.node->input_count;
         at = at.node->inputs[0]) {
        if (!has_hooks(&at.node->outputs[at.output])) continue;
        tl_warn("a view that has a hook is written in place, so the hook will not see the gradient of what is written; "
                "put the hook on a clone, or use the op without the underscore");
        view->history.base_stamp = 0;
        refresh_view(view);
        return;
    }
}

tl_status check_writable(tl_tensor *t, bool with_grad) {
    if (is_expanded(t))
        return tl_fail(
            TL_ERR_ARGUMENT,
            "cannot write to a tensor of shape %s and strides %s, in which more than one element refers to a "
            "single memory location; clone() it first",
            shape_str(t), ints_str(strides(t)));
    TRY(spare_saved(t));
    tl_tensor *base = live_base(t);
    if (!mode.backward || !(with_grad || needs_grad(t) || needs_grad(base))) return TL_OK;
    if (t->history.view_kind == CUSTOM_VIEW)
        return tl_fail(TL_ERR_AUTOGRAD,
                       "the output of a custom Function that is a view of its input cannot be modified "
                       "inplace, as that would skip its backward; clone() it first");
    if (base && t->history.view_kind == VIEW_WITHOUT_GRAD)
        return tl_fail(TL_ERR_AUTOGRAD,
                       "a view that was made in no_grad mode cannot be modified inplace with grad mode "
                       "enabled; take the view and write to it in the same mode");
    tl_tensor *target = base ? base : t;
    if (target->history.requires_grad && is_leaf_node(target->history.node))
        return tl_fail(
            TL_ERR_AUTOGRAD,
            "%sa leaf Variable that requires grad is being used in an in-place operation (shape %s); write to "
            "it under no_grad(), or to a clone",
            base ? "a view of " : "", shape_str(target));
    if (base) pass_over_hooks(t, base);
    return TL_OK;
}

tl_status rebase_history(tl_tensor *t, tl_tensor *value) {
    tl_tensor *base = live_base(t);
    if (base) value = graph_ops.with_view_replaced(base, t, value);
    if (!value) return tl_last_status();
    if (!mode.backward && (base ? base : t)->history.requires_grad)
        return tl_fail(TL_ERR_UNSUPPORTED,
                       "under no_grad, a tensor that requires grad cannot be given a tangent in place");
    set_history(base ? base : t, edge_of(value));
    return TL_OK;
}

bool takes_grad(tl_tensor *t) { return needs_grad(t) && t->history.requires_grad; }

bool tl_requires_grad(tl_tensor *t) {
    if (takes_grad(t)) return true;
    return t && given(t) && t->history.view_kind == VIEW_WITHOUT_GRAD && takes_grad(live_base(t));
}

uint64_t tl_oldest_leaf(tl_tensor *t) { return takes_grad(t) ? t->history.node->oldest_leaf : NO_LEAF; }
bool tl_is_leaf(tl_tensor *t) { return !tl_grad_fn(t); }
bool tl_retains_grad(tl_tensor *t) { return tl_grad_fn(t) && keeps_grad(t); }
int tl_output_number(tl_tensor *t) { return edge_of(t).output; }
int64_t tl_write_count(const tl_tensor *t) { return t && given(t) ? *version_of(t) : 0; }

tl_node *tl_grad_fn(tl_tensor *t) { return takes_grad(t) && !is_leaf_node(t->history.node) ? t->history.node : NULL; }

tl_tensor *tl_base(tl_tensor *t) {
    if (!t) return NULL;
    return given(t) && live_base(t) ? scope_adopt(tl_retain(t->history.base)) : TL_NONE;
}

static tl_status check_given(const char *op, const tl_tensor *t) {
    if (!t) return tl_last_status();
    return given(t) ? TL_OK : tl_fail(TL_ERR_TYPE, "%s: a tensor is required", op);
}

tl_status tl_set_requires_grad(tl_tensor *t, bool on) {
    TRY(check_given("requires_grad", t));
    if (tl_grad_fn(t))
        return on ? TL_OK
                  : tl_fail(TL_ERR_AUTOGRAD,
                            "requires_grad: only a leaf can have it switched off; use detach() instead");
    if (on && !is_inexact(t->dtype))
        return tl_fail(TL_ERR_DTYPE,
                       "requires_grad: only floating point and complex tensors can require gradients, not %s",
                       dtype_str(t));
    if (on && !is_own_leaf(t)) {
        tl_node *node = node_new(TL_TENSORS(t), &(node_spec){0});
        if (!node) return tl_last_status();
        node->name = "accumulate_grad";
        if (t->history.node && copy_tangents(node->outputs, output_of(t)) != TL_OK)
            return tl_node_release(node), TL_ERR_MEMORY;
        unlink_view(t);
        set_history(t, (edge){node, 0});
        set_keeper(node->outputs, t);
        tl_node_release(node);
    }
    t->history.requires_grad = on; /* the node stays, with its hooks */
    return TL_OK;
}

tl_status tl_count_write(tl_tensor *t) {
    TRY(check_given("increment_version", t));
    ++*version_of(t);
    return TL_OK;
}

tl_status tl_retain_grad(tl_tensor *t) {
    TRY(check_given("retain_grad", t));
    if (!tl_requires_grad(t)) return tl_fail(TL_ERR_AUTOGRAD, "retain_grad: the tensor has requires_grad=False");
    if (tl_grad_fn(t)) set_keeper(output_of(t), t);
    return TL_OK;
}

tl_tensor *tl_grad(tl_tensor *t) {
    if (check_given("grad", t) != TL_OK) return NULL;
    graph_lock();
    tl_tensor *grad = tl_retain(t->history.grad);
    graph_unlock();
    return grad ? scope_adopt(grad) : TL_NONE;
}

tl_status tl_set_grad(tl_tensor *t, tl_tensor *grad) {
    TRY(check_given("grad", t));
    if (!grad) return tl_last_status();
    if (grad == t) return tl_fail(TL_ERR_AUTOGRAD, "grad: a tensor cannot be its own gradient");
    if (given(grad) && (!same_shape(t, grad) || t->dtype != grad->dtype || !same_device(t->device, grad->device)))
        return tl_fail(TL_ERR_AUTOGRAD,
                       "grad: a %s tensor of shape %s on %s cannot have a %s gradient of shape %s on %s", dtype_str(t),
                       shape_str(t), device_str(t->device), dtype_str(grad), shape_str(grad), device_str(grad->device));
    graph_lock();
    tl_tensor *old = t->history.grad;
    t->history.forget = forget;
    t->history.grad = given(grad) ? tl_retain(grad) : NULL;
    graph_unlock();
    tl_release(old);
    return TL_OK;
}

tl_tensor *tl_detach(tl_tensor *t) { return check_given("detach", t) == TL_OK ? tensor_alias(t) : NULL; }

tl_tensor *tl_untracked(tl_tensor *t) {
    if (check_given("data", t) != TL_OK) return NULL;
    tl_tensor *alias = tensor_view(t, sizes(t), t->stride, t->offset);
    if (!alias || tensor_own_version(alias, 0) == TL_OK) return alias;
    scope_disown(alias);
    return NULL;
}

tl_tensor *tl_detach_(tl_tensor *t) {
    if (check_given("detach_", t) != TL_OK) return NULL;
    if (live_base(t))
        return tl_fail(TL_ERR_AUTOGRAD, "detach_: a view cannot be detached in place; use detach()"), NULL;
    if (!is_own_leaf(t)) set_history(t, (edge){0});
    t->history.requires_grad = false;
    return scope_adopt(tl_retain(t));
}

tl_status tl_set_data(tl_tensor *t, tl_tensor *data) {
    TRY(check_given("data", t));
    TRY(check_given("data", data));
    if (t->history.requires_grad && !is_inexact(data->dtype))
        return tl_fail(TL_ERR_DTYPE, "data: a tensor that requires gradients must stay floating point, not become %s",
                       dtype_str(data));
    if (t == data) return TL_OK;
    TRY(tensor_rebind(t, data));
    unlink_view(t);
    if (is_own_leaf(t)) {
        node_output *output = output_of(t);
        output->size = to_list(sizes(t));
        output->dtype = t->dtype;
        output->device = t->device;
    }
    return TL_OK;
}
