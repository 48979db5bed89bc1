/* Gathers that fuse. */
#ifndef TALLOW_EXEC_LOOKUP_H
#define TALLOW_EXEC_LOOKUP_H

#include "exec/exec.h"

/* Whether a gather into `out` is better done as a map, whose readers then need not find its result in memory. Like any
 * map it is dropped if nothing reads it, and a bad index then goes unreported. */
bool suits_lookup(const tl_tensor *out, const tl_tensor *table, const indexing *how);
tl_status push_lookup(tl_tensor *out, tl_tensor *table, const indexing *how);

#endif
