/* The loops of cpu/fft_loops.h in float32. */
#define REAL_BITS 32

#include "cpu/simd/fft.h"

const fft_loops ISA_NAME(fft_float32) = {LANES, transform, untangle, stage, unstage, multiply};
