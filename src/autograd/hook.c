/* Hooks on nodes and on their outputs. */
#include <stdlib.h>

#include "autograd/graph.h"
#include "core/scope.h"

void tl_hook_remove(tl_hook *hook) {
    if (!hook) return;
    graph_lock();
    bool first_time = hook->fn != NULL;
    hook->fn = NULL;
    graph_unlock();
    if (first_time && hook->free_context) call_deleter(hook->free_context, hook->context);
}

void tl_hook_free(tl_hook *hook) {
    if (hook && --hook->refs == 0) free(hook);
}

void tl_hook_tell_unused(tl_hook *hook) {
    if (hook) hook->is_told_unused = true;
}

bool has_hooks(const node_output *output) {
    if (!output->hooks) return false;
    graph_lock();
    const tl_hook *hook = output->hooks;
    while (hook && !hook->fn) hook = hook->next;
    graph_unlock();
    return hook != NULL;
}

void free_hooks(tl_hook *first) {
    for (tl_hook *hook = first, *next; hook; hook = next) {
        next = hook->next;
        tl_hook_remove(hook);
        tl_hook_free(hook);
    }
}

/* Appends, and prunes the removed hooks that have no handle left and that no pass is running. */
static void append(tl_hook **link, tl_hook *hook) {
    graph_lock();
    while (*link) {
        tl_hook *old = *link;
        if (old->fn || old->refs > 1) {
            link = &old->next;
        } else {
            *link = old->next;
            free(old);
        }
    }
    *link = hook;
    graph_unlock();
}

tl_hook *tl_add_hook(tl_tensor *t, tl_hook_time when, tl_hook_fn fn, void *context, void (*free_context)(void *)) {
    edge source = takes_grad(t) ? edge_of(t) : (edge){0};
    tl_hook *hook = NULL;
    if (t && !tl_requires_grad(t))
        tl_fail(TL_ERR_AUTOGRAD, "register_hook: the tensor does not require grad, so it has no gradient to hook");
    else if (t && when == TL_HOOK_ACCUMULATED && !tl_is_leaf(t))
        tl_fail(TL_ERR_AUTOGRAD, "register_post_accumulate_grad_hook: the tensor is not a leaf");
    else if (t && !(hook = malloc(sizeof *hook)))
        fail_no_memory(sizeof *hook);
    if (!hook) {
        if (free_context) call_deleter(free_context, context);
        return NULL;
    }
    *hook = (tl_hook){
        .refs = source.node ? 2 : 1, .when = when, .fn = fn, .context = context, .free_context = free_context};
    if (source.node)
        append(&source.node->outputs[source.output].hooks, hook);
    else
        tl_hook_remove(hook); /* no gradient will come */
    return hook;
}

static tl_hook *add_to_node(tl_node *node, tl_hook made) {
    tl_hook *hook = node ? malloc(sizeof *hook) : NULL;
    if (!hook) {
        node ? fail_no_memory(sizeof *hook) : tl_fail(TL_ERR_ARGUMENT, "register_hook: there is no node");
        if (made.free_context) call_deleter(made.free_context, made.context);
        return NULL;
    }
    *hook = made;
    append(&node->hooks, hook);
    return hook;
}

tl_hook *tl_add_node_hook(tl_node *node, tl_node_hook_fn fn, void *context, void (*free_context)(void *)) {
    return add_to_node(node, (tl_hook){2, TL_HOOK_ACCUMULATED, {.node_fn = fn}, context, free_context, NULL, false});
}

tl_hook *tl_add_node_prehook(tl_node *node, tl_node_hook_fn fn, void *context, void (*free_context)(void *)) {
    return add_to_node(node, (tl_hook){2, TL_HOOK_GRADIENT, {.node_fn = fn}, context, free_context, NULL, false});
}

/* The hook after `hook`, or the first, with a reference that keeps it in the list. Gives up the one to `hook`. */
static tl_hook *advance(tl_hook *const *first, tl_hook *hook) {
    graph_lock();
    tl_hook *next = hook ? hook->next : *first;
    if (next) next->refs++;
    graph_unlock();
    tl_hook_free(hook);
    return next;
}

tl_status run_hooks(node_output *output, tl_hook_time when, tl_tensor **value) {
    if (!output->hooks) return TL_OK;
    for (tl_hook *hook = advance(&output->hooks, NULL); hook; hook = advance(&output->hooks, hook)) {
        tl_hook_fn fn = hook->fn;
        if (!fn || hook->when != when || !(given(*value) || hook->is_told_unused)) continue;
        tl_tensor *replacement = NULL;
        tl_status status = fn(hook->context, *value, &replacement);
        if (status == TL_OK && replacement && !given(*value))
            status = tl_fail(TL_ERR_AUTOGRAD, "backward: a hook that is given None cannot replace it with a gradient");
        if (status == TL_OK && replacement &&
            (!given(replacement) || !same_shape(replacement, *value) || replacement->dtype != (*value)->dtype ||
             !same_device(replacement->device, (*value)->device)))
            status = tl_fail(TL_ERR_AUTOGRAD,
                             "backward: a hook changed a %s gradient of shape %s on %s into a %s one of shape %s on %s",
                             dtype_str(*value), shape_str(*value), device_str((*value)->device),
                             tl_dtype_name(tl_dtype_of(replacement)), ints_str(tl_sizes(replacement)),
                             device_str(tl_device_of(replacement)));
        if (replacement) tl_release(status == TL_OK ? *value : replacement);
        if (status != TL_OK) return tl_hook_free(hook), status;
        if (replacement) *value = replacement;
    }
    return TL_OK;
}

