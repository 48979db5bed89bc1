/* Defines a tile_loop. A whole pack is computed at once and there is no scalar tail, so an element gets the same bits
 * wherever it lies. */
#ifndef TALLOW_CPU_SIMD_PACK_LOOP_H
#define TALLOW_CPU_SIMD_PACK_LOOP_H

#include "cpu/map_loops.h"

#define EACH_LANE(lane, count) _Pragma("omp simd") for (int lane = 0; lane < (count); lane++)
#define LOOP(name, from, to, formula)                                                                                  \
    static inline void name(int64_t count, void *out, const tile_array *x, const tile_array *y, const tile_array *z) { \
        typedef from real;                                                                                             \
        const real *as = x->data, *bs = y->data, *cs = z->data;                                                        \
        const int64_t a_step = x->step, b_step = y->step, c_step = z->step;                                            \
        for (int64_t i = 0; i < count; i += PACK, as += a_step, bs += b_step, cs += c_step) EACH_LANE(j, PACK) {       \
                __attribute__((unused)) real a = as[j], b = bs[j], c = cs[j];                                          \
                ((to *)out + i)[j] = (to)(formula);                                                                    \
            }                                                                                                          \
    }

#endif
