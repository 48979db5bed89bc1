/* Making nodes, what they save, and freeing them. */
#include <pthread.h>
#include <stdlib.h>

#include "autograd/forward.h"
#include "core/scope.h"
#include "core/small.h"

static _Atomic uint64_t sequence = 1;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local const tl_save_hooks *save_hooks;
static char *(*_Atomic describe_node)(void);
static atomic_bool check_nan_in_grads;

/* Nodes that wait to be freed. Working through a list keeps the stack flat however deep the graph is. */
static _Thread_local struct {
    bool busy;
    tl_node *first;
} doomed;

void graph_lock(void) { pthread_mutex_lock(&lock); }
void graph_unlock(void) { pthread_mutex_unlock(&lock); }
__attribute__((constructor)) static void survive_fork(void) { pthread_atfork(graph_lock, graph_unlock, graph_unlock); }

uint64_t next_sequence(void) { return atomic_load_explicit(&sequence, memory_order_relaxed); }
uint64_t tl_next_node_number(void) { return next_sequence(); }
bool tl_is_tracked(tl_tensor *t) { return is_recorded(TL_TENSORS(t)); }
void tl_set_save_hooks(const tl_save_hooks *hooks) { save_hooks = hooks; }
bool checks_for_nan(void) { return check_nan_in_grads; }

void tl_set_anomaly_detection(char *(*describe)(void), bool check_nan) {
    describe_node = describe;
    check_nan_in_grads = describe && check_nan;
}

tl_node *tl_node_retain(tl_node *node) {
    if (node) node->refs++;
    return node;
}

void free_saved(tl_node *node) {
    for (saved_tensor *s = node->saved; s < node->saved + node->saved_count; s++) {
        saved_tensor old = *s;
        *s = (saved_tensor){.value = given(old.value) ? NULL : TL_NONE,
                            .source.output = old.source.output,
                            .own = old.own,
                            .input = old.input};
        tl_release(old.value);
        tl_release(old.original);
        tl_node_release(old.source.node);
        if (old.packed) call_deleter(old.free_packed, old.packed);
    }
}

void tl_node_release(tl_node *node) {
    if (!node || --node->refs > 0) return;
    node->next_to_free = doomed.first;
    doomed.first = node;
    if (doomed.busy) return;
    doomed.busy = true;
    while ((node = doomed.first)) {
        doomed.first = node->next_to_free;
        free_saved(node);
        for (int i = 0; i < node->input_count; i++) {
            tl_release(node->leaves[i]);
            tl_node_release(node->inputs[i].node);
        }
        for (int i = 0; i < node->output_count; i++) {
            free_hooks(node->outputs[i].hooks);
            free_tangents(&node->outputs[i]);
        }
        free_hooks(node->hooks);
        if (node->free_context) call_deleter(node->free_context, node->context);
        free(node->note);
        small_free(node, node->bytes);
    }
    doomed.busy = false;
}

/* A tensor of the library's own, which no scope owns. */
static tl_tensor *unowned_alias(const tl_tensor *t) {
    int scopes = this_call.scopes;
    this_call.scopes = 0;
    tl_tensor *alias = tensor_alias(t);
    this_call.scopes = scopes;
    return alias;
}

static tl_status pack(saved_tensor *s) {
    const tl_save_hooks *hooks = save_hooks;
    outer_frame outer = frame_push();
    save_hooks = NULL;
    s->unpack = hooks->unpack;
    s->free_packed = hooks->free_packed;
    s->packed = hooks->pack(hooks->context, s->value);
    save_hooks = hooks;
    tl_release(s->value);
    s->value = NULL;
    return frame_pop(outer, s->packed ? TL_OK : failed_status());
}

