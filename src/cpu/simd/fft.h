/* The loops of cpu/fft_loops.h: lines on their way into lanes and out of them. An inverse transform is the forward one
 * between two conjugations. */
#ifndef TALLOW_CPU_SIMD_FFT_H
#define TALLOW_CPU_SIMD_FFT_H

#include "cpu/simd/fft_butterfly.h"

/* `count` neighbouring complex numbers, one to a lane. */
INLINE point load_points(const real *from, int64_t count) {
    vector low = load_part(from, min64(2 * count, LANES));
    vector high = 2 * count > LANES ? load_part(from + LANES, 2 * count - LANES) : splat(0);
    return (point){even_lanes(low, high), even_lanes(swap_lanes(low, 1), swap_lanes(high, 1))};
}

INLINE void store_points(real *to, point p, int64_t count) {
    store_part(to, ZIP(p.re, p.im, 0), min64(2 * count, LANES));
    if (2 * count > LANES) store_part(to + LANES, ZIP(p.re, p.im, LANES / 2), 2 * count - LANES);
}

/* Each of `count` rows of `length` complex numbers goes to a lane. Spare lanes repeat the last row. */
static void load_rows(point *x, const real *from, int64_t count, int64_t length, real sign) {
    for (int64_t k = 0; k < length; k += LANES / 2) {
        int64_t width = min64(length - k, LANES / 2);
        vector square[LANES];
        UNROLLED for (int i = 0; i < LANES; i++) square[i] =
            load_part(from + 2 * (min64(i, count - 1) * length + k), 2 * width);
        transpose_square(square);
        UNROLLED for (int i = 0; i < LANES / 2; i++) if (i < width) x[k + i] =
            (point){square[2 * i], square[2 * i + 1] * sign};
    }
}

static void store_rows(real *to, const point *x, const int64_t *order, int64_t count, int64_t length, real sign) {
    for (int64_t k = 0; k < length; k += LANES / 2) {
        int64_t width = min64(length - k, LANES / 2);
        vector square[LANES];
        UNROLLED for (int i = 0; i < LANES / 2; i++) {
            point p = x[order[k + min64(i, width - 1)]];
            square[2 * i] = p.re;
            square[2 * i + 1] = p.im * sign;
        }
        transpose_square(square);
        UNROLLED for (int i = 0; i < LANES; i++) if (i < count)
            store_part(to + 2 * (i * length + k), square[i], 2 * width);
    }
}

/* Entries k and points - k of a real line's spectrum, from those of the transform of its pairs, with root k. Going
 * `back`, it is the other way, and the results come conjugated and doubled. */
INLINE void untangle_pair(point *low, point *high, point root, bool back) {
    point a = back ? conjugate(*low) : scaled(*low, (real)0.5), b = back ? *high : conjugate(scaled(*high, (real)0.5));
    point even = plus(a, b), odd = times(over_i(minus(a, b)), root);
    *low = plus(even, odd);
    *high = conjugate(minus(even, odd));
}

static void transform(const fft_pass *pass, int64_t outer, int64_t inner, int64_t count, void *buffer) {
    const fft_lines *l = &pass->lines;
    const int64_t n = pass->points, *order = pass->order;
    const int64_t in_length = n + (l->kind == FFT_TO_REAL), out_length = n + (l->kind == FFT_FROM_REAL);
    const real *in = (const real *)l->in + 2 * (outer * in_length * l->inner + inner);
    real *out = (real *)l->out + 2 * outer * out_length * l->inner;
    const real sign = l->kind == FFT_INVERSE ? -1 : 1;
    point *x = buffer;

    if (l->inner == 1) load_rows(x, in, count, in_length, sign);
    for (int64_t k = 0; l->inner > 1 && k < n; k++) {
        x[k] = load_points(in + 2 * k * l->inner, count);
        x[k].im *= sign;
    }
    if (l->kind == FFT_TO_REAL) {
        x[0].im = x[n].im = splat(0);
        for (int64_t k = 0; k <= n / 2; k++) untangle_pair(&x[k], &x[n - k], root_at(pass->half_roots, k), true);
    }
    butterflies(x, n, pass->roots, n);
    if (l->kind == FFT_FROM_REAL) {
        x[n] = (point){x[0].re - x[0].im, splat(0)};
        x[0] = (point){x[0].re + x[0].im, splat(0)};
        for (int64_t k = 1; k <= n / 2; k++)
            untangle_pair(&x[order[k]], &x[order[n - k]], root_at(pass->half_roots, k), false);
    }
    for (int64_t k = 0; pass->twiddles && k < n; k++)
        x[order[k]] = times(x[order[k]], load_points((const real *)pass->twiddles + 2 * (k * l->inner + inner), count));

    if (l->inner == 1 || pass->twiddles) {
        store_rows(out + 2 * inner * n, x, order, count, out_length, l->kind == FFT_TO_REAL ? -1 : sign);
        return;
    }
    for (int64_t k = 0; k < n; k++)
        store_points(out + 2 * (k * l->inner + inner), (point){x[order[k]].re, x[order[k]].im * sign}, count);
}

