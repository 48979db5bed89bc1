/* The primitive behind grid_sample. */
#ifndef TALLOW_CORE_GRID_H
#define TALLOW_CORE_GRID_H

#include "core/backend.h"
#include "core/grid_sampling.h"

/* Overwrites the samples, (batch, channels, points), with those of the images at the grid, (batch, points, dims). If it
 * `spreads`, it adds each sample to the pixels that it would be read from instead. All are dense, and float32 or
 * float64. An image may be interleaved, with its channels last. */
typedef struct grid_args {
    grid_sampling how;
    bool spreads, interleaved;
    tl_dtype dtype;
    int64_t batch, channels, pixels, points;
    const void *grid;
    void *images, *samples;
} grid_args;

tl_status cpu_grid(tl_stream *stream, const grid_args *args);
tl_status cuda_grid(tl_stream *stream, const grid_args *args);

#endif