/* Gives a rule's results the shapes and dtypes of the inputs, as a hook expects them. */
static tl_status fit_results(const tl_node *node, const bool *needs, tl_tensor **results) {
    for (int i = 0; i < node->input_count; i++) {
        if (!needs[i]) results[i] = TL_NONE;
        if (!given(results[i])) continue;
        const node_output *input = &node->inputs[i].node->outputs[node->inputs[i].output];
        results[i] = graph_ops.fit(results[i], as_ints(&input->size), input->dtype, input->device);
        if (!results[i]) return tl_last_status();
    }
    return TL_OK;
}

/* The open scope owns what the hooks put in `results`. */
static tl_status call_node_hooks(tl_node *node, tl_hook_time when, tl_tensors got, tl_tensor **results, int count) {
    for (tl_hook *hook = advance(&node->hooks, NULL); hook; hook = advance(&node->hooks, hook)) {
        tl_node_hook_fn fn = hook->node_fn;
        if (!fn || hook->when != when) continue;
        tl_tensor **replacements = (tl_tensor **)scope_alloc(count + 1, sizeof(tl_tensor *));
        outer_frame outer = frame_push();
        tl_status status = frame_pop(
            outer, replacements ? fn(hook->context, got, (tl_tensors){count, results}, replacements) : TL_ERR_MEMORY);
        for (int i = 0; replacements && i < count; i++)
            if (replacements[i]) results[i] = scope_adopt(replacements[i]);
        if (status != TL_OK) return tl_hook_free(hook), status;
    }
    return TL_OK;
}

tl_status run_node_hooks(tl_node *node, tl_tensor *const *grads, const bool *needs, tl_tensor **results) {
    TRY(fit_results(node, needs, results));
    return call_node_hooks(node, TL_HOOK_ACCUMULATED, (tl_tensors){node->output_count, grads}, results,
                           node->input_count);
}

/* A rule relies on the kinds of its gradients, and on their being there. */
static tl_status replace_gradient(const node_output *output, tl_tensor **grad, tl_tensor *replacement) {
    if (replacement == *grad) return TL_OK;
    if (given(replacement) &&
        (!same_ints(sizes(replacement), as_ints(&output->size)) || replacement->dtype != output->dtype ||
         !same_device(replacement->device, output->device)))
        return tl_fail(TL_ERR_AUTOGRAD, "backward: a prehook changed the shape, dtype or device of a gradient");
    tl_release(*grad);
    *grad = tl_retain(replacement);
    return TL_OK;
}

tl_status run_prehooks(tl_node *node, tl_tensor **grads) {
    int64_t mark = scope_open();
    int count = node->output_count;
    tl_tensor **now = (tl_tensor **)scope_alloc(count, sizeof(tl_tensor *));
    if (now) memcpy((void *)now, (const void *)grads, count * sizeof(tl_tensor *));
    tl_status status =
        now ? call_node_hooks(node, TL_HOOK_GRADIENT, (tl_tensors){count, now}, now, count) : TL_ERR_MEMORY;
    for (int i = 0; i < count && status == TL_OK; i++) status = replace_gradient(&node->outputs[i], &grads[i], now[i]);
    scope_close(mark, NULL);
    return status;
}

static int visit_list(const tl_hook *hook, void (*free_context)(void *), int (*visit)(void *, void *), void *state) {
    int result = 0;
    for (; hook && !result; hook = hook->next)
        if (hook->fn && hook->free_context == free_context) result = visit(hook->context, state);
    return result;
}

int tl_visit_node(tl_node *node, void (*free_context)(void *), int (*visit)(void *context, void *state), void *state) {
    if (node->refs != 1) return 0;
    int result = visit_list(node->hooks, free_context, visit, state);
    for (int i = 0; i < node->output_count && !result; i++)
        result = visit_list(node->outputs[i].hooks, free_context, visit, state);
    return !result && node->free_context == free_context ? visit(node->context, state) : result;
}

int tl_visit_hooks(tl_tensor *t, tl_hook_fn fn, int (*visit)(void *context, void *state), void *state) {
    const tl_node *node = t->history.node;
    if (t->refs != 1 || !node || node->refs != 1) return 0;
    int result = 0;
    for (const tl_hook *hook = node->outputs[t->history.output].hooks; hook && !result; hook = hook->next)
        if (hook->fn == fn) result = visit(hook->context, state);
    return result;
}
