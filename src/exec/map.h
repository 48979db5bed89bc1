/* What the other kinds of instruction borrow from maps. */
#ifndef TALLOW_EXEC_MAP_H
#define TALLOW_EXEC_MAP_H

#include "exec/layout.h"

void drop_unit_dims(dim_list *shape, tl_ints size);

/* Adds a read of t, broadcast to `size`. `shape` is the instruction's own copy of `size`, without its 1s. */
use *add_use(instruction *it, const tl_tensor *t, tl_ints size, const dim_list *shape);

tl_status check_arithmetic(tl_dtype dtype);

/* t if its dtype has arithmetic, else a view of it as integers. */
tl_tensor *as_bits(tl_tensor *t);

#endif
