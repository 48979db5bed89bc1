/* Direct convolution of a run of pixels, with a channel in each lane.
 *
 * A group of several channels lies within a vector. In turn r, each lane meets the channel whose number differs from
 * its own by an exclusive or with r, so that `width` turns take it round its whole group. A group that fills
 * the vector needs no shuffle: in turn r, every lane meets channel r. */
#ifndef TALLOW_CPU_SIMD_DEPTHWISE_H
#define TALLOW_CPU_SIMD_DEPTHWISE_H

#include "cpu/gemm_loops.h"
#include "cpu/simd/vector.h"

enum { DEPTHWISE_PIXELS = 4, DEPTHWISE_TERMS = 3, PAIR = 2 * LANES };

typedef enum { SINGLE, PARTIAL, FULL } grouping;

/* What the lanes meet in one turn, of the vector `value` that lies at `x`. */
INLINE vector met_in_turn(const real *x, vector value, int64_t turn, grouping groups) {
    return groups == FULL ? splat(x[turn]) : groups == PARTIAL ? swap_lanes(value, turn) : value;
}

/* Pixels that are done together share their weights. */
INLINE void depthwise_tile(const depthwise_run *r, int64_t pixel, int64_t channel, int64_t lanes, int pixels,
                           int vectors, grouping groups) {
    const int64_t image_step = r->image_step, width = groups == SINGLE ? 1 : r->width;
    const real *image = (const real *)r->image + pixel * image_step + channel;
    const real *filter = (const real *)r->filter + channel;
    vector sum[DEPTHWISE_PIXELS * 2];
    UNROLLED for (int i = 0; i < pixels * vectors; i++) sum[i] = splat(0);
    for (int64_t d = 0; d < r->taps[0]; d++) {
        for (int64_t h = 0; h < r->taps[1]; h++) {
            const real *x = image + d * r->image_tap[0] + h * r->image_tap[1];
            const real *w = filter + d * r->filter_tap[0] + h * r->filter_tap[1];
            for (int64_t left = r->taps[2]; left > 0; left--, x += r->image_tap[2], w += r->filter_tap[2]) {
                vector value[DEPTHWISE_PIXELS * 2];
                UNROLLED for (int i = 0; i < pixels * vectors; i++) value[i] =
                    load_part(x + i / vectors * image_step + i % vectors * LANES, lanes);
                for (int64_t turn = 0; turn < width; turn++) {
                    UNROLLED for (int i = 0; i < pixels * vectors; i++) {
                        vector weight = load_part(w + turn * r->channels + i % vectors * LANES, lanes);
                        const real *at = x + i / vectors * image_step + i % vectors * LANES;
                        sum[i] = multiply_add(met_in_turn(at, value[i], turn, groups), weight, sum[i]);
                    }
                }
            }
        }
    }
    const int64_t result_step = r->result_step;
    real *result = (real *)r->result + pixel * result_step + channel;
    UNROLLED for (int i = 0; i < pixels * vectors; i++)
        store_part(result + i / vectors * result_step + i % vectors * LANES, sum[i], lanes);
}

INLINE void depthwise_pixels(const depthwise_run *r, int64_t pixel, int pixels, grouping groups) {
    const int vectors = pixels == 1 ? 4 : 2;
    int64_t channel = 0;
    for (; channel + vectors * LANES <= r->channels; channel += vectors * LANES)
        depthwise_tile(r, pixel, channel, LANES, pixels, vectors, groups);
    for (; channel < r->channels; channel += LANES)
        depthwise_tile(r, pixel, channel, min64(LANES, r->channels - channel), pixels, 1, groups);
}

INLINE void depthwise_all(const depthwise_run *r, grouping groups) {
    int64_t pixel = 0;
    for (; pixel + DEPTHWISE_PIXELS <= r->pixels; pixel += DEPTHWISE_PIXELS)
        depthwise_pixels(r, pixel, DEPTHWISE_PIXELS, groups);
    for (; pixel < r->pixels; pixel++) depthwise_pixels(r, pixel, 1, groups);
}

