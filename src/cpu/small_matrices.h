/* core/small_matrices.h, compiled for the CPU. */
#ifndef TALLOW_CPU_SMALL_MATRICES_H
#define TALLOW_CPU_SMALL_MATRICES_H

#include "core/backend.h"

/* The matrices [first, last) of a batch, on the calling thread. `scratch` has room for one of them. */
void decompose_small(const struct decomposition_args *args, int64_t first, int64_t last, void *scratch);

#endif
