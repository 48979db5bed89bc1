/* What a program may ask of a node. */
#include "autograd/graph.h"
#include "core/scope.h"

const char *tl_node_name(const tl_node *node) { return node->name; }
int tl_node_input_count(const tl_node *node) { return node->input_count; }

tl_node *tl_node_next(const tl_node *node, int input, int *output) {
    edge next = input >= 0 && input < node->input_count ? node->inputs[input] : (edge){0};
    *output = next.output;
    return next.node;
}

tl_tensor *tl_node_leaf(tl_node *node) {
    tl_tensor *leaf = is_leaf_node(node) ? keeper_of(node->outputs) : NULL;
    return leaf ? scope_adopt(leaf) : TL_NONE;
}

void *tl_node_context(const tl_node *node, tl_backward_fn fn) { return node->custom == fn ? node->context : NULL; }

tl_status tl_set_node_context(tl_node *node, void *context, void (*free_context)(void *)) {
    if (node->custom || node->context) {
        if (free_context) call_deleter(free_context, context);
        return tl_fail(TL_ERR_ARGUMENT, "%s has a context already", node->name);
    }
    node->context = context;
    node->free_context = free_context;
    return TL_OK;
}

int tl_saved_count(const tl_node *node) { return node->saved_count; }

int64_t tl_saved_role(const tl_node *node, int index) {
    if (index < 0 || index >= node->saved_count) return TL_ABSENT;
    const saved_tensor *s = &node->saved[index];
    return s->own ? -1 - s->source.output : s->input >= 0 ? s->input : TL_ABSENT;
}
