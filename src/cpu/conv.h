/* The ways to convolve. All take float32 or float64. */
#ifndef TALLOW_CPU_CONV_H
#define TALLOW_CPU_CONV_H

#include "cpu/gemm.h"

/* A convolution seen as a product. Each row of `result` is the sum, over its window in `image`, of the pixels times
 * the filter's taps. Tap t of an axis is the kernel's tap first_tap + t tap_step, where that step may be negative. */
typedef struct {
    patches image, result;
    int64_t first_tap[3], tap_step[3];
} conv_pass;

/* With one channel in each group, in and out. `filter` is (kernel..., channels). */
void depthwise_pass(const conv_args *args, const conv_pass *pass, const void *image, void *filter, void *result);
tl_status depthwise_weight_grad(const conv_args *args, const conv_pass *pass);

/* Winograd's transforms smear an infinity or NaN over a whole tile, so a result that is not `finite` is of no use. */
bool winograd_suits(const conv_args *args);
tl_status winograd(const conv_args *args, bool *finite);

static inline int64_t patch_rows(const patches *p) {
    return p->axis[0].count * p->axis[1].count * p->axis[2].count * p->axis[3].count;
}

static inline int64_t patch_taps(const patches *p) { return p->axis[1].taps * p->axis[2].taps * p->axis[3].taps; }

#endif
