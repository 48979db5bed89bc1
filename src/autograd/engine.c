/* The backward pass. It runs on the caller's thread, in a frame of its own, and makes each node a call of its own. */
#include <stdlib.h>

#include "autograd/forward.h"
#include "autograd/pass.h"
#include "core/autocast.h"
#include "core/geometry.h"
#include "core/scope.h"
#include "core/sparse.h"
#include "exec/call.h"
#include "exec/exec.h"
#include "exec/queue.h"

typedef struct {
    pass tasks;
    tl_backward_options options;
    tl_tensors inputs;
    edge *targets;      /* of the inputs, as they were when the pass began */
    tl_tensor **caught; /* their gradients; NULL if those are to be accumulated instead */
    bool transposes;    /* it works out tangents */
} engine;

static int64_t begin_step(void) {
    call_enter("backward");
    return scope_open();
}

static tl_status end_step(int64_t mark) {
    scope_close(mark, NULL);
    return call_leave();
}

static bool is_mapped_at(const node_output *output, map_level level) {
    for (int i = 0; i < TL_MAX_LEVELS; i++)
        if (output->mapped_at[i] == level.number) return true;
    return false;
}

/* Seen from outside a level of vmap, a value that all its copies shared was broadcast. */
static tl_tensor *summed_over_levels(tl_tensor *grad, const node_output *of) {
    for (int i = 0; grad && grad->storage->copies && i < grad->storage->copies->count; i++) {
        map_level level = grad->storage->copies->along[i].level;
        if (exec_open_level(level.number).size == 0 && !is_mapped_at(of, level))
            return summed_over_levels(graph_ops.sum_over_level(grad, level), of);
    }
    return grad;
}

/* For a gradient that a program made. One from an op's rule is moved, as the op may have crossed devices. */
static tl_status check_device(const node_output *expected, const tl_tensor *grad, const char *source) {
    if (!grad || !given(grad)) return TL_OK;
    if (!same_device(grad->device, expected->device) && grad->ndim > 0 && expected->size.count > 0)
        return tl_fail(TL_ERR_DEVICE, "%s gave a gradient on %s for a tensor on %s", source, device_str(grad->device),
                       device_str(expected->device));
    return TL_OK;
}

/* Adds a gradient to those that an output has had so far. */
static tl_status deliver(const engine *e, task *to, int output, tl_tensor *grad, const char *source) {
    const node_output *expected = &to->node->outputs[output];
    if (!grad) return error_in_call() ? tl_last_status() : tl_fail(TL_ERR_AUTOGRAD, "%s gave no gradient", source);
    if (!given(grad)) return TL_OK;
    if (!broadcasts_to(as_ints(&expected->size), sizes(grad)))
        return tl_fail(TL_ERR_SHAPE, "%s gave a gradient of shape %s for a tensor of shape %s", source, shape_str(grad),
                       ints_str(as_ints(&expected->size)));
    if (!same_ints(sizes(grad), as_ints(&expected->size)) || grad->dtype != expected->dtype ||
        !same_device(grad->device, expected->device) || grad->is_number)
        grad = graph_ops.fit(grad, as_ints(&expected->size), expected->dtype, expected->device);
    if (!e->transposes) grad = summed_over_levels(grad, expected);
    tl_tensor *earlier = to->grads[output];
    if (given(earlier)) grad = graph_ops.add(earlier, grad);
    if (!grad) return tl_last_status();
    to->grads[output] = tl_retain(grad);
    tl_release(earlier);
    return TL_OK;
}

/* A gradient that nobody else can see, and that lies as its tensor does, is kept as it is. */
static bool can_keep(const tl_tensor *grad, const tl_tensor *owner) {
    if (storage_views(grad->storage) > 1 || is_watched(grad->storage)) return false;
    if (grad->storage->bytes != (size_t)(numel(grad) * itemsize(grad->dtype)) || is_expanded(grad)) return false;
    for (int i = 0; i < grad->ndim; i++)
        if (grad->size[i] > 1 && grad->stride[i] != owner->stride[i]) return false;
    return true;
}

