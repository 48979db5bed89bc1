/* The loops of cpu/gemm_loops.h in float64. */
#define REAL_BITS 64

#include "cpu/simd/depthwise.h"
#include "cpu/simd/gemm_multiply.h"
#include "cpu/simd/gemm_pack.h"
#include "cpu/simd/gemm_thin.h"
#include "cpu/simd/pool.h"
#include "cpu/simd/resize.h"

const gemm_loops ISA_NAME(gemm_float64) = {
    .bytes = sizeof(real),
    .lanes = LANES,
    .panel = PANEL,
    .multiply = multiply,
    .multiply_by_dots = multiply_by_dots,
    .multiply_by_rows = multiply_by_rows,
    .substitute = substitute,
    .copy = copy,
    .transpose = transpose,
    .narrow = narrow,
    .add = add,
    .depthwise = depthwise,
    .depthwise_filter_grad = depthwise_filter_grad,
    .blend = blend,
    .pool = pool,
    .unpool = unpool,
};
