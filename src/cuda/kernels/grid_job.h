/* What the host hands to grid.cu. Like arguments.h and grid_sampling.h, which it follows, this is compiled as C and by
 * NVRTC. */
#ifndef TALLOW_CUDA_KERNELS_GRID_JOB_H
#define TALLOW_CUDA_KERNELS_GRID_JOB_H

/* A thread takes `channels_each` channels, which make one of `groups`, and every point_step-th point of an image. */
typedef struct {
    grid_sampling how;
    uint64_t count, channels, channels_each, pixels, points, channel_stride, pixel_stride;
    divisor groups, point_step;
    const void *grid;
    void *images, *samples;
} grid_job;

#endif
