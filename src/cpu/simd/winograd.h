/* The transforms of Winograd's F(4x4, 3x3), with a channel in each lane.
 *
 * Along each side, a filter or a tile is a polynomial that is evaluated at 0, +-NEAR, +-FAR and infinity. Points on
 * either side of 1 keep the powers close in size, which gives under half the error of the usual 1 and 2. */
#ifndef TALLOW_CPU_SIMD_WINOGRAD_H
#define TALLOW_CPU_SIMD_WINOGRAD_H

#include "cpu/gemm_loops.h"
#include "cpu/simd/vector.h"

#define NEAR 0.625F
#define FAR 1.5F
#define NEAR2 (NEAR * NEAR)
#define FAR2 (FAR * FAR)

INLINE vector plus(vector sum, real factor, vector term) { return multiply_add(splat(factor), term, sum); }

/* Divides by the denominators of Lagrange's basis, which go with the filter. */
INLINE void normalise(vector v[6]) {
    const real near = 1 / (2 * NEAR2 * (NEAR2 - FAR2)), far = 1 / (2 * FAR2 * (FAR2 - NEAR2));
    const real factors[5] = {1 / (NEAR2 * FAR2), near, near, far, far};
    UNROLLED for (int i = 0; i < 5; i++) v[i] *= factors[i];
}

/* Six pixels times the numerators of Lagrange's basis. */
INLINE void weigh_window(vector v[6]) {
    vector near_even = plus(v[4], -FAR2, v[2]), near_odd = plus(v[3], -FAR2, v[1]);
    vector far_even = plus(v[4], -NEAR2, v[2]), far_odd = plus(v[3], -NEAR2, v[1]);
    v[0] = plus(near_even, -NEAR2, plus(v[2], -FAR2, v[0]));
    v[5] = plus(plus(v[5], -FAR2, v[3]), -NEAR2, near_odd);
    v[1] = plus(near_even, NEAR, near_odd);
    v[2] = plus(near_even, -NEAR, near_odd);
    v[3] = plus(far_even, FAR, far_odd);
    v[4] = plus(far_even, -FAR, far_odd);
}

/* The values of a polynomial with 3 or 4 coefficients. */
INLINE void evaluate(vector v[6], int side) {
    vector near_even = plus(v[0], NEAR2, v[2]), near_odd = side == 4 ? plus(v[1], NEAR2, v[3]) : v[1];
    vector far_even = plus(v[0], FAR2, v[2]), far_odd = side == 4 ? plus(v[1], FAR2, v[3]) : v[1];
    v[5] = v[side - 1];
    v[1] = plus(near_even, NEAR, near_odd);
    v[2] = plus(near_even, -NEAR, near_odd);
    v[3] = plus(far_even, FAR, far_odd);
    v[4] = plus(far_even, -FAR, far_odd);
    if (side == 3) normalise(v);
}

/* The transpose of `evaluate`. */
INLINE void collect(vector v[6], int side) {
    if (side == 3) normalise(v);
    vector near_even = v[1] + v[2], near_odd = v[1] - v[2], far_even = v[3] + v[4], far_odd = v[3] - v[4];
    v[0] += near_even + far_even;
    v[1] = plus(NEAR * near_odd, FAR, far_odd);
    v[2] = plus(side == 3 ? plus(v[5], NEAR2, near_even) : NEAR2 * near_even, FAR2, far_even);
    v[3] = plus(plus(v[5], NEAR2 * NEAR, near_odd), FAR2 * FAR, far_odd);
}

INLINE void spread_line(vector v[6], int side) {
    if (side == 6)
        weigh_window(v);
    else
        evaluate(v, side);
}

INLINE void spread_square(const winograd_square *square, int side) {
    const winograd_square s = *square; /* which no store can change */
    for (int64_t c = 0; c < s.channels; c += LANES) {
        vector half[6][6], v[6];
        for (int i = 0; i < side; i++) {
            unsigned inside = s.rows >> i & 1 ? s.columns : 0;
            int64_t at = s.corner + i * s.row_stride + c;
            UNROLLED for (int j = 0; j < side; j++, at += s.column_stride) v[j] =
                side == 3 || inside >> j & 1 ? load(s.pixels + at) : splat(0);
            spread_line(v, side);
            UNROLLED for (int j = 0; j < 6; j++) half[j][i] = v[j];
        }
        real *to = s.points + c;
        for (int j = 0; j < 6; j++) {
            UNROLLED for (int i = 0; i < side; i++) v[i] = half[j][i];
            spread_line(v, side);
            UNROLLED for (int i = 0; i < 6; i++, to += s.point_stride) store(to, v[i]);
        }
    }
}

INLINE bool gather_square(const winograd_square *square, int side) {
    const winograd_square s = *square;
    vector total = splat(0);
    for (int64_t c = 0; c < s.channels; c += LANES) {
        vector half[4][6], v[6];
        const real *from = s.points + c;
        for (int j = 0; j < 6; j++) {
            UNROLLED for (int i = 0; i < 6; i++, from += s.point_stride) v[i] = load(from);
            collect(v, side);
            UNROLLED for (int i = 0; i < side; i++) half[i][j] = v[i];
        }
        for (int i = 0; i < side && s.rows >> i & 1; i++) {
            UNROLLED for (int j = 0; j < 6; j++) v[j] = half[i][j];
            collect(v, side);
            total += (v[0] + v[1]) + (v[2] + v[side - 1]);
            UNROLLED for (int j = 0; j < side; j++) if (s.columns >> j & 1)
                store(s.pixels + s.corner + i * s.row_stride + j * s.column_stride + c, v[j]);
        }
    }
    UNROLLED for (int width = 1; width < LANES; width *= 2) total = fold(total, total);
    return __builtin_isfinite(total[0]);
}

static void winograd_spread(const winograd_square *s) {
    switch (s->side) {
    case 3: spread_square(s, 3); break;
    case 4: spread_square(s, 4); break;
    default: spread_square(s, 6);
    }
}

static bool winograd_gather(const winograd_square *s) {
    return s->side == 3 ? gather_square(s, 3) : gather_square(s, 4);
}

#endif
