/* The primitive behind the distances between all pairs of points, and their gradient. This file is compiled as C and by
 * NVRTC, so it includes nothing: its reader supplies the integer types and bool. */
#ifndef TALLOW_CORE_DISTANCE_H
#define TALLOW_CORE_DISTANCE_H

typedef enum { NORM_0, NORM_1, NORM_2, NORM_MAX, NORM_OTHER } norm_kind;

/* How the pairs of one item of the batch are listed. A triangle has each pair of different points of one set once. */
typedef enum { PAIRS_BY_POINT, PAIRS_BY_OTHER, PAIRS_IN_TRIANGLE } pair_order;

/* Without `grads` it writes `distances`. With them it reads those, and writes the gradient of the points as `parts`
 * terms, (batch, count, width, parts). All arrays are dense, and on the CPU there is one part. */
typedef struct distance_args {
    int dtype; /* float32 or float64 */
    int norm, pairs;
    double order;
    int64_t batch, count, other_count, width, parts;
    const void *points; /* (batch, count, width) */
    const void *others; /* (batch, width, other_count) */
    const void *grads;
    void *distances, *point_grads;
} distance_args;

/* The most coordinates of a point that one thread of a GPU takes, and the most points. */
enum { DISTANCE_LANES = 8 };

/* Where the pair of point i and other j is listed, or -1 if it is not. */
static inline int64_t place_of_pair(const distance_args *args, int64_t item, int64_t i, int64_t j) {
    if (args->pairs == PAIRS_BY_POINT) return (item * args->count + i) * args->other_count + j;
    if (args->pairs == PAIRS_BY_OTHER) return (item * args->other_count + j) * args->count + i;
    int64_t low = i < j ? i : j, high = i < j ? j : i;
    return i == j ? -1 : low * (2 * args->count - low - 3) / 2 + high - 1;
}

#endif
