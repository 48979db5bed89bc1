#include "autograd/pass.h"

#include <stdlib.h>

static task **find(task **table, int64_t capacity, const tl_node *node) {
    uint64_t at = node->sequence * 0x9e3779b97f4a7c15U >> 32;
    while (table[at & (capacity - 1)] && table[at & (capacity - 1)]->node != node) at++;
    return &table[at & (capacity - 1)];
}

/* The table stays at most half full, and the heap, which follows it in memory, has room for every task. */
static bool grow(pass *p) {
    int64_t capacity = p->capacity ? 4 * p->capacity : 64;
    task **table = (task **)calloc(capacity + capacity / 2, sizeof(task *));
    if (!table) return fail_no_memory(capacity * sizeof(task *)), false;
    for (int64_t i = 0; i < p->capacity; i++)
        if (p->table[i]) *find(table, capacity, p->table[i]->node) = p->table[i];
    free((void *)p->table);
    p->table = table;
    p->ready = table + capacity;
    p->capacity = capacity;
    return true;
}

task *task_for(pass *p, tl_node *node) {
    if (2 * p->count >= p->capacity && !grow(p)) return NULL;
    task **place = find(p->table, p->capacity, node);
    if (*place) return *place;
    size_t bytes = sizeof(task) + node->input_count * (sizeof(task *) + 1) + node->output_count * sizeof(tl_tensor *);
    task *t = calloc(1, bytes);
    if (!t) return fail_no_memory(bytes), NULL;
    t->node = tl_node_retain(node);
    t->next = (task **)(t + 1);
    t->grads = (tl_tensor **)(t->next + node->input_count);
    t->needs = (bool *)(t->grads + node->output_count);
    for (int i = 0; i < node->output_count; i++) t->grads[i] = TL_NONE;
    p->count++;
    return *place = t;
}

static void note_needs(const pass *p, task *t) {
    for (int i = 0; i < t->node->input_count; i++) {
        t->needs[i] = t->next[i] && (p->wants_all || t->next[i]->wanted || t->next[i]->runs);
        t->runs |= t->needs[i];
        if (t->needs[i]) t->next[i]->waiting++;
    }
}

/* Depth first, with the path kept in the tasks rather than on the stack. */
tl_status pass_search(pass *p, task *root) {
    for (task *t = root->searched ? NULL : root; t;) {
        int input = t->searched++;
        if (input == t->node->input_count) {
            note_needs(p, t);
            t = t->parent;
        } else if (t->node->inputs[input].node && t->node->inputs[input].node->sequence >= p->oldest_wanted) {
            task *next = t->next[input] = task_for(p, t->node->inputs[input].node);
            if (!next) return TL_ERR_MEMORY;
            if (next->searched) continue;
            next->parent = t;
            t = next;
        }
    }
    return TL_OK;
}

static uint64_t priority(const task *t) { return is_leaf_node(t->node) ? UINT64_MAX : t->node->sequence; }

void push_ready(pass *p, task *t) {
    int64_t at = p->ready_count++;
    for (; at > 0 && priority(p->ready[(at - 1) / 2]) < priority(t); at = (at - 1) / 2)
        p->ready[at] = p->ready[(at - 1) / 2];
    p->ready[at] = t;
}

task *pop_ready(pass *p) {
    if (p->ready_count == 0) return NULL;
    task *top = p->ready[0], *last = p->ready[--p->ready_count];
    int64_t at = 0;
    for (int64_t child = 1; child < p->ready_count; at = child, child = 2 * at + 1) {
        if (child + 1 < p->ready_count && priority(p->ready[child + 1]) > priority(p->ready[child])) child++;
        if (priority(p->ready[child]) <= priority(last)) break;
        p->ready[at] = p->ready[child];
    }
    p->ready[at] = last;
    return top;
}

void pass_free(pass *p) {
    for (int64_t i = 0; i < p->capacity; i++) {
        task *t = p->table[i];
        if (!t) continue;
        for (int output = 0; output < t->node->output_count; output++) tl_release(t->grads[output]);
        tl_node_release(t->node);
        free(t);
    }
    free((void *)p->table);
}
