/* Fusion across views that only reshape or permute. */
#ifndef TALLOW_EXEC_ALIGN_H
#define TALLOW_EXEC_ALIGN_H

#include "exec/instruction.h"

/* Rewrites the shapes that the instructions step over, so that as far as possible each reads a value at the position
 * at which another of them writes it. They are selected, and in program order. What each computes stays the same. Gives
 * whether any was rewritten. */
bool align_shapes(instruction *const *instructions, int count);

/* Whether a copy only turns a matrix round. Fused with its readers, it would make them step far through memory. */
bool is_large_transposition(const instruction *it);

#endif
