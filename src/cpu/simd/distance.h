/* The loops of cpu/distance_loops.h, which run along the other points. The file that includes this defines `real`. */
#ifndef TALLOW_CPU_SIMD_DISTANCE_H
#define TALLOW_CPU_SIMD_DISTANCE_H

#include "core/integer.h"
#include "cpu/distance_loops.h"
#include "cpu/scalar_functions.h"

#include "core/distance_math.h"

enum { BLOCK_OTHERS = 512 };

/* A band of points, and as many others as keep their pairs in the first cache. */
typedef struct {
    int64_t rows, columns;
    const real *points, *others;
    real *point_grads;
    _Alignas(64) real distances[BAND_POINTS][BLOCK_OTHERS];
    real weights[BAND_POINTS][BLOCK_OTHERS];
} pair_block;

ALWAYS_INLINE void add_gaps(norm_kind norm, const distance_args *args, pair_block *b) {
    const real order = (real)args->order;
    const int64_t columns = b->columns;
    for (int64_t i = 0; i < b->rows; i++) memset(b->distances[i], 0, columns * sizeof(real));
    for (int64_t k = 0; k < args->width; k++) {
        const real *others = b->others + k * args->other_count;
        for (int64_t i = 0; i < b->rows; i++) {
            real own = b->points[i * args->width + k], *distances = b->distances[i];
#pragma omp simd
            for (int64_t j = 0; j < columns; j++) distances[j] = with_gap(norm, order, distances[j], own - others[j]);
        }
    }
}

/* Rows go two at a time, as a single sum would wait for itself. An odd one out stands for its partner too. */
ALWAYS_INLINE void add_grads(norm_kind norm, const distance_args *args, pair_block *b) {
    const real order = (real)args->order;
    const int64_t columns = b->columns;
    for (int64_t i = 0; i < b->rows; i++) {
#pragma omp simd
        for (int64_t j = 0; j < columns; j++)
            b->weights[i][j] = pair_weight(norm, order, b->distances[i][j], b->weights[i][j]);
    }
    for (int64_t k = 0; k < args->width; k++) {
        const real *others = b->others + k * args->other_count;
        for (int64_t i = 0; i < b->rows; i += 2) {
            int64_t next = min64(i + 1, b->rows - 1);
            real own = b->points[i * args->width + k], next_own = b->points[next * args->width + k], sum = 0,
                 next_sum = 0;
#pragma omp simd reduction(+ : sum, next_sum)
            for (int64_t j = 0; j < columns; j++) {
                sum += gap_grad(norm, order, b->distances[i][j], b->weights[i][j], own - others[j]);
                next_sum += gap_grad(norm, order, b->distances[next][j], b->weights[next][j], next_own - others[j]);
            }
            b->point_grads[i * args->width + k] += sum;
            if (next > i) b->point_grads[next * args->width + k] += next_sum;
        }
    }
}

ALWAYS_INLINE void go_through_block(norm_kind norm, const distance_args *args, pair_block *b) {
    if (args->grads)
        add_grads(norm, args, b);
    else
        add_gaps(norm, args, b);
}

/* Up to some column the pairs are listed down the band, and from there on along it. */
static void read_pairs(const distance_args *args, int64_t item, int64_t first, int64_t start, pair_block *b) {
    int64_t down = args->pairs == PAIRS_BY_POINT   ? 0
                   : args->pairs == PAIRS_BY_OTHER ? b->columns
                                                   : first + b->rows - start;
    down = min64(max64(down, 0), b->columns);
    for (int64_t j = 0; j < down; j++) {
        for (int64_t i = 0; i < b->rows; i++) {
            int64_t place = place_of_pair(args, item, first + i, start + j);
            b->distances[i][j] = place < 0 ? 0 : ((const real *)args->distances)[place];
            b->weights[i][j] = place < 0 ? 0 : ((const real *)args->grads)[place];
        }
    }
    for (int64_t i = 0; down < b->columns && i < b->rows; i++) {
        int64_t place = place_of_pair(args, item, first + i, start + down), bytes = (b->columns - down) * sizeof(real);
        memcpy(b->distances[i] + down, (const real *)args->distances + place, bytes);
        memcpy(b->weights[i] + down, (const real *)args->grads + place, bytes);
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
