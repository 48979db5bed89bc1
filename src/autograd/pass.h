/* One backward pass: the part of the graph that it covers, and the order in which that runs. All of a pass's state is
 * its own, so passes can nest and can share nodes across threads. */
#ifndef TALLOW_AUTOGRAD_PASS_H
#define TALLOW_AUTOGRAD_PASS_H

#include "autograd/graph.h"

typedef struct task {
    tl_node *node;
    struct task *parent; /* during the search: where it came from */
    int searched;        /* and how many of the node's inputs it has followed */
    int waiting;         /* for this many gradients */
    bool wanted;         /* the caller asked for the gradient of one of its outputs */
    bool runs;           /* a wanted gradient lies behind it */
    struct task **next;  /* for each input, or NULL */
    bool *needs;         /* for each input */
    tl_tensor **grads;   /* for each output: the sum so far, or TL_NONE */
} task;

typedef struct {
    task **table; /* open addressing, by node */
    task **ready; /* a heap */
    int64_t count, capacity, ready_count;
    uint64_t oldest_wanted; /* no node before this one can lead to a wanted gradient */
    bool wants_all;         /* of the leaves, and of the tensors that retain their gradients */
} pass;

/* Finds or adds. */
task *task_for(pass *p, tl_node *node);

/* Adds everything behind a node. Mark the wanted tasks first. */
tl_status pass_search(pass *p, task *root);

/* The newest ready node comes first, so that the pass undoes the forward one in order; leaves do not wait at all. */
void push_ready(pass *p, task *t);
task *pop_ready(pass *p);

void pass_free(pass *p);

#endif
