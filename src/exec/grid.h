/* Queueing the primitive of src/core/grid.h. */
#ifndef TALLOW_EXEC_GRID_H
#define TALLOW_EXEC_GRID_H

#include "core/grid.h"
#include "core/tensor.h"

/* Overwrites the samples, or if it `spreads` the images; that tensor is new and row-major. Both are (batch, channels,
 * ...), and the grid is (batch, ..., dims). `how` needs no sizes. */
tl_status exec_grid(grid_sampling how, bool spreads, tl_tensor *images, tl_tensor *grid, tl_tensor *samples);

#endif
