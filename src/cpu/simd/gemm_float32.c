/* The loops of cpu/gemm_loops.h in float32. */
#define REAL_BITS 32

#include "cpu/simd/depthwise.h"
#include "cpu/simd/gemm_multiply.h"
#include "cpu/simd/gemm_pack.h"
#include "cpu/simd/gemm_thin.h"
#include "cpu/simd/pool.h"
#include "cpu/simd/resize.h"
#include "cpu/simd/winograd.h"

const gemm_loops ISA_NAME(gemm_float32) = {
    .bytes = sizeof(real),
    .lanes = LANES,
    .panel = PANEL,
    .multiply = multiply,
    .multiply_by_dots = multiply_by_dots,
    .multiply_by_rows = multiply_by_rows,
#if HAS_PAIRS
    .multiply_pairs = multiply_pairs,
    .pair_rows = pair_rows,
#endif
    .substitute = substitute,
    .copy = copy,
    .transpose = transpose,
    .narrow = narrow,
    .add = add,
    .depthwise = depthwise,
    .depthwise_filter_grad = depthwise_filter_grad,
    .winograd_spread = winograd_spread,
    .winograd_gather = winograd_gather,
    .blend = blend,
    .pool = pool,
    .unpool = unpool,
};
