/* Queueing a decomposition, on the terms of exec.h. */
#ifndef TALLOW_EXEC_DECOMPOSITION_H
#define TALLOW_EXEC_DECOMPOSITION_H

#include "exec/exec.h"

#include "core/decomposition.h"

/* The order of a batch of column-major matrices. */
dim_order matrix_order(int ndim);

/* Overwrites the MATRIX, a new tensor in that order, and the other results, which are new too and in it if they are
 * matrices. Each operand has the matrix's batch in front, but one that is only read may be a single one for all. Those
 * that the kind has no use for are TL_NONE. `how` gives the kind and its flags. An empty matrix leaves all as it is. */
tl_status exec_decompose(decomposition_args how, tl_tensor *operands[DECOMPOSITION_OPERANDS]);

#endif
