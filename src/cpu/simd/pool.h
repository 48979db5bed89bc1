/* Pooling, with a channel in each lane, or one element at a time for planar images. */
#ifndef TALLOW_CPU_SIMD_POOL_H
#define TALLOW_CPU_SIMD_POOL_H

#include <math.h>

#include "cpu/gemm_loops.h"
#include "cpu/simd/vector.h"

/* One side of a window: `count` places inside the image, `step` apart, and how many an average counts. */
typedef struct {
    int64_t first, count, step, counted;
} span;

INLINE span span_of(const pool_args *p, int dim, int64_t out) {
    const window *w = &p->window;
    int64_t in = w->in[dim], spacing = w->dilation[dim], count = w->kernel[dim];
    if (p->how.adaptive) {
        int64_t first = out * in / w->out[dim];
        count = ceil_div((out + 1) * in, w->out[dim]) - first;
        return (span){first, count, 1, count};
    }
    int64_t first = out * w->stride[dim] - w->padding[dim];
    while (count > 0 && first + (count - 1) * spacing >= in + w->padding[dim]) count--;
    int64_t padded = count;
    while (count > 0 && first + (count - 1) * spacing >= in) count--;
    for (; count > 0 && first < 0; count--) first += spacing;
    return (span){first, count, spacing, p->how.count_padding ? padded : count};
}

typedef struct {
    span depth, height, width;
} box;

/* The flat place in `in` at which a line of the window starts. */
INLINE int64_t line_start(const window *w, const box *b, int64_t d, int64_t h) {
    int64_t line = (b->depth.first + d * b->depth.step) * w->in[1] + b->height.first + h * b->height.step;
    return line * w->in[2] + b->width.first;
}

INLINE real divisor_of(const pool_args *p, const box *b) {
    return (real)(p->how.divisor ? p->how.divisor : max64(1, b->depth.counted * b->height.counted * b->width.counted));
}

/* Dilation can step over the whole image. Such a window gives -infinity, and points at element 0. */
INLINE int64_t first_place(const window *w, const box *b) {
    return b->depth.count && b->height.count && b->width.count ? line_start(w, b, 0, 0) : 0;
}

INLINE void maximum_of_one(const pool_args *p, const box *b, const real *x, int64_t out) {
    real best = -INFINITY;
    int64_t where = first_place(&p->window, b);
    for (int64_t d = 0; d < b->depth.count; d++) {
        for (int64_t h = 0; h < b->height.count; h++) {
            int64_t place = line_start(&p->window, b, d, h);
            for (int64_t i = 0; i < b->width.count; i++, place += b->width.step) {
                real value = x[place * p->channels];
                where += (place - where) & -(int64_t)((value > best) | (value != value)); /* no branch to mispredict */
                best = value > best ? value : best;
                if (__builtin_expect(value != value, 0)) best = value;
            }
        }
    }
    ((real *)p->y)[out] = best;
    if (p->positions) p->positions[out] = where;
}

INLINE void maximum_of_lanes(const pool_args *p, const box *b, const real *x, int64_t out, int64_t lanes) {
    typedef int64_t positions __attribute__((vector_size(LANES * sizeof(int64_t))));
    vector best = splat(-INFINITY);
    integers where = (integers){0} + (lane_integer)first_place(&p->window, b);
    for (int64_t d = 0; d < b->depth.count; d++) {
        for (int64_t h = 0; h < b->height.count; h++) {
            int64_t place = line_start(&p->window, b, d, h);
            for (int64_t i = 0; i < b->width.count; i++, place += b->width.step) {
                vector value = load_part(x + place * p->channels, lanes);
                integers wins = (value > best) | (value != value);
                best = choose(wins, value, best);
                where = (wins & (lane_integer)place) | (~wins & where);
            }
        }
    }
    store_part((real *)p->y + out, best, lanes);
    if (!p->positions) return;
    positions wide = __builtin_convertvector(where, positions);
    if (lanes == LANES)
        memcpy(p->positions + out, &wide, sizeof wide);
    else
        for (int64_t i = 0; i < lanes; i++) p->positions[out + i] = where[i];
}

