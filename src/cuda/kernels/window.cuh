/* Which pixels a convolution's window ties together. */
#pragma once
#include "prelude.cuh"

INLINE signed_index_t volume(const int64_t (&size)[3]) { return size[0] * size[1] * size[2]; }

/* The input pixel that a tap of an output pixel's window reads, or -1 in the padding. If INVERSE, the output pixel
 * whose tap reads a given input pixel, or -1 if there is none. */
template <bool INVERSE> INLINE signed_index_t partner(const window_shape &shape, index_t pixel, index_t tap) {
    signed_index_t found = 0, scale = 1;
    UNROLLED for (int d = 2; d >= 0; d--) {
        index_t from_size = INVERSE ? shape.in[d] : shape.out[d], taps = shape.kernel[d];
        signed_index_t to_size = INVERSE ? shape.out[d] : shape.in[d], stride = shape.stride[d];
        signed_index_t from = pixel % from_size, shift = tap % taps * shape.dilation[d] - shape.padding[d];
        signed_index_t to = INVERSE ? (from - shift) / stride : from * stride + shift;
        if (to < 0 || to >= to_size || (INVERSE && to * stride + shift != from)) return -1;
        found += to * scale;
        scale *= to_size;
        pixel /= from_size;
        tap /= taps;
    }
    return found;
}
