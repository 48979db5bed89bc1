/* One step of a recurrent layer, as ordinary ops. */
#ifndef TALLOW_OPS_CELL_H
#define TALLOW_OPS_CELL_H

#include "ops/op.h"

#include "core/recurrence.h"

enum { MAX_GATES = 4, MAX_STATES = 2 };

/* The positions of a layer's operands. Biases, the projection and a missing part of the state are TL_NONE. */
enum { X, INPUT_WEIGHT, HIDDEN_WEIGHT, INPUT_BIAS, HIDDEN_BIAS, PROJECTION, STATE, OPERANDS = STATE + MAX_STATES };

/* The hidden state, then an LSTM's cell state. */
typedef struct {
    tl_tensor *parts[MAX_STATES];
} cell_state;

typedef struct {
    const char *name;
    cell_type type;
    int gates, states;
} cell_kind;

/* NULL, with a message, if there is none of that name. */
const cell_kind *find_cell(const char *name);

/* The state after one step, in the dtypes of the one before, given the input's product with its weight. */
tl_tensors advance(const cell_kind *cell, tl_tensor *const *operands, tl_tensor *from_input, cell_state before);

#endif
