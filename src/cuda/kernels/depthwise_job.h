/* What the host hands to depthwise.cu. Like arguments.h, which it follows, this is compiled as C and by NVRTC. */
#ifndef TALLOW_CUDA_KERNELS_DEPTHWISE_JOB_H
#define TALLOW_CUDA_KERNELS_DEPTHWISE_JOB_H

enum { DEPTHWISE_THREADS = 128 };

/* Tap t of place i in the tiled array meets place (i step + t dilation - padding) / spread of the source, where that is
 * whole. One of step and spread is 1. Tiles of `extent` places begin at place -shift, and `gap` of them interleave. */
typedef struct {
    int32_t size, source_size, step, dilation, padding, shift, extent;
    divisor spread, gap, tiles;
} depthwise_axis;

/* A block takes 2^log_width packs of channels, in as many tiles as fill it. `parts` blocks share the tiles. */
typedef struct {
    depthwise_axis axes[3];
    int32_t channels, source_channels, log_width, flipped;
    uint32_t tiles;
    divisor sharers, channel_blocks, parts; /* `sharers` neighbouring channels have the same source */
    const void *source;
    void *tiled, *filter;
} depthwise_job;

#endif
