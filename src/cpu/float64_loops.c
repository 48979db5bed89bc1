/* The loops of cpu/distance_loops.h, cpu/grid_loops.h and cpu/sequence_loops.h in float64. */
typedef double real;

#include "cpu/simd/distance.h"
#include "cpu/simd/grid.h"
#include "cpu/simd/sequence.h"

const distance_band distance_float64 = band;
const grid_loop grid_float64 = sample_part;
const sequence_loops sequence_float64 = {cells, align};
