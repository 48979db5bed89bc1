/* The ways to convolve. Those declared here take float32 or float64. */
#ifndef TALLOW_CPU_CONV_H
#define TALLOW_CPU_CONV_H

#include "cpu/gemm.h"

/* A convolution seen as a product. Each row of `result` is the sum, over its window in `image`, of the pixels times
 * the filter's taps. Tap t of an axis is the kernel's tap first_tap + t tap_step, where that step may be negative. */
typedef struct {
    patches image, result;
    int64_t first_tap[3], tap_step[3];
} conv_pass;

/* For groups of one channel, or of a few that share a vector. `filter` is (kernel..., group width, repeats, channels),
 * which depthwise_arrange makes from w, or for a weight gradient makes into w. */
bool depthwise_suits(const conv_args *args);
int64_t depthwise_repeats(const conv_args *args);
void depthwise_arrange(const conv_args *args, void *filter);
void depthwise_pass(const conv_args *args, const conv_pass *pass, const void *image, void *filter, void *result);
tl_status depthwise_weight_grad(const conv_args *args, const conv_pass *pass);

/* An input gradient as y w, whose rows are added into the patches of x that they came from. */
bool scatter_suits(const conv_args *args);
tl_status scatter_input_grad(const conv_args *args, const patches *image);

/* Several outputs for each input channel, as a depthwise convolution of x with its channels repeated. */
bool repeating_suits(const conv_args *args);
tl_status convolve_repeated(const conv_args *args);

/* The same convolution, on a copy of x that holds its padding. */
bool padding_suits(const conv_args *args);
tl_status convolve_padded(const conv_args *args);

/* Winograd's transforms smear an infinity or NaN over a whole tile, so a result that is not `finite` is of no use. */
bool winograd_suits(const conv_args *args);
tl_status winograd(const conv_args *args, bool *finite);

static inline int64_t patch_rows(const patches *p) {
    return p->axis[0].count * p->axis[1].count * p->axis[2].count * p->axis[3].count;
}

static inline int64_t patch_taps(const patches *p) { return p->axis[1].taps * p->axis[2].taps * p->axis[3].taps; }

#endif
