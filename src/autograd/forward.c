#include "autograd/forward.h"

#include <stdlib.h>

#include "core/autocast.h"
#include "core/scope.h"
#include "exec/exec.h"

/* It is on the list of its output, and on that of its level, which frees it at the latest. */
typedef struct tangent {
    tl_tensor *value;
    node_output *output;
    const void *level; /* the head of that list, which tells the thread too */
    struct tangent *next_of_output, *next_of_level, **place_in_level;
} tangent;

static _Thread_local struct {
    int count;
    tangent *first[TL_MAX_LEVELS];
} levels;

unsigned open_forward_levels(void) { return (1U << levels.count) - 1; }

tl_status check_forward_level(int level) {
    return level >= 0 && level < levels.count ? TL_OK
                                              : tl_fail(TL_ERR_AUTOGRAD, "level %d of forward mode is not open", level);
}

int tl_forward_begin(void) {
    if (levels.count == TL_MAX_LEVELS)
        return tl_fail(TL_ERR_UNSUPPORTED, "forward mode nests at most %d deep", TL_MAX_LEVELS), -1;
    int level = levels.count++;
    tl_set_forward_levels(current_recording().forward | 1U << level);
    return level;
}

/* Frees the first tangent of either kind of list, and says whether there was one. */
static bool free_first(tangent *const *first) {
    graph_lock();
    tangent *t = *first;
    if (t) {
        tangent **place = &t->output->tangents;
        while (*place != t) place = &(*place)->next_of_output;
        *place = t->next_of_output;
        if ((*t->place_in_level = t->next_of_level)) t->next_of_level->place_in_level = t->place_in_level;
    }
    graph_unlock();
    if (!t) return false;
    tl_release(t->value);
    free(t);
    return true;
}

void free_tangents(node_output *output) {
    while (output->tangents && free_first(&output->tangents)) continue;
}

tl_status tl_forward_end(void) {
    TRY(check_forward_level(levels.count - 1));
    while (free_first(&levels.first[levels.count - 1])) continue;
    levels.count--;
    tl_set_forward_levels(current_recording().forward);
    return TL_OK;
}

static tl_tensor *tangent_at(const node_output *output, int level) {
    if (!output->tangents) return NULL;
    graph_lock();
    const tangent *t = output->tangents;
    while (t && t->level != &levels.first[level]) t = t->next_of_output;
    graph_unlock();
    return t ? t->value : NULL;
}

unsigned tangent_levels(const node_output *output) {
    unsigned found = 0;
    for (int level = 0; output->tangents && level < levels.count; level++)
        found |= (tangent_at(output, level) != NULL) << level;
    return found;
}

tl_tensor *tangent_of(tl_tensor *t, int level) {
    (void)needs_grad(t); /* brings a view up to date */
    return t->history.node ? tangent_at(&t->history.node->outputs[t->history.output], level) : NULL;
}

static tl_status attach(node_output *output, int level, tl_tensor *value) {
    if (!value) return tl_last_status();
    tangent *t = malloc(sizeof *t), **first = &levels.first[level];
    if (!t) return fail_no_memory(sizeof *t);
    graph_lock();
    *t = (tangent){tl_retain(value), output, (const void *)first, output->tangents, *first, first};
    if (*first) (*first)->place_in_level = &t->next_of_level;
    *first = output->tangents = t;
    graph_unlock();
    return TL_OK;
}

tl_status copy_tangents(node_output *to, const node_output *from) {
    for (int level = 0; from->tangents && level < levels.count; level++)
        if (tangent_at(from, level)) TRY(attach(to, level, tangent_at(from, level)));
    return TL_OK;
}

static void no_grad(const backward *b, tl_tensor *g, tl_tensor **d) { (void)b, (void)g, (void)d; }

tl_status set_tangent(tl_tensor *t, int level, tl_tensor *value) {
    if (!t->history.node) {
        tl_node *node = node_new(TL_TENSORS(t), &(node_spec){.rule = no_grad});
        if (!node) return tl_last_status();
        set_history(t, (edge){node, 0});
        tl_node_release(node);
    }
    return attach(&t->history.node->outputs[t->history.output], level, value);
}

static const node_output *input_of(const tl_node *node, int i) {
    return node->inputs[i].node ? &node->inputs[i].node->outputs[node->inputs[i].output] : NULL;
}

