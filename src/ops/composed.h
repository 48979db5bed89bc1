/* For an op whose primitive has a gradient that cannot be differentiated again, and which is also written as other ops.
 */
#ifndef TALLOW_OPS_COMPOSED_H
#define TALLOW_OPS_COMPOSED_H

#include "ops/op.h"

/* Fills in the node's outputs from its inputs and attributes. */
typedef tl_status (*composed_form)(const void *attrs, tl_tensor *const *inputs, tl_tensor **outputs);

/* Whether an op must take that form at once, because tangents pass through it. */
static inline bool has_tangents(tl_tensors inputs) { return current_recording().forward && is_recorded(inputs); }

/* A rule that works the form out with a history, and differentiates it. The node has saved its inputs first. */
void composed_grad(const backward *b, composed_form form, tl_tensor **d);

#endif
