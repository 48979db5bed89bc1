/* The loops of cpu/distance_loops.h, cpu/grid_loops.h and cpu/sequence_loops.h in float32. */
typedef float real;

#include "cpu/simd/distance.h"
#include "cpu/simd/grid.h"
#include "cpu/simd/sequence.h"

const distance_band ISA_NAME(distance_float32) = band;
const grid_loop ISA_NAME(grid_float32) = sample_part;
const sequence_loops ISA_NAME(sequence_float32) = {cells, align};