static void depthwise(const depthwise_run *r) {
    if (r->width == 1)
        depthwise_all(r, SINGLE);
    else if (r->width == LANES)
        depthwise_all(r, FULL);
    else
        depthwise_all(r, PARTIAL);
}

/* One turn of one tap. */
typedef struct {
    const real *image;
    real *filter;
    int64_t turn;
} depthwise_term;

/* Terms that are done together share the result's gradient. Those from `count` on are spare copies. */
INLINE void depthwise_grad_tile(const depthwise_run *r, const depthwise_term *terms, int count, int64_t channel,
                                int64_t lanes, int vectors, grouping groups) {
    vector sum[DEPTHWISE_TERMS * 2];
    UNROLLED for (int i = 0; i < DEPTHWISE_TERMS * vectors; i++) sum[i] = splat(0);
    const real *y = (const real *)r->result + channel;
    for (int64_t left = r->pixels, at = channel; left > 0; left--, at += r->image_step, y += r->result_step) {
        UNROLLED for (int i = 0; i < DEPTHWISE_TERMS * vectors; i++) {
            const real *x = terms[i / vectors].image + at + i % vectors * LANES;
            vector value = met_in_turn(x, load_part(x, lanes), terms[i / vectors].turn, groups);
            sum[i] = multiply_add(value, load_part(y + i % vectors * LANES, lanes), sum[i]);
        }
    }
    UNROLLED for (int i = 0; i < DEPTHWISE_TERMS * vectors; i++) {
        real *w = terms[i / vectors].filter + channel + i % vectors * LANES;
        if (i / vectors < count) store_part(w, load_part(w, lanes) + sum[i], lanes);
    }
}

INLINE void depthwise_grad_channels(const depthwise_run *r, const depthwise_term *terms, int count, grouping groups) {
    int64_t channel = 0;
    for (; channel + PAIR <= r->channels; channel += PAIR)
        depthwise_grad_tile(r, terms, count, channel, LANES, 2, groups);
    for (; channel < r->channels; channel += LANES)
        depthwise_grad_tile(r, terms, count, channel, min64(LANES, r->channels - channel), 1, groups);
}

static __attribute__((noinline)) void depthwise_grad_terms(const depthwise_run *run, const depthwise_term *given,
                                                           int count) {
    const depthwise_run r = *run; /* copies, which no store can change */
    const depthwise_term terms[DEPTHWISE_TERMS] = {given[0], given[count / 2], given[count - 1]};
    if (r.width == 1)
        depthwise_grad_channels(&r, terms, count, SINGLE);
    else if (r.width == LANES)
        depthwise_grad_channels(&r, terms, count, FULL);
    else
        depthwise_grad_channels(&r, terms, count, PARTIAL);
}

static void depthwise_filter_grad(const depthwise_run *r) {
    depthwise_term terms[DEPTHWISE_TERMS];
    int count = 0;
    for (int64_t d = 0; d < r->taps[0]; d++) {
        for (int64_t h = 0; h < r->taps[1]; h++) {
            const real *x = (const real *)r->image + d * r->image_tap[0] + h * r->image_tap[1];
            real *w = (real *)r->filter + d * r->filter_tap[0] + h * r->filter_tap[1];
            for (int64_t left = r->taps[2]; left > 0; left--, x += r->image_tap[2], w += r->filter_tap[2]) {
                for (int64_t turn = 0; turn < r->width; turn++) {
                    terms[count++] = (depthwise_term){x, w + turn * r->channels, turn};
                    if (count == DEPTHWISE_TERMS) depthwise_grad_terms(r, terms, count);
                    count %= DEPTHWISE_TERMS;
                }
            }
        }
    }
    if (count) depthwise_grad_terms(r, terms, count);
}

#endif
