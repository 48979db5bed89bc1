/* Which pixels the samples at a few coordinates read along one dimension, and with what weights. This is compiled as C
 * and as CUDA. Its reader supplies grid_sampling, `real`, the m_ functions and GRID_POINTS, which on a GPU is 1.
 * Each step is a loop of its own, with no branch in it, so that it vectorises. */
#ifndef TALLOW_CORE_GRID_MATH_H
#define TALLOW_CORE_GRID_MATH_H

#define EACH_POINT(i) for (int i = 0; i < GRID_POINTS; i++)

typedef struct {
    int places[4][GRID_POINTS]; /* -1 is outside */
    real weights[4][GRID_POINTS];
} axis_taps;

/* Brings places into the image as the padding says, and their slopes with them. One held at an edge has none. */
static inline void fold_places(const grid_sampling *s, real size, real *__restrict at, real *__restrict slopes) {
    const real low = (real)(s->align_corners - 1) / 2, length = size - (real)s->align_corners;
    if (s->padding == GRID_ZEROS) return;
    if (s->padding == GRID_REFLECTION) EACH_POINT(i) {
            real distance = m_fabs(at[i] - low), turn = distance - m_floor(distance / (2 * length)) * (2 * length);
            slopes[i] *= m_copysign((real)1, (at[i] - low) * (length - turn));
            at[i] = (turn < length ? turn : 2 * length - turn) + low;
        }
    EACH_POINT(i) {
        real held = at[i] > 0 ? at[i] : 0;
        slopes[i] *= held * (size - 1 - held) > 0 ? 1.0F : 0.0F;
        at[i] = held < size - 1 ? held : size - 1;
    }
}

/* The weights are polynomials in the distance t from the pixel before. For a derivative, its powers are differentiated.
 */
static inline void weigh_taps(int mode, int order, const real *__restrict at, const real *__restrict slopes,
                              axis_taps *__restrict to) {
    const real one = (real)(order == 0), is_once = (real)(order == 1), is_twice = (real)(order == 2),
               is_thrice = (real)(order == 3);
    if (mode == GRID_NEAREST) EACH_POINT(i) to->weights[0][i] = one;
    if (mode == GRID_LINEAR) EACH_POINT(i) {
            to->weights[1][i] = one * (at[i] - m_floor(at[i])) + is_once * slopes[i];
            to->weights[0][i] = one - to->weights[1][i];
        }
    if (mode == GRID_CUBIC) EACH_POINT(i) { /* Keys's kernel, with a = -3/4 */
            real t = at[i] - m_floor(at[i]), slope = slopes[i], once = is_once * slope,
                 twice = is_twice * slope * slope;
            real first = one * t + once, second = (one * t + 2 * once) * t + 2 * twice;
            real third = ((one * t + 3 * once) * t + 6 * twice) * t + 6 * is_thrice * slope * slope * slope;
            to->weights[0][i] = (6 * second - 3 * first - 3 * third) / 4;
            to->weights[1][i] = one + (5 * third - 9 * second) / 4;
            to->weights[2][i] = (3 * first + 6 * second - 5 * third) / 4;
            to->weights[3][i] = (3 * third - 3 * second) / 4;
        }
}

/* It overwrites `at`, the coordinates. `mode` is that of `s`, apart so that it can be a constant. */
static inline void list_axis(const grid_sampling *s, int mode, int dim, real *__restrict at, axis_taps *__restrict to) {
    const real size = (real)s->size[dim], half = (size - (real)s->align_corners) / 2,
               low = (real)(s->align_corners - 1) / 2;
    real slopes[GRID_POINTS], places[GRID_POINTS];
    EACH_POINT(i) {
        at[i] = (at[i] + 1) * half + low;
        slopes[i] = half;
    }
    if (mode != GRID_CUBIC) fold_places(s, size, at, slopes);
    if (mode == GRID_NEAREST) EACH_POINT(i) at[i] = m_rint(at[i]);
    weigh_taps(mode, s->orders[dim], at, slopes, to);
    for (int k = 0; k < 1 << mode; k++) {
        const real shift = (real)(k - (mode == GRID_CUBIC));
        EACH_POINT(i) places[i] = m_floor(at[i]) + shift;
        if (mode == GRID_CUBIC) fold_places(s, size, places, slopes);
        EACH_POINT(i) to->places[k][i] = (int)(((places[i] >= 0) & (places[i] < size)) ? places[i] : -1);
        if (s->dims == 3) /* in an image, a NaN in the grid shows */
            EACH_POINT(i) to->weights[k][i] = to->places[k][i] < 0 ? 0 : to->weights[k][i];
    }
}

#endif