static tl_status save(saved_tensor *s, tl_tensor *t, tl_tensors outputs, const node_spec *how) {
    *s = (saved_tensor){.value = t && given(t) ? unowned_alias(t) : t, .input = -1};
    if (!s->value) return tl_last_status();
    if (!given(t)) return TL_OK;
    s->version = *version_of(t);
    for (int i = 0; i < outputs.count && !s->own; i++) {
        s->own = outputs.items[i] == t;
        s->source.output = i;
    }
    if (!s->own) s->source = edge_of(t);
    for (int i = 0; i < how->inputs.count && s->input < 0; i++)
        if (how->inputs.items[i] == t) s->input = i;
    tl_node_retain(s->source.node);
    if (save_hooks && !t->is_number) return pack(s);
    if (!s->own && (!how->rule || (s->source.node && is_leaf_node(s->source.node)))) s->original = tl_retain(t);
    return TL_OK;
}

static void describe_output(node_output *output, const tl_tensor *t) {
    output->dtype = tl_dtype_of(t);
    output->device = tl_device_of(t);
    output->hooks = NULL;
    output->keeper = NULL;
    output->tangents = NULL;
    const storage_copies *copies = t && given(t) ? t->storage->copies : NULL;
    for (int i = 0; i < TL_MAX_LEVELS; i++)
        output->mapped_at[i] = copies && i < copies->count ? copies->along[i].level.number : 0;
    output->size.count = tl_ndim(t);
    memcpy(output->size.items, tl_sizes(t).items, output->size.count * sizeof(int64_t));
}

static uint64_t oldest_leaf_behind(const tl_node *node) {
    uint64_t oldest = NO_LEAF;
    for (const edge *input = node->inputs; input < node->inputs + node->input_count; input++)
        if (input->node && input->node->oldest_leaf < oldest) oldest = input->node->oldest_leaf;
    return oldest == NO_LEAF || tl_grad_enabled() ? oldest : NO_LEAF;
}

tl_node *node_new(tl_tensors outputs, const node_spec *how) {
    size_t attr_bytes = round_up((int64_t)how->attr_bytes, sizeof(int64_t));
    size_t bytes = sizeof(tl_node) + attr_bytes + how->inputs.count * (sizeof(edge) + sizeof(tl_tensor *)) +
                   outputs.count * sizeof(node_output) + how->saved.count * sizeof(saved_tensor);
    tl_node *node = small_new(bytes);
    if (!node) return NULL;
    *node = (tl_node){.refs = 1, .bytes = bytes, .name = "view", .rule = how->rule, .attrs = node + 1};
    node->inputs = (edge *)((char *)node->attrs + attr_bytes);
    node->leaves = (tl_tensor **)(node->inputs + how->inputs.count);
    node->outputs = (node_output *)(node->leaves + how->inputs.count);
    node->saved = (saved_tensor *)(node->outputs + outputs.count);
    if (how->attr_bytes) memcpy(node->attrs, how->attrs, how->attr_bytes);
    for (; node->input_count < how->inputs.count; node->input_count++) {
        tl_tensor *input = how->inputs.items[node->input_count];
        tl_node *source = tl_node_retain((node->inputs[node->input_count] = edge_of(input)).node);
        node->leaves[node->input_count] = source && is_leaf_node(source) ? tl_retain(input) : NULL;
    }
    for (; node->output_count < outputs.count; node->output_count++)
        describe_output(&node->outputs[node->output_count], outputs.items[node->output_count]);
    for (int i = 0; i < how->saved.count; i++)
        if (save(&node->saved[node->saved_count++], how->saved.items[i], outputs, how) != TL_OK)
            return tl_node_release(node), NULL;
    node->sequence = sequence++;
    node->oldest_leaf = how->inputs.count || how->rule ? oldest_leaf_behind(node) : node->sequence;
    char *(*describe)(void) = describe_node;
    if (describe && how->inputs.count) {
        outer_frame outer = frame_push();
        node->note = describe();
        frame_pop(outer, TL_OK);
    }
    return node;
}

bool is_recorded(tl_tensors inputs) {
    for (int64_t i = 0; i < inputs.count; i++) {
        if (!inputs.items[i] || !given(inputs.items[i])) continue;
        const tensor_history *history = &inputs.items[i]->history;
        if ((!history->node && !history->base) || !needs_grad(inputs.items[i])) continue;
        recording now = current_recording();
        if (now.backward || (now.forward && now.forward & tangent_levels(&history->node->outputs[history->output])))
            return true;
    }
    return false;
}

