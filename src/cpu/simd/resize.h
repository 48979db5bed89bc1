/* Resizing, with neighbouring elements of a row in the lanes. */
#ifndef TALLOW_CPU_SIMD_RESIZE_H
#define TALLOW_CPU_SIMD_RESIZE_H

#include "cpu/gemm_loops.h"
#include "cpu/simd/vector.h"

/* A sum begins with -0, which changes no term. */
INLINE void blend_vectors(const row_blend *b, const real *from, real *to, int vectors, int64_t lanes) {
    vector sums[4];
    UNROLLED for (int i = 0; i < vectors; i++) sums[i] = splat(b->taps ? -(real)0 : 0);
    for (int64_t tap = 0; tap < b->taps; tap++, from += b->width) {
        vector weight = splat(((const real *)b->weights)[tap]);
        UNROLLED for (int i = 0; i < vectors; i++) sums[i] =
            multiply_add(load_part(from + (int64_t)i * LANES, lanes), weight, sums[i]);
    }
    UNROLLED for (int i = 0; i < vectors; i++) {
        vector sum = b->averages ? sums[i] / (real)b->taps : sums[i];
        if (REAL_BITS == 32 && b->for_bytes) {
            sum += (real)0.5;
            sum = choose(sum > 255, splat(255), choose(sum < 0, splat(0), sum));
        }
        store_part(to + (int64_t)i * LANES, sum, lanes);
    }
}

static void blend(const row_blend *given) {
    const row_blend b = *given; /* which no store can change */
    const real *from = b.from;
    real *to = b.to;
    int64_t at = 0;
    for (; at + (int64_t)4 * LANES <= b.width; at += (int64_t)4 * LANES)
        blend_vectors(&b, from + at, to + at, 4, LANES);
    for (; at < b.width; at += LANES) { /* a ragged end overlaps the vector before, if there is one */
        int64_t start = max64(min64(at, b.width - LANES), 0);
        blend_vectors(&b, from + start, to + start, 1, min64(LANES, b.width));
    }
}

#endif
