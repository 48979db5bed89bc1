/* Depthwise convolution of a run of pixels, with a channel in each lane. */
#ifndef TALLOW_CPU_SIMD_DEPTHWISE_H
#define TALLOW_CPU_SIMD_DEPTHWISE_H

#include "cpu/gemm_loops.h"
#include "cpu/simd/vector.h"

enum { DEPTHWISE_SUMS = 4 };

/* `count` sums at once, for pixels (whose weights are the same) or vectors of channels that lie `apart`. */
INLINE void depthwise_sums(const depthwise_run *r, int64_t pixel, int64_t channel, int64_t lanes, int count,
                           bool across_pixels) {
    const int64_t image_apart = across_pixels ? r->image_step : LANES, filter_apart = across_pixels ? 0 : LANES;
    const real *image = (const real *)r->image + pixel * r->image_step + channel;
    const real *filter = (const real *)r->filter + channel;
    vector sum[DEPTHWISE_SUMS];
    UNROLLED for (int i = 0; i < count; i++) sum[i] = splat(0);
    for (int64_t d = 0; d < r->taps[0]; d++) {
        for (int64_t h = 0; h < r->taps[1]; h++) {
            const real *x = image + d * r->image_tap[0] + h * r->image_tap[1];
            const real *w = filter + d * r->filter_tap[0] + h * r->filter_tap[1];
            for (int64_t tap = 0; tap < r->taps[2]; tap++, x += r->image_tap[2], w += r->filter_tap[2]) {
                UNROLLED for (int i = 0; i < count; i++) sum[i] =
                    multiply_add(load_part(x + i * image_apart, lanes), load_part(w + i * filter_apart, lanes), sum[i]);
            }
        }
    }
    real *result = (real *)r->result + pixel * r->result_step + channel;
    const int64_t result_apart = across_pixels ? r->result_step : LANES;
    UNROLLED for (int i = 0; i < count; i++) store_part(result + i * result_apart, sum[i], lanes);
}

static void depthwise(const depthwise_run *r) {
    const int64_t wide = DEPTHWISE_SUMS * LANES, grouped = r->channels / wide * wide;
    for (int64_t pixel = 0; pixel < r->pixels; pixel++)
        for (int64_t channel = 0; channel < grouped; channel += wide)
            depthwise_sums(r, pixel, channel, LANES, DEPTHWISE_SUMS, false);
    for (int64_t channel = grouped; channel < r->channels; channel += LANES) {
        int64_t lanes = min64(LANES, r->channels - channel), pixel = 0;
        for (; pixel + DEPTHWISE_SUMS <= r->pixels; pixel += DEPTHWISE_SUMS)
            depthwise_sums(r, pixel, channel, lanes, DEPTHWISE_SUMS, true);
        for (; pixel < r->pixels; pixel++) depthwise_sums(r, pixel, channel, lanes, 1, true);
    }
}

/* Adds the run's share of the gradient to `count` vectors of channels of one tap. */
INLINE void depthwise_tap_sums(const depthwise_run *r, real *w, const real *x, const real *y, int64_t lanes,
                               int count) {
    vector sum[DEPTHWISE_SUMS];
    UNROLLED for (int i = 0; i < count; i++) sum[i] = splat(0);
    for (int64_t pixel = 0; pixel < r->pixels; pixel++, x += r->image_step, y += r->result_step) {
        UNROLLED for (int i = 0; i < count; i++) sum[i] =
            multiply_add(load_part(x + i * LANES, lanes), load_part(y + i * LANES, lanes), sum[i]);
    }
    UNROLLED for (int i = 0; i < count; i++) store_part(w + i * LANES, load_part(w + i * LANES, lanes) + sum[i], lanes);
}

static void depthwise_filter_grad(const depthwise_run *r) {
    const int64_t wide = DEPTHWISE_SUMS * LANES;
    for (int64_t channel = 0, width; channel < r->channels; channel += width) {
        width = r->channels - channel >= wide ? wide : min64(LANES, r->channels - channel);
        const real *y = (const real *)r->result + channel;
        for (int64_t d = 0; d < r->taps[0]; d++) {
            for (int64_t h = 0; h < r->taps[1]; h++) {
                const real *x = (const real *)r->image + channel + d * r->image_tap[0] + h * r->image_tap[1];
                real *w = (real *)r->filter + channel + d * r->filter_tap[0] + h * r->filter_tap[1];
                for (int64_t tap = 0; tap < r->taps[2]; tap++, x += r->image_tap[2], w += r->filter_tap[2]) {
                    if (width == wide)
                        depthwise_tap_sums(r, w, x, y, LANES, DEPTHWISE_SUMS);
                    else
                        depthwise_tap_sums(r, w, x, y, width, 1);
                }
            }
        }
    }
}

#endif