/* Each line is summed by itself, which keeps large windows accurate. */
INLINE void average_of_one(const pool_args *p, const box *b, const real *x, int64_t out) {
    real sum = 0;
    for (int64_t d = 0; d < b->depth.count; d++) {
        for (int64_t h = 0; h < b->height.count; h++) {
            real line = 0;
            int64_t place = line_start(&p->window, b, d, h);
            for (int64_t left = b->width.count; left; left--, place += b->width.step) line += x[place * p->channels];
            sum += line;
        }
    }
    ((real *)p->y)[out] = sum / divisor_of(p, b);
}

INLINE void average_of_lanes(const pool_args *p, const box *b, const real *x, int64_t out, int64_t lanes) {
    vector sum = splat(0);
    for (int64_t d = 0; d < b->depth.count; d++) {
        for (int64_t h = 0; h < b->height.count; h++) {
            vector line = splat(0);
            int64_t place = line_start(&p->window, b, d, h);
            for (int64_t left = b->width.count; left; left--, place += b->width.step)
                line += load_part(x + place * p->channels, lanes);
            sum += line;
        }
    }
    store_part((real *)p->y + out, sum / divisor_of(p, b), lanes);
}

static void pool(const pool_args *args, int64_t first, int64_t end) {
    const pool_args local = *args, *p = &local; /* which no store can change */
    const int64_t *out = p->window.out, channels = p->channels, places = product(p->window.in, 3);
    const bool in_lanes = channels > 1 && places <= INT32_MAX;
    for (int64_t line = first; line < end; line++) {
        box b = {.depth = span_of(p, 0, line / out[1] % out[0]), .height = span_of(p, 1, line % out[1])};
        const real *x = (const real *)p->x + line / out[1] / out[0] * places * channels;
        for (int64_t column = 0; column < out[2]; column++) {
            b.width = span_of(p, 2, column);
            int64_t at = (line * out[2] + column) * channels;
            for (int64_t c = 0; c < channels; c += in_lanes ? LANES : 1) {
                if (in_lanes && p->how.maximum)
                    maximum_of_lanes(p, &b, x + c, at + c, min64(LANES, channels - c));
                else if (in_lanes)
                    average_of_lanes(p, &b, x + c, at + c, min64(LANES, channels - c));
                else if (p->how.maximum)
                    maximum_of_one(p, &b, x + c, at + c);
                else
                    average_of_one(p, &b, x + c, at + c);
            }
        }
    }
}

INLINE void spread_average(const pool_args *p, const box *b, real *x, const real *y, int64_t lanes) {
    vector share = load_part(y, lanes) / divisor_of(p, b);
    for (int64_t d = 0; d < b->depth.count; d++) {
        for (int64_t h = 0; h < b->height.count; h++) {
            real *to = x + line_start(&p->window, b, d, h) * p->channels;
            for (int64_t left = b->width.count; left; left--, to += b->width.step * p->channels) {
                if (lanes == 1)
                    *to += share[0];
                else
                    store_part(to, load_part(to, lanes) + share, lanes);
            }
        }
    }
}

static void unpool(const pool_args *args, int64_t image, int64_t first, int64_t end) {
    const pool_args local = *args, *p = &local;
    const int64_t *out = p->window.out, channels = p->channels, outputs = product(out, 3) * channels;
    real *x = (real *)p->x + image * product(p->window.in, 3) * channels;
    const real *y = (const real *)p->y + image * outputs;
    if (p->how.maximum) {
        const int64_t *positions = p->positions + image * outputs;
        for (int64_t at = 0; at < outputs; at += channels)
            for (int64_t c = first; c < end; c++) x[positions[at + c] * channels + c] += y[at + c];
        return;
    }
    for (int64_t line = 0; line < out[0] * out[1]; line++) {
        box b = {.depth = span_of(p, 0, line / out[1]), .height = span_of(p, 1, line % out[1])};
        for (int64_t column = 0; column < out[2]; column++, y += channels) {
            b.width = span_of(p, 2, column);
            for (int64_t c = first; c < end; c += LANES) spread_average(p, &b, x + c, y + c, min64(LANES, end - c));
        }
    }
}

#endif
