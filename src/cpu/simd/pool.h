/* Pooling, with a channel in each lane, or for planar images a column of the result or of a window. */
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

/* Takes `value` and its place where it is larger, or NaN. */
INLINE void keep_larger(vector *best, integers *where, vector value, lane_integer place) {
#if defined(ISA_AVX512) && REAL_BITS == 32 /* the compiler would take the masks through vectors */
    __mmask16 wins =
        _mm512_kor(_mm512_cmp_ps_mask(value, *best, _CMP_GT_OQ), _mm512_cmp_ps_mask(value, value, _CMP_UNORD_Q));
    *best = _mm512_mask_mov_ps(*best, wins, value);
    *where = (integers)_mm512_mask_set1_epi32((__m512i)*where, wins, place);
#else
    integers wins = (value > *best) | (value != value); // NOLINT(misc-redundant-expression)
    *best = choose(wins, value, *best);
    *where = (wins & place) | (~wins & *where);
#endif
}

/* Lanes that lie `apart` from each other. */
INLINE vector load_spaced(const real *from, int64_t apart, int64_t lanes) {
    if (apart == 1) return load_part(from, lanes);
    if (apart == 2) {
        int64_t reach = 2 * lanes - 1;
        return even_lanes(load_part(from, min64(reach, LANES)),
                          reach > LANES ? load_part(from + LANES, reach - LANES) : splat(0));
    }
    vector value = splat(0);
    for (int64_t i = 0; i < lanes; i++)
        value = choose(lane_numbers() == (lane_integer)i, splat(from[i * apart]), value);
    return value;
}

/* Results that lie side by side. Their windows are alike, and `apart` in memory or `places_apart` in `in`. */
typedef struct {
    const real *x;
    int64_t out, lanes, apart, places_apart;
} pool_lanes;

INLINE void pool_maximum(const pool_args *p, const box *b, pool_lanes l) {
    int64_t first = first_place(&p->window, b);
    vector best = splat(-INFINITY);
    integers where = {0}; /* counted from `first` */
    for (int64_t d = 0; d < b->depth.count; d++) {
        for (int64_t h = 0; h < b->height.count; h++) {
            int64_t place = line_start(&p->window, b, d, h);
            for (int64_t left = b->width.count; left > 0; left--, place += b->width.step)
                keep_larger(&best, &where, load_spaced(l.x + place * p->channels, l.apart, l.lanes),
                            (lane_integer)(place - first));
        }
    }
    store_part((real *)p->y + l.out, best, l.lanes);
    if (!p->positions) return;
    lane_integer offsets[LANES];
    where += lane_numbers() * (lane_integer)l.places_apart;
    memcpy(offsets, &where, sizeof offsets);
    int64_t *positions = p->positions + l.out;
    if (l.lanes == LANES)
        for (int i = 0; i < LANES; i++) positions[i] = first + offsets[i];
    else
        for (int64_t i = 0; i < l.lanes; i++) positions[i] = first + offsets[i];
}

/* Each line is summed by itself, which keeps large windows accurate. */
INLINE void pool_average(const pool_args *p, const box *b, pool_lanes l) {
    vector sum = splat(0);
    for (int64_t d = 0; d < b->depth.count; d++) {
        for (int64_t h = 0; h < b->height.count; h++) {
            vector line = splat(0);
            int64_t place = line_start(&p->window, b, d, h);
            for (int64_t left = b->width.count; left > 0; left--, place += b->width.step)
                line += load_spaced(l.x + place * p->channels, l.apart, l.lanes);
            sum += line;
        }
    }
    store_part((real *)p->y + l.out, sum / divisor_of(p, b), l.lanes);
}

/* The next two take one window of a planar image, with its columns in the lanes. */
static void wide_maximum(const pool_args *p, const box *b, const real *x, int64_t out) {
    int64_t first = first_place(&p->window, b), lanes = min64(LANES, b->width.count);
    vector best = splat(-INFINITY);
    integers where = {0}, used = lane_numbers() < (lane_integer)lanes;
    for (int64_t d = 0; d < b->depth.count; d++) {
        for (int64_t h = 0; h < b->height.count; h++) {
            int64_t start = line_start(&p->window, b, d, h), last = start + b->width.count - lanes;
            for (int64_t next = start; next < last + lanes; next += lanes) { /* a ragged end overlaps */
                int64_t place = min64(next, last);
                keep_larger(&best, &where, load_part(x + place, lanes), (lane_integer)(place - first));
            }
        }
    }
    best = choose(used, best, splat(-INFINITY));
    where = (where & used) + lane_numbers();
    UNROLLED for (int half = LANES / 2; half > 0; half /= 2) {
        vector other = swap_lanes(best, half);
        integers place = (integers)swap_lanes((vector)where, half);
        integers nan_wins = (other != other) & ((best == best) | (place > where)); // NOLINT(misc-redundant-expression)
        integers wins = (other > best) | ((other == best) & (place < where)) | nan_wins;
        best = choose(wins, other, best);
        where = (wins & place) | (~wins & where);
    }
    ((real *)p->y)[out] = best[0];
    if (p->positions) p->positions[out] = first + where[0];
}

