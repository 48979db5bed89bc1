/* What the host hands to resize.cu. Like arguments.h and resize_math.h, which it follows, this is compiled as C and by
 * NVRTC. */
#ifndef TALLOW_CUDA_KERNELS_RESIZE_JOB_H
#define TALLOW_CUDA_KERNELS_RESIZE_JOB_H

/* `length` is the result's. Each of its places has a span, and its weights in a column of (taps, length). */
typedef struct {
    resizing how;
    uint64_t count, outer, length_before;
    divisor length, packs;
    tap_span *spans;
    void *weights;
    const void *in;
    void *out;
} resize_job;

#endif
