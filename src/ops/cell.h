/* The arithmetic of one step of a recurrent layer, between its matrix products, and its gradient. */
#ifndef TALLOW_OPS_CELL_H
#define TALLOW_OPS_CELL_H

#include "ops/op.h"

enum { MAX_GATES = 4, MAX_STATES = 2, MAX_NOTES = 6 };

/* The hidden state, then an LSTM's cell state; or their gradients. */
typedef struct {
    tl_tensor *parts[MAX_STATES];
} cell_state;

/* Each gate's gradient, on the side of the input and on the side of the hidden state. */
typedef struct {
    tl_tensor *input[MAX_GATES], *hidden[MAX_GATES];
} gate_grads;

typedef struct {
    const char *name;
    int gates, states, notes;
    bool sides_differ; /* otherwise a gate is the sum of its sides, and gate_grads.hidden is not filled in */

    /* Takes each gate's share of the two products, and fills `notes` with what `backward` will need. */
    cell_state (*forward)(tl_tensor *const *input, tl_tensor *const *hidden, cell_state before, tl_tensor **notes);

    /* Returns the gradient of the state before, leaving out the path through the matrix product: TL_NONE if that is
     * the only one. */
    cell_state (*backward)(cell_state grad, tl_tensor *const *notes, gate_grads *gates);
} cell_kind;

/* NULL, with a message, if there is none of that name. */
const cell_kind *find_cell(const char *name);

#endif
