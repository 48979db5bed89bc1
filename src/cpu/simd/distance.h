/* The loops of cpu/distance_loops.h, which run along the other points. The file that includes this defines `real`. */
#ifndef TALLOW_CPU_SIMD_DISTANCE_H
#define TALLOW_CPU_SIMD_DISTANCE_H

#include "core/integer.h"
#include "cpu/distance_loops.h"
#include "cpu/scalar_functions.h"

#include "core/distance_math.h"

enum { BLOCK_OTHERS = 256 };

/* A band of points, and as many others as keep their pairs in the first cache. */
typedef struct {
    int64_t rows, columns;
    const real *points, *others;
    real *point_grads;
    _Alignas(64) real distances[BAND_POINTS][BLOCK_OTHERS];
    real weights[BAND_POINTS][BLOCK_OTHERS];
} pair_block;

ALWAYS_INLINE void go_through_block(norm_kind norm, const distance_args *args, pair_block *b) {
    const real order = (real)args->order;
    const int64_t columns = b->columns;
    for (int64_t k = 0; k < args->width; k++) {
        const real *others = b->others + k * args->other_count;
        for (int64_t i = 0; i < b->rows; i++) {
            real own = b->points[i * args->width + k], *distances = b->distances[i], *weights = b->weights[i], sum = 0;
            if (args->grads) {
#pragma omp simd reduction(+ : sum)
                for (int64_t j = 0; j < columns; j++)
                    sum += gap_grad(norm, order, distances[j], weights[j], own - others[j]);
                b->point_grads[i * args->width + k] += sum;
            } else {
#pragma omp simd
                for (int64_t j = 0; j < columns; j++)
                    distances[j] = with_gap(norm, order, distances[j], own - others[j]);
            }
        }
    }
}

static void read_pairs(const distance_args *args, int64_t item, int64_t first, int64_t start, pair_block *b) {
    for (int64_t j = 0; j < b->columns; j++) {
        for (int64_t i = 0; i < b->rows; i++) {
            int64_t place = place_of_pair(args, item, first + i, start + j);
            real distance = b->distances[i][j] = place < 0 ? 0 : ((const real *)args->distances)[place];
            b->weights[i][j] =
                place < 0 ? 0
                          : pair_weight(args->norm, (real)args->order, distance, ((const real *)args->grads)[place]);
        }
    }
}

static void write_pairs(const distance_args *args, int64_t item, int64_t first, int64_t start, const pair_block *b) {
    for (int64_t i = 0; i < b->rows; i++) {
        int64_t j = args->pairs == PAIRS_IN_TRIANGLE ? max64(first + i + 1 - start, 0) : 0;
        for (int64_t place = place_of_pair(args, item, first + i, start + j); j < b->columns; j++)
            ((real *)args->distances)[place++] = distance_of(args->norm, (real)args->order, b->distances[i][j]);
    }
}

static void band(const distance_args *args, int64_t item, int64_t first) {
    pair_block b;
    int64_t offset = (item * args->count + first) * args->width;
    b.rows = min64(BAND_POINTS, args->count - first);
    b.points = (const real *)args->points + offset;
    b.point_grads =
        args->grads ? memset((real *)args->point_grads + offset, 0, b.rows * args->width * sizeof(real)) : NULL;
    int64_t start = args->pairs == PAIRS_IN_TRIANGLE && !args->grads ? first : 0;
    for (; start < args->other_count; start += BLOCK_OTHERS) {
        b.columns = min64(BLOCK_OTHERS, args->other_count - start);
        b.others = (const real *)args->others + item * args->width * args->other_count + start;
        if (args->grads) read_pairs(args, item, first, start, &b);
        for (int64_t i = 0; !args->grads && i < b.rows; i++) memset(b.distances[i], 0, b.columns * sizeof(real));
        switch (args->norm) {
        case NORM_0: go_through_block(NORM_0, args, &b); break;
        case NORM_1: go_through_block(NORM_1, args, &b); break;
        case NORM_2: go_through_block(NORM_2, args, &b); break;
        case NORM_MAX: go_through_block(NORM_MAX, args, &b); break;
        default: go_through_block(NORM_OTHER, args, &b);
        }
        if (!args->grads) write_pairs(args, item, first, start, &b);
    }
}

#endif