static tl_status check_gradient_of(const tl_tensor *owner, const tl_tensor *grad) {
    if (!grad->storage->copies || owner->storage->copies) return TL_OK;
    return tl_fail(TL_ERR_AUTOGRAD, "vmap: backward() would give a tensor a gradient for each copy; use func.grad");
}

/* Takes the reference in *grad if `last_use`. */
static tl_status add_to_grad(tl_tensor *owner, tl_tensor **grad, bool last_use) {
    TRY(check_gradient_of(owner, *grad));
    tl_tensor *value = is_recording() ? *grad : tensor_alias(*grad);
    if (last_use && value != *grad) tl_release(*grad), *grad = TL_NONE;
    tl_tensor *old = tl_grad(owner);
    if (!value || !old) return tl_last_status();
    if (!given(old)) {
        if (is_recording() || !can_keep(value, owner)) value = graph_ops.copy_like(value, owner);
        if (!value) return tl_last_status();
        graph_lock(); /* another thread's pass may have come first */
        old = owner->history.grad;
        if (!old) owner->history.grad = tl_retain(value);
        tl_retain(old);
        graph_unlock();
        if (!old) return TL_OK;
        old = scope_adopt(old);
    }
    if (tl_grad_enabled() || (is_sparse(old) && !is_sparse(value)))
        return tl_set_grad(owner, graph_ops.add(old, value));
    LOCK(q, queue_of(old->device)); /* so that no other thread's pass comes between the sum and its write */
    return graph_ops.add_in_place(old, value) ? TL_OK : tl_last_status();
}

static tl_status accumulate(task *t, int output) {
    node_output *slot = &t->node->outputs[output];
    tl_tensor *owner = slot->keeper ? keeper_of(slot) : NULL;
    tl_status status = TL_OK;
    if (owner && owner->history.requires_grad) {
        int64_t mark = begin_step();
        (void)add_to_grad(owner, &t->grads[output], is_leaf_node(t->node));
        status = end_step(mark);
        if (status == TL_OK) status = run_hooks(slot, TL_HOOK_ACCUMULATED, &owner);
    }
    tl_release(owner);
    return status;
}

static tl_status accumulate_between_hooks(task *t) {
    TRY(run_prehooks(t->node, t->grads));
    int64_t mark = scope_open();
    tl_tensor *grad = scope_adopt(tl_retain(t->grads[0]));
    tl_status status = given(grad) ? accumulate(t, 0) : TL_OK;
    if (status == TL_OK) status = run_node_hooks(t->node, &grad, t->needs, t->grads); /* it has no inputs */
    scope_close(mark, NULL);
    return status;
}

/* An output's gradient is complete: its hooks see it, and then whoever asked for it gets it. */
static tl_status complete_output(engine *e, task *t, int output) {
    TRY(run_hooks(&t->node->outputs[output], TL_HOOK_GRADIENT, &t->grads[output]));
    bool asked_for = e->tasks.wants_all;
    for (int64_t i = 0; t->wanted && i < e->inputs.count; i++) {
        if (e->targets[i].node != t->node || e->targets[i].output != output) continue;
        asked_for = true;
        if (e->caught) e->caught[i] = tl_retain(t->grads[output]);
    }
    if (!asked_for || e->caught) return TL_OK;
    return is_leaf_node(t->node) && t->node->hooks ? accumulate_between_hooks(t) : accumulate(t, output);
}

static tl_status deliver_all(const engine *e, const task *t, tl_tensor *const *results) {
    const tl_node *node = t->node;
    for (int i = 0; i < node->input_count; i++) {
        if (!t->needs[i]) continue;
        bool has_nan = false;
        if (checks_for_nan() && results[i] && given(results[i])) TRY(graph_ops.has_nan(results[i], &has_nan));
        if (has_nan)
            return tl_fail(TL_ERR_AUTOGRAD, "the gradient of %s returned nan values for its input %d", node->name, i);
        if (node->custom) TRY(check_device(&t->next[i]->node->outputs[node->inputs[i].output], results[i], node->name));
        TRY(deliver(e, t->next[i], node->inputs[i].output, results[i], node->name));
    }
    return TL_OK;
}

static void drop_grads(task *t) {
    for (int i = 0; i < t->node->output_count; i++) {
        tl_release(t->grads[i]);
        t->grads[i] = TL_NONE;
    }
}

