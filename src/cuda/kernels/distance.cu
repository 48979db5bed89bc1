/* A thread finds the distances of one other point from a few points; or with BACKWARD, one part of the gradient of a
 * few coordinates of one point. */
#include "distance.h"

typedef T real;
#define ALWAYS_INLINE INLINE
#define m_fabs fabs
#define m_copysign copysign
#define m_sqrt sqrt
#define m_pow pow
#include "distance_math.h"

/* Divides n, and returns the remainder. */
INLINE int64_t take_digit(int64_t &n, int64_t base) {
    int64_t digit = n % base;
    n /= base;
    return digit;
}

INLINE int64_t groups_of(int64_t count) { return (count + DISTANCE_LANES - 1) / DISTANCE_LANES; }

INLINE void measure(const distance_args &args, int64_t item) {
    int64_t j = take_digit(item, args.other_count), first = take_digit(item, groups_of(args.count)) * DISTANCE_LANES;
    int64_t end = args.pairs == PAIRS_IN_TRIANGLE ? j : args.count;
    if (item >= args.batch || first >= end) return;
    const T *other = (const T *)args.others + item * args.width * args.other_count + j, *points[DISTANCE_LANES];
    T totals[DISTANCE_LANES] = {};
    UNROLLED for (int i = 0; i < DISTANCE_LANES; i++) points[i] =
        (const T *)args.points + (item * args.count + min(first + i, end - 1)) * args.width;
    for (int64_t k = 0; k < args.width; k++) {
        T coordinate = other[k * args.other_count];
        UNROLLED for (int i = 0; i < DISTANCE_LANES; i++) totals[i] =
            with_gap(NORM, args.order, totals[i], points[i][k] - coordinate);
    }
    UNROLLED for (int i = 0; i < DISTANCE_LANES; i++) if (first + i < end)(
        (T *)args.distances)[place_of_pair(&args, item, first + i, j)] = distance_of(NORM, args.order, totals[i]);
}

INLINE void pull_back(const distance_args &args, int64_t item) {
    int64_t part = take_digit(item, args.parts), i = take_digit(item, args.count);
    int64_t first = take_digit(item, groups_of(args.width)) * DISTANCE_LANES;
    if (item >= args.batch) return;
    int64_t start = (item * args.count + i) * args.width;
    const T *others[DISTANCE_LANES];
    T point[DISTANCE_LANES], sums[DISTANCE_LANES] = {};
    UNROLLED for (int k = 0; k < DISTANCE_LANES; k++) {
        int64_t coordinate = min(first + k, args.width - 1);
        point[k] = ((const T *)args.points)[start + coordinate];
        others[k] = (const T *)args.others + (item * args.width + coordinate) * args.other_count;
    }
    for (int64_t j = part; j < args.other_count; j += args.parts) {
        int64_t place = place_of_pair(&args, item, i, j);
        if (place < 0) continue;
        T distance = ((const T *)args.distances)[place];
        T weight = pair_weight(NORM, args.order, distance, ((const T *)args.grads)[place]);
        UNROLLED for (int k = 0; k < DISTANCE_LANES; k++) sums[k] +=
            gap_grad(NORM, args.order, distance, weight, point[k] - others[k][j]);
    }
    UNROLLED for (int k = 0; k < DISTANCE_LANES; k++) if (first + k < args.width)(
        (T *)args.point_grads)[(start + first + k) * args.parts + part] = sums[k];
}

ENTRY(THREADS)(distance_args args) {
    wait_for_earlier_kernels();
    if (BACKWARD)
        pull_back(args, thread_number());
    else
        measure(args, thread_number());
}
