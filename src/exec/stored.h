/* The dtypes that are for storing: uint16, uint32, uint64 and the 8-bit floats. No back end knows them. Their casts and
 * comparisons are formulas over their bits, and they have no arithmetic. */
#ifndef TALLOW_EXEC_STORED_H
#define TALLOW_EXEC_STORED_H

#include "exec/exec.h"

/* exec_map and exec_copy where one of the dtypes is such. */
tl_tensor *stored_map(scalar_fn fn, tl_dtype common, tl_dtype result, tl_tensors inputs);
tl_status stored_copy(tl_tensor *to, tl_tensor *from);

#endif