/* The gradients and saved tensors go before the call ends, so that its kernels see them as dead. */
static tl_status run_node(const engine *e, task *t) {
    tl_node *node = t->node;
    tl_tensor *few[8] = {0}, **results = few;
    if (node->input_count > COUNT_OF(few) && !(results = (tl_tensor **)calloc(node->input_count, sizeof(tl_tensor *))))
        return fail_no_memory(node->input_count * sizeof(tl_tensor *));
    tl_status status = TL_OK;
    if (node->custom)
        status = node->custom(node->context, node, (tl_tensors){node->output_count, t->grads}, t->needs, results);

    int64_t mark = begin_step();
    if (node->rule) call_is_gradient(node->name, node->sequence);
    for (int i = 0; node->custom && i < node->input_count; i++) scope_adopt(results[i]);
    if (node->rule) node->rule(&(backward){node, t->needs, t->grads, node->attrs}, t->grads[0], results);
    if (status == TL_OK && node->hooks) status = run_node_hooks(node, t->grads, t->needs, results);
    if (status == TL_OK) (void)deliver_all(e, t, results);
    drop_grads(t);
    if (!e->options.retain_graph) free_saved(node);
    if (results != few) free((void *)results);
    if (end_step(mark) != TL_OK) status = tl_last_status();
    if (status == TL_OK || !node->note || status == TL_ERR_CALLBACK) return status;
    return tl_fail(status, "%s\nThe forward call of %s was made here:\n%s", tl_last_error(), node->name, node->note);
}

static bool has_any_grad(const task *t) {
    for (int i = 0; i < t->node->output_count; i++)
        if (given(t->grads[i])) return true;
    return false;
}

static tl_status run_task(engine *e, task *t) {
    for (int i = 0, is_used = has_any_grad(t); is_used && i < t->node->output_count; i++) {
        if (given(t->grads[i]))
            TRY(complete_output(e, t, i));
        else
            TRY(run_hooks(&t->node->outputs[i], TL_HOOK_GRADIENT, &t->grads[i]));
    }
    if (t->runs && t->node->hooks && has_any_grad(t)) TRY(run_prehooks(t->node, t->grads));
    if (t->runs && has_any_grad(t)) TRY(run_node(e, t));
    drop_grads(t);
    for (int i = 0; i < t->node->input_count; i++)
        if (t->needs[i] && --t->next[i]->waiting == 0) push_ready(&e->tasks, t->next[i]);
    return TL_OK;
}

static tl_status mark_targets(engine *e) {
    for (int64_t i = 0; i < e->inputs.count; i++) {
        if (!e->inputs.items[i]) return tl_last_status();
        e->targets[i] = edge_of(e->inputs.items[i]);
        if (!takes_grad(e->inputs.items[i]))
            return tl_fail(TL_ERR_AUTOGRAD, "input %d, whose gradient was asked for, does not require grad", (int)i);
        task *t = task_for(&e->tasks, e->targets[i].node);
        if (!t) return TL_ERR_MEMORY;
        t->wanted = true;
        if (i == 0 || t->node->sequence < e->tasks.oldest_wanted) e->tasks.oldest_wanted = t->node->sequence;
        if (!e->caught && !t->node->outputs[e->targets[i].output].keeper) TRY(tl_retain_grad(e->inputs.items[i]));
    }
    return TL_OK;
}

static tl_tensor *seed_for(tl_tensor *output, tl_tensor *seed) {
    if (seed && given(seed) && !same_shape(seed, output))
        return tl_fail(TL_ERR_SHAPE, "a gradient of shape %s was given for an output of shape %s", shape_str(seed),
                       shape_str(output)),
               NULL;
    if (seed && is_complex(output->dtype) != is_complex(tl_dtype_of(seed))) {
        tl_fail(TL_ERR_AUTOGRAD,
                given(seed) ? "a gradient must be complex if its output is, and else real, but the output is %s"
                            : "grad can be implicitly created only for real scalar outputs, but this one is %s",
                dtype_str(output));
        return NULL;
    }
    if (given(seed)) return seed;
    if (numel(output) != 1) {
        tl_fail(TL_ERR_AUTOGRAD,
                "grad can be implicitly created only for scalar outputs, but this one has shape %s; "
                "pass a gradient, or reduce it first",
                shape_str(output));
        return NULL;
    }
    tl_tensor *one = exec_empty(sizes(output), output->dtype, output->device);
    return exec_copy(one, tl_integer(1)) == TL_OK ? one : NULL;
}

