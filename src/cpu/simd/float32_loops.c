/* The loops of cpu/distance_loops.h and cpu/sequence_loops.h in float32. */
typedef float real;

#include "cpu/simd/distance.h"
#include "cpu/simd/sequence.h"

const distance_band ISA_NAME(distance_float32) = band;
const sequence_loops ISA_NAME(sequence_float32) = {cells, align};