tl_status record_node(tl_tensors outputs, const node_spec *how) {
    bool differentiable = false;
    for (int64_t i = 0; i < outputs.count; i++) {
        if (!outputs.items[i]) return tl_last_status();
        differentiable |= given(outputs.items[i]) && is_inexact(outputs.items[i]->dtype);
    }
    if (!differentiable || !is_recorded(how->inputs)) return TL_OK;
    tl_node *node = node_new(outputs, how);
    if (!node) return tl_last_status();
    for (int i = 0; i < outputs.count; i++)
        if (given(outputs.items[i]) && is_inexact(outputs.items[i]->dtype))
            set_history(outputs.items[i], (edge){node, i});
    tl_status status = current_recording().forward ? push_tangents(node) : TL_OK;
    tl_node_release(node);
    return status;
}

tl_status move_saved_result(tl_tensor *result, tl_tensor *holder) {
    tl_node *node = result->history.node;
    for (int i = 0; node && i < node->saved_count; i++) {
        saved_tensor *s = &node->saved[i];
        if (!s->own || s->source.output != result->history.output || !s->value) continue;
        tl_tensor *alias = unowned_alias(holder);
        if (!alias) return tl_last_status();
        tl_release(s->value);
        s->value = alias;
        s->version = *version_of(alias);
    }
    return TL_OK;
}

static tl_tensor *unpack(const saved_tensor *s) {
    outer_frame outer = frame_push();
    tl_tensor *unpacked = s->unpack(s->packed);
    frame_pop(outer, unpacked ? TL_OK : failed_status());
    tl_tensor *alias = tensor_alias(unpacked);
    tl_release(unpacked);
    return alias;
}

/* Libraries that shard or quantise weights swap a leaf's `data` between the passes, and mean the gradient to see it. */
static tl_tensor *current_value(const saved_tensor *s) {
    const tl_tensor *now = s->original, *then = s->value;
    bool fits =
        now && then && same_shape(now, then) && now->dtype == then->dtype && same_device(now->device, then->device);
    return fits ? s->original : s->value;
}

tl_tensor *tl_saved(tl_node *node, int index) {
    if (index < 0 || index >= node->saved_count)
        return tl_fail(TL_ERR_INDEX, "%s saved %d tensors, so there is no number %d", node->name, node->saved_count,
                       index),
               NULL;
    const saved_tensor *s = &node->saved[index];
    if (!given(s->value)) return TL_NONE;
    if (!s->value && !s->packed) {
        tl_fail(
            TL_ERR_AUTOGRAD,
            "cannot go backward through the graph a second time: the first pass freed the tensors that %s had saved; "
            "pass retain_graph=True to the first",
            node->name);
        return NULL;
    }
    tl_tensor *value = current_value(s);
    if (value && *version_of(value) != s->version) {
        tl_fail(
            TL_ERR_AUTOGRAD,
            "a %s tensor of shape %s that the gradient of %s needs has been modified by an inplace operation (it is at "
            "version %u, and was saved at %u); change a clone of it, or use the op without the underscore",
            dtype_str(s->value), shape_str(s->value), node->name, (unsigned)*version_of(value), s->version);
        return NULL;
    }
    edge source = s->own ? (edge){node, s->source.output} : s->source;
    bool with_history = source.node && (is_recording() || node->custom);
    bool is_unchanged = value && value == s->original && (node->custom || edge_of(value).node == source.node);
    if (is_unchanged || (value && value == s->value && !with_history && !node->custom))
        return scope_adopt(tl_retain(value));
    tl_tensor *t = value ? tensor_alias(value) : unpack(s);
    if (t && with_history && is_inexact(t->dtype)) set_history(t, source);
    return t;
}

tl_tensor *keeper_of(node_output *output) {
    graph_lock();
    tl_tensor *keeper = output->keeper && tensor_try_retain(output->keeper) ? output->keeper : NULL;
    graph_unlock();
    return keeper;
}