INLINE point reversed(point p) { return (point){swap_lanes(p.re, LANES - 1), swap_lanes(p.im, LANES - 1)}; }

/* The stretch of pairs that ends in the middle overlaps the one before it, so it is read first and written last. */
static void untangle(void *to, const void *from, int64_t points, const void *half_roots, bool back) {
    const real *in = from, *roots = half_roots, sign = back ? -1 : 1;
    real *out = to;
    const int64_t last = points / 2 - LANES + 1, end = points - LANES + 1;
    const point last_low = load_points(in + 2 * last, LANES), last_high = load_points(in + 2 * (end - last), LANES);
    for (int64_t next = 1; next < last + LANES; next += LANES) {
        int64_t k = min64(next, last);
        point low = k == last ? last_low : load_points(in + 2 * k, LANES);
        point high = reversed(k == last ? last_high : load_points(in + 2 * (end - k), LANES));
        untangle_pair(&low, &high, load_points(roots + 2 * k, LANES), back);
        store_points(out + 2 * k, (point){low.re, low.im * sign}, LANES);
        store_points(out + 2 * (end - k), reversed((point){high.re, high.im * sign}), LANES);
    }
    real first = in[0], second = in[back ? 2 * points : 1];
    out[0] = first + second;
    out[back ? 1 : 2 * points] = first - second;
    if (!back) out[1] = out[2 * points + 1] = 0;
}

static void multiply(void *row, const void *factors, int64_t count) {
    for (int64_t k = 0; k < count; k += LANES) {
        int64_t width = min64(count - k, LANES);
        real *at = (real *)row + 2 * k;
        store_points(at, times(load_points(at, width), load_points((const real *)factors + 2 * k, width)), width);
    }
}

static int64_t start_of(const fft_lines *l, int64_t line, int64_t length) {
    return line / l->inner * length * l->inner + line % l->inner;
}

static void stage(void *row, int64_t padded, const fft_lines *l, int64_t line, const void *factors) {
    const int64_t n = l->length, kept = spectrum_length(l->kind, n);
    real *to = row, sign = l->kind == FFT_FORWARD ? 1 : -1;
    if (l->kind == FFT_FROM_REAL) {
        const real *from = (const real *)l->in + line * n;
        for (int64_t k = 0; k < n; k++) to[2 * k] = from[k], to[2 * k + 1] = 0;
    } else {
        const real *from = (const real *)l->in + 2 * start_of(l, line, kept);
        for (int64_t k = 0; k < kept; k++, from += 2 * l->inner) to[2 * k] = from[0], to[2 * k + 1] = from[1] * sign;
        for (int64_t k = kept; k < n; k++) to[2 * k] = to[2 * (n - k)], to[2 * k + 1] = -to[2 * (n - k) + 1];
        if (l->kind == FFT_TO_REAL) to[1] = to[n % 2 ? 1 : n + 1] = 0;
    }
    memset(to + 2 * n, 0, 2 * (padded - n) * sizeof(real));
    if (factors) multiply(row, factors, n);
}

static void unstage(void *row, const fft_lines *l, int64_t line, const void *factors) {
    const int64_t n = l->length, kept = l->kind == FFT_FROM_REAL ? n / 2 + 1 : n;
    real *from = row, sign = l->kind == FFT_INVERSE ? -1 : 1;
    if (factors) multiply(row, factors, kept);
    if (l->kind == FFT_TO_REAL) {
        for (int64_t k = 0; k < n; k++) ((real *)l->out)[line * n + k] = from[2 * k];
        return;
    }
    if (l->kind == FFT_FROM_REAL) from[1] = from[n % 2 ? 1 : n + 1] = 0;
    real *to = (real *)l->out + 2 * start_of(l, line, kept);
    for (int64_t k = 0; k < kept; k++, to += 2 * l->inner) to[0] = from[2 * k], to[1] = from[2 * k + 1] * sign;
}

#endif
