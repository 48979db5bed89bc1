/* Forward mode, with no rule of its own for any op. A gradient rule is linear in the gradient that it is given, so its
 * own gradient, seeded with the tangents of the inputs, is the tangent of the result.
 *
 * A tangent belongs to a node's output. So views and writes in place, which make nodes, need nothing more. */
#ifndef TALLOW_AUTOGRAD_FORWARD_H
#define TALLOW_AUTOGRAD_FORWARD_H

#include "autograd/graph.h"

tl_status check_forward_level(int level);

/* A bit for each open level. */
unsigned open_forward_levels(void);

/* A bit for each open level at which an output has a tangent. */
unsigned tangent_levels(const node_output *output);

/* Borrowed, or NULL. */
tl_tensor *tangent_of(tl_tensor *t, int level);

/* If t has no node of its own, it gets one that only holds tangents. */
tl_status set_tangent(tl_tensor *t, int level, tl_tensor *tangent);

tl_status copy_tangents(node_output *to, const node_output *from);
void free_tangents(node_output *output);

/* Works out the tangents of a new node's outputs, and then drops what only that needed. */
tl_status push_tangents(tl_node *node);

/* engine.c: as tl_gradients, but nothing is summed across a level of vmap, and no work is made to run. */
tl_tensors transposed_gradients(tl_tensors outputs, tl_tensors seeds, tl_tensors inputs, bool create_graph);

#endif
