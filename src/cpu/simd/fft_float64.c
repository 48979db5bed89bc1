/* The loops of cpu/fft_loops.h in float64. */
#define REAL_BITS 64

#include "cpu/simd/fft.h"

const fft_loops ISA_NAME(fft_float64) = {LANES, transform, untangle, stage, unstage, multiply};
