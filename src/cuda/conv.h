/* The ways to convolve. */
#ifndef TALLOW_CUDA_CONV_H
#define TALLOW_CUDA_CONV_H

#include "cuda/device.h"

/* `served` is false, and nothing has been done, if no engine takes the problem. */
tl_status conv_by_cudnn(tl_stream *stream, const conv_args *args, bool *served);

/* As products with a matrix that holds every patch of x. Its size, and those of x and y, must not be wide. */
tl_status conv_by_unfolding(tl_stream *stream, const conv_args *args);

/* For groups of one input channel. */
bool suits_depthwise_kernel(const conv_args *args);
tl_status conv_by_depthwise_kernel(tl_stream *stream, const conv_args *args);

/* Overwrites w with the sum of `parts` arrays of its shape, which follow each other, in its dtype or math dtype. */
tl_status sum_gradient_parts(tl_stream *stream, const conv_args *args, const void *from, tl_dtype dtype, int64_t parts);

/* The elements of one image in x, in y and in that matrix, and all those of w. */
static inline int64_t image_inputs(const conv_args *c) { return product(c->window.in, 3) * c->in_channels; }
static inline int64_t image_outputs(const conv_args *c) { return product(c->window.out, 3) * c->out_channels; }

static inline int64_t image_patches(const conv_args *c) {
    return product(c->window.out, 3) * product(c->window.kernel, 3) * c->in_channels;
}

static inline int64_t weight_count(const conv_args *c) {
    return c->out_channels * product(c->window.kernel, 3) * c->in_channels / c->groups;
}

#endif
