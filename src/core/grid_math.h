/* Which pixels a sample at a coordinate reads along one dimension, and with what weights. This is compiled as C and as
 * CUDA, and its reader supplies the functions of math.h and grid_real, which is float or double. */
#ifndef TALLOW_CORE_GRID_MATH_H
#define TALLOW_CORE_GRID_MATH_H

enum { GRID_NEAREST, GRID_LINEAR, GRID_CUBIC }; /* each has 2^mode taps */
enum { GRID_ZEROS, GRID_BORDER, GRID_REFLECTION };

/* The lists follow a point's coordinates, so the width comes first. */
typedef struct {
    int mode, padding, align_corners, dims;
    int single;    /* places are rounded as float32 would */
    int size[3];   /* of an image */
    int orders[3]; /* the sample's derivative by each coordinate, of this order, takes its place */
} grid_sampling;

typedef struct {
    int places[4]; /* -1 is outside */
    grid_real weights[4];
} grid_taps;

static inline grid_real grid_rounded(const grid_sampling *s, grid_real value) {
    return s->single ? (float)value : value;
}

/* Brings a place into the image as the padding says, and its slope with it. One that is held at an edge has none. */
static inline grid_real folded_place(const grid_sampling *s, grid_real at, int size, grid_real *slope) {
    grid_real low = s->align_corners ? 0 : (grid_real)-0.5, length = size - s->align_corners;
    if (s->padding == GRID_REFLECTION && length > 0) {
        grid_real distance = grid_rounded(s, at - low), turn = fabs(distance);
        if (turn >= 2 * length) turn = fmod(turn, 2 * length);
        if ((distance < 0) != (turn >= length)) *slope = -*slope;
        at = grid_rounded(s, (turn < length ? turn : 2 * length - turn) + low);
    }
    if (at > 0 && at < size - 1) return at;
    *slope = 0;
    return at > 0 ? size - 1 : 0;
}

/* `mode` is that of `s`, apart so that it can be a constant. */
static inline __attribute__((always_inline)) grid_taps taps_along(const grid_sampling *s, int mode, int dim,
                                                                  grid_real coordinate) {
    int size = s->size[dim];
    grid_real slope = (grid_real)(size - s->align_corners) / 2,
              at = grid_rounded(s, grid_rounded(s, coordinate + 1) * slope);
    if (!s->align_corners) at = grid_rounded(s, at - (grid_real)0.5);
    if (mode != GRID_CUBIC && s->padding != GRID_ZEROS) at = folded_place(s, at, size, &slope);
    grid_real base = mode == GRID_NEAREST ? rint(at) : floor(at), t = at - base, powers[4] = {1, t, t * t, t * t * t};
    for (int order = 0; order < s->orders[dim]; order++)
        for (int k = 3; k >= 0; k--) powers[k] = k ? k * powers[k - 1] * slope : 0;
    grid_taps taps = {{0}, {mode == GRID_NEAREST ? powers[0] : powers[0] - powers[1], powers[1]}};
    if (mode == GRID_CUBIC) { /* Keys's kernel, with a = -3/4 */
        taps.weights[0] = (6 * powers[2] - 3 * powers[1] - 3 * powers[3]) / 4;
        taps.weights[1] = powers[0] + (5 * powers[3] - 9 * powers[2]) / 4;
        taps.weights[2] = (3 * powers[1] + 6 * powers[2] - 5 * powers[3]) / 4;
        taps.weights[3] = (3 * powers[3] - 3 * powers[2]) / 4;
    }
    for (int k = 0; k < 1 << mode; k++) {
        grid_real place = base + (k - (mode == GRID_CUBIC));
        if (mode == GRID_CUBIC && s->padding != GRID_ZEROS) place = rint(folded_place(s, place, size, &slope));
        taps.places[k] = place >= 0 && place < size ? (int)place : -1;
        if (taps.places[k] < 0 && s->dims == 3) taps.weights[k] = 0; /* in an image, a NaN in the grid shows */
    }
    return taps;
}

#endif