/* Stands for the gradient of an output. No result depends on its values. */
static tl_tensor *zero_leaf(const node_output *like) {
    if (!is_inexact(like->dtype)) return TL_NONE;
    tl_tensor *zeros = exec_empty(as_ints(&like->size), like->dtype, like->device);
    return exec_copy(zeros, tl_integer(0)) == TL_OK && tl_set_requires_grad(zeros, true) == TL_OK ? zeros : NULL;
}

typedef struct {
    tl_tensor **leaves, **pulled, **seeds; /* for each output; for each input; and likewise */
    bool *needs;
    int count;          /* of the pairs that are left in `pulled` and `seeds` */
    bool needs_history; /* whether the tangents can get gradients */
} transposition;

static tl_status run_rule(tl_node *node, int level, transposition *t) {
    for (int i = 0; i < node->input_count; i++) {
        t->seeds[i] = input_of(node, i) ? tangent_at(input_of(node, i), level) : NULL;
        t->needs[i] = t->seeds[i] != NULL;
        t->needs_history |= t->needs[i] && takes_grad(t->seeds[i]);
    }
    for (int i = 0; i < node->output_count; i++)
        if (!(t->leaves[i] = zero_leaf(&node->outputs[i]))) return tl_last_status();
    node->rule(&(backward){node, t->needs, t->leaves, node->attrs}, t->leaves[0], t->pulled);
    for (int i = 0; i < node->input_count; i++) {
        if (!t->needs[i] || !given(t->pulled[i])) continue;
        const node_output *input = input_of(node, i);
        tl_tensor *fitted =
            t->pulled[i] ? graph_ops.fit(t->pulled[i], as_ints(&input->size), input->dtype, input->device) : NULL;
        if (!fitted) return tl_fail(TL_ERR_AUTOGRAD, "it gave no gradient, from which to work out its tangent");
        if (!takes_grad(fitted)) continue;
        t->pulled[t->count] = fitted;
        t->seeds[t->count++] = t->seeds[i];
    }
    return TL_OK;
}

/* Only the levels outside this one are on meanwhile, so that a tangent has their tangents in turn. */
static tl_status push_level(tl_node *node, int level, recording outer) {
    size_t size = sizeof(tl_tensor *);
    transposition t = {(tl_tensor **)scope_alloc(node->output_count, size),
                       (tl_tensor **)scope_alloc(node->input_count, size),
                       (tl_tensor **)scope_alloc(node->input_count, size),
                       scope_alloc(node->input_count, sizeof(bool)),
                       0,
                       node->oldest_leaf != NO_LEAF};
    if (!t.leaves || !t.pulled || !t.seeds || !t.needs) return TL_ERR_MEMORY;
    resume_recording(&(recording){true, outer.forward & ((1U << level) - 1)});
    TRY(run_rule(node, level, &t));
    int outputs = 0;
    for (int i = 0; i < node->output_count; i++)
        if (given(t.leaves[i])) t.leaves[outputs++] = t.leaves[i];
    tl_tensors found = transposed_gradients((tl_tensors){t.count, t.pulled}, (tl_tensors){t.count, t.seeds},
                                            (tl_tensors){outputs, t.leaves}, outer.backward && t.needs_history);
    if (!found.items) return tl_last_status();
    for (int i = 0, next = 0; i < node->output_count; i++) {
        if (!is_inexact(node->outputs[i].dtype)) continue;
        tl_tensor *leaf = t.leaves[next], *value = found.items[next++];
        TRY(attach(&node->outputs[i], level, given(value) ? value : tensor_alias(leaf)));
    }
    return TL_OK;
}

tl_status push_tangents(tl_node *node) {
    recording outer = current_recording();
    unsigned wanted = 0;
    for (int i = 0; i < node->input_count; i++) wanted |= input_of(node, i) ? tangent_levels(input_of(node, i)) : 0;
    autocast_state autocast = autocast_suspend();
    int64_t mark = scope_open();
    tl_status status = TL_OK;
    for (int level = 0; level < levels.count && status == TL_OK; level++)
        if ((wanted & outer.forward) >> level & 1) status = push_level(node, level, outer);
    scope_close(mark, NULL);
    autocast_resume(autocast);
    resume_recording(&outer);

    if (node->oldest_leaf == NO_LEAF) free_saved(node);
    for (edge *input = node->inputs; input < node->inputs + node->input_count; input++) {
        if (!input->node || (node->oldest_leaf != NO_LEAF && input->node->oldest_leaf != NO_LEAF)) continue;
        tl_node_release(input->node);
        *input = (edge){0};
    }
    return status;
}
