/* A sweep is one way through time of one recurrent layer. Its input and output are packed: the rows of step 0, then
 * those of step 1, and so on. */
#ifndef TALLOW_OPS_SWEEP_H
#define TALLOW_OPS_SWEEP_H

#include "ops/cell.h"

typedef struct {
    const cell_kind *cell;
    int ways; /* the second starts from the last step */
    int steps;
    int64_t rows[]; /* for each step, and never rising */
} schedule;

static inline size_t schedule_bytes(int steps) { return sizeof(schedule) + steps * sizeof(int64_t); }

/* Takes the OPERANDS of each way, which have been checked, and returns for each its output and then its final state.
 * The state may be wider than the rest, and the output has the hidden state's dtype. */
tl_tensors sweep(const schedule *plan, tl_tensor *const *operands);

#endif
