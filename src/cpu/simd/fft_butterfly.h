/* A mixed-radix Fourier transform by decimation in frequency, in place. Each lane holds a line of its own. */
#ifndef TALLOW_CPU_SIMD_FFT_BUTTERFLY_H
#define TALLOW_CPU_SIMD_FFT_BUTTERFLY_H

#include <math.h>

#include "cpu/fft_loops.h"
#include "cpu/simd/vector.h"

typedef struct {
    vector re, im;
} point;

INLINE point plus(point a, point b) { return (point){a.re + b.re, a.im + b.im}; }
INLINE point minus(point a, point b) { return (point){a.re - b.re, a.im - b.im}; }
INLINE point over_i(point a) { return (point){a.im, -a.re}; }
INLINE point conjugate(point a) { return (point){a.re, -a.im}; }
INLINE point scaled(point a, real k) { return (point){a.re * k, a.im * k}; }
INLINE point root_at(const real *roots, int64_t k) { return (point){splat(roots[2 * k]), splat(roots[2 * k + 1])}; }

INLINE point times(point a, point b) {
    return (point){multiply_add(a.re, b.re, -(a.im * b.im)), multiply_add(a.re, b.im, a.im * b.re)};
}

INLINE point plus_multiple(point a, vector k, point b) {
    return (point){multiply_add(k, b.re, a.re), multiply_add(k, b.im, a.im)};
}

INLINE void four_points(point y[4], point a, point b, point c, point d) {
    point even = plus(a, c), odd = plus(b, d), near = minus(a, c), far = over_i(minus(b, d));
    y[0] = plus(even, odd);
    y[1] = plus(near, far);
    y[2] = minus(even, odd);
    y[3] = minus(near, far);
}

INLINE void eight_points(point y[8], const point *x, int64_t gap) {
    point even[4], odd[4];
    four_points(even, x[0], x[2 * gap], x[4 * gap], x[6 * gap]);
    four_points(odd, x[gap], x[3 * gap], x[5 * gap], x[7 * gap]);
    odd[1] = scaled(plus(odd[1], over_i(odd[1])), (real)M_SQRT1_2);
    odd[2] = over_i(odd[2]);
    odd[3] = scaled(minus(over_i(odd[3]), odd[3]), (real)M_SQRT1_2);
    UNROLLED for (int k = 0; k < 4; k++) y[k] = plus(even[k], odd[k]), y[k + 4] = minus(even[k], odd[k]);
}

/* Entries k and radix - k share their cosines and sines. The radix's own roots are `spacing` apart in the table. */
INLINE void odd_points(point *y, const point *x, int64_t gap, int radix, const real *roots, int64_t spacing) {
    point sums[LARGEST_RADIX / 2], differences[LARGEST_RADIX / 2];
    y[0] = x[0];
    for (int j = 0; j < radix / 2; j++) {
        sums[j] = plus(x[(j + 1) * gap], x[(radix - 1 - j) * gap]);
        differences[j] = over_i(minus(x[(radix - 1 - j) * gap], x[(j + 1) * gap]));
        y[0] = plus(y[0], sums[j]);
    }
    for (int k = 1; k <= radix / 2; k++) {
        point cosines = x[0], sines = {{0}, {0}};
        for (int j = 0, turn = k; j < radix / 2; j++, turn += turn + k < radix ? k : k - radix) {
            point root = root_at(roots, turn * spacing);
            cosines = plus_multiple(cosines, root.re, sums[j]);
            sines = plus_multiple(sines, root.im, differences[j]);
        }
        y[k] = plus(cosines, sines);
        y[radix - k] = minus(cosines, sines);
    }
}

/* Splits each block of `length` among `count` points into `radix` shorter ones. The table has `total` roots. */
INLINE void split_blocks(point *x, int64_t count, int64_t length, int radix, const real *roots, int64_t total) {
    const int64_t gap = length / radix, spacing = total / length;
    for (point *first = x; first < x + count; first += length) {
        for (int64_t i = 0; i < gap; i++) {
            point y[LARGEST_RADIX], *at = first + i;
            if (radix == 2)
                y[0] = plus(at[0], at[gap]), y[1] = minus(at[0], at[gap]);
            else if (radix == 4)
                four_points(y, at[0], at[gap], at[2 * gap], at[3 * gap]);
            else if (radix == 8)
                eight_points(y, at, gap);
            else
                odd_points(y, at, gap, radix, roots, gap * spacing);
            at[0] = y[0];
            if (!__builtin_constant_p(radix))
                for (int k = 1; k < radix; k++) at[k * gap] = times(y[k], root_at(roots, i * k * spacing));
            else if (i == 0)
                UNROLLED for (int k = 1; k < radix; k++) at[k * gap] = y[k];
            else
                UNROLLED for (int k = 1; k < radix; k++) at[k * gap] = times(y[k], root_at(roots, i * k * spacing));
        }
    }
}

/* Blocks that outgrow the first-level cache are finished one after another. */
static void butterflies(point *x, int64_t count, const real *roots, int64_t total) {
    enum { CACHED_BYTES = 32 << 10 };
    for (int64_t length = count, radix; length > 1; length /= radix) {
        switch (radix = first_radix(length)) {
        case 2: split_blocks(x, count, length, 2, roots, total); break;
        case 3: split_blocks(x, count, length, 3, roots, total); break;
        case 4: split_blocks(x, count, length, 4, roots, total); break;
        case 5: split_blocks(x, count, length, 5, roots, total); break;
        case 8: split_blocks(x, count, length, 8, roots, total); break;
        default: split_blocks(x, count, length, (int)radix | 1, roots, total); break;
        }
        if (count * sizeof(point) <= CACHED_BYTES) continue;
        for (int64_t i = 0; i < radix; i++) butterflies(x + i * (count / radix), count / radix, roots, total);
        return;
    }
}

#endif