static void wide_average(const pool_args *p, const box *b, const real *x, int64_t out) {
    vector sum = splat(0);
    for (int64_t d = 0; d < b->depth.count; d++) {
        for (int64_t h = 0; h < b->height.count; h++) {
            const real *from = x + line_start(&p->window, b, d, h);
            vector line = splat(0);
            for (int64_t at = 0; at < b->width.count; at += LANES)
                line += load_part(from + at, min64(LANES, b->width.count - at));
            sum += line;
        }
    }
    UNROLLED for (int half = LANES / 2; half > 0; half /= 2) sum += swap_lanes(sum, half);
    ((real *)p->y)[out] = sum[0] / divisor_of(p, b);
}

/* Neighbouring windows fill the lanes better if they are narrow, or start close together. */
INLINE bool is_wide_window(const box *b, int64_t lanes, int64_t apart) {
    return b->width.step == 1 && b->width.count >= 3 && (apart > 2 || 2 * lanes <= min64(LANES, b->width.count)) &&
           b->width.count * b->height.count * b->depth.count >= 9;
}

/* The columns of y from `column` on whose windows are as wide as its own and `apart`, as far as one vector goes. */
INLINE int64_t alike_columns(const pool_args *p, const span *width, int64_t column, int64_t *apart) {
    const window *w = &p->window;
    *apart = p->how.adaptive ? w->in[2] / w->out[2] : w->stride[2];
    if (p->how.adaptive ? *apart * w->out[2] != w->in[2] : width->count < w->kernel[2]) return *apart = 1;
    int64_t count = min64(LANES, w->out[2] - column), last = width->first + (width->count - 1) * width->step;
    while (last + (count - 1) * *apart >= w->in[2]) count--;
    return count;
}

static void pool_planar_line(const pool_args *p, box b, const real *x, int64_t line) {
    for (int64_t column = 0; column < p->window.out[2];) {
        b.width = span_of(p, 2, column);
        pool_lanes l = {.x = x, .out = line * p->window.out[2] + column};
        l.lanes = alike_columns(p, &b.width, column, &l.apart);
        l.places_apart = b.depth.count && b.height.count ? l.apart : 0;
        if (is_wide_window(&b, l.lanes, l.apart))
            for (int64_t i = 0; i < l.lanes; i++, b.width.first += l.apart)
                (p->how.maximum ? wide_maximum : wide_average)(p, &b, x, l.out + i);
        else if (p->how.maximum)
            pool_maximum(p, &b, l);
        else
            pool_average(p, &b, l);
        column += l.lanes;
    }
}

static void pool_line(const pool_args *p, box b, const real *x, int64_t line) {
    for (int64_t column = 0; column < p->window.out[2]; column++) {
        b.width = span_of(p, 2, column);
        for (int64_t c = 0; c < p->channels; c += LANES) {
            pool_lanes l = {x + c, (line * p->window.out[2] + column) * p->channels + c, min64(LANES, p->channels - c),
                            1, 0};
            if (p->how.maximum)
                pool_maximum(p, &b, l);
            else
                pool_average(p, &b, l);
        }
    }
}

static void pool(const pool_args *args, int64_t first, int64_t end) {
    const pool_args p = *args; /* which no store can change */
    const int64_t *out = p.window.out, image_size = product(p.window.in, 3) * p.channels;
    int64_t height = first % out[1], depth = first / out[1] % out[0], image = first / out[1] / out[0];
    for (int64_t line = first; line < end; line++) {
        box b = {.depth = span_of(&p, 0, depth), .height = span_of(&p, 1, height)};
        if (p.channels == 1)
            pool_planar_line(&p, b, (const real *)p.x + image * image_size, line);
        else
            pool_line(&p, b, (const real *)p.x + image * image_size, line);
        if (++height < out[1]) continue;
        height = 0;
        if (++depth < out[0]) continue;
        depth = 0;
        image++;
    }
}

INLINE void spread_average(const pool_args *p, const box *b, real *x, const real *y, int64_t lanes) {
    vector share = load_part(y, lanes) / divisor_of(p, b);
    for (int64_t d = 0; d < b->depth.count; d++) {
        for (int64_t h = 0; h < b->height.count; h++) {
            real *to = x + line_start(&p->window, b, d, h) * p->channels;
            for (int64_t left = b->width.count; left > 0; left--, to += b->width.step * p->channels)
                store_part(to, load_part(to, lanes) + share, lanes);
        }
    }
}

/* Likewise for `count` columns of a planar image. */
INLINE void spread_planar_average(const pool_args *p, const box *b, real *x, const real *y, int64_t count,
                                  int64_t apart) {
    real shares[LANES];
    store(shares, load_part(y, count) / divisor_of(p, b));
    for (int64_t d = 0; d < b->depth.count; d++) {
        for (int64_t h = 0; h < b->height.count; h++) {
            real *to = x + line_start(&p->window, b, d, h);
            int64_t at = 0;
            for (; at + LANES <= b->width.count; at += LANES)
                for (int64_t i = 0; i < count; i++) store(to + i * apart + at, load(to + i * apart + at) + shares[i]);
            for (; at < b->width.count; at++)
                for (int64_t i = 0; i < count; i++) to[i * apart + at] += shares[i];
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
        for (int64_t column = 0, count = 1, apart; column < out[2]; column += count, y += count * channels) {
            b.width = span_of(p, 2, column);
            if (channels == 1) {
                count = alike_columns(p, &b.width, column, &apart);
                spread_planar_average(p, &b, x, y, count, apart);
            } else {
                for (int64_t c = first; c < end; c += LANES) spread_average(p, &b, x + c, y + c, min64(LANES, end - c));
            }
        }
    }
}

#endif
