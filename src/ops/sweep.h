/* A sweep is one direction of one recurrent layer. Its input and output are packed: the rows of step 0, then those of
 * step 1, and so on. */
#ifndef TALLOW_OPS_SWEEP_H
#define TALLOW_OPS_SWEEP_H

#include "ops/cell.h"

typedef struct {
    const cell_kind *cell;
    bool reverse;
    int steps;
    int64_t rows[]; /* for each step, and never rising */
} schedule;

static inline size_t schedule_bytes(int steps) { return sizeof(schedule) + steps * sizeof(int64_t); }

/* The positions of a sweep's operands. Biases, the projection and a missing part of the state are TL_NONE. */
enum { X, INPUT_WEIGHT, HIDDEN_WEIGHT, INPUT_BIAS, HIDDEN_BIAS, PROJECTION, STATE, OPERANDS = STATE + MAX_STATES };

/* Returns the output, then the final state. The operands have been checked. The state may be wider than the rest, and
 * the output has the hidden state's dtype. */
tl_tensors sweep(const schedule *plan, tl_tensor *const *operands);

/* The state after one step, given the input's product with its weight. */
tl_tensors advance(const cell_kind *cell, tl_tensor *const *operands, tl_tensor *from_input, cell_state before);

#endif