static tl_status start(engine *e, tl_tensors outputs, tl_tensors seeds) {
    if (seeds.count != outputs.count)
        return tl_fail(TL_ERR_ARGUMENT, "%d gradients were given for %d outputs", (int)seeds.count, (int)outputs.count);
    TRY(mark_targets(e));
    for (int64_t i = 0; i < outputs.count; i++) {
        if (!outputs.items[i]) return tl_last_status();
        edge root = edge_of(outputs.items[i]);
        if (!takes_grad(outputs.items[i]))
            return tl_fail(TL_ERR_AUTOGRAD, "output %d does not require grad and does not have a grad_fn", (int)i);
        tl_tensor *seed = seed_for(outputs.items[i], seeds.items[i]);
        task *t = seed ? task_for(&e->tasks, root.node) : NULL;
        if (!t) return tl_last_status();
        TRY(pass_search(&e->tasks, t));
        TRY(check_device(&root.node->outputs[root.output], seed, "the caller"));
        TRY(deliver(e, t, root.output, seed, "the caller"));
    }
    for (int64_t i = 0; i < e->tasks.capacity; i++) {
        task *t = e->tasks.table[i];
        if (t && t->waiting == 0 && (t->runs || t->wanted || e->tasks.wants_all)) push_ready(&e->tasks, t);
    }
    return TL_OK;
}

static tl_status run_pass(engine *e, tl_tensors outputs, tl_tensors seeds) {
    e->targets = calloc(e->inputs.count + 1, sizeof(edge));
    if (!e->targets) return fail_no_memory(e->inputs.count * sizeof(edge));
    outer_frame outer = frame_push();
    bool was_enabled = tl_set_grad_enabled(e->options.create_graph);
    autocast_state autocast = autocast_suspend();

    int64_t mark = begin_step();
    tl_status status = start(e, outputs, seeds);
    if (end_step(mark) != TL_OK) status = tl_last_status();
    for (task *t; status == TL_OK && (t = pop_ready(&e->tasks));) status = run_task(e, t);
    pass_free(&e->tasks);
    free(e->targets);

    autocast_resume(autocast);
    tl_set_grad_enabled(was_enabled);
    return frame_pop(outer, status == TL_OK && !e->transposes ? tl_flush() : status);
}

tl_status tl_backward_from(tl_tensors outputs, tl_tensors seeds, tl_tensors inputs, tl_backward_options options) {
    return run_pass(&(engine){.tasks.wants_all = inputs.count == 0, .options = options, .inputs = inputs}, outputs,
                    seeds);
}

tl_status tl_backward(tl_tensor *loss) {
    return tl_backward_from(TL_TENSORS(loss), TL_TENSORS(TL_NONE), (tl_tensors){0}, (tl_backward_options){0});
}

static tl_tensors catch_gradients(engine *e, tl_tensors outputs, tl_tensors seeds) {
    tl_tensors result = {e->inputs.count, e->caught = (tl_tensor **)calloc(e->inputs.count + 1, sizeof(tl_tensor *))};
    if (!e->caught) return fail_no_memory(result.count * sizeof(tl_tensor *)), (tl_tensors){0};
    for (int64_t i = 0; i < result.count; i++) e->caught[i] = TL_NONE;
    if (run_pass(e, outputs, seeds) == TL_OK) return scope_adopt_list(result);
    tl_release_list(result);
    return (tl_tensors){0};
}

tl_tensors tl_gradients(tl_tensors outputs, tl_tensors seeds, tl_tensors inputs, tl_backward_options options) {
    return catch_gradients(&(engine){.options = options, .inputs = inputs}, outputs, seeds);
}

tl_tensors transposed_gradients(tl_tensors outputs, tl_tensors seeds, tl_tensors inputs, bool create_graph) {
    return catch_gradients(&(engine){.options = {true, create_graph}, .inputs = inputs, .transposes = true}, outputs,
                           seeds);
}
