/* The inner loops of the distances between all pairs of points. */
#ifndef TALLOW_CPU_DISTANCE_LOOPS_H
#define TALLOW_CPU_DISTANCE_LOOPS_H

#include "cpu/isa.h"

#include "core/distance.h"

enum { BAND_POINTS = 8 };

/* Does all that concerns a band of points, from `first` on. */
typedef void (*distance_band)(const distance_args *args, int64_t item, int64_t first);

/* Float64 has the one loop for all instruction sets, which keeps the build short. */
ISA_TABLE(distance_band, distance_float32)
extern const distance_band distance_float64;

#endif
