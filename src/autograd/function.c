/* Custom functions: nodes whose gradient the user writes. */
#include <stdlib.h>

#include "autograd/graph.h"
#include "core/scope.h"

static bool contains(tl_tensors list, const tl_tensor *t) {
    for (int64_t i = 0; i < list.count; i++)
        if (list.items[i] == t) return true;
    return false;
}

static bool shares_memory(tl_tensors list, const tl_tensor *t) {
    for (int64_t i = 0; i < list.count; i++)
        if (given(list.items[i]) && list.items[i]->storage == t->storage) return true;
    return false;
}

static tl_status check_function(const tl_function *f) {
    recording now = stop_recording();
    resume_recording(&(recording){false, now.forward});
    bool has_tangents = is_recorded(f->inputs);
    resume_recording(&now);
    if (has_tangents)
        return tl_fail(TL_ERR_UNSUPPORTED, "%s is a custom function, and has no rule for forward mode", f->name);
    const tl_tensors lists[] = {f->inputs, f->outputs, f->written, f->saved};
    for (int i = 0; i < COUNT_OF(lists); i++)
        if (contains(lists[i], NULL)) return tl_last_status();
    for (int64_t i = 0; i < f->written.count; i++) {
        if (!given(f->written.items[i]) || !contains(f->outputs, f->written.items[i]))
            return tl_fail(TL_ERR_AUTOGRAD, "%s: a tensor that is marked as dirty must also be returned", f->name);
        TRY(check_writable(f->written.items[i], is_recorded(f->inputs)));
        ++*version_of(f->written.items[i]);
    }
    return TL_OK;
}

/* An input that is returned as it is must be saved as the input that it is, not as the output. */
static tl_node *function_node(const tl_function *f, tl_tensor **results) {
    for (int64_t i = 0; i < f->outputs.count; i++) {
        tl_tensor *output = f->outputs.items[i];
        results[i] = contains(f->inputs, output) && given(output) && !contains(f->written, output)
                         ? tensor_alias(output)
                         : output;
        if (!results[i]) return NULL;
    }
    tl_node *node = node_new(
        (tl_tensors){f->outputs.count, results},
        &(node_spec){.inputs = f->inputs, .saved = f->saved, .attrs = f->name, .attr_bytes = strlen(f->name) + 1});
    if (!node) return NULL;
    node->name = node->attrs;
    node->custom = f->backward;
    node->context = f->context;
    return node;
}

static tl_status attach_outputs(const tl_function *f, tl_node *node, tl_tensor **results) {
    for (int i = 0; i < f->outputs.count; i++) {
        tl_tensor *output = f->outputs.items[i];
        if (!given(output) || !is_inexact(output->dtype)) continue;
        int first = 0;
        while (f->outputs.items[first] != output) first++;
        if (first < i) { /* a tensor that is returned twice stays one */
            results[i] = results[first];
            continue;
        }
        tl_tensor *fresh = tensor_alias(output);
        if (!fresh) return tl_last_status();
        set_history(fresh, (edge){node, i});
        if (contains(f->written, output)) {
            TRY(rebase_history(output, fresh));
        } else {
            if (shares_memory(f->inputs, output)) fresh->history.view_kind = CUSTOM_VIEW;
            results[i] = fresh;
        }
    }
    return TL_OK;
}

tl_tensors tl_record_function(const tl_function *f) {
    int64_t mark = scope_open(), count = f->outputs.count;
    tl_tensor **results = (tl_tensor **)calloc(count + 1, sizeof(tl_tensor *));
    tl_status status = results ? check_function(f) : fail_no_memory(count * sizeof(tl_tensor *));
    tl_node *node = NULL;
    if (results && status == TL_OK && is_recorded(f->inputs)) {
        node = function_node(f, results);
        status = node ? attach_outputs(f, node, results) : tl_last_status();
    } else if (results && status == TL_OK && count > 0) {
        memcpy((void *)results, (const void *)f->outputs.items, count * sizeof(tl_tensor *));
    }
    for (int64_t i = 0; results && i < count && status == TL_OK; i++) tl_retain(results[i]);
    if (node)
        node->free_context = f->free_context;
    else if (f->free_context)
        call_deleter(f->free_context, f->context);
    tl_node_release(node);
    scope_close(mark, NULL);
    if (status != TL_OK) return free((void *)results), (tl_tensors){0};
    return scope_adopt_list((tl_tensors){count, results});
}
