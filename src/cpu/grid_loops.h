/* The loop of grid sampling, for each precision. */
#ifndef TALLOW_CPU_GRID_LOOPS_H
#define TALLOW_CPU_GRID_LOOPS_H

#include "core/grid.h"
#include "cpu/isa.h"

/* Some points and channels of one image. */
typedef struct {
    int64_t image, first_point, end_point, first_channel, end_channel;
} grid_part;

typedef void (*grid_loop)(const grid_args *, grid_part);

ISA_TABLE(grid_loop, grid_float32)
extern const grid_loop grid_float64;

#endif
