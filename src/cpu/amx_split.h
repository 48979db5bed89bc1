/* Products of float32 on Intel's matrix unit, which multiplies only bfloat16.
 *
 * A float32 is exactly the sum of three bfloat16 pieces, each at most 1/256 of the one before. Of the nine products of
 * two numbers' pieces, the three smallest come to no more than the rounding of one float32 product, so six are taken.
 * The unit is 16 times as fast as the vectors, and rounds its sums less often. A convolution in bfloat16 comes this
 * way too, as one piece. */
#ifndef TALLOW_CPU_AMX_SPLIT_H
#define TALLOW_CPU_AMX_SPLIT_H

#include "cpu/gemm.h"

enum { SPLIT_UNIT = 32 }; /* the sides of a region are rounded up to this */
enum { SPLIT_SIDE = 64 }; /* the least that is split */

static inline int pieces_of(tl_dtype dtype) { return dtype == TL_BFLOAT16 ? 1 : 3; }

static inline int64_t split_bytes(tl_dtype dtype, int64_t depth, int64_t lines) {
    return round_up(depth, SPLIT_UNIT) * round_up(lines, SPLIT_UNIT) * pieces_of(dtype) * 2;
}

typedef struct {
    /* These turn a region of the problem's a or b into what `multiply` takes for it. */
    void (*split_a)(const gemm_problem *, region, void *to);
    void (*split_b)(const gemm_problem *, region, void *to);
    /* As that of gemm_loops, without the strides of a and b. It reads the regions again if a sum is not finite. */
    void (*multiply)(const gemm_problem *, stage, const block_product *, lookahead *);
} split_loops;

/* NULL unless cpu_has_amx. */
const split_loops *amx_split_loops(void);

#endif
