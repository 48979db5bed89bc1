/* Decompositions by cuSOLVER, and by the cuBLAS that it brings with it. */
#ifndef TALLOW_CUDA_SOLVER_H
#define TALLOW_CUDA_SOLVER_H

#include "cuda/device.h"

/* Takes the batch's matrices one after the other. It has every kind but SWAP_ROWS. */
tl_status solver_decompose(tl_stream *stream, const struct decomposition_args *args);

#endif
